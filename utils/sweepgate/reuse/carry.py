"""Which results of a PR's earlier sweeps still stand for its jobs, so that those need no GPU.

A job is carried whole, and always from the run that measured it, never from a copy. `setup` asks this to
choose, and `status` and `merge` ask it again about each carried row.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.findings import Location
from sweepgate.core.git import Commit
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import Artifact, Pull, WorkflowRun
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import CarrySettings, ExecutionSettings, ResultSettings, ReuseSettings
from sweepgate.core.wording import count, listing
from sweepgate.execution.digest import PointInputs, plain_row, point_inputs
from sweepgate.execution.path import matching
from sweepgate.execution.repeatable import why_unrepeatable
from sweepgate.execution.since import Action, decide
from sweepgate.execution.workflows import FOLDER, sweep_workflow
from sweepgate.plan.build import build_plan
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.model import PlanFlags
from sweepgate.plan.point import Kind
from sweepgate.plan.rows import Job, Row, canonical, concurrencies, is_eval, is_replay
from sweepgate.results.artifacts.coverage import missing_points
from sweepgate.results.artifacts.download import fetch_all, newest_uploads
from sweepgate.results.artifacts.evals import read_eval_job
from sweepgate.results.artifacts.folder import json_files
from sweepgate.results.artifacts.json_files import read_object
from sweepgate.results.artifacts.layout import (
    EVAL_METADATA_FILE,
    ArtifactKind,
    artifact_kind,
    job_of,
    raw_artifact,
    result_artifact,
)
from sweepgate.results.artifacts.row_checks import row_fault
from sweepgate.results.artifacts.rows import CARRIED_FIELD, RESULT_KEY_FIELD, ResultRow, benchmark_row
from sweepgate.results.artifacts.scores import judge_scored
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.holds import hold_reason, planned_seconds_of, row_hold
from sweepgate.reuse.origin import Origin
from sweepgate.reuse.sweep import why_foreign

_RESULT_KINDS = (ArtifactKind.JOB_ROWS, ArtifactKind.EVAL_JOB)
_LOADS_IN_NAME = re.compile(r"_conc([0-9x]+)(?=_)")
_KEPT_OF_A_NAME = 99  # InferenceX puts a hash in place of the rest
_LOAD_FIELDS = ("conc", "eval-conc", "eval-all-concs")
_EVERY_LABEL = (PlanFlags(), PlanFlags(all_evals=True), PlanFlags(trim_conc=True))
_CHECKS_OUT_HEAD = re.compile(r"^\s*ref:.*\bpull_request\.head\.sha\b", re.MULTILINE)


class CarriedFrom(msgspec.Struct, frozen=True):
    """What a carried row says of the run that measured it."""

    run: int
    attempt: int
    commit: str


class Carried(NamedTuple):
    """A job's result in an earlier run."""

    source: CarriedFrom
    result: str  # the names of its artifacts; the other two are empty if it has none
    raw: str
    logs: str
    files: dict[str, dict[str, Any]]  # those of `result` that now name their source
    rows: list[ResultRow]  # as they will read in the new run


class NotCarried(NamedTuple):
    reason: str  # a sentence
    absent: bool = False  # the run did not measure the job, so it has little to say
    final: bool = False  # the same job measured badly here, which an older result must not hide
    expired: bool = False  # only the artifact's contents could not be looked at


Offer = Carried | NotCarried


@dataclass(frozen=True)
class CarryRequest:
    """The sweep that wants results. Limits and thresholds are main's, so that a PR cannot set its own."""

    github: GitHub
    pull: Pull
    main: Commit
    head: Commit
    at: datetime  # when it began

    @cached_property
    def limits(self) -> CarrySettings:
        return load_settings(self.main)[CarrySettings]

    @cached_property
    def execution(self) -> ExecutionSettings:
        return load_settings(self.main)[ExecutionSettings]

    def inputs(self, job: Job, commit: Commit | None = None) -> PointInputs:
        return point_inputs(commit or self.head, job.row, settings=self.execution)

    def why_not_own(self, run: WorkflowRun) -> str | None:
        """Finishes the sentence "It ..."."""
        workflow = load_settings(self.main)[ReuseSettings].workflow
        if run.workflow != workflow or run.event != "pull_request":
            return f"is not a pull request's run of {workflow}"
        if not (run.head_repository and run.head_repository.is_named(self.github.repository)):
            return "ran on a fork"
        return why_foreign(run, self.pull)


def possible_jobs(change: Change, entries: Sequence[Entry] | None = None) -> list[Job]:
    """What a sweep of the change may have run. A run does not say which labels its PR had."""
    jobs: dict[tuple[str, str], Job] = {}
    for flags in _EVERY_LABEL:
        with suppress(Refused):
            jobs |= {(job.key, canonical(job.row)): job for job in build_plan(change, flags, entries).jobs}
    return list(jobs.values())


class _ArtifactContents(NamedTuple):
    files: dict[str, dict[str, Any]]
    rows: list[ResultRow]
    faults: list[str]


class EarlierSweep:
    """One earlier run. With `attempt`, only what that attempt uploaded."""

    def __init__(self, request: CarryRequest, run: WorkflowRun, attempt: int | None = None) -> None:
        self._request, self.run, self._attempt = request, run, attempt
        self._name = f"run {run.id}"
        # Each of these may call GitHub or fetch, so it is done once, and only if a job needs it.
        self.list_uploads = cache(self._request_uploads)
        self._read_later_starts = cache(self._request_later_starts)
        self._fetch_change = cache(self._find_change)
        self._why_untrusted = cache(self._find_distrust)

    def _request_uploads(self) -> dict[str, Artifact]:
        """By name, the newest first."""
        listed = self._request.github.artifacts(self.run.id)
        own = (artifact for artifact in listed if self._attempt in (None, self._attempt_of(artifact)))
        return {artifact.name: artifact for artifact in reversed(newest_uploads(own))}

    def offers(self, jobs: Sequence[Job], copies: Collection[str] = ()) -> list[Offer]:
        """An answer for each job. `copies` name artifacts that are known to be carried themselves."""
        if foreign := self._request.why_not_own(self.run):
            return [NotCarried(f"Run {self.run.id} {foreign}.")] * len(jobs)
        results = [
            artifact
            for name, artifact in self.list_uploads().items()
            if artifact_kind(name) in _RESULT_KINDS and name not in copies
        ]
        named = [[artifact for artifact in results if _may_be_of(artifact.name, job.row)] for job in jobs]
        refusals = [self._refusal(job, artifacts) for job, artifacts in zip(jobs, named, strict=True)]
        wanted = [one for found, refusal in zip(named, refusals, strict=True) if not refusal for one in found]
        try:
            read = self._download(list(dict.fromkeys(wanted)))
        except Refused as refused:
            return [refusal or NotCarried(refused.findings[0].message) for refusal in refusals]
        return [
            refusal or self._offer(job, artifacts, read)
            for job, artifacts, refusal in zip(jobs, named, refusals, strict=True)
        ]

    # What can be told without a download.

    def _refusal(self, job: Job, artifacts: list[Artifact]) -> NotCarried | None:
        request = self._request
        if not artifacts:
            return self._absent
        after = request.inputs(job)
        reason = why_unrepeatable(after, request.limits) or self._why_too_old(artifacts[0])
        if reason := reason or self._why_untrusted() or self._why_different(job, after):
            return NotCarried(reason)
        return None

    @property
    def _absent(self) -> NotCarried:
        return NotCarried(f"Run {self.run.id} has no result for it.", absent=True)

    def _why_too_old(self, artifact: Artifact) -> str | None:
        days = self._request.limits.most_days
        if days and self._request.at - (artifact.created_at or self.run.created_at) <= timedelta(days=days):
            return None
        return f"Its result in {self._name} is more than {count(days, 'day')} old."

    def _find_change(self) -> Change | None:
        """The PR as the run swept it. After a force-push its commit has to be fetched."""
        main = self._request.main
        commit = Origin(main.checkout).find_commit(self.run.head_sha)
        return Change(main, main.checkout.merge_base(main, commit), commit) if commit else None

    def _find_distrust(self) -> str | None:
        """A later commit can take back an edit that forged results, and no reviewer would see it."""
        if (change := self._fetch_change()) is None:
            return f"The commit of {self._name}, {self.run.head_sha[:9]}, cannot be fetched."
        edited = matching(change.paths, self._request.limits.reporting_code)
        harmless = matching(edited, self._request.execution.never)
        if names := [change.head.repository_path(path) for path in edited if path not in harmless]:
            return f"In {self._name}, the PR had changed code that reports results: {listing(names, 3)}."
        return None

    @cached_property
    def _jobs(self) -> list[Job]:
        change = self._fetch_change()
        return possible_jobs(change) if change else []

    def _why_different(self, job: Job, after: PointInputs) -> str | None:
        change = self._fetch_change()
        assert change and isinstance(change.head, Commit)
        commit, loads = change.head, concurrencies(job.row)
        alike = [old for old in self._jobs if is_eval(old.row) == is_eval(job.row)]
        closest = (
            *(old for old in alike if plain_row(old.row) == after.row),
            *(old for old in alike if old.arm.identity == job.arm.identity),
        )
        old = next((old for old in closest if concurrencies(old.row) == loads), None)
        if old is None:
            return f"The plan of {self._name} does not hold this job."
        before = self._request.inputs(old, commit)
        decision = decide(before, after, job)
        if decision.action is Action.RUN:
            return decision.reason
        for path in before.job.files:
            text = commit.search_text(path) if path.startswith(FOLDER) else ""
            is_template = path != sweep_workflow(commit) and "actions/checkout@" in text
            if is_template and not _CHECKS_OUT_HEAD.search(text):
                return f"{path} checks out GitHub's trial merge, so what {self._name} ran is not known."
        return None

    # What its artifacts say.

    def _download(self, artifacts: list[Artifact]) -> dict[str, _ArtifactContents]:
        live = [artifact for artifact in artifacts if not artifact.expired]
        with TemporaryDirectory() as folder:
            gone = fetch_all(self._request.github, live, Path(folder))
            return {one.name: self._read(Path(folder, one.name)) for one in live if one.name not in gone}

    def _read(self, folder: Path) -> _ArtifactContents:
        try:
            if artifact_kind(folder.name) is ArtifactKind.JOB_ROWS:
                names = [Path(file).relative_to(folder).as_posix() for file in json_files(str(folder))]
                files = {name: read_object(str(folder / name)) for name in names}
                return _ArtifactContents(
                    files, [benchmark_row(data, Location(name)) for name, data in files.items()], []
                )
            found = read_eval_job(folder)
            metadata = read_object(str(folder / EVAL_METADATA_FILE))
        except BadFile:
            return _ArtifactContents({}, [], [])
        thresholds = self._request.main.once(load_thresholds)
        faults = [fault.message for fault in found.faults]
        faults += (fault for scored in found.results for fault in judge_scored(scored, thresholds).faults)
        return _ArtifactContents(
            {EVAL_METADATA_FILE: metadata}, [scored.row for scored in found.results], faults
        )

    def _offer(self, job: Job, artifacts: list[Artifact], read: dict[str, _ArtifactContents]) -> Offer:
        """By the newest artifact that the job made."""
        own = _less_load(job.row)
        for artifact in artifacts:
            found = read.get(artifact.name)
            if found is None or any(CARRIED_FIELD in data for data in found.files.values()):
                continue
            makers = {_less_load(old.row) for old in self._makers(artifact.name, found.rows)}
            if own not in makers or not _could_have_made(job, artifact.name, found.rows):
                continue
            if len(makers) > 1:
                return NotCarried(f"In {self._name}, its result cannot be told from another job's.")
            if reason := self._why_too_old(artifact):
                return NotCarried(reason)
            if fault := next(iter(self._faults(job, artifact, found)), None):
                return NotCarried(f"Its result in {self._name} is not sound: {fault}", final=True)
            return self._carried(job, artifact, found)
        if any(artifact.name not in read for artifact in artifacts):
            return NotCarried(f"Its result in {self._name} has expired.", expired=True)
        return self._absent

    def _makers(self, name: str, rows: list[ResultRow]) -> list[Job]:
        """The run's jobs that may have made the rows. Evals record little, so there can be several."""
        jobs = [job for job in self._jobs if _could_have_made(job, name, rows)]
        marks: tuple[Callable[[Job], bool], ...] = (
            lambda job: job.points[0].recipe_fingerprint == rows[0].point.recipe_fingerprint != "",
            lambda job: job.key == rows[0].data.get(RESULT_KEY_FIELD),
            lambda job: f"_{job.row.get('eval-framework')}_{job.row.get('eval-suite')}_" in name,
        )
        for has_mark in marks:
            jobs = list(filter(has_mark, jobs)) or jobs
        return jobs

    def _faults(self, job: Job, artifact: Artifact, found: _ArtifactContents) -> Iterable[str]:
        """All that would make an ingest skip a row or hold it back."""
        yield from found.faults
        yield from (fault.message for fault in map(row_fault, found.rows) if fault)
        limits, seconds = load_settings(self._request.main)[ResultSettings], job.row.get("duration")
        for row in (row for row in found.rows if row.point.kind is not Kind.EVAL):
            if hold := row_hold(row, limits, seconds):
                yield hold_reason(hold)
            if seconds and planned_seconds_of(row, seconds) != seconds:
                yield "the replay was shortened."
        if is_replay(job.row) and not self._live(raw_artifact(job_of(artifact.name))):
            yield "its raw output is missing."

    def _carried(self, job: Job, artifact: Artifact, found: _ArtifactContents) -> Carried:
        source = CarriedFrom(self.run.id, self._attempt_of(artifact), self.run.head_sha)

        def marked(data: dict[str, Any]) -> dict[str, Any]:
            renamed = {RESULT_KEY_FIELD: job.key} if data.get(RESULT_KEY_FIELD) else {}
            return data | renamed | {CARRIED_FIELD: msgspec.to_builtins(source)}

        logs = (name for name in self.list_uploads() if _holds_logs_of(name, artifact.name))
        return Carried(
            source,
            artifact.name,
            "" if is_eval(job.row) else self._live(raw_artifact(job_of(artifact.name))),
            next(filter(self._live, logs), ""),
            {name: marked(data) for name, data in found.files.items()},
            [ResultRow(row.point, marked(row.data), row.at) for row in found.rows],
        )

    def _live(self, name: str) -> str:
        artifact = self.list_uploads().get(name)
        return name if artifact and not artifact.expired else ""

    def _request_later_starts(self) -> list[datetime]:
        """When each attempt after the first began."""
        github, run = self._request.github, self.run
        attempts = (github.run(run.id, attempt) for attempt in range(2, run.run_attempt + 1))
        return [attempt.run_started_at or attempt.created_at for attempt in attempts]

    def _attempt_of(self, artifact: Artifact) -> int:
        uploaded = artifact.created_at or self.run.created_at
        return 1 + sum(start <= uploaded for start in self._read_later_starts())


def _may_be_of(name: str, row: Row) -> bool:
    """Names get shortened in several ways, so this only saves downloads, and tells loads apart."""
    loads = _LOADS_IN_NAME.findall(name)
    same_load = not loads or "x".join(map(str, concurrencies(row))) in loads
    kind = "eval_" if is_eval(row) else result_artifact(row, "")
    return same_load and name.startswith(kind + row["exp-name"][:_KEPT_OF_A_NAME])


def _could_have_made(job: Job, name: str, rows: list[ResultRow]) -> bool:
    """A recipe may measure more concurrencies than its row lists. Then the name must show the row's."""
    if not _may_be_of(name, job.row):
        return False
    points = job.points
    if missing_points(points, [row.point for row in rows]):
        return False
    more = {row.point.conc for row in rows} - {point.conc for point in points}
    return not more or (not is_eval(job.row) and bool(_LOADS_IN_NAME.search(name)))


def _less_load(row: Row) -> str:
    return canonical(plain_row(row), _LOAD_FIELDS)


def _holds_logs_of(name: str, result: str) -> bool:
    kind, _, stem = name.partition("server_logs_")
    if artifact_kind(result) is ArtifactKind.EVAL_JOB:
        return kind in ("eval_", "multinode_") and f"_{stem}_" in f"{result}_"
    return kind in ("", "multinode_") and stem == job_of(result)
