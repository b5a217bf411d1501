"""Power, from the samplers' files through the scripts to the row and its audit."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from sweepgate.scripts import process_agentic_result
from sweepgate.scripts.process_result import main
from tests.support import replays
from tests.support.artifacts import MULTI_NODE_JOB, SINGLE_NODE_JOB, raw_result, write_files
from tests.support.running import run_main

T0 = 1_790_000_000
JOB = SINGLE_NODE_JOB | {"TP": "2", "PP_SIZE": "1"}
HEADER = "timestamp, index, power.draw [W], power.limit [W], utilization.gpu [%]\n"
WINDOW = {"benchmark_start_time_unix": T0 + 0.5, "benchmark_end_time_unix": T0 + 8.5, "duration": 8.0}
COUNTS = {"completed": 40, "total_input_tokens": 7000, "total_output_tokens": 1000}


def nvidia(watts=(300, 200), seconds=range(10), hours=0, load=90):
    def line(second, gpu):
        moment = datetime.fromtimestamp(T0 + second, UTC) + timedelta(hours=hours)
        busy = load[gpu] if isinstance(load, tuple) else load
        return f"{moment:%Y/%m/%d %H:%M:%S}.000, {gpu}, {watts[gpu]} W, 700.00 W, {busy} %\n"

    return HEADER + "".join(line(second, gpu) for second in seconds for gpu in range(len(watts)))


def amd():
    header = "timestamp,gpu,gfx_activity,vcn_activity,socket_power,power_management\n"
    tick = "{0},0,90,\"['N/A', 'N/A']\",300,ENABLED\n{0},1,90,\"['N/A', 'N/A']\",200,ENABLED\n\n"
    return "".join(header + tick.format(T0 + second) for second in range(10))


def process(folder, files, env=JOB, **changes):
    write_files(folder, {"job.json": raw_result(**WINDOW | COUNTS | changes), **files})
    result = run_main(main, cwd=folder, env=env)
    return result, json.loads((folder / "power_validation_job.json").read_text())


@pytest.fixture
def tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "samples",
    [
        nvidia(),
        amd(),
        "\ufeff" + nvidia().replace("\n", "\r\n"),
        nvidia() + "2026/09/21 14:1",
        "Time,GPU,Power\n"
        + "".join(f"{(T0 + s) * 1000},{g},{300 - 100 * g}\n" for s in range(10) for g in (0, 1)),
        nvidia(hours=2).replace("/", "-").replace(".000", "+02:00"),
    ],
    ids=["nvidia", "amd", "saved on Windows", "cut short", "milliseconds", "with a zone"],
)
def test_a_row_gets_its_energy(tmp_path, samples):
    result, audit = process(tmp_path, {"gpu_metrics.csv": samples})
    assert {name: value for name, value in result.json.items() if "power" in name or "_j" in name} == {
        "power_metric_schema_version": 2,
        "power_valid": 1,
        "avg_power_w": 250,
        "avg_total_gpu_power_w": 500,
        "total_gpu_energy_j": 4000,
    }
    units = ("successful_query", "input_token", "output_token", "total_token")
    assert [result.json[f"joules_per_{unit}"] for unit in units] == [100, 0.571429, 4, 0.5]
    assert (audit["power_valid"], audit["per_gpu_energy_j"]) == (True, {"0": 2400, "1": 1600})


def test_both_ends_are_interpolated_and_readings_at_one_time_averaged(tmp_path):
    readings = [(0, 380.42), (1, 336.51), (1, 336.71), (2, 337.18)]
    samples = "timestamp,gpu,power\n" + "".join(f"{T0 + second},0,{watts}\n" for second, watts in readings)
    window = {"benchmark_end_time_unix": T0 + 1.5, "duration": 1}
    result, _ = process(tmp_path, {"gpu_metrics.csv": samples}, JOB | {"TP": "1"}, **window)
    assert result.json["joules_per_successful_query"] == pytest.approx(342.1575 / 40, abs=1e-6)


@pytest.mark.parametrize(
    ("reason", "samples", "changes"),
    [
        ("invalid_benchmark_window", nvidia(), {"benchmark_end_time_unix": None}),
        ("invalid_benchmark_window", nvidia(), {"benchmark_end_time_unix": T0}),
        ("benchmark_duration_mismatch", nvidia(), {"duration": 8.6}),
        ("invalid_successful_query_count", nvidia(), {"completed": 39.5}),
        ("invalid_input_token_count", nvidia(), {"total_input_tokens": 0}),
        ("invalid_output_token_count", nvidia(), {"total_output_tokens": None}),
        ("telemetry_file_missing", None, {}),
        ("telemetry_file_empty", "", {}),
        ("telemetry_file_unreadable", nvidia().encode("utf-16"), {}),
        ("timestamp_column_missing", nvidia().replace("timestamp", "when"), {}),
        ("power_column_missing", nvidia().replace("power.draw", "draw"), {}),
        ("gpu_identity_column_missing", nvidia().replace("index", "slot"), {}),
        ("timestamp_zone_unknown", nvidia(), {name: value * 1000 for name, value in WINDOW.items()}),
        ("invalid_timestamp_sample", nvidia() + "soon, 0, 300 W, 700 W, 0 %\n", {}),
        ("invalid_power_sample", nvidia().replace("300 W", "[N/A]", 1), {}),
        ("invalid_power_sample", nvidia().replace("300 W", "-300 W", 1), {}),
        ("gpu_identity_missing", nvidia().replace(", 0, ", ", , ", 1), {}),
        ("no_usable_power_samples", nvidia(seconds=range(100, 110)), {}),
        ("expected_gpu_count_mismatch", nvidia(watts=(300,)), {}),
        ("expected_gpu_count_mismatch", nvidia(watts=(300, 200, 90, 90), load=(90, 90, 0, 1)), {}),
        ("insufficient_power_samples", nvidia(seconds=[4]), {}),
        ("benchmark_window_not_bracketed", nvidia(seconds=range(9)), {}),
        ("benchmark_window_not_bracketed", nvidia(seconds=range(1, 10)), {}),
        ("sampling_gap_exceeded", nvidia(seconds=[0, 1, 5, 6, 9]), {}),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isidentifier() else "",
)
def test_an_invalid_measurement_is_named_and_gives_no_energy(tmp_path, reason, samples, changes):
    result, audit = process(tmp_path, {} if samples is None else {"gpu_metrics.csv": samples}, **changes)
    assert (result.code, result.json["power_valid"], "avg_power_w" in result.json) == (0, 0, False)
    assert reason in audit["reasons"]


def test_a_bad_reading_far_from_the_window_does_no_harm(tmp_path):
    samples = nvidia() + nvidia(watts=("N/A", "N/A"), seconds=[60]).removeprefix(HEADER)
    assert process(tmp_path, {"gpu_metrics.csv": samples})[0].json["power_valid"] == 1


def test_gpus_that_the_job_left_idle_are_not_counted(tmp_path):
    samples = nvidia(watts=(70, 300, 200, 70), load=(0, 90, 90, 0))
    result, audit = process(tmp_path, {"gpu_metrics.csv": samples})
    assert (result.json["avg_total_gpu_power_w"], audit["idle_gpus"]) == (500, ["0", "3"])


@pytest.mark.parametrize(("hours", "note"), [(0, None), (9, None), (-7, "-0700\n")])
def test_times_are_read_in_the_samplers_zone(tmp_path, tokyo, hours, note):
    notes = {"gpu_metrics_timezone_offset.txt": note} if note else {}
    result, _ = process(tmp_path, {"gpu_metrics.csv": nvidia(hours=hours), **notes})
    assert result.json["total_gpu_energy_j"] == 4000


def test_a_zone_is_not_guessed_when_two_would_fit(tmp_path, tokyo):
    samples = nvidia() + nvidia(hours=9).removeprefix(HEADER)
    assert process(tmp_path, {"gpu_metrics.csv": samples})[1]["reasons"] == ["timestamp_zone_unknown"]


@pytest.mark.parametrize(("end", "agrees"), [(3700, True), (5000, False), (900, False)])
def test_amds_counters_advise_but_do_not_decide(tmp_path, end, agrees):
    counters = "gpu,total_energy_consumption\n0,{}\n1,{}\n"
    files = {
        "gpu_metrics.csv": amd(),
        "gpu_metrics_energy_start.csv": counters.format(1000, 1000),
        "gpu_metrics_energy_end.csv": counters.format(end, 2800),
    }
    _, audit = process(tmp_path, files)
    assert (audit["power_valid"], audit["accumulator_check"]["agrees"]) == (True, agrees)


def test_required_power_fails_the_job_only_if_it_is_invalid_and_after_both_files(tmp_path):
    result, audit = process(tmp_path, {}, JOB | {"REQUIRE_POWER": "true"})
    assert (result.code, result.json["power_valid"], audit["power_valid"]) == (1, 0, False)
    assert "telemetry_file_missing" in result.err
    assert process(tmp_path, {"gpu_metrics.csv": nvidia()}, JOB | {"REQUIRE_POWER": "1"})[0].code == 0


START = T0 - replays.EPOCH_NS // 10**9
# A warm-up, then two requests of 2 s within a phase of 8 s.
RECORDS = [
    replays.record(START - 30, phase="warmup"),
    replays.record(START + 1, prompt=3000),
    replays.record(START + 5, prompt=5000),
]


def replayed(folder, hours=0, note=None, records=RECORDS, summary=None, **env):
    """The sampler and aiperf both write the local time of a zone that is `hours` ahead of UTC."""
    start = datetime.fromtimestamp(T0 + 0.5, UTC).replace(tzinfo=None) + timedelta(hours=hours)
    phase = {"start_time": start.isoformat(), "end_time": (start + timedelta(seconds=8)).isoformat()}
    replays.write_replay(folder / "results", records, phase | (summary or {}))
    notes = {"agentic_power_timezone_offset.txt": note} if note else {}
    write_files(folder / "results", {"gpu_metrics.csv": nvidia(hours=hours), **notes})
    code = run_main(process_agentic_result.main, cwd=folder, env=replays.JOB | env).code
    files = ("job.json", "results/power_validation.json")
    return code, *(json.loads((folder / name).read_text()) for name in files)


@pytest.mark.parametrize(("hours", "note"), [(0, None), (9, None), (-7, "-0700\r\n")])
def test_a_replay_gets_the_energy_of_its_measured_phase(tmp_path, tokyo, hours, note):
    code, row, _ = replayed(tmp_path, hours, note, REQUIRE_POWER="1")
    assert (code, row["power_valid"], row["total_gpu_energy_j"], row["avg_power_w"]) == (0, 1, 4000, 250)
    assert (row["joules_per_successful_query"], row["joules_per_input_token"]) == (2000, 0.5)
    counts = {"completed": 2, "total_input_tokens": 8000, "total_output_tokens": 22}
    assert json.loads((tmp_path / "results/agentic_power_window.json").read_text()) == WINDOW | counts


@pytest.mark.parametrize(
    ("reason", "output"),
    [
        ("invalid_benchmark_window", {"summary": {"end_time": None}}),
        ("invalid_benchmark_window", {"hours": -7}),
        ("invalid_benchmark_window", {"note": "+0100"}),
        ("invalid_benchmark_window", {"note": "CET"}),
        ("invalid_benchmark_window", {"records": [*RECORDS, replays.record(START + 60)]}),
        ("invalid_input_token_count", {"records": [*RECORDS, replays.record(START + 2, prompt=None)]}),
    ],
)
def test_a_replay_whose_window_or_counts_are_in_doubt_gets_no_energy(tmp_path, reason, output):
    assert replayed(tmp_path, **output)[0] == 0
    code, row, audit = replayed(tmp_path, **output, REQUIRE_POWER="1")
    assert (code, row["power_valid"], "avg_power_w" in row, audit["reasons"]) == (1, 0, False, [reason])


CLUSTER_JOB = MULTI_NODE_JOB | {"PREFILL_GPUS": "1", "DECODE_GPUS": "2", "POWER_PRODUCER_SHA": "abc123"}
DEVICES = [("a", 0, "prefill", 400), ("b", 0, "decode", 200), ("b", 1, "decode", 100)]
SAMPLES = "LOGS/power/samples.csv"


def cluster_files(devices=DEVICES):
    lines = ["schema_version,timestamp_unix,scrape_seq,hostname,gpu_index,gpu_uuid,power_w"]
    for second in range(10):
        lines += (f"1,{T0 + second},{second},{host},{gpu},GPU-{host}{gpu},{w}" for host, gpu, _, w in devices)
    manifest = {
        "status": "complete",
        "publication_valid": True,
        "producer_git_commit": "abc123",
        "expected_windows": [{"concurrency": 4}],
        "expected_devices": [
            {"hostname": host, "gpu_index": gpu, "assignments": [{"worker_role": role}]}
            for host, gpu, role, _ in devices
        ],
    }
    window = WINDOW | {"concurrency": 4, "status": "completed", "result_path": "bench/results_4.json"}
    return {
        SAMPLES: "\n".join(lines) + "\n",
        "LOGS/power/manifest.json": json.dumps(manifest),
        "LOGS/power/windows/results_4.json": json.dumps(window),
        "LOGS/bench/results_4.json": json.dumps(raw_result(**WINDOW | COUNTS)),
    }


def test_each_role_of_a_multi_node_job_has_its_energy(tmp_path):
    row = process(tmp_path, cluster_files(), CLUSTER_JOB)[0].json
    assert (row["total_gpu_energy_j"], row["joules_per_output_token"]) == (5600, 5.6)
    assert (row["prefill_gpu_energy_j"], row["prefill_joules_per_input_token"]) == (3200, 0.457143)
    assert (row["decode_avg_power_w"], row["decode_joules_per_output_token"]) == (150, 2.4)


def test_an_aggregated_job_has_no_roles_and_the_launcher_may_stamp_the_producer(tmp_path):
    files = cluster_files([(host, gpu, "agg", watts) for host, gpu, _, watts in DEVICES])
    job = CLUSTER_JOB | {"PREFILL_GPUS": "3", "DECODE_GPUS": "0", "POWER_PRODUCER_SHA": ""}
    assert process(tmp_path, files, job)[1]["reasons"] == ["producer_mismatch"]
    row = process(tmp_path, {"power-producer-sha.txt": "abc123\n"}, job)[0].json
    assert (row["total_gpu_energy_j"], "prefill_gpu_energy_j" in row) == (5600, False)


@pytest.mark.parametrize(
    ("reason", "file", "old", "new"),
    [
        ("telemetry_file_unreadable", "manifest.json", "expected_devices", "devices"),
        ("collection_incomplete", "manifest.json", "complete", "failed"),
        ("producer_mismatch", "manifest.json", "abc123", "def456"),
        ("producer_rejected", "manifest.json", "true", "false"),
        ("role_gpu_count_mismatch", "manifest.json", '"decode"', '"prefill"'),
        ("window_incomplete", "manifest.json", '"concurrency": 4}', '"concurrency": 4}, {"concurrency": 8}'),
        ("window_incomplete", "windows/results_4.json", "completed", "interrupted"),
        ("window_mismatch", "windows/results_4.json", '"duration": 8.0', '"duration": 7.9'),
        ("window_mismatch", "windows/results_4.json", "bench/results_4.json", "../job.json"),
        ("window_mismatch", "bench/results_4.json", "7000", "7001"),
        ("samples_header_mismatch", "samples.csv", "power_w", "power_mw"),
        ("device_mismatch", "samples.csv", ",a,", ",c,"),
        ("gpu_uuid_mismatch", "samples.csv", ",5,a,0,GPU-a0", ",5,a,0,GPU-new"),
        ("gpu_uuid_mismatch", "samples.csv", "GPU-b1", "GPU-b0"),
        ("invalid_power_sample", "samples.csv", ",400", ",nan"),
        ("benchmark_window_not_bracketed", "samples.csv", f"1,{T0 + 9},", f"1,{T0 + 8},"),
    ],
)
def test_the_producers_own_verdict_is_not_enough(tmp_path, reason, file, old, new):
    files = cluster_files()
    [path] = [path for path in files if path.endswith(file)]
    result, audit = process(tmp_path, files | {path: files[path].replace(old, new)}, CLUSTER_JOB)
    assert (result.json["power_valid"], reason in audit["reasons"]) == (0, True), audit["reasons"]
