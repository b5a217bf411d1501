"""With the configs at hand, each row gets its key, and a sweep is complete if it has every point."""

import json
import shutil

import pytest

from sweepgate.core.change import resolve_change
from sweepgate.plan.build import build_plan
from sweepgate.results.planned import write_swept_configs
from tests.support import samples
from tests.support.artifacts import write_files
from tests.support.changes import AGENTIC, H200, add_entry
from tests.support.repos import Repo
from tests.support.results import changelog, curve, entry, planned
from tests.support.sample_runs import write_samples

KEY = "dsr1-fp8-h200-vllm"


def sweep(repo, folder, *keys, **flags):
    """Commit the change with its entry, and write what its green sweep would upload."""
    add_entry(repo, *keys, **flags)
    base, head = repo.git("rev-parse", "HEAD"), repo.commit()
    plan = build_plan(resolve_change(repo.checkout(), base, head))._replace(base_ref=base, head_ref=head)
    write_samples(plan.to_json(), folder)
    edit_rows(folder, lambda row: row.pop("sample", None))  # so that they rank as measured rows do
    return folder


def edit_rows(folder, edit):
    for file in folder.rglob("*.json"):
        data = json.loads(file.read_text())
        for row in data if isinstance(data, list) else [data]:
            edit(row)
        file.write_text(json.dumps(data))


def ingest(db, repo, folder, run, code=0):
    return db.ingest(folder, "--source-run", run, "--date", f"2026-08-{run:02}", cwd=repo.path, code=code)


def by_config(db):
    joins = "from latest join benchmarks on id = benchmark_id"
    return dict(db.query(f"select config_key, count(*) {joins} group by config_key"))


def add_sibling(repo):
    block = samples.MASTER.partition(f"{AGENTIC}:")[2].partition("\n\n")[0]
    repo.append(samples.MASTER_PATH, f"\n{AGENTIC}-ab:{block.replace('[1, 2]', '[2, 3]')}\n")


def test_siblings_that_were_swept_together_keep_their_points_when_one_is_extended(db, repo, tmp_path):
    add_sibling(repo)
    ingest(db, repo, sweep(repo, tmp_path / "both", f"{AGENTIC}*"), 1)
    assert by_config(db) == {AGENTIC: 3, f"{AGENTIC}-ab": 3}
    repo.replace(samples.MASTER_PATH, "[1, 2]", "[1, 2, 4]")
    ingest(db, repo, sweep(repo, tmp_path / "more", AGENTIC, extra="  append-only: true\n"), 2)
    assert by_config(db) == {AGENTIC: 4, f"{AGENTIC}-ab": 3}


def test_the_points_that_validate_named_are_those_that_leave(sqlite, repo, tmp_path):
    ingest(sqlite, repo, sweep(repo, tmp_path / "wide", H200), 1)
    repo.replace(samples.MASTER_PATH, "[4, 16, 32, 64]", "[16, 32]")
    narrow = sweep(repo, tmp_path / "narrow", H200)
    assert "8k/1k TP8 at concurrency 4, 64." in repo.run("validate", "--base", "HEAD~1").text.replace(
        "\n", " "
    )
    repo.replace(samples.MASTER_PATH, "[16, 32]", "[16, 32, 128]")  # the run's own commit decides
    repo.commit()
    dropped = ingest(sqlite, repo, narrow, 2).json["dropped"]
    assert [(point["sequence"], point["conc"]) for point in dropped] == [("8k/1k", 4), ("8k/1k", 64)]


@pytest.mark.parametrize(("failed", "extra", "left"), [(0, 0, 5), (2, 0, 7), (0, 1, 7)])
def test_a_checkout_that_may_be_behind_the_run_takes_no_point_off(
    sqlite, repo, tmp_path, failed, extra, left
):
    ingest(sqlite, repo, sweep(repo, tmp_path / "wide", H200), 1)
    repo.replace(samples.MASTER_PATH, "[4, 16, 32, 64]", "[16, 32, 64]" if extra else "[16, 32]")
    folder = sweep(repo, tmp_path / "narrow", H200)
    repo.replace(samples.MASTER_PATH, "[16, 32, 64]" if extra else "[16, 32]", "[16, 32]")
    stats = {"run-stats/run_stats.json": {"h200": {"n_success": 5, "total": 5 + failed}}}
    write_files(folder, stats | changelog(entry(config_keys=[H200])))  # of a commit that is not here
    ingest(sqlite, repo, folder, 2)
    assert by_config(sqlite) == {H200: left}


def test_a_fingerprint_that_is_not_ours_costs_no_row_and_no_key(sqlite, repo, tmp_path):
    def refingerprint(row):
        row |= {"recipe_fingerprint": f"{row['conc']:064}"} if "conc" in row else {}

    edit_rows(folder := sweep(repo, tmp_path / "run", H200, AGENTIC), refingerprint)
    assert repo.run("artifacts", "--dir", folder, "--base", "HEAD~1").code == 0
    assert "incomplete-sweep" not in ingest(sqlite, repo, folder, 1).rules()
    assert by_config(sqlite) == {H200: 7, AGENTIC: 3}


def test_replays_that_all_stop_early_are_held_by_their_planned_duration(sqlite, repo, tmp_path):
    def hang(row):
        row.get("request_metrics", {}).get("throughput", {})["duration_seconds"] = 240

    edit_rows(folder := sweep(repo, tmp_path / "run", AGENTIC), hang)
    result = ingest(sqlite, repo, folder, 1, code=1)
    assert {point["reason"] for point in result.json["held"]} == {
        "short-run: The replay stopped after 240 s of the 3,600 s planned."
    }
    assert sqlite.ingest(folder, "--source-run", 1, code=1).json["held"] == result.json["held"]
    assert by_config(sqlite) == {}


@pytest.mark.parametrize(("config", "left"), [((4, 8), [4, 8]), ((4, 8, 32), [2, 4, 8])])
def test_a_plan_outweighs_the_runs_statistics_and_its_attempt(db, run_folder, config, left):
    db.ingest(run_folder(curve(2, 4, 8), files=changelog()), "--source-run", 1)
    stats = {"run-stats/run_stats.json": {"h200": {"n_success": 2, "total": 2 + (len(config) == 2)}}}
    folder = run_folder(curve(4, 8), files=changelog() | stats | planned(KEY, *config))
    result = db.ingest(folder, "--source-run", 2, "--attempt", 4 - len(config))
    assert sorted(conc for _, conc in db.published()) == left
    assert ("incomplete-sweep" in result.rules()) == (32 in config)


def test_a_sweep_of_one_scenario_is_not_complete_for_the_other(sqlite, repo, tmp_path):
    agentic = samples.MASTER.partition("    agentic-coding:")[2].partition("\n\n")[0]
    repo.replace(
        samples.MASTER_PATH, "    fixed-seq-len:", f"    agentic-coding:{agentic}\n    fixed-seq-len:"
    )
    repo.replace(samples.MASTER_PATH, "runner: h200", "runner: cluster:h200-lab")
    ingest(sqlite, repo, first := sweep(repo, tmp_path / "whole", H200), 1)
    second = sweep(repo, tmp_path / "fixed", H200, extra="  scenario-type: [fixed-seq-len]\n")
    shutil.copytree(first / "changelog-metadata", second / "changelog-metadata", dirs_exist_ok=True)
    write_swept_configs(second / "sweep-plan", repo.checkout().commit("HEAD"), [(H200, {})])
    assert (ingest(sqlite, repo, second, 2).json["dropped"], by_config(sqlite)) == ([], {H200: 10})


@pytest.mark.parametrize("with_record", [True, False])
def test_a_point_that_another_pr_added_since_the_sweep_stays(sqlite, repo, tmp_path, with_record):
    early, swept = sweep(repo, tmp_path / "early", H200), repo.git("rev-parse", "HEAD")
    if with_record:
        write_swept_configs(early / "sweep-plan", repo.checkout().commit(swept), [(H200, {})])
    repo.replace(samples.MASTER_PATH, "[4, 16, 32, 64]", "[4, 16, 32, 64, 128]")
    ingest(sqlite, repo, sweep(repo, tmp_path / "other", H200, extra="  append-only: true\n"), 1)
    add_entry(repo, H200)
    write_files(early, changelog(entry(config_keys=[H200]), head=repo.commit()))
    flags = "--source-run", 2, "--commit", swept, "--date", "2026-08-02"
    result = sqlite.ingest(early, *flags, cwd=repo.path)
    assert (result.json["dropped"], by_config(sqlite)) == ([], {H200: 8})
    assert "incomplete-sweep" in result.rules("warning")


def crash_an_eval(folder, *, failed):
    """Of the two that are planned. Returns a copy of the folder as it was."""
    whole = shutil.copytree(folder, folder.with_name("whole"))
    shutil.rmtree(next(folder.glob("eval_tiny*conc32*")))
    aggregate = folder / "eval_results_all/agg_eval_all.json"
    aggregate.write_text(json.dumps([row for row in json.loads(aggregate.read_text()) if row["conc"] != 32]))
    write_files(folder, {"run-stats/run_stats.json": {"h200": {"n_success": 8, "total": 8 + failed}}})
    return whole


def test_a_crashed_eval_holds_its_configs_points_until_it_has_a_score(db, repo, tmp_path):
    whole = crash_an_eval(folder := sweep(repo, tmp_path / "run", H200), failed=1)
    held = ingest(db, repo, folder, 1, code=1).json["held"]
    assert {point["reason"] for point in held} == {
        "eval-artifact: A planned eval at concurrency 32 gave no score."
    }
    assert db.ingest(folder, "--source-run", 1, code=1).json["held"] == held  # with no plan at hand
    assert by_config(db) == {}
    ingest(db, repo, whole, 1)
    assert by_config(db) == {H200: 7}


def test_a_run_in_which_no_job_failed_is_not_held_to_our_choice_of_evals(sqlite, repo, tmp_path):
    crash_an_eval(folder := sweep(repo, tmp_path / "run", H200), failed=0)
    assert ingest(sqlite, repo, folder, 1).json["held"] == []


def test_an_eval_at_another_concurrency_stands_in_for_the_one_that_we_would_plan(sqlite, repo, tmp_path):
    def move(row):
        row |= {"conc": 16} if row.get("conc") == 32 else {}

    folder = sweep(repo, tmp_path / "run", H200)
    for artifact in folder.glob("eval_*"):
        edit_rows(artifact, move)
    write_files(folder, {"run-stats/run_stats.json": {"h200": {"n_success": 9, "total": 10}}})
    assert ingest(sqlite, repo, folder, 1).json["held"] == []


def test_a_retirement_holds_for_a_run_that_is_ingested_after_it(db, repo, run_folder):
    db.ingest(run_folder(curve(32, hw="b200")), "--source-run", 5, "--date", "2026-08-05")
    repo.append(samples.CHANGELOG_PATH, f"\n- {json.dumps(entry(retired=True))}\n")
    result = ingest(db, repo, run_folder(curve(4, 8), files=changelog()), 1)
    assert [point["reason"] for point in result.json["dropped"]] == ["its config is retired"] * 2
    assert db.published() == [("5", 32)]


@pytest.fixture
def inferencex(history, tmp_path):
    history.git("clone", "--quiet", "--shared", ".", str(tmp_path / "inferencex"))
    return Repo(tmp_path / "inferencex")


@pytest.mark.corpus
@pytest.mark.parametrize("in_checkout", [True, False])
def test_a_real_sibling_adds_its_4_points_to_34(sqlite, inferencex, tmp_path, in_checkout):
    where = inferencex if in_checkout else Repo(tmp_path)
    keys = [f"qwen3.5-fp8-b300-sglang-agentic-{ending}" for ending in ("mtp", "power-ab")]
    for run, key in enumerate(keys, 1):
        assert ingest(sqlite, where, sweep(inferencex, tmp_path / key, key), run).json["dropped"] == []
    assert by_config(sqlite) == dict(zip(keys, (34, 4), strict=True))


@pytest.mark.corpus
@pytest.mark.parametrize("in_checkout", [True, False])
def test_a_point_appended_to_one_of_two_real_siblings_makes_25(sqlite, inferencex, tmp_path, in_checkout):
    where, key = inferencex if in_checkout else Repo(tmp_path), "qwen3.5-fp8-h100-sglang-agentic"
    ingest(sqlite, where, sweep(inferencex, tmp_path / "both", f"{key}*"), 1)
    assert len(sqlite.published()) == 24
    before, name, rest = inferencex.read("configs/nvidia-master.yaml").partition(f"\n{key}:")
    inferencex.write({"configs/nvidia-master.yaml": before + name + rest.replace("[1, 2,", "[1, 2, 3,", 1)})
    ingest(sqlite, where, sweep(inferencex, tmp_path / "one", key, extra="  append-only: true\n"), 2)
    assert len(sqlite.published()) == 25
