from datetime import timedelta

import pytest

from sweepgate.cli.standin.state import BOT, STRANGER, WRITER
from sweepgate.core.github.errors import NotFound, Rejected, ReplyLost
from tests.support.github import SWEEP

MARKER = "<!-- verdict -->"


@pytest.fixture
def number(github):
    return github.add_pull("topic", github.main).number


def test_an_unknown_pr_is_named(github):
    with pytest.raises(NotFound, match="Could not read PR 7 in acme/bench: GitHub answered 404"):
        github.client().pull(7)


def test_lists_are_paged_only_as_far_as_they_are_read(github):
    for index in range(120):
        github.add_pull(f"topic-{index}", github.main)
    client = github.client()
    assert (next(client.pulls()).head.ref, len(github.requests)) == ("topic-119", 1)
    assert len(list(client.pulls())) == 120
    assert [pull.number for pull in client.pulls_from("topic-0")] == [101]


def test_a_duplicate_pr_is_rejected_with_the_reason(github):
    branch = github.propose().branch
    with pytest.raises(Rejected, match="already exists") as refusal:
        github.client().create_pull(head=branch, base="main", title="Again", body="")
    assert refusal.value.status == 422


def test_capped_lists_say_that_they_are_incomplete(github):
    pull = github.propose({f"many/{index}": "x" for index in range(3001)})
    client = github.client()
    assert client.pull_commits(client.pull(pull.number)).complete
    github.pad(pull.branch, 250)

    for known in (client.pull(pull.number), next(client.pulls())):
        commits, files = client.pull_commits(known), client.pull_files(known)
        assert (len(commits), commits.complete, len(files), files.complete) == (250, False, 3000, False)


def test_a_rename_keeps_both_paths(github):
    text = github.read("configs/runners.yaml")
    pull = github.propose({"configs/runners.yaml": None, "configs/机器.yaml": text})
    [file] = github.client().pull_files(github.client().pull(pull.number))
    assert (file.previous_filename, file.filename) == ("configs/runners.yaml", "configs/机器.yaml")


def test_ancestry_without_a_clone(github):
    base, head = github.main, github.propose().head
    ask = github.client().is_ancestor
    assert [ask(base, head), ask(head, head), ask(head, base), ask("1" * 40, head)] == [
        True,
        True,
        False,
        False,
    ]


def test_more_runs_than_one_query_gives_are_all_found(github):
    made = [github.add_push_run(github.main).id for _ in range(1100)]
    client = github.client()
    assert [run.id for run in client.runs(SWEEP, event="push")] == made[::-1]
    assert len(github.requests) < 60
    assert len(client.runs(SWEEP, since=github.clock.now() - timedelta(seconds=9))) == 10


@pytest.mark.parametrize("path", ["{}", "{}@main", "acme/bench/{}@refs/heads/a/b.yml"])
def test_every_form_of_a_runs_path_names_its_workflow(github, path):
    run = github.add_push_run(github.main)
    run.path = path.format(run.path)
    assert github.client().run(run.id).workflow == SWEEP


def test_attempts_are_kept_apart(github):
    run = github.add_push_run(github.main, conclusion="failure", jobs={"setup": "timed_out"})
    github.runs.rerun(run, jobs={"setup": "success"})
    client = github.client()
    assert [client.run(run.id, 1).failed, client.run(run.id).succeeded] == [True, True]
    assert [job.failed for job in client.jobs(run.id, 1) + client.jobs(run.id)] == [True, False]


def test_permission_is_asked_once_and_ignores_association(github):
    github.roles |= {"Triager": "triage", "Keeper": "maintain"}
    client = github.client()
    logins = ["keeper", "KEEPER", "triager", STRANGER, ""]
    assert [client.can_write(login) for login in logins] == [True, True, False, False, False]
    assert len(github.requests) == 3


def test_a_workflow_token_cannot_see_teams(github):
    github.teams["acme/core"] = [WRITER]
    assert github.client().team_membership("acme", "core", WRITER) == "active"
    assert github.client(BOT).team_membership("acme", "core", WRITER) is None


def test_comments_of_deleted_users_and_broken_text_are_read(github, number):
    github.comment(number, "half \ud83d", by=None).hidden = True
    [comment] = github.client().comments(number)
    assert (comment.author, comment.hidden, comment.edited, comment.text[:4]) == ("", True, False, "half")


def test_a_kept_comment_is_written_once_and_then_edited(github, number):
    github.comment(number, f"{MARKER}\nforged", by=STRANGER)
    github.faults.lose_reply("create_comment")
    for body in ("one", "one", "two"):
        github.client(BOT).keep_comment(number, MARKER, body)
    assert [comment.body for comment in github.pull(number).comments] == [
        f"{MARKER}\nforged",
        f"{MARKER}\ntwo",
    ]
    assert github.written() == ["create_comment", "edit_comment"]


def test_a_kept_comment_that_did_not_land_is_reported(github, number):
    github.faults.fail("create_comment")
    with pytest.raises(ReplyLost):
        github.client().keep_comment(number, MARKER, "one")


def test_long_texts_are_cut_to_fit(github, number):
    client = github.client()
    assert client.create_comment(number, "x" * 70_000).text.endswith("no longer comment.)")
    client.set_status(github.main, context="reuse", state="failure", description="🔥" + "y" * 200)
    assert [status.description for status in client.statuses(github.main)] == ["y" * 140]
