"""The work follows the change, not the size of the repository. Times are the benchmark's business."""

from collections import Counter

import pytest

from sweepgate.core import yaml
from tests.bench.generated import ADDED, generated_repository
from tests.support.repos import Repo
from tests.support.samples import CHANGELOG_PATH, MASTER_PATH


@pytest.fixture
def parsed(monkeypatch):
    """How many pieces of each file are parsed."""
    paths, build = Counter(), yaml.build_document

    def counting(text, path, first_line):
        paths[path] += 1
        return build(text, path, first_line)

    monkeypatch.setattr(yaml, "build_document", counting)
    return paths


def test_only_the_changed_configs_and_new_entries_are_parsed(tmp_path, parsed):
    repo = Repo(generated_repository(tmp_path, 1))
    assert repo.run("plan", "--base", "HEAD~1", "--head", "HEAD").code == 0
    assert (parsed[MASTER_PATH], parsed[CHANGELOG_PATH]) == (ADDED, ADDED)
    parsed.clear()
    assert repo.run("validate", "--base", "HEAD~1", "--head", "HEAD").code == 0
    assert parsed[CHANGELOG_PATH] == ADDED
    assert parsed[MASTER_PATH] <= 2 * ADDED
