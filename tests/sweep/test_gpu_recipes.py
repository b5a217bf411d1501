"""The command lines that the GPU configs produce, and the rows that their results become."""

import pytest

from sweepgate.core.yaml import parse_yaml
from tests.support import PROJECT
from tests.support.sweeps import states

AGENTIC = ("--key", "qwen3.5-fp8-h200-sglang-agentic-mtp", "--conc", "8", "--node", "docker_h200-0")
VLLM = ("--key", "dsr1-fp8-h200-vllm", "--conc", "4", "--no-evals")
DISAGGREGATED = ("--key", "dsr1-fp8-h200-dynamo-vllm")


@pytest.fixture
def agentic(bench):
    bench.repo.replace("configs/runners.yaml", "h200-slurm:\n", "h200-slurm:\n    - docker_h200-0\n")
    return bench


@pytest.mark.parametrize(
    ("conc", "parallelism"),
    [
        pytest.param(4, "--tensor-parallel-size 8", marks=pytest.mark.slow),
        (64, "--data-parallel-size 8 --enable-expert-parallel"),
    ],
)
def test_vllm(bench, conc, parallelism):
    bench.sweep("--key", "dsr1-fp8-h200-vllm", "--conc", conc, "--no-evals")

    port = bench.line("aiperf").split()[2].rpartition(":")[2]
    assert bench.line("vllm") == (
        f"serve {bench.model} --served-model-name deepseek-ai/DeepSeek-R1-0528 --host 127.0.0.1 "
        f"--port {port} {parallelism} --max-model-len 9472 --max-num-seqs {conc} "
        "--gpu-memory-utilization 0.9 --no-enable-prefix-caching"
    )
    assert "--endpoint-type completions --isl 8192 --osl 1024" in bench.line("aiperf")
    assert f"--request-count {10 * conc} " in bench.line("aiperf")
    assert f"--warmup-request-count {2 * conc} " in bench.line("aiperf")
    assert "--prompt-corpus random" in bench.line("aiperf")
    assert bench.calls("vllm")[0]["env"]["VLLM_ENGINE_READY_TIMEOUT_S"] == "3600"
    assert [row["tput_per_gpu"] for row in bench.rows()] == [100 * conc]


def test_sglang_and_its_eval(bench):
    result = bench.sweep("--key", "qwen3.5-fp8-h200-sglang", "--conc", "64", "--evals-only")

    assert states(result) == ["done"]
    assert bench.line("launch_server").endswith(
        "--tp-size 8 --ep-size 8 --context-length 9472 --max-running-requests 64 --mem-fraction-static 0.8 "
        "--reasoning-parser qwen3 --disable-radix-cache"
    )
    assert "num_concurrent=64" in bench.line("lm_eval")
    assert [(row["task"], row["ep"]) for row in bench.evals()] == [("gsm8k", 8)]
    assert bench.validated() == {"fixed": 0, "agentic": 0, "eval": 1}


@pytest.mark.slow
def test_agentic_replay_takes_the_golden_acceptance_length_and_its_eval_none(agentic):
    assert states(agentic.sweep(*AGENTIC)) == ["done", "done"]

    replay, evaluation = agentic.calls("launch_server")
    golden = agentic.repo.run("golden", "--model", "qwen3.5", "--length", "3", "--value").out.strip()
    assert replay["env"]["SGLANG_SIMULATE_ACC_LEN"] == golden
    assert "SGLANG_SIMULATE_ACC_LEN" not in evaluation["env"]
    assert agentic.line("launch_server").endswith(
        "--speculative-algorithm NEXTN --speculative-num-steps 3 --speculative-eagle-topk 1 "
        "--speculative-num-draft-tokens 4"
    )
    assert "--endpoint-type chat --scenario inferencex-agentx-mvp" in agentic.line("aiperf")
    assert agentic.line("aiperf").endswith("--benchmark-duration 3600")
    [row] = agentic.rows()
    assert row["request_metrics"]["throughput"]["per_gpu"]["total_tput_tps"] == 800
    assert row["request_metrics"]["latency"]["intvty"]["p50"] == 50
    assert agentic.validated() == {"fixed": 0, "agentic": 1, "eval": 1}


@pytest.mark.slow
def test_a_fast_replay_tolerates_some_failed_requests(agentic):
    result = agentic.sweep(*AGENTIC, "--no-evals", "--fast-agentic", FAULT="failed-requests@8")
    assert states(result) == ["done"]
    assert agentic.line("aiperf").endswith("--benchmark-duration 1200")
    assert states(agentic.sweep(*AGENTIC, "--no-evals", "--dry-run")) == ["not run"]


@pytest.mark.slow
def test_a_changed_curve_stops_the_replay(agentic):
    agentic.repo.replace("golden_al_distribution/qwen3.5_mtp.yaml", "3.39", "3.50")
    assert "qwen3.5_mtp.yaml gives 3.5." in agentic.sweep(*AGENTIC).out
    assert not agentic.calls("launch_server")


@pytest.mark.slow
def test_dynamo_recipe_gives_a_row_and_an_eval_for_each_concurrency(bench):
    assert states(bench.sweep(*DISAGGREGATED, "--all-evals")) == ["done", "done"]

    recipe = bench.calls("srtctl")[0]["args"][2]
    model = parse_yaml(bench.repo.read(recipe), recipe).data["model"]
    cluster = parse_yaml(bench.calls("srtctl")[0]["settings"], "srtslurm.yaml").data
    assert cluster["model_paths"][model["path"]] == str(bench.model)
    assert cluster["containers"][model["container"]].endswith("image.sqsh")
    assert bench.calls("srtctl")[0]["env"]["SRTSLURM_CONFIG"].endswith("/workspace/srtslurm.yaml")
    assert len(bench.calls("enroot")) == 1
    rates = [(row["conc"], row["tput_per_gpu"], row["output_tput_per_gpu"]) for row in bench.rows()]
    assert rates == [(4, 100, 20), (16, 100, 20), (64, 100, 20)]
    assert bench.validated() == {"fixed": 3, "agentic": 0, "eval": 3}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"FAULT": "stops-early@"}, "There is no result for concurrency 64."),
        ({"FAULT": "failed-requests@"}, "Only 7 of 10 requests completed."),
        ({"SLURM_STATE": "NODE_FAIL (NodeDown)"}, "Slurm job 41 ended as NODE_FAIL (NodeDown)."),
        ({"SBATCH_ACCOUNT": ""}, "Set SBATCH_ACCOUNT"),
    ],
)
def test_dynamo_failures(bench, env, message):
    result = bench.sweep(*DISAGGREGATED, **env)
    assert (result.code, message in result.out) == (1, True), result.out


@pytest.mark.slow
def test_docker_gets_the_gpus_and_no_secret_in_its_arguments(bench):
    bench.sweep("--key", "dsr1-fp8-h200-vllm", "--conc", "4", "--no-evals", HF_TOKEN="hf_secret_value")

    run, remove, hand_back = (call["args"] for call in bench.calls("docker"))
    line = " ".join(run)
    assert "--gpus 8 --ipc host" in line
    assert f"--volume {bench.env['HF_HUB_CACHE']}:/mnt/hf_hub_cache/" in line
    assert "--env HF_TOKEN " in line
    assert "hf_secret_value" not in line
    assert run[-2:] == [
        "vllm/vllm-openai:v0.27.1",
        "benchmarks/single_node/fixed_seq_len/dsr1_fp8_h200_vllm.sh",
    ]
    assert remove == ["rm", "--force", run[run.index("--name") + 1]]
    assert "/workspace /cache /mnt/hf_hub_cache/ -user 0" in " ".join(hand_back)
    assert f"{bench.env['HF_HUB_CACHE']}:/mnt/hf_hub_cache/" in hand_back


@pytest.mark.slow
def test_docker_removes_the_container_of_a_stopped_job(bench):
    script = "benchmarks/single_node/fixed_seq_len/dsr1_fp8_h200_vllm.sh"
    bench.repo.write({script: "kill -TERM 0; sleep 60"})  # the whole group, as `sweep` does it
    assert bench.sweep("--key", "dsr1-fp8-h200-vllm").code == 1
    assert bench.line("docker", 1).startswith("rm --force sweep-docker_h200-0-")


def test_slurm_asks_for_the_gpus_and_the_image(bench):
    bench.sweep("--key", "qwen3.5-fp8-h200-sglang", "--node", "slurm_h200-1", "--timeout", "90")

    assert bench.line("enroot").endswith("docker://lmsysorg/sglang:v0.5.16-cu130")
    batch, step = bench.line("sbatch").split(" runners/slurm_job.sh ")
    assert "--job-name slurm_h200-1 --nodes 1 --ntasks 1 --gres gpu:8 --exclusive" in batch
    assert "--time 90" in batch
    assert "--gres gpu:8 --container-image " in step
    assert "/workspace:/workspace," in step
    assert step.endswith("bash benchmarks/single_node/fixed_seq_len/qwen3.5_fp8_h200_sglang.sh")


@pytest.mark.slow
def test_a_speculating_script_can_ask_for_the_chat_template(bench):
    script = "benchmarks/single_node/fixed_seq_len/dsr1_fp8_h200_vllm.sh"
    bench.repo.replace(script, "run_benchmark_serving", "run_benchmark_serving --use-chat-template")
    bench.sweep("--key", "dsr1-fp8-h200-vllm", "--conc", "4", "--no-evals")
    assert "--endpoint-type chat --isl 8192" in bench.line("aiperf")
    assert "--use-chat-template" not in bench.line("aiperf")


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["nvidia-smi", "amd-smi"])
def test_a_job_samples_its_power_and_stops_the_sampler(bench, sampler):
    bench.add_tool(sampler)
    bench.sweep(*VLLM)

    [row] = bench.rows()
    assert (row["avg_power_w"], row["joules_per_output_token"]) == (500, 20)
    assert len(list(bench.out.glob("server_logs_*/power_validation_*.json"))) == 1
    assert not bench.survivors()


@pytest.mark.slow
def test_a_replay_samples_its_power(agentic):
    short = "agentic-coding:\n    - agentx-comparable: false\n      duration: 1\n      "
    agentic.repo.replace("configs/nvidia-master.yaml", "agentic-coding:\n    - ", short)
    agentic.add_tool("nvidia-smi")
    assert states(agentic.sweep(*AGENTIC, "--no-evals", REQUIRE_POWER="1")) == ["done"]

    [row] = agentic.rows()
    assert (row["avg_power_w"], row["joules_per_successful_query"]) == (500, 200)
    assert len(list(agentic.out.glob("agentic_*/power_validation.json"))) == 1
    assert not agentic.survivors()


@pytest.mark.slow
def test_a_job_without_a_sampler_fails_only_if_power_is_required(bench):
    assert "telemetry_file_missing" in bench.sweep(*VLLM, REQUIRE_POWER="1").out
    assert states(bench.sweep(*VLLM)) == ["done"]
    assert bench.rows()[0]["power_valid"] == 0


@pytest.mark.slow
def test_weights_are_fetched_before_the_server_starts(bench):
    bench.model = None
    assert "Access to the model is restricted" in bench.sweep(*VLLM, FAULT="gated@4").out
    assert not bench.calls("vllm")
    assert states(bench.sweep(*VLLM)) == ["done"]
    assert bench.line("hf").startswith("download deepseek-ai/DeepSeek-R1-0528")


@pytest.mark.slow
def test_the_links_of_a_hugging_face_snapshot_lead_somewhere_in_a_container(bench, tmp_path):
    blobs, bench.model = tmp_path / "models--a--b/blobs", tmp_path / "models--a--b/snapshots/1"
    blobs.mkdir(parents=True)
    (blobs / "f00").touch()
    bench.model.mkdir(parents=True)
    (bench.model / "config.json").symlink_to("../../blobs/f00")

    bench.sweep(*VLLM)
    assert f"--volume {blobs}:{blobs} " in bench.line("docker")
    bench.sweep(*DISAGGREGATED, "--no-evals")
    mounts = parse_yaml(bench.calls("srtctl")[0]["settings"], "srtslurm.yaml").data["default_mounts"]
    assert mounts[str(blobs)] == "/blobs"  # srt-slurm mounts the snapshot at /model


def test_an_eval_sends_a_stop_string_since_dynamo_refuses_an_empty_list():
    for task in (PROJECT / "benchmarks/evals").glob("*.yaml"):
        assert parse_yaml(task.read_text(), task.name).data["generation_kwargs"]["until"]
