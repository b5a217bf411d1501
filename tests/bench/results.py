"""Measures `artifacts` and `ingest` on large runs, and `ingest` on a long ledger."""

import datetime as dt
import json
import shutil
import sys
import tempfile

from tests.bench.measure import measure
from tests.support.artifacts import write_files, write_large_run
from tests.support.results import changelog, curve, entry
from tests.support.running import run_task

ROWS = 20_000
MOST_SECONDS = {"artifacts": 2, "ingest": 10}
MOST_MEGABYTES = 300
MOST_GROWTH = 12  # of the time, at ten times the rows
REPEATS = 2
EARLIER_RUNS, POINTS, CONFIGS = 300, 100, 200  # 30,000 rows in the ledger, of which 20,000 are published
MOST_SLOWDOWN = 1.5


def figures(scratch):
    """The best of several tries at each size, taken in turns."""
    small, large = (write_large_run(scratch / f"rows-{rows}", rows) for rows in (ROWS, 10 * ROWS))
    for task, most in MOST_SECONDS.items():
        tries = [(_run(task, small, ROWS), _run(task, large, 10 * ROWS)) for _ in range(REPEATS)]
        base, tenfold = map(min, zip(*tries, strict=True))
        yield f"{task}, {ROWS:,} rows: seconds", base.seconds, most
        yield f"{task}, {ROWS:,} rows: peak MB", base.megabytes, MOST_MEGABYTES
        yield f"{task}, {10 * ROWS:,} rows: times as long", tenfold.seconds / base.seconds, MOST_GROWTH
    yield f"ingest after {EARLIER_RUNS} runs: times the first", ledger_slowdown(scratch), MOST_SLOWDOWN


def ledger_slowdown(scratch):
    """One more complete sweep into the long ledger, against the same into a new database."""
    ledger, copy = scratch / "ledger.db", scratch / "copy.db"
    for number in range(1, EARLIER_RUNS + 1):
        if (result := run_task("ingest", *_sweep(scratch, number), "--db", ledger, cwd=scratch)).code:
            raise SystemExit(result.text)
    command = [sys.executable, "-m", "sweepgate", "ingest", *_sweep(scratch, EARLIER_RUNS + 1), "--db", copy]
    first, later = [], []
    for _ in range(5):
        copy.unlink(missing_ok=True)
        first.append(measure(command, scratch).seconds)
        shutil.copy(ledger, copy)
        later.append(measure(command, scratch).seconds)
    return min(later) / min(first)


def _sweep(scratch, number):
    """The flags that ingest a day's sweep. The configs, five to a line, take turns with a new image."""
    config = number % CONFIGS
    rows = curve(*range(1, POINTS + 1), image=f"vllm:{number}", isl=1024 * (1 + config // 5))
    files = {"results_bmk/agg_bmk.json": rows, **changelog(entry(config_keys=[f"config-{config}"]))}
    files["run-stats/run_stats.json"] = {"h200": {"n_success": POINTS, "total": POINTS}}
    day = dt.date(2025, 1, 1) + dt.timedelta(days=number)
    return "--dir", write_files(scratch / "sweep", files), "--source-run", number, "--date", day


def _run(task, folder, rows):
    database = ["--db", "results.db"] if task == "ingest" else []
    with tempfile.TemporaryDirectory() as cwd:
        usage = measure(
            [sys.executable, "-m", "sweepgate", task, "--dir", folder, "--format", "json", *database], cwd
        )
    if json.loads(usage.output)["rows"]["fixed"] != rows:
        raise SystemExit(f"`{task}` did not count the {rows:,} rows.")
    return usage
