// The results, and what can be read from them. What is published on which days was decided before it came here.

const site = JSON.parse($("#data").textContent);
let published; // the results in the database
let review; // those of a run that is not ingested, with the published curves that it was judged against

// The days on which any of them came or went.
const daysOf = (points) =>
  [...new Set(points.flatMap((point) => [point.since, point.until]))].filter(Boolean).sort();

// Points arrive as columns. A column of text names each value once.
function unpack(results, underReview) {
  for (const series of results.series) {
    const points = series.columns.id.map(() => ({ series }));
    for (const [name, column] of Object.entries(series.columns)) {
      const values = column.texts ? column.places.map((place) => column.texts[place]) : column;
      const isRun = name === "run" || name === "left";
      values.forEach((value, index) => (points[index][name] = isRun ? results.runs[value] : value));
    }
    series.points = points.sort((a, b) => (a.setup < b.setup ? -1 : a.setup > b.setup ? 1 : a.conc - b.conc));
    series.days = daysOf(points);
  }
  for (const score of results.evals) Object.assign(score, { run: results.runs[score.run], underReview });
  return results;
}

// A pull request's comment carries its run in the link, so nothing unmerged has to be deployed.
async function reviewInAddress() {
  const packed = new URLSearchParams(location.hash.slice(1)).get("run");
  if (!packed) return null;
  const bytes = Uint8Array.from(atob(packed.replaceAll("-", "+").replaceAll("_", "/")), (c) =>
    c.charCodeAt(0),
  );
  const results = await new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).json();
  if (results.format !== site.published.format) throw new Error("another format");
  return { ...results, fromLink: true };
}

const SPEED = { unit: "tok/s/user", limit: "speed", higherIsBetter: true, bound: "or more" };
const WAIT = { unit: "s", higherIsBetter: false, scale: "log" };
const X_AXES = {
  normalised: { ...SPEED, title: "Normalised interactivity, p90", of: (point) => point.normalised },
  interactivity: { ...SPEED, title: "Interactivity, median", of: (point) => point.interactivity },
  ttft: {
    ...WAIT,
    limit: "ttft",
    title: "Time to first token, median",
    bound: "or less to the first token",
    of: (point) => point.ttft,
  },
  e2el: {
    ...WAIT,
    limit: "e2el",
    title: "End-to-end latency, median",
    bound: "or less from end to end",
    of: (point) => point.e2el,
  },
};

function costOf(tokens) {
  return (point) => {
    const price = view.prices.get(point.series.hardware);
    return price && point[tokens] ? (price * 1e6) / (3600 * point[tokens]) : null;
  };
}

const COST = { higherIsBetter: false, priced: true, scale: "log", lacking: "no price" };
const ENERGY = { higherIsBetter: false, scale: "log", lacking: "power not measured" };
const Y_AXES = {
  total: { title: "Throughput per GPU", unit: "tok/s/GPU", higherIsBetter: true, of: (point) => point.total },
  output: {
    title: "Output throughput per GPU",
    unit: "output tok/s/GPU",
    higherIsBetter: true,
    of: (point) => point.output,
  },
  cost: { ...COST, title: "Cost per million tokens", unit: "$/M tok", of: costOf("total") },
  "output-cost": {
    ...COST,
    title: "Cost per million output tokens",
    unit: "$/M output tok",
    of: costOf("output"),
  },
  joules: { ...ENERGY, title: "Measured energy per token", unit: "J/tok", of: (point) => point.joules },
  "output-joules": {
    ...ENERGY,
    title: "Measured energy per output token",
    unit: "J/output tok",
    of: (point) => point.output_joules,
  },
};

// A value turned so that more is always better.
const merit = (axis, value) => (axis.higherIsBetter ? value : -value);
const isDrawable = (point, x, y) => x.of(point) > 0 && y.of(point) > 0;

// A point with no `until` is still there. With no day, that is all that counts.
function standsOn(point, day) {
  return day ? !(point.since > day) && !(point.until <= day) : !point.until;
}

// The points that no other beats, from the best x to the best y.
function unbeaten(points, x, y) {
  const ranked = points
    .filter((point) => isDrawable(point, x, y))
    .map((point) => ({ point, x: merit(x, x.of(point)), y: merit(y, y.of(point)) }))
    .sort((a, b) => b.x - a.x || b.y - a.y);
  const front = [];
  for (const item of ranked) {
    if (!front.length || item.y > front.at(-1).y) front.push(item);
  }
  return front.map(({ point }) => point);
}

// An agentic point can look fast only by making users wait for the first token. The normalised axis counts that
// wait, so a point must be on its front to be on any other.
function frontOf(points, x, y) {
  const sound = points.filter((point) => !point.held);
  const isAgentic = sound.every((point) => point.normalised);
  return unbeaten(isAgentic ? unbeaten(sound, X_AXES.normalised, y) : sound, x, y);
}

// The best measured point that meets the limit.
function bestWithin(front, x, limit) {
  return front.findLast((point) => merit(x, x.of(point)) >= merit(x, limit));
}

// The height of the front at the limit. Every point of a front that is faster throughout meets it.
function heightAt(front, x, y, limit) {
  const within = bestWithin(front, x, limit);
  const beyond = front[front.indexOf(within) + 1];
  if (!within) return null;
  if (!beyond) return y.of(within);
  const share = (limit - x.of(within)) / (x.of(beyond) - x.of(within));
  // Tokens per dollar or joule are what is straight, so that a cost agrees with the throughput read at the same limit.
  const straight = (value) => (y.higherIsBetter ? value : 1 / value);
  const [from, to] = [within, beyond].map((point) => straight(y.of(point)));
  return straight(from + share * (to - from));
}

// Where everything is made up, one notice says so. Among measurements, each sample has to be marked.
const allRuns = () => [...published.runs, ...(review?.runs ?? [])];
let onlySamples;
const sampleMark = (run) => run.sample && !onlySamples && "sample";

const runSeries = () => review?.series.filter((series) => series.verdict) ?? [];
const allSeries = () => [...published.series, ...runSeries()];
const allEvals = () => [...(review?.evals ?? []), ...published.evals];
