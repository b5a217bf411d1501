import pytest

from sweepgate.core.repository_name import repository_name
from sweepgate.core.revision import changed_paths


def test_the_working_tree_is_what_would_be_committed(repo):
    repo.write({'odd "名"\n.txt': "new", "configs/runners.yaml": None, ".gitignore": "skip\n", "skip": "x"})
    (repo.path / "link").symlink_to("benchmarks")
    checkout = repo.checkout()
    tree, before = checkout.working_tree(), checkout.commit("HEAD")
    assert changed_paths(before, tree) == [".gitignore", "configs/runners.yaml", "link", 'odd "名"\n.txt']
    assert tree.entries == checkout.commit(repo.commit()).entries


def test_links_are_followed_only_inside_the_revision(repo):
    for name, target in {"near": "benchmarks", "far": "/etc/hostname", "loop": "loop"}.items():
        (repo.path / name).symlink_to(target)
    tree = repo.checkout().working_tree()
    assert tree.text("near/benchmark_lib.sh") == repo.read("benchmarks/benchmark_lib.sh")
    assert tree.read("far") is tree.read("loop") is tree.read("../repo/near") is None


@pytest.mark.parametrize(
    ("origin", "name"),
    [
        ("git@github.com:some/fork.git", "some/fork"),
        ("https://user:secret@github.com/some/fork/", "some/fork"),
        ("ssh://git@github.com/some/a.b.git", "some/a.b"),
        ("/srv/mirror/bench.git", "acme/bench"),
    ],
)
def test_the_repository_comes_from_origin_or_else_the_changelog(repo, origin, name):
    repo.git("remote", "add", "origin", origin)
    assert repository_name(repo.checkout()) == name
    assert repository_name(repo.checkout(), "given/name") == "given/name"
