"""An agentic job's row is made from the raw output that its launcher leaves."""

import json

import pytest

from sweepgate.core.errors import Refused
from sweepgate.plan.expand import config_rows
from sweepgate.sweep.attempt import remove_earlier_results, stage_results
from sweepgate.sweep.job import JobOptions, NodeJob
from tests.support.replays import HOUR, record, write_replay
from tests.support.sweeps import CPU, states

KEY = f"{CPU}-agentic"
WORKER = {"num-worker": 1, "tp": 2, "ep": 1, "dp-attn": False}


@pytest.fixture
def job(own):
    def make(**changes):
        row = config_rows(own.checkout().working_tree(), KEY)[0]
        return NodeJob(row | changes, "local_0", JobOptions(), KEY)

    return make


def test_the_cpu_config_replays_its_own_traces_and_says_so(bench):
    result = bench.sweep("--key", KEY, "--conc", "2", "--no-evals", "--fast-agentic", TZ="JST-9")
    assert states(result) == ["done"]

    assert "--input-file benchmarks/traces/small --unsafe-override" in bench.line("aiperf")
    assert "--benchmark-duration 30 " in bench.line("aiperf")
    [row] = bench.rows()
    assert (row["agentx_comparable"], row["planned_duration_seconds"], row["config_key"]) == (False, 30, KEY)
    assert bench.repo.run("artifacts", "--dir", bench.out, "--format", "json").json["raw"]["checked"] == 1
    [audit] = bench.out.glob("agentic_*/power_validation.json")
    assert (row["power_valid"], json.loads(audit.read_text())["reasons"]) == (0, ["telemetry_file_missing"])


@pytest.mark.slow
def test_a_required_server_metric_must_have_been_scraped(bench):
    result = bench.sweep(
        "--key", KEY, "--conc", "2", "--no-evals", AIPERF_REQUIRED_SERVER_METRIC_PREFIX="vllm:"
    )
    assert (result.code, "no server metric that starts with vllm:" in result.out) == (1, True)


def test_an_invalid_submission_fails_a_comparable_job_and_its_row_is_left(job, tmp_path):
    comparable = job(**{"agentx-comparable": None})
    write_replay(tmp_path / "results", summary={"metadata": {"submission_valid": False}})
    with pytest.raises(Refused, match="no valid AgentX submission"):
        stage_results(comparable, tmp_path, tmp_path / "staged")
    assert (tmp_path / f"{comparable.stem}.json").exists()


def test_a_multi_node_job_gives_a_row_for_each_replay(job, tmp_path):
    for conc, records in ((4, HOUR), (8, [*HOUR, record(5)])):
        write_replay(tmp_path / f"LOGS/agentic/conc_{conc}", records)
    rows = stage_results(job(prefill=WORKER, decode=WORKER, conc=[4, 8]), tmp_path, tmp_path / "staged")
    assert [(row.point.conc, row.data["num_requests_successful"]) for row in rows] == [(4, 3), (8, 4)]
    assert rows[0].measured()["tput_per_gpu"] == 1.25


def test_one_replay_does_not_stand_for_two_concurrencies(job, tmp_path):
    write_replay(tmp_path / "LOGS/agentic")
    with pytest.raises(Refused, match="conc_<N>"):
        stage_results(job(prefill=WORKER, decode=WORKER, conc=[4, 8]), tmp_path, tmp_path / "staged")


def test_a_launchers_own_row_keeps_all_but_what_the_records_measure(job, tmp_path):
    write_replay(tmp_path / "results")
    low = {"request_metrics": {"throughput": {"per_gpu": {"total_tput_tps": 4.88}}}, "note": "mine"}
    (tmp_path / f"{job().stem}.json").write_text(json.dumps(low))
    [row] = stage_results(job(), tmp_path, tmp_path / "staged")
    assert (row.measured()["tput_per_gpu"], row.data["note"]) == (5, "mine")


@pytest.mark.parametrize(("samples", "energy"), [(None, 7), ("timestamp,gpu,power\n", None)])
def test_a_launchers_own_energy_holds_only_where_there_are_no_samples(job, tmp_path, samples, energy):
    write_replay(tmp_path / "results")
    if samples:
        (tmp_path / "results/gpu_metrics.csv").write_text(samples)
    stated = {"power_valid": 1, "total_gpu_energy_j": 7, "avg_power_w": 7, "joules_per_input_token": 7}
    (tmp_path / f"{job().stem}.json").write_text(json.dumps(stated))
    [row] = stage_results(job(), tmp_path, tmp_path / "staged")
    assert [row.data.get(name) for name in stated] == [int(not samples), energy, energy, energy]


@pytest.mark.parametrize(
    ("folder", "changes", "reason"),
    [
        ("results", {}, "telemetry_file_missing"),
        ("LOGS/agentic/conc_4", {"prefill": WORKER, "decode": WORKER, "conc": [4]}, "multi_node_replay"),
    ],
)
def test_required_power_fails_a_replay_and_its_row_is_left(job, tmp_path, folder, changes, reason):
    write_replay(tmp_path / folder)
    with pytest.raises(Refused, match=reason):
        stage_results(job(**{"require-power": True}, **changes), tmp_path, tmp_path / "staged")
    assert list(tmp_path.glob("smollm2*.json"))


def test_a_replay_from_before_the_job_is_not_taken(job, tmp_path):
    write_replay(tmp_path / "results")
    remove_earlier_results(job(), tmp_path)
    with pytest.raises(Refused, match=r"left no profile_export\.jsonl"):
        stage_results(job(), tmp_path, tmp_path / "staged")
