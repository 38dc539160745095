// The graph of rules, and the nodes folded under each.

const BOX = { width: 150, height: 42, across: 190, down: 54 };

/** Each rule's column, right of all that it needs, and its row, near theirs. */
function arrange() {
  /** @type {({column: number, row: number} | undefined)[]} */
  const places = [];
  /** @type {number[][]} */
  const columns = [];
  // Rules come after those that they need; inputs need nothing.
  facts.rules.forEach((rule, index) => {
    const column = rule.needs.reduce((most, need) => Math.max(most, (places[need]?.column ?? 0) + 1), 0);
    places[index] = { column, row: 0 };
    (columns[column] ??= []).push(index);
  });
  /** @param {number} index */
  const pull = (index) => {
    const needs = facts.rules[index].needs;
    return needs.reduce((sum, need) => sum + (places[need]?.row ?? 0), 0) / (needs.length || 1);
  };
  columns.forEach((members, column) => {
    let row = -1;
    for (const index of members.sort((a, b) => pull(a) - pull(b))) {
      // Staggered columns keep a long edge from hiding behind the boxes on its way.
      row = Math.max(row + 1, Math.floor(pull(index)) + (column % 2) / 2);
      places[index] = { column, row };
    }
  });
  return places.map((place) => ({ x: (place?.column ?? 0) * BOX.across + 1, y: (place?.row ?? 0) * BOX.down + 1 }));
}

function drawRules() {
  const places = arrange();
  const width = places.reduce((most, { x }) => Math.max(most, x), 0) + BOX.width + 2;
  const height = places.reduce((most, { y }) => Math.max(most, y), 0) + BOX.height + 2;
  const edges = facts.rules.flatMap((rule, index) =>
    rule.needs.map((need) => {
      const [from, to, middle] = [places[need], places[index], BOX.height / 2];
      const bend = to.x - (BOX.across - BOX.width);
      return { need, index, line: `M${from.x + BOX.width},${from.y + middle}H${bend}C${to.x},${from.y + middle} ${bend},${to.y + middle} ${to.x},${to.y + middle}` };
    }),
  );
  const lit = svg("path", { class: "lit" });
  const picture = svg("svg", { class: "graph", width, height }, svg("path", { d: edges.map(({ line }) => line).join("") }), lit);
  /** @type {(text: string, length: number) => string} */
  const cut = (text, length) => (text.length > length ? `${text.slice(0, length / 2)}…${text.slice(1 - length / 2)}` : text);
  facts.rules.forEach((rule, index) => {
    const counts = countStates(rule.nodes);
    const states = counts.map(([state, count]) => (rule.nodes.length > 1 ? `${number(count)} ${state}` : state));
    const detail = rule.is_input ? "input" : states.join(", ") || "no items";
    const attributes = { class: rule.is_input ? "input" : (counts[0]?.[0] ?? ""), transform: `translate(${places[index].x} ${places[index].y})` };
    const box = svg("g", attributes,
      svg("title", {}, [rule.name, rule.description, detail].filter(Boolean).join("\n")),
      svg("rect", { width: BOX.width, height: BOX.height, rx: 5 }),
      svg("text", { x: 9, y: 18 }, cut(rule.name, 18)),
      svg("text", { x: 9, y: 33 }, cut(detail, 22)));
    const own = () => edges.filter((edge) => edge.need === index || edge.index === index);
    box.onpointerenter = () => lit.setAttribute("d", own().map(({ line }) => line).join(""));
    picture.append(rule.is_input ? box : svg("a", { href: `#find=${encodeURIComponent(rule.name)}` }, box));
  });
  return html("div", { className: "scroll" }, picture);
}

/** @param {BuildNode} node */
function nodeRow(node) {
  const cells = [
    node.name,
    badge(node.state),
    node.reasons.join("\n"),
    node.seconds === undefined ? "" : duration(node.seconds),
    node.memory === undefined ? "" : size(node.memory),
  ];
  return html("div", { className: "row" }, ...cells.map((cell) => html("div", {}, cell)));
}

/** @param {string} wanted */
function listNodes(wanted) {
  const words = wanted.toLowerCase().split(/\s+/);
  /** @param {BuildNode} node */
  const fits = (node) => {
    const text = `${node.name} ${node.state} ${node.reasons}`.toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const named = facts.rules.filter((rule) => rule.name === wanted && rule.nodes.length);
  const rules = named.length ? named : facts.rules.map((rule) => ({ ...rule, nodes: rule.nodes.filter(fits) }));
  const found = rules.filter((rule) => rule.nodes.length);
  if (!found.length) return html("p", {}, "No node matches.");
  return paged(found, (rule) => {
    const title = [html("b", {}, rule.name), " ", ...stateBadges(rule.nodes), dim(rule.description ?? "")];
    const rows = () => paged(rule.nodes.toSorted((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state)), nodeRow);
    return fold(title, rows, wanted !== "" && found.length <= 10);
  });
}

function graphSection() {
  const search = html("input", { type: "search", placeholder: "Find nodes by name, state or reason", ariaLabel: "Find nodes" });
  const list = html("div", {}, listNodes(""));
  search.oninput = () => list.replaceChildren(listNodes(search.value.trim()));
  const follow = () => {
    const wanted = new URLSearchParams(location.hash.slice(1)).get("find");
    if (wanted === null) return;
    list.replaceChildren(listNodes((search.value = wanted)));
    search.scrollIntoView({ block: "center" });
  };
  addEventListener("hashchange", follow);
  addEventListener("load", follow);
  return [drawRules(), search, list];
}
