"""A run's evals: each job's results, less those that a rerun replaced, set against the aggregate."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.grouping import group_by
from sweepgate.core.scalars import as_number, as_text, as_whole, mapping_at
from sweepgate.core.wording import quoted
from sweepgate.plan.point import Point
from sweepgate.results.artifacts.eval_result import job_fields, model_name, task_fields
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.json_files import read_object
from sweepgate.results.artifacts.layout import EVAL_AGGREGATE, EVAL_METADATA_FILE, ArtifactKind
from sweepgate.results.artifacts.row_checks import disagreement, duplicate, unusable_fields
from sweepgate.results.artifacts.rows import ResultRow, eval_row, size_in

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?")
_CONC_ENDING = re.compile(r"_conc(\d{1,9})(?:_\d+)?\.json$")
_UNSTATED = dict.fromkeys(("infmax_model_prefix", "framework", "precision", "spec_decoding"), "unknown")
# A rerun's artifact differs only in the machine's name, which follows the concurrency. What comes before
# tells apart jobs whose metadata does not: it omits offloading, and on one node EP and DP attention.
_JOB_NAME = re.compile(r".*_disagg-(?:true|false)_spec-.*?(?=_conc\d)")
_SCORES = ("score", "em_strict", "em_flexible")
_COLLECT_AGAIN = "Run the job that collects evals again."


def _is_result(data: Mapping[str, Any]) -> bool:
    return "lm_eval_version" in data


def shortfall(result: Mapping[str, Any], task: str) -> str | None:
    """Such as `5 of 1,319 samples`, if the task was run on only a part of its data."""
    samples = mapping_at(result, "n-samples", task)
    used, available = size_in(samples, "effective", -1), size_in(samples, "original", 0)
    return f"{used:,} of {available:,} samples" if 0 <= used < available else None


class Scored(NamedTuple):
    row: ResultRow
    shortfall: str | None = None  # such as `5 of 1,319 samples`


@dataclass
class EvalJob:
    folder: Path
    metadata: dict[str, Any]
    results: list[Scored] = field(default_factory=list)  # the newest for each concurrency and task
    faults: list[Finding] = field(default_factory=list)  # result files that gave no row

    @property
    def at(self) -> Location:
        return Location(str(self.folder / EVAL_METADATA_FILE))

    @property
    def batched(self) -> bool:
        return isinstance(self.metadata.get("eval_concs"), list)

    def concs(self, key: str) -> list[int]:
        """One of the metadata's lists. A job that is not batched has its one concurrency."""
        if not self.batched:
            return [] if key == "failed_eval_concs" else [size_in(self.metadata, "conc", 0)]
        listed = self.metadata.get(key, self.metadata["eval_concs"] if key == "completed_eval_concs" else [])
        return [as_whole(item) or 0 for item in listed] if isinstance(listed, list) else []

    def row(self, conc: int) -> ResultRow:
        """What the job set out to measure at one concurrency, for no task in particular."""
        return eval_row(job_fields(self.metadata, conc, "") | {"source": str(self.folder)}, self.at)

    def point(self, conc: int) -> Point:
        return self.row(conc).point


def read_eval_job(folder: Path) -> EvalJob:
    """Raises `BadFile` if the metadata does not say what was measured."""
    metadata = folder / EVAL_METADATA_FILE
    if not metadata.exists():
        message = f"The artifact has no {EVAL_METADATA_FILE}, so nothing says what was measured."
        raise BadFile(message, Location(str(folder)), fix="Run the eval job again.", rule="eval-artifact")
    job = EvalJob(folder, _UNSTATED | read_object(str(metadata)))
    conc = max(job.concs("eval_concs"), default=0)
    stated = eval_row({"tp": 1, "prefill_tp": 1, **job.metadata, "conc": conc, "task": "any"}, job.at)
    if unusable := unusable_fields(stated):
        message = f"The metadata has no usable {quoted(unusable)}."
        raise BadFile(message, job.at, fix="Run the eval job again.", rule="eval-artifact")
    newest: dict[Point, Scored] = {}
    for file in sorted(folder.glob("[!.]*.json"), key=_age):
        try:
            newest |= {scored.row.point: scored for scored in _results_in(file, job)}
        except BadFile as fault:
            if file.name.startswith("results"):  # jobs also leave predictions and trajectories here
                job.faults += fault.findings
    job.results = list(newest.values())
    return job


def timestamp(path: str) -> str:
    """The time in a result file's name, as text that sorts; empty if there is none."""
    found = _TIMESTAMP.search(Path(path).name)
    return found[0] if found else ""


def conc_in_name(path: str) -> int | None:
    found = _CONC_ENDING.search(path)
    return int(found[1]) if found else None


def _age(file: Path) -> tuple[str, float, str]:
    # Downloading resets modification times, so they only settle names that hold no time.
    written = timestamp(file.name)
    return written, 0 if written else file.lstat().st_mtime, file.name


def _results_in(file: Path, job: EvalJob) -> Iterator[Scored]:
    conc = conc_in_name(file.name) if job.batched else job.concs("eval_concs")[0]
    if file.name == EVAL_METADATA_FILE or conc is None or conc not in job.concs("completed_eval_concs"):
        return
    result, at = read_object(str(file)), Location(str(file))
    if not _is_result(result):
        return
    if not (tasks := mapping_at(result, "results")):
        raise BadFile.of([error("eval-artifact", "The file holds no task under `results`.", at)])
    for task in tasks:
        fields = job_fields(job.metadata, conc, model_name(result, task))
        fields |= task_fields(result, task, str(file))
        yield Scored(eval_row(fields, at), shortfall(result, task))


class Evals(NamedTuple):
    current: list[Scored]
    superseded: list[Scored]
    unscored: list[ResultRow]  # were started, and gave no score
    unidentified: list[str]  # artifacts that do not say what they measured
    findings: list[Finding]  # about the files; scores are not judged here


def read_evals(folder: ArtifactFolder) -> Evals:
    """Each eval once: from its job's result file, or else from the aggregate."""
    jobs, unidentified, unreadable = [], [], []
    for name in folder.names(ArtifactKind.EVAL_JOB):
        try:
            jobs.append(read_eval_job(folder.path / name))
        except BadFile as fault:
            unreadable += fault.findings
            unidentified.append(name)
    results = [scored for job in jobs for scored in job.results]
    only_aggregated, mismatches = _reconcile(folder, jobs)
    current, superseded, duplicates = _choose_newest([*results, *only_aggregated])
    unscored, gaps = _unfinished(jobs, current)
    return Evals(current, superseded, unscored, unidentified, [*unreadable, *mismatches, *duplicates, *gaps])


def _reconcile(folder: ArtifactFolder, jobs: list[EvalJob]) -> tuple[list[Scored], list[Finding]]:
    """The rows that only the aggregate has, and where it disagrees with the jobs."""
    rows = (scored.row for job in jobs for scored in job.results)
    results = group_by(rows, lambda row: _as_aggregated(row.point))
    started = {_as_aggregated(job.point(conc)) for job in jobs for conc in job.concs("completed_eval_concs")}
    listed: dict[tuple[Location, str], ResultRow] = {}
    only_here, findings = [], []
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
            if key in listed:
                findings.append(duplicate(row.point, row.at, listed[key].at))
            findings += _score_disagreement(row, original)
            listed[key] = row
    findings += _not_collected(folder, results, {_as_aggregated(row.point) for row in listed.values()})
    return only_here, findings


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


def _choose_newest(results: list[Scored]) -> tuple[list[Scored], list[Scored], list[Finding]]:
    """Those that count, those that a rerun replaced, and a finding for each that no time tells apart."""
    current, superseded, duplicates = [], [], []
    newest: dict[tuple[Point, str], ResultRow] = {}
    for scored in sorted(results, key=lambda scored: _recency(scored.row), reverse=True):
        row = scored.row
        job = _JOB_NAME.match(_artifact(row))
        winner = newest.setdefault((row.point, job[0] if job else ""), row)
        if winner is row:
            current.append(scored)
        elif _recency(winner)[0] and _recency(winner) != _recency(row):
            superseded.append(scored)
        else:
            duplicates.append(duplicate(row.point, row.at, winner.at))
    return sorted(current, key=lambda scored: scored.row.point), superseded, duplicates


def _unfinished(jobs: list[EvalJob], current: list[Scored]) -> tuple[list[ResultRow], list[Finding]]:
    """Concurrencies without a score, and unreadable results. A later rerun makes up for either."""
    scored_at = {_as_aggregated(replace(row.point, task="")): _recency(row)[0] for row, _ in current}
    unscored, findings = [], []
    for job in jobs:
        failed = job.concs("failed_eval_concs")
        concs = sorted({*job.concs("eval_concs"), *job.concs("completed_eval_concs"), *failed})
        times = {conc: scored_at.get(_as_aggregated(job.point(conc))) for conc in concs}
        for fault in job.faults:
            broken_at = timestamp(fault.path or "")
            replaced = broken_at and all((time or "") > broken_at for time in times.values())
            findings.append(fault.as_severity(warning) if replaced else fault)
        for conc in (conc for conc in concs if times[conc] is None):
            cause = "failed" if conc in failed else "has no result"
            message = f"The eval at concurrency {conc} {cause}: {job.point(conc)}."
            findings.append(error("eval-artifact", message, job.at, fix="Run the eval job again."))
            unscored.append(job.row(conc))
    return unscored, findings


def _as_aggregated(point: Point) -> Point:
    """A point less what InferenceX's collector leaves out."""
    workers = tuple(replace(worker, pp=1, dcp_size=1, pcp_size=1) for worker in point.workers)
    return replace(point, workers=workers, recipe_fingerprint="")


def _artifact(row: ResultRow) -> str:
    return Path(as_text(row.data.get("source"))).parent.name


def _recency(row: ResultRow) -> tuple[str, str]:
    return timestamp(as_text(row.data.get("source"))), _artifact(row)
