import json
from math import nan

import pytest

from sweepgate.scripts.process_result import main
from tests.support.artifacts import JOB, MULTI_NODE_JOB, SINGLE_NODE_JOB, raw_result, write_files
from tests.support.running import run_main


def process(folder, env, **changes):
    return run_main(main, cwd=write_files(folder, {"job.json": raw_result(**changes)}), env=env)


def per_gpu(row):
    return row["tput_per_gpu"], row["output_tput_per_gpu"], row["input_tput_per_gpu"]


def test_a_single_node_row_is_printed_and_written(tmp_path):
    result = process(
        tmp_path, SINGLE_NODE_JOB | {"ROUTER_METADATA": '{"name": "r", "version": "1"}'}, median_tpot_ms=20
    )
    row = result.json
    assert result.out == (tmp_path / "agg_job.json").read_text() + "\n"
    assert per_gpu(row) == (450, 50, 400)
    assert (row["median_tpot"], row["median_intvty"], row["dp_attention"]) == (0.02, 50, "true")
    assert list(row)[10:16] == ["isl", "osl", "router", "is_multinode", "tp", "pp"]


def test_each_role_of_a_multi_node_job_has_its_own_gpus(tmp_path):
    row = process(tmp_path, MULTI_NODE_JOB | {"PREFILL_HARDWARE": "b200", "DECODE_HARDWARE": "h200"}).json
    assert (per_gpu(row), row["decode_hw"]) == ((90, 12.5, 400), "h200")


def test_an_aggregated_multi_node_job_has_no_decode_pool(tmp_path):
    row = process(tmp_path, MULTI_NODE_JOB | {"DECODE_GPUS": "0"}).json
    assert (per_gpu(row), row["decode_tp"], row["decode_ep"]) == ((450, 50, 400), 0, 0)


def test_a_prefill_worker_that_shares_its_weights_says_so(tmp_path):
    rows = [process(tmp_path, MULTI_NODE_JOB | {"PREFILL_DWDP_SIZE": size}).json for size in ("1", "4")]
    assert [row.get("prefill_dwdp_size") for row in rows] == [None, 4]


def test_a_spread_of_zero_has_no_interactivity(tmp_path):
    row = process(tmp_path, SINGLE_NODE_JOB, std_tpot_ms=0).json
    assert (row["std_tpot"], "std_intvty" in row) == (0, False)


def test_a_record_of_sglangs_client_gives_the_same_row(tmp_path):
    rates = {"input_throughput": 1600.0, "output_throughput": 200.0, "max_concurrency": 4, "completed": 40}
    record = rates | {"mean_e2e_latency_ms": 9000, "median_tpot_ms": 20}
    write_files(tmp_path, {"job.json": record | {"server_info": {"model_path": "acme/Tiny"}}})
    row = run_main(main, cwd=tmp_path, env=SINGLE_NODE_JOB).json
    assert (row["model"], per_gpu(row), row["mean_e2el"]) == ("acme/Tiny", (450, 50, 400), 9)

    write_files(tmp_path, {"job.json": record})
    assert "`sglang.bench_serving` names no model" in run_main(main, cwd=tmp_path, env=SINGLE_NODE_JOB).err


def test_requests_that_did_not_complete_are_pointed_out(tmp_path):
    result = process(tmp_path, SINGLE_NODE_JOB, completed=12)
    assert (result.code, result.err) == (0, "WARNING: job.json: Only 12 of 40 requests completed.\n")
    assert (result.json["num_requests_successful"], result.json["num_requests_total"]) == (12, 40)


@pytest.mark.parametrize(
    ("env", "changes", "cause"),
    [
        (JOB, {}, "Missing required environment variables: TP, EP_SIZE, DP_ATTENTION"),
        (SINGLE_NODE_JOB | {"PP_SIZE": "0"}, {}, "PP_SIZE must be a whole number of at least 1"),
        (SINGLE_NODE_JOB | {"DISAGG": "True"}, {}, "needs IS_MULTINODE"),
        (SINGLE_NODE_JOB | {"ROUTER_METADATA": '{"name": "r"}'}, {}, "ROUTER_METADATA must be"),
        (SINGLE_NODE_JOB | {"RESULT_FILENAME": "other"}, {}, "other.json: The file cannot be read"),
        (MULTI_NODE_JOB | {"PREFILL_GPUS": "0"}, {}, "PREFILL_GPUS must be"),
        (MULTI_NODE_JOB | {"DECODE_HARDWARE": "h200"}, {}, "Set both"),
        (SINGLE_NODE_JOB, {"completed": 0}, "job.json: No request completed"),
        (
            SINGLE_NODE_JOB,
            {"output_throughput": nan},
            "`output_throughput` must be a positive number, but is NaN",
        ),
        (SINGLE_NODE_JOB, {"mean_ttft_ms": None}, "`mean_ttft_ms` must be a finite number"),
        (SINGLE_NODE_JOB, {"median_tpot_ms": 0}, "`median_tpot` is 0"),
    ],
)
def test_a_fault_is_named_and_no_row_is_written(tmp_path, env, changes, cause):
    result = process(tmp_path, env, **changes)
    assert (result.code, (tmp_path / "agg_job.json").exists()) == (1, False)
    assert cause in result.err


@pytest.mark.corpus
def test_real_raw_files_reproduce_their_published_rows(corpus, tmp_path):
    pairs = corpus / "results" / "kimi25-raw-pairs"
    raws = list((pairs / "raw").iterdir())
    assert len(raws) == 2
    for raw in raws:
        published = json.loads((pairs / f"bmk_{raw.stem}" / f"agg_{raw.name}").read_text())
        fields = {"RUNNER_TYPE": "hw", "MODEL_PREFIX": "infmax_model_prefix", "EP_SIZE": "ep"}
        env = {name: str(published.get(fields.get(name, name.lower()), "")) for name in SINGLE_NODE_JOB}
        write_files(tmp_path, {"job.json": raw.read_bytes()})
        row = run_main(main, cwd=tmp_path, env=env | {"RESULT_FILENAME": "job"}).json
        assert [(name, row[name]) for name in row if name in published] == list(published.items())
