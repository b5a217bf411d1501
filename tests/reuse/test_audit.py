import pytest

from tests.support import samples
from tests.support.github import KEY
from tests.support.handover import (
    COMMAND,
    GPUS_CANCELLED,
    LABEL,
    REUSED,
    append_to_main,
    merge,
)
from tests.support.procedures import add_ingest, adopt
from tests.support.samples import CHANGELOG_PATH

SWEPT = {"setup": "success", "single-node 1k1k / tp4": "success", "trigger-ingest": "success"}


def proposed(github, *, authorized=True):
    """Each has an entry of its own, so that none reads as another's recovery."""
    number = max(github.pulls, default=100) + 1
    entry = samples.entry(KEY, link=number, description=f"Change {number}")
    pull = github.propose({CHANGELOG_PATH: f"{github.read(CHANGELOG_PATH)}\n{entry}"}, labels=[LABEL])
    pull.run = github.add_sweep(pull)
    if authorized:
        github.comment(pull.number, COMMAND)
    return pull


def audit(repo, *flags):
    return repo.run("audit", *flags, "--format", "json")


def causes(result):
    return {loss["pr"]: (loss["cause"], loss["reason"]) for loss in result.json["lost"]}


def test_lost_merges_are_listed_with_cause_and_command(repo, github):
    merge(github, proposed(github), REUSED, "success")
    merge(github, proposed(github, authorized=False), SWEPT, "success")
    github.rebase((orphaned := proposed(github)).branch)
    merge(github, orphaned)
    merge(github, forgotten := proposed(github, authorized=False), GPUS_CANCELLED, "cancelled")
    merge(github, falsely_green := proposed(github, authorized=False), REUSED, "success")
    github.merge((skipped := proposed(github)).number, message="Docs [skip ci]")
    github.clock.advance(hours=1)

    result = audit(repo)

    assert result.code == 1 and github.written() == []
    assert causes(result) == {
        orphaned.number: ("orphaned-source", "orphaned-source"),
        forgotten.number: ("not-authorized", "not-authorized"),
        falsely_green.number: ("not-authorized", "not-authorized"),
        skipped.number: ("other", "no-push-run"),
    }
    newest = result.json["lost"][0]
    assert newest["command"] == f"sweepgate recover --pr {skipped.number} --run {skipped.run.id}"
    assert "[skip ci]" in newest["observed"][-1]
    assert len(github.requests) <= 5 + 3 * 2 + 7 * 4
    assert newest["command"] in repo.run("audit", "--last", 1).out


def test_recovered_reverted_running_and_direct_commits_are_not_losses(repo, github):
    changelog = github.read(CHANGELOG_PATH)
    merge(github, proposed(github))
    github.push("main", {CHANGELOG_PATH: changelog}, "Revert it")
    merge(github, recovered := proposed(github))
    again = samples.entry(KEY, link=500, description=f"Change {recovered.number}")
    github.push("main", {CHANGELOG_PATH: f"{github.read(CHANGELOG_PATH)}\n{again}"}, "Again (#500)")
    append_to_main(github)
    github.clock.advance(hours=1)
    github.add_push_run(github.merge(proposed(github).number), seconds=600)
    result = audit(repo)
    assert (result.code, result.json["lost"], set(result.rules("note"))) == (0, [], {"not-verified"})
    assert [one["reason"] for one in result.json["unverified"]] == ["running", "no-pull", "no-pull"]


def test_a_failed_ingest_needs_a_rerun_and_an_unreadable_one_is_said(repo, github):
    pull = proposed(github)
    push = merge(github, pull, REUSED, "success")
    how = {"repository": "acme/bench-app", "title": f"Ingest source run {pull.run.id}, merge run {push.id}"}
    github.runs.add("ingest-results.yml", "repository_dispatch", github.main, conclusion="failure", **how)
    assert causes(audit(repo)) == {pull.number: ("other", "ingest-failed")}
    github.neighbours.clear()
    assert "acme/bench-app" in audit(repo).findings("note")[0]["message"]


def test_a_merge_whose_runs_github_has_deleted_is_unknown_not_lost(repo, github):
    entry = samples.entry(KEY, link=101)
    pull = github.propose({CHANGELOG_PATH: f"{github.read(CHANGELOG_PATH)}\n{entry}"}, labels=[LABEL])
    github.merge(pull.number)
    assert causes(audit(repo)) == {pull.number: ("other", "no-push-run")}
    github.clock.advance(days=91)
    result = audit(repo)
    assert result.code == 0 and f"no longer keeps the runs of PR {pull.number}" in result.out


def test_open_pulls_with_orphaned_or_expiring_sweeps(repo, github):
    expiring = proposed(github)
    github.clock.advance(days=80)
    proposed(github)
    github.rebase((orphaned := proposed(github)).branch)
    result = audit(repo)
    assert result.code == 0
    assert {risk["pr"]: risk["cause"] for risk in result.json["at_risk"]} == {
        expiring.number: "expiring-results",
        orphaned.number: "orphaned-source",
    }


def test_ingests_whose_titles_name_no_run_are_matched_by_their_logs(repo, github):
    def handed_over(**ingest):
        pull = proposed(github)
        push = merge(github, pull, REUSED, "success")
        if ingest:
            add_ingest(github, pull.run, push, **ingest)
        github.clock.advance(hours=1)
        return pull, push

    failed, failed_push = handed_over(conclusion="failure")
    retried, retried_push = handed_over(conclusion="failure")
    absent, _ = handed_over()
    landed, push = handed_over()
    add_ingest(github, landed.run, push, log=f"Merge run: {push.id}\nOverrides: {failed_push.id}")
    add_ingest(github, retried.run, retried_push)

    result = audit(repo)

    assert causes(result) == {failed.number: ("other", "ingest-failed")}
    assert [(one["pr"], one["reason"]) for one in result.json["unverified"]] == [(absent.number, "no-ingest")]
    assert f"PR {absent.number}" in result.findings("warning")[0]["message"]
    github.faults.fail("download_log", 404, times=99)
    assert [one["reason"] for one in audit(repo).json["unverified"]] == ["ingest-unmatched"] * 4


def merged_by_pin(github, *, link=None, extra="", sweep=True, step="success", conclusion="success"):
    """Where the merge workflow handles the push. `step` is how its dispatch ended."""
    number = max(github.pulls, default=100) + 1
    entry = samples.entry(KEY, link=link or number, description=f"Change {number}", extra=extra)
    pull = github.propose({CHANGELOG_PATH: f"{github.read(CHANGELOG_PATH)}\n{entry}"})
    pull.run = sweep and github.add_sweep(pull)
    push = github.runs.add("merge-ingest.yml", "push", github.merge(pull.number), conclusion=conclusion)
    github.runs.add_job(push, "ingest", conclusion).steps = {"Trigger database ingest": step}
    github.clock.advance(hours=1)
    return pull, push


def test_a_green_merge_run_that_dropped_the_entry_is_a_loss_unless_the_entry_is_upstreams(repo, github):
    adopt(github, "pin")
    elsewhere = "https://github.com/upstream/bench/pull/7"
    mislinked, _ = merged_by_pin(github, link=elsewhere, step="skipped")
    merged_by_pin(github, link=elsewhere, step="skipped", sweep=False)
    unswept, _ = merged_by_pin(github, step="skipped", conclusion="failure", sweep=False)
    result = audit(repo)
    assert causes(result) == {
        mislinked.number: ("other", "no-dispatch"),
        unswept.number: ("not-authorized", "not-authorized"),
    }
    assert result.json["unverified"] == []


@pytest.mark.slow
@pytest.mark.parametrize("by_commit", [True, False])
def test_a_merge_whose_ingest_was_asked_for_by_hand_is_judged_by_that_ingest(repo, github, by_commit):
    adopt(github, "pin")
    github.push("main", {".github/workflows/recover-reused-ingest.yml": "on: workflow_dispatch\n"})
    pull, push = merged_by_pin(github, step="skipped", conclusion="failure")
    other, _ = merged_by_pin(github, step="skipped", conclusion="failure")
    again = github.runs.add("recover-reused-ingest.yml", "workflow_dispatch", github.main)
    given = f"ORIGINAL_MERGE_SHA: {push.sha}" if by_commit else f"MERGE_RUN_ID: {push.id}"
    github.runs.add_job(again, "trigger-agentic-ingest", "success", f"env:\n  {given}\n")

    assert [(one["pr"], one["reason"]) for one in audit(repo).json["unverified"]] == [
        (pull.number, "no-ingest")
    ]
    add_ingest(github, pull.run, again if by_commit else push, conclusion="failure")
    assert causes(audit(repo))[pull.number] == ("other", "ingest-failed")
    add_ingest(github, pull.run, again if by_commit else push)
    result = audit(repo)
    assert (list(causes(result)), result.json["unverified"]) == ([other.number], [])
    assert "looks-landed" in repo.run("recover", "--pr", pull.number, "--format", "json").rules("warning")


def test_videos_and_a_running_ingest_are_neither_lost_nor_called_landed(repo, github):
    adopt(github, "pin")
    merged_by_pin(github, extra="  scenario-type: [video-generation]\n")
    mixed, push = merged_by_pin(github, extra="  scenario-type: [fixed-seq-len, video-generation]\n")
    add_ingest(github, mixed.run, push)
    last, push = merged_by_pin(github)
    add_ingest(github, last.run, push, title=f"Merge run {push.id}", seconds=600)
    result = audit(repo)
    assert result.code == 0
    assert [one["reason"] for one in result.json["unverified"]] == ["running", "video", "video"]


def test_a_pinned_sweep_is_at_risk_without_a_label(repo, github):
    adopt(github, "pin")
    pull = github.propose()
    github.comment(pull.number, f"/use {github.add_sweep(pull).id}")
    github.propose({"README.md": "Hello"})
    github.clock.advance(days=80)
    assert [(one["pr"], one["cause"]) for one in audit(repo).json["at_risk"]] == [
        (pull.number, "expiring-results")
    ]
