// Draws lines and points as SVG, and finds the point that the pointer or the arrow keys mean.
// The markers of a line are one path, so the page stays quick however many there are.

const SHAPES = [
  "m-4,0a4,4 0 1,0 8,0a4,4 0 1,0 -8,0z",
  "m-3.5,-3.5h7v7h-7z",
  "m0,-5l4.8,8.4h-9.6z",
  "m0,5l4.8,-8.4h-9.6z",
  "m-4.6,0l2.3,-4h4.6l2.3,4l-2.3,4h-4.6z",
];
const DIAMOND = "m0,-7l7,7l-7,7l-7,-7z";
const CROSS = "m-4,-4l8,8m0,-8l-8,8";
const DASHES = [null, "7 4", "2 4", "10 4 2 4"];
const COLOURS = 10; // the style sheet has them
const MARGIN = { top: 28, right: 18, bottom: 46, left: 52 };
const REACH = 28; // pixels between a tap and the point that it means
const MOST_BEHIND = 2000; // more points behind the fronts are only a cloud, and slow to paint
const DAY = 86_400_000;
let groupsBySeries = new Map(); // the lines that are drawn now

// Series of one hardware share a colour, and differ in shape and dashes. If a chart has only one hardware, the
// colours tell its series apart too.
function lookOf(series) {
  const ids = (someSeries) => [...new Set(someSeries.map((other) => other.id))];
  const alike = ids(view.offered.filter((other) => other.hardware === series.hardware));
  const place = Math.max(alike.indexOf(series.id), 0);
  const ofHardware = Math.max(site.hardware.indexOf(series.hardware), 0);
  const colour = (ofHardware + (alike.length === ids(view.offered).length ? place : 0)) % COLOURS;
  if (series.verdict) return { class: `colour-${colour} of-run`, shape: DIAMOND };
  return {
    class: `colour-${colour}`,
    shape: SHAPES[place % SHAPES.length],
    dashes: DASHES[place % DASHES.length],
  };
}

function swatch(series) {
  const look = lookOf(series);
  const stroke = svg("path", { class: "stroke", d: "M0,8h28", "stroke-dasharray": look.dashes });
  const marker = svg("path", { class: "markers", d: `M14,8${look.shape}` });
  return svg(
    "svg",
    { class: `swatch ${look.class}`, viewBox: "0 0 28 16", "aria-hidden": "true" },
    stroke,
    marker,
  );
}

function roundStep(rough) {
  const decade = 10 ** Math.floor(Math.log10(rough));
  return decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function logTicks(low, high, most) {
  const decades = multiples(1, Math.floor(Math.log10(low)), Math.log10(high));
  const within = (factors) =>
    decades
      .flatMap((power) => factors.map((factor) => factor * 10 ** power))
      .filter((v) => low <= v && v <= high);
  const fitting = [
    [1, 1.5, 2, 3, 5, 7],
    [1, 2, 5],
    [1, 3],
  ]
    .map(within)
    .find((ticks) => ticks.length <= most + 2);
  return fitting ?? within([1]);
}

// The first days of months, or of every few months. A short span gets single days.
function dateTicks(low, high, most) {
  const days = Math.ceil((high - low) / DAY / most);
  if (days < 11) return multiples(DAY * days, low, high);
  const step = [1, 2, 3, 6].find((months) => 31 * months >= days) ?? 12 * Math.ceil(days / 365);
  const year = new Date(low).getUTCFullYear();
  return multiples(step, 0, 12 * (new Date(high).getUTCFullYear() - year + 1))
    .map((month) => Date.UTC(year, month))
    .filter((tick) => low <= tick && tick <= high);
}

// Maps values to the pixels from `start` to `end`. `kind` is linear, log or date.
function scaleOf(kind, values, start, end, pixelsPerTick) {
  const most = Math.max(2, Math.abs(end - start) / pixelsPerTick);
  let low = values.reduce((a, b) => Math.min(a, b));
  let high = values.reduce((a, b) => Math.max(a, b));
  let ticks;
  if (kind === "log") {
    [low, high] = [low / 1.25, high * 1.25];
    ticks = logTicks(low, high, most);
  } else if (kind === "date") {
    const padding = Math.max(DAY / 2, (high - low) / 25);
    [low, high] = [low - padding, high + padding];
    ticks = dateTicks(low, high, most);
  } else {
    [low, high] = [0, high * 1.05];
    ticks = multiples(roundStep(high / most), low, high);
  }
  const bend = kind === "log" ? Math.log : Number;
  const at = (value) => start + ((end - start) * (bend(value) - bend(low))) / (bend(high) - bend(low));
  const label = kind === "date" ? (value) => new Date(value).toISOString().slice(0, 10) : figure;
  return { at: (value) => Math.round(10 * at(value)) / 10, ticks, label };
}

function axesOf(plot, x, y, width, height) {
  const [left, right, floor] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
  const text = (content, at, anchor, kind) =>
    svg("text", { ...at, "text-anchor": anchor, class: kind }, content);
  return svg("g", { class: "axes" }, [
    y.ticks.map((tick) => svg("path", { d: `M${left},${y.at(tick)}H${right}` })),
    y.ticks.map((tick) => text(y.label(tick), { x: left - 8, y: y.at(tick) + 4 }, "end")),
    svg("path", {
      class: "floor",
      d: `M${left},${floor}H${right}${x.ticks.map((tick) => `M${x.at(tick)},${floor}v5`).join("")}`,
    }),
    x.ticks.map((tick) => {
      const overhangs = x.at(tick) + 3.5 * x.label(tick).length > width;
      return text(x.label(tick), { x: x.at(tick), y: floor + 20 }, overhangs ? "end" : "middle");
    }),
    text(plot.y.title, { x: 0, y: 12 }, "start", "title"),
    text(plot.x.title, { x: (left + right) / 2, y: height - 4 }, "middle", "title"),
  ]);
}

// Markers that would cover each other are drawn once.
function markers(kind, spots, shape, cell = 1) {
  const distinct = new Map(
    spots.map((spot) => [Math.round(spot.x / cell) * 1e4 + Math.round(spot.y / cell), spot]),
  );
  const d = [...distinct.values()].map((spot) => `M${spot.x},${spot.y}${shape}`).join("");
  return d && svg("path", { class: `markers ${kind}`, d });
}

const kindOf = (point, joined) =>
  point.held ? "held" : point.carried ? "carried" : joined.has(point) ? "front" : "behind";

// A crowded chart shows the points behind the fronts only for the chosen curve.
const isCrowded = (lines) =>
  lines.some((line) => line.joined.length) &&
  lines.reduce((sum, line) => sum + line.points.length - line.joined.length, 0) > MOST_BEHIND;

const frontAndHeld = (line) => [...line.joined, ...line.points.filter((point) => point.held)];

// With `endOf`, each point is a step that stays level until there.
function lineOf(line, spots, isChosen, endOf) {
  const look = lookOf(line.series);
  const joined = new Set(line.joined);
  const kinds = groupBy(spots, (spot) => kindOf(spot.point, joined));
  const corners = spots.filter((spot) => joined.has(spot.point));
  const path = corners.map((spot, index) => {
    const isJoined = index > 0 && (!endOf || endOf(corners[index - 1].point) === spot.x);
    return `${isJoined ? "L" : "M"}${spot.x},${spot.y}${endOf ? `H${endOf(spot.point)}` : ""}`;
  });
  return svg("g", { class: `line ${look.class} ${isChosen ? "chosen-line" : ""}` }, [
    markers("behind", kinds.get("behind") ?? [], look.shape, 5),
    svg("path", { class: "stroke", d: path.join(""), "stroke-dasharray": look.dashes }),
    markers("front", kinds.get("front") ?? [], look.shape),
    markers("carried", kinds.get("carried") ?? [], look.shape),
    markers("held", kinds.get("held") ?? [], CROSS),
  ]);
}

// `plot` has `lines` of {series, points, joined}, axes `x` and `y` of {title, kind, of}, and may have a `limit`
// on x, `moves` from one point to another, the `chosen` point, `endOf` for steps, and `describe` for the tooltip.
function drawChart(plot) {
  const host = $("#chart");
  const lines = plot.lines.filter((line) => line.points.length);
  host.hidden = !lines.length;
  if (host.hidden) return put(host);

  const { clientWidth: width, clientHeight: height } = host;
  const crowded = isCrowded(lines);
  const shown = lines.map((line) =>
    crowded && line.series !== plot.chosen?.series ? frontAndHeld(line) : line.points,
  );
  const points = shown.flat();
  const x = scaleOf(
    plot.x.kind,
    points.map(plot.x.of),
    MARGIN.left,
    width - MARGIN.right,
    plot.x.kind === "date" ? 100 : 60,
  );
  const y = scaleOf(plot.y.kind, points.map(plot.y.of), height - MARGIN.bottom, MARGIN.top, 42);
  const spotOf = (point) => ({ point, x: x.at(plot.x.of(point)), y: y.at(plot.y.of(point)) });
  const rows = shown.map((members) => members.map(spotOf).sort((a, b) => a.x - b.x));
  const spots = rows.flat();
  const chosen = spots.find((spot) => spot.point === plot.chosen);
  const right = width - MARGIN.right;
  const endOf = plot.endOf && ((point) => Math.min(x.at(plot.endOf(point)), right));
  const drawn = lines.map((line, index) =>
    lineOf(line, rows[index], line.series === plot.chosen?.series, endOf),
  );
  groupsBySeries = new Map(lines.map((line, index) => [line.series, drawn[index]]));
  const isOfRun = (group) => group.classList.contains("of-run");
  const moves = (plot.moves ?? [])
    .map((pair) => pair.map(spotOf))
    .map(([a, b]) => `M${a.x},${a.y}L${b.x},${b.y}`);
  const tooltip = html("div", { class: "tooltip", hidden: "" });

  put(
    host,
    tooltip,
    svg("svg", { width, height, "aria-hidden": "true" }, [
      plot.limit && limitOf(x.at(plot.limit), plot.x.higherIsBetter, width, height),
      axesOf(plot, x, y, width, height),
      svg("path", { class: "moves", d: moves.join("") }),
      drawn.filter((group) => !isOfRun(group)),
      drawn.filter(isOfRun),
      chosen && svg("circle", { class: "ring", cx: chosen.x, cy: chosen.y, r: 11 }),
    ]),
  );
  host.onclick = (event) => pickInSight(nearest(spots, event)?.point);
  host.onpointermove = (event) =>
    showTooltip(tooltip, event.pointerType === "mouse" && nearest(spots, event), plot);
  host.onpointerleave = () => (tooltip.hidden = true);
  host.onkeydown = (event) => moveByKey(event, rows.filter((row) => row.length), chosen);
}

// Among dozens of lines, colour and shape are not enough to find one.
function spotlight(series) {
  for (const [other, group] of groupsBySeries) {
    group.classList.toggle("dimmed", groupsBySeries.has(series) && other !== series);
  }
}

// On a phone the card covers the foot of the screen, where the point may be.
function pickInSight(point) {
  pick(point);
  if (point) $("#chart .ring")?.scrollIntoView({ block: "nearest" });
}

// Shades the side that misses the limit.
function limitOf(position, higherIsBetter, width, height) {
  const [left, right, floor] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
  const at = Math.min(Math.max(position, left), right);
  return svg("g", { class: "limit" }, [
    svg("path", {
      class: "shade",
      d: `M${at},${MARGIN.top}V${floor}H${higherIsBetter ? left : right}V${MARGIN.top}z`,
    }),
    at === position && svg("path", { class: "rule", d: `M${at},${MARGIN.top}V${floor}` }),
  ]);
}

// A point of the run under review lies on top, so it wins over the published one beneath it.
function nearest(spots, event) {
  const { left, top } = $("#chart").getBoundingClientRect();
  let [best, least] = [null, REACH];
  for (const spot of spots) {
    const distance = Math.hypot(left + spot.x - event.clientX, top + spot.y - event.clientY);
    const weighed = spot.point.series.verdict ? distance - 4 : distance;
    if (weighed < least) [best, least] = [spot, weighed];
  }
  return best;
}

function showTooltip(tooltip, spot, plot) {
  tooltip.hidden = !spot;
  if (!spot) return;
  put(
    tooltip,
    html("strong", {}, spot.point.series.name),
    plot.describe(spot.point).map((line) => html("div", {}, line)),
  );
  const room = $("#chart").clientWidth - tooltip.offsetWidth;
  tooltip.style.left = `${Math.max(0, Math.min(spot.x + 14, room))}px`;
  tooltip.style.top = `${spot.y + 16}px`;
}

// Left and right step through every point of a line, and on into the next. Up and down change the line.
function moveByKey(event, rows, chosen) {
  const along = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  const across = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!(along || across) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const spots = rows.flat();
  if (!chosen) return pickInSight(spots[0].point);
  if (along) return pickInSight(spots.at((spots.indexOf(chosen) + along) % spots.length).point);
  const row = rows.at((rows.findIndex((members) => members.includes(chosen)) + across) % rows.length);
  return pickInSight(
    row.reduce((a, b) => (Math.abs(b.x - chosen.x) < Math.abs(a.x - chosen.x) ? b : a)).point,
  );
}
