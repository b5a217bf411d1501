// A run under review: its failed evals, the verdict on each curve, and the difference at each point.

const verdictTag = (series) => tag(series.verdict, series.verdict);

function showVerdicts() {
  const item = (series) => {
    const click = () =>
      go({ curve: series.id, model: series.model, sequence: series.sequence, x: axisElsewhere() });
    const attributes = { "aria-current": series === view.curve, "data-focus": `verdict ${series.id}`, click };
    return html(
      "li",
      {},
      html("button", attributes, [
        html(
          "span",
          { class: "name" },
          series.name,
          html("br", {}),
          muted(`${series.titles.model}, ${series.sequence}`),
        ),
        html(
          "span",
          { class: "number" },
          html("strong", {}, percent(series.change)),
          html("br", {}),
          verdictTag(series),
        ),
      ]),
    );
  };
  put(
    $("#side"),
    html("h2", {}, "Curves in this run"),
    html("ol", { id: "verdicts" }, runSeries().map(item)),
  );
  $("#side").hidden = !view.curve;
}

function differenceColumn(title, name) {
  const cell = (point) => {
    const [before, change] = [point[`${name}_before`], point[`${name}_change`]];
    if (change == null) return figure(point[name]);
    return [
      muted(`${figure(before)} → `),
      figure(point[name]),
      " ",
      html("strong", { class: "change" }, percent(change)),
    ];
  };
  return { title, number: true, optional: true, cell };
}

function differencesTable(points) {
  const columns = [
    {
      title: "Point",
      cell: (point) => [openButton(point, placeOf(point)), markTags(marksOf(point).slice(1))],
    },
    differenceColumn(Y_AXES.total.unit, "total"),
    differenceColumn(X_AXES.interactivity.unit, "interactivity"),
    differenceColumn("Normalised p90", "normalised"),
    {
      title: "Against the front",
      number: true,
      optional: true,
      cell: (point) => percent(point.front_change),
    },
    { title: "Runner", optional: true, cell: (point) => point.runner },
  ];
  return table("differences", columns, points);
}

function renderReview() {
  const failed = review.evals.filter((score) => score.verdict !== "pass");
  $("#failed-evals").hidden = !failed.length;
  put(
    $("#failed-evals"),
    html("h2", {}, `${count(failed.length, "eval")} of this run did not pass`),
    evalsTable("failed", failed),
  );
  showVerdicts();

  const { curve } = view;
  const lines = linesOf(view.series, "");
  const drawn = new Map(lines.flatMap((line) => line.points).map((point) => [point.id, point]));
  const moves = [...drawn.values()]
    .filter((point) => drawn.has(point.twin))
    .map((point) => [drawn.get(point.twin), point]);
  const worst = curve?.points.reduce((a, b) => (b.total_change < (a.total_change ?? Infinity) ? b : a));
  const title = curve && html("strong", {}, `${curve.titles.model}, ${curve.sequence}, ${curve.name}`);
  const answer = curve && [verdictTag(curve), " ", title, aside(curve.reason)];
  put($("#answer"), answer || "This run has no benchmark results.");
  drawCurves(lines, worst, { moves });
  showDetails(curve && "The difference at each point", () => differencesTable(curve.points), true);
}
