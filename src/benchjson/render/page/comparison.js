// A comparison's rows, and its two charts: a row among its neighbours, and the change along an axis.
const MOST_LINES = 12;

const kind = {
  parse([change, low, high, changeText, interval, reason, ref, refText, cmp, cmpText, said, higher, measure, repeat]) {
    const harm = change === null ? 0 : Math.abs(logRatio(change));
    const shown = { change, low, high, changeText, interval, ref, refText, cmp, cmpText, higher, measure, repeat };
    return { ...shown, reason: word(reason), said: word(said), more: word(reason), harm, tags: [] };
  },
  // [header, the field shown, the number to sort by]
  columns: [
    ["Ref", "refText", "ref"], ["Cmp", "cmpText", "cmp"], ["Change", "changeText", "change"],
    ["Interval", "interval", "low"], ["Verdict", "verdict"], ["Reason", "reason"],
  ],
  axesToFollow: (row) => row.point.map((value) => value.name),
  draw(row, width, height, matching, along) {
    const family = matching.filter((r) => ["benchmark", "device", "measure"].every((field) => r[field] === row[field]));
    const measured = family.filter((r) => r.change !== null && valueOf(r, along));
    if (measured.length) drawAlong(row, measured, along, width, height);
    else drawNeighbours(row, matching, width, height);
    const notes = byId("notes");
    add(notes, "p", { class: row.verdict }, row.said + (row.reason ? `: ${row.reason}` : ""));
    if (row.change === null) return;
    add(notes, "p", {}, `${row.metric}: ${row.refText} → ${row.cmpText} (${row.higher ? "higher" : "lower"} is better)`);
    add(notes, "p", {}, `${row.changeText} ${row.interval}`);
    if (chart.querySelector(".clipped")) add(notes, "p", { class: "faint" }, "An arrow marks what lies beyond the scale.");
  },
};

const valueOf = (row, name) => row.point.find((value) => value.name === name);
const pointText = (row) => () => `${row.changeText} ${row.interval} ${row.said} · ${shorten(row.benchmark, 220)} ${row.axes}`.trim();

// Ratios on a log scale, so that half and double lie equally far from no change.
function changeScale(shown, wholly, from, to) {
  const logs = (rows, fields) => rows.flatMap((r) => fields.map((f) => r[f])).filter((v) => v !== null).map(logRatio);
  // One huge or vague row must not squeeze the rest.
  const [least, most] = extent([-Math.LN2, Math.LN2, ...logs(wholly, ["change"]).map((value) => value * 1.1)]);
  const ends = extent([-0.01, 0.01, ...logs(shown, ["change", "low", "high"]).map((v) => clamp(v, least, most))]);
  const [low, high] = ends.map(Math.exp);
  const count = clamp(Math.abs(to - from) / (from < to ? 70 : 32), 2, 6);
  const ratios = high / low > 8 ? logTicks(low, high, count) : ticks(low - 1, high - 1, count).map((tick) => tick + 1);
  const label = (ratio) => (high / low > 8 ? `${digits(ratio, 3)}×` : `${ratio > 1 ? "+" : ""}${digits((ratio - 1) * 100, 6)}%`);
  return {
    at: (change) => from + ((clamp(logRatio(change), ...ends) - ends[0]) / (ends[1] - ends[0])) * (to - from),
    beyond: (change) => (logRatio(change) > ends[1]) - (logRatio(change) < ends[0]),
    ticks: ratios.sort((a, b) => (b === 1) - (a === 1)).map((ratio) => [ratio - 1, label(ratio)]),
  };
}

// `place` gives the [x, y] of a change, and `degrees` the direction in which changes grow.
function drawChange(row, scale, place, degrees) {
  const ends = row.low === null ? [] : [row.low, row.high];
  if (ends.length) {
    const [[x1, y1], [x2, y2]] = ends.map(place);
    add(chart, "line", { class: row.verdict, x1, y1, x2, y2 });
  }
  for (const side of [-1, 1]) {
    const far = [row.change, ...ends].find((change) => scale.beyond(change) === side);
    if (far !== undefined) arrow(...place(far), degrees + (side < 0 ? 180 : 0), row.verdict);
  }
  const [x, y] = place(row.change);
  if (!scale.beyond(row.change)) add(chart, "circle", { class: `dot ${row.verdict}`, cx: x, cy: y, r: 4 });
  return { x, y, row, text: pointText(row) };
}

function drawNeighbours(row, matching, width, height) {
  const count = Math.max(Math.floor((height - 24) / 19), 1);
  const first = Math.max(0, Math.min(matching.indexOf(row) - Math.floor(count / 2), matching.length - count));
  const near = matching.slice(first, first + count);
  const parts = (r) => [r.benchmark, ...r.axes.split(" "), r.device];
  const own = (r) => parts(r).filter((part) => !near.every((other) => parts(other).includes(part)));
  const names = near.map((r) => own(r).join(" ").trim() || r.axes || r.benchmark);
  const longest = (texts) => Math.max(...texts.map((text) => text.length)) * LETTER;
  const figures = near.map((r) => r.changeText || r.said);
  const [left, right] = [Math.min(width * 0.4, longest(names) + 8) + 14, width - longest(figures) - 16];
  const scale = changeScale(near, [row], left, right);
  const pitch = Math.min((height - 24) / near.length, 36);
  const bottom = 2 + pitch * near.length;
  add(chart, "rect", { x: 0, y: 2 + pitch * near.indexOf(row), width, height: pitch });
  const label = labeller(width);
  for (const [change, text] of scale.ticks) {
    const x = scale.at(change);
    add(chart, "line", { class: change ? "grid" : "zero", x1: x, x2: x, y1: 2, y2: bottom });
    label(text, x, bottom + 16);
  }
  const points = near.map((r, index) => {
    const y = 2 + pitch * (index + 0.5);
    const style = { y: y + 4, "text-anchor": "end", class: r === row ? "chosen" : "" };
    add(chart, "text", { ...style, x: left - 14, class: `name ${style.class}` }, shorten(names[index], left - 14));
    add(chart, "text", { ...style, x: width - 2 }, figures[index]);
    if (r.change === null) return { x: scale.at(0), y, row: r, text: pointText(r) };
    return drawChange(r, scale, (change) => [scale.at(change), y], 0);
  });
  offerPoints(points, near.indexOf(row), (_, dy) => Math.abs(dy));
}

// A line for each setting of the other axes. The chosen row's is the strong one.
function drawAlong(row, measured, along, width, height) {
  const setting = (r) => JSON.stringify([r.repeat, r.point.filter((v) => v.name !== along).map((v) => [v.name, v.text])]);
  const all = new Map([[setting(row), []]]);
  for (const r of measured) (all.get(setting(r)) ?? all.set(setting(r), []).get(setting(r))).push(r);
  const lines = [...all.values()].slice(0, MOST_LINES);
  const values = [...new Set(lines.flat().map((r) => valueOf(r, along)))].sort(compareValues);
  const places = new Map(values.map((value, n) => [value, n]));
  const [left, right, top, bottom] = [58, width - 8, 10, height - 26];
  const x = (value) => left + ((places.get(value) + 0.5) / values.length) * (right - left);
  const scale = changeScale(lines.flat(), lines[0], bottom, top);
  for (const [change, text] of scale.ticks) {
    const y = scale.at(change);
    add(chart, "line", { class: change ? "grid" : "zero", x1: left, x2: right, y1: y, y2: y });
    add(chart, "text", { x: left - 6, y: y + 4, "text-anchor": "end" }, text);
  }
  const label = labeller(width);
  const room = Math.max((right - left) / values.length - 8, 80);
  for (const value of values) label(shorten(value.label, room), x(value), height - 6, { class: "value" });
  const points = lines.flatMap((line, n) => {
    const across = (r) => x(valueOf(r, along));
    line.sort((a, b) => across(a) - across(b));
    add(chart, "polyline", { class: n ? "" : "chosen", points: line.map((r) => `${across(r)},${scale.at(r.change)}`).join(" ") });
    return line.map((r) => drawChange(r, scale, (change) => [across(r), scale.at(change)], -90));
  });
  offerPoints(points, points.findIndex((point) => point.row === row), Math.hypot);
  if (all.size > lines.length) add(byId("notes"), "p", { class: "faint" }, `${lines.length} of ${all.size} lines are drawn. Filter to choose them.`);
}
