import gzip
import json
import re

import pytest

from sweepgate.plan.model import points_in, rows_in
from sweepgate.results.run import open_folder
from tests.support.running import run_task
from tests.support.sample_runs import write_samples

pytestmark = pytest.mark.corpus


@pytest.mark.parametrize(
    ("name", "fixed", "agentic", "cause"),
    [
        ("kimi27-agentic", 0, 5, None),
        ("dsr1-agentic-early", 0, 24, "Its raw output|requests failed|The replay stopped"),
        ("kimi25-raw-pairs", 2, 0, "`run-stats` artifact is missing"),
        ("legacy-full-1k1k", 483, 0, "`run-stats` artifact is missing"),
        ("legacy-small-run", 8, 0, "Only 36 of 376 jobs succeeded"),
        ("minimax-multinode-raw", 0, 0, "Raw benchmark output"),
    ],
)
def test_each_real_set_gives_its_rows_and_only_its_true_fault(corpus, tmp_path, name, fixed, agentic, cause):
    result = run_task("artifacts", "--dir", corpus / "results" / name, "--format", "json", cwd=tmp_path)
    assert (result.code, result.json["rows"]) == (
        int(bool(cause)),
        {"fixed": fixed, "agentic": agentic, "eval": 0},
    )
    assert all(re.search(cause, finding["message"]) for finding in result.findings("error"))


def test_samples_of_real_plans_cover_them_exactly(corpus, tmp_path):
    with gzip.open(corpus / "expected" / "plans.jsonl.gz") as lines:
        plans = [plan for line in lines if (plan := json.loads(line).get("plan")) and rows_in(plan)]
    assert len(plans) > 100
    for index, plan in enumerate(plans):
        write_samples(plan, tmp_path / str(index))
        assert open_folder(tmp_path / str(index), None, points_in(plan, "plan")).findings == []
