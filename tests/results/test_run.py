"""Every task that reads a run gives the same verdict on it."""

import pytest

from sweepgate.core.change import resolve_change
from sweepgate.plan.build import build_plan
from sweepgate.results.run import open_folder
from tests.support import samples
from tests.support.artifacts import agentic_row, eval_files, eval_result, fixed_row
from tests.support.results import changelog, curve, entry
from tests.support.running import run_task
from tests.support.sample_runs import write_samples


def artifacts(folder):
    return run_task("artifacts", "--dir", folder, "--format", "json", cwd=folder.parent)


def test_an_unknown_model_and_hardware_are_stored_under_their_own_names_and_reported(db, run_folder):
    folder = run_folder(curve(4, infmax_model_prefix="novel", model="acme/Novel", hw="cluster:tpu9-lab"))
    checked, stored = artifacts(folder), db.ingest(folder)
    assert (checked.code, checked.rules()) == (0, ["unmapped-name"] * 2)
    assert stored.findings(rule="unmapped-name") == checked.findings()
    assert (stored.json["skipped"], stored.json["unmapped"]["models"]) == ({}, ["novel"])
    assert db.query("select model, hardware from configs") == [("novel", "tpu9")]
    assert db.run("report", "--out", "site").json["points"] == 1
    assert [point["result"] for point in db.run("compare", "--dir", folder).json["points"]] == ["same"]


def test_a_new_prefix_on_a_known_checkpoint_leaves_that_models_curve_alone(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4, 8)), "--source-run", 1)
    tuned = curve(16, infmax_model_prefix="tuned", model="deepseek-ai/DeepSeek-R1-0528")
    sqlite.ingest(run_folder(tuned), "--source-run", 2)
    assert sorted(sqlite.published()) == [("1", 4), ("1", 8), ("2", 16)]


def dataset(name):
    return {"source_type": "public_dataset", "hf_dataset_name": f"acme/{name}"}


@pytest.mark.parametrize(
    ("agentic", "files"),
    [
        ([], changelog(entry(append_only=True), entry())),
        ([], changelog(entry(append_only="perhaps"))),
        ([], changelog(entry(evals_only=True))),
        ([agentic_row(conc=1, dataset=dataset("a")), agentic_row(conc=2, dataset=dataset("b"))], {}),
    ],
)
def test_what_ingest_refuses_the_artifacts_task_rejects_in_the_same_words(sqlite, run_folder, agentic, files):
    folder = run_folder(curve(4), agentic, files=files)
    refusal = sqlite.run("ingest", "--dir", folder).findings("error")
    assert refusal == artifacts(folder).findings("error") != []


def test_a_row_that_ingest_skips_fails_the_artifacts_task(sqlite, run_folder):
    folder = run_folder([*curve(4), fixed_row(conc=8, tp=2**20, pp=2**20)])
    assert sqlite.ingest(folder, code=1).json["skipped"] == {"invalid row": 1}
    assert set(artifacts(folder).rules("error")) == {"result-row"}


def test_a_row_that_says_sample_in_quotes_is_no_measurement(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4, sample="true")))
    assert sqlite.column("select sample from runs") == [True]


def test_each_eval_has_a_verdict_on_the_lower_of_its_scores(run_folder):
    result = eval_result(filters={"strict-match": 0.99, "flexible-extract": 0.5})
    [verdict] = open_folder(run_folder(files=eval_files("eval_a", result)), None).verdicts
    assert (verdict.point.task, verdict.score, verdict.passed) == ("gsm8k", 0.5, False)


def test_results_get_their_config_keys_from_the_plan(repo, tmp_path):
    repo.append(samples.CHANGELOG_PATH, "\n" + samples.entry("tiny-*"))
    plan = build_plan(resolve_change(repo.checkout(), "HEAD"))
    write_samples(plan.to_json(), tmp_path / "run")
    run = open_folder(tmp_path / "run", None, plan.points)
    found = [(result.point.key, result.point.conc) for result in (*run.measurements, *run.scores)]
    assert sorted(found) == sorted((point.key, point.conc) for point in plan.points)
    assert {result.point.key for result in open_folder(tmp_path / "run", None).measurements} == {""}
