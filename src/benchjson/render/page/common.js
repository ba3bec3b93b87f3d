"use strict";
// The page's data, and what every script uses. Names reach the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const word = (index) => data.words[index];
const collator = new Intl.Collator(undefined, { numeric: true });
const digits = (value, count) => String(Number(value.toPrecision(count)));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const extent = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
const logRatio = (change) => Math.log1p(Math.max(change, -1 + 1e-12));
const tone = (verdict) => verdict.replace("?", "");

function add(parent, tag, attributes = {}, text = "") {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

// NaN unless the text is a number, which may be written as 2^10.
const numberIn = (text) => (/^2\^\d+$/.test(text) ? 2 ** text.slice(2) : text.trim() ? Number(text) : NaN);
const axisValues = data.values.map(([name, text, label]) => ({ name, text, label, number: numberIn(text) }));

function compareValues(a, b) {
  const [aIsText, bIsText] = [isNaN(a.number), isNaN(b.number)];
  return aIsText - bIsText || (aIsText ? 0 : a.number - b.number) || collator.compare(a.text, b.text);
}
