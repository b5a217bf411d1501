"""Whole sweeps of the CPU config, through its real launcher and script."""

import json

import pytest

from sweepgate.results.run import open_folder
from sweepgate.sweep.folder import OutputFolder
from tests.support.samples import entry
from tests.support.sweeps import CPU, states

SCRIPT = "benchmarks/single_node/fixed_seq_len/smollm2_q8_cpu_llamacpp.sh"
ONE = ("--key", CPU, "--conc", "1")


def test_a_sweep_leaves_a_valid_folder_and_an_untouched_repository(bench):
    bench.out = bench.repo.path / "my results"
    result = bench.sweep("--key", CPU)

    assert (result.code, states(result)) == (0, ["done"] * 3)
    assert bench.validated() == {"fixed": 2, "agentic": 0, "eval": 1}
    measured = [(row["conc"], row["tput_per_gpu"], row["median_ttft"]) for row in bench.rows()]
    assert measured == [(1, 800, 0.02), (4, 3200, 0.02)]
    assert [(row["task"], row["conc"], row["score"]) for row in bench.evals()] == [("capitals", 4, 0.95)]
    run = open_folder(bench.out, None)
    assert [found.point.key for found in (*run.measurements, *run.scores)] == [CPU] * 3
    assert "[2/3]   Measuring at concurrency 4" in result.err
    assert "--parallel 4 --ctx-size 1344" in bench.line("llama-server", 1)
    assert bench.calls("aiperf")[0]["env"]["HF_HUB_CACHE"] == bench.env["HF_HUB_CACHE"]
    assert bench.repo.git("status", "--porcelain") == ""
    assert not bench.survivors()
    assert not (bench.out / ".work").exists()


@pytest.mark.slow
def test_finished_jobs_are_skipped_until_asked_for_again(bench):
    bench.sweep(*ONE)
    assert states(bench.sweep(*ONE, "--node", "slurm_cpu-0")) == ["kept"]
    assert "finished, so skipped" in bench.repo.run(*bench.arguments(*ONE, "--dry-run")).out

    bench.repo.replace(SCRIPT, "--threads 1", "--threads 2")
    assert states(bench.sweep(*ONE)) == ["done"]
    assert "--threads 2" in bench.line("llama-server", 1)

    bench.repo.replace("configs/runners.yaml", "local_0", "local_1")
    assert states(bench.sweep(*ONE, "--again")) == ["done"]
    assert bench.validated()["fixed"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("damage", [".point", "*.json"])
def test_a_damaged_artifact_is_made_again(bench, damage):
    bench.sweep(*ONE)
    [file] = bench.out.glob(f"bmk_*/{damage}")
    file.write_bytes(b"\xff{") if damage == ".point" else file.unlink()
    assert states(bench.sweep(*ONE)) == ["done"]


@pytest.mark.slow
def test_a_changed_config_is_a_new_job(bench):
    bench.sweep("--key", CPU, "--evals-only")
    bench.repo.replace("configs/cpu-master.yaml", ":9222", ":9300")
    assert states(bench.sweep("--key", CPU, "--evals-only")) == ["done"]


def test_a_quoted_score_is_a_number(bench):
    scores = {"lm_eval_version": "0.4", "results": {"capitals": {"exact_match": "0.95"}}}
    bench.launcher(f"echo '{json.dumps(scores)}' >results_2026-01-02T03-04-05.json")
    assert "capitals 0.950" in bench.repo.run(*bench.arguments("--key", CPU, "--evals-only")).out


def test_a_change_runs_its_plan_and_records_its_entry(bench):
    bench.launcher()
    bench.repo.append("perf-changelog.yaml", "\n" + entry(CPU, description="Measure again"))
    result = bench.sweep("--base", "main", "--conc", "1")

    assert states(result) == ["done"]
    [recorded] = bench.rows("changelog-metadata/changelog_metadata.json")["entries"]
    assert recorded["description"] == ["Measure again"]


def test_a_workflow_job_runs_one_row_and_names_its_artifacts(bench, tmp_path):
    bench.launcher()
    [job] = bench.sweep(*ONE, "--dry-run").json["jobs"]
    row = json.dumps(job["row"] | {"priority": "1.000", "queue-token": "abc", "config-key": CPU})
    result = bench.sweep("--row", row, RUNNER_NAME="local_7", GITHUB_OUTPUT=str(tmp_path / "outputs"))

    assert result.code == 0
    assert open_folder(bench.out, None).measurements[0].point.key == CPU
    outputs = dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())
    stem = job["environment"]["RESULT_FILENAME"].replace("local_0", "local_7")
    assert outputs == {
        "result-artifact": f"bmk_{stem}",
        "raw-artifact": "",
        "logs-artifact": f"server_logs_{stem}",
    }
    assert sorted(path.name for path in bench.out.glob("[!.]*")) == [f"bmk_{stem}", f"server_logs_{stem}"]


@pytest.mark.slow
def test_named_nodes_work_side_by_side_after_the_canary(bench):
    bench.repo.replace("configs/runners.yaml", "slurm_cpu-0", "local_1")
    result = bench.sweep("--key", CPU, "--node", "local_0", "--node", "local_1")

    assert [job["node"] for job in result.json["jobs"]] == ["local_0", "local_0", "local_1"]
    order = [result.err.index(text) for text in ("[1/3]   Done", "[2/3] s", "[3/3] s", "[2/3]   Done")]
    assert order == sorted(order)
    assert bench.validated() == {"fixed": 2, "agentic": 0, "eval": 1}


@pytest.mark.parametrize("flag", ["--dry-run", "--dry"])
def test_a_dry_run_prints_commands_and_writes_nothing(bench, flag):
    result = bench.repo.run(*bench.arguments("--key", CPU, flag), env={"HF_TOKEN": "hf_secret_value"})

    assert result.code == 0
    assert result.out.count("  bash runners/launch_local.sh") == 3
    assert "  MODEL=HuggingFaceTB/SmolLM2-135M-Instruct \\\n" in result.out
    assert "hf_secret_value" not in result.text
    assert not bench.out.exists()


def test_two_sweeps_cannot_share_a_folder(bench):
    with OutputFolder(bench.out, bench.repo.path).in_use():
        result = bench.sweep(*ONE)
    assert result.code == 2
    assert "Another sweep" in result.out


@pytest.mark.slow
def test_scripts_saved_on_windows_run(bench):
    for path in (SCRIPT, "runners/launch_local.sh"):
        bench.repo.write({path: "\ufeff" + bench.repo.read(path).replace("\n", "\r\n")})
    assert states(bench.sweep(*ONE)) == ["done"]
