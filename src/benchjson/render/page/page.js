// The table and the controls. Each changes the view, and `show` makes the page agree with it.
const ROWS_PER_PAGE = 200;
const body = byId("rows").tBodies[0];
let view = {};
let matching = [];
let chosen = null;
let first = 0; // of `matching`, in the table

const chosenLine = () => body.rows[matching.indexOf(chosen) - first];

function change(fields, gesture = null) {
  show({ ...view, ...fields });
  remember(view, gesture);
}

function show(next) {
  const isNewList = ["filter", "verdict", "sort"].some((field) => next[field] !== view[field]);
  view = next;
  if (byId("filter").value !== view.filter) byId("filter").value = view.filter;
  byId("verdict").value = view.verdict;
  if (byId("verdict").selectedIndex < 0) byId("verdict").value = view.verdict = "";
  columns.forEach(([title], n) => {
    head.cells[n].ariaSort = { [title]: "ascending", [`-${title}`]: "descending" }[view.sort] ?? null;
  });
  if (isNewList) matching = rowsFor(view);
  chosen = matching.find((row) => row.key === view.row) ?? matching[0];
  if (isNewList || !chosenLine()) {
    const place = Math.max(matching.indexOf(chosen), 0);
    listFrom(place - (place % ROWS_PER_PAGE));
  }
  for (const line of body.querySelectorAll(".chosen")) Object.assign(line, { className: "", tabIndex: -1 });
  if (chosen) Object.assign(chosenLine(), { className: "chosen", tabIndex: 0 });
  draw();
}

function draw() {
  for (const id of ["chart", "notes", "along"]) byId(id).replaceChildren();
  byId("chart-title").textContent = chosen?.name ?? "No row matches";
  const axes = chosen ? kind.axesToFollow(chosen) : [];
  byId("along").hidden = !axes.length;
  add(byId("along"), "option", { value: "" }, "Chart: nearby rows");
  for (const name of axes) add(byId("along"), "option", { value: name }, `Chart: along ${name}`);
  byId("along").value = axes.includes(view.along) ? view.along : "";
  if (chosen) kind.draw(chosen, chart.clientWidth, chart.clientHeight, matching, byId("along").value);
  else offerPoints([], 0, null);
  const pinned = ["detail", "figure"].map(byId).find((part) => getComputedStyle(part).position === "sticky");
  document.documentElement.style.setProperty("--pinned", `${pinned?.offsetHeight ?? 0}px`);
}

function listFrom(start, count = ROWS_PER_PAGE) {
  first = start;
  body.replaceChildren();
  listMore(count);
}

function listMore(count = ROWS_PER_PAGE) {
  const start = first + body.rows.length;
  for (const row of matching.slice(start, start + count)) {
    const line = add(body, "tr", row === chosen ? { tabindex: 0, class: "chosen" } : { tabindex: -1 });
    line.onclick = () => choose(row);
    for (const [title, field, number, fill] of columns) {
      const style = field === "verdict" ? `verdict ${tone(row.verdict)}` : number && !fill ? "number" : field;
      const cell = add(line, "td", { class: style, "data-title": title });
      if (fill) fill(cell, row);
      else cell.textContent = field === "verdict" ? row.said ?? row.verdict : row[field];
    }
  }
  const end = first + body.rows.length;
  byId("earlier").hidden = !first;
  byId("more").hidden = end === matching.length;
  const part = first ? `${first + 1} to ${end} of ` : end < matching.length ? `the first ${end} of ` : "";
  byId("shown").textContent = part + (matching.length < rows.length ? `${matching.length} matching, of ` : "") + `${rows.length} rows`;
}

function choose(row, gesture = null) {
  change({ row: row.key }, gesture);
  chosenLine().focus({ preventScroll: true });
  chosenLine().scrollIntoView({ block: "nearest" });
  // In a window too low to pin the chart, it has scrolled away.
  if (!gesture && chart.getBoundingClientRect().top < 0) byId("figure").scrollIntoView();
}

function openFromSummary(row) {
  change({ row: row.key, ...(matching.includes(row) ? {} : { filter: "", verdict: "" }) });
  scrollTo(0, scrollY + byId("summary").getBoundingClientRect().bottom);
  chosenLine().focus({ preventScroll: true });
}

body.onkeydown = (event) => {
  const move = { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity }[event.key];
  if (event.altKey || event.metaKey) return;
  if (event.key === "ArrowLeft" || event.key === "ArrowRight") return chart.onkeydown(event);
  if (!move) return;
  event.preventDefault();
  const place = clamp(matching.indexOf(chosen) + move, 0, matching.length - 1);
  if (place === first + body.rows.length) listMore();
  choose(matching[place], "keys");
};

const head = add(byId("rows").tHead, "tr");
for (const [title, , number, fill] of columns) {
  const header = add(head, "th", { scope: "col", class: number && !fill ? "number" : "" });
  add(header, "button", { type: "button" }, title);
  const [usual, other] = number ? [`-${title}`, title] : [title, `-${title}`];
  header.onclick = () => change({ sort: view.sort === usual ? other : usual });
}
add(byId("verdict"), "option", { value: "" }, "All verdicts");
for (const verdict of [...VERDICTS, "any SLOW step", "any FAST step"]) {
  const count = rows.filter((row) => hasVerdict(row, verdict)).length;
  if (count) add(byId("verdict"), "option", { value: verdict }, `${verdict} (${count})`);
}
for (const table of document.querySelectorAll("[data-opens]")) {
  const opened = table.dataset.opens.split(" ");
  table.querySelectorAll("tbody tr").forEach((line, n) => {
    line.tabIndex = 0;
    line.onclick = () => openFromSummary(rows[opened[n]]);
    line.onkeydown = (event) => event.key === "Enter" && line.click();
  });
}
const root = document.documentElement.dataset;
const dark = matchMedia("(prefers-color-scheme: dark)");
(dark.onchange = () => (root.theme = dark.matches ? "dark" : "light"))();
byId("theme").onclick = () => (root.theme = root.theme === "dark" ? "light" : "dark");
byId("filter").oninput = (event) => change({ filter: event.target.value }, "typing");
for (const id of ["verdict", "along"]) byId(id).onchange = (event) => change({ [id]: event.target.value });
byId("more").onclick = () => listMore();
byId("earlier").onclick = () => listFrom(first - ROWS_PER_PAGE, body.rows.length + ROWS_PER_PAGE);
chart.onclick = () => reading.points[reading.at]?.row && change({ row: reading.points[reading.at].row.key });
addEventListener("resize", draw);
addEventListener("popstate", () => show(viewInAddress()));
show(viewInAddress());
if (view.row && chosen) openFromSummary(chosen);
