"use strict";
// The data has `kind`, `words` and `rows`. Each row is a list, in the order that `parse` names.
// Names reach the page only through textContent, so they stay text.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const word = (index) => data.words[index];
const ROWS_PER_PAGE = 200;
const VERDICTS = ["FAILED", "SLOW", "FAST", "UNSURE", "REMOVED", "ADDED", "SAME", "machine", "steady", "brief", "SKIPPED"];
const collator = new Intl.Collator(undefined, { numeric: true });

function add(parent, tag, attributes = {}, text = "") {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

const extent = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
const digits = (value, count) => String(Number(value.toPrecision(count)));
const tail = (text, most) => (text.length > most ? "…" + text.slice(1 - most) : text);

function ticks(low, high) {
  const rough = (high - low) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

const comparison = {
  parse([change, low, high, changeText, interval, reason, ref, refText, cmp, cmpText, said, higher]) {
    const harm = change === null ? 0 : Math.abs(Math.log1p(change));
    const shown = { change, low, high, changeText, interval, ref, refText, cmp, cmpText };
    return { ...shown, reason: word(reason), said: word(said), higher, harm };
  },
  // [header, the field shown, the number to sort by]
  columns: [
    ["Ref", "refText", "ref"], ["Cmp", "cmpText", "cmp"], ["Change", "changeText", "change"],
    ["Interval", "interval", "low"], ["Verdict", "verdict"], ["Reason", "reason"],
  ],
  // The row's change and interval, among its neighbours in the same benchmark.
  draw(chart, row, width, height) {
    const family = rows.filter((r) => r.benchmark === row.benchmark && r.device === row.device);
    const first = Math.max(0, Math.min(family.indexOf(row) - 4, family.length - 9));
    const near = family.slice(first, first + 9);
    const ends = near.flatMap((r) => [r.change, r.low, r.high]).filter((value) => value !== null);
    const changes = extent([-0.01, 0.01, ...near.map((r) => r.change ?? 0)]);
    let [low, high] = extent([...changes, ...ends]);
    high = Math.min(high, 2 * changes[1] + 1); // one vague row must not squeeze the rest
    const [left, right] = [Math.min(width * 0.35, 380), width - 30];
    const x = (value) => left + ((Math.min(value, high) - low) / (high - low)) * (right - left);
    const pitch = Math.min((height - 30) / near.length, 40);
    const bottom = 6 + pitch * near.length;
    add(chart, "rect", { x: 0, y: 6 + pitch * near.indexOf(row), width, height: pitch });
    for (const tick of ticks(low, high)) {
      add(chart, "line", { class: tick ? "grid" : "zero", x1: x(tick), x2: x(tick), y1: 6, y2: bottom });
      const label = (tick > 0 ? "+" : "") + digits(tick * 100, 6) + "%";
      add(chart, "text", { x: x(tick), y: bottom + 16, "text-anchor": "middle" }, label);
    }
    const everywhere = (part) => near.length > 1 && near.every((r) => r.axes.split(" ").includes(part));
    near.forEach((r, index) => {
      const own = r.axes.split(" ").filter((part) => !everywhere(part)).join(" ");
      const y = 6 + pitch * (index + 0.5);
      const style = { x: left - 14, y: y + 4, "text-anchor": "end", class: r === row ? "chosen" : "" };
      add(chart, "text", style, tail(own || r.benchmark, Math.floor((left - 14) / 8.2)));
      if (r.change === null) return add(chart, "text", { x: x(0) + 6, y: y + 4 }, r.verdict);
      if (r.low !== null) add(chart, "line", { class: r.verdict, x1: x(r.low), x2: x(r.high), y1: y, y2: y });
      add(add(chart, "circle", { class: r.verdict, cx: x(r.change), cy: y, r: 4 }), "title", {}, r.changeText);
    });
    const better = row.higher ? "higher" : "lower";
    const figures = `${row.metric}: ${row.refText} → ${row.cmpText}, ${row.changeText} ${row.interval}`;
    const verdict = row.said + (row.reason ? `: ${row.reason}` : "");
    return row.change === null ? verdict : `${figures} (${better} is better). ${verdict}`;
  },
};

const timeline = {
  parse([latest, latestText, presence, symbol, low, high, packed, levels, rawSteps]) {
    const spans = data.presences[presence];
    const runAt = (index) => {
      for (let n = 0; ; n += 2) {
        if (spans[n] + index <= spans[n + 1]) return spans[n] + index;
        index -= spans[n + 1] - spans[n] + 1;
      }
    };
    const steps = rawSteps.map(([index, change, text, interval, verdict, worst, machine, cause, also, bisect]) => ({
      index, change, text, interval, worst, before: runAt(index - 1), after: runAt(index),
      verdict: machine ? "machine" : verdict, cause: word(cause), also: word(also), bisect: word(bisect),
    }));
    const worst = steps.find((step) => step.worst);
    const runs = packed.length / data.width;
    return {
      latest, latestText, symbol: word(symbol), low, high, packed, levels, steps, runAt, runs,
      stepCount: steps.length, change: worst?.change ?? null, changeText: worst?.text ?? "",
      interval: worst?.interval ?? "", at: worst?.cause ?? "", atRun: worst?.after ?? null,
      harm: worst ? Math.abs(Math.log1p(worst.change)) : 0,
      also: worst?.also ?? "", ownVerdict: worst?.verdict,
      more: steps.map((step) => `${data.runs[step.after][1]} ${step.verdict} ${step.cause} ${step.also}`).join(" "),
    };
  },
  columns: [
    ["Runs", "runs", "runs"], ["Latest", "latestText", "latest"], ["Steps", "stepCount", "stepCount"],
    ["Worst step", "changeText", "change"], ["Interval", "interval", "change"], ["Verdict", "verdict"],
    ["Brought by", "at", "atRun"], ["Also changed", "also"],
  ],
  draw(chart, row, width, height) {
    const values = Array.from({ length: row.runs }, (_, index) => {
      const own = [...row.packed.substr(index * data.width, data.width)];
      const level = own.reduce((sum, digit) => sum * data.digits.length + data.digits.indexOf(digit), 0);
      return row.low * (row.high / row.low) ** (level / (data.digits.length ** data.width - 1));
    });
    const margin = (row.high - row.low) * 0.08 || row.high * 0.05;
    const [low, high] = [Math.max(row.low - margin, 0), row.high + margin];
    const [left, right, top, bottom] = [84, width - 16, 18, height - 24];
    const x = (run) => left + ((run + 0.5) / data.runs.length) * (right - left);
    const y = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);
    for (const tick of ticks(low, high)) {
      add(chart, "line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) });
      add(chart, "text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, `${digits(tick, 6)} ${row.symbol}`);
    }
    const stride = Math.ceil(data.runs.length / Math.max(Math.floor((right - left) / 170), 1));
    for (let run = Math.floor(stride / 2); run < data.runs.length - stride / 3; run += stride) {
      add(chart, "line", { class: "zero", x1: x(run), x2: x(run), y1: bottom, y2: bottom + 4 });
      add(chart, "text", { x: x(run), y: height - 6, "text-anchor": "middle" }, tail(data.runs[run][0], 21));
    }
    values.forEach((value, index) => {
      const run = row.runAt(index);
      const dot = add(chart, "circle", { class: "run", cx: x(run), cy: y(value), r: row.runs > 150 ? 2 : 3 });
      add(dot, "title", {}, `${data.runs[run][1]}: about ${digits(value, data.width + 2)} ${row.symbol}`);
    });
    const edges = [0, ...row.steps.map((step) => step.index), row.runs];
    row.levels.forEach((level, n) => {
      const [x1, x2] = [x(row.runAt(edges[n]) - 0.5), x(row.runAt(edges[n + 1] - 1) + 0.5)];
      add(chart, "line", { x1, x2, y1: y(level), y2: y(level) });
    });
    for (const step of row.steps) {
      const at = x(step.after - 0.5);
      add(chart, "line", { class: `step ${step.verdict}`, x1: at, x2: at, y1: top - 2, y2: bottom });
      add(chart, "text", { x: at, y: 12, "text-anchor": at > right - 30 ? "end" : "middle" }, step.text);
    }
    const aside = (s) => (s.verdict === "machine" ? " (the machine's)" : "") + (s.also ? ` (with ${s.also})` : "");
    const told = row.steps.map((s) => `${s.text} from ${data.runs[s.before][0]} to ${data.runs[s.after][0]}${aside(s)}`);
    const commands = row.steps.filter((s) => s.bisect && s.verdict !== "machine");
    bisects.replaceChildren();
    for (const step of commands) add(add(bisects, "p", {}, `To settle ${step.text}: `), "code", {}, step.bisect);
    return `${row.metric} in each run; lines are medians. ${told.join("; ") || "No step"}`;
  },
};

const bisects = document.createElement("div");
bisects.id = "bisects";
byId("detail").after(bisects);

const kind = { comparison, history: timeline }[data.kind];
const rows = data.rows.map(([benchmark, axes, device, verdict, metric, ...rest]) => {
  const row = Object.assign(kind.parse(rest), {
    benchmark: word(benchmark), axes: word(axes), device: word(device), verdict: word(verdict), metric: word(metric),
  });
  row.verdict = row.ownVerdict ?? row.verdict;
  row.rank = VERDICTS.indexOf(row.verdict);
  row.haystack = [row.benchmark, row.axes, row.device, row.verdict, row.reason, row.more].join(" ").toLowerCase();
  return row;
});
const columns = [["Benchmark", "benchmark"], ["Axes", "axes"], ["Device", "device"], ...kind.columns].filter(
  ([, field]) => rows.some((row) => (field === "device" ? row.device !== rows[0].device : row[field] !== "")),
);
const worstFirst = (a, b) => a.rank - b.rank || b.harm - a.harm;
const sorted = [...rows].sort(worstFirst);
const body = byId("rows").tBodies[0];
let matching = sorted;
let chosen = null;

function choose(row) {
  chosen = row;
  [...body.rows].forEach((line, index) => line.classList.toggle("chosen", matching[index] === row));
  const chart = byId("chart");
  chart.replaceChildren();
  byId("chart-title").textContent = `${row.benchmark} ${row.axes} on ${row.device}`;
  byId("caption").title = byId("caption").textContent = kind.draw(chart, row, chart.clientWidth, chart.clientHeight);
}

function showMore() {
  for (const row of matching.slice(body.rows.length, body.rows.length + ROWS_PER_PAGE)) {
    const line = add(body, "tr", { tabindex: 0, class: row === chosen ? "chosen" : "" });
    line.onclick = line.onfocus = () => choose(row);
    for (const [, field, number] of columns) {
      add(line, "td", { class: field === "verdict" ? `verdict ${row.verdict}` : number ? "number" : "" },
        field === "verdict" ? row.said ?? row.verdict : row[field]);
    }
  }
  byId("more").hidden = body.rows.length === matching.length;
  const first = byId("more").hidden ? "" : `the first ${body.rows.length} of `;
  byId("shown").textContent = first + (matching.length < rows.length ? `${matching.length} matching, of ` : "") + `${rows.length} rows`;
}

function filter() {
  const wanted = byId("filter").value.toLowerCase().split(/\s+/);
  const verdict = byId("verdict").value;
  matching = sorted.filter((row) => (!verdict || row.verdict === verdict) && wanted.every((w) => row.haystack.includes(w)));
  body.replaceChildren();
  showMore();
}

function sortBy(header, field, number) {
  const sign = header.ariaSort === "descending" || (!header.ariaSort && !number) ? 1 : -1;
  for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const byNumber = (a, b) => (a[number] === null) - (b[number] === null) || sign * (a[number] - b[number]);
  const byText = (a, b) => sign * (field === "verdict" ? worstFirst(a, b) : collator.compare(a[field], b[field]));
  sorted.sort(number ? byNumber : byText);
  filter();
}

const head = add(byId("rows").tHead, "tr");
for (const [title, field, number] of columns) {
  const header = add(head, "th", { scope: "col", class: number ? "number" : "" });
  add(header, "button", { type: "button" }, title);
  header.onclick = () => sortBy(header, field, number);
}
add(byId("verdict"), "option", { value: "" }, "All verdicts");
for (const verdict of VERDICTS) {
  const count = rows.filter((row) => row.verdict === verdict).length;
  if (count) add(byId("verdict"), "option", { value: verdict }, `${verdict} (${count})`);
}
const root = document.documentElement.dataset;
const dark = matchMedia("(prefers-color-scheme: dark)");
(dark.onchange = () => (root.theme = dark.matches ? "dark" : "light"))();
byId("theme").onclick = () => (root.theme = root.theme === "dark" ? "light" : "dark");
byId("filter").oninput = byId("verdict").onchange = filter;
byId("more").onclick = showMore;
addEventListener("resize", () => chosen && choose(chosen));
filter();
if (sorted.length) choose(sorted[0]);
