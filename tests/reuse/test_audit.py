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
from tests.support.procedures import add_ingest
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
    assert (result.code, result.json["lost"], result.rules()) == (0, [], ["not-verified"])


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
