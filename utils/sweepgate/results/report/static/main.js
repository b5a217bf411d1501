// Starts the page, and draws it again whenever the address changes.

const RENDERERS = {
  review: renderReview,
  curves: renderCurves,
  trend: renderTrend,
  evals: renderEvals,
  changelog: renderChangelog,
};
let linkIsBroken = false;

function addNotice(...text) {
  $("#notices").append(html("p", { class: "notice" }, text));
}

function showNotices() {
  put($("#notices"));
  if (linkIsBroken)
    addNotice(
      "The run in this link cannot be read. The link may have been cut short. Only published results are shown.",
    );
  if (review) {
    const title = html("strong", {}, "Unofficial run ", runLink(review.runs[0]), ". ");
    const summary = view.tab === "review" ? review.summary : "A ◆ marks the charts that have its points.";
    addNotice(title, summary, review.fromLink && " Its figures come from the link that you opened.");
  }
  if (allRuns().some((run) => run.sample)) {
    const which = onlySamples ? "All of these results" : "The results marked as samples";
    addNotice(html("strong", {}, "Sample data. "), `${which} were made up for a demonstration.`);
  }
}

// A control that is built anew gets the keyboard's focus back.
function render() {
  const focused = document.activeElement.dataset.focus;
  for (const part of document.querySelectorAll("[data-tabs]")) {
    part.classList.toggle("elsewhere", !part.dataset.tabs.split(" ").includes(view.tab));
  }
  document.body.dataset.tab = view.tab;
  showNotices();
  showControls();
  RENDERERS[view.tab]();
  if (focused) $(`[data-focus="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

async function start() {
  published = unpack(site.published, false);
  try {
    const results = (await reviewInAddress()) ?? site.review;
    review = results && unpack(results, true);
  } catch {
    linkIsBroken = true;
  }
  onlySamples = allRuns().every((run) => run.sample);
  $("nav [data-tab=review]").hidden = !review;
  const failures = allEvals().filter((score) => score.verdict !== "pass").length;
  if (failures) $("nav [data-tab=evals]").append(" ", tag(String(failures), "fail"));
  $("main").hidden = false;

  listenToControls();
  addEventListener("popstate", () => show(changed({}), null));
  addEventListener("hashchange", () => location.reload());
  addEventListener("keydown", (event) => event.key === "Escape" && view.point && pick(null));
  show(changed({}));
  new ResizeObserver(
    () => $("#chart > svg")?.width.baseVal.value !== $("#chart").clientWidth && render(),
  ).observe($("#chart"));
}

start();
