import pytest

from sweepgate.core.change import resolve_change
from sweepgate.core.layout import find_layout
from tests.support import samples
from tests.support.layouts import CHANGELOG, MASTER, RUNNERS, moved
from tests.support.repos import Repo


def tree(folder):
    return [f"{folder}/{path}".lstrip("/") for path in (MASTER, RUNNERS, CHANGELOG)]


@pytest.mark.parametrize(
    ("paths", "folder"),
    [
        (tree(""), ""),
        ([".github/configs/amd-master.yaml"], ""),
        (tree("inferencex-e2e"), "inferencex-e2e"),
        ([*tree("bench"), "README.md"], "bench"),
        (tree("") + tree("example"), ""),
        (tree("") + tree("inferencex-e2e"), "inferencex-e2e"),
        ([MASTER, *tree("bench")], "bench"),
        (tree("one") + tree("two"), None),
        (tree("tests/fixture"), None),
        ([CHANGELOG], None),
        ([], None),
    ],
)
def test_the_tree_is_found_without_a_setting(paths, folder):
    layout = find_layout(paths)
    assert (layout.folder if layout.found else None) == folder


def test_every_file_has_one_tree_path_that_leads_back_to_it():
    paths = [*tree("e2e"), "README.md", "e2e/README.md", ".gitignore", "e2e/.gitignore", "e2e/.gitattributes"]
    paths += [".github/CODEOWNERS", "benchmarks/stale.sh", "e2e-old/x"]
    layout = find_layout(paths)
    in_tree = [layout.tree_path(path) for path in paths]
    assert len(set(in_tree)) == len(paths)
    assert [layout.repository_path(path) for path in in_tree] == paths
    assert {MASTER, ".github/CODEOWNERS", ".gitattributes", "../benchmarks/stale.sh"} <= set(in_tree)


def test_a_move_alone_changes_nothing(tmp_path):
    repo = Repo.create(tmp_path, samples.FILES)
    repo.commit(dict.fromkeys(samples.FILES) | moved(samples.FILES))
    assert resolve_change(repo.checkout(), "HEAD~1", "HEAD").paths == []
    result = repo.run("validate", "--base", "HEAD~1", "--format", "json")
    assert (result.code, result.json["jobs"], result.findings()) == (0, 0, [])


def test_links_lead_out_of_the_tree_and_into_it(tmp_path):
    repo = Repo.create(tmp_path, moved(samples.FILES) | {"common/lib.sh": "shared"})
    (tmp_path / "inferencex-e2e/lib.sh").symlink_to("../common/lib.sh")
    (tmp_path / "log.yaml").symlink_to(f"inferencex-e2e/{CHANGELOG}")
    revision = repo.checkout().working_tree()
    assert revision.read("lib.sh") == b"shared"
    assert revision.real_path("../log.yaml") == CHANGELOG
    assert not revision.exists("common/lib.sh")


@pytest.mark.parametrize("start", [".", "inferencex-e2e"])
def test_findings_and_edits_have_the_repositorys_paths(tmp_path, start):
    repo = Repo.create(tmp_path, moved(samples.FILES))
    master = f"inferencex-e2e/{samples.MASTER_PATH}"
    repo.replace(master, "image: ", "image: newer-")
    here = Repo(tmp_path / start)
    (unswept,) = here.run("validate", "--format", "json").findings(rule="unswept-config")
    assert unswept["path"] == master
    assert here.run("changelog.add").code == 0
    assert f"inferencex-e2e/{CHANGELOG}" in repo.git("diff", "--name-only")
    assert here.run("validate", "--format", "json").json["jobs"] > 0


@pytest.mark.parametrize(
    "task",
    [
        *("validate", "validate --fix", "plan", "matrix", "review", "golden", "changelog.resolve"),
        *("explain --key x", "bump --key x --image a/b:1", "retire --key x", "changelog.add"),
        *("sweep --key x --out run", "gate --base HEAD --head HEAD"),
    ],
)
def test_without_a_tree_nothing_is_checked(tmp_path, task):
    repo = Repo.create(tmp_path, moved(samples.FILES, "too/deep"))
    result = repo.run(*task.split())
    assert (result.code, repo.git("status", "--short")) == (2, "")
    assert "There is no configs/*-master.yaml" in result.err
