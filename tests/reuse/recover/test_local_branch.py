"""`recover` without `--publish`: the diagnosis, the proof and the local branch."""

from datetime import timedelta

import pytest

from tests.support import samples
from tests.support.github import KEY
from tests.support.handover import (
    COMMAND,
    GATE_ONLY,
    GPUS_CANCELLED,
    OTHER_KEY,
    REUSED,
    ROWS,
    SCRIPT,
    SETUP_FAILED,
    append_to_main,
    edit_script,
    local_state,
    merge,
    orphaned_merge,
    sweep,
    swept,
    task,
)
from tests.support.samples import CHANGELOG_PATH, MASTER_PATH, PULL


def changelog_of(repo, ref):
    return repo.checkout().commit(ref).text(CHANGELOG_PATH)


def test_an_orphaned_source_gets_a_carrier_and_the_users_work_is_left_alone(repo, github):
    incident = orphaned_merge(github)
    repo.write({"staged": "1", CHANGELOG_PATH: "edited"})
    repo.git("add", "staged")
    before = local_state(repo)

    result = task(repo, "recover", incident.number)

    assert (result.code, result.json["cause"], result.json["rows"]) == (0, "orphaned-source", ROWS)
    assert (
        result.json["source"].items()
        >= {"run": incident.run.id, "sha": incident.run.sha, "orphaned": True}.items()
    )
    assert (result.json["execution"]["verdict"], result.json["branch"]) == ("same", incident.branch)
    carrier = result.json["carrier"]
    assert repo.git("rev-parse", incident.branch, f"{carrier}^2", f"{carrier}~2").split() == [
        carrier,
        incident.run.sha,
        github.main,
    ]
    assert repo.git("log", "-2", "--first-parent", "--format=%s", carrier).splitlines() == [
        f"chore: attach reusable sweep run {incident.run.id}",
        f"fix: recover PR {incident.number} ingest",
    ]
    assert repo.git("diff", "--name-only", github.main, carrier) == CHANGELOG_PATH
    again = samples.entry(KEY, link=f"{PULL}/XXX")
    assert changelog_of(repo, carrier) == f"{github.read(CHANGELOG_PATH)}\n{again}"
    assert (local_state(repo)[:3], github.written()) == (before[:3], [])
    assert len(github.requests) <= 12 + len(incident.run.artifacts)


@pytest.mark.slow
def test_running_again_keeps_the_branch_or_moves_it_with_main_but_never_drops_work(repo, github):
    incident = orphaned_merge(github)
    first = task(repo, "recover", incident.number).json["carrier"]
    repo.git("switch", "--quiet", incident.branch)
    later = {"GIT_COMMITTER_DATE": "2040-01-01T00:00:00Z"}
    assert first[:9] in repo.run("recover", "--pr", incident.number, env=later).out
    append_to_main(github)
    assert "is checked out" in task(repo, "recover", incident.number).findings("error")[0]["message"]
    repo.git("switch", "--quiet", "main")
    moved = task(repo, "recover", incident.number).json["carrier"]
    assert repo.git("rev-parse", f"{moved}~2") == github.main
    repo.git("branch", "--force", incident.branch, repo.commit({"mine": "1"}))
    assert "commits of your own" in task(repo, "recover", incident.number).findings("error")[0]["message"]


def cause_of(repo, pull, *flags):
    result = task(repo, "recover", pull.number, *flags)
    assert result.code == 0, result.text
    return result.json["cause"], result.json["reason"]


def test_a_green_ingest_job_and_a_late_comment_prove_nothing(repo, github):
    pull, _ = swept(github, authorized=False)
    merge(github, pull, GPUS_CANCELLED, "cancelled")
    github.comment(pull.number, COMMAND)
    assert cause_of(repo, pull) == ("not-authorized", "not-authorized")


@pytest.mark.slow
def test_only_the_latest_attempt_of_the_target_is_judged(repo, github):
    pull, run = swept(github)
    target = merge(github, pull)
    github.runs.rerun(target, "failure", {"setup": "success", "reuse-ingest-artifacts": "failure"})
    url = f"https://github.com/ACME/bench/actions/runs/{run.id}/attempts/1#step:2"
    assert cause_of(repo, pull, "--run", url) == ("artifacts-rejected", "artifacts-rejected")


def test_a_missing_label_is_another_cause(repo, github):
    pull, _ = swept(github, labels=())
    merge(github, pull)
    assert cause_of(repo, pull) == ("other", "no-label")


@pytest.mark.slow
def test_a_failed_sweep_must_be_named_and_is_partial(repo, github):
    pull, run = swept(github, conclusion="failure")
    github.add_sweep(pull, **GATE_ONLY)
    merge(github, pull)
    assert f"--run {run.id}" in task(repo, "recover", pull.number).findings(rule="no-source")[0]["fix"]
    result = task(repo, "recover", pull.number, "--run", run.id)
    assert result.json["reason"] == "no-artifacts"
    assert result.rules("warning") == ["partial-coverage", "unmapped-name"]


def test_a_merge_that_github_never_recorded(repo, github):
    pull, _ = swept(github)
    github.push("main", github.image_update(pull.number), f"Update the image (#{pull.number})")
    assert cause_of(repo, pull) == ("other", "no-push-run")


@pytest.mark.slow
def test_a_hand_over_that_looks_complete_is_a_warning(repo, github):
    pull, _ = swept(github)
    merge(github, pull, REUSED, "success")
    assert task(repo, "recover", pull.number).rules("warning") == ["looks-landed", "unmapped-name"]


@pytest.mark.slow
def test_the_newest_sweep_is_found_among_older_and_gate_only_runs(repo, github):
    pull, _ = swept(github)
    newest = sweep(github, pull)
    github.rebase(pull.branch)
    github.add_sweep(pull, **GATE_ONLY)
    merge(github, pull)
    assert task(repo, "recover", pull.number).json["source"]["run"] == newest.id


@pytest.mark.slow
def test_entries_come_from_the_pull_when_the_merge_garbled_them(repo, github):
    pull, _ = swept(github)
    files = github.image_update(pull.number)
    garbled = files | {CHANGELOG_PATH: files[CHANGELOG_PATH] + "  description: [twice]\n"}
    github.record_merge(pull.number, github.push("main", garbled))
    carrier = task(repo, "recover", pull.number).json["carrier"]
    assert changelog_of(repo, carrier).endswith("[twice]\n\n" + samples.entry(KEY, link=f"{PULL}/XXX"))


def test_drift_builds_the_branch_but_is_not_published_unasked(repo, github):
    pull, _ = swept(github)
    edit_script(github, "main")
    merge(github, pull)
    result = task(repo, "recover", pull.number)
    assert (result.code, result.json["execution"]["verdict"]) == (0, "drift") and result.json["carrier"]
    drifted = [file for file in result.json["execution"]["files"] if file["verdict"] == "human"]
    assert [(file["path"], file["origin"]) for file in drifted] == [(SCRIPT, "main")]
    refused = repo.run("recover", "--pr", pull.number, "--publish")
    assert (refused.code, github.written()) == (3, []) and "--enforce-eager" in refused.out


def test_a_change_of_the_pulls_own_is_refused(repo, github):
    pull, _ = swept(github)
    edit_script(github, pull.branch)
    merge(github, pull)
    result = task(repo, "recover", pull.number, "--publish", "--accept-drift", "It is fine")
    assert (result.code, result.json["execution"]["verdict"], result.json["carrier"]) == (1, "changed", None)
    assert (github.written(), repo.git("branch", "--list", "recovery/*")) == ([], "")


@pytest.mark.slow
def test_a_config_that_main_has_changed_since_is_named(repo, github):
    incident = orphaned_merge(github)
    github.push("main", {MASTER_PATH: github.image_update(999)[MASTER_PATH]})
    result = task(repo, "recover", incident.number)
    assert result.code == 0 and KEY in result.findings(rule="superseded")[0]["message"]


@pytest.mark.parametrize(
    ("extra", "replaces"), [("", True), pytest.param("  append-only: true\n", False, marks=pytest.mark.slow)]
)
def test_older_numbers_replace_those_of_a_later_sweep_only_if_a_person_says_so(repo, github, extra, replaces):
    incident = orphaned_merge(github)
    later = f"- config-keys: [{KEY}]\n  description: [Tune the server]\n  pr-link: XXX\n{extra}"
    github.push("main", {CHANGELOG_PATH: f"{github.read(CHANGELOG_PATH)}\n{later}"})
    result = task(repo, "recover", incident.number, *["--publish"] * replaces)
    assert (result.code, "superseded" in result.rules(), github.written()) == (3 * replaces, replaces, [])


@pytest.mark.slow
@pytest.mark.parametrize("status", [502, 404])
def test_artifacts_that_cannot_be_read_are_reported_and_never_published(repo, github, status):
    incident = orphaned_merge(github)
    github.faults.fail("download_artifact", status, times=99)
    result = task(repo, "recover", incident.number)
    assert (result.code, result.json["rows"], result.rules("warning")) == (0, None, ["not-verified"])
    assert (task(repo, "recover", incident.number, "--publish").code, github.written()) == (2, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("jobs", "cause"), [(SETUP_FAILED, "orphaned-source"), (GPUS_CANCELLED, "not-authorized")]
)
def test_a_late_comment_counts_only_if_it_explains_a_failed_setup(repo, github, jobs, cause):
    pull, _ = swept(github, authorized=False)
    github.rebase(pull.branch)
    merge(github, pull, jobs)
    github.clock.sleep(30)
    github.comment(pull.number, COMMAND)
    assert task(repo, "recover", pull.number).json["cause"] == cause


@pytest.mark.parametrize(
    ("name", "found", "needed"), [("recover", (2, 25, 1), "2.30"), ("status", (2, 34, 1), "2.38")]
)
def test_an_old_git_is_named_before_any_request(repo, github, monkeypatch, name, found, needed):
    monkeypatch.setattr("git.Git.version_info", found)
    result = task(repo, name, 1)
    assert (result.code, github.requests) == (2, [])
    assert f"needs git {needed} or later" in result.json["findings"][0]["message"]


def recovered_by_hand(github, incident, description="Update the image"):
    changelog = github.read(CHANGELOG_PATH) + "\n" + samples.entry(KEY, link=500, description=description)
    github.push("main", {CHANGELOG_PATH: changelog}, f"[bot] Recover PR #{incident.number} ingest (#500)")


@pytest.mark.slow
def test_a_reverted_recovery_can_be_made_again(repo, github):
    incident, changelog = orphaned_merge(github), github.read(CHANGELOG_PATH)
    recovered_by_hand(github, incident)
    github.push("main", {CHANGELOG_PATH: changelog}, "revert: remove PR 500 ingest recovery (#501)")
    assert task(repo, "recover", incident.number).code == 0


def another_pulls_run(github, incident):
    other = github.propose({CHANGELOG_PATH: github.read(CHANGELOG_PATH) + samples.entry(OTHER_KEY)})
    return ["--run", github.add_sweep(other).id]


def before_the_pull(github, incident):
    incident.run.created_at -= timedelta(days=1)
    return ["--run", incident.run.id]


def running_target(github, incident):
    incident.target.finishes_at += timedelta(hours=1)


def quietly(act):
    return lambda github, incident: act(github, incident) and None


BAD_INPUT = {
    "unknown PR": (2, "PR 7", lambda github, incident: ["--pr", 7]),
    "no number": (2, "whole number", lambda github, incident: ["--pr", "abc"]),
    "unknown run": (2, "run 5", lambda github, incident: ["--run", 5]),
    "another PR's run": (1, "is no sweep of PR", another_pulls_run),
    "an earlier PR's branch": (1, "before PR", before_the_pull),
    "the push run": (1, "not by a pull request", lambda github, incident: ["--run", incident.target.id]),
    "unmerged": (1, "is not merged", lambda github, incident: ["--pr", github.propose().number]),
    "recovered": (1, "already recovered", recovered_by_hand),
    "recovered in other words": (1, "already recovered", lambda *both: recovered_by_hand(*both, "Again")),
    "purged commit": (2, "does not serve it", lambda github, incident: github.purge()),
    "expired": (1, "have expired", lambda github, incident: github.clock.advance(days=91)),
    "running target": (1, "has not finished", running_target),
    "broken config": (1, "", quietly(lambda github, _: github.push("main", {MASTER_PATH: f"{KEY}: [\n"}))),
    "broken changelog": (1, "", quietly(lambda github, _: github.push("main", {CHANGELOG_PATH: "- [\n"}))),
    "empty reason": (2, "needs a reason", lambda github, incident: ["--accept-drift", " "]),
}


@pytest.mark.parametrize("case", BAD_INPUT)
def test_bad_input_gets_one_message_and_changes_nothing(repo, github, case):
    (code, words, spoil), incident = BAD_INPUT[case], orphaned_merge(github)
    flags, before = spoil(github, incident) or [], local_state(repo)
    flags = flags if "--pr" in flags else ["--pr", incident.number, *flags]
    result = repo.run("recover", *flags, "--publish", "--format", "json")
    [finding] = result.findings()
    assert result.code == code and words in finding["message"]
    assert (local_state(repo), github.written()) == (before, [])


def test_a_missing_token_or_origin_is_named(repo, github):
    result = repo.run("recover", "--pr", 1, env={"GH_TOKEN": ""})
    assert result.code == 2 and "No GitHub token" in result.err
    repo.git("remote", "remove", "origin")
    assert "no remote named `origin`" in repo.run("recover", "--pr", 1).err
