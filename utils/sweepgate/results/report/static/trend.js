// How each curve has moved at the chosen limit, and the changelog entries behind each step.

// One step for each day on which the curve's figure changed. A day whose front misses the limit has none.
function stepsOf(series) {
  const points = series.points.filter((point) => !point.held);
  const steps = [];
  for (const day of daysOf(points).filter((day) => !view.day || day <= view.day)) {
    const standing = points.filter((point) => standsOn(point, day));
    const value = heightAt(frontOf(standing, view.x, view.y), view.x, view.y, view.limit);
    const before = steps.at(-1)?.value;
    if (steps.length && value === before) continue;
    if (steps.length) steps.at(-1).until = day;
    const arrived = standing.filter((point) => point.since === day);
    const left = points.filter((point) => point.until === day);
    const change = value && before ? 100 * (value / before - 1) : null;
    const id = `${series.id}.${day}`;
    steps.push({ id, series, day, value, change, arrived, left, run: arrived[0]?.run });
  }
  return steps;
}

// Of each run that brought points or took them off, the entries that name their configs, or else all of them.
function entriesBehind(step) {
  const moves = [
    ...step.arrived.map(({ run, key }) => ({ run, key })),
    ...step.left.map(({ left, key }) => ({ run: left, key })),
  ];
  return [...groupBy(moves, (move) => move.run)].flatMap(([run, ofRun]) => {
    const own = run.entries.filter((entry) => ofRun.some(({ key }) => entry.keys.includes(key)));
    const entries = own.length ? own : run.entries;
    return entries.length ? entries.map((entry) => ({ run, entry })) : [{ run }];
  });
}

function causesOf(step) {
  const cause = ({ run, entry }) =>
    html(
      "div",
      {},
      entry ? entryText(entry, run) : muted("No changelog entry. "),
      muted("(run ", runLink(run), ")"),
    );
  return [!step.arrived.length && muted("Points were taken off the curve."), entriesBehind(step).map(cause)];
}

function showStep(step) {
  if (!step) return showPoint(null);
  const click = () => go({ tab: "curves", date: step.day });
  const figures = facts({
    Date: [step.day, " ", html("button", { class: "plain", click }, "See that day's curves")],
    [view.y.title]: amount(view.y, step.value) || "No point meets the limit.",
    Change: percent(step.change),
  });
  return showCard(
    step.series.name,
    [],
    html("div", { class: "columns" }, figures, html("div", {}, causesOf(step))),
  );
}

function renderTrend() {
  const histories = view.series
    .filter((series) => !series.verdict)
    .map((series) => ({ series, steps: stepsOf(series) }));
  const lines = histories.map(({ series, steps }) => {
    const points = steps.filter((step) => step.value);
    return { series, points, joined: points };
  });
  // A step with no figure is listed if it ends a line, since that is the one that needs explaining.
  const listed = histories
    .flatMap(({ steps }) => steps.filter((step, index) => step.value || index > 0))
    .sort((a, b) => b.day.localeCompare(a.day));
  const steps = listed.filter((step) => step.value);
  const chosen = chosenAmong(listed, steps.find((step) => step.change != null) ?? steps[0]);
  const rows = histories.map(({ series, steps }) => {
    const line = lineOn(series, view.day);
    return {
      series,
      point: steps.length > 1 || steps[0]?.value ? steps.at(-1) : null,
      value: steps.at(-1)?.value,
      note: line.joined.length ? "misses the limit" : line.standing.length ? whyUnranked(line) : "not published",
    };
  });
  showRanking(["Latest, read off each line ", muted(view.y.unit)], rows, chosen?.series);
  const answer = `${view.y.title} at ${amount(view.x, view.limit)}, day by day.`;
  put($("#answer"), steps.length ? answer : whyEmpty(linesOf(view.series, view.day)));
  put($("#key"), steps.length && "Each figure is read off that day's front, between its measured points.");

  const describe = (step) => [step.day, `${amount(view.y, step.value)} ${percent(step.change)}`];
  const x = { title: "Date of publication", kind: "date", of: (step) => Date.parse(step.day) };
  const endOf = (step) => (step.until ? Date.parse(step.until) : Infinity);
  drawChart({ lines, x, y: { ...plotAxis(view.y), of: (step) => step.value }, chosen, describe, endOf });
  showStep(chosen);

  const columns = [
    { title: "Curve", cell: (step) => openButton(step, step.series.name) },
    { title: "Date", number: true, cell: (step) => step.day },
    { title: view.y.unit, number: true, cell: (step) => figure(step.value) || "none" },
    { title: "Change", number: true, cell: (step) => percent(step.change) },
    { title: "Why", cell: causesOf },
  ];
  showDetails(listed.length && `Every step (${WHOLE.format(listed.length)})`, () =>
    table("steps", columns, listed),
  );
  const csv = {
    model: (step) => step.series.model,
    workload: (step) => step.series.sequence,
    date: (step) => step.day,
    curve: (step) => step.series.name,
    [view.xName]: () => view.limit,
    [view.yName]: (step) => step.value,
    change_percent: (step) => step.change,
    changelog: (step) =>
      entriesBehind(step)
        .map(({ entry }) => entry?.description ?? "")
        .join("\n"),
  };
  $("#csv").onclick = () => download(csv, listed);
}
