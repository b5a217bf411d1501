import pytest

from tests.support import samples
from tests.support.github import KEY
from tests.support.handover import (
    COMMAND,
    GATE_ONLY,
    LABEL,
    ROWS,
    SCRIPT,
    append_to_main,
    commands_on,
    edit_script,
    local_state,
    swept,
    task,
)


def refusal(repo, pull, cause):
    """The remedy for the one reason why the answer is no."""
    result = task(repo, "status", pull.number)
    assert (result.code, result.json["reusable"], result.json["causes"]) == (1, False, [cause])
    assert result.json["cause"] == cause
    return result.findings("error")[0]["fix"]


def test_a_ready_pull_is_reusable_and_nothing_is_written(repo, github):
    pull, run = swept(github)
    before = local_state(repo)
    result = task(repo, "status", pull.number)
    assert (result.code, result.json["reusable"], result.json["cause"]) == (0, True, None)
    assert (result.json["source"]["run"], result.json["rows"]) == (run.id, ROWS)
    assert (github.written(), local_state(repo)) == ([], before)
    assert len(github.requests) <= 8 + len(run.artifacts)


def test_no_comment(repo, github):
    pull, run = swept(github, authorized=False)
    assert f"{COMMAND} {run.id}" in refusal(repo, pull, "not-authorized")


def test_no_label(repo, github):
    pull, _ = swept(github, labels=())
    assert "[skip-sweep]" in refusal(repo, pull, "no-label")


def test_orphaned_source(repo, github):
    pull, _ = swept(github)
    github.rebase(pull.branch)
    assert "--attach --publish" in refusal(repo, pull, "orphaned-source")


def test_green_runs_without_artifacts_point_at_the_failed_run_that_has_them(repo, github):
    pull, run = swept(github, conclusion="failure")
    github.add_sweep(pull, **GATE_ONLY)
    assert f"{COMMAND} {run.id}" in refusal(repo, pull, "no-artifacts")


@pytest.mark.slow
def test_a_score_under_its_threshold(repo, github):
    refusal(repo, swept(github, score=0.5)[0], "artifacts-rejected")


def test_a_script_that_the_pull_changed_after_its_sweep(repo, github):
    pull, _ = swept(github)
    edit_script(github, pull.branch)
    refusal(repo, pull, "execution-changed")


def test_a_skip_marker_in_a_commit(repo, github):
    pull, _ = swept(github)
    github.push(pull.branch, {"README.md": "Hello"}, "Docs [skip ci]")
    assert "sweepgate merge" in refusal(repo, pull, "skip-marker")


def test_conflicts(repo, github):
    pull, _ = swept(github)
    append_to_main(github)
    assert "sweepgate merge" in refusal(repo, pull, "changelog-conflict")
    github.push("main", {"README.md": "Theirs"})
    github.push(pull.branch, {"README.md": "Ours"})
    assert "Do not rebase" in refusal(repo, pull, "conflict")


@pytest.mark.slow
def test_drift_expiry_and_a_placeholder_only_warn(repo, github):
    files = github.image_update(1) | {samples.CHANGELOG_PATH: f"{samples.CHANGELOG}\n{samples.entry(KEY)}"}
    pull, _ = swept(github, files=files)
    edit_script(github, "main")
    github.clock.advance(days=80)
    result = task(repo, "status", pull.number)
    assert (result.code, result.json["reusable"], result.json["execution"]["verdict"]) == (0, True, "drift")
    assert result.rules("warning") == ["unmapped-name", "expiring-results", "changelog-link"]
    assert [finding["path"] for finding in result.findings("human")] == [SCRIPT]


@pytest.mark.slow
def test_artifacts_that_cannot_be_read_are_not_a_yes(repo, github):
    pull, _ = swept(github)
    github.faults.fail("download_artifact", times=9)
    result = task(repo, "status", pull.number)
    assert (result.code, result.json["reusable"], result.json["cause"]) == (2, False, "not-verified")


@pytest.mark.slow
def test_publish_sets_the_commit_status(repo, github):
    pull, _ = swept(github, authorized=False)
    task(repo, "status", pull.number, "--publish")
    assert github.statuses[pull.head]["sweepgate/reuse"]["state"] == "failure"
    github.comment(pull.number, COMMAND)
    assert repo.run("status", "--pr", pull.number, "--publish").out.count("Yes: ") == 1
    assert github.statuses[pull.head]["sweepgate/reuse"]["state"] == "success"


def test_a_pull_without_entries_has_nothing_to_lose(repo, github):
    pull = github.propose({"README.md": "Hello"})
    result = task(repo, "status", pull.number, "--publish")
    assert (result.code, result.json["cause"]) == (0, "no-entries")
    assert github.statuses[pull.head]["sweepgate/reuse"]["state"] == "success"


@pytest.mark.parametrize("state", ["merged", "closed", "fork"])
def test_only_an_open_pull_of_this_repository_is_judged(repo, github, state):
    pull = github.propose(labels=[LABEL], fork="stranger/bench" if state == "fork" else None)
    if state != "fork":
        (github.merge if state == "merged" else github.close)(pull.number)
    result = task(repo, "status", pull.number)
    assert result.code == 1 and state in result.findings("error")[0]["message"]


def test_attach_brings_an_orphan_back_without_a_gpu_job(repo, github):
    pull, run = swept(github, authorized=False)
    head = github.rebase(pull.branch)
    simulation = github.simulate()
    assert task(repo, "status", pull.number, "--attach").json["carrier"] and not github.written()
    result = task(repo, "status", pull.number, "--attach", "--publish")
    assert (result.code, result.json["reusable"], simulation.gpu_jobs) == (0, True, [])
    assert github.written() == ["create_comment", "push", "create_status"]
    assert repo.git("rev-parse", f"{pull.head}^@").split() == [head, run.sha]
    assert commands_on(pull) == [f"{COMMAND} {run.id}"]


@pytest.mark.slow
def test_attaching_an_orphan_from_a_newer_main_reverts_nothing(repo, github):
    old_main, files = github.main, github.image_update(101)
    github.push("main", {"README.md": "Newer"})
    pull, _ = swept(github, files=files)
    github.push(pull.branch, files, onto=old_main)
    assert task(repo, "status", pull.number, "--attach", "--publish").code == 0
    assert github.read("README.md", github.merge(pull.number)) == "Newer"


@pytest.mark.slow
def test_an_orphan_that_ran_something_else_is_not_attached(repo, github):
    pull, _ = swept(github)
    edit_script(github, pull.branch)
    github.rebase(pull.branch)
    result = task(repo, "status", pull.number, "--attach", "--publish")
    assert result.code == 1 and github.written() == ["create_status"]
    assert "Sweep the PR again" in result.findings(rule="orphaned-source")[0]["fix"]


def downloads(github):
    return sum(request.operation == "download_artifact" for request in github.requests)


@pytest.mark.parametrize("score", [0.96, pytest.param(0.5, marks=pytest.mark.slow)])
def test_a_verdict_on_unchanged_artifacts_is_not_bought_twice(repo, github, tmp_path, score):
    pull, _ = swept(github, score=score)
    first, bought = task(repo, "status", pull.number, "--publish"), downloads(github)
    assert task(repo, "status", pull.number).json == first.json

    github.push(pull.branch, {"README.md": "Hello"})
    fresh_runner = {"SWEEPGATE_CACHE_DIR": str(tmp_path / "empty")}
    again = repo.run("status", "--pr", pull.number, "--publish", "--format", "json", env=fresh_runner)
    assert (again.code, again.json["causes"], again.json["rows"]) == (first.code, first.json["causes"], ROWS)
    assert downloads(github) == bought > 0


@pytest.mark.slow
@pytest.mark.parametrize("change", ["upload", "threshold"])
def test_a_new_upload_or_threshold_is_judged_anew(repo, github, change):
    pull, run = swept(github)
    assert task(repo, "status", pull.number, "--publish").code == 0
    if change == "upload":
        github.runs.upload(run, "results_bmk", {"agg_bmk.json": "{"})
    else:
        github.push("main", {"utils/evals/thresholds.yaml": "default: {gsm8k: 0.99}\n"})
    assert task(repo, "status", pull.number, "--publish").json["causes"] == ["artifacts-rejected"]
