"""Measures speed and memory. Every figure is of a fresh process, start-up included."""

import argparse
import tempfile
from pathlib import Path

from tabulate import tabulate

from tests.bench import agentic, digests, gate, report, results

WORST_CASES = {"merges": gate.merges, "notes": gate.notes, "explain": gate.explain}

parser = argparse.ArgumentParser(prog="nox -s bench --", description=__doc__)
parser.add_argument("--peer", type=Path, help="an InferenceX checkout: measure on it, beside its own scripts")
parser.add_argument(
    "--only", choices=("gate", *WORST_CASES, "results", "report", "agentic", "digests", "reuse")
)
parser.add_argument(
    "--repeats", type=int, default=7, help="pairs of runs for each figure (a worst case takes at most 3)"
)
options = parser.parse_args()
if options.only in (*WORST_CASES, "digests", "reuse") and not options.peer:
    parser.error(f"--only {options.only} needs --peer")

figures = []
with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    if options.only in (None, "gate"):
        folder, description = gate.subject(options.peer and options.peer.resolve(), scratch)
        print(f"Measuring on {description}.")
        figures += gate.ratios(folder, scratch, options.repeats, bool(options.peer))
        figures += gate.growth(scratch, options.repeats)
    for part, worst_cases in WORST_CASES.items():
        if options.only in (None, part) and options.peer:
            figures += worst_cases(options.peer.resolve(), scratch, min(options.repeats, 3))
    if options.only in (None, "results"):
        figures += results.figures(scratch)
    if options.only in (None, "report"):
        figures += report.figures(scratch)
    if options.only in (None, "agentic"):
        figures += agentic.figures(scratch)
    if options.only in (None, "digests") and options.peer:
        figures += digests.figures(options.peer.resolve(), scratch)
    if options.only == "reuse":
        figures += digests.shares(options.peer.resolve(), scratch)
table = [(*row, "" if row[2] is None else "met" if row[1] <= row[2] else "MISSED") for row in figures]
print(tabulate(table, ["Figure", "Measured", "At most", "Target"], floatfmt=".2f"))
