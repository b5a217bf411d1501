"""Measures `artifacts` and `ingest` on large runs."""

import json
import sys
import tempfile

from tests.bench.measure import measure
from tests.support.artifacts import write_large_run

ROWS = 20_000
MOST_SECONDS = {"artifacts": 2, "ingest": 10}
MOST_MEGABYTES = 300
MOST_GROWTH = 12  # of the time, at ten times the rows
REPEATS = 2


def figures(scratch):
    """The best of several tries at each size, taken in turns."""
    small, large = (write_large_run(scratch / f"rows-{rows}", rows) for rows in (ROWS, 10 * ROWS))
    for task, most in MOST_SECONDS.items():
        tries = [(_run(task, small, ROWS), _run(task, large, 10 * ROWS)) for _ in range(REPEATS)]
        base, tenfold = map(min, zip(*tries, strict=True))
        yield f"{task}, {ROWS:,} rows: seconds", base.seconds, most
        yield f"{task}, {ROWS:,} rows: peak MB", base.megabytes, MOST_MEGABYTES
        yield f"{task}, {10 * ROWS:,} rows: times as long", tenfold.seconds / base.seconds, MOST_GROWTH


def _run(task, folder, rows):
    database = ["--db", "results.db"] if task == "ingest" else []
    with tempfile.TemporaryDirectory() as cwd:
        usage = measure(
            [sys.executable, "-m", "sweepgate", task, "--dir", folder, "--format", "json", *database], cwd
        )
    if json.loads(usage.output)["rows"]["fixed"] != rows:
        raise SystemExit(f"`{task}` did not count the {rows:,} rows.")
    return usage
