import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.revision import changed_paths
from sweepgate.reuse.commits import parents_of, tree_of, tree_with, write_carrier, write_commit
from sweepgate.reuse.origin import Origin
from tests.support.handover import local_state
from tests.support.samples import CHANGELOG_PATH

EDITS = st.lists(
    st.tuples(st.sampled_from([CHANGELOG_PATH, "a b/é.sh", "x,y"]), st.binary(max_size=20)), max_size=2
)


@settings(max_examples=12)
@given(on_main=EDITS, on_source=EDITS, addition=st.binary(min_size=1, max_size=20), fork=st.integers(0, 2))
def test_a_carrier_adds_the_source_to_a_pull_and_nothing_to_its_diff(
    repo, on_main, on_source, addition, fork
):
    checkout, before = repo.checkout(), local_state(repo)

    def history(start, edits):
        commits = [start]
        for path, content in edits:
            tree = tree_with(checkout, tree_of(commits[-1]), path, content)
            commits.append(write_commit(checkout, tree, [commits[-1]], f"Edit {path} after {start.sha}"))
        return commits

    mains = history(checkout.commit("HEAD"), on_main)
    main, source = mains[-1], history(mains[fork % len(mains)], [*on_source, ("swept", b"")])[-1]
    changelog = main.read(CHANGELOG_PATH) + addition
    recovery = history(main, [(CHANGELOG_PATH, changelog)])[-1]

    carrier = write_carrier(checkout, recovery, source, 7, "[skip-sweep]")

    assert parents_of(carrier) == [recovery.sha, source.sha]
    assert source.sha in repo.git("rev-list", f"{main.sha}..{carrier.sha}")
    assert changed_paths(checkout.merge_base(main, carrier), carrier) == [CHANGELOG_PATH]
    assert carrier.read(CHANGELOG_PATH) == changelog
    assert local_state(repo) == before
    checkout.close()


def test_a_clone_with_no_identity_or_with_line_end_filters_can_commit(repo, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    repo.append(".git/config", "[user]\nuseConfigOnly = true\n[core]\nautocrlf = true\n")
    checkout = repo.checkout()
    tree = tree_with(checkout, "HEAD^{tree}", "file", b"one\r\n")
    commit = write_commit(checkout, tree, [checkout.commit("HEAD")], "Add")
    assert commit.read("file") == b"one\r\n"
    assert repo.git("log", "-1", "--format=%an", commit.sha) == "sweepgate"


def test_an_orphan_is_fetched_by_its_sha_and_no_ref_moves(repo, github):
    pull = github.propose()
    orphan, before = pull.head, local_state(repo)
    github.rebase(pull.branch)
    repo.append(".git/config", "[protocol]\nversion = 0\n")
    origin = Origin(repo.checkout())
    assert origin.commit(orphan, "The source").sha == orphan
    assert origin.branch(pull.branch).sha == pull.head
    assert local_state(repo) == before
    with pytest.raises(CannotCheck, match="does not serve it"):
        origin.commit("--upload-pack=false", "The source")


def test_a_push_never_passes_over_someone_elses(repo, github):
    first = github.push("work", {"a": "1"})
    github.push("work", {"a": "2"})
    origin = Origin(repo.checkout())
    seen = origin.branch("work")
    ours = write_commit(origin.checkout, tree_of(seen), [seen], "Ours")
    github.set_branch("work", first)
    with pytest.raises(Refused, match="Someone else pushed"):
        origin.push(ours, "work", onto=seen)
    assert github.tip("work") == first
