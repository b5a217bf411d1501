"""The hand-over on a tree as InferenceX has it today: in a folder, with recipes, and with videos."""

import pytest

from tests.support import samples
from tests.support.actions import logs_of_failures
from tests.support.github import hosting
from tests.support.handover import stored, sweep, task
from tests.support.layouts import (
    CHANGELOG,
    FIXED,
    FIXED_RECIPE,
    MASTER,
    VIDEO,
    current_repo,
    moved,
)
from tests.support.procedures import adopt, simulate

VIDEOS = {"h3-results-1-1-abc": {"clip.mp4": "frames"}, "video-sweep-manifest": {"matrix.json": "[]"}}


@pytest.fixture
def today(tmp_path):
    with hosting(current_repo(tmp_path / "source").path.parent, tmp_path / "origin.git") as github:
        adopt(github, "pin")
        yield github, github.clone(tmp_path / "clone")


def propose(github, *keys, files=None, **entry):
    changelog = f"{github.read(CHANGELOG)}\n{samples.entry(*keys, link=101, **entry)}"
    return github.propose(moved({CHANGELOG: changelog, **(files or {})}))


@pytest.mark.slow
def test_a_lost_image_bump_goes_from_audit_to_rows(today):
    github, repo = today
    pull = propose(github, FIXED, files={MASTER: github.read(MASTER).replace("image: ", "image: new", 1)})
    sweep(github, pull)
    actions = simulate(github, "pin")
    github.merge(pull.number)
    github.clock.advance(hours=1)
    [loss] = repo.run("audit", "--format", "json").json["lost"]
    result = repo.run(*loss["command"].split()[1:], "--publish", "--format", "json")
    assert result.code == 0, (result.findings(), logs_of_failures(*github.runs))
    assert (result.json["execution"]["verdict"], actions.gpu_jobs) == ("same", [])
    assert stored(actions, "benchmarks") == result.json["rows"]["fixed"] > 0


def test_a_recipe_edited_after_the_pinned_sweep_is_a_no(today):
    github, repo = today
    pull = propose(github, FIXED)
    github.comment(pull.number, f"/use {sweep(github, pull).id}")
    assert task(repo, "status", pull.number).json["causes"] == []
    recipe = github.read(FIXED_RECIPE).replace("args:\n", "args:\n        disable-radix-cache: false\n", 1)
    github.push(pull.branch, moved({FIXED_RECIPE: recipe}))
    assert task(repo, "status", pull.number).json["causes"] == ["execution-changed"]


@pytest.mark.parametrize(
    ("artifacts", "check", "causes"),
    [
        (VIDEOS, "success", []),
        pytest.param(VIDEOS, "failure", ["artifacts-rejected"], marks=pytest.mark.slow),
        pytest.param(
            {"results_bmk": {"a.json": "[]"}}, "success", ["artifacts-rejected"], marks=pytest.mark.slow
        ),
    ],
)
def test_videos_go_by_the_sweeps_own_check_and_are_said_to_be_unchecked(today, artifacts, check, causes):
    github, repo = today
    pull = propose(github, VIDEO, extra="  scenario-type: [video-generation]\n")
    run = github.add_sweep(pull, artifacts=artifacts, jobs={"validate-video-results": check})
    github.comment(pull.number, f"/use {run.id}")
    result = task(repo, "status", pull.number)
    assert (result.json["causes"], result.code) == (causes, 1 if causes else 0)
    assert "video-results" in result.rules("warning")
    assert "download_artifact" not in [request.operation for request in github.requests]
