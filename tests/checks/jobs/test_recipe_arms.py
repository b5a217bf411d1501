"""Arms that name their recipe with `srt-recipe`, and so have no launcher script."""

import pytest

from tests.support.jobs import job_findings, kinds, places
from tests.support.layouts import (
    AGENTIC,
    AGENTIC_RECIPE,
    FIXED,
    FIXED_RECIPE,
    FOLDER,
    MASTER,
    MULTI_AGG,
    MULTI_RECIPE,
    VIDEO,
    current_repo,
)

SHARED = "configs/srt-recipes/agentic.yaml"
TP4, HICACHE = "        tensor-parallel-size: 4\n", "enable-hierarchical-cache: true"
LMCACHE = "extra-kv-connectors: [{kv_connector: lmcache_offload, kv_role: offload}]"


@pytest.fixture
def tree(tmp_path):
    return current_repo(tmp_path / "repo")


def test_sound_recipes_get_no_finding(tree):
    assert kinds(tree, "--notes") == []


@pytest.mark.parametrize(
    ("path", "old", "new", "field"),
    [
        (AGENTIC_RECIPE, HICACHE, "page-size: 64", "kv-offloading: dram"),
        (AGENTIC_RECIPE, TP4, f"{TP4}        {LMCACHE}\n", "kv-offloading: none"),
        (AGENTIC_RECIPE, TP4, f"{TP4}        ep-size: 4\n", "ep: 1"),
        (AGENTIC_RECIPE, "engine: sglang", "engine: vllm", "framework: sglang"),
        (FIXED_RECIPE, "max-running-requests: [16, 32]", "ep-size: [1, 8]", "ep: 1"),
        (FIXED_RECIPE, "  engine:", "  resources: {gpu_type: b200}\n  engine:", "runner: h200"),
    ],
)
def test_a_variant_that_contradicts_its_row_is_one_error(tree, path, old, new, field):
    tree.replace(path, old, new)
    [found] = job_findings(tree)
    assert (found["severity"], found["rule"]) == ("error", "label-mismatch")
    assert f"reports `{field}`" in found["message"]
    assert {name for name, _ in places(found)} == {f"{FOLDER}/{MASTER}", f"{FOLDER}/{path}"}


def test_gpus_that_the_launcher_takes_from_the_row_do_not_vouch_for_it(tree):
    tree.replace(AGENTIC_RECIPE, "      gpus: 4\n", "")
    assert kinds(tree) == []
    tree.replace(AGENTIC_RECIPE, TP4, f"{TP4}        dp-size: 2\n")
    [found] = job_findings(tree)
    assert (found["severity"], found["rule"]) == ("error", "gpu-count")
    assert "reports 4 GPUs, but its recipe takes 8" in found["message"]


def test_atom_takes_its_tp_from_the_gpus_of_its_role(tree):
    tree.replace(
        MASTER,
        "sglang\n  multinode: false\n  srt-recipe-dir: lark1/sglang/h200-fp8\n  scenarios:\n    ag",
        "atom\n  multinode: false\n  srt-recipe-dir: lark1/sglang/h200-fp8\n  scenarios:\n    ag",
    )
    for old, new in (
        ("engine: sglang", "engine: atom"),
        ("tensor-parallel-size", "block-size"),
        (HICACHE, LMCACHE),
    ):
        tree.replace(AGENTIC_RECIPE, old, new)
    assert kinds(tree) == []
    point = tree.run("explain", "--key", AGENTIC, "--format", "json").json["points"][0]
    assert point["servers"][0]["facts"]["tp"]["value"] == 4


def test_a_workers_arm_is_held_to_the_gpus_of_its_role(tree):
    tree.replace(MULTI_RECIPE, "agg: {nodes: 2, workers: 1, gpus: 8}", "agg: {nodes: 2, workers: 1, gpus: 4}")
    [found] = job_findings(tree)
    assert (found["severity"], found["rule"]) == ("error", "gpu-count")
    assert found["message"].startswith(f"`{MULTI_AGG}` reports 8 GPUs, but its recipe takes 4")


def test_the_totals_count_the_gpus_of_the_recipe(tree):
    def total():
        [runner] = tree.run("matrix", "--key", MULTI_AGG, "--no-evals", "--format", "json").json["runners"]
        return runner["gpus"] / runner["jobs"]

    assert total() == 8
    tree.replace(
        MULTI_RECIPE, "agg: {nodes: 2, workers: 1, gpus: 8}", "agg: {nodes: 4, workers: 1, gpus: 16}"
    )
    assert total() == 16


def test_a_client_that_the_shared_block_names_must_exist(tree):
    tree.write({SHARED: "benchmark:\n  command: bash /infmax-workspace/benchmarks/srt_agentik.sh\n"})
    [found] = job_findings(tree)
    assert (found["severity"], found["rule"], found["line"]) == ("error", "missing-script", 2)
    assert "benchmarks/srt_agentic.sh" in found["fix"]
    assert f"`{MULTI_AGG}`" in found["message"]


def test_a_deleted_recipe_is_one_error(tree):
    tree.write({AGENTIC_RECIPE: None})
    found = tree.run("validate", "--base", "HEAD", "--format", "json").json["findings"]
    assert [each["rule"] for each in found if each["severity"] == "error"] == ["missing-script"]


def test_explain_gives_each_concurrency_its_own_variant(tree):
    points = tree.run("explain", "--key", FIXED, "--format", "json").json["points"]
    limits = {p["conc"]: p["servers"][0]["arguments"].get("max_running_requests") for p in points}
    assert limits == {4: None, 16: "16", 32: "32"}
    assert tree.run("explain", "--key", FIXED, "--conc", "32").out.count("agg workers") == 1


def test_explain_says_that_it_cannot_show_video(tree):
    done = tree.run("explain", "--key", VIDEO)
    assert (done.code, "video" in done.out + done.err) == (2, True)
