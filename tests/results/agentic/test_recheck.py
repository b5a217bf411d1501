"""`artifacts` and `ingest` work each agentic row out again from its records."""

import json
import random
import shutil

import pytest

from sweepgate.results.run import open_folder
from tests.support.artifacts import write_files
from tests.support.replays import HOUR, record, row_of, write_replay

INVALID = {"metadata": {"submission_valid": False, "submission_invalid_reasons": ["unsafe_override"]}}
# As the older rows had it: no warm-up in the total, and p90 of the speeds 100, 50 and 25.
FLAT = {
    "num_requests_total": 3,
    "num_requests_successful": 3,
    "tput_per_gpu": 2.5,
    "total_tput_tps": 5.0,
    "duration_seconds": 3600.0,
    "median_ttft": 2.0,
    "p99.9_ttft": 3.996,
    "mean_itl": 0.07 / 3,
    "p90_intvty": 90.0,
    "mean_input_tokens": 4800,
}


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def add_job(run, name="a", conc=4, change=None, flat=False, **output):
    row = row_of(run / f"agentic_{name}", {"CONC": str(conc)}, **output)
    if flat:
        row = {key: value for key, value in row.items() if not isinstance(value, dict)} | FLAT
    if change:
        *parents, last = change.split("/")
        holder = row
        for key in parents:
            holder = holder[key]
        holder[last] = holder[last] * 1.01 if isinstance(holder[last], float) else holder[last] + 1
    write_files(run, {f"bmk_agentic_{name}/{name}.json": row})
    return row


def rules(run):
    return [finding.rule for finding in open_folder(run, None).findings]


@pytest.mark.parametrize("flat", [False, True])
def test_a_true_row_passes_and_is_said_to_be_checked(repo, run, flat):
    add_job(run, flat=flat)
    result = repo.run("artifacts", "--dir", run)
    assert (result.code, "Raw records were checked for 1 of 1 agentic row." in result.out) == (0, True)


@pytest.mark.parametrize(
    "field",
    [
        "num_requests_total",
        "request_accounting/records_warmup_dropped",
        "request_metrics/throughput/per_gpu/total_tput_tps",
        "request_metrics/throughput/duration_seconds",
        "request_metrics/latency/itl/p50",
        "request_metrics/latency/e2e_norm_intvty/p90",
        "request_metrics/tokens/input/mean",
        "tp",
    ],
)
def test_a_changed_figure_is_found(run, field):
    add_job(run, change=field)
    assert "raw-mismatch" in rules(run)


@pytest.mark.parametrize("field", sorted(FLAT.keys() - {"num_requests_total"}))
def test_a_changed_figure_of_a_flat_row_is_named(run, field):
    add_job(run, change=field, flat=True)
    [finding] = (finding for finding in open_folder(run, None).findings if finding.rule == "raw-mismatch")
    assert f"`{field}` is " in finding.message
    assert finding.related[0].path.endswith("profile_export.jsonl")


@pytest.mark.parametrize(("mean", "expected"), [(0.07 / 3, []), (0.02, ["raw-mismatch"])])
def test_a_full_response_latency_is_checked_where_the_records_lack_the_metric(run, mean, expected):
    row = add_job(run)
    row["request_metrics"]["latency"]["full_response_itl"] = {"mean": mean}
    write_files(run, {"bmk_agentic_a/a.json": row})
    assert rules(run) == [*expected, *(["no-results"] if expected else [])]


@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        ({"change": "request_metrics/throughput/per_gpu/total_tput_tps"}, "raw-mismatch"),
        ({"summary": INVALID}, "invalid-submission"),
    ],
)
def test_no_copy_of_a_faulty_row_is_published(repo, run, sqlite, fault, rule):
    rows = [add_job(run), add_job(run, "b", 8, **fault)]
    write_files(run, {"results_bmk/agg_bmk.json": rows})
    assert rules(run) == [rule]
    assert rule in repo.run("ingest", "--dir", run, "--db", sqlite.url, "--format", "json").rules()
    assert sqlite.query("select conc from benchmarks") == [(4,)]


def test_a_row_that_only_the_aggregate_has_does_not_slip_past_its_records(run):
    rows = [add_job(run), add_job(run, "b", 8, change="request_metrics/throughput/per_gpu/total_tput_tps")]
    write_files(run, {"results_bmk/agg_bmk.json": rows})
    shutil.rmtree(run / "bmk_agentic_b")
    opened = open_folder(run, None)
    assert [[item.point.conc for item in items] for items in (opened.measurements, opened.held)] == [[4], [8]]


def test_failures_that_a_flat_row_leaves_out_hold_its_point_back(run):
    add_job(run, flat=True, records=[*HOUR, record(error="Timeout")])
    opened = open_folder(run, None)
    assert (len(opened.held), opened.measurements) == (1, [])
    assert "1 of 4 requests failed" in opened.findings[0].message


@pytest.mark.parametrize(("planned", "expected"), [("3600", []), ("7200", ["short-run"])])
def test_a_replay_that_is_not_comparable_is_held_to_its_own_duration(run, planned, expected):
    row = row_of(run / "agentic_a", {"AGENTX_COMPARABLE": "false", "DURATION": planned})
    write_files(run, {"bmk_agentic_a/a.json": row})
    assert rules(run) == expected


def test_fields_that_we_cannot_work_out_are_passed_over(run):
    row = add_job(run)
    row["request_accounting"]["records_retried"] = 1
    row["request_metrics"]["throughput"]["per_gpu"]["uncached_tput_tps"] = 0.3
    row["request_metrics"]["latency"]["queue"] = {"mean": 9}
    row["request_metrics"]["latency"]["ttft"] |= {"count": 3, "p99.90": 3.996, "median": 2}
    row["request_metrics"]["tokens"]["output_expected"] = {"mean": 9}
    write_files(run, {"bmk_agentic_a/a.json": row})
    assert rules(run) == []


def test_a_row_that_is_declared_not_comparable_may_be_an_invalid_submission(run):
    row = add_job(run, summary=INVALID)
    write_files(run, {"bmk_agentic_a/a.json": row | {"agentx_comparable": False}})
    assert rules(run) == []


def test_each_row_of_a_multi_node_job_is_checked_by_its_own_replay(run):
    for conc, records in ((4, HOUR), (8, [*HOUR, record(5)])):
        row = row_of(run / f"agentic_a/conc_{conc}", {"CONC": str(conc)}, records=records)
        write_files(run, {f"bmk_agentic_a/a_conc{conc}.json": row})
    assert (rules(run), open_folder(run, None).raw_checked) == ([], 2)
    write_replay(run / "agentic_a/conc_8")
    assert rules(run) == ["raw-mismatch"]


def test_unreadable_records_are_no_pass(run):
    add_job(run)
    (run / "agentic_a/aiperf_artifacts/profile_export.jsonl").write_text('{"metadata": ')
    assert rules(run) == ["unreadable-file", "no-results"]


def test_records_are_fetched_only_on_request(repo, github, run, tmp_path):
    add_job(run, change="request_metrics/latency/ttft/mean", metrics={}, log="ready")
    task = ("artifacts", "--run", github.add_push_run(github.main, artifacts=run).id, "--repo", "acme/bench")

    plain = repo.run(*task)
    assert (plain.code, "Raw records were not checked" in plain.out) == (0, True)

    raw = repo.run(*task, "--raw", "--out", tmp_path / "kept", "--format", "json")
    assert ("raw-mismatch" in raw.rules(), raw.json["raw"]) == (True, {"checked": 1, "unchecked": 0})
    fetched = {file.name for file in (tmp_path / "kept/agentic_a").rglob("*.*")}
    assert fetched == {"profile_export.jsonl", "profile_export_aiperf.json"}
    assert json.loads((tmp_path / "kept/bmk_agentic_a/a.json").read_text())["conc"] == 4


def test_raw_output_that_is_too_large_to_fetch_does_not_cost_the_run(repo, github, run, monkeypatch):
    add_job(run)
    add_job(run, "b", 8, log=random.Random(1).randbytes(50_000).hex())
    monkeypatch.setattr("sweepgate.results.artifacts.download.ARCHIVE_BYTES", 40_000)
    task = ("artifacts", "--run", github.add_push_run(github.main, artifacts=run).id, "--repo", "acme/bench")

    result = repo.run(*task, "--raw", "--format", "json")
    assert (result.code, result.json["raw"]) == (0, {"checked": 1, "unchecked": 1})
    assert "too large to fetch, so its rows were not checked: agentic_b" in result.out
