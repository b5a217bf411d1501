// Builds the page's elements. Data reaches them only as text nodes and attribute values.

const $ = (selector) => document.querySelector(selector);
const SVG = "http://www.w3.org/2000/svg";
const ROWS_AT_ONCE = 200;

function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value != null) made.setAttribute(name, value);
  }
  return put(made, children);
}

// Replaces the children. One that is absent, such as `held && tag(...)`, is left out.
function put(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

const html = (name, attributes, ...children) => fill(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) =>
  fill(document.createElementNS(SVG, name), attributes, children);
const tag = (text, kind = "") => html("span", { class: `tag ${kind}` }, text);
const aside = (text) => html("span", { class: "reason" }, text);
const muted = (...children) => html("span", { class: "muted" }, children);

function link(address, text) {
  return /^https?:\/\/\S+$/.test(address ?? "")
    ? html("a", { href: address, rel: "noreferrer" }, text)
    : text;
}

// Addresses become links, and so does `#123` where the repository is known.
function withLinks(text, repository) {
  return text.split(/(https?:\/\/[^\s<>"]*[^\s<>".,;:)]|(?<![\w/])#\d+\b)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return link(part.startsWith("#") ? repository && `${repository}/pull/${part.slice(1)}` : part, part);
  });
}

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const SIGNED = new Intl.NumberFormat("en", {
  signDisplay: "exceptZero",
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});
const figure = (value) => (value == null ? "" : (value < 100 ? SMALL : WHOLE).format(value));
const percent = (value) => (value == null ? "" : `${SIGNED.format(value)}%`);
const count = (number, noun) => `${WHOLE.format(number)} ${noun}${number === 1 ? "" : "s"}`;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const listedCounts = new Map();

// Long lists grow on demand. Returns the button that adds more, or nothing.
function listInto(parent, name, items, build) {
  const shown = listedCounts.get(name) ?? ROWS_AT_ONCE;
  put(parent, items.slice(0, shown).map(build));
  const click = () => {
    listedCounts.set(name, 2 * shown);
    render();
  };
  const label = `Show more (${WHOLE.format(items.length - shown)} left)`;
  return items.length > shown && html("button", { class: "plain more", "data-focus": name, click }, label);
}

// A column is {title, cell, number}. On a phone each row becomes a block, whose cells carry the titles.
// An `optional` column is left out if it has nothing to say.
function table(name, allColumns, items) {
  const columns = allColumns.filter((column) => !column.optional || items.some(column.cell));
  const kind = (column) => (column.number ? "number" : null);
  const cell = (column, item) =>
    html("td", { class: kind(column), "data-title": column.title }, column.cell(item));
  const body = html("tbody", {});
  const more = listInto(body, name, items, (item) =>
    html(
      "tr",
      {},
      columns.map((column) => cell(column, item)),
    ),
  );
  const head = html(
    "tr",
    {},
    columns.map((column) => html("th", { class: kind(column), scope: "col" }, column.title)),
  );
  return [html("table", {}, html("thead", {}, head), body), more];
}
