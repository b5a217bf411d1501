// The view is read from the address and from nowhere else, so a shared link and the Back button both restore it.

const FILTERS = {
  hardware: "Hardware",
  framework: "Framework",
  precision: "Precision",
  speculation: "Speculation",
  offloading: "KV offloading",
};
const TABS = ["review", "curves", "trend", "evals", "changelog"];
let view;

const positive = (text) => (Number(text) > 0 && Number.isFinite(Number(text)) ? Number(text) : null);
const oneOf = (choices, wanted, fallback) => (choices.includes(wanted) ? wanted : fallback);

function fullest(someSeries, name) {
  const size = (members) => members.reduce((sum, series) => sum + series.points.length, 0);
  const groups = [...groupBy(someSeries, (series) => series[name])];
  return groups.sort((a, b) => size(b[1]) - size(a[1]))[0]?.[0];
}

// What the address leaves out gets its default. What it names is kept, even if there are no such results.
function readView(address) {
  const tabs = review ? TABS : TABS.slice(1);
  const tab = oneOf(tabs, address.get("tab"), tabs[0]);
  const curve = runSeries().find((series) => series.id === address.get("curve")) ?? runSeries()[0];
  const model =
    address.get("model") || curve?.model || fullest(allSeries(), "model") || allEvals()[0]?.model || "";
  const ofModel = allSeries().filter((series) => series.model === model);
  const sequence =
    address.get("sequence") || (curve?.model === model ? curve.sequence : fullest(ofModel, "sequence")) || "";
  const offered = ofModel.filter((series) => series.sequence === sequence);
  const filters = Object.keys(FILTERS).map((name) => [name, address.getAll(name).filter(Boolean)]);
  const day = /^\d{4}-\d\d-\d\d$/.test(address.get("date")) ? address.get("date") : "";

  const isWanted = (series) =>
    filters.every(([name, values]) => !values.length || values.includes(series[name]));
  const ofCurve = review?.series.filter((series) => series.id === curve?.id);
  const charted = tab === "review" ? ofCurve : offered;
  const isNormalised = (series) =>
    series.points.some((point) => point.normalised && !point.held && standsOn(point, day));
  const hasNormalised = charted.some(isNormalised);
  // A run is drawn beside what is published, so both must have the axis.
  const leads = hasNormalised && (tab !== "review" || charted.every(isNormalised));
  const leading = leads ? "normalised" : "interactivity";
  const xName = oneOf(Object.keys(X_AXES), address.get("x"), leading);
  const yName = oneOf(Object.keys(Y_AXES), address.get("metric"), "total");
  const x = X_AXES[xName];
  return {
    ...{ address, tab, curve, model, sequence, offered, day, hasNormalised, xName, yName, x },
    y: Y_AXES[yName],
    filters: Object.fromEntries(filters),
    series: tab === "review" ? ofCurve : offered.filter(isWanted),
    limit: positive(address.get(x.limit)) ?? middleOf(charted, x),
    scale: oneOf(["linear", "log"], address.get("scale"), ""),
    prices: readPrices(address),
    point: address.get("point"),
  };
}

// A round limit that about half of the points meet.
function middleOf(someSeries, x) {
  const standing = someSeries.flatMap((series) => series.points.filter((point) => !point.until));
  const values = Float64Array.from(standing.map(x.of).filter(Boolean)).sort();
  if (!values.length) return null;
  const middle = values[values.length >> 1];
  const step = 10 ** Math.floor(Math.log10(middle)) / 2;
  const rounded = x.higherIsBetter ? Math.floor(middle / step) : Math.ceil(middle / step);
  return Number((rounded * step).toPrecision(2));
}

function readPrices(address) {
  const prices = new Map(Object.entries(site.prices));
  for (const [name, value] of address) {
    if (name.startsWith("price.")) prices.set(name.slice("price.".length), positive(value));
  }
  return prices;
}

// Defaults move as results are added, so the ones that decide the numbers are written into the address.
function pinnedAddress() {
  const address = new URLSearchParams(view.address);
  const x = view.sequence.startsWith("agentic") && view.xName;
  const pinned = { [view.x.limit]: view.limit, model: view.model, sequence: view.sequence, x };
  for (const [name, value] of Object.entries(view.tab === "review" ? { curve: view.curve?.id } : pinned)) {
    if (value) address.set(name, value);
  }
  for (const { hardware } of view.y.priced ? view.series : []) {
    if (view.prices.get(hardware)) address.set(`price.${hardware}`, view.prices.get(hardware));
  }
  return `?${address}${location.hash}`;
}

// A change is a value, a list of them, or null to go back to the default.
function changed(changes) {
  const address = new URLSearchParams(location.search);
  for (const [name, values] of Object.entries(changes)) {
    address.delete(name);
    for (const value of [values ?? []].flat()) address.append(name, value);
  }
  return address;
}

function show(address, record = "replaceState") {
  view = readView(address);
  if (record) history[record](null, "", pinnedAddress());
  render();
}

// The picked point belongs to the view that it was picked in.
const go = (changes) => show(changed({ point: null, ...changes }), "pushState");
const preview = (changes) => show(changed({ point: null, ...changes }), null);

function pick(point) {
  show(changed({ point: point?.id }));
}

// Each chart leads with its own kind of interactivity, but a choice of latency holds for all.
const axisElsewhere = () => (view.x.higherIsBetter ? null : view.xName);

// Another chart keeps the filters that mean something in it.
function goToChart(model, wantedSequence) {
  const ofModel = allSeries().filter((series) => series.model === model);
  const sequence = oneOf(
    ofModel.map((series) => series.sequence),
    wantedSequence,
    fullest(ofModel, "sequence"),
  );
  const offered = ofModel.filter((series) => series.sequence === sequence);
  const kept = Object.entries(view.filters).map(([name, values]) => [
    name,
    values.filter((value) => offered.some((series) => series[name] === value)),
  ]);
  go({
    model,
    sequence,
    x: axisElsewhere(),
    ...Object.fromEntries(kept),
  });
}
