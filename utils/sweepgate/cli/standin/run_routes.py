"""The API's operations on runs, artifacts and checks."""

from datetime import datetime

from sweepgate.cli.standin import run_replies as replies
from sweepgate.cli.standin.routing import Call, Paged, route
from sweepgate.cli.standin.shapes import Json
from sweepgate.cli.standin.state import Denied, Event, RunState


@route("GET", "actions/runs")
def list_all_runs(call: Call) -> Paged:
    return list_runs(call, None)


@route("GET", "actions/workflows/*/runs")
def list_runs(call: Call, workflow: str | None) -> Paged:
    def wanted(run: RunState) -> bool:
        facts = {"event": run.event, "branch": run.branch, "head_sha": run.sha}
        return (
            workflow in (None, run.path.partition("@")[0].rpartition("/")[2])
            and all(call.query.get(name, value) == value for name, value in facts.items())
            and _within(run.created_at, call.query.get("created"))
        )

    # GitHub promises no order, so ours is the one that a careless client would get wrong.
    found = list(filter(wanted, _runs(call)))
    filtered = call.query.keys() - {"page", "per_page"}
    now = call.hub.clock.now()
    return Paged(found, lambda run: replies.run(run, now), "workflow_runs", 1000 if filtered else None)


@route("GET", "actions/runs/#")
def get_run(call: Call, run_id: int) -> Json:
    return replies.run(_run(call, run_id), call.hub.clock.now())


@route("GET", "actions/runs/#/attempts/#")
def get_attempt(call: Call, run_id: int, attempt: int) -> Json:
    return replies.run(_run(call, run_id, attempt), call.hub.clock.now(), attempt)


@route("GET", "actions/runs/#/jobs")
def list_jobs(call: Call, run_id: int) -> Paged:
    run = _run(call, run_id)
    if call.query.get("filter") == "all":
        return Paged(run.jobs, lambda job: replies.job(run, job, call.hub.clock.now()), "jobs")
    return list_attempt_jobs(call, run_id, len(run.conclusions))


@route("GET", "actions/runs/#/attempts/#/jobs")
def list_attempt_jobs(call: Call, run_id: int, attempt: int) -> Paged:
    run = _run(call, run_id, attempt)
    jobs = [job for job in run.jobs if job.attempt == attempt]
    return Paged(jobs, lambda job: replies.job(run, job, call.hub.clock.now()), "jobs")


@route("GET", "actions/jobs/#/logs", 302)
def download_log(call: Call, job_id: int) -> bytes:
    for run in _runs(call):
        for job in run.jobs:
            if job.id == job_id and run.finishes_at <= call.hub.clock.now():
                return job.log.encode()
    raise Denied(404, "Not Found")


@route("GET", "actions/runs/#/artifacts")
def list_artifacts(call: Call, run_id: int) -> Paged:
    now = call.hub.clock.now()
    return Paged(_run(call, run_id).artifacts, lambda one: replies.artifact(one, now), "artifacts")


@route("GET", "actions/artifacts/#/zip", 302)
def download_artifact(call: Call, artifact_id: int) -> bytes:
    for run in _runs(call):
        for artifact in run.artifacts:
            if artifact.id == artifact_id:
                if artifact.expires_at <= call.hub.clock.now():
                    raise Denied(410, "Artifact has expired")
                return artifact.archive
    raise Denied(404, "Not Found")


@route("GET", "commits/*/check-runs")
def list_check_runs(call: Call, sha: str) -> Paged:
    runs = (run for run in _runs(call) if run.sha == sha)
    latest = [(run, job) for run in runs for job in run.jobs if job.attempt == len(run.conclusions)]
    return Paged(latest, lambda pair: replies.check_run(pair[0], pair[1], call.hub.clock.now()), "check_runs")


@route("GET", "commits/*/status")
def get_statuses(call: Call, sha: str) -> Paged:
    statuses = list(call.hub.statuses.get(sha, {}).values())
    combined = replies.combined_status(call.hub.name, sha, {status["state"] for status in statuses})
    return Paged(statuses, lambda one: replies.status(one, call.hub.clock.now()), "statuses", beside=combined)


@route("POST", "statuses/*", 201)
def create_status(call: Call, sha: str) -> Json:
    if len(call.body.get("description", "")) > 140:
        raise Denied(422, "description is too long (maximum is 140 characters)")
    call.hub.set_status(sha, **call.body)
    return replies.status(call.body, call.hub.clock.now())


@route("POST", "dispatches", 204)
def dispatch(call: Call) -> None:
    kind, payload = call.body["event_type"], call.body.get("client_payload", {})
    call.hub.emit(Event("repository_dispatch", kind, call.login, call.hub.main, payload=payload))


def _runs(call: Call) -> list[RunState]:
    return [run for run in call.hub.runs if run.repository.casefold() == call.repository.casefold()]


def _run(call: Call, run_id: int, attempt: int = 1) -> RunState:
    run = call.hub.runs[run_id]
    if run.repository.casefold() != call.repository.casefold() or not 1 <= attempt <= len(run.conclusions):
        raise Denied(404, "Not Found")
    return run


def _within(moment: datetime, span: str | None) -> bool:
    if span is None:
        return True
    start, _, end = span.removeprefix(">=").partition("..")
    return datetime.fromisoformat(start) <= moment and (not end or moment <= datetime.fromisoformat(end))
