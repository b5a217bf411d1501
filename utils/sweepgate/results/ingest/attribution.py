"""Which run the rows belong to. The source run measured them; the merge run, if another, dates them."""

import datetime as dt
import re
from dataclasses import asdict, replace
from pathlib import Path

from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.findings import Finding, Location, warning
from sweepgate.core.github.links import run_url
from sweepgate.core.github.records import WorkflowRun
from sweepgate.core.repository_name import stated_name
from sweepgate.core.scalars import as_moment, as_text, as_whole
from sweepgate.results.artifacts.json_files import read_object
from sweepgate.results.database.records import RunInfo
from sweepgate.results.run import Run

REUSE_FILE = "reused-ingest-metadata/reuse_source_run.json"
_TIME_ZONES = dt.timedelta(hours=14)  # it may be tomorrow already where the user is


def from_github(source: WorkflowRun, merge: WorkflowRun) -> RunInfo:
    reused = merge.id != source.id
    return RunInfo(
        source_run=str(source.id),
        attempt=source.run_attempt,
        name=source.display_title or source.name,
        branch=source.head_branch,
        commit_sha=source.head_sha,
        url=source.html_url or None,
        conclusion=source.conclusion,
        merge_run=str(merge.id) if reused else None,
        merge_url=merge.html_url if reused and merge.html_url else None,
        date=merge.created_at.astimezone(dt.UTC).date(),
        started_at=(merge.run_started_at or merge.created_at).astimezone(dt.UTC),
    )


def stated_run(
    source: int | None,
    merge: int | None,
    attempt: int | None,
    commit: str | None,
    date: str | None,
    repo: str | None,
) -> RunInfo:
    """What the flags say of a folder."""
    if commit and not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
        raise CannotCheck(f"`--commit` takes a commit's SHA, not `{commit}`.")
    moment = as_moment(date)
    if date and not moment:
        raise CannotCheck(f"`--date` takes a date like 2026-08-22 or 2026-08-22T14:30Z, not `{date}`.")
    repository = stated_name(repo)
    if moment and _is_future(moment):
        raise CannotCheck(f"`--date {date}` is in the future, so the run would outrank every run until then.")
    return RunInfo(
        source_run=str(source) if source else None,
        attempt=attempt,
        commit_sha=commit.lower() if commit else None,
        url=run_url(repository, source) if repository and source else None,
        merge_run=str(merge) if merge else None,
        merge_url=run_url(repository, merge) if repository and merge else None,
        date=moment.date() if moment else None,
        started_at=moment,
    )


def attribute(given: RunInfo, results: Run) -> RunInfo:
    """What the caller knows, completed from the folder. A run without an id is named after its rows."""
    known = {name: value for name, value in asdict(given).items() if value is not None}
    run = replace(_recorded(results.folder.path / REUSE_FILE, given), **known)
    if not run.source_run:
        run = replace(run, source_run=run.merge_run, url=run.merge_url)
    if run.merge_run == run.source_run:
        run = replace(run, merge_run=None, merge_url=None)
    return replace(
        run,
        source_run=run.source_run or results.contents.local_id,
        attempt=run.attempt or 1,
        append_only=results.changelog.append_only,
        sample=run.sample or results.contents.has_samples or None,
    )


def measured_at(run: RunInfo, results: Run) -> dt.datetime | None:
    """What dates a folder if nothing else does. A reused run ranks by its merge, which no row knows.

    A time in the future is that of a wrong clock, and dates nothing.
    """
    moment = None if run.merge_run else results.contents.measured_at
    return None if moment and _is_future(moment) else moment


def _is_future(moment: dt.datetime) -> bool:
    return moment > dt.datetime.now(dt.UTC) + _TIME_ZONES


def attribution_findings(run: RunInfo, results: Run) -> list[Finding]:
    findings = []
    date = run.date or measured_at(run, results)
    if unknown := [name for name, value in {"commit": run.commit_sha, "date": date}.items() if not value]:
        message = (
            f"The {' and '.join(unknown)} of run {run.source_run} {'are' if unknown[1:] else 'is'} unknown"
        )
        message += "." if date else "; a new run is dated now."
        findings.append(warning("run-metadata", message, fix="Give `--source-run`, `--commit` and `--date`."))
    if run.conclusion not in (None, "success"):
        message = f"Run {run.source_run} ended as `{run.conclusion}`, so it may lack points."
        findings.append(
            warning("run-metadata", message, fix="Run its failed jobs again, and ingest it again.")
        )
    return findings


def _recorded(file: Path, given: RunInfo) -> RunInfo:
    data = read_object(str(file)) if file.exists() else {}
    text = {name: as_text(value) or None for name, value in data.items()}

    def number(name: str) -> int | None:
        if text.get(name) and as_whole(data[name]) is None:
            message = f"`{name}` must be a whole number, not `{text[name]}`."
            raise Refused(message, Location(str(file)), rule="ingest-attribution")
        return as_whole(data.get(name)) or None

    source = text.get("source_run_id")
    if source and given.source_run not in (None, source):
        message = f"These artifacts are from run {source}, not from run {given.source_run}."
        raise Refused(message, Location(str(file)), fix="Check `--source-run`.", rule="ingest-attribution")
    return RunInfo(
        source_run=source,
        attempt=number("source_run_attempt"),
        commit_sha=text.get("source_head_sha"),
        url=text.get("source_run_url"),
        pull_request=number("source_pr_number"),
        merge_run=text.get("ingest_run_id"),
        merge_url=text.get("ingest_run_url")
        if given.merge_run in (None, text.get("ingest_run_id"))
        else None,
    )
