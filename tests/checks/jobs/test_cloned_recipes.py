"""Recipes that a launcher takes from another repository, of which the user has a clone."""

import pytest

from tests.support.jobs import DISAGG, JOB_RULES
from tests.support.repos import Repo
from tests.support.review import LAUNCHER
from tests.support.samples import MASTER_PATH, RECIPE

URL, NAME = "https://example.org/lab/srt.git", "recipes/upstream/a.yaml"
WRONG = RECIPE.replace("decode_workers: 1", "decode_workers: 3")


@pytest.fixture
def upstream(tmp_path):
    """The recipe is right on `main`, and wrong on the branch `next`."""
    origin = Repo.create(tmp_path / "upstream", {NAME: RECIPE})
    origin.git("switch", "--quiet", "--create", "next")
    origin.commit({NAME: WRONG})
    origin.git("tag", "v2")
    origin.git("switch", "--quiet", "main")
    return origin


@pytest.fixture
def clone(upstream, tmp_path):
    upstream.git("clone", "--quiet", ".", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    clone.git("remote", "set-url", "origin", "git@example.org:Lab/srt")
    return clone


def launch(repo, commands, name=NAME):
    repo.commit({LAUNCHER: f'{commands}\nsrtctl apply -f "$CONFIG_FILE"\n'})
    repo.replace(MASTER_PATH, "recipes/tiny/1p1d.yaml", name)


def run(repo, clone, *args):
    return repo.run(*args, "--format", "json", env={"SWEEPGATE_CLONES": str(clone.path) if clone else ""})


def kinds(repo, clone):
    found = run(repo, clone, "validate", "--base", "HEAD").json["findings"]
    return [(each["severity"], each["rule"]) for each in found if each["rule"] in JOB_RULES]


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (f"git clone {URL} srt", []),
        (f"git clone {URL} srt; cd srt; git checkout HASH; git rev-parse HEAD", [("error", "workers")]),
        (f"git clone {URL} srt; cd srt; git checkout next || exit 1", [("warning", "workers")]),
        (f"git clone --branch v2 --single-branch {URL} srt", [("warning", "workers")]),
    ],
)
def test_the_recipe_is_read_at_the_revision_that_the_launcher_takes(repo, clone, commands, expected):
    launch(repo, commands.replace("HASH", clone.git("rev-parse", "origin/next")))
    assert kinds(repo, clone) == expected


@pytest.mark.parametrize(
    "commands",
    [
        "git clone https://example.org/fork/srt.git srt",
        f'git clone {URL} srt; git checkout "$(cat pin)"',
        f'git clone -b "$(cat pin)" {URL} srt',
        f"git clone {URL} srt; if hostname; then git checkout next; fi",
        f"git clone {URL} srt; git checkout next; git apply ../mend.patch",
        f"git clone {URL} srt; git checkout mine",
    ],
)
def test_a_revision_that_is_not_certain_is_not_read(repo, clone, commands):
    clone.git("branch", "mine")
    launch(repo, commands)
    assert kinds(repo, clone) == [("warning", "recipe-not-found")]


def test_a_recipe_that_the_pinned_commit_lacks_is_an_error(repo, clone):
    launch(repo, f"git clone {URL} srt; git checkout {clone.git('rev-parse', 'HEAD')}", f"{NAME}x")
    assert kinds(repo, clone) == [("error", "missing-script")]


def test_no_answer_is_kept_once_the_clone_changes(repo, clone):
    launch(repo, f"git clone -b next {URL} srt")
    assert kinds(repo, None) == [("warning", "recipe-not-found")]
    assert kinds(repo, clone) == [("warning", "workers")]
    clone.git("update-ref", "refs/remotes/origin/next", "main")
    assert kinds(repo, clone) == []


def test_explain_names_the_commit_that_it_read(repo, clone):
    launch(repo, f"git clone -b next {URL} srt")
    point = run(repo, clone, "explain", "--key", DISAGG).json["points"][0]
    assert point["recipe"] == f"lab/srt@{clone.git('rev-parse', 'origin/next')[:9]}:{NAME}"


def test_a_folder_that_is_no_clone_is_refused(repo, upstream):
    done = run(repo, upstream, "validate", "--base", "HEAD")
    assert done.code == 2
    assert "SWEEPGATE_CLONES" in done.text
