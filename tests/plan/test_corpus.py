"""InferenceX's own outputs on its own history, reproduced exactly."""

import gzip
import json

import pytest

from sweepgate.scripts import ci_priority, generate_sweep_configs, process_changelog
from tests.support.repos import Repo
from tests.support.running import run_main

pytestmark = pytest.mark.corpus
SHARES = 4


def cases(corpus, name, total):
    with gzip.open(corpus / "expected" / f"{name}.jsonl.gz") as lines:
        found = [json.loads(line) for line in lines]
    assert len(found) == total
    return found


@pytest.fixture
def clone(history, tmp_path):
    history.git("clone", "--quiet", "--shared", "--no-checkout", ".", str(tmp_path))
    return Repo(tmp_path)


@pytest.mark.parametrize("share", range(SHARES))
def test_plans(corpus, clone, share):
    for case in cases(corpus, "plans", 230)[share::SHARES]:
        clone.git("checkout", "--quiet", case["head"])
        refs = ("--base-ref", case["base"], "--head-ref", case["head"])
        result = run_main(
            process_changelog.main,
            "--changelog-file",
            "perf-changelog.yaml",
            *refs,
            *case["flags"],
            cwd=clone.path,
        )
        assert result.code == 0, result.err
        assert result.json == case["plan"], case["head"]


def test_matrices(corpus, clone):
    for case in cases(corpus, "matrices", 15):
        clone.git("checkout", "--quiet", case["head"])
        assert run_main(generate_sweep_configs.main, *case["args"], cwd=clone.path).json == case["rows"], (
            case["args"]
        )


def test_priorities(corpus, clone):
    for case in cases(corpus, "priorities", 8):
        clone.git("checkout", "--quiet", case["head"])
        result = run_main(ci_priority.main, *case["args"], cwd=clone.path, stdin=json.dumps(case["plan"]))
        assert result.json == case["output"], case["args"]
