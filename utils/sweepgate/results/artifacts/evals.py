"""A run's evals: the jobs' results, less those that a rerun replaced, set against the aggregate."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.scalars import as_number, as_text
from sweepgate.plan.point import Point
from sweepgate.results.artifacts.eval_jobs import EvalJob, Scored, read_eval_job, timestamp
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.layout import EVAL_AGGREGATE, ArtifactKind
from sweepgate.results.artifacts.row_checks import disagreement, duplicate
from sweepgate.results.artifacts.rows import ResultRow

# A rerun's artifact differs only in the machine's name, which follows the concurrency. What comes before
# tells apart jobs whose metadata does not: it omits offloading, and on one node EP and DP attention.
_JOB_NAME = re.compile(r".*_disagg-(?:true|false)_spec-.*?(?=_conc\d)")
_SCORES = ("score", "em_strict", "em_flexible")
_COLLECT_AGAIN = "Run the job that collects evals again."


@dataclass
class Evals:
    current: list[Scored] = field(default_factory=list)
    superseded: list[Scored] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # about the files; scores are not judged here

    @property
    def rows(self) -> list[ResultRow]:
        return [scored.row for scored in self.current]


def read_evals(folder: ArtifactFolder) -> Evals:
    """Each eval once: from its job's result file, or else from the aggregate."""
    evals, jobs = Evals(), []
    for name in folder.names(ArtifactKind.EVAL_JOB):
        try:
            jobs.append(read_eval_job(folder.path / name))
        except BadFile as fault:
            evals.findings += fault.findings
    results = [scored for job in jobs for scored in job.results]
    results += _reconcile(folder, jobs, evals.findings)
    _choose_newest(results, evals)
    evals.findings += _unfinished(jobs, evals.rows)
    return evals


def _reconcile(folder: ArtifactFolder, jobs: list[EvalJob], findings: list[Finding]) -> list[Scored]:
    """Compare the aggregate with the jobs. Returns the rows that only the aggregate has."""
    results: dict[Point, list[ResultRow]] = defaultdict(list)
    for row in (scored.row for job in jobs for scored in job.results):
        results[_as_aggregated(row.point)].append(row)
    started = {_as_aggregated(job.point(conc)) for job in jobs for conc in job.concs("completed_eval_concs")}
    listed: dict[tuple[Location, str], ResultRow] = {}
    only_here = []
    for row in folder.aggregated_evals():
        point = _as_aggregated(row.point)
        if point not in results:
            only_here.append(Scored(row))
            if replace(point, task="") not in started:
                message = f"No eval artifact holds this row of the aggregate: {row.point}."
                findings.append(error("aggregate-mismatch", message, row.at, fix=_COLLECT_AGAIN))
        else:
            original = _original(row, results[point])
            key = original.at, point.task
            findings += [duplicate(row.point, row.at, listed[key].at)] if key in listed else []
            findings += _score_disagreement(row, original)
            listed[key] = row
    findings += _not_collected(folder, results, {_as_aggregated(row.point) for row in listed.values()})
    return only_here


def _original(row: ResultRow, results: list[ResultRow]) -> ResultRow:
    """The result that a row of the aggregate was made from: the one in the artifact that `source` names."""
    parts = Path(as_text(row.data.get("source"))).parts
    named = [result for result in results if _artifact(result) in parts]
    if not named and len(results) > 1:
        named = [result for result in results if not _score_disagreement(row, result)]
    return max(named or results, key=_recency)


def _score_disagreement(row: ResultRow, original: ResultRow) -> list[Finding]:
    stated = [name for name in _SCORES if row.data.get(name) is not None]
    # A null `score` is InferenceX's way with a task that has no strict filter; any other null is a fault.
    if "score" in row.data and original.data["score_name"] == "em_strict" and "score" not in stated:
        stated.append("score")
    differing = [name for name in stated if as_number(row.data[name]) != as_number(original.data[name])]
    return [disagreement(row, original, differing)] if differing else []


def _not_collected(
    folder: ArtifactFolder, results: dict[Point, list[ResultRow]], listed: set[Point]
) -> Iterator[Finding]:
    if results and not folder.names(ArtifactKind.AGGREGATED_EVALS):
        message = f"The run has eval results but no `{EVAL_AGGREGATE}` artifact."
        yield error("missing-artifact", message, Location(str(folder.path)), fix=_COLLECT_AGAIN)
        return
    for point, rows in results.items():
        if point not in listed:
            message = f"The eval aggregate lacks this result: {rows[0].point}."
            yield error("aggregate-mismatch", message, rows[0].at, fix=_COLLECT_AGAIN)


def _choose_newest(results: list[Scored], evals: Evals) -> None:
    newest: dict[tuple[Point, str], ResultRow] = {}
    for scored in sorted(results, key=lambda scored: _recency(scored.row), reverse=True):
        row = scored.row
        job = _JOB_NAME.match(_artifact(row))
        winner = newest.setdefault((row.point, job[0] if job else ""), row)
        if winner is row:
            evals.current.append(scored)
        elif _recency(winner)[0] and _recency(winner) != _recency(row):
            evals.superseded.append(scored)
        else:
            evals.findings.append(duplicate(row.point, row.at, winner.at))
    evals.current.sort(key=lambda scored: scored.row.point)


def _unfinished(jobs: list[EvalJob], current: list[ResultRow]) -> Iterator[Finding]:
    """Concurrencies without a score, and unreadable results. A later rerun makes up for either."""
    scored_at = {_as_aggregated(replace(row.point, task="")): _recency(row)[0] for row in current}
    for job in jobs:
        failed = job.concs("failed_eval_concs")
        concs = sorted({*job.concs("eval_concs"), *job.concs("completed_eval_concs"), *failed})
        times = {conc: scored_at.get(_as_aggregated(job.point(conc))) for conc in concs}
        for fault in job.faults:
            broken_at = timestamp(fault.path or "")
            replaced = broken_at and all((time or "") > broken_at for time in times.values())
            yield fault.as_severity(warning) if replaced else fault
        for conc in (conc for conc in concs if times[conc] is None):
            cause = "failed" if conc in failed else "has no result"
            message = f"The eval at concurrency {conc} {cause}: {job.point(conc)}."
            yield error("eval-artifact", message, job.at, fix="Run the eval job again.")


def _as_aggregated(point: Point) -> Point:
    """A point less what InferenceX's collector leaves out."""
    workers = tuple(replace(worker, pp=1, dcp_size=1, pcp_size=1) for worker in point.workers)
    return replace(point, workers=workers, recipe_fingerprint="")


def _artifact(row: ResultRow) -> str:
    return Path(as_text(row.data.get("source"))).parent.name


def _recency(row: ResultRow) -> tuple[str, str]:
    return timestamp(as_text(row.data.get("source"))), _artifact(row)
