"""Whatever goes wrong, the message names the cause, no process is left, and finished jobs are kept."""

import http.server
import json
import signal
import sys
import threading

import pytest

from sweepgate.results.database.connection import Database
from sweepgate.results.database.reading import IS_PUBLISHED, job_seconds, ledger
from sweepgate.sweep import attempt
from tests.support.sweeps import CPU, WRITE_RESULT, states, wait_until

ONE = ("--key", CPU, "--conc", "1")
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
IDLE_SERVER = "FAULT=never-ready@1 vllm"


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
def test_a_failed_job_names_its_cause(bench, fault, message):
    patience = "0" if fault == "never-ready" else "60"
    result = bench.sweep("--key", CPU, FAULT=f"{fault}@1", SERVER_READY_SECONDS=patience)

    assert message in cause(result)
    assert not bench.survivors()
    logs = bench.out / result.json["jobs"][0]["logs-artifact"]
    assert {"job.log", "server.log"} <= {file.name for file in logs.iterdir()}


def test_a_launcher_that_lost_requests_fails_and_its_next_row_says_where_it_ran(bench, sqlite):
    bench.launcher(WRITE_RESULT.replace('"model_id"', '"num_prompts": 640, "completed": 32, "model_id"'))
    assert "Only 32 of 640 requests completed" in cause(bench.sweep(*ONE))

    bench.launcher(f"sleep 0.1; {WRITE_RESULT}")
    assert states(bench.sweep(*ONE)) == ["done"]
    assert sqlite.ingest(bench.out).findings(rule="incomplete-sweep")  # `--conc` left out the rest
    with Database(sqlite.url).reading() as connection:
        [(measured, run, *_)], [seconds] = ledger(connection, IS_PUBLISHED), job_seconds(connection).values()
    assert (measured.point.key, measured.runner, run.dated) == (CPU, bench.rows()[0]["runner"], True)
    assert seconds == bench.rows()[0]["job_seconds"]


def test_a_failed_job_stops_the_sweep_and_finished_ones_are_kept(bench):
    bench.launcher(f"[[ $CONC == 1 ]] || exit 1; {WRITE_RESULT}")
    assert states(bench.sweep("--key", CPU)) == ["done", "failed", "not run"]
    assert states(bench.sweep("--key", CPU)) == ["kept", "failed", "not run"]
    assert [row["conc"] for row in bench.rows()] == [1]


def test_the_points_of_a_sweep_whose_eval_crashed_are_held(bench, sqlite):
    bench.launcher(f"[[ $EVAL_ONLY != true ]] || exit 1; {WRITE_RESULT}")
    assert states(bench.sweep("--key", CPU)) == ["done", "done", "failed"]
    assert (sqlite.ingest(bench.out, code=1).rules("error"), sqlite.published()) == (["eval-artifact"], [])


def test_an_interrupt_stops_the_server_and_keeps_finished_jobs(bench):
    bench.launcher(f"if [[ $CONC == 4 ]]; then FAULT=never-ready@4 vllm; fi; {WRITE_RESULT}")
    with bench.start("--key", CPU) as sweep:
        wait_until(lambda: bench.calls("vllm") or sweep.poll() is not None)
        sweep.send_signal(signal.SIGINT)
        output = sweep.stdout.read()

    assert (sweep.returncode, "1 done, 1 stopped, 1 not run" in output) == (130, True)
    assert not bench.survivors()
    kept = bench.repo.run("artifacts", "--dir", bench.out, "--format", "json")
    assert (kept.json["rows"]["fixed"], kept.rules()) == (1, ["eval-artifact"])  # its eval is yet to run


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_second_interrupt_and_a_stuck_process_do_not_spoil_the_clean_up(bench, number):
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
        ("printf 'no GPU\\n\\nSee --help\\n'; exit 125", "Its log ends: no GPU See --help"),
        ("kill -KILL $$", "launch_local.sh was stopped (Killed"),
        ("true", "The launcher succeeded, but left no smollm2_64_16_"),
        ('echo "{" >"$RESULT_FILENAME.json"', "JSON"),
        ('echo "{}" >"$RESULT_FILENAME.json"', "`model_id`"),
    ],
)
def test_a_launcher_that_gives_no_result(bench, launcher, message):
    bench.launcher(launcher)
    assert message in cause(bench.sweep("--key", CPU))
    assert not list(bench.out.glob("bmk_*"))


def test_a_rejected_result_is_kept_with_the_logs(bench):
    bench.launcher('ln -s /dev/null odd.log; echo "{" >"$RESULT_FILENAME.json"')
    [job] = bench.sweep(*ONE).json["jobs"]
    logs = bench.out / job["logs-artifact"]
    assert [file.read_text() for file in logs.glob("left/*.json")] == ["{\n"]
    assert not (logs / "odd.log").exists()


def test_steps_and_the_error_are_found_in_a_long_log(bench):
    bench.launcher("seq 30000; echo '==> Half way'; seq 30000; echo '50%==> error: No quota'; seq 9; exit 1")
    result = bench.sweep(*ONE)
    assert ("Half way" in result.err, cause(result).endswith(": No quota")) == (True, True)


def test_a_missing_script_is_named(bench):
    bench.repo.replace("configs/cpu-master.yaml", "precision: q8", "precision: f16")
    assert "Write benchmarks/single_node/fixed_seq_len/smollm2_f16_cpu_llamacpp.sh" in cause(
        bench.sweep("--key", CPU)
    )


@pytest.mark.parametrize("detach", ["set -m;", pytest.param("setsid env", marks=ON_LINUX)])
def test_a_server_that_a_launcher_leaves_behind_is_stopped(bench, detach):
    bench.launcher(f'{detach} {IDLE_SERVER} & until [[ -s "$CALLS" ]]; do sleep 0.01; done')
    bench.sweep("--key", CPU)
    assert bench.calls("vllm")
    assert not bench.survivors()


@pytest.mark.slow
@ON_LINUX
def test_the_job_of_a_killed_sweep_is_stopped_by_the_next(bench):
    bench.launcher(IDLE_SERVER)
    with bench.start(*ONE) as sweep:
        wait_until(lambda: bench.calls("vllm") or sweep.poll() is not None)
        sweep.kill()
    assert bench.survivors()

    bench.launcher()
    assert states(bench.sweep(*ONE)) == ["done"]
    assert not bench.survivors()


def test_a_result_that_comes_just_after_the_launcher_ends_counts(bench, monkeypatch):
    monkeypatch.setattr(attempt, "RESULT_WAIT_SECONDS", 60)
    bench.launcher(f"(sleep 0.1; {WRITE_RESULT}) &")
    assert states(bench.sweep(*ONE)) == ["done"]


def test_a_result_in_the_working_tree_is_not_taken_for_the_jobs(bench):
    [job] = bench.sweep(*ONE, "--dry-run").json["jobs"]
    raw = {"model_id": "m", "max_concurrency": 1, "total_token_throughput": 9, "output_throughput": 3}
    bench.repo.write({job["environment"]["RESULT_FILENAME"] + ".json": json.dumps(raw)})
    bench.launcher("true")
    assert "left no smollm2" in cause(bench.sweep(*ONE))


def test_another_server_on_the_port_is_not_measured(bench):
    class Healthy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Healthy) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        assert "Another server already answers" in cause(bench.sweep(*ONE, PORT=str(other.server_port)))
