"""Gathers the jobs' rows into a run's two aggregates."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, Severity, error, warning
from sweepgate.plan.point import Point
from sweepgate.results.artifacts.evals import read_eval_job
from sweepgate.results.artifacts.folder import ArtifactFolder, json_files, require_folder
from sweepgate.results.artifacts.json_files import read_value
from sweepgate.results.artifacts.layout import EVAL_METADATA_FILE, ArtifactKind, artifact_kind
from sweepgate.results.artifacts.retries import newest_row, replaced_by_retry
from sweepgate.results.artifacts.row_checks import duplicate, row_fault, shown, unusable_fields
from sweepgate.results.artifacts.rows import ResultRow, benchmark_row

_OTHER_ARTIFACTS = (
    ArtifactKind.AGENTIC_TRACES,
    ArtifactKind.EVAL_JOB,
    ArtifactKind.AGGREGATED_EVALS,
    ArtifactKind.METADATA,
)


class Collected(NamedTuple):
    rows: list[dict[str, Any]]  # sorted by identity; a faulty row is left out and named in `findings`
    findings: list[Finding]


def collect_benchmarks(path: Path) -> Collected:
    """From every JSON file below `path`; if that is a whole run, only from its `bmk_*` artifacts."""
    folder = ArtifactFolder(path)
    whole_run = any(map(folder.names, _OTHER_ARTIFACTS))
    files = folder.files(ArtifactKind.JOB_ROWS) if whole_run else json_files(str(path))
    rows: dict[Point, ResultRow] = {}
    findings: list[Finding] = []
    for file in files:
        try:
            row = _job_row(file)
        except BadFile as fault:
            findings += fault.findings
            continue
        first = rows.setdefault(row.point, row)
        if first is not row and (newest := newest_row([first, row])):
            rows[row.point] = newest
            findings.append(replaced_by_retry(first if newest is row else row, newest))
        elif first is not row:
            repeat = duplicate(row.point, row.at, first.at)
            findings.append(repeat.as_severity(warning) if row.data == first.data else repeat)
        findings += _not_finite(row, warning)
    return Collected([rows[point].data for point in sorted(rows)], findings)


def collect_evals(path: Path) -> Collected:
    """From `path` itself and its direct subfolders. Reruns all stay: the validator picks the newest."""
    rows: list[ResultRow] = []
    findings: list[Finding] = []
    for folder in [require_folder(path), *sorted(path.glob("[!.]*/"))]:
        is_job = (
            folder != path
            and artifact_kind(folder.name) is ArtifactKind.EVAL_JOB
            and any(folder.glob("results*.json"))
        )
        if is_job or (folder / EVAL_METADATA_FILE).exists():
            try:
                job = read_eval_job(folder)
            except BadFile as fault:
                findings += fault.findings
                continue
            rows += [scored.row for scored in job.results]
            findings += job.faults
    findings += [finding for row in rows for finding in _not_finite(row, error)]
    rows.sort(key=lambda row: (row.point, row.at.path))
    return Collected([row.data for row in rows], findings)


def _job_row(file: str) -> ResultRow:
    """A stray file or a failed job only warns: neither is a result, so leaving it out loses nothing."""
    value, at = read_value(file), Location(file)
    row = benchmark_row(value if isinstance(value, dict) else {}, at)
    fault = row_fault(row)
    if fault is None:
        return row
    if isinstance(value, list):
        fault = warning("result-row", "Left out: this is an array, such as an earlier aggregate.", at)
    elif unusable_fields(row) and "tput_per_gpu" not in row.measured():
        fault = warning("result-row", "Left out: this is not a benchmark row.", at)
    elif row.failure:
        fault = warning("result-metric", f"Left out: the job failed; {row.failure}.", at)
    raise BadFile.of([fault])


def _not_finite(row: ResultRow, severity: Severity) -> Iterator[Finding]:
    for name, value in row.data.items():
        if isinstance(value, float) and not math.isfinite(value):
            yield severity(
                "result-metric", f"`{name}` is {shown(row.data, name)}; it is written as null.", row.at
            )
