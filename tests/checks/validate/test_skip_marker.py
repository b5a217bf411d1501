"""A person's skip-sweep marker makes an unswept change a warning. Ours excuses nothing."""

import pytest

from sweepgate.reuse.commits import commit_message, write_carrier, write_empty_head
from tests.support.samples import MASTER_PATH

MARKER = "[skip-sweep]"


def unswept(repo, message):
    repo.git("switch", "--quiet", "--create", "change")
    repo.replace(MASTER_PATH, "image: ", "image: newer-")
    repo.commit(message=message)


def severity(repo, *flags):
    [finding] = repo.run("validate", "--base", "main", *flags, "--format", "json").findings(
        rule="unswept-config"
    )
    return finding["severity"]


@pytest.mark.parametrize(("message", "expected"), [("Relabel", "error"), (f"Relabel {MARKER}", "warning")])
def test_our_commits_neither_give_nor_hide_the_excuse(repo, message, expected):
    unswept(repo, message)
    checkout = repo.checkout()
    empty = write_empty_head(checkout, checkout.commit("HEAD"), MARKER)
    carrier = write_carrier(checkout, empty, checkout.commit("main"), 7, MARKER)
    assert (severity(repo), severity(repo, "--head", carrier.sha)) == (expected, expected)


def test_our_marker_excuses_nothing_where_a_squash_message_quotes_it(repo):
    checkout = repo.checkout()
    ours = write_empty_head(checkout, checkout.commit("main"), MARKER)
    unswept(repo, f"Relabel (#7)\n\n* Relabel\n\n* {commit_message(ours.sha, checkout)}")
    assert severity(repo) == "error"


def test_the_marker_does_not_speak_for_later_work(repo):
    unswept(repo, f"Relabel {MARKER}")
    repo.replace(MASTER_PATH, "newer-", "newest-")
    assert severity(repo) == "error"
    repo.commit()
    assert severity(repo) == "error"
