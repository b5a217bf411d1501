import json

import pytest

from tests.support.artifacts import write_files
from tests.support.sweeps import CPU

MASTER = "configs/cpu-master.yaml"


def preview(repo, *flags):
    return repo.run("sweep", "--dry-run", "--format", "json", *flags)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], [(1, False), (4, False), (4, True)]),
        (["--no-evals"], [(1, False), (4, False)]),
        (["--evals-only"], [(4, True)]),
        (["--evals-only", "--all-evals"], [(1, True), (4, True)]),
        (["--conc", "4", "--key", "smollm2-*"], [(4, False), (4, True)]),
    ],
)
def test_flags_choose_the_jobs(own, flags, expected):
    jobs = preview(own, "--key", CPU, *flags).json["jobs"]
    assert [(job["row"]["conc"], job["row"]["eval-only"]) for job in jobs] == expected


def test_a_title_tells_the_arms_of_a_config_apart(own):
    [job] = preview(own, "--key", "dsr1-fp8-h200-vllm", "--conc", "64", "--no-evals").json["jobs"]
    assert job["name"] == "dsr1_8k1k fp8 vllm, tp 8 ep 8 dp-attn, conc 64"


def test_a_repeated_point_runs_once(own):
    own.replace(MASTER, "[1, 4]", "[1, 1, 4, 4]")
    assert len(preview(own, "--key", CPU).json["jobs"]) == 3


@pytest.mark.parametrize(("label", "node"), [("cluster:local", "local_0"), ("srt", "srt-slurm_0")])
def test_an_unlisted_label_takes_the_launcher_of_its_name(own, label, node):
    own.replace(MASTER, "runner: cpu", f"runner: {label}")
    assert {job["node"] for job in preview(own, "--key", CPU).json["jobs"]} == {node}


def test_evals_that_differ_only_in_image_get_their_own_artifacts(own):
    fixed = own.read(MASTER).partition("\n\n")[0]
    own.append(MASTER, fixed.replace(f"\n{CPU}:", "\nsmollm2-newer:").replace(":9222", ":9300"))
    jobs = preview(own, "--key", CPU, "--key", "smollm2-newer", "--evals-only").json["jobs"]
    assert len({job["environment"]["RESULT_FILENAME"] for job in jobs}) == len(jobs) == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--key", CPU, "--conc", "3"], "The concurrencies are: 1, 4."),
        (["--key", CPU, "--conc", "x"], "positive whole number"),
        (["--key", CPU, "--timeout", "soon"], "`--timeout` takes a number"),
        (["--key", CPU, "--node", "docker_h200-0"], "use one of: local_0, slurm_cpu-0"),
        (["--key", CPU, "--tools", "nowhere"], "`--tools nowhere` does not exist"),
        (["--key", CPU, "--out", "."], "holds the repository"),
        (["--key", CPU, "--out", "benchmarks"], "holds the repository"),
        (["--key", CPU, "--out", MASTER], "is a file"),
        (["--key", CPU, "--timeout", "0"], "would stop every job"),
        (["--key", "*-fp8-*", "--model-path", "."], "is one model's weights"),
        (["--key", CPU, "--base", "main"], "Give one of them"),
        ([], "No changelog entry is new since"),
        (["--row", "{"], "is not a row in JSON"),
        (["--row", "[]"], "is not a row in JSON"),
        (["--row", '{"conc": 1}'], "`--row` lacks"),
    ],
)
def test_wrong_usage(own, flags, message):
    result = preview(own, *flags)
    assert (result.code, message in result.out) == (2, True), result.out


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        (MASTER, f"\n{CPU}:", f"\n{CPU}2:", f"Did you mean `{CPU}2`?"),
        (MASTER, "tp: 1", "tp: 1, dp_attn: true", "dp-attn"),
        (MASTER, "runner: cpu", "runner: tpu", "The label `tpu` has no node"),
        (MASTER, "precision: q8", "precision: ../q8", "cannot name a result file"),
        ("configs/runners.yaml", "local_0", "laptop_0", "needs runners/launch_laptop.sh"),
    ],
)
def test_faults_are_found_before_any_job(own, path, old, new, message):
    own.replace(path, old, new)
    result = own.run("sweep", "--key", CPU, "--out", "run")
    assert result.code
    assert message in result.text
    assert not (own.path / "run").exists()


ROW = {
    "exp-name": "tiny_1k1k",
    "model": "acme/Tiny",
    "model-prefix": "tiny",
    "image": "img:1",
    "precision": "fp8",
    "framework": "vllm",
    "runner": "cpu",
    "isl": 1024,
    "osl": 1024,
    "tp": 2,
    "dp-attn": False,
    "conc": 4,
}


def test_a_job_that_the_first_release_finished_is_kept(own, tmp_path):
    receipt = {
        "point": "d1db598cff3c973b",
        "setup": "",
        "label": "cpu",
        "node": "local_0",
        "artifacts": ["bmk_a"],
    }
    listed = (line.split() for line in own.git("ls-files", "--stage", "benchmarks", "runners").splitlines())
    receipt |= {"scripts": {path: blob for _, blob, _, path in listed}, "weights": "", "results": []}
    write_files(tmp_path / "run", {"bmk_a/.point": receipt, "bmk_a/agg.json": {}})
    [job] = preview(own, "--row", json.dumps(ROW), "--out", tmp_path / "run").json["jobs"]
    assert job["state"] == "kept"


def test_a_row_gives_its_job_the_meant_values_or_is_refused(own):
    [job] = preview(own, "--row", json.dumps(ROW | {"dp-attn": "yes", "tp": "4"})).json["jobs"]
    assert (job["environment"]["DP_ATTENTION"], job["environment"]["GPU_COUNT"]) == ("true", "4")
    refused = preview(own, "--row", json.dumps(ROW | {"pp": 2.5}))
    assert (refused.code, "`pp` cannot be `2.5`" in refused.out) == (2, True)


@pytest.mark.parametrize(
    ("key", "arms", "concs"),
    [
        ("tiny-fp8-h200-vllm", ["1"], [4, 8, 16]),
        ("tiny-fp8-h200-vllm", ["tp8"], [4, 16, 32, 64, 32, 64]),
        ("tiny-fp8-h200-vllm-agentic", ["native offload"], [8, 8]),
        ("tiny-*", ["1p1d", "TP2"], [8, 32, [8, 64], [8, 64]]),
    ],
)
def test_an_arm_is_selected_by_its_number_or_its_words(repo, key, arms, concs):
    result = repo.run(
        "sweep", "--key", key, *(f"--arm={arm}" for arm in arms), "--dry-run", "--format", "json"
    )
    assert [job["row"]["conc"] for job in result.json["jobs"]] == concs


def test_an_unknown_arm_lists_the_arms(repo):
    result = repo.run("sweep", "--key", "tiny-fp8-h200-vllm", "--arm", "TP", "--dry-run")
    assert result.code == 2 and "2: 8k1k TP8" in result.text
