"""This project's own configs, scripts and launchers, in a repository whose tools are small programs."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.support import PROJECT
from tests.support.repos import Repo

CPU = "smollm2-q8-cpu-llamacpp"
SERVING = ("llama-server", "vllm", "aiperf", "hf", "lm_eval", "sglang/launch_server.py")
CLUSTER = ("docker", "enroot", "sbatch", "squeue", "srtctl")
LAUNCHER = "runners/launch_local.sh"
# All that a throughput job must do, for tests that need no server.
WRITE_RESULT = """
printf '{"model_id": "m", "max_concurrency": %s, "total_token_throughput": 9, "output_throughput": 3}' \\
    "$CONC" >"$RESULT_FILENAME.json"
"""


def own_repo(path):
    for folder in ("benchmarks", "configs", "golden_al_distribution", "runners", "utils/evals"):
        shutil.copytree(PROJECT / folder, path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    files = ("perf-changelog.yaml", "MODELS.md", ".gitignore")
    return Repo.create(path, {name: (PROJECT / name).read_bytes() for name in files})


class Bench:
    def __init__(self, repo, folder, tools=SERVING + CLUSTER):
        self.repo, self.out, self.tools = repo, folder / "run", folder / "tools"
        source = (PROJECT / "tests/support/small_tools.py").read_text()
        (self.tools / "sglang").mkdir(parents=True)
        (self.tools / "sglang/__init__.py").touch()
        python = f"{Path(sys.executable).resolve()} -S"  # without site packages it starts in half the time
        programs = dict.fromkeys(tools, f"#!{python}\n{source}") | {
            "python3": f'#!/bin/sh\nexec {python} "$@"'
        }
        for name, text in programs.items():
            (self.tools / name).write_text(text)
            (self.tools / name).chmod(0o755)
        self.model = folder / "model.gguf"
        self.model.touch()
        self._calls = folder / "calls.jsonl"
        self._calls.touch()
        self.env = {
            "CALLS": str(self._calls),
            "PYTHONPATH": str(self.tools),
            "HF_HUB_CACHE": str(folder / "hub"),
            "SWEEPGATE_CACHE_DIR": str(folder / "cache"),
            "SWEEP_POLL_SECONDS": "0.02",
            "SBATCH_ACCOUNT": "lab",
            "SBATCH_PARTITION": "main",
        }

    def launcher(self, script=WRITE_RESULT):
        self.repo.write({LAUNCHER: script})

    def arguments(self, *args):
        weights = ["--model-path", self.model] if self.model else []
        return ["sweep", "--out", self.out, "--tools", self.tools, *weights, *args]

    def add_tool(self, name):
        shutil.copy(self.tools / "aiperf", self.tools / name)

    def sweep(self, *args, **env):
        return self.repo.run(*self.arguments(*args), "--format", "json", env=self.env | env)

    def start(self, *args, **env):
        """A sweep in its own process, which a test can signal."""
        command = [sys.executable, "-m", "sweepgate", *self.arguments(*args)]
        env = os.environ | self.env | {"PYTHONPATH": f"{self.tools}:{PROJECT / 'utils'}"} | env
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.repo.path, env=env, **output)

    def calls(self, name=None):
        calls = map(json.loads, self._calls.read_text().splitlines())
        return [call for call in calls if name in (None, call["name"])]

    def line(self, name, index=0):
        return " ".join(self.calls(name)[index]["args"])

    def survivors(self):
        pids = ",".join(str(call["pid"]) for call in self.calls())
        listed = subprocess.run(["ps", "-o", "stat=,args=", "-p", pids], capture_output=True, text=True)
        return [line for line in listed.stdout.splitlines() if not line.lstrip().startswith("Z")]

    def rows(self, aggregate="results_bmk/agg_bmk.json"):
        return json.loads((self.out / aggregate).read_text())

    def evals(self):
        return self.rows("eval_results_all/agg_eval_all.json")

    def validated(self):
        result = self.repo.run("artifacts", "--dir", self.out, "--format", "json")
        assert result.findings() == []
        return result.json["rows"]


def states(result):
    return [job["state"] for job in result.json["jobs"]]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
