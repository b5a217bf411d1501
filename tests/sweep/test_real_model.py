"""The tutorial with nothing replaced: set-up, llama.cpp, aiperf, lm-eval and Slurm, then publishing."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.support.pages import Page, assert_shows
from tests.support.sweeps import CPU, states

pytestmark = pytest.mark.service


def test_the_tutorial_from_sweep_to_report(own, slurm, tmp_path):
    cache = os.environ.get("SWEEPGATE_TEST_TOOL_CACHE", tmp_path / "cache")  # to set up only once
    env = slurm.env | {"SWEEPGATE_CACHE_DIR": str(cache)}
    tutorial = Page("docs/tutorial.md")

    # One job of the tutorial's first sweep goes through Slurm, so that sweep has only the other left to run.
    first = ("sweep", "--key", CPU, "--no-evals", "--out", "run/before", "--format", "json")
    through_slurm = own.run(*first, "--conc", "1", "--node", "slurm_cpu-0", env=env)
    assert states(through_slurm) == ["done"], through_slurm.text
    sweep, ingest = tutorial.commands("2.")
    assert "2 jobs: 1 done, 1 kept" in sweep.run(own, env).out
    assert_shows(ingest.shown, ingest.run(own).out)

    tutorial.follow(own, "3.", "4.", "5.", env=env)
    _, compared, _, history, _ = tutorial.follow(own, "6.", "7.")
    assert "1 curve against the published results" in compared.out
    assert re.findall(r"llama\.cpp:(\d+)  ", history.out) == ["9222", "8646"]
    assert Path(cache, "tools/llama.cpp-8646/bin/llama-server").exists()

    page = own.read("site/index.html")
    for row in json.loads(own.read("run/after/results_bmk/agg_bmk.json")):
        assert f"{row['tput_per_gpu']:.6g}" in page
    [evaluation] = json.loads(own.read("run/after/eval_results_all/agg_eval_all.json"))
    assert float(re.search(r'"score": ?([\d.]+)', page)[1]) == pytest.approx(evaluation["score"], abs=1e-3)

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
    throughput = row["request_metrics"]["throughput"]["per_gpu"]["total_tput_tps"]
    assert f"{throughput:.6g}" in own.read("site/index.html")
