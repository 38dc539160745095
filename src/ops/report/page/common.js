// What the page is given, and the pieces that all its sections use.
"use strict";

/**
 * @typedef {{name: string, state: string, reasons: string[], seconds?: number, memory?: number}} BuildNode
 * @typedef {{name: string, description?: string, is_input: boolean, needs: number[], nodes: BuildNode[]}} Rule
 * @typedef {{name: string, state: string, start: number, seconds: number, memory: number}} Bar
 * @typedef {{started: string, seconds: number, was_interrupted: boolean, bars: Bar[], critical_path: number[]}} Timeline
 * @typedef {{name: string, holds_up: string[], state: string, when?: string, error: string, command?: string, output: string, log?: string}} Failure
 * @typedef {{message: string, file: string, count: number, first_line: number, example: string}} Problem
 * @typedef {{name: string, format: string, first_day?: string, last_day?: string, stops: number, routes: number,
 *   chart_from?: string, trips_per_day: number[], problems: Problem[]}} Feed
 * @typedef {{name: string, total: number, shapes: number[][], labels: string[]}} Layer
 * @typedef {{project: string, made: string, rules: Rule[], timeline?: Timeline, failures: Failure[], feeds: Feed[], layers: Layer[]}} Facts
 */

/** @type {Facts} */
const facts = JSON.parse(document.getElementById("facts")?.textContent ?? "");

/**
 * An element. Text among `children` is never parsed, so users' names stay text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function html(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) => SVGElement} */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * A list that shows a hundred entries at a time, however long it is.
 * @template Entry
 * @param {Entry[]} entries
 * @param {(entry: Entry) => Node} show
 */
function paged(entries, show) {
  const more = html("button", {});
  const list = html("div", {}, more);
  let shown = 0;
  const extend = () => {
    more.before(...entries.slice(shown, (shown += 100)).map(show));
    more.textContent = `Show more (${number(entries.length - shown)} left)`;
    if (shown >= entries.length) more.remove();
  };
  more.onclick = extend;
  extend();
  return list;
}

/**
 * A fold whose content is made when it is first opened.
 * @type {(title: (Node | string)[], content: () => Node, open: boolean) => HTMLElement}
 */
function fold(title, content, open) {
  const details = html("details", { open }, html("summary", {}, ...title));
  const fill = () => details.open && details.children.length === 1 && details.append(content());
  details.ontoggle = fill;
  fill();
  return details;
}

/**
 * A canvas that is painted anew whenever its size changes.
 * @type {(paint: (pen: CanvasRenderingContext2D, width: number, height: number) => void) => [HTMLCanvasElement, () => void]}
 */
function painting(paint) {
  const canvas = html("canvas", {});
  const repaint = () => {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    if (!pen || !canvas.width) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    paint(pen, canvas.clientWidth, canvas.clientHeight);
  };
  new ResizeObserver(repaint).observe(canvas);
  return [canvas, repaint];
}

/** The colours of the style sheet, for canvases. */
function palette() {
  const style = getComputedStyle(document.documentElement);
  const names = ["paper", "line", "ink", "dim", "good", "due", "bad", "accent", "soft"];
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
}

/** @param {number} value */
const number = (value) => value.toLocaleString("en");

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
const dim = (text) => html("span", { className: "dim" }, text);

/** @type {(state: string, text?: string) => HTMLElement} */
const badge = (state, text = state) => html("span", { className: `state ${state}` }, text);

/** @param {string} instant */
const time = (instant) => new Date(instant).toLocaleString("sv");

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 2 : 0)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds / 60) % 60)} min`;
}

/** @param {number} bytes */
function size(bytes) {
  return bytes < 2 ** 30 ? `${Math.round(bytes / 2 ** 20)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

/** The states that need attention come first. */
const STATES = ["failed", "tolerated", "stale", "maybe-stale", "waiting", "fresh"];

/** @type {(nodes: BuildNode[]) => [string, number][]} */
function countStates(nodes) {
  /** @type {(state: string) => [string, number]} */
  const count = (state) => [state, nodes.filter((node) => node.state === state).length];
  return STATES.map(count).filter(([, count]) => count > 0);
}

/** @param {BuildNode[]} nodes */
const stateBadges = (nodes) => countStates(nodes).flatMap(([state, count]) => [badge(state, `${number(count)} ${state}`), " "]);
