"""From records to the row, and the script that does it by hand."""

import json
import random
import statistics as reference

import pytest

from sweepgate.results.agentic.request_metrics import statistics
from sweepgate.scripts.process_agentic_result import main
from tests.support.replays import HOUR, JOB, record, row_of, write_replay

ROLES = {"IS_MULTINODE": "true", "DISAGG": "true"} | {
    f"{role}_{name}": value
    for role, values in {"PREFILL": ("2", "2", "1", "false"), "DECODE": ("1", "8", "8", "true")}.items()
    for name, value in zip(("NUM_WORKERS", "TP", "EP", "DP_ATTN"), values, strict=True)
}


@pytest.fixture
def script(tmp_path, monkeypatch, capsys):
    def run(**env):
        monkeypatch.chdir(tmp_path)
        for name, value in (JOB | env).items():
            monkeypatch.setenv(name, value)
        return main([]), capsys.readouterr().err

    return run


def test_throughput_spans_the_measured_requests_and_not_the_phase(tmp_path):
    summary = {"benchmark_duration": {"avg": 3700}, "total_token_throughput": {"avg": 4.86}}
    assert row_of(tmp_path, summary=summary)["request_metrics"]["throughput"] == {
        "input": {"tokens_per_second": 4},
        "output": {"tokens_per_second": 1},
        "total": {"tokens_per_second": 5},
        "duration_seconds": 3600,
        "per_gpu": {"total_tput_tps": 2.5, "output_tput_tps": 0.5, "input_tput_tps": 2},
    }


def test_the_ninetieth_percentile_of_a_speed_is_the_slow_tail(tmp_path):
    latency = row_of(tmp_path)["request_metrics"]["latency"]
    assert latency["ttft"] == {"mean": 2.33333, "p50": 2, "p75": 3, "p90": 3.6, "p95": 3.8, "std": 1.24722}
    assert latency["itl"] == latency["tpot"]
    assert latency["intvty"]["p90"] == round(1 / 0.036, 5)
    assert latency["intvty"]["std"] == round(reference.pstdev([100, 50, 25]), 5)
    assert latency["e2e_norm_intvty"]["p50"] == round(1598 / 33.94, 5)
    assert latency["full_response_itl"] == latency["full_response_intvty"] == {}


def test_statistics_agree_with_the_standard_library():
    draw = random.Random(1)
    for size in range(2, 60):
        values = [draw.choice([0, 1, draw.random()]) for _ in range(size)]
        cuts = reference.quantiles(values, n=100, method="inclusive")
        expected = {"mean": reference.fmean(values), "std": reference.pstdev(values)}
        assert statistics(values) == pytest.approx(
            expected | {f"p{p}": cuts[p - 1] for p in (50, 75, 90, 95)}
        )


def test_every_record_is_accounted_for(tmp_path):
    errors = [
        {"type": "Timeout", "code": 504},
        {"code": 500},
        {"message": "Reset: by\npeer"},
        {"message": ""},
    ]
    unphased = record()
    del unphased["metadata"]["benchmark_phase"]
    records = [*HOUR, unphased, record(phase="warmup", error="Reset"), *(record(error=e) for e in errors)]
    row = row_of(tmp_path, records=records)
    assert (row["num_requests_total"], row["num_requests_successful"]) == (10, 4)
    assert row["request_accounting"] == {
        "records_total": 10,
        "records_profiled": 4,
        "records_dropped_total": 6,
        "records_warmup_dropped": 2,
        "records_error_dropped": 5,
        "error_categories": {"Reset": 2, "Timeout": 1, "500": 1, "unknown": 1},
    }


@pytest.mark.parametrize(
    ("starts", "expected"),
    [
        ([0], {}),
        ([0, 0.25, 0.5], {"samples": 0, "mean": 6}),
        ([0, 0.5, 0.9, 2.5, 4.2], {"samples": 4, "mean": 1, "p50": 0.5, "p75": 1.5}),
        ([0, 10**9], {"samples": 10**9, "p95": 0}),
    ],
)
def test_completions_per_second(tmp_path, starts, expected):
    qps = row_of(tmp_path, records=[record(start) for start in starts])["request_metrics"]["qps"]
    assert {name: qps[name] for name in expected or qps} == expected


def test_a_subagent_is_expected_to_write_what_it_was_asked_for(tmp_path):
    parent = record(output=400, osl_mismatch_diff_pct=0)
    subagent = record(output=10, osl_mismatch_diff_pct={"value": -50.0})
    tokens = row_of(tmp_path, records=[parent, subagent])["request_metrics"]["tokens"]
    assert (tokens["output_expected"]["mean"], tokens["output_actual"]["mean"]) == (210, 205)


def test_unusable_latencies_are_left_out_and_other_units_are_converted(tmp_path):
    values = [float("nan"), 0, -1, None, "fast", 20, {"value": "40"}, {"value": 0.06, "unit": "s"}]
    records = [record(full_response_inter_token_latency=value) for value in values]
    latency = row_of(tmp_path, records=records)["request_metrics"]["latency"]
    assert (latency["full_response_itl"]["mean"], latency["full_response_intvty"]["mean"]) == (0.04, 25)


@pytest.mark.parametrize(
    ("metric", "rate"),
    [({"sum": 3, "count": 4, "avg": 1}, 0.75), ({"avg": 80, "unit": "%"}, 0.8), ({}, None)],
)
def test_the_summary_gives_the_dataset_and_the_theoretical_hit_rate(tmp_path, metric, rate):
    row = row_of(
        tmp_path, summary={"theoretical_prefix_cache_hit": metric, "metadata": {"dataset": {"a": 1}}}
    )
    assert (row["dataset"], row["request_metrics"]["cache"]) == (
        {"a": 1},
        {"theoretical_cache_hit_rate": rate},
    )


@pytest.mark.parametrize(
    ("env", "fields", "gpus"),
    [
        ({"PP_SIZE": "2", "PCP_SIZE": "2", "DCP_SIZE": "2"}, {"pp": 2, "is_multinode": False}, 8),
        (ROLES, {"tp": 10, "ep": 8, "dp_attention": "true", "num_prefill_gpu": 4, "num_decode_gpu": 8}, 12),
        (ROLES | {"DECODE_NUM_WORKERS": "0"}, {"tp": 2, "ep": 1, "decode_tp": 0, "decode_ep": 0}, 4),
    ],
)
def test_every_rate_is_shared_among_all_gpus(tmp_path, env, fields, gpus):
    row = row_of(tmp_path, env)
    assert {name: row[name] for name in fields} == fields
    assert row["request_metrics"]["throughput"]["per_gpu"]["output_tput_tps"] == round(1 / gpus, 5)


@pytest.mark.parametrize(
    ("output", "env", "message"),
    [
        ({"records": [record()] * 9 + [record(error="Timeout")]}, {}, ""),
        ({"records": [record(), record(phase="warmup", error="Timeout")]}, {}, ""),
        ({"records": [record()] * 8 + [record(error="Timeout")]}, {}, "1 of 9 requests failed: Timeout (1)."),
        ({"records": []}, {}, "No request was measured."),
        ({"summary": None}, {}, "did not finish"),
        ({"summary": {"was_cancelled": True}}, {"AGENTX_COMPARABLE": "false"}, "was cancelled"),
        ({"summary": {"metadata": {"submission_valid": False}}}, {}, "no valid AgentX submission"),
        ({"summary": {"metadata": {"submission_valid": False}}}, {"AGENTX_COMPARABLE": "false"}, ""),
    ],
)
def test_the_row_is_written_before_the_verdict(script, tmp_path, output, env, message):
    write_replay(tmp_path / "results", **output)
    code, errors = script(**env)
    assert (code, message in errors) == (1 if message else 0, True), errors
    assert json.loads((tmp_path / "job.json").read_text()).get("agentx_comparable", True) == (not env)


def test_records_as_windows_saves_them_give_the_same_row(script, tmp_path):
    file = write_replay(tmp_path / "results")
    script()
    expected = json.loads((tmp_path / "job.json").read_text())
    (tmp_path / "job.json").unlink()
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert script()[0] == 0
    assert json.loads((tmp_path / "job.json").read_text()) == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"metadata": {"requ', "The JSON is cut short"),
        (b"[1]", "This line is not an"),
        (b'"\xff"', "Byte 0xFF"),
    ],
)
def test_a_bad_line_is_located(script, tmp_path, line, cause):
    file = write_replay(tmp_path / "results")
    file.write_bytes(file.read_bytes() + line)
    code, errors = script()
    assert (code, f"profile_export.jsonl:5: {cause}" in errors) == (1, True), errors


def test_two_replays_are_not_guessed_between(script, tmp_path):
    assert "holds no profile_export.jsonl" in script()[1]
    write_replay(tmp_path / "results/first")
    write_replay(tmp_path / "results/second")
    assert "Two replays could be that of concurrency 4" in script()[1]
