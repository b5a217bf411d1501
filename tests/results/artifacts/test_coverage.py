import json
import shutil

import pytest

from sweepgate.core.change import resolve_change
from sweepgate.plan.build import build_plan
from sweepgate.plan.model import PlanFlags
from tests.support import samples
from tests.support.artifacts import write_files
from tests.support.sample_runs import sample_artifacts, write_samples


@pytest.fixture
def plan(repo):
    repo.write({"configs/sweepgate.yaml": "names: {models: {tiny: Tiny}}"})
    repo.append(samples.CHANGELOG_PATH, "\n" + samples.entry("tiny-*"))
    repo.commit()
    return build_plan(resolve_change(repo.checkout(), "HEAD~1", "HEAD")).to_json()


@pytest.fixture
def run(plan, tmp_path):
    write_samples(plan, tmp_path / "run")
    return tmp_path / "run"


def check(repo, run, *flags):
    return repo.run("artifacts", "--dir", run, "--format", "json", *(flags or ("--base", "HEAD~1")))


def edit_rows(run, edit):
    """Change the aggregate, and drop the fixed-sequence jobs' copies of its rows."""
    for job in run.glob("bmk_tiny*"):
        shutil.rmtree(job)
    path = "results_bmk/agg_bmk.json"
    write_files(run, {path: edit(json.loads((run / path).read_text()))})


def test_samples_cover_every_kind_of_job_and_say_what_they_are(repo, plan, run):
    result = check(repo, run)
    assert (result.findings(), result.json["rows"]) == ([], {"fixed": 11, "agentic": 3, "eval": 4})
    assert result.json["coverage"] == {"planned": 18, "missing": 0}
    uploads = sample_artifacts(plan)
    rows = json.loads(uploads["results_bmk"]["agg_bmk.json"]) + json.loads(
        uploads["eval_results_all"]["agg_eval_all.json"]
    )
    assert [row["sample"] for row in rows] == [True] * 18


def test_a_plan_file_may_ask_for_batched_evals(repo, plan, tmp_path):
    wider = build_plan(resolve_change(repo.checkout(), "HEAD~1", "HEAD"), PlanFlags(all_evals=True)).to_json()
    write_samples(wider, tmp_path / "run")
    result = check(
        repo, tmp_path / "run", "--plan", write_files(tmp_path, {"plan.json": wider}) / "plan.json"
    )
    assert (result.findings(), result.json["rows"]["eval"]) == ([], 9)


def test_a_planned_point_without_a_row_is_named(repo, run):
    edit_rows(run, lambda rows: [row for row in rows if not (row["is_multinode"] and row["conc"] == 8)])
    result = check(repo, run)
    (finding,) = result.findings()
    assert (result.code, finding["rule"], result.json["coverage"]["missing"]) == (1, "missing-point", 1)
    assert "prefill(tp=4) decode(tp=8 ep=8 dp_attention=true) conc=8" in finding["message"]


def test_failed_attempts_do_not_count_once_the_plan_is_covered(repo, run):
    write_files(run, {"run-stats/run_stats.json": {"h200": {"n_success": 1, "total": 20}}})
    assert check(repo, run).findings() == []


def test_rows_of_another_image_do_not_cover_the_plan(repo, run):
    repo.replace(samples.MASTER_PATH, "sglang:v0.5.0", "sglang:v0.6.0")
    result = check(repo, run)
    assert result.rules() == ["missing-point"] * 2 + ["unplanned-row"] * 2
    assert "differs only in its image" in result.findings()[0]["fix"]


@pytest.mark.parametrize("theirs", ["", "f" * 64])
def test_rows_without_our_fingerprints_cover_the_plan(repo, run, theirs):
    edit_rows(
        run, lambda rows: [row | {"recipe_fingerprint": theirs} if "isl" in row else row for row in rows]
    )
    assert check(repo, run).findings() == []


@pytest.mark.parametrize("content", [{"rows": []}, {"single_node": {"1k1k": [3]}, "multi_node": {}}])
def test_a_file_that_is_no_plan_is_refused(repo, run, tmp_path, content):
    result = check(repo, run, "--plan", write_files(tmp_path, {"plan.json": content}) / "plan.json")
    assert result.code == 1
    assert "This is not a plan" in result.findings()[0]["message"]
