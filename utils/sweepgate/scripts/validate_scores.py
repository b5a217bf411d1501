"""`utils/evals/validate_scores.py`: holds one eval job's scores to the thresholds."""

import argparse
import os
import sys
from glob import glob
from pathlib import Path

from sweepgate.core.errors import CannotCheck
from sweepgate.core.output.console import say
from sweepgate.core.scalars import as_whole
from sweepgate.core.yaml import read_yaml_file
from sweepgate.results.artifacts.layout import EVAL_METADATA_FILE
from sweepgate.results.artifacts.score_check import ScoreReport, ScoreRequest, check_scores
from sweepgate.results.artifacts.thresholds import (
    FALLBACK_MINIMUM,
    PACKAGED_THRESHOLDS,
    Thresholds,
    parse_thresholds,
)
from sweepgate.scripts.runner import report, run_script


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Check an eval job's scores against the thresholds.")
    add = parser.add_argument
    add("--min-score", type=float, default=FALLBACK_MINIMUM, help="for a task without one (%(default)s)")
    add("--thresholds", type=Path, help="a YAML or JSON file (utils/evals/thresholds.yaml)")
    add("--meta-env", default=EVAL_METADATA_FILE, help="the job's metadata (%(default)s)")
    add("--model-prefix", help="by default the metadata's, else MODEL_PREFIX")
    add("--metric-prefix", default=ScoreRequest.metric_prefix, help="of the metrics to check (%(default)s)")
    add("--results-glob", default="results*.json", help="the result files (%(default)s)")
    add("--expected-concs", help="the concurrencies that the workflow asked for, separated by spaces")
    flags = parser.parse_args(argv)
    return run_script(lambda: _check(flags))


def _check(flags: argparse.Namespace) -> int:
    if not 0 <= flags.min_score <= 1:
        raise CannotCheck(f"`--min-score` takes a number from 0 to 1, not {flags.min_score}.")
    expected = () if flags.expected_concs is None else _concurrencies(flags.expected_concs)
    path = flags.thresholds or PACKAGED_THRESHOLDS.resolve()
    thresholds = parse_thresholds(read_yaml_file(path))
    request = ScoreRequest(
        sorted(glob(flags.results_glob)),  # noqa: PTH207 - the pattern may be absolute
        flags.meta_env,
        thresholds,
        flags.model_prefix,
        os.environ.get("MODEL_PREFIX"),
        flags.metric_prefix,
        flags.min_score,
        expected,
    )
    scores = check_scores(request)
    say(f"Loaded thresholds from {path}", sys.stdout)
    _show(scores, thresholds)
    return not scores.passed


def _concurrencies(text: str) -> tuple[int, ...]:
    concs = tuple(as_whole(word) or 0 for word in text.split())
    if min(concs, default=0) < 1 or len(set(concs)) < len(concs):
        raise CannotCheck(f"`--expected-concs` takes distinct positive whole numbers, not `{text}`.")
    return concs


def _show(scores: ScoreReport, thresholds: Thresholds) -> None:
    if scores.model_prefix is None:
        model = "<unknown> (using global default thresholds)"
    elif scores.model_prefix in thresholds.models:
        model = f"{scores.model_prefix} (per-model thresholds apply)"
    else:
        model = f"{scores.model_prefix} (no per-model override; using global default)"
    say(f"Model prefix: {model}", sys.stdout)
    if scores.whole_batch:
        print("PASS: batched eval produced every requested concurrency")
    for verdict in scores.verdicts:
        say(str(verdict), sys.stdout if verdict.passed else sys.stderr)
    report(scores.findings)
