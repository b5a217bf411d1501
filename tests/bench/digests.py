"""Measures digests on a clone of InferenceX: how long they take, and how much of real PRs' work they save."""

import json
import sys
import tempfile
from statistics import median

from sweepgate.plan.rows import gpus
from tests.bench.gate import YARDSTICK
from tests.bench.measure import measure
from tests.support import CORPUS

ALL_DIGESTS = """
from sweepgate.core.git import Checkout
from sweepgate.core.startup import tune_gc
from sweepgate.execution.digest import point_digest
from sweepgate.plan.expand import Expander
from sweepgate.plan.rows import measured_concurrencies

tune_gc()
expander = Expander.at(head := Checkout().commit("HEAD"))
rows = (job.row for job in expander.jobs(expander.catalog.keys))
digests = ([point_digest(head, row, conc) for conc in measured_concurrencies(row)] for row in rows)
print(sum(None not in of_row for of_row in digests))
"""
_ONE_STEP_IN = 10


def figures(peer, scratch):
    """In processor time, as one of these runs outlasts any change in the machine's load."""
    masters = sorted(peer.glob("configs/*-master.yaml"))
    stick = median(measure([sys.executable, "-c", YARDSTICK, *masters], peer).cpu_seconds for _ in range(3))
    cache = _cold(scratch)
    cold, warm = (measure([sys.executable, "-c", ALL_DIGESTS], peer, cache) for _ in range(2))
    yield "rows with a digest", int(cold.output), None
    yield "digests of all rows, empty cache: yardsticks", cold.cpu_seconds / stick, 60
    yield "digests of all rows, warm cache: yardsticks", warm.cpu_seconds / stick, 2
    yield "digests of all rows: peak MB", cold.megabytes, 500
    times = [_plan(step, peer, _cold(scratch)).cpu_seconds for step in _steps()[::_ONE_STEP_IN]]
    yield "plan --since, median step, empty cache: yardsticks", median(times) / stick, 2


def shares(peer, scratch):
    """The clone needs the commits of the corpus's PRs: fetch `refs/pull/*/head`."""
    cache = _cold(scratch)
    steps = [(step, json.loads(_plan(step, peer, cache).output).get("points", [])) for step in _steps()]
    for name, kinds in (("all steps", {False, True}), ("own commits", {False}), ("merges of main", {True})):
        points = [point for step, found in steps if step["merges_main"] in kinds for point in found]
        for unit, weight in (("points", lambda _: 1), ("GPUs", lambda point: gpus(point["row"]))):
            reused = sum(weight(point) for point in points if point["action"] == "reuse")
            yield f"{name}: % of {unit} reused", 100 * reused / sum(map(weight, points)), None


def _steps():
    return [json.loads(line) for line in (CORPUS / "pr-steps.jsonl").read_text().splitlines()]


def _plan(step, peer, cache):
    refs = ["--base", step["base"], "--since", step["since"], "--head", step["head"]]
    command = [sys.executable, "-m", "sweepgate", "plan", *refs, "--format", "json"]
    return measure(command, peer, cache, may_refuse=True)  # some real commits cannot be planned


def _cold(scratch):
    return {"SWEEPGATE_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}
