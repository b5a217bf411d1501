// The eval scores and the changelog.

function evalsTable(name, scores) {
  const marks = (score) =>
    [score.underReview && "under review", score.carried && "carried", sampleMark(score.run)].filter(Boolean);
  const columns = [
    {
      title: "Result",
      cell: (score) => [tag(score.verdict, score.verdict), " ", score.task, markTags(marks(score))],
    },
    { title: "Score", number: true, cell: (score) => score.score?.toFixed(4) },
    { title: "Minimum", number: true, cell: (score) => String(score.threshold) },
    { title: "Partial", optional: true, cell: (score) => score.samples },
    { title: "Model", cell: (score) => score.titles.model },
    { title: "Curve", cell: (score) => score.name },
    { title: "Workload", cell: (score) => score.sequence },
    { title: "Setup", cell: placeOf },
    { title: "Run", cell: (score) => runLink(score.run) },
  ];
  return table(name, columns, scores);
}

// No choice of model hides a failure.
function renderEvals() {
  const failed = allEvals().filter((score) => score.verdict !== "pass");
  const passed = allEvals().filter((score) => score.verdict === "pass" && score.model === view.model);
  const scores = [...failed, ...passed];
  const note = scores.length
    ? "The newest scores of this model, after those of any model that did not pass."
    : "This model has no evals.";
  put(
    $("#list"),
    html("h2", {}, "Eval scores"),
    html("p", { class: "muted" }, note),
    scores.length && evalsTable("evals", scores),
  );
}

function entryText(entry, run) {
  const number = entry.link.match(/\/pull\/(\d+)/)?.[1];
  const lines = entry.description.split("\n").filter(Boolean);
  const pull = number && [link(entry.link, `#${number}`), " "];
  return [
    lines.map((line) => html("p", {}, withLinks(line, run.repository))),
    pull || withLinks(`${entry.link} `),
  ];
}

function renderChangelog() {
  const article = (run) => {
    const entries = run.entries.map((entry) =>
      html(
        "div",
        { class: "entry" },
        entry.keys.map((key) => [html("code", {}, key), " "]),
        html("div", {}, entryText(entry, run)),
      ),
    );
    const marks = [run === review?.runs[0] && "under review", sampleMark(run)].filter(Boolean);
    const origin = html("div", {}, facts(runFacts(run)), markTags(marks));
    return html(
      "article",
      {},
      origin,
      html("div", {}, entries.length ? entries : muted("No changelog entry.")),
    );
  };
  const articles = html("div", {});
  const more = listInto(articles, "runs", [...(review?.runs.slice(0, 1) ?? []), ...published.runs], article);
  put($("#list"), html("h2", {}, "Runs and their changelog entries"), articles, more);
}
