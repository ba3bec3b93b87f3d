// The rows, and which of them a view shows in what order.
const VERDICTS = [
  "FAILED", "SLOW?", "SLOW", "FAST", "FAST?", "UNSURE", "REMOVED", "ADDED", "SAME", "undone", "machine", "steady", "brief",
  "SKIPPED",
];

const keysTaken = new Map();
const rows = data.rows.map(([benchmark, axes, point, device, verdict, metric, ...rest]) => {
  const row = Object.assign(kind.parse(rest), {
    benchmark: word(benchmark), axes: word(axes), device: word(device), verdict: word(verdict), metric: word(metric),
    point: point.map((index) => axisValues[index]),
  });
  row.rank = VERDICTS.indexOf(row.verdict);
  row.haystack = [row.benchmark, row.axes, row.device, row.verdict, row.said, row.more].join(" ").toLowerCase();
  // An address names its row, so that it still holds in tomorrow's page.
  row.name = [row.benchmark, row.axes, row.device && `on ${row.device}`].filter(Boolean).join(" ");
  const count = keysTaken.set(row.name, (keysTaken.get(row.name) ?? 0) + 1).get(row.name);
  row.key = count > 1 ? `${row.name} (${count})` : row.name;
  return row;
});
const columns = [["Benchmark", "benchmark"], ["Axes", "axes"], ["Device", "device"], ...kind.columns].filter(
  ([, field]) => rows.some((row) => (field === "device" ? row.device !== rows[0].device : row[field] !== "")),
);
const hasVerdict = (row, verdict) => !verdict || row.verdict === verdict || row.tags.includes(verdict);

// NAME=VALUE asks for just that value of that axis. Any other term may occur anywhere.
function testFor(term) {
  const [, name, wanted] = term.match(/^([^=]+)=(.*)$/) ?? [];
  // nvbench marks some axes, as in T{ct}.
  const named = axisValues.filter((v) => [v.name, v.name.replace(/\{\w+\}$/, "")].some((own) => own.toLowerCase() === name));
  if (!named.length) return (row) => row.haystack.includes(term);
  // Large integers that differ may be one number here, so only their text counts.
  const number = /^-?\d{16,}$/.test(wanted) ? NaN : numberIn(wanted);
  const spelt = (text) => `${text.toLowerCase()} `.startsWith(`${wanted} `);
  const exact = named.filter((v) => !wanted || v.number === number || [v.text, v.label].some((t) => t.toLowerCase() === wanted));
  // Unquoted, a value with a space arrives as its first word.
  const fitting = new Set(exact.length ? exact : named.filter((v) => spelt(v.text)));
  return (row) => row.point.some((value) => fitting.has(value));
}

function comparePoints(a, b) {
  for (let n = 0; n < Math.min(a.point.length, b.point.length); n++) {
    const [ours, theirs] = [a.point[n], b.point[n]];
    const order = ours === theirs ? 0 : collator.compare(ours.name, theirs.name) || compareValues(ours, theirs);
    if (order) return order;
  }
  return a.point.length - b.point.length;
}

// `sort` is a column's header, after a minus sign if it descends.
function orderFor(sort) {
  const worstFirst = (a, b) => a.rank - b.rank || b.harm - a.harm;
  const sign = sort.startsWith("-") ? -1 : 1;
  const [, field, number] = columns.find(([title]) => title === sort.replace(/^-/, "")) ?? [];
  if (!field) return worstFirst;
  const byText = { verdict: worstFirst, axes: comparePoints }[field] ?? ((a, b) => collator.compare(a[field], b[field]));
  if (!number) return (a, b) => sign * byText(a, b) || worstFirst(a, b);
  return (a, b) => (a[number] === null) - (b[number] === null) || sign * (a[number] - b[number]) || worstFirst(a, b);
}

function rowsFor({ filter, verdict, sort }) {
  const terms = filter.toLowerCase().match(/(?:"[^"]*"|\S)+/g) ?? [];
  const tests = terms.map((term) => testFor(term.replace(/"([^"]*)"/g, "$1")));
  return rows.filter((row) => hasVerdict(row, verdict) && tests.every((test) => test(row))).sort(orderFor(sort));
}
