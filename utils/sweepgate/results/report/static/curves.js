// The first screen: which curve is best for this model within this limit.

// A series keeps its last line, since a filter, the slider and a click all leave it as it is.
function lineOn(series, day) {
  const key = [day, view.xName, view.yName, view.prices.get(series.hardware)].join();
  if (series.line?.key !== key) {
    const standing = series.points.filter((point) => standsOn(point, day));
    const points = standing.filter((point) => isDrawable(point, view.x, view.y));
    series.line = { key, series, standing, points, joined: frontOf(standing, view.x, view.y) };
  }
  return series.line;
}

const linesOf = (someSeries, day) =>
  someSeries.map((series) => lineOn(series, day)).filter((line) => line.standing.length);

// Far quicker than `flatMap` on thousands of points.
const concatenated = (lists) => [].concat(...lists);

const plotAxis = (axis) => ({ ...axis, title: axisTitle(axis), kind: view.scale || axis.scale || "linear" });
const limitText = () => `${amount(view.x, view.limit)} ${view.x.bound}`;

// The point that the address picks, or else the one that the tab is about.
function chosenAmong(points, fallback) {
  if (!view.point) return fallback;
  const found = points.find((point) => point.id === view.point);
  if (!found)
    addNotice("The point that this link names is not in this view. It may have been measured again since.");
  return found;
}

function drawCurves(lines, fallback, more) {
  const standing = concatenated(lines.map((line) => line.standing));
  const chosen = chosenAmong(standing, fallback);
  const describe = (point) => [
    placeOf(point),
    `${amount(view.y, view.y.of(point))} at ${amount(view.x, view.x.of(point))}`,
  ];
  drawChart({ lines, x: plotAxis(view.x), y: plotAxis(view.y), chosen, describe, ...more });
  showPoint(chosen);
  const drawn = concatenated(lines.map((line) => line.points));
  const undrawn = standing.length - drawn.length;
  const key = [
    drawn.length && "Each line joins a curve's best points; faint ones lie behind it.",
    isCrowded(lines) && "There are so many of those that only the chosen curve's are drawn.",
    drawn.some((point) => point.series.verdict) && "Diamonds are the run under review.",
    drawn.some((point) => point.carried) && "Hollow points were carried from an earlier run.",
    drawn.some((point) => point.held) && "Crosses are held back, and not published.",
    undrawn && `Not drawn, for lack of a figure on these axes: ${count(undrawn, "point")}.`,
  ];
  put($("#key"), key.filter(Boolean).join(" "));
  $("#csv").onclick = () => download(CSV_COLUMNS, standing);
}

function whyUnranked(line) {
  if (line.joined.length)
    return `at best ${figure(view.x.of(line.joined[0]))} ${view.x.higherIsBetter ? "tok/s" : "s"}`;
  if (line.standing.every((point) => point.held)) return "held";
  return (!line.standing.some(view.y.of) && view.y.lacking) || "no figure on these axes";
}

// Any of these might beat the leader.
function unrankedNotes(lines) {
  const unknown = lines.filter((line) => !line.joined.length && line.standing.some((point) => !point.held));
  return [...groupBy(unknown, whyUnranked)].map(([why, members]) =>
    aside(`Not ranked: ${count(members.length, "curve")} (${why}).`),
  );
}

// A row is {series, point, value, note}. The ranking is also the chart's legend, so it leaves no line out.
function showRanking(title, rows, chosenSeries) {
  const ranked = rows
    .filter((row) => row.value)
    .sort((a, b) => merit(view.y, b.value) - merit(view.y, a.value));
  const most = Math.max(...ranked.map((row) => row.value));
  const item = ({ series, point, value, note }) => {
    const bar = html("span", { class: `bar ${lookOf(series).class}` });
    bar.style.width = `${(100 * value) / most}%`;
    const marks = [
      series.verdict && "under review",
      point?.doubt && "eval failed",
      point?.run && sampleMark(point.run),
    ].filter(Boolean);
    const attributes = {
      "aria-current": series === chosenSeries,
      "data-focus": `rank ${series.id} ${series.verdict}`,
      click: () => pick(point),
      pointerenter: (event) => event.pointerType === "mouse" && spotlight(series),
      pointerleave: () => spotlight(null),
    };
    return html(
      "li",
      {},
      html("button", attributes, [
        swatch(series),
        html("span", { class: "name" }, series.name, markTags(marks)),
        value ? [html("strong", { class: "number" }, figure(value)), bar] : muted(note),
      ]),
    );
  };
  const all = [...ranked, ...rows.filter((row) => !row.value)];
  put($("#side"), html("h2", {}, title), html("ol", { id: "ranking" }, all.map(item)));
  $("#side").hidden = !rows.length;
}

function whyEmpty(lines) {
  if (!view.offered.length)
    return `This report has no benchmark results for ${[view.model, view.sequence].join(" ").trim() || "any model"}.`;
  if (!view.series.length) return "No curve passes these filters.";
  if (!lines.length)
    return `Nothing was published here ${view.day ? `on ${view.day}` : "as of the newest run"}.`;
  if (view.y.priced && !lines.some((line) => view.prices.get(line.series.hardware)))
    return "Type a price per GPU-hour to see costs.";
  if (!lines.some((line) => line.points.length)) return "These results have no figures for these axes.";
  return `No published point gives ${limitText()}.`;
}

// A curve whose nearest point just misses the limit ranks low, though its line may be the highest there.
function rivalOnTheLine(lines, leader) {
  const heights = lines
    .filter((line) => !line.series.verdict)
    .map(({ series, joined }) => ({ series, value: heightAt(joined, view.x, view.y, view.limit) }));
  const { series, value } = bestOf(heights);
  const text = `the line of ${series.name} is better at this limit: about ${amount(view.y, value)}`;
  return series !== leader.series && aside(`Between measured points, ${text}.`);
}

const bestOf = (rows) =>
  rows
    .filter((row) => row.value)
    .reduce((a, b) => (a && merit(view.y, a.value) >= merit(view.y, b.value) ? a : b), null);

function renderCurves() {
  const lines = linesOf(view.series, view.day);
  const rows = lines.map((line) => {
    const best = bestWithin(line.joined, view.x, view.limit);
    const point = best ?? line.joined[0] ?? line.standing[0];
    return { series: line.series, point, value: best && view.y.of(best), note: whyUnranked(line) };
  });
  const picked = lines.find((line) => line.standing.some((point) => point.id === view.point));
  const leader = bestOf(rows.filter((row) => !row.series.verdict));
  showRanking(["Best point within the limit ", muted(view.y.unit)], rows, (picked ?? leader)?.series);
  const answer = leader && [
    `At ${limitText()}${view.day && ` on ${view.day}`}, `,
    html("strong", {}, leader.series.name),
    sampleMark(leader.point.run) && " (sample)",
    ` ${view.day ? "led" : "leads"} with `,
    html("strong", {}, amount(view.y, leader.value)),
    ".",
    leader.point.doubt && aside("Its config fails an accuracy eval."),
    rivalOnTheLine(lines, leader),
    unrankedNotes(lines),
  ];
  put($("#answer"), answer || [whyEmpty(lines), lines.some((line) => line.joined.length) && unrankedNotes(lines)]);
  drawCurves(lines, leader?.point, { limit: view.limit });
  const total = lines.reduce((sum, line) => sum + line.standing.length, 0);
  showDetails(total && `Every point (${WHOLE.format(total)})`, () => pointsTable(lines));
}

// The table under the chart is only built while it is open.
function showDetails(title, build, usuallyOpen = false) {
  const isOpen = view.address.has("table") ? view.address.get("table") === "open" : usuallyOpen;
  const click = () => show(changed({ table: isOpen ? "closed" : "open" }));
  $("#details").hidden = !title;
  put(
    $("#details h2"),
    html("button", { class: "disclosure", "aria-expanded": isOpen, "data-focus": "table", click }, title),
  );
  put($("#table"), title && isOpen && build());
}
