import pytest

from sweepgate.cli.standin.state import STRANGER, WRITER
from sweepgate.core.github.errors import Rejected
from tests.support import samples


def squash(client, pull, head=None):
    return client.squash_merge(pull.number, head_sha=head or pull.head, title="Title", message="Body")


def test_a_real_push_moves_the_pr_and_its_ref(repo, github):
    repo.commit({"a.txt": "1"})
    repo.git("push", "origin", "HEAD:refs/heads/topic")
    number = github.client().create_pull(head="topic", base="main", title="T", body="").number
    second = repo.commit({"a.txt": "2"})
    repo.git("push", "origin", "HEAD:refs/heads/topic")

    pull = github.client().pull(number)

    assert (pull.head.sha, pull.commits, pull.changed_files) == (second, 2, 1)
    assert repo.git("ls-remote", "origin", f"refs/pull/{number}/head").startswith(second)
    assert github.written() == ["push", "create_pull", "push"]


def test_pull_refs_are_read_only(repo, github):
    pull = github.propose()
    repo.git("push", "--force", "origin", f"HEAD:refs/pull/{pull.number}/head", check=False)
    assert repo.git("ls-remote", "origin", f"refs/pull/{pull.number}/head").startswith(pull.head)


def test_an_orphan_is_fetchable_by_sha_until_it_is_purged(repo, github, tmp_path):
    pull = github.propose()
    orphan = pull.head
    github.rebase(pull.branch)
    client = github.client()

    assert orphan not in client.pull_commits(client.pull(pull.number))
    repo.git("fetch", "origin", orphan)

    github.purge()
    fresh = github.clone(tmp_path / "fresh")
    with pytest.raises(AssertionError, match="not our ref"):
        fresh.git("fetch", "origin", orphan)


def test_a_squash_merge_keeps_both_sides(repo, github):
    pull = github.propose()
    moved = github.push("main", {"other.txt": "x"})

    sha = squash(github.client(), pull)

    repo.git("pull", "--quiet", "origin", "main")
    assert repo.git("log", "-1", "--format=%H %P %B") == f"{sha} {moved} Title\n\nBody"
    assert repo.read("other.txt") == "x"
    assert f"pull/{pull.number}" in repo.read(samples.CHANGELOG_PATH)
    merged = github.client().pull(pull.number)
    assert (merged.merged, merged.merge_commit_sha, merged.commits) == (True, sha, 1)


def test_the_default_squash_message_quotes_the_commits(github):
    pull = github.propose()
    github.push(pull.branch, {"a": "1"}, "Tidy [skip ci]")
    assert "* Tidy [skip ci]" in github.remote.message(github.merge(pull.number))


def test_merges_are_refused_as_github_refuses_them(github):
    first, second = github.propose(), github.propose()

    def status(login, pull, head=None):
        with pytest.raises(Rejected) as refusal:
            squash(github.client(login), pull, head)
        return refusal.value.status

    assert status(WRITER, first, head=second.head) == 409
    assert status(STRANGER, first) == 403
    github.protected = True
    assert github.client().pull(first.number).mergeable_state == "blocked"
    assert status(WRITER, first) == 405
    squash(github.client(), first)
    github.protected = False
    assert github.client().pull(second.number).mergeable is False
    assert status(WRITER, second) == 405
    assert github.written() == ["merge_pull"]


def test_the_commit_index_can_lag(github):
    github.index_lag = 40
    pull = github.propose()
    sha = github.merge(pull.number)
    assert github.client().pulls_with_commit(sha) == []
    github.clock.sleep(40)
    assert [found.number for found in github.client().pulls_with_commit(sha)] == [pull.number]


@pytest.mark.parametrize(("fault", "lands"), [("fail", False), ("lose_reply", True)])
def test_a_push_can_fail_on_either_side_of_landing(repo, github, fault, lands):
    getattr(github.faults, fault)("push", skip=1)
    sha = repo.commit({"a": "1"})
    repo.git("push", "origin", "HEAD:refs/heads/first")

    with pytest.raises(AssertionError):
        repo.git("push", "origin", "HEAD:refs/heads/second")

    assert github.tip("second") == (sha if lands else None)
    repo.git("push", "origin", "HEAD:refs/heads/second")
    assert [write.target for write in github.written("push")] == ["first", "second"]


def test_a_run_is_in_progress_until_time_passes(github):
    run = github.add_sweep(github.propose(), seconds=60)
    client = github.client()
    assert not any(check.finished for check in client.check_runs(run.sha))
    github.clock.sleep(60)
    assert client.run(run.id).succeeded
