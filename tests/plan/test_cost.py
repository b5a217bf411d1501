"""GPU hours in `matrix`, `plan` and `validate`."""

import json

import pytest

from tests.support import samples
from tests.support.sample_runs import write_samples

SMALL, SCRIPT = "tiny-fp4-b200-sglang", "benchmarks/single_node/fixed_seq_len/tiny_fp4_b200.sh"


def ask_for(repo, *keys):
    repo.append(samples.CHANGELOG_PATH, "\n" + samples.entry(*keys))


def hours(repo, *args):
    return repo.run(*args, "--format", "json").json["gpu_hours"]


@pytest.mark.parametrize(
    ("key", "gpu_minutes"),
    [
        (SMALL, 2 * 2 * (15 + 5)),
        ("tiny-fp8-h200-vllm-agentic", 3 * 4 * (15 + 60) + 4 * (15 + 15)),
        ("tiny-fp8-gb200-dynamo-vllm", 12 * (15 + 2 * 5) + 12 * (15 + 15)),
    ],
)
def test_the_three_tasks_give_one_estimate(repo, key, gpu_minutes):
    ask_for(repo, key)
    expected = {"run": round(gpu_minutes / 60, 3), "reused": 0, "estimated": True}
    assert hours(repo, "matrix", "--key", key) == hours(repo, "plan") == hours(repo, "validate") == expected


def test_an_estimate_is_marked_and_its_default_is_stated_and_can_be_set(repo):
    repo.write({"configs/sweepgate.yaml": "matrix:\n  estimated-minutes: {start-up: 40}\n"})
    shown = repo.run("matrix", "--key", SMALL).out
    assert "In all: ~3.0 GPU hours." in shown and "40 min to start, plus 5 a point" in shown


def test_a_job_counts_the_gpus_of_its_recipe_not_those_of_its_row(repo):
    recipe = samples.RECIPE + "  gpus_per_node: 4\n  prefill_nodes: 4\n  decode_nodes: 2\n"
    repo.write({"benchmarks/multi_node/srt-slurm-recipes/tiny/1p1d.yaml": recipe})
    shown = repo.run("matrix", "--key", "*dynamo*", "--no-evals", "--format", "json").json
    assert (shown["runners"][0]["gpus"], shown["gpu_hours"]["run"]) == (24, 24 * 25 / 60)


def test_the_ledger_gives_the_durations_that_it_knows(repo, tmp_path):
    ask_for(repo, SMALL)
    write_samples(repo.run("plan", "--format", "json").json["plan"], tmp_path / "run")
    for file in [*tmp_path.glob("run/bmk_*/*.json")]:
        file.write_text(json.dumps(json.loads(file.read_text()) | {"job_seconds": 5400, "sample": False}))
    (tmp_path / "run/results_bmk/agg_bmk.json").unlink()
    (tmp_path / "run/results_bmk").rmdir()
    assert repo.run("ingest", "--dir", tmp_path / "run").code == 0

    known = {"run": 6, "reused": 0, "estimated": False}
    assert hours(repo, "plan") == hours(repo, "validate", "--db", "results.db") == known
    repo.replace(samples.MASTER_PATH, "[8, 32]", "[8, 32, 64]")
    repo.replace(samples.MASTER_PATH, "v0.5.0", "v0.6.0")
    assert hours(repo, "matrix", "--key", SMALL) == known | {"run": 6.667, "estimated": True}


def test_a_database_that_cannot_be_read_stops_only_those_who_named_it(repo):
    repo.write({"results.db": "not a database" * 20})
    assert hours(repo, "matrix", "--key", SMALL)["estimated"]
    assert repo.run("matrix", "--db", "results.db").code == 2


@pytest.mark.parametrize("task", ["plan", "validate"])
def test_since_divides_the_hours(repo, task):
    repo.git("checkout", "--quiet", "-b", "change")
    ask_for(repo, SMALL, "tiny-fp8-h200-vllm-agentic")
    repo.commit()
    repo.replace(SCRIPT, "8888", "9999")
    assert hours(repo, task, "--base", "main", "--since", "HEAD") == {
        "run": 1.333,
        "reused": 17,
        "estimated": True,
    }
