import codecs
import json
import os
from math import nan

import pytest

from sweepgate.scripts import collect_eval_results, validate_reusable_sweep_artifacts
from tests.support.artifacts import (
    agentic_row,
    batch,
    eval_files,
    eval_metadata,
    eval_result,
    fixed_row,
    run_files,
    write_files,
    write_large_run,
    write_run,
)
from tests.support.running import run_main, run_script, run_task

JOB = "eval_dsr1_8k1k_fp8_vllm_tp8-ep{}-dpafalse_disagg-false_spec-none_conc32_h200-lab_{}"
AGGREGATE = "eval_results_all/agg_eval_all.json"


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def check(folder):
    return run_task("artifacts", "--dir", folder.name, "--format", "json", cwd=folder.parent)


def messages(result, severity="error"):
    return "\n".join(f"{f['path']}: {f['message']}" for f in result.findings(severity))


def with_evals(folder, files):
    """Write eval artifacts, and the aggregate that the collector makes of them."""
    write_files(folder, files)
    run_main(collect_eval_results.main, folder.name, "all", cwd=folder.parent)
    return write_files(folder, {AGGREGATE: (folder.parent / "agg_eval_all.json").read_bytes()})


def edit_aggregate(folder, edit):
    write_files(folder, {AGGREGATE: edit(json.loads((folder / AGGREGATE).read_text()))})


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_script_prints_the_counts_of_a_sound_run(run):
    write_run(run, [fixed_row(), fixed_row(conc=8)], [agentic_row()], {"eval_server_logs_x/a.json": "{"})
    with_evals(run, eval_files("eval_a"))
    result = run_script("utils/validate_reusable_sweep_artifacts.py", "--artifacts-dir", run)
    counts = "2 fixed-sequence row(s), 1 agentic row(s), 1 eval row(s)"
    assert (result.code, result.out, result.err) == (
        0,
        f"Reusable sweep artifacts validated: {counts}.\n",
        "",
    )


def test_a_purely_agentic_run_needs_no_aggregate_or_statistics(run):
    result = check(write_run(run, agentic=[agentic_row()], files={"agentic_aggregated/summary.json": {}}))
    assert (result.code, result.json["rows"], result.findings()) == (
        0,
        {"fixed": 0, "agentic": 1, "eval": 0},
        [],
    )


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        ("run-stats", "`run-stats` artifact is missing"),
        ("agentic_job0", "the artifact `agentic_job0`, is missing"),
        ("bmk_agentic_job0", "No `bmk_agentic_*` artifact holds this row"),
    ],
)
def test_a_lost_artifact_is_named(run, lost, cause):
    files = run_files([fixed_row()], [agentic_row()])
    result = check(
        write_files(run, {name: data for name, data in files.items() if not name.startswith(lost)})
    )
    assert result.code == 1
    assert cause in messages(result)


def test_a_duplicate_names_both_lines_and_the_fields(run):
    rows = ",\n".join(json.dumps(fixed_row(conc=conc)) for conc in (4, 8, 4))
    result = check(write_run(run, [fixed_row()], files={"results_bmk/agg_bmk.json": f"[\n{rows}\n]"}))
    (finding,) = result.findings()
    assert (finding["rule"], finding["line"], finding["related"][0]["line"]) == ("duplicate-row", 4, 2)
    assert "hw=h200 framework=vllm precision=fp8 isl=8192 osl=1024 tp=8 conc=4" in finding["message"]


@pytest.mark.parametrize("kept", [[0], [1], [0, 1], [1, 0]])
@pytest.mark.parametrize(("second", "severity"), [("32x64", "warning"), ("16x32", "error")])
def test_a_point_that_two_arms_plan_only_warns_unlike_a_retry(run, kept, second, severity):
    rows = [fixed_row(is_multinode=True, prefill_tp=4, conc=32, tput_per_gpu=rate) for rate in (50.0, 51.0)]
    files = {
        "bmk_x_conc16x32_lab_0/agg.json": rows[0],
        f"bmk_x_conc{second}_lab_1/agg.json": rows[1],
        "results_bmk/agg_bmk.json": [rows[index] for index in kept],
        "run-stats/run_stats.json": {"h200": {"n_success": 2, "total": 2}},
    }
    assert {finding["severity"] for finding in check(write_files(run, files)).findings()} == {severity}


def test_a_job_that_the_aggregate_lacks_is_reported(run):
    result = check(write_run(run, [fixed_row()], files={"bmk_late/agg_late.json": fixed_row(conc=64)}))
    assert "bmk_late/agg_late.json: The aggregate lacks this row" in messages(result)


def test_an_aggregate_that_another_tool_rewrote_still_agrees(run):
    rewritten = dict(reversed(fixed_row(tput_per_gpu=50, tp="8").items()))
    files = {"results_bmk/agg_bmk.json": [rewritten]}
    assert check(write_run(run, [fixed_row(tput_per_gpu=50.0)], files=files)).findings() == []


@pytest.mark.parametrize("score", [0.95, 0.10])
def test_a_rerun_replaces_the_older_eval_and_nothing_is_written(run, score):
    older, newer = eval_files(JOB.format(1, 10)), eval_files(JOB.format(1, 1), eval_result(score), day=2)
    before = contents(with_evals(run, older | newer))
    result = check(run)
    assert (result.code, result.json["rows"]["eval"]) == (int(score < 0.9), 1)
    assert [f["path"].split("/")[1] for f in result.findings(rule="eval-rerun")] == [JOB.format(1, 10)]
    assert contents(run) == before


def test_a_truncated_rerun_replaces_nothing(run):
    result = check(with_evals(run, eval_files("eval_old") | eval_files("eval_new", '{"results": {', day=2)))
    assert (result.code, result.json["rows"]["eval"], result.rules()) == (1, 1, ["unreadable-file"])
    assert "eval_new/results_2026-01-02T00-00-00.json: The JSON is cut short." in messages(result)


def test_a_good_rerun_makes_up_for_a_truncated_result(run):
    result = check(with_evals(run, eval_files("eval_old", '{"results": {') | eval_files("eval_new", day=2)))
    assert (result.code, result.rules("warning")) == (0, ["unreadable-file"])


@pytest.mark.parametrize(
    "other",
    [
        eval_files("eval_b", day=2, recipe_fingerprint="abc"),
        eval_files("eval_b", eval_result(0.5, "gpqa_diamond_cot_n_shot"), day=2),
        eval_files(JOB.format(8, 2), day=2),
    ],
    ids=["recipe", "task", "only the name differs"],
)
def test_another_recipe_or_task_is_not_a_rerun(run, other):
    result = check(with_evals(run, eval_files(JOB.format(1, 1), eval_result(0.2)) | other))
    assert (result.json["rows"]["eval"], result.rules()) == (2, ["eval-score"])


def test_a_low_score_that_a_rerun_replaces_is_still_shown(run):
    result = check(with_evals(run, eval_files("eval_a", eval_result(0.2)) | eval_files("eval_b", day=2)))
    assert result.code == 0
    assert "0.2000, below the minimum" in messages(result, "warning")


def test_evals_with_no_time_in_their_names_are_duplicates(run):
    files = {
        f"eval_{n}/{f}": d
        for n in "ab"
        for f, d in (("meta_env.json", eval_metadata()), ("results.json", eval_result()))
    }
    assert check(with_evals(run, files)).rules() == ["duplicate-row"]


@pytest.mark.parametrize("collector_keeps_sizes", [True, False])
def test_an_eval_with_context_parallelism_matches_its_aggregate(run, collector_keeps_sizes):
    with_evals(run, eval_files("eval_a", dcp_size=4) | eval_files("eval_b", eval_result(0.97)))
    if not collector_keeps_sizes:
        edit_aggregate(run, lambda rows: [{k: v for k, v in row.items() if k != "dcp_size"} for row in rows])
    result = check(run)
    assert (result.findings(), result.json["rows"]["eval"]) == ([], 2)


def test_fingerprint_and_speculation_tell_rows_apart(run):
    fixed = [fixed_row(recipe_fingerprint=fingerprint) for fingerprint in ("a", "b")]
    result = check(write_run(run, fixed, [agentic_row(), agentic_row(spec_decoding="mtp")]))
    assert (result.findings(), result.json["rows"]) == ([], {"fixed": 2, "agentic": 2, "eval": 0})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (fixed_row(tput_per_gpu=0), "`tput_per_gpu` is 0"),
        (fixed_row(tput_per_gpu=nan), "`tput_per_gpu` is NaN"),
        (fixed_row(median_ttft=None, p99_itl=-1), "`median_ttft` is null, `p99_itl` is -1"),
        (agentic_row(num_requests_successful=0), "`num_requests_successful` is 0"),
        (agentic_row(request_metrics={}), "`tput_per_gpu` is absent"),
        ({}, "no usable `hw`, `framework`, `precision`, `conc`, `tp`, `model`"),
        (None, "must be a JSON object"),
        ([fixed_row(conc=8)], "must be a JSON object"),
    ],
)
def test_a_row_needs_its_fields_and_finite_positive_metrics(run, row, cause):
    result = check(write_run(run, [fixed_row(conc=2)], files={"results_bmk/more.json": [row]}))
    assert result.code == 1
    assert cause in messages(result)


@pytest.mark.parametrize(
    ("stats", "severity", "cause"),
    [
        ({"h200": {"n_success": 1, "total": 20}}, "error", "Only 1 of 20 jobs succeeded"),
        ({"h200": {"n_success": 19, "total": 20}}, "warning", "Only 19 of 20 jobs succeeded"),
        ({"h200": {"n_success": 3, "total": 2}}, "error", "`h200` needs"),
        ({}, "error", "statistics are empty"),
        ("", "error", "file is empty"),
        ("null", "error", "must hold one JSON object"),
    ],
)
def test_run_statistics_are_read(run, stats, severity, cause):
    result = check(write_run(run, [fixed_row()], files={"run-stats/run_stats.json": stats}))
    assert len(result.findings()) == 1
    assert cause in messages(result, severity)


def test_a_failed_concurrency_counts_until_a_rerun_scores_it(run):
    first = {
        "eval_a/meta_env.json": eval_metadata(**batch(4, 8, failed=[8])),
        "eval_a/results_conc4.json": eval_result(),
    }
    assert "The eval at concurrency 8 failed" in messages(check(with_evals(run, first)))
    result = check(with_evals(run, eval_files("eval_b", conc=8)))
    assert (result.findings(), result.json["rows"]["eval"]) == ([], 2)


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        (
            {"strict-match": 0.10, "flexible-extract": 0.95},
            "`em_strict` is 0.1000, below the minimum of 0.91",
        ),
        (
            {"strict-match": 0.95, "flexible-extract": 0.905},
            "`em_flexible` is 0.9050, below the minimum of 0.91",
        ),
        (
            {"strict-match": None, "flexible-extract": 0.95},
            "`score` must be a number from 0 to 1, but is null",
        ),
        (
            {"strict-match": None, "flexible-extract": None},
            "`score` must be a number from 0 to 1, but is null",
        ),
    ],
)
def test_scores_are_held_to_the_models_threshold(run, filters, cause):
    assert cause in messages(check(with_evals(run, eval_files("eval_a", eval_result(filters=filters)))))


@pytest.mark.parametrize("score", [0.10, None])
def test_the_eval_aggregate_must_agree_with_the_result(run, score):
    edit_aggregate(with_evals(run, eval_files("eval_a")), lambda rows: [rows[0] | {"score": score}])
    assert f"`score` is {json.dumps(score)}, not 0.95" in messages(check(run))


def test_the_aggregate_must_agree_with_the_jobs_row(run):
    job = agentic_row(throughput=1.5, image="other:1")
    result = check(write_run(run, [fixed_row()], [agentic_row()], {"bmk_agentic_job0/job0.json": job}))
    (finding,) = result.findings("error")
    assert '`image` is "vllm/vllm-openai:v0.10.0", not "other:1"' in finding["message"]
    assert "`tput_per_gpu` is 4000.0, not 1.5" in finding["message"]


def test_the_eval_aggregate_holds_each_result_once_and_nothing_else(run):
    with_evals(run, eval_files("eval_a") | eval_files("eval_b", conc=64))
    edit_aggregate(run, lambda rows: [rows[0], rows[0], rows[1] | {"conc": 128}])
    found = messages(check(run))
    assert all(cause in found for cause in ("is a duplicate", "No eval artifact holds", "lacks this result"))


def test_an_eval_whose_result_file_is_gone_is_scored_from_the_aggregate(run):
    next(with_evals(run, eval_files("eval_a", eval_result(0.5))).glob("eval_a/results*")).unlink()
    assert check(run).rules() == ["eval-score"]


def test_each_bad_file_is_named_and_the_rest_is_read(run):
    files = {
        "results_bmk/agg_bmk.json": codecs.BOM_UTF8
        + json.dumps([fixed_row()], indent=1).replace("\n", "\r\n").encode(),
        "bmk_cut/agg.json": json.dumps(fixed_row(conc=8), indent=2)[:300],
        "bmk_wide/agg.json": json.dumps(fixed_row(conc=16)).encode("utf-16"),
        "bmk_deep/agg.json": "[" * 100_000 + "]" * 100_000,
        "bmk_job0/._agg_job0.json": b"\0\5",
        "eval_a/results.json": eval_result(),
    }
    write_run(run, [fixed_row()], files=files)
    os.mkfifo(run / "bmk_job0" / "pipe.json")
    result = check(run)
    assert {finding["path"]: finding["rule"] for finding in result.findings()} == {
        "run/bmk_cut/agg.json": "unreadable-file",
        "run/bmk_wide/agg.json": "encoding",
        "run/bmk_deep/agg.json": "limit",
        "run/bmk_job0/pipe.json": "unreadable-file",
        "run/eval_a": "eval-artifact",
    }
    assert result.json["rows"]["fixed"] == 1


def test_a_missing_folder_is_a_message(run):
    script = run_main(validate_reusable_sweep_artifacts.main, "--artifacts-dir", run)
    assert (check(run).code, script.code) == (2, 1)
    assert f"{run} does not exist" in script.err


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({".keep": ""}, "It is empty"),
        ({"results_bmk/agg_bmk.json": []}, "hold no usable row"),
        ({"download/results_bmk/agg_bmk.json": [fixed_row()]}, "deeper down, in run/download"),
        ({"results_bmk.zip": b"PK"}, "Unpack each zip file"),
        ({"raw/concurrency_4.json": {}}, "utils/process_result.py"),
        ({"server_logs_x/server.log": "died"}, "every job failed"),
    ],
)
def test_a_folder_without_rows_says_what_it_holds(run, files, cause):
    assert cause in messages(check(write_files(run, files)))


def test_a_fault_in_every_row_is_counted_not_listed(run):
    rows = [fixed_row(conc=conc, tput_per_gpu=0) for conc in range(1, 131)]
    result = check(write_run(run, [fixed_row(conc=999)], files={"results_bmk/more.json": rows}))
    assert (len(result.findings()), result.findings()[-1]["message"]) == (
        101,
        "Not shown: 30 more findings like these.",
    )


def test_the_generator_of_large_runs_makes_sound_ones(run):
    result = check(write_large_run(run, 150, job_files=True))
    assert (result.findings(), result.json["rows"]["fixed"]) == ([], 150)


def test_a_repositorys_own_thresholds_apply(repo, run):
    repo.write({"utils/evals/thresholds.yaml": "default: {gsm8k: 0.99}\n"})
    result = repo.run("artifacts", "--dir", with_evals(run, eval_files("eval_a")))
    assert result.code == 1
    assert "below the minimum of 0.99 (default)" in result.out


def test_a_run_with_only_metadata_is_told_that_its_jobs_left_nothing(run):
    write_files(run, {"changelog-metadata/changelog_metadata.json": {}})
    assert "as when every job failed" in messages(check(run))


def test_an_unreadable_aggregate_is_one_fault_and_the_jobs_rows_still_count(run):
    result = check(write_run(run, [fixed_row(), fixed_row(conc=8)], files={"results_bmk/agg_bmk.json": "[{"}))
    assert (result.rules("error"), result.json["rows"]["fixed"]) == (["unreadable-file"], 2)
