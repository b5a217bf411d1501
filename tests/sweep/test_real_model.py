"""The CPU config with nothing replaced: set-up, llama.cpp, aiperf, lm-eval and Slurm, then publishing."""

import json
import os

import pytest

from tests.support.sweeps import CPU, states

pytestmark = pytest.mark.service


def test_from_sweep_to_report(own, slurm, tmp_path):
    cache = os.environ.get("SWEEPGATE_TEST_TOOL_CACHE", tmp_path / "cache")  # to set up only once
    env = slurm.env | {"SWEEPGATE_CACHE_DIR": str(cache)}
    sweep = ("sweep", "--key", CPU, "--out", "run", "--format", "json")

    through_slurm = own.run(*sweep, "--conc", "1", "--node", "slurm_cpu-0", env=env)
    assert states(through_slurm) == ["done"], through_slurm.text
    rest = own.run(*sweep, env=env)
    assert states(rest) == ["kept", "done", "done"], rest.text

    for task in ("artifacts", "ingest"):
        result = own.run(task, "--dir", "run", "--format", "json")
        assert (result.code, result.json["rows"]) == (0, {"fixed": 2, "agentic": 0, "eval": 1})
    assert own.run("report", "--out", "site").code == 0
    page = own.read("site/index.html")
    for row in json.loads(own.read("run/results_bmk/agg_bmk.json")):
        assert str(row["tput_per_gpu"]) in page
    [evaluation] = json.loads(own.read("run/eval_results_all/agg_eval_all.json"))
    assert f"{evaluation['score']:.2f}" in page

    replay_and_publish(own, env)


def replay_and_publish(own, env):
    """Part of the one test, so that the tools are set up once and nothing else loads the cores."""
    point = ("--key", f"{CPU}-agentic", "--conc", "2", "--no-evals")
    result = own.run("sweep", *point, "--out", "replay", "--format", "json", env=env)
    assert states(result) == ["done"], result.text

    [row] = json.loads(own.read("replay/results_bmk/agg_bmk.json"))
    assert (row["agentx_comparable"], row["server_metrics"]["present"]) == (False, True)
    [records] = own.path.glob("replay/agentic_*/aiperf_artifacts/profile_export.jsonl")
    assert any(json.loads(line)["metadata"]["agent_depth"] for line in records.read_text().splitlines())
    # aiperf's own summary gives a window for power, and only a sampler is lacking.
    [audit] = own.path.glob("replay/agentic_*/power_validation.json")
    assert json.loads(audit.read_text())["reasons"] == ["telemetry_file_missing"]

    checked = own.run("artifacts", "--dir", "replay", "--format", "json")
    assert (checked.findings(), checked.json["raw"]) == ([], {"checked": 1, "unchecked": 0})
    ingested = own.run("ingest", "--dir", "replay", "--format", "json")
    assert (ingested.code, ingested.json["rows"]["agentic"]) == (0, 1), ingested.text
    assert own.run("report", "--out", "site").code == 0
    assert str(row["request_metrics"]["throughput"]["per_gpu"]["total_tput_tps"]) in own.read(
        "site/index.html"
    )
