"""The stand-in's replies against GitHub's published description of them."""

import io
import json
from contextlib import suppress

import pytest
from jsonschema import Draft4Validator

from sweepgate.cli.standin.routes import ROUTES
from sweepgate.cli.standin.state import STRANGER, WRITER
from sweepgate.core.github.errors import Rejected
from tests.support.github import SWEEP

pytestmark = pytest.mark.corpus

OPERATIONS = {
    "list_pulls": "pulls/list",
    "create_pull": "pulls/create",
    "get_pull": "pulls/get",
    "list_commits": "pulls/list-commits",
    "list_files": "pulls/list-files",
    "merge_pull": "pulls/merge",
    "list_commit_pulls": "repos/list-pull-requests-associated-with-commit",
    "compare": "repos/compare-commits-with-basehead",
    "list_comments": "issues/list-comments",
    "create_comment": "issues/create-comment",
    "edit_comment": "issues/update-comment",
    "list_reviews": "pulls/list-reviews",
    "list_inline_comments": "pulls/list-review-comments",
    "add_labels": "issues/add-labels",
    "get_permission": "repos/get-collaborator-permission-level",
    "get_membership": "teams/get-membership-for-user-in-org",
    "list_runs": "actions/list-workflow-runs",
    "list_all_runs": "actions/list-workflow-runs",  # described alike
    "get_run": "actions/get-workflow-run",
    "get_attempt": "actions/get-workflow-run-attempt",
    "list_jobs": "actions/list-jobs-for-workflow-run",
    "list_attempt_jobs": "actions/list-jobs-for-workflow-run-attempt",
    "list_artifacts": "actions/list-workflow-run-artifacts",
    "download_artifact": "actions/download-artifact",
    "list_check_runs": "checks/list-for-ref",
    "get_statuses": "repos/get-combined-status-for-ref",
}
# The corpus's description lacks these. Of their bodies we read only a reaction's user and content.
UNDESCRIBED = {
    "download_log",
    "dispatch",
    "create_status",
    "cancel_run",
    "list_reactions",
    "create_reaction",
    "check_public_member",
}


def closed(schema):
    """The schema, but refusing keys that it does not name."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: closed(part) for key, part in schema.items()}
    if schema.get("type") == "object" and schema.get("properties"):
        # A few keys are required but not described.
        result["properties"] = {key: {} for key in schema.get("required", ())} | result["properties"]
        result.setdefault("additionalProperties", False)
    return result


@pytest.fixture(scope="module")
def faults_in(corpus):
    described = closed(json.loads((corpus / "github-replies.schema.json").read_text()))

    def check(key, body):
        schema = {"definitions": described["definitions"], "allOf": [described["replies"][key]]}
        return [f"{key} {e.json_path}: {e.message[:200]}" for e in Draft4Validator(schema).iter_errors(body)]

    return check


def use_everything(github):
    client, text = github.client(), github.read("configs/runners.yaml")
    github.teams["acme/core"] = [WRITER]
    github.push("topic", {"configs/runners.yaml": None, "moved.yaml": text, "new": "x"})
    pull = client.create_pull(head="topic", base="main", title="Title", body="Body")
    number = pull.number
    client.add_labels(number, "one", "two")
    client.keep_comment(number, "<!-- m -->", "first")
    client.keep_comment(number, "<!-- m -->", "second")
    github.comment(number, "gone", by=None).hidden = True
    github.comment(number, "inline", inline=True)
    github.review(number)
    github.review(number, state="PENDING")
    head = github.rebase("topic")
    client.set_status(head, context="reuse", state="success", description="Fine")
    for run in (github.add_sweep(github.pull(number)), github.add_sweep(github.pull(number), seconds=999)):
        for attempt in (None, 1):
            client.run(run.id, attempt), client.jobs(run.id, attempt)
        [artifact] = client.artifacts(run.id)
    client.runs(SWEEP), client.check_runs(head), client.statuses(head), client.is_ancestor(github.main, head)
    client.runs(None), client.pull_commits(pull), client.pull_files(pull)
    client.team_membership("acme", "core", WRITER), client.permission(STRANGER)
    for sha in ("0" * 40, head, head):
        with suppress(Rejected):
            client.squash_merge(number, head_sha=sha, title="Title", message="")
    for read in (client.pull, client.comments, client.reviews, client.review_comments):
        read(number)
    client.pulls_from("topic"), client.pulls_with_commit(github.main)
    with suppress(Rejected):
        client.pull(999)
    with suppress(Rejected):
        client.create_pull(head="nothing", base="main", title="Title", body="")
    github.clock.advance(days=91)
    with suppress(Rejected):
        client.download_artifact(artifact, io.BytesIO(), most_bytes=1000)


def test_every_reply_is_one_that_github_describes(github, faults_in):
    replies, answer = [], github._api.answer

    def recorded(asked):
        replies.append((reply := answer(asked), github.requests[-1].operation))
        return reply

    github._api.answer = recorded
    use_everything(github)

    bodies = [
        (f"{OPERATIONS[operation]} {reply.status}", json.loads(reply.body))
        for reply, operation in replies
        if operation not in UNDESCRIBED and reply.body
    ]
    assert [fault for key, body in bodies for fault in faults_in(key, body)] == []
    assert {key.split()[0] for key, body in bodies if body} == set(OPERATIONS.values())
    assert {route.handle.__name__ for route in ROUTES} == OPERATIONS.keys() | UNDESCRIBED
    assert {key.split()[1] for key, _ in bodies} == {"200", "201", "404", "405", "409", "410", "422"}


def test_the_check_notices_a_misspelt_key(faults_in):
    reply = {"role": "member", "state": "active", "url": "x"}
    assert faults_in("teams/get-membership-for-user-in-org 200", reply) == []
    assert faults_in("teams/get-membership-for-user-in-org 200", reply | {"stat": 1})
