// What both kinds of chart share: ticks, labels that fit, marks, and reading a point.
const chart = byId("chart");
const LETTER = 7.3; // pixels, in the chart's monospaced font

function shorten(text, pixels) {
  const most = Math.max(Math.floor(pixels / LETTER), 3);
  const start = Math.floor((most - 1) / 3); // names tend to differ at their ends
  return text.length > most ? text.slice(0, start) + "…" + text.slice(start + 1 - most) : text;
}

function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

function logTicks(low, high, count) {
  const first = Math.floor(Math.log10(low));
  const powers = Array.from({ length: Math.ceil(Math.log10(high)) - first + 1 }, (_, n) => first + n);
  const within = (values) => values.filter((value) => low <= value && value <= high);
  const fine = within(powers.flatMap((power) => [1, 2, 5].map((factor) => factor * 10 ** power)));
  const stride = Math.ceil(Math.log10(high / low) / count);
  return fine.length <= count + 2 ? fine : within(powers.filter((p) => p % stride === 0).map((p) => 10 ** p));
}

// A function that draws a centred label, unless that would overprint one that it drew before.
function labeller(width) {
  const taken = [];
  return (text, x, y, attributes = {}) => {
    const half = (text.length * LETTER) / 2;
    x = clamp(x, half, width - half);
    if (taken.some((t) => Math.abs(t.y - y) < 12 && Math.abs(t.x - x) < t.half + half + 6)) return false;
    taken.push({ x, y, half });
    return add(chart, "text", { x, y, "text-anchor": "middle", ...attributes }, text);
  };
}

// It marks a value beyond the scale, and points the way: 0 degrees is right, -90 up.
function arrow(x, y, degrees, color) {
  add(chart, "path", { class: `clipped ${color}`, d: "M4 0L-5 5V-5z", transform: `translate(${x} ${y}) rotate(${degrees})` });
}

// Each has x, y, text() and perhaps a row to choose. `distance` says which is nearest to the pointer.
const reading = { points: [], at: 0, distance: null, ring: null };

function offerPoints(points, at, distance) {
  Object.assign(reading, { points, distance, ring: points.length && add(chart, "circle", { class: "ring", r: 7 }) });
  byId("readout").textContent = "";
  read(at);
}

function read(at) {
  const point = reading.points[(reading.at = clamp(at, 0, reading.points.length - 1))];
  if (!point) return;
  reading.ring.setAttribute("cx", point.x);
  reading.ring.setAttribute("cy", point.y);
  byId("readout").textContent = point.text();
}

chart.onpointermove = chart.onpointerdown = (event) => {
  const box = chart.getBoundingClientRect();
  const away = reading.points.map((p) => reading.distance(p.x + box.left - event.clientX, p.y + box.top - event.clientY));
  read(away.reduce((best, distance, n) => (distance < away[best] ? n : best), 0));
};
chart.onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1, Home: -Infinity, End: Infinity }[event.key];
  if (!move || event.altKey || event.metaKey) return;
  event.preventDefault();
  read(reading.at + move);
};
