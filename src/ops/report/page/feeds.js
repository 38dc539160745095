// Each timetable's validity, trips per day and problems.

/** @type {(day: string, days: number) => string} */
const dayAfter = (day, days) => new Date(Date.parse(day) + days * 86400e3).toISOString().slice(0, 10);

/** @type {(feed: Feed) => [state: string, text: string]} */
function validity({ first_day, last_day }) {
  const today = time(facts.made).slice(0, 10);
  if (!first_day || !last_day) return ["expired", "no trip runs"];
  const state = last_day < today ? "expired" : first_day > today ? "upcoming" : "valid";
  return [state, `${state}: ${first_day} to ${last_day}`];
}

/** @param {Feed} feed */
function tripsChart({ chart_from, trips_per_day: trips }) {
  if (!chart_from) return html("div", {});
  const most = Math.max(1, ...trips);
  const outline = trips.map((count, day) => `V${most - count}H${day + 1}`).join("");
  const frame = { viewBox: `0 0 ${trips.length} ${most}`, preserveAspectRatio: "none" };
  const chart = svg("svg", frame, svg("path", { d: `M0,${most}${outline}V${most}Z` }));
  const period = `${chart_from} to ${dayAfter(chart_from, trips.length - 1)}`;
  const [least, top] = [Math.min(...trips), Math.max(...trips)];
  const whole = `${least < top ? `${number(least)} to ` : ""}${counted(top, "trip")} a day, ${period}`;
  const caption = dim(whole);
  chart.onpointerleave = () => (caption.textContent = whole);
  chart.onpointermove = ({ clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    const day = Math.min(trips.length - 1, Math.max(0, Math.floor(((clientX - left) / width) * trips.length)));
    caption.textContent = `${counted(trips[day], "trip")} on ${dayAfter(chart_from, day)}`;
  };
  return html("div", {}, chart, caption);
}

/** @param {Problem} problem */
function problemRow({ message, file, count, first_line, example }) {
  const place = [file, first_line && `line ${first_line}`, example].filter(Boolean).join(", ");
  return html("p", {}, html("b", {}, `${number(count)} × `), `${message} `, dim(`(${place})`));
}

/** @param {Feed} feed */
function feedRow(feed) {
  const problems = feed.problems.reduce((sum, { count }) => sum + count, 0);
  const about = html("div", {},
    html("b", {}, feed.name),
    html("p", {}, badge(...validity(feed))),
    dim(`${feed.format}, ${counted(feed.stops, "stop")}, ${counted(feed.routes, "route")}${problems ? "" : ", no problems"}`));
  const row = html("div", { className: "feed" }, about, tripsChart(feed));
  if (problems) row.append(fold([counted(problems, "problem")], () => paged(feed.problems, problemRow), facts.feeds.length <= 3));
  return row;
}

function feedsSection() {
  /** @param {Feed} feed */
  const rank = (feed) => ["expired", "upcoming", "valid"].indexOf(validity(feed)[0]);
  return [paged(facts.feeds.toSorted((a, b) => rank(a) - rank(b)), feedRow)];
}
