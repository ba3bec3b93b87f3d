// A history's rows, and the chart of one state through its runs.
const runs = data.runs.map(([name, file, date, subject]) => ({ name, file, date, subject }));
const runText = (run) => [...new Set([run.date, run.name, run.file, run.subject])].filter(Boolean).join(" · ");
const MOST_STEPS_IN_A_CELL = 4;

const kind = {
  // A state that has only ever failed has nothing after its alert.
  parse([rawAlert, presence, latest = null, latestText = "", symbol, low, high, packed = "", clipped, levels = [],
    rawSteps = [], change = null, changeText = ""]) {
    const spans = data.presences[presence];
    const runAt = (index) => {
      for (let n = 0; ; n += 2) {
        if (spans[n] + index <= spans[n + 1]) return spans[n] + index;
        index -= spans[n + 1] - spans[n] + 1;
      }
    };
    const steps = rawSteps.map(([index, change, text, interval, verdict, decisive, cause, also, bisect]) => ({
      index, change, text, interval, decisive, after: runAt(index),
      verdict: word(verdict), cause: word(cause), also: word(also), bisect: word(bisect),
    }));
    const alert = rawAlert ? parseAlert(...rawAlert) : null;
    const decisive = alert ? null : steps.find((step) => step.decisive);
    const told = steps.map((step) => `${runs[step.after].file} ${runs[step.after].date} ${step.cause} ${step.also}`);
    return {
      latest, latestText, symbol: word(symbol), low, high, packed, clipped, levels, steps, runAt, alert, change, changeText,
      runs: packed.length / data.width, stepCount: steps.length,
      stepsText: steps.slice(-MOST_STEPS_IN_A_CELL).map((step) => step.text).join(" "),
      at: alert ? `since ${runs[alert.first].name}` : decisive?.cause ?? "", atRun: alert?.first ?? decisive?.after ?? null,
      harm: Math.abs(logRatio(alert?.change ?? decisive?.change ?? 0)), also: decisive?.also ?? "",
      more: [...told, alert?.text].join(" "), tags: steps.map((step) => `any ${step.verdict} step`),
    };
  },
  columns: [
    ["Runs", "runs", "runs"], ["Latest", "latestText", "latest"], ["Verdict", "verdict"],
    ["Overall", "changeText", "change"], ["Steps", "stepsText", "stepCount", fillSteps],
    ["Brought by", "at", "atRun", (cell, row) => cell.append(row.at)], ["Also changed", "also"],
  ],
  axesToFollow: () => [],
  draw(row, width, height) {
    drawRuns(row, width, height);
    describeRuns(row, byId("notes"));
  },
};

function parseAlert(spans, text, change) {
  return { spans, first: spans[0], last: spans.at(-1), text: word(text), change };
}

const runsIn = (spans) => spans.flatMap((from, n) => (n % 2 ? [] : Array.from({ length: spans[n + 1] - from + 1 }, (_, k) => from + k)));

function fillSteps(cell, row) {
  if (row.stepCount > MOST_STEPS_IN_A_CELL) cell.append(`${row.stepCount - MOST_STEPS_IN_A_CELL} earlier, `);
  row.steps.slice(-MOST_STEPS_IN_A_CELL).forEach((step, n) => {
    if (n) cell.append(", ");
    add(cell, "span", { class: step.verdict }, step.text);
  });
}

function valueAt(row, index) {
  const own = [...row.packed.substr(index * data.width, data.width)];
  const level = own.reduce((sum, digit) => sum * data.digits.length + data.digits.indexOf(digit), 0);
  return row.clipped[index] ?? row.low * (row.high / row.low) ** (level / (data.digits.length ** data.width - 1));
}

function valueScale(row, top, bottom) {
  const count = clamp((bottom - top) / 28, 3, 6);
  const isLog = row.high / row.low > 8;
  const margin = isLog ? (row.high / row.low) ** 0.08 : (row.high - row.low) * 0.1 || row.high * 0.05;
  const [low, high] = isLog ? [row.low / margin, row.high * margin] : [Math.max(row.low - margin, 0), row.high + margin];
  const share = (value) => (isLog ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low));
  const marks = (isLog ? logTicks : ticks)(low, high, count).map((tick) => [tick, `${digits(tick, 6)} ${row.symbol}`]);
  return [(value) => bottom - clamp(share(value), 0, 1) * (bottom - top), marks];
}

function drawRuns(row, width, height) {
  const hasDates = runs.some((run) => run.date);
  const [top, bottom] = [32, height - (hasDates ? 34 : 20)];
  const [y, marks] = row.runs ? valueScale(row, top, bottom) : [null, []];
  const [left, right] = [Math.max(0, ...marks.map(([, text]) => text.length)) * LETTER + 10, width - 8];
  const x = (run) => left + ((run + 0.5) / runs.length) * (right - left);
  const label = labeller(width);
  if (row.alert) {
    const [from, to] = [x(row.alert.first - 0.5), x(row.alert.last + 0.5)];
    add(chart, "rect", { class: `alert ${tone(row.verdict)}`, x: from, y: top, width: Math.max(to - from, 3), height: bottom - top });
    label(row.verdict, (from + to) / 2, top - 7, { class: `toned ${tone(row.verdict)}` });
  }
  for (const [tick, text] of marks) {
    add(chart, "line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) });
    add(chart, "text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, text);
  }
  const stride = Math.ceil(runs.length / Math.max(Math.floor((right - left) / 130), 1));
  for (let run = Math.floor(stride / 2); run < runs.length; run += stride) {
    if (!label(shorten(runs[run].name, 120), x(run), height - 4)) continue;
    add(chart, "line", { class: "zero", x1: x(run), x2: x(run), y1: bottom, y2: bottom + 4 });
    if (runs[run].date) label(runs[run].date, x(run), height - 18, { class: "date" });
  }
  const edges = [0, ...row.steps.map((step) => step.index), row.runs];
  row.levels.forEach((level, n) => {
    const [x1, x2] = [x(row.runAt(edges[n]) - 0.5), x(row.runAt(edges[n + 1] - 1) + 0.5)];
    add(chart, "line", { class: "level", x1, x2, y1: y(level), y2: y(level) });
  });
  // The largest steps get their labels first. The notes list them all.
  for (const step of [...row.steps].sort((a, b) => Math.abs(logRatio(b.change)) - Math.abs(logRatio(a.change)))) {
    const at = x(step.after - 0.5);
    add(chart, "line", { class: `step ${step.verdict}`, x1: at, x2: at, y1: top - 4, y2: bottom });
    [top - 7, top - 21].some((lane) => label(step.text, at, lane, { class: `toned ${step.verdict}` }));
  }
  const points = Array.from({ length: row.runs }, (_, index) => {
    const [run, value, isClipped] = [row.runAt(index), valueAt(row, index), index in row.clipped];
    if (isClipped) arrow(x(run), y(value), value > row.low ? -90 : 90, "UNSURE");
    else add(chart, "circle", { class: "run", cx: x(run), cy: y(value), r: (right - left) / runs.length < 6 ? 2 : 3 });
    const figure = index === row.runs - 1 ? row.latestText : `about ${digits(value, data.width + 2)} ${row.symbol}`;
    return { x: x(run), y: y(value), text: () => `${figure}${isClipped ? " (beyond the scale)" : ""} · ${runText(runs[run])}` };
  });
  for (const run of row.verdict === "FAILED" ? runsIn(row.alert.spans) : []) {
    const middle = (top + bottom) / 2;
    add(chart, "path", { class: "cross FAILED", d: `M${x(run) - 3} ${middle - 3}l6 6m0 -6l-6 6` });
    points.push({ x: x(run), y: middle, text: () => `failed · ${runText(runs[run])}` });
  }
  offerPoints(points, points.length - 1, Math.abs);
}

function describeRuns(row, notes) {
  if (row.alert) {
    const wait = row.verdict === "FAILED" ? "" : ". More runs will show whether it lasts.";
    add(notes, "p", { class: tone(row.verdict) }, row.alert.text + wait);
  }
  for (const step of [...row.steps].reverse()) {
    const line = add(notes, "p", { class: "told" });
    add(line, "strong", { class: step.verdict }, step.text);
    const date = runs[step.after].date;
    line.append(` ${step.interval}${date && ` on ${date}`}, brought by ${step.cause}${step.also && `, with ${step.also}`}`);
    if (!step.bisect || step.verdict === "machine") continue;
    const fold = add(notes, "details", step.decisive ? { open: "" } : {});
    add(fold, "summary", {}, "Find the commit");
    add(fold, "code", {}, step.bisect);
  }
  if (!row.runs) return;
  const beyond = Object.keys(row.clipped).length ? " An arrow marks a run beyond the scale." : "";
  add(notes, "p", { class: "faint" }, `${row.steps.length ? "" : "No step. "}Dots: ${row.metric} in each run. Lines: medians.${beyond}`);
}
