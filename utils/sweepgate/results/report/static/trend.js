// How each curve has moved at the chosen limit, and the changelog entries behind each step.

// One step for each day on which the curve's figure changed. A day whose front misses the limit has none.
function stepsOf(series) {
  const points = series.points.filter((point) => !point.held);
  const days = [...new Set(points.flatMap((point) => [point.since, point.until]))].filter(Boolean).sort();
  const steps = [];
  for (const day of days.filter((day) => !view.day || day <= view.day)) {
    const standing = points.filter((point) => standsOn(point, day));
    const value = heightAt(frontOf(standing, view.x, view.y), view.x, view.y, view.limit);
    const before = steps.at(-1)?.value;
    if (steps.length && value === before) continue;
    if (steps.length) steps.at(-1).until = day;
    const arrived = standing.filter((point) => point.since === day);
    const change = value && before ? 100 * (value / before - 1) : null;
    steps.push({
      id: `${series.id}.${day}`,
      series,
      day,
      value,
      change,
      arrived,
      run: arrived[0]?.run ?? {},
    });
  }
  return steps;
}

// Of each run, the entries that name the points' configs, or all of them if that cannot be told.
function entriesBehind(step) {
  return [...groupBy(step.arrived, (point) => point.run)].flatMap(([run, points]) => {
    const own = run.entries.filter((entry) => points.some((point) => entry.keys.includes(point.key)));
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
  return step.arrived.length ? entriesBehind(step).map(cause) : muted("Points were taken off the curve.");
}

function showStep(step) {
  if (!step) return showPoint(null);
  const click = () => go({ tab: "curves", date: step.day });
  const figures = facts({
    Date: [step.day, " ", html("button", { class: "plain", click }, "See that day's curves")],
    [view.y.title]: amount(view.y, step.value),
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
  const steps = lines.flatMap((line) => line.points).sort((a, b) => b.day.localeCompare(a.day));
  const chosen = chosenAmong(steps, steps.find((step) => step.change != null) ?? steps[0]);
  const rows = histories.map(({ series, steps }) => {
    return {
      series,
      point: steps.findLast((step) => step.value),
      value: steps.at(-1)?.value,
      note: "misses the limit",
    };
  });
  showRanking(["Latest at the limit ", muted(view.y.unit)], rows, chosen?.series);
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
    { title: view.y.unit, number: true, cell: (step) => figure(step.value) },
    { title: "Change", number: true, cell: (step) => percent(step.change) },
    { title: "Why", cell: causesOf },
  ];
  showDetails(steps.length && `Every step (${WHOLE.format(steps.length)})`, () =>
    table("steps", columns, steps),
  );
  const csv = {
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
  $("#csv").onclick = () => download(csv, steps);
}
