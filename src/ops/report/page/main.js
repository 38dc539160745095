// The page as a whole, and its list of failures.

/** @param {Failure} failure */
function failureRow({ name, holds_up, state, when, error, command, output, log }) {
  const details = () => {
    const held = holds_up.length > 0 && `It holds up ${counted(holds_up.length, "node")}.`;
    const texts = [command && `$ ${command}`, output].flatMap((text) => (text ? [html("pre", {}, text)] : []));
    return html("div", {}, ...texts, dim([when ? `Failed at ${time(when)}.` : "It would fail.", held, log && `Log: ${log}`].filter(Boolean).join(" ")));
  };
  return fold([html("b", {}, name), " ", badge(state), error], details, facts.failures.length <= 10);
}

/** @type {[title: string, content: Node[] | false | undefined][]} */
const sections = [
  ["Failures", facts.failures.length > 0 && [paged(facts.failures, failureRow)]],
  ["Graph", graphSection()],
  ["Last run", facts.timeline && timelineSection(facts.timeline)],
  ["Feeds", facts.feeds.length > 0 && feedsSection()],
  ["Map", facts.layers.length > 0 && mapSection()],
];
const links = html("nav", {});
document.title = `${facts.project}: mimport report`;
document.body.append(
  html("h1", {}, facts.project),
  html("p", {}, ...stateBadges(facts.rules.flatMap((rule) => rule.nodes)), dim(`as of ${time(facts.made)}`)),
  links,
);
for (const [title, content] of sections) {
  if (!content) continue;
  const id = title.toLowerCase().replace(" ", "-");
  links.append(html("a", { href: `#${id}` }, title));
  document.body.append(html("section", { id }, html("h2", {}, title), ...content));
}
