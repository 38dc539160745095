// The last build that ran anything: a bar per node, its critical path, and its memory.

/**
 * Gives each bar the first lane that is free at its start. The bars are sorted by start.
 * @param {Bar[]} bars
 */
function assignLanes(bars) {
  /** @type {number[]} */
  const ends = [];
  const lanes = bars.map((bar) => {
    // Times are rounded to milliseconds, so a bar may seem to start just before another ends.
    const free = ends.findIndex((end) => end <= bar.start + 0.002);
    const lane = free < 0 ? ends.length : free;
    ends[lane] = bar.start + bar.seconds;
    return lane;
  });
  return { lanes, count: ends.length };
}

/**
 * The sum of the running nodes' peaks, at each instant at which it changes.
 * @param {Bar[]} bars
 */
function memoryCurve(bars) {
  const changes = bars.flatMap((bar) => [[bar.start, bar.memory], [bar.start + bar.seconds, -bar.memory]]);
  let sum = 0;
  return changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]).map(([at, change]) => ({ at, bytes: (sum += change) }));
}

/** @param {Timeline} timeline */
function timelineSection({ started, seconds, was_interrupted, bars, critical_path }) {
  const end = was_interrupted ? " It was interrupted, and the nodes that were running then are not shown." : "";
  const summary = html("p", {}, `${counted(bars.length, "node")} in ${duration(seconds)}, from ${time(started)}.${end}`);
  if (!bars.length) return [summary];
  const { lanes, count } = assignLanes(bars);
  const [curve, critical] = [memoryCurve(bars), new Set(critical_path)];
  const peak = curve.reduce((most, { bytes }) => Math.max(most, bytes), 1);
  const span = curve.at(-1)?.at || 1;
  const [axis, laneHeight, curveHeight] = [20, Math.min(24, 400 / count), 70];
  const [canvas] = painting((pen, width, height) => {
    const [colours, scale] = [palette(), width / span];
    for (let tick = 0; tick < 6; tick++) {
      pen.fillStyle = colours.line;
      pen.fillRect((tick * width) / 6, 0, 1, height);
      pen.fillStyle = colours.dim;
      pen.fillText(duration((tick * span) / 6), (tick * width) / 6 + 4, 13);
    }
    bars.forEach((bar, index) => {
      const [x, y, length] = [bar.start * scale, axis + lanes[index] * laneHeight, bar.seconds * scale];
      const isPlain = bar.state === "ran" && !critical.has(index);
      pen.fillStyle = isPlain ? colours.soft : bar.state === "ran" ? colours.accent : colours.bad;
      pen.fillRect(x, y, Math.max(1, length - 1), laneHeight * 0.9);
      if (laneHeight < 14 || length < 30 || pen.measureText(bar.name).width > length - 8) return;
      pen.fillStyle = isPlain ? colours.ink : colours.paper;
      pen.fillText(bar.name, x + 4, y + laneHeight * 0.45 + 4);
    });
    pen.fillStyle = colours.line;
    curve.forEach(({ at, bytes }, index) => {
      const length = ((curve[index + 1]?.at ?? at) - at) * scale;
      pen.fillRect(at * scale, height, Math.max(1, length), (-bytes / peak) * (curveHeight - 20));
    });
    pen.fillStyle = colours.ink;
    pen.fillText(`Sum of the running nodes' peak memory: up to ${size(peak)}`, 4, height - curveHeight + 15);
  });
  canvas.style.height = `${axis + count * laneHeight + curveHeight}px`;

  const hint = "Point at a bar for its node. The critical path is in strong blue, and failures are red.";
  const hover = html("p", { className: "hover" }, hint);
  canvas.onpointermove = ({ offsetX, offsetY }) => {
    const [pixel, lane] = [span / canvas.clientWidth, Math.floor((offsetY - axis) / laneHeight)];
    const bar = bars.findLast((bar, index) => lanes[index] === lane && bar.start <= (offsetX + 1) * pixel);
    const isHit = bar && bar.start + bar.seconds >= (offsetX - 1) * pixel;
    hover.textContent = isHit ? `${bar.name}: ${bar.state}, ${duration(bar.seconds)}, ${size(bar.memory)}` : hint;
  };
  const chain = critical_path.map((index) => ({ ...bars[index], reasons: [] }));
  const length = duration(chain.reduce((sum, bar) => sum + bar.seconds, 0));
  return [
    summary,
    canvas,
    hover,
    fold([html("b", {}, "Critical path"), ` ${counted(chain.length, "node")}, ${length}`], () => paged(chain, nodeRow), chain.length <= 10),
  ];
}
