// Sets the controls from the view, and turns their changes into addresses.

// `options` are [value, title]. A value that is not among them is shown as it is, so the control never lies.
function offer(name, options, value) {
  const titles = new Map(options);
  if (!titles.has(value)) titles.set(value, `${value} (no results)`.trim());
  put(
    $(`[name=${name}]`),
    [...titles].map(([key, title]) => new Option(title, key)),
  ).value = value;
}

function showCharts() {
  const inRun = (isIt) => (runSeries().some(isIt) ? "◆ " : "");
  const models = [...allSeries(), ...allEvals()].map(({ model, titles }) => [model, titles.model]);
  const sorted = [...new Map(models)].sort((a, b) => a[1].localeCompare(b[1]));
  offer(
    "model",
    sorted.map(([model, title]) => [model, inRun((series) => series.model === model) + title]),
    view.model,
  );
  const sequences = allSeries()
    .filter((series) => series.model === view.model)
    .map((series) => series.sequence);
  const isChart = (sequence) => (series) => series.model === view.model && series.sequence === sequence;
  offer(
    "sequence",
    [...new Set(sequences)].map((name) => [name, inRun(isChart(name)) + name.replace(/^(\S+)\/(\S+)$/, "$1 in, $2 out")]),
    view.sequence,
  );
}

function showAxes() {
  const titled = (axes) => Object.entries(axes).map(([name, axis]) => [name, axis.title]);
  offer("metric", titled(Y_AXES), view.yName);
  offer(
    "x",
    titled(X_AXES).filter(([name]) => name !== "normalised" || view.hasNormalised || name === view.xName),
    view.xName,
  );
  $("[name=scale]").value = view.scale;
  const days = view.offered.flatMap((series) => series.days);
  const known = [...new Set([...days, view.day])].filter(Boolean).sort().reverse();
  offer("date", [["", "Newest"], ...known.map((day) => [day, day])], view.day);
}

function showLimit() {
  const greater = (most, point) => Math.max(most, view.x.of(point) ?? 0);
  const most = view.offered.reduce((most, series) => series.points.reduce(greater, most), view.limit ?? 1);
  const step = 10 ** (Math.floor(Math.log10(most / 2)) - 1) / (view.x.higherIsBetter && most < 200 ? 1 : 10);
  Object.assign($("#slider"), { min: step, max: most, step, value: view.limit });
  $("[name=limit]").value = view.limit ?? "";
  put(
    $("#limit-title"),
    view.x.higherIsBetter ? "Each user gets at least" : `${view.x.title.split(",")[0]} at most`,
  );
  put($("#limit-unit"), view.x.higherIsBetter ? "tok/s" : "s");
}

function showFilters() {
  const group = ([name, legend]) => {
    const wanted = view.filters[name];
    const titles = new Map([
      ...wanted.map((value) => [value, value]),
      ...view.offered.map((s) => [s[name], s.titles[name]]),
    ]);
    const chip = ([value, title]) => {
      const isOn = wanted.includes(value);
      const click = () =>
        go({ [name]: isOn ? wanted.filter((other) => other !== value) : [...wanted, value] });
      return html(
        "button",
        { class: "chip", "aria-pressed": isOn, "data-focus": `${name} ${value}`, click },
        title,
      );
    };
    return html("fieldset", { name }, html("legend", {}, legend), [...titles].sort().map(chip));
  };
  put($("#filters"), Object.entries(FILTERS).map(group));
  const active = Object.values(view.filters).filter((values) => values.length).length + (view.day ? 1 : 0);
  const isOpen = view.address.has("options");
  put($("#toggle"), "Filters and axes", active && view.tab !== "review" && [" ", tag(`${active} on`)]);
  $("#toggle").setAttribute("aria-expanded", isOpen);
  $("#options").hidden = !isOpen;
}

// The fields are kept while the hardware stays the same, so that Tab goes from one to the next.
function showPrices() {
  const titles = new Map(
    view.y.priced ? view.series.map((series) => [series.hardware, series.titles.hardware]) : [],
  );
  const names = [...titles.keys()].join();
  const field = ([hardware, title]) => {
    const change = (event) => go({ [`price.${hardware}`]: event.target.value });
    return html(
      "label",
      {},
      title,
      html("input", { name: `price.${hardware}`, type: "number", min: 0, step: "any", change }),
    );
  };
  if ($("#prices").dataset.names !== names) {
    put(
      $("#prices"),
      html("legend", {}, "Your price per GPU-hour, in dollars"),
      [...titles].map(field),
    ).dataset.names = names;
  }
  [...titles.keys()].forEach(
    (hardware, index) => ($("#prices").elements[index].value = view.prices.get(hardware) ?? ""),
  );
  $("#prices").hidden = !titles.size;
}

function toTab(tab) {
  const isOtherChart = (tab === "review") !== (view.tab === "review");
  return { tab, point: null, table: null, ...(isOtherChart && { x: axisElsewhere() }) };
}

function showControls() {
  for (const tab of document.querySelectorAll("nav a")) {
    tab.href = `?${changed(toTab(tab.dataset.tab))}${location.hash}`;
    tab.setAttribute("aria-current", tab.dataset.tab === view.tab ? "page" : "false");
  }
  showCharts();
  showAxes();
  showLimit();
  showFilters();
  showPrices();
}

function listenToControls() {
  for (const name of ["metric", "x", "scale", "date"]) {
    $(`[name=${name}]`).onchange = (event) => go({ [name]: event.target.value || null });
  }
  $("[name=model]").onchange = (event) => goToChart(event.target.value, view.sequence);
  $("[name=sequence]").onchange = (event) => goToChart(view.model, event.target.value);
  $("#slider").oninput = (event) => preview({ [view.x.limit]: event.target.value });
  $("#slider").onchange = $("[name=limit]").onchange = (event) => go({ [view.x.limit]: event.target.value });
  $("#toggle").onclick = () => show(changed({ options: view.address.has("options") ? null : "open" }));
  for (const tab of document.querySelectorAll("nav a")) {
    tab.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      go(toTab(tab.dataset.tab));
    };
  }
}
