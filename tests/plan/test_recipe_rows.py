"""Configs whose arms name srt-slurm recipes: their rows, evals, fingerprints and faults."""

import json

import pytest

from sweepgate.core.yaml import parse_yaml
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.expand import Expander
from sweepgate.plan.priority import Policy, Queue
from sweepgate.scripts.generate_sweep_configs import main as generate
from tests.support.layouts import (
    AGENTIC,
    AGENTIC_RECIPE,
    CURRENT,
    DISAGG,
    FIXED,
    FIXED_RECIPE,
    FOLDER,
    MASTER,
    MULTI_AGG,
    MULTI_DISAGG,
    MULTI_RECIPE,
    RUNNERS,
    VIDEO,
    add_entry,
    current_repo,
)
from tests.support.running import run_main

ASKS_FOR_VIDEO = "  scenario-type: [video-generation]\n"


@pytest.fixture
def tree(tmp_path):
    return current_repo(tmp_path)


def expected(name):
    return json.loads((CURRENT / f"expected-{name}.json").read_text())


def rows(tree, key, *flags):
    result = tree.run("matrix", "--key", key, "--format", "json", *flags)
    assert result.code == 0, result.text
    return result.json["rows"]


def plan(tree, *flags):
    result = tree.run("plan", "--format", "json", *flags)
    assert result.code == 0, result.text
    return result.json["plan"]


def test_the_task_and_the_script_give_the_expected_rows(tree):
    assert rows(tree, "*") == expected("rows")
    flags = ("--config-files", f"{FOLDER}/{MASTER}", "--runner-config", f"{FOLDER}/{RUNNERS}")
    script = run_main(generate, "test-config", "--config-keys", "*", *flags, cwd=tree.path.parent)
    assert (script.json, script.err) == (expected("rows"), "")


def test_variants_composed_recipes_and_fingerprints_are_as_expected(tree):
    catalog = load_configs(tree.checkout().working_tree())
    found = [
        {
            "config-key": job.key,
            "conc": job.row["conc"],
            "variant": catalog.recipes.variant(job.row).name,
            "recipe": catalog.recipes.composed(job.row),
            "recipe-fingerprint": catalog.recipes.fingerprint(job.row),
        }
        for job in Expander.of(catalog).jobs(catalog.keys)
    ]
    assert found == expected("fingerprints")


def test_a_plan_has_those_fingerprints_and_writes_out_the_defaults(tree):
    add_entry(tree, "lark*")
    planned = plan(tree)
    benchmarks = [
        row for side in ("single_node", "multi_node") for rows in planned[side].values() for row in rows
    ]
    assert [row["recipe-fingerprint"] for row in benchmarks] == [
        row["recipe-fingerprint"] for row in expected("fingerprints")
    ]
    aggregated = planned["multi_node"]["agentic"][0]
    assert (aggregated["power"], aggregated["decode-cpu-dram-gb"], aggregated["prefill"]["dwdp-size"]) == (
        False,
        0,
        1,
    )
    assert [(row["conc"], row["require-power"]) for row in planned["agentic_evals"]] == [(8, False)]


def test_variants_that_state_no_gpus_are_told_apart_by_their_engines_arguments(tree):
    def variant(name, arguments):
        return f"override_{name}:\n  roles: {{agg: {{args: {{{arguments}}}}}}}\n"

    recipe = "base: {engine: {type: sglang}}\n" + "".join(
        [
            variant("tp4", "tensor-parallel-size: 4"),
            variant("tp4_mtp", "tp-size: 4, speculative-algorithm: EAGLE"),
            variant("tep8", "tp-size: 8, ep-size: 8"),
            variant("dpa8", "tp-size: 8, dp-size: 8, enable-dp-attention: true"),
            variant("tp8", "tp-size: 8"),
        ]
    )
    tree.write({FIXED_RECIPE: recipe})
    tree.replace(MASTER, ":override_tp4_mtp", "")
    catalog = load_configs(tree.checkout().working_tree())
    chosen = [catalog.recipes.variant(job.row).name for job in Expander.of(catalog).jobs([FIXED])]
    assert chosen == ["override_tp8", "override_tp8", "override_tp4_mtp"]


@pytest.mark.parametrize(
    ("addition", "nodes"),
    [
        ("  benchmark: {placement: {node: dedicated}}\n", 4),
        ("  benchmark: {placement: {node: dedicated}, colocate_with_frontend: false}\n", 5),
        ("  services: [{name: store, nodes: 2}, {name: idle, nodes: 4, enabled: false}]\n", 6),
        ("  roles: {decode: {nodes: colocate}}\n", 2),
    ],
)
def test_nodes_are_counted_from_the_recipe(tree, addition, nodes):
    tree.replace(MULTI_RECIPE, "override_dwdp:\n", f"override_dwdp:\n{addition}")
    assert rows(tree, MULTI_DISAGG)[0]["node-count"] == nodes


def test_a_small_multi_node_deployment_still_gets_one_eval(tree):
    tree.replace(MASTER, "conc-list: [8, 16]", "conc-list: [2, 4]")
    assert [row.get("eval-conc") for row in rows(tree, MULTI_AGG)] == [None, 4]


def test_a_vendors_suite_runs_on_every_agentic_row_beside_the_usual_eval(tree):
    tree.write({MASTER: tree.read(MASTER).replace("model-prefix: lark1", "model-prefix: kimik3")})
    evals = [(row["conc"], row.get("eval-framework"), "eval-only" in row) for row in rows(tree, AGENTIC)]
    # The offloading row would score the same servers as its twin.
    assert evals == [
        (2, "kimi-vendor", False),
        (8, "kimi-vendor", False),
        (8, None, False),
        (8, "lm-eval", True),
    ]


def test_an_eval_survives_once_across_entries(tree):
    master = tree.read(MASTER)
    block = master[master.index(f"{AGENTIC}:") : master.index(f"{DISAGG}:")]
    tree.append(MASTER, "\n" + block.replace(AGENTIC, "lark1-newer").replace("v1.0.0", "v2.0.0"))
    add_entry(tree, AGENTIC)
    add_entry(tree, "lark1-newer")
    assert [row["image"] for row in plan(tree)["agentic_evals"]] == ["example/sglang:v1.0.0"]


def test_a_policy_without_labels_scores_nodes_patchwork_and_the_checklist(tree):
    text = "base-score: 1\npatchwork-score: 0.5\nadjustments: {additional-node: -0.01, checklist-complete: 2}"
    policy, row = Policy(parse_yaml(text, "policy.yaml")), rows(tree, MULTI_AGG)[0]
    queues = (Queue(criteria=criteria) for criteria in (None, ["checklist-complete"], ["patchwork"]))
    assert [policy.prioritise(row, queue)["priority"] for queue in queues] == ["0.990", "2.990", "0.500"]


def test_trimming_collapses_multi_node_agentic_rows(tree):
    add_entry(tree, MULTI_AGG)
    assert [row["conc"] for row in plan(tree, "--trim-conc")["multi_node"]["agentic"]] == [[8]]


def test_video_is_planned_only_when_asked_for_and_is_said_to_be_unchecked(tree):
    add_entry(tree, VIDEO, extra=ASKS_FOR_VIDEO)
    result = tree.run("plan", "--format", "json")
    (row,) = result.json["plan"]["single_node"]["video"]
    assert (row["spec"], row["set"], row["gpus"], row["conc-list"]) == ("reel-v1.yaml", "release-v1", 4, [1])
    assert not {"conc", "tp"} & row.keys()
    assert (result.code, result.json["jobs"], result.rules()) == (0, 1, ["video-not-checked"])
    assert VIDEO in tree.run("matrix", "--scenario-type", "video-generation", "--rows").out


@pytest.mark.parametrize("extra", ["", ASKS_FOR_VIDEO + "  append-only: true\n"])
def test_video_must_be_asked_for_and_cannot_be_appended_to(tree, extra):
    add_entry(tree, FIXED, VIDEO, extra=extra)
    result = tree.run("plan", "--format", "json")
    assert result.code == 1
    assert "video-generation" in result.findings("error")[0]["message"]


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        (MASTER, "srt-recipe: 8k1k.yaml", "srt-recipe: 8k.yaml", "does not exist"),
        (MASTER, "srt-recipe: 8k1k.yaml", "srt-recipe: ../x/8k1k.yaml", "without `..`"),
        (MASTER, ", srt-recipe: 8k1k.yaml", "", "lacks `srt-recipe`"),
        (MASTER, "override_tp4_mtp", "override_tp4", "no variant `override_tp4`"),
        (MASTER, "override_dwdp_eval", "override_eval", "no variant `override_eval`"),
        (MASTER, "decoders[1]", "decoders[2]", "no variant"),
        (MASTER, "decoders[1]", "decoders", "zip_override_<name>[<i>]"),
        (MASTER, "variants.yaml:override_agg", "variants.yaml", "several variants"),
        (MASTER, "serve.yaml", '"serve.yaml:base"', "takes no selector"),
        (MASTER, "conc-end: 32", "conc-end: 64", "serves concurrency 64"),
        (MASTER, "dram-utilization: 0.8", "dram-utilization: 0.4", "TOTAL_CPU_DRAM_GB` 629"),
        (MASTER, "conc-list: [2, 8]", "conc-list: [2, 2]", "repeats a value"),
        (MASTER, "        num-nodes: 2\n", "", "lacks `num-nodes`"),
        (MASTER, "LOG_LEVEL=info", "CONFIG_FILE=recipes/x.yaml", "cannot stand beside"),
        (MASTER, "        power: true\n", "", "needs `power: true`"),
        (MASTER, "tp: 1, ep: 1", "tp: 2, ep: 1", "no other kind of parallelism"),
        (MASTER, "  disagg: true\n  router", "  router", "Only a disaggregated arm"),
        (MASTER, "gpus: 4,", "gpus: 16,", "node has 8"),
        (FIXED_RECIPE, "[16, 32]", "[16, 32, 64]", "have 2, 3 items"),
        (AGENTIC_RECIPE, "  engine:", "  model: {container: old}\n  engine:", "writes `model.container`"),
        (RUNNERS, "rdma-devices", "ib-devices", "has no `@fabric.rdma-devices`"),
        (RUNNERS, "    available-cpu-dram-mib: 900_000\n", "", "needs the memory"),
        (RUNNERS, "  h200-east:\n    gpus", "  h200-north:\n    gpus", "has no record"),
        (RUNNERS, "  partition:rack_b: [gb200-west_01]\n", "", "exactly one `partition:` label"),
        (RUNNERS, "gb200-west: [", "gb200-west: [h200-east_00, ", "in 2 `cluster:` labels"),
    ],
)
def test_what_the_launcher_would_refuse_is_an_error(tree, path, old, new, said):
    tree.replace(path, old, new)
    result = tree.run("matrix", "--key", "*", "--format", "json")
    assert result.code == 1
    assert any(said in found["message"] and found["line"] for found in result.findings("error")), result.out


def test_a_whole_recipe_may_name_its_model_where_no_shared_block_exists(tree):
    tree.write({"configs/srt-recipes/agentic.yaml": None})
    tree.replace(AGENTIC_RECIPE, "  engine:", "  model: {container: example/sglang:v1.0.0}\n  engine:")
    assert len(rows(tree, AGENTIC)) == 3
