"""Measures the report in Chromium, with all of its points on one chart."""

import random
import sys
from itertools import pairwise, product
from statistics import median

from tests.bench.measure import measure
from tests.support.artifacts import fixed_row, write_files
from tests.support.browser import SCREENS, chromium

POINTS = 20_000
MOST_SECONDS_TO_OPEN, MOST_MILLISECONDS_TO_ANSWER = 2, 200
REPEATS = 5
# Both end once the next frame has been drawn.
_DRAWN = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
_SINCE_OPENING = f"async () => {{ {_DRAWN}; return performance.now() / 1000 }}"
_CLICK = f"""async () => {{
    const chip = document.querySelector("[name=framework] button");
    const start = performance.now(); chip.click(); {_DRAWN}; return performance.now() - start
}}"""


def figures(scratch):
    """The median of several fresh tabs. The filter's figure is of the slower of setting and clearing it."""
    folder = write_files(scratch / "report", {"run/results_bmk/agg_bmk.json": list(_rows())})
    for task in ["ingest", "--dir", "run"], ["report", "--out", "site"]:
        measure([sys.executable, "-m", "sweepgate", *task, "--db", "results.db"], folder)
    with chromium() as browser:
        tries = [_try(browser, folder / "site/index.html") for _ in range(REPEATS)]
    opening, answering, opening_work, answering_work = map(median, zip(*tries, strict=True))
    yield f"report, {POINTS:,} points: seconds until usable", opening, MOST_SECONDS_TO_OPEN
    yield f"report, {POINTS:,} points: milliseconds for a filter", answering, MOST_MILLISECONDS_TO_ANSWER
    yield "report: Chromium's processor seconds to open it", opening_work, None
    yield "report: Chromium's processor milliseconds for a filter", 1000 * answering_work, None


def _rows():
    dice = random.Random(1)
    hardware = ("h100", "h200", "b200", "b300", "mi355x")
    setups = list(product(hardware, ("vllm", "sglang"), ("fp4", "fp8"), (1, 2, 4, 8)))
    for (hw, framework, precision, tp), conc in product(setups, range(1, POINTS // len(setups) + 1)):
        speed = dice.uniform(10, 200)
        measured = {"median_intvty": speed, "tput_per_gpu": dice.uniform(20, 100) * (210 - speed)}
        yield fixed_row(hw=hw, framework=framework, precision=precision, tp=tp, conc=conc, **measured)


def _try(browser, index):
    with browser.new_context(offline=True, **SCREENS["desktop"]) as context:
        page = context.new_page()
        session = browser.new_browser_cdp_session()
        used = [_processor_seconds(session)]
        page.goto(f"{index.as_uri()}?options=open")
        opening = page.evaluate(_SINCE_OPENING)
        used.append(_processor_seconds(session))
        clicks = []
        for _ in range(2):
            clicks.append(page.evaluate(_CLICK))
            used.append(_processor_seconds(session))
        if f"({POINTS:,})" not in page.inner_text("#details h2"):
            raise SystemExit(f"The page does not show the {POINTS:,} points.")
        work = [after - before for before, after in pairwise(used)]
        return opening, max(clicks), work[0], max(work[1:])


def _processor_seconds(session):
    """Of all of the browser's processes. Unlike the clock, this hardly moves with the machine's load."""
    return sum(process["cpuTime"] for process in session.send("SystemInfo.getProcessInfo")["processInfo"])
