// The filters, and everything on the page that follows them. Data reaches the page only as text nodes.
"use strict";

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const filters = $("#filters").elements;
const everyPoint = data.series.flatMap((series) => series.points.map((point) => ({ series, point })));
everyPoint.forEach(({ point }, id) => (point.id = id));
let shown = [];

function element(tag, children, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Keeps the wanted value if it is still on offer.
function offer(select, options, wanted) {
  select.replaceChildren(...[...new Map(options)].map(([value, title]) => new Option(title, value)));
  if (options.some(([value]) => value === wanted)) select.value = wanted;
}

// Each filter offers only what the ones before it leave.
function applyFilters(wanted) {
  const titled = (name) => (choice) => [choice[name], choice[`${name}_title`]];
  offer(filters.model, data.choices.map(titled("model")), wanted.model);
  let choices = data.choices.filter((choice) => choice.model === filters.model.value);
  const sequences = choices.filter((choice) => choice.sequence).map(({ sequence }) => [sequence, sequence]);
  offer(filters.sequence, sequences, wanted.sequence);
  choices = choices.filter((choice) => !choice.sequence || choice.sequence === filters.sequence.value);
  offer(filters.precision, [["", "All"], ...choices.map(titled("precision"))], wanted.precision);

  shown = data.series.filter((series) => isChosen(series) && series.sequence === filters.sequence.value);
  resetFloor();
  showFloor();
  showPoints();
  showEvals();
  showPoint(leaders()[0] ?? everyPoint[shown[0]?.points[0].id]);
}

function isChosen({ model, precision }) {
  return model === filters.model.value && ["", precision].includes(filters.precision.value);
}

function resetFloor() {
  const speeds = shown.flatMap((series) => series.points.map((point) => point.interactivity ?? 0));
  speeds.sort((a, b) => a - b);
  $("#floor").max = Math.floor(speeds.at(-1) ?? 0);
  $("#floor").value = Math.floor(speeds[Math.floor(speeds.length / 2)] ?? 0);
}

// Each series' best measured point that is at least as interactive as the slider asks.
function leaders() {
  const metric = filters.metric.value;
  const fastEnough = (point) => point.interactivity >= $("#floor").valueAsNumber;
  return shown
    .map((series) => ({ series, point: series.fronts[metric].map((i) => series.points[i]).find(fastEnough) }))
    .filter(({ point }) => point)
    .sort((a, b) => b.point[metric] - a.point[metric]);
}

function showFloor() {
  const metric = filters.metric.value;
  const floor = $("#floor").valueAsNumber;
  const row = (leader, _, [best]) => {
    const value = element("strong", [figure(leader.point[metric])], { className: "number" });
    const button = element("button", [leader.series.name, value], { onclick: () => showPoint(leader) });
    button.style.setProperty("--colour", colourOf(leader.series));
    button.style.setProperty("--share", `${(100 * leader.point[metric]) / best.point[metric]}%`);
    return element("li", [button]);
  };
  $("#floor-value").value = floor;
  $("#leaders").replaceChildren(...leaders().map(row));
  $("#chart").hidden = $("aside").hidden = $("#points").hidden = !shown.length;
  $("#no-points").hidden = shown.length > 0;
  drawChart($("#chart"), shown, { metric, floor, scale: filters.scale.value, view: query() });
}

function showPoint(chosen) {
  if (!chosen) return;
  const { series, point } = chosen;
  const facts = {
    Throughput: `${figure(point.total)} tok/s/GPU, ${figure(point.output)} of it output`,
    Interactivity: `${figure(point.interactivity)} tok/s per user`,
    "First token": point.ttft && `${figure(point.ttft)} s (median)`,
    Setup: `${point.setup}, concurrency ${point.conc}`,
    Image: point.image,
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  $("#point h2").textContent = series.name;
  $("#point dl").replaceChildren(...known.flatMap(([name, value]) => [element("dt", [name]), element("dd", [value])]));
  $("#provenance").replaceChildren(provenanceOf(point, "dl"));
}

function provenanceOf(point, part) {
  return $(`#runs [data-run="${point.run}"] ${part}`).cloneNode(true);
}

function showPoints() {
  const metric = filters.metric.value;
  const text = (value) => element("td", [value]);
  const number = (value) => element("td", [figure(value)], { className: "number" });
  const row = (series, point, index) => {
    const cells = [
      ...[series.name, point.setup].map(text),
      ...[point.conc, point[metric], point.interactivity].map(number),
      ...[series.fronts[metric].includes(index) ? "yes" : "", provenanceOf(point, ".run")].map(text),
    ];
    const onclick = () => {
      showPoint({ series, point });
      $("#point").scrollIntoView({ block: "nearest" });
    };
    return element("tr", cells, { onclick });
  };
  const rows = shown.flatMap((series) => series.points.map((point, index) => row(series, point, index)));
  $("#points summary").textContent = `Every point of the chart (${rows.length})`;
  $("#points tbody").replaceChildren(...rows);
}

function showEvals() {
  const rows = [...document.querySelectorAll("#evals tbody tr")];
  for (const row of rows) row.hidden = !isChosen(row.dataset);
  $("#evals table").hidden = rows.every((row) => row.hidden);
  $("#evals .empty").hidden = !$("#evals table").hidden;
}

// The address holds the filters, so a view can be shared.
const query = () => new URLSearchParams(new FormData($("#filters"))).toString();
const parsed = (text) => Object.fromEntries(new URLSearchParams(text));

function start() {
  const wanted = { ...data.first_view, ...parsed(location.search) };
  if (wanted.metric === "output") filters.metric.value = "output";
  if (wanted.scale === "log") filters.scale.value = "log";
  applyFilters(wanted);

  $("#filters").onchange = () => {
    applyFilters(parsed(query()));
    history.replaceState(null, "", `?${query()}`);
  };
  $("#floor").oninput = showFloor;
  $("#chart").on("plotly_click", ({ points }) => showPoint(everyPoint[points[0].customdata]));
  matchMedia("(prefers-color-scheme: dark)").onchange = showFloor;
}

start();
