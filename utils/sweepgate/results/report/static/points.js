// One point in words: its card, its row in a table, and its line in a CSV file.

function amount(axis, value) {
  if (!value) return "";
  return axis.priced ? axis.unit.replace("$", () => `$${figure(value)}`) : `${figure(value)} ${axis.unit}`;
}

const axisTitle = (axis) => `${axis.title} (${axis.unit})`;
const placeOf = (point) => `${point.setup}, concurrency ${point.conc}`;

function marksOf(point) {
  const marks = {
    "under review": point.series.verdict,
    held: point.held,
    "eval failed": point.doubt,
    carried: point.carried,
    outlier: point.outlier,
    sample: sampleMark(point.run),
  };
  return Object.keys(marks).filter((name) => marks[name]);
}

const MARK_TONES = { held: "fail", "eval failed": "fail", outlier: "unknown" };
const markTags = (names) => names.map((name) => [" ", tag(name, MARK_TONES[name])]);
const runLink = (run) => link(run.url, run.id);
const pullLink = (run) =>
  run.pull && link(run.repository && `${run.repository}/pull/${run.pull}`, `#${run.pull}`);
const commitLink = (run, sha) =>
  sha && link(run.repository && `${run.repository}/commit/${sha}`, sha.slice(0, 9));

function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value);
  return html(
    "dl",
    {},
    known.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
  );
}

function runFacts(run) {
  return {
    Run: [runLink(run), `, attempt ${run.attempt}`, run.conclusion && `, ${run.conclusion}`],
    Commit: run.commit && [commitLink(run, run.commit), run.branch && ` on ${run.branch}`],
    "Pull request": pullLink(run),
    "Reused by": run.merge_run && ["merge run ", link(run.merge_url, run.merge_run)],
    Date: run.date,
  };
}

function carriedFrom(point) {
  const [run, attempt, commit] = point.carried.split(" ");
  const address = point.run.repository && `${point.run.repository}/actions/runs/${run}`;
  return [
    "run ",
    link(address, run),
    `, attempt ${attempt}`,
    commit && [", at ", commitLink(point.run, commit)],
  ];
}

function showCard(title, marks, body) {
  const close = html("button", { class: "plain close", click: () => pick(null) }, "Close");
  put($("#point"), html("h3", {}, title, markTags(marks)), view.point && close, body).hidden = false;
  $("#point").classList.toggle("picked", Boolean(view.point));
}

function showPoint(point) {
  if (!point) return put($("#point")).toggleAttribute("hidden", true);
  const withChange = (text, change) => text && [text, change != null && muted(` (${percent(change)})`)];
  const measured = {
    Throughput: withChange(amount(Y_AXES.total, point.total), point.total_change),
    "Output only": amount(Y_AXES.total, point.output),
    Interactivity: withChange(amount(X_AXES.interactivity, point.interactivity), point.interactivity_change),
    "Normalised p90": withChange(amount(X_AXES.normalised, point.normalised), point.normalised_change),
    "First token": amount(X_AXES.ttft, point.ttft),
    "End to end": amount(X_AXES.e2el, point.e2el),
    Cost: amount(Y_AXES.cost, Y_AXES.cost.of(point)),
    Energy: amount(Y_AXES.joules, point.joules),
  };
  const origin = {
    "Held because": point.held,
    "In doubt because": point.doubt,
    Setup: placeOf(point),
    Config: point.key,
    Image: point.image,
    Runner: point.runner,
    "Carried from": point.carried && carriedFrom(point),
    ...runFacts(point.run),
  };
  return showCard(
    point.series.name,
    marksOf(point),
    html("div", { class: "columns" }, facts(measured), facts(origin)),
  );
}

function openButton(point, text) {
  const click = () => {
    pick(point);
    $("#point").scrollIntoView({ block: "nearest" });
  };
  return html("button", { class: "plain", "data-focus": `row ${point.id}`, click }, text);
}

function pointsTable(lines) {
  const optimal = new Set(lines.flatMap((line) => line.joined));
  const axisColumn = (axis) => ({
    title: axis.unit === "s" ? axisTitle(axis) : axis.unit,
    number: true,
    cell: (point) => figure(axis.of(point)),
  });
  const columns = [
    { title: "Curve", cell: (point) => [openButton(point, point.series.name), markTags(marksOf(point))] },
    { title: "Setup", cell: (point) => point.setup },
    { title: "Concurrency", number: true, cell: (point) => String(point.conc) },
    axisColumn(view.y),
    axisColumn(view.x),
    { title: "On the front", cell: (point) => optimal.has(point) && "yes" },
    { title: "Run", cell: (point) => runLink(point.run) },
  ];
  return table(
    "points",
    columns,
    lines.flatMap((line) => line.standing),
  );
}

const CSV_COLUMNS = {
  model: (point) => point.series.model,
  workload: (point) => point.series.sequence,
  ...Object.fromEntries(Object.keys(FILTERS).map((name) => [name, (point) => point.series[name]])),
  curve: (point) => point.series.name,
  setup: (point) => point.setup,
  concurrency: (point) => point.conc,
  tokens_per_second_per_gpu: Y_AXES.total.of,
  output_tokens_per_second_per_gpu: Y_AXES.output.of,
  median_interactivity: X_AXES.interactivity.of,
  p90_normalised_interactivity: X_AXES.normalised.of,
  median_ttft_seconds: X_AXES.ttft.of,
  median_e2el_seconds: X_AXES.e2el.of,
  dollars_per_million_tokens: Y_AXES.cost.of,
  dollars_per_million_output_tokens: Y_AXES["output-cost"].of,
  joules_per_token: Y_AXES.joules.of,
  joules_per_output_token: Y_AXES["output-joules"].of,
  throughput_change_percent: (point) => point.total_change,
  interactivity_change_percent: (point) => point.interactivity_change,
  normalised_interactivity_change_percent: (point) => point.normalised_change,
  marks: (point) => [...marksOf(point), ...(onlySamples ? ["sample"] : [])].join("; "),
  held_because: (point) => point.held,
  config_key: (point) => point.key,
  image: (point) => point.image,
  runner: (point) => point.runner,
  date: (point) => point.run.date,
  run: (point) => point.run.url ?? point.run.id,
  commit: (point) => point.run.commit,
};

// A spreadsheet would run text that begins like a formula, unless an apostrophe leads it.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

function download(columns, items) {
  const rows = [
    Object.keys(columns),
    ...items.map((item) => Object.values(columns).map((cell) => csvCell(cell(item)))),
  ];
  const text = rows.map((row) => `${row.join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })); // the mark tells Excel of UTF-8
  html("a", { href, download: `${view.tab}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
