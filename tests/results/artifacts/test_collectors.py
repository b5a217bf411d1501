import codecs
import json
import os
from math import nan

import pytest

from sweepgate.scripts import collect_eval_results, collect_results
from tests.support.artifacts import (
    agentic_row,
    batch,
    eval_files,
    eval_metadata,
    eval_result,
    fixed_row,
    write_files,
)
from tests.support.running import run_main


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


def collect(script, output, folder, files, *flags):
    write_files(folder / "in", files)
    result = run_main(script.main, "in", "x", *flags, cwd=folder)
    return result, json.loads((folder / output).read_text(), parse_constant=refuse_constant)


def benchmarks(folder, files):
    return collect(collect_results, "agg_x.json", folder, files)


def evals(folder, files, *flags):
    return collect(collect_eval_results, "agg_eval_x.json", folder, files, *flags)


def with_bom(value):
    return codecs.BOM_UTF8 + json.dumps(value).encode()


@pytest.mark.parametrize("script", [collect_results, collect_eval_results])
def test_a_missing_folder_fails_and_writes_nothing(tmp_path, script):
    result = run_main(script.main, "nowhere", "x", cwd=tmp_path)
    assert (result.code, list(tmp_path.iterdir())) == (1, [])
    assert "nowhere does not exist" in result.err


def test_strays_earlier_aggregates_failed_jobs_and_copies_are_left_out(tmp_path):
    extras = {
        "bmk_a/notes.json": {"note": 1},
        "old/agg_bmk.json": [fixed_row(conc=99)],
        "bmk_b/copy.json": fixed_row(),
        "bmk_agentic_c/c.json": agentic_row(num_requests_successful=0),
    }
    result, rows = benchmarks(tmp_path, {"bmk_a/agg_a.json": fixed_row()} | extras)
    assert (result.code, rows) == (0, [fixed_row()])
    assert all(f"WARNING: in/{name}" in result.err for name in extras)


def test_two_different_results_for_one_point_fail(tmp_path):
    result, _ = benchmarks(
        tmp_path, {"bmk_a/a.json": fixed_row(), "bmk_b/b.json": fixed_row(tput_per_gpu=9.0)}
    )
    assert result.code == 1
    assert "in/bmk_b/b.json: This fixed row is a duplicate of the one in in/bmk_a/a.json" in result.err


def test_a_nan_is_reported_and_never_written(tmp_path):
    result, rows = benchmarks(
        tmp_path, {"a.json": fixed_row(tput_per_gpu=nan), "b.json": fixed_row(power=nan)}
    )
    assert (result.code, rows) == (1, [fixed_row(power=None)])
    assert "`tput_per_gpu` is NaN" in result.err
    assert "`power` is NaN" in result.err


def test_a_nan_score_is_reported_and_never_written(tmp_path):
    result, rows = evals(tmp_path, eval_files("eval_a", eval_result(nan)))
    assert (result.code, rows[0]["score"]) == (1, None)
    assert "`score` is NaN" in result.err


def test_rows_are_sorted_by_identity(tmp_path):
    concs = [128, 4, 64, 8, 1, 32, 2, 16]
    _, rows = benchmarks(
        tmp_path, {f"bmk_{name}/agg.json": fixed_row(conc=c) for name, c in enumerate(concs)}
    )
    assert [row["conc"] for row in rows] == sorted(concs)


def test_a_truncated_benchmark_is_named_and_a_bom_is_read(tmp_path):
    result, rows = benchmarks(tmp_path, {"bmk_a/a.json": '{"hw": "h2', "bmk_b/b.json": with_bom(fixed_row())})
    assert (result.code, rows) == (1, [fixed_row()])
    assert "in/bmk_a/a.json:1: The JSON is cut short." in result.err


def test_a_truncated_eval_is_named_and_a_bom_is_read(tmp_path):
    files = eval_files("eval_a", '{"results"') | eval_files("eval_b", with_bom(eval_result()), conc=8)
    result, rows = evals(tmp_path, files)
    assert (result.code, [row["conc"] for row in rows]) == (1, [8])
    assert "in/eval_a/results_2026-01-01T00-00-00.json:1" in result.err


@pytest.mark.parametrize("metadata", ['{"hw": ', eval_metadata(hw=None)])
def test_bad_metadata_fails_its_artifact_by_name(tmp_path, metadata):
    result, rows = evals(
        tmp_path, eval_files("eval_a") | eval_files("eval_b") | {"eval_a/meta_env.json": metadata}
    )
    assert (result.code, [row["source"].split("/")[1] for row in rows]) == (1, ["eval_b"])
    assert "in/eval_a/meta_env.json" in result.err


def test_the_time_in_the_name_picks_the_result(tmp_path):
    write_files(tmp_path / "in", eval_files("eval_a", eval_result(0.5)) | eval_files("eval_a", day=2))
    os.utime(tmp_path / "in/eval_a/results_2026-01-02T00-00-00.json", (0, 0))
    assert [row["score"] for row in evals(tmp_path, {})[1]] == [0.95]


@pytest.mark.parametrize(
    "result",
    [
        eval_result(filters={"extract_abcd": 0.7}),
        eval_result(filters={"none": 0.7}),
        {"lm_eval_version": "0.4", "results": {"task": {"exact_match,none": 0.7}}},
        {"lm_eval_version": "0.4", "results": {"task": {"acc,none": 0.7}}},
        {"lm_eval_version": "0.4", "results": {"task": {"acc": 0.7}}},
    ],
)
def test_a_tasks_only_metric_is_its_score(tmp_path, result):
    assert evals(tmp_path, eval_files("eval_a", result))[1][0]["score"] == 0.7


def test_a_batched_eval_gives_a_row_for_each_completed_concurrency(tmp_path):
    roles = {"is_multinode": True, "prefill_tp": 4, "decode_dp_attention": True}
    files = {f"eval_a/results_conc{conc}.json": eval_result() for conc in (4, 8, 16)}
    result, rows = evals(
        tmp_path, files | {"eval_a/meta_env.json": eval_metadata(**roles, **batch(4, 8, 16, failed=[8]))}
    )
    assert [(row["conc"], row["hw"], row["isl"]) for row in rows] == [(4, "H200", 8192), (16, "H200", 8192)]
    assert rows[0]["dp_attention"] == "prefill=false,decode=true"
    assert result.out.startswith("### Multi-Node Eval Results")
    assert result.out.count("95.00% ±0.60%") == 6


def test_the_table_can_be_ordered_by_hardware_and_keeps_text_as_text(tmp_path):
    files = eval_files("eval_a", hw="mi355x", infmax_model_prefix="a") | eval_files("eval_b", model="<b>|x")
    table = evals(tmp_path, files, "hw")[0].out
    assert table.index("H200") < table.index("MI355X")
    assert "&lt;b&gt;\\|x" in table


def test_names_that_eval_metadata_omits_are_unknown(tmp_path):
    files = {"meta_env.json": {"hw": "h100", "conc": 4}, "results.json": eval_result()}
    result, [row] = evals(tmp_path, files)
    assert (result.code, row["framework"], row["precision"], row["tp"]) == (0, "unknown", "unknown", 1)
