"""Whatever goes wrong, the message names the cause, no process is left, and finished jobs are kept."""

import signal

import pytest

from tests.support.sweeps import CPU, states, wait_until

LAUNCHER = "runners/launch_local.sh"


def cause(result):
    assert result.code == 1
    [finding] = result.findings("error")
    return finding["message"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("dies", "The server exited with status 1 before it was ready. server.log ends: out of memory"),
        ("dies-under-load", "The server exited with status 1 under load. server.log ends: illegal memory"),
        ("never-ready", "The server was not ready after 0 s (SERVER_READY_SECONDS). server.log ends:"),
        ("failed-requests", "2 of 22 requests failed. prompt is too long"),
    ],
)
def test_a_failed_job_stops_the_sweep(bench, fault, message):
    bench.sweep("--key", CPU, "--conc", "1")
    patience = "0" if fault == "never-ready" else "60"
    result = bench.sweep("--key", CPU, FAULT=f"{fault}@4", SERVER_READY_SECONDS=patience)

    assert message in cause(result)
    assert states(result) == ["kept", "failed", "not run"]
    assert not bench.survivors()
    assert [row["conc"] for row in bench.rows()] == [1]
    logs = bench.out / result.json["jobs"][1]["logs-artifact"]
    assert {"job.log", "server.log"} <= {file.name for file in logs.iterdir()}


@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
def test_an_interrupt_keeps_finished_jobs_for_the_next_run(bench, number):
    with bench.start("--key", CPU, "--no-evals", FAULT="hangs@4") as sweep:
        wait_until(lambda: bench.calls("stuck-helper") or sweep.poll() is not None)
        sweep.send_signal(number)
        assert any("Stopping" in line for line in sweep.stdout)
        sweep.send_signal(number)  # an impatient user
        output = sweep.stdout.read()

    assert sweep.returncode == 130
    assert "Interrupted. Finished jobs are kept." in output
    assert "1 done, 1 stopped" in output
    assert not bench.survivors()
    assert bench.validated()["fixed"] == 1
    assert states(bench.sweep("--key", CPU, "--no-evals")) == ["kept", "done"]


@pytest.mark.slow
def test_a_job_past_its_timeout_is_stopped(bench):
    result = bench.sweep("--key", CPU, "--timeout", "0.02", FAULT="hangs@1")
    assert "stopped after 0.02 minutes" in cause(result)
    assert not bench.survivors()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], ["failed", "not run"]),
        (["--keep-going"], ["failed", "not run"]),
        (["--keep-going", "--no-canary"], ["done", "failed"]),
    ],
)
def test_the_canary_runs_first_and_its_failure_stops_all(bench, flags, expected):
    bench.repo.replace("configs/cpu-master.yaml", "[1, 4]", "[4, 1]")
    assert states(bench.sweep("--key", CPU, "--no-evals", *flags, FAULT="dies@1")) == expected


@pytest.mark.slow
def test_keep_going_goes_past_a_failure(bench):
    result = bench.sweep(
        "--key", CPU, "--conc", "4", "--no-canary", "--keep-going", FAULT="failed-requests@4"
    )
    assert states(result) == ["failed", "done"]
    assert bench.rows("run-stats/run_stats.json") == {"cpu": {"n_success": 1, "total": 2}}


@pytest.mark.slow
def test_a_low_score_fails_and_is_replaced_by_the_next_run(bench):
    result = bench.sweep("--key", CPU, "--evals-only", FAULT="nonsense@4")
    assert "capitals: `em_strict` is 0.0500, below the minimum" in cause(result)
    assert list(bench.out.glob("eval_smollm2*/samples_*.jsonl"))

    assert states(bench.sweep("--key", CPU, "--evals-only")) == ["done"]
    assert bench.validated()["eval"] == 1


@pytest.mark.parametrize(
    ("launcher", "message"),
    [
        (
            "printf 'no \\xff quota'; exit 3",
            "launch_local.sh exited with status 3. Its log ends: no \ufffd quota",
        ),
        ("true", "The launcher succeeded, but left no smollm2_64_16_"),
        ('echo "{" >"$RESULT_FILENAME.json"', "JSON"),
        ('echo "{}" >"$RESULT_FILENAME.json"', "`model_id`"),
    ],
)
def test_a_launcher_that_gives_no_result(bench, launcher, message):
    bench.repo.write({LAUNCHER: launcher})
    assert message in cause(bench.sweep("--key", CPU))
    assert not list(bench.out.glob("bmk_*"))


def test_a_missing_script_is_named(bench):
    bench.repo.replace("configs/cpu-master.yaml", "precision: q8", "precision: f16")
    assert "Write benchmarks/single_node/fixed_seq_len/smollm2_f16_cpu_llamacpp.sh" in cause(
        bench.sweep("--key", CPU)
    )


def test_a_server_that_a_launcher_leaves_behind_is_stopped(bench):
    bench.repo.write({LAUNCHER: 'set -m; FAULT=never-ready@1 vllm & until [[ -s "$CALLS" ]]; do :; done'})
    bench.sweep("--key", CPU)
    assert bench.calls("vllm")
    assert not bench.survivors()
