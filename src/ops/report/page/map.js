// A map of what was built, in Web Mercator and without a background, since that would take requests.

/** @type {Record<string, string>} */
const LAYER_COLOURS = { shards: "dim", paths: "accent", "straight hops": "soft", "car parks": "due", stations: "good" };

/**
 * A shape's corners, from steps in hundred-thousandths of a degree to x and y with the world 1 wide.
 * @param {number[]} steps
 * @param {number} middle The longitude to stay near, so that a map can cross the antimeridian.
 * @param {boolean} isLine
 */
function project(steps, middle, isLine) {
  let [lon, lat] = [0, 0];
  let turns = Math.round((steps[0] - middle) / 360e5);
  return Array.from({ length: steps.length / 2 }, (_, index) => {
    [lon, lat] = [lon + steps[2 * index], lat + steps[2 * index + 1]];
    // A long step between two stops is a short one across that line; a shard's side may be long.
    if (index > 0 && isLine) turns += Math.round(steps[2 * index] / 360e5);
    const radians = (Math.max(-86, Math.min(86, lat / 1e5)) * Math.PI) / 180;
    return { x: lon / 360e5 - turns, y: -Math.asinh(Math.tan(radians)) / (2 * Math.PI) };
  });
}

/**
 * The range that the first view shows. A few stray stops must not shrink the rest to a dot.
 * @param {number[]} values
 */
function mainRange(values) {
  const sorted = Float64Array.from(values).sort();
  const stray = Math.floor(sorted.length / 100);
  const [low, high] = [sorted[stray], sorted[sorted.length - 1 - stray]];
  const [from, to] = [Math.max(sorted[0], 1.5 * low - high / 2), Math.min(sorted[sorted.length - 1], 1.5 * high - low / 2)];
  return { middle: (from + to) / 2, length: Math.max(to - from, 1e-5) };
}

function mapSection() {
  const middle = facts.layers.at(-1)?.shapes[0][0] ?? 0;
  /** @param {Layer} layer */
  const place = (layer) => layer.shapes.map((steps) => project(steps, middle, layer.name !== "shards"));
  const layers = facts.layers.map((layer) => ({ ...layer, corners: place(layer), isShown: true }));
  // Shards can reach far beyond the data in them.
  const framed = layers.filter((layer) => layer.name !== "shards" || layers.length === 1).flatMap((layer) => layer.corners.flat());
  const [across, down] = [mainRange(framed.map(({ x }) => x)), mainRange(framed.map(({ y }) => y))];
  const view = { x: across.middle, y: down.middle, scale: 0 };
  const [canvas, repaint] = painting((pen, width, height) => {
    view.scale ||= 0.92 * Math.min(width / across.length, height / down.length);
    const colours = palette();
    pen.translate(width / 2, height / 2);
    // Small enough from afar to leave the paths under them in sight.
    const dot = Math.max(2, Math.min(7, view.scale / 8e5));
    for (const layer of layers.filter((layer) => layer.isShown)) {
      pen.fillStyle = pen.strokeStyle = colours[LAYER_COLOURS[layer.name]];
      for (const corners of layer.corners) {
        pen.beginPath();
        for (const { x, y } of corners) pen.lineTo((x - view.x) * view.scale, (y - view.y) * view.scale);
        if (corners.length > 1) pen.stroke();
        else pen.fillRect((corners[0].x - view.x) * view.scale - dot / 2, (corners[0].y - view.y) * view.scale - dot / 2, dot, dot);
      }
    }
  });

  let frame = 0;
  const redraw = () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(repaint);
  };
  /** @param {MouseEvent} event */
  const placeOf = ({ offsetX, offsetY }) => ({
    x: view.x + (offsetX - canvas.clientWidth / 2) / view.scale,
    y: view.y + (offsetY - canvas.clientHeight / 2) / view.scale,
  });
  /** @type {(factor: number, fixed: {x: number, y: number}) => void} */
  const zoom = (factor, { x, y }) => {
    const scale = Math.max(200, Math.min(2e8, view.scale * factor));
    Object.assign(view, { x: x + ((view.x - x) * view.scale) / scale, y: y + ((view.y - y) * view.scale) / scale, scale });
    redraw();
  };
  /** @param {{x: number, y: number}} place */
  const labelAt = ({ x, y }) => {
    const reach = 5 / view.scale;
    /** @param {{x: number, y: number}[]} corners */
    const isHit = (corners) =>
      corners.some((it) => it.x < x + reach && it.y < y + reach) && corners.some((it) => it.x > x - reach && it.y > y - reach);
    const labelled = layers.filter((layer) => layer.isShown && layer.labels.length);
    return labelled.map((layer) => layer.labels[layer.corners.findIndex(isHit)]).findLast(Boolean);
  };
  const hint = "Drag to move, scroll to zoom, and point at a thing for its name.";
  const hover = html("p", { className: "hover" }, hint);
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.3 : 1 / 1.3, placeOf(event));
  };
  canvas.onpointermove = (event) => {
    if (!event.buttons) return void (hover.textContent = labelAt(placeOf(event)) ?? hint);
    view.x -= event.movementX / view.scale;
    view.y -= event.movementY / view.scale;
    redraw();
  };
  const switches = layers.map((layer) => {
    const box = html("input", { type: "checkbox", checked: true });
    box.style.accentColor = `var(--${LAYER_COLOURS[layer.name]})`;
    box.onchange = () => {
      layer.isShown = box.checked;
      redraw();
    };
    const part = layer.shapes.length < layer.total ? `${number(layer.shapes.length)} of ` : "";
    return html("label", {}, box, ` ${layer.name} `, dim(`${part}${number(layer.total)}`));
  });
  const buttons = [2, 0.5].map((factor) => html("button", { onclick: () => zoom(factor, view) }, factor > 1 ? "Zoom in" : "Zoom out"));
  return [html("p", {}, ...switches, buttons[0], " ", buttons[1]), canvas, hover];
}
