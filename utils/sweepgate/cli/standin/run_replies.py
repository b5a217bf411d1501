"""Runs, jobs, artifacts and checks, as GitHub's JSON."""

from datetime import datetime

from sweepgate.cli.standin.shapes import FILLER_URL, Json, links, node, repository, same, time
from sweepgate.cli.standin.state import ArtifactState, JobState, RunState
from sweepgate.core.github.links import run_url


def run(state: RunState, now: datetime, attempt: int | None = None) -> Json:
    attempt = attempt or len(state.conclusions)
    return {
        **node(state.id),
        **links("jobs logs check_suite cancel rerun artifacts workflow"),
        **_progress(state, now, attempt, state.conclusions[attempt - 1]),
        **same(time(state.created_at), "created_at run_started_at"),
        "updated_at": time(min(now, state.finishes_at)),
        "html_url": run_url(state.repository, state.id),
        "name": state.path.rpartition("/")[2].partition(".")[0],
        "display_title": state.title,
        "path": state.path,
        "workflow_id": node(state.path)["id"],
        "event": state.event,
        "run_number": 1,
        "run_attempt": attempt,
        "head_branch": state.branch,
        "head_sha": state.sha,
        "head_commit": None,
        "repository": repository(state.repository),
        "head_repository": repository(state.head_repository),
        "pull_requests": [],
    }


def job(state: RunState, one: JobState, now: datetime) -> Json:
    return {
        **_job_or_check(state, one, now),
        **links("run check_run"),
        **same(None, "workflow_name runner_id runner_name runner_group_id runner_group_name"),
        "run_id": state.id,
        "run_attempt": one.attempt,
        "head_branch": state.branch,
        "labels": [],
        "created_at": time(state.created_at),
    }


def check_run(state: RunState, one: JobState, now: datetime) -> Json:
    return {
        **_job_or_check(state, one, now),
        **same(None, "details_url external_id app"),
        "check_suite": {"id": state.id},
        "output": {**same(None, "title summary text"), **links("annotations"), "annotations_count": 0},
        "pull_requests": [],
    }


def artifact(one: ArtifactState, now: datetime) -> Json:
    return {
        **node(one.id),
        **links("archive_download"),
        **same(time(one.created_at), "created_at updated_at"),
        "name": one.name,
        "size_in_bytes": len(one.archive),
        "digest": one.digest,
        "expired": one.expires_at <= now,
        "expires_at": time(one.expires_at),
    }


def status(fields: Json, now: datetime) -> Json:
    filler = same(None, "description target_url avatar_url") | same(time(now), "created_at updated_at")
    return node(fields["context"]) | filler | fields


def combined_status(home: str, sha: str, states: set[str]) -> Json:
    worst = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    return {"state": worst, "sha": sha, "repository": repository(home), "url": FILLER_URL, **links("commit")}


def _job_or_check(state: RunState, one: JobState, now: datetime) -> Json:
    progress = _progress(state, now, one.attempt, one.conclusion)
    return {
        **node(one.id),
        **progress,
        "name": one.name,
        "head_sha": state.sha,
        "html_url": f"{run_url(state.repository, state.id)}/job/{one.id}",
        "started_at": time(state.created_at),
        "completed_at": time(state.finishes_at) if progress["conclusion"] else None,
    }


def _progress(state: RunState, now: datetime, attempt: int, conclusion: str) -> Json:
    if now < state.finishes_at and attempt == len(state.conclusions):
        return {"status": "in_progress", "conclusion": None}
    return {"status": "completed", "conclusion": conclusion}
