"""The faults that InferenceX's main is known to have are found, and fail nothing."""

from collections import Counter

import pytest

pytestmark = pytest.mark.corpus
NO_CHANGE = ("--base", "HEAD", "--head", "HEAD", "--notes", "--format", "json")


def test_validate_notes_the_faults_of_the_real_main(history):
    result = history.run("validate", *NO_CHANGE)
    found = Counter(result.rules("note"))
    assert result.code == 0
    assert [found[rule] for rule in ("unknown-runner", "twin-points", "changelog-link", "thresholds")] == [
        8,
        1,
        2,
        4,
    ]


def test_review_notes_the_faults_of_the_real_main(history):
    result = history.run("review", *NO_CHANGE)
    assert result.code == 0
    assert (
        len(
            {
                finding["message"].rpartition(", but ")[2]
                for finding in result.findings("note", "recipe-image")
            }
        )
        == 2
    )
    (stale,) = result.findings("note", "router-version")
    assert "1.2.0.dev20260426" in stale["message"]
