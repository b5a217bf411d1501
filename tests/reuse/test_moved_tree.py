"""The hand-over where the benchmark tree is in a folder, where it moves, and where there is none."""

import pytest

from tests.support import samples
from tests.support.actions import logs_of_failures
from tests.support.github import KEY
from tests.support.handover import (
    COMMAND,
    LABEL,
    OTHER_KEY,
    ROWS,
    SCRIPT,
    merge,
    stored,
    swept,
    task,
)
from tests.support.procedures import FOLDER, adopt, move_tree, simulate
from tests.support.repos import Repo
from tests.support.samples import CHANGELOG_PATH

slow = pytest.mark.slow
LOG = f"{FOLDER}/{CHANGELOG_PATH}"


def swept_after_the_move(github, **how):
    """Its entry's link is still a placeholder."""
    files = github.image_update(1) | {CHANGELOG_PATH: f"{samples.CHANGELOG}\n{samples.entry(KEY)}"}
    move_tree(github)
    return swept(github, files={f"{FOLDER}/{path}": text for path, text in files.items()}, **how)


def append_to_main(github):
    text = f"{github.read(CHANGELOG_PATH)}\n{samples.entry(OTHER_KEY, link=900)}"
    github.push("main", {LOG: text}, "Another change [skip ci] (#900)")
    return text


def inside(github, tmp_path):
    return Repo(github.clone(tmp_path / "clone").path / FOLDER)


def test_status_says_no_and_yes_from_inside_the_folder(github, tmp_path):
    pull, _ = swept_after_the_move(github, authorized=False)
    here = inside(github, tmp_path)
    refused = task(here, "status", pull.number, "--publish")
    assert (refused.code, refused.json["causes"], refused.json["rows"]) == (1, ["not-authorized"], ROWS)
    assert refused.findings(rule="changelog-link")[0]["path"] == LOG
    assert github.statuses[pull.head]["sweepgate/reuse"]["state"] == "failure"
    github.comment(pull.number, COMMAND)
    assert task(here, "status", pull.number).json["reusable"]

    script = f"{FOLDER}/{SCRIPT}"
    github.push(pull.branch, {script: github.read(SCRIPT).replace("8888", "8888 --enforce-eager")})
    assert task(here, "status", pull.number).json["causes"] == ["execution-changed"]


@slow
@pytest.mark.parametrize("procedure", ["label", "pin"])
def test_merge_resolves_the_changelog_in_the_folder(github, tmp_path, procedure):
    adopt(github, procedure)
    pull, _ = swept_after_the_move(github, authorized=False)
    changelog, actions = append_to_main(github), simulate(github, procedure)
    result = task(inside(github, tmp_path), "merge", pull.number, "--publish")
    assert result.code == 0, (result.findings("error"), logs_of_failures(*github.runs))
    assert github.read(CHANGELOG_PATH) == f"{changelog}\n{samples.entry(KEY, link=pull.number)}"
    assert (actions.gpu_jobs, stored(actions, "benchmarks")) == ([], 7)


@slow
@pytest.mark.parametrize("procedure", ["label", "pin"])
def test_a_sweep_from_before_the_move_is_still_reused(repo, github, procedure):
    adopt(github, procedure)
    pull, _ = swept(github, labels=[LABEL])
    move_tree(github)
    changelog, actions = append_to_main(github), simulate(github, procedure)
    result = task(repo, "merge", pull.number, "--publish")
    assert (result.code, result.json["execution"]["verdict"]) == (0, "same"), result.findings()
    assert github.read(CHANGELOG_PATH) == f"{changelog}\n{samples.entry(KEY, link=pull.number)}"
    assert not github.remote.checkout.commit(github.main).exists(f"../{CHANGELOG_PATH}")
    assert (actions.gpu_jobs, stored(actions, "benchmarks")) == ([], 7)


@slow
def test_a_recovery_with_a_carrier_resumes_in_the_folder(github, tmp_path):
    adopt(github, "label")
    pull, run = swept_after_the_move(github)
    github.rebase(pull.branch)
    merge(github, pull)
    here, actions = inside(github, tmp_path), simulate(github, "label")
    [loss] = here.run("audit", "--format", "json").json["lost"]
    assert (loss["cause"], loss["source"]["run"]) == ("orphaned-source", run.id)
    assert task(here, "recover", pull.number, "--publish", "--no-merge").code == 0
    append_to_main(github)
    assert task(here, "recover", pull.number, "--publish").code == 0
    assert (actions.gpu_jobs, stored(actions, "benchmarks")) == ([], 7)


@pytest.mark.parametrize("command", ["status", "merge", "recover", "audit"])
def test_without_a_tree_on_main_there_is_no_verdict_and_no_write(repo, github, command):
    pull = github.propose()
    deeper = {f"too/deep/{path}": github.read(path) for path in samples.FILES}
    github.push("main", dict.fromkeys(samples.FILES) | deeper)
    result = repo.run("audit") if command == "audit" else repo.run(command, "--pr", pull.number, "--publish")
    assert (result.code, github.written()) == (2, [])
    assert "no configs/*-master.yaml" in result.err
