"""Measures speed and memory. Every figure is of a fresh process, start-up included."""

import argparse
import tempfile
from pathlib import Path

from tabulate import tabulate

from tests.bench import agentic, digests, gate, report, results

parser = argparse.ArgumentParser(prog="nox -s bench --", description=__doc__)
parser.add_argument("--peer", type=Path, help="an InferenceX checkout: measure on it, beside its own scripts")
parser.add_argument("--only", choices=("gate", "results", "report", "agentic", "digests", "reuse"))
parser.add_argument("--repeats", type=int, default=7, help="pairs of runs for each of the gate's figures")
options = parser.parse_args()
if options.only in ("digests", "reuse") and not options.peer:
    parser.error(f"--only {options.only} needs --peer")

figures = []
with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    if options.only in (None, "gate"):
        folder, description = gate.subject(options.peer and options.peer.resolve(), scratch)
        print(f"Measuring on {description}.")
        figures += gate.ratios(folder, scratch, options.repeats, bool(options.peer))
        figures += gate.growth(scratch, options.repeats)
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
