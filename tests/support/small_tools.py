"""Small programs that take the place of servers, clients and GPU tools. Each acts by the name it is called.

Every call is recorded in $CALLS. $FAULT is `<what goes wrong>@<concurrency>`.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

NAME, ARGS = Path(sys.argv[0]).stem, sys.argv[1:]
LATENCY = {"avg": 20, "p50": 20, "p75": 22, "p90": 25, "p95": 30, "p99": 40, "std": 2}


def flag(name):
    return ARGS[ARGS.index(name) + 1]


def faulty(kind):
    return os.environ.get("FAULT") == f"{kind}@{os.environ.get('CONC')}"


def write(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(value))


def ask(url):
    with socket.create_connection(("127.0.0.1", int(url.split(":")[2].split("/")[0]))) as connection:
        connection.sendall(b"POST /v1/completions")
        connection.recv(100)


def server():
    print("loading weights", flush=True)
    if faulty("dies"):
        sys.exit("out of memory")
    if faulty("never-ready"):
        time.sleep(60)
    listener = socket.create_server(("127.0.0.1", int(flag("--port"))))
    while True:
        with listener.accept()[0] as connection:
            if connection.recv(1000).startswith(b"POST") and faulty("dies-under-load"):
                sys.exit("illegal memory access")
            connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n")


def aiperf():
    ask(flag("--url"))
    if faulty("hangs") or faulty("dies-under-load"):
        # Like a worker that is stuck in a driver call, the helper does not hear a polite signal.
        if faulty("hangs") and os.fork() == 0:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            record("stuck-helper")
        time.sleep(60)
    conc = int(flag("--concurrency"))
    if "--scenario" in ARGS:
        replay(conc, int(flag("--benchmark-duration")))
        return
    totals = {"request_count": 20, "total_token_throughput": 800 * conc, "output_token_throughput": 80 * conc}
    latencies = ("time_to_first_token", "inter_token_latency", "inter_chunk_latency", "request_latency")
    summary = {name: {"avg": value} for name, value in totals.items()} | dict.fromkeys(latencies, LATENCY)
    if faulty("failed-requests"):
        summary["error_request_count"] = {"avg": 2}
        summary["error_summary"] = [{"error_details": {"message": "prompt is\ntoo long"}, "count": 2}]
    summary |= {"benchmark_duration": {"avg": 0.5}, "total_isl": {"avg": 900}, "total_osl": {"avg": 100}}
    write(f"{flag('--artifact-dir')}/profile_export_aiperf.json", summary)
    start = time.time_ns() + 10**9  # a sampler has begun by then
    times = {"request_start_ns": start, "request_end_ns": start + 5 * 10**8}
    write(
        f"{flag('--artifact-dir')}/profile_export.jsonl",
        {"metadata": times | {"benchmark_phase": "profiling"}},
    )


def replay(conc, seconds):
    """Twenty requests, one after the other, at 800 tokens a second for each session."""
    start, each = time.time_ns() + 10**9, seconds / 20  # a sampler has begun by then
    metrics = {"time_to_first_token": 500, "inter_token_latency": 20, "request_latency": each * 1000}
    metrics |= {"input_sequence_length": 720 * conc * each, "output_sequence_length": 80 * conc * each}
    ends = [start + turn * seconds * 10**9 // 20 for turn in range(21)]
    records = [
        {"metadata": {"request_start_ns": ends[turn], "request_end_ns": ends[turn + 1]}, "metrics": metrics}
        for turn in range(20)
    ]
    if faulty("failed-requests"):
        records += [{"error": {"type": "Timeout"}}] * 2
    folder = flag("--artifact-dir")
    summary = {"metadata": {"submission_valid": "--unsafe-override" not in ARGS}}
    for name, moment in (("start_time", ends[0]), ("end_time", ends[-1])):
        summary[name] = datetime.fromtimestamp(moment / 1e9).isoformat()
    write(f"{folder}/profile_export_aiperf.json", summary)
    Path(folder, "profile_export.jsonl").write_text("\n".join(map(json.dumps, records)))


def nvidia_smi():
    print("timestamp, index, power.draw [W]")
    while True:
        now = datetime.now().strftime("%Y/%m/%d %H:%M:%S.%f")
        print(*(f"{now}, {gpu}, 500.00 W" for gpu in range(8)), sep="\n", flush=True)
        time.sleep(0.2)


def amd_smi():
    print("'CTRL' + 'C' to stop watching output:" if "-w" in ARGS else "gpu,total_energy_consumption\n0,1")
    while "-w" in ARGS:
        print("timestamp,gpu,socket_power", *(f"{int(time.time())},{gpu},500" for gpu in range(8)), sep="\n")
        time.sleep(0.2)


def hf():
    if faulty("gated"):
        sys.exit("Access to the model is restricted.")


def lm_eval():
    ask(flag("--model_args"))
    task = Path(flag("--tasks")).stem
    config = {"metric_list": [{"metric": "exact_match"}], "filter_list": [{"name": "strict-match"}]}
    scores = {"exact_match,strict-match": 0.05 if faulty("nonsense") else 0.95}
    result = {"lm_eval_version": "0.4", "results": {task: scores}, "configs": {task: config}}
    write(f"{flag('--output_path')}/model/results_2026-01-02T03-04-05.678.json", result)
    write(f"{flag('--output_path')}/model/samples_{task}_2026-01-02T03-04-05.678.jsonl", {})


def docker():
    """Runs the script with only the variables that were passed in, as a container would."""
    if ARGS[0] != "run" or flag("--entrypoint") != "bash":
        return
    passed = [ARGS[index + 1].partition("=") for index, word in enumerate(ARGS) if word == "--env"]
    inside = {name: value or os.environ[name] for name, _, value in passed if value or name in os.environ}
    inside |= {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH", "CALLS", "FAULT")}
    inside["RESULT_DIR"] = inside["RESULT_DIR"].replace("/workspace", str(Path.cwd()))
    sys.exit(subprocess.call(["bash", ARGS[-1]], env=inside))


def enroot():
    Path(flag("--output")).touch()


def sbatch():
    print("41;cluster")


def squeue():
    print(os.environ.get("SLURM_STATE", "COMPLETED (None)"))


def srtctl():
    """Leaves what srt-slurm's job would, and scores as it does: through our library."""
    logs = f"{flag('--output')}/41/logs"
    print(json.dumps({"status": "submitted", "slurm_job_id": "41"}))
    if os.environ["EVAL_ONLY"] == "true":
        signal.signal(
            signal.SIGTERM, signal.SIG_DFL
        )  # a Slurm job does not inherit what its submitter ignores
        port = socket.create_server(("127.0.0.1", 0)).getsockname()[1]
        script = "source benchmarks/benchmark_lib.sh; start_server vllm --port $PORT; run_eval --port $PORT"
        given = {"PORT": str(port), "EVAL_CONCURRENT_REQUESTS": os.environ["EVAL_CONC"]}
        sys.exit(subprocess.call(["bash", "-ec", script], env=os.environ | given, stdout=sys.stderr))
    for conc in os.environ["CONC_LIST"].split()[: -1 if faulty("stops-early") else None]:
        raw = {"model_id": "R1", "max_concurrency": int(conc), "num_prompts": 10, "median_tpot_ms": 20}
        raw |= {"total_token_throughput": 1600, "output_throughput": 160}
        raw["completed"] = 7 if faulty("failed-requests") else 10
        write(f"{logs}/sa-bench_isl_8192_osl_1024/results_concurrency_{conc}_gpus_16_ctx_8_gen_8.json", raw)


def record(name):
    settings = Path("srtslurm.yaml").read_text() if name == "srtctl" else None
    kept = ("SGLANG_", "CUDA_", "SLURM_JOB_ID", "HF_HUB_CACHE", "VLLM_", "SRTSLURM_")
    env = {key: value for key, value in os.environ.items() if key.startswith(kept)}
    call = {"name": name, "args": ARGS, "pid": os.getpid(), "env": env, "settings": settings}
    with Path(os.environ["CALLS"]).open("a") as calls:
        calls.write(json.dumps(call) + "\n")


if __name__ == "__main__":
    record(NAME)
    server() if NAME in ("llama-server", "vllm", "launch_server") else globals()[NAME.replace("-", "_")]()
