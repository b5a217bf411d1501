"""The faults that InferenceX's main is known to have are found, and fail nothing."""

import json
import subprocess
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


def moved_commit(history, commit, *parents):
    """The commit's files with the benchmark tree in InferenceX's later folder."""

    def tree_of(lines):
        command, listing = ["git", "-C", history.path, "mktree", "--missing"], "\n".join(lines) + "\n"
        return subprocess.check_output(command, input=listing, text=True).strip()

    lines = history.git("ls-tree", commit).splitlines()
    staying = [line for line in lines if "\t.git" in line]
    inner = tree_of(line for line in lines if line not in staying)
    tree = tree_of([*staying, f"040000 tree {inner}\tinferencex-e2e"])
    return history.git("commit-tree", tree, "-m", "Moved", *(f"-p{parent}" for parent in parents))


@pytest.mark.parametrize("back", range(20))
def test_a_real_merge_has_the_same_findings_with_the_tree_in_a_folder(history, back):
    def judged(base, head):
        result = history.run("validate", "--base", base, "--head", head, "--format", "json")
        text = json.dumps([result.code, result.json["findings"], result.json["plan"]])
        return text.replace("inferencex-e2e/", "").replace(base, "base").replace(head, "head")

    head, base = (history.git("rev-parse", f"HEAD~{n}") for n in (back, back + 1))
    moved_base = moved_commit(history, base)
    assert judged(moved_base, moved_commit(history, head, moved_base)) == judged(base, head)
