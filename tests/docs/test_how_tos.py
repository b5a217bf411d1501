"""The how-tos and the tutorial, typed as they stand. The tutorial's real sweeps are in test_real_model.py."""

import re

import pytest

from sweepgate.sweep.ci.carrying import COMMENT_MARKER
from tests.support.carrying import recipe_path, recipes_config
from tests.support.handover import COMMAND, LABEL, stored
from tests.support.pages import Page, assert_shows
from tests.support.sweeps import Bench, own_repo


@pytest.fixture
def own(tmp_path):
    return own_repo(tmp_path / "own")


def test_the_tutorial_up_to_its_sweeps(own):
    Page("docs/tutorial.md").follow(own, "1.", "3.", "4.")


def test_contributing_a_change(own):
    page = Page("docs/contributing.md")
    page.follow(own, "1.", "2.", "Bump", "Retire")
    validated, _ = page.follow(own, "3.")
    assert "jobs for 2 configs" in validated.out


@pytest.mark.slow
def test_adding_a_model(own, tmp_path):
    page, bench = Page("docs/own-model.md"), Bench(own, tmp_path)
    label, config, names = (block.partition("\n")[2] for block in page.blocks("yaml")[:3])
    own.replace("configs/runners.yaml", "\nlabels:\n", f"\n{label}")
    own.write({"configs/laptop-master.yaml": config})
    own.append("configs/sweepgate.yaml", names)
    page.follow(own, "3.")

    # Small programs stand in for the server and its clients.
    sweep, *rest = page.commands("5.")
    sweep.line += f" --tools {bench.tools} --model-path {bench.model}"
    assert [command.run(own, bench.env).code for command in (sweep, *rest)] == [0, 0, 0, 0]
    assert "My laptop" in own.read("site/index.html")
    _, validated = page.follow(own, "6.")
    assert re.findall(r"\[([a-z-]+)\]$", validated.out, re.MULTILINE) == ["deprecated", "new-family"]


def force_push_after_a_sweep(github):
    actions = github.simulate()
    pull = github.propose(labels=[LABEL])
    github.clock.advance(hours=3)
    github.comment(pull.number, COMMAND)
    github.push("main", {"README.md": "Benchmarks\n"})
    github.rebase(pull.branch)
    actions.gpu_jobs.clear()
    return actions, pull


@pytest.mark.slow
def test_a_force_pushed_pull_request(repo, github):
    actions, _ = force_push_after_a_sweep(github)
    page = Page("docs/how-to/force-pushed.md")
    page.follow(repo, "1.", code=1)
    page.follow(repo, "2.", "3.")
    assert (actions.gpu_jobs, stored(actions, "latest")) == ([], 7)


@pytest.mark.slow
def test_results_that_never_landed(repo, github):
    actions, pull = force_push_after_a_sweep(github)
    github.merge(pull.number)
    github.clock.advance(hours=1)
    page = Page("docs/how-to/results-never-landed.md")
    page.follow(repo, "1.", code=1)
    page.follow(repo, "2.", "3.", "4.")
    assert (actions.gpu_jobs, stored(actions, "latest")) == ([], 7)


@pytest.mark.slow
def test_one_point_that_failed(repo, github):
    actions = github.simulate()
    actions.forced = {"multi-node * conc3": "failure"}
    pull = github.propose(recipes_config(4), labels=[LABEL])
    actions.forced, actions.gpu_jobs = {}, []
    github.clock.advance(hours=2)
    repo.git("fetch")
    repo.git("switch", pull.branch)
    page = Page("docs/how-to/one-point-failed.md")
    page.follow(repo, "1.")

    repo.replace(recipe_path(3), "0.9", "0.8")
    page.follow(repo, "2.")
    github.push(pull.branch, {recipe_path(3): repo.read(recipe_path(3))}, "Leave more memory free")
    [comment] = [comment.body for comment in pull.comments if comment.body.startswith(COMMENT_MARKER)]
    assert_shows(page.blocks("text", "3.")[0].splitlines(), comment.replace("\\", ""))

    github.clock.advance(hours=2)
    page.follow(repo, "4.")
    assert (len(actions.gpu_jobs), stored(actions, "latest")) == (1, 4)
