"""The Slurm launcher against a real Slurm."""

import signal

import pytest

from tests.support.sweeps import CPU, SERVING, Bench, states, wait_until

pytestmark = pytest.mark.service
ON_SLURM = ("--key", CPU, "--node", "slurm_cpu-0")


@pytest.fixture
def bench(own, tmp_path, slurm):
    bench = Bench(own, tmp_path, SERVING)
    bench.env |= slurm.env
    return bench


def test_a_job_gets_as_many_gpus_as_its_row_has(bench):
    bench.repo.replace("configs/nvidia-master.yaml", "tp: 8, conc-start", "tp: 2, conc-start")
    flags = ("--key", "dsr1-fp8-h200-vllm", "--conc", "4", "--no-evals", "--node", "slurm_h200-0")
    result = bench.sweep(*flags, SWEEP_CONTAINER="false")

    assert states(result) == ["done"], result.text
    assert bench.calls("vllm")[0]["env"]["CUDA_VISIBLE_DEVICES"] == "0,1"
    assert "Measuring at concurrency 4" in result.err


def test_a_dead_server_is_named_through_slurm(bench):
    assert "server.log ends: out of memory" in bench.sweep(*ON_SLURM, FAULT="dies@1").out


def test_a_refused_job_gives_slurms_reason(bench):
    assert "invalid partition" in bench.sweep(*ON_SLURM, SBATCH_PARTITION="absent").out.lower()


def test_an_interrupt_cancels_the_running_job(bench, slurm):
    with bench.start(*ON_SLURM, FAULT="hangs@4") as sweep:
        wait_until(lambda: bench.calls("stuck-helper") or sweep.poll() is not None)
        sweep.send_signal(signal.SIGINT)
        output = sweep.stdout.read()

    job = bench.calls("stuck-helper")[0]["env"]["SLURM_JOB_ID"]
    assert (sweep.returncode, f"Cancelling Slurm job {job}" in output) == (130, True)
    assert slurm.queue("--states", "all", "--jobs", job) == ["CANCELLED"]
    assert not bench.survivors()
    kept = bench.repo.run("artifacts", "--dir", bench.out, "--format", "json")
    assert (kept.json["rows"]["fixed"], kept.rules()) == (1, ["eval-artifact"])  # its eval is yet to run


def test_a_timeout_cancels_a_job_that_is_still_queued(bench, slurm, tmp_path):
    blocker = slurm.ask("sbatch", "--parsable", "--exclusive", "--chdir", tmp_path, "--wrap", "sleep 300")
    try:
        wait_until(lambda: slurm.queue() == ["RUNNING"])
        result = bench.sweep(*ON_SLURM, "--timeout", "0.05")
        assert "PENDING" in result.err
        assert (states(result)[0], slurm.queue()) == ("failed", ["RUNNING"])
    finally:
        slurm.ask("scancel", blocker)
