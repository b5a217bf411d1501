"""Where main's workflows ask InferenceX's resolver and not ours, the tasks go by what that one does."""

import pytest

from tests.support.handover import (
    COMMAND,
    LABEL,
    append_to_main,
    orphaned_merge,
    recovery_pulls,
    stored,
    sweep,
    swept,
    task,
)
from tests.support.procedures import adopt, simulate

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def theirs(github):
    adopt(github, "label")


def test_a_private_members_merge_starts_no_sweep_and_stops_at_the_gates_answer(repo, github):
    pull, _ = swept(github, authorized=False)
    github.private_members.add("maintainer")
    actions = simulate(github, "label")

    refused = task(repo, "merge", pull.number, "--publish")

    assert (refused.code, refused.rules("error")) == (1, ["reuse-command"])
    assert (github.written(), actions.gpu_jobs) == (["create_comment", "push"], [])
    assert task(repo, "status", pull.number).json["causes"] == ["not-authorized"]
    github.private_members.clear()
    assert task(repo, "merge", pull.number, "--publish").code == 0
    assert (actions.gpu_jobs, stored(actions, "benchmarks")) == ([], 7)
    assert "[skip-sweep]" not in github.remote.message(github.main)


@slow
def test_a_private_members_recovery_is_not_merged(repo, github):
    lost = orphaned_merge(github)
    github.private_members.add("maintainer")
    actions = simulate(github, "label")
    refused = task(repo, "recover", lost.number, "--publish", "--admin")
    assert (refused.rules("error"), github.written("merge_pull")) == (["reuse-command"], [])
    github.comment(recovery_pulls(github)[0].number, f"{COMMAND} {lost.run.id}", by="contributor")
    assert task(repo, "recover", lost.number, "--publish").code == 0
    assert (actions.gpu_jobs, stored(actions, "benchmarks")) == ([], 7)


@slow
def test_a_private_members_carrier_starts_no_sweep_and_is_no_yes(repo, github):
    pull, _ = swept(github, authorized=False)
    github.rebase(pull.branch)
    github.private_members.add("maintainer")
    actions = simulate(github, "label")
    result = task(repo, "status", pull.number, "--attach", "--publish")
    assert (result.json["causes"], actions.gpu_jobs) == (["not-authorized"], [])
    assert github.statuses[pull.head]["sweepgate/reuse"]["state"] == "failure"


@slow
def test_an_unreadable_gate_is_said_and_a_sweep_on_main_is_cancelled(repo, github):
    pull, _ = swept(github)
    append_to_main(github)
    github.private_members.add("maintainer")
    github.faults.fail("download_log", 404, times=99)
    actions = simulate(github, "label")
    result = task(repo, "merge", pull.number, "--publish")
    assert "No log of the gate" in result.findings(rule="not-verified")[0]["message"]
    assert (result.code, result.rules("error")) == (1, ["gpu-jobs-started"])
    assert (actions.sweeps[-1].event, actions.sweeps[-1].conclusions) == ("push", ["cancelled"])
    [loss] = repo.run("audit", "--format", "json").json["lost"]
    assert loss["cause"] == "not-authorized" and "private member" in loss["observed"][-1]


@slow
@pytest.mark.parametrize(
    ("body", "hidden"),
    [
        (f"```\n{COMMAND}\n```", False),
        (f"<!--\n{COMMAND}\n-->", False),
        (COMMAND, True),
    ],
)
def test_a_command_that_readers_do_not_see_counts_as_it_does_there(repo, github, body, hidden):
    pull, _ = swept(github, authorized=False)
    github.comment(pull.number, body).hidden = hidden
    result = task(repo, "status", pull.number)
    assert result.json["reusable"] and "reuse-command" in result.rules("warning")
    actions = simulate(github, "label")
    github.merge(pull.number)
    github.clock.advance(hours=1)
    assert (stored(actions, "benchmarks"), repo.run("audit", "--format", "json").rules()) == (7, [])


def test_an_id_in_a_later_paragraph_is_a_pin_there(repo, github):
    pull, _ = swept(github, authorized=False)
    github.comment(pull.number, f"{COMMAND}\n\n12")
    assert "Run 12 does not exist" in task(repo, "status", pull.number).findings("error")[0]["message"]


@slow
def test_a_source_beyond_the_250th_commit_is_missed_as_it_is_there(repo, github):
    pull = github.propose(labels=[LABEL])
    github.pad(pull.branch, 260)
    sweep(github, pull)
    github.comment(pull.number, COMMAND)
    assert task(repo, "status", pull.number).json["causes"] == ["too-many-commits"]
    actions = simulate(github, "label")
    github.merge(pull.number)
    github.clock.advance(hours=1)
    assert actions.sweeps[-1].outcome["setup"] == "failure"
    [loss] = repo.run("audit", "--format", "json").json["lost"]
    assert loss["reason"] == "too-many-commits"
    refused = task(repo, "recover", pull.number, "--publish")
    assert (refused.rules("error"), github.written()) == (["too-many-commits"], [])


def test_status_warns_of_a_private_members_comment_that_no_gate_has_seen(repo, github):
    pull, _ = swept(github)
    assert "reuse-command" not in task(repo, "status", pull.number).rules()
    github.private_members.add("maintainer")
    [warning] = task(repo, "status", pull.number).findings("warning", rule="reuse-command")
    assert "private member" in warning["message"]


@slow
def test_the_gates_yes_to_an_earlier_pin_does_not_pass_for_a_private_members_later_one(repo, github):
    pull, first = swept(github, authorized=False)
    second = sweep(github, pull)
    github.comment(pull.number, f"{COMMAND} {first.id}", by="contributor")
    github.clock.advance(minutes=1)
    github.private_members.add("maintainer")
    simulate(github, "label")
    result = task(repo, "merge", pull.number, "--run", second.id, "--publish")
    assert (result.rules("error"), github.written("merge_pull")) == (["reuse-command"], [])
