"""The tasks that judge and edit a change, on a repository as InferenceX lays it out today."""

import pytest

from sweepgate.results.artifacts.thresholds import load_thresholds
from tests.support.layouts import (
    AGENTIC,
    AGENTIC_RECIPE,
    CHANGELOG,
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
    findings,
)
from tests.support.review import result
from tests.support.sweeps import WRITE_RESULT

CURVES = "infx/golden_al_distribution"
CURVE = "source_run: https://example.com\nlark:\n  thinking_on: {{1: 1.5, 3: {}}}\ncollection: {{a: b}}\n"
IDENTITIES = """\
lark-1__mtp__native__default-default:
  select: {model_prefixes: [lark1, lark1b], method: mtp}
lark-1__eagle3__head__default-default:
  select: {model_prefixes: [lark1], method: eagle3, draft_family: default}
lark-1__eagle3__head-gqa__default-default:
  select: {model_prefixes: [lark1], method: eagle3, draft_family: gqa}
"""
GOLDEN = {f"{CURVES}/identities.yaml": IDENTITIES} | {
    f"{CURVES}/{line[:-1]}.yaml": CURVE.format(f"2.{index}")
    for index, line in enumerate(IDENTITIES.splitlines()[::2])
}
DRAFTS = "        speculative-algorithm: NEXTN\n        speculative-num-steps: {}\n"


@pytest.fixture
def tree(tmp_path):
    return current_repo(tmp_path)


def validated(tree):
    done = tree.run("validate", "--format", "json")
    assert done.code == 0, done.out
    return done


def test_a_bumped_image_passes_and_leaves_the_recipes_alone(tree):
    done = tree.run("bump", "--key", FIXED, "--image", "lmsysorg/sglang:v2", "--format", "json")
    assert done.json["files"] == [f"{FOLDER}/{MASTER}", f"{FOLDER}/{CHANGELOG}"]
    assert (validated(tree).json["jobs"], findings(tree)) == (4, [])
    assert result(tree, "recipe-image") == result(tree, "chat-template") == "pass"


@pytest.mark.parametrize(
    "task", [("bump", "--image", "lmsysorg/sglang:v2"), ("changelog.add", "--description", "x")]
)
def test_an_entry_for_a_video_config_asks_for_video(tree, task):
    assert tree.run(*task, "--key", VIDEO).code == 0
    done = validated(tree)
    assert (done.json["jobs"], done.rules()) == (1, ["video-not-checked"])


def test_the_plan_shows_and_counts_video_jobs(tree):
    assert tree.run("changelog.add", "--description", "x", "--key", VIDEO).code == 0
    shown = tree.run("plan", "--rows").out
    assert "1 job for 1 config." in shown and "In all: " in shown


@pytest.mark.parametrize(("pin", "old", "new"), [("pypi", "2.0.0", "2.1.0"), ("rev", "abcdef1", "1234abc")])
def test_dynamos_source_is_held_to_the_router_and_bumped_with_it(tree, pin, old, new):
    tree.replace(MASTER, 'version: "2.0.0"', f'version: "{old}"')
    tree.replace(MULTI_RECIPE, "  frontend:", f'  dynamo: {{source: {{{pin}: "{old}"}}}}\n  frontend:')
    tree.commit()
    keys = ("--key", DISAGG, "--router-version", new, "--format", "json")
    assert tree.run("bump", *keys).rules() == ["shared-recipe", "shared-recipe"]
    tree.replace(MASTER, f'version: "{old}"', f'version: "{new}"')
    assert result(tree, "router-version") == "fail"
    tree.replace(MULTI_RECIPE, old, new)
    assert result(tree, "router-version") == "pass"


def test_a_recipe_edit_without_an_entry_names_just_the_configs_that_select_the_variant(tree):
    tree.replace(MULTI_RECIPE, "placement:", "replicas: 2\n    placement:")
    (found,) = findings(tree, rule="unswept-script")
    assert found["path"] == f"{FOLDER}/{MULTI_RECIPE}"
    assert found["message"].endswith(f": {DISAGG}, {MULTI_DISAGG}.")
    assert tree.run("changelog.add", "--description", "More frontends").code == 0
    assert findings(tree, rule="unswept-script") == []
    assert MULTI_AGG not in tree.git("diff", CHANGELOG)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (MULTI_RECIPE, "override_agg:", "override_aggregated:"),
        (FIXED_RECIPE, '"32"]', '"64"]'),
        ("configs/srt-recipes/agentic.yaml", "benchmark:", "model: {precision: fp4}\nbenchmark:"),
        ("configs/runners.yaml", "rdma-devices", "ib-devices"),
    ],
)
def test_an_edit_that_strands_an_untouched_config_fails(tree, path, old, new):
    tree.replace(path, old, new)
    assert "recipe-reference" in tree.run("validate", "--format", "json").rules("error")


@pytest.mark.parametrize(("level", "rule"), [("error", "missing-script"), ("warning", "recipe-reference")])
def test_a_swept_config_whose_recipe_is_gone_fails_at_any_level(tree, level, rule):
    tree.commit({"configs/sweepgate.yaml": f"rules: {{missing-script: {level}}}"})
    tree.write({AGENTIC_RECIPE: None})
    add_entry(tree, AGENTIC)
    assert set(tree.run("validate", "--format", "json").rules("error")) == {rule}


@pytest.mark.parametrize(("key", "orphans"), [(AGENTIC, 1), (VIDEO, 1), (MULTI_AGG, 0)])
def test_a_retirement_passes_and_names_the_recipes_that_only_it_used(tree, key, orphans):
    retired = tree.run("retire", "--key", key, "--format", "json").json
    assert (retired["files"], len(retired["orphans"])) == (
        [f"{FOLDER}/{MASTER}", f"{FOLDER}/{CHANGELOG}"],
        orphans,
    )
    done = validated(tree)
    assert (done.json["jobs"], done.findings("warning")) == (0, [])


@pytest.mark.parametrize(
    ("added", "verdict", "said"),
    [
        (DRAFTS.format(3), "pass", None),
        (DRAFTS.format(2), "fail", "no golden curve for lark1 has that point"),
        (
            DRAFTS.format(3) + "      env: {SGLANG_SIMULATE_ACC_LEN: '2.0'}\n",
            "fail",
            "pins acceptance itself",
        ),
    ],
)
def test_the_launcher_pins_acceptance_from_a_curve_that_must_have_the_point(tree, added, verdict, said):
    tree.commit(GOLDEN)
    tree.replace(AGENTIC_RECIPE, "parallel-size: 4\n", f"parallel-size: 4\n{added}")
    assert result(tree, "golden-al") == verdict
    assert [said in found["message"] for found in findings(tree, "review", "golden-al")] == [True] * bool(
        said
    )


def test_a_recipe_named_by_a_setting_is_pinned_at_launch_too_once_the_injector_exists(tree):
    setting = '"CONFIG_FILE=recipes/lark2/trtllm/gb200-fp4/variants.yaml:override_agg"'
    block = tree.read(MASTER).partition(f"{MULTI_AGG}:")[2].partition(f"{MULTI_DISAGG}:")[0]
    older = "".join(line for line in block.splitlines(keepends=True) if "srt-recipe" not in line)
    tree.replace(MASTER, block, older.replace('"LOG_LEVEL=info"', setting))
    tree.commit({f"{CURVES}/lark2_mtp.yaml": CURVE.format(2.5)})
    drafts = "args: {speculative_config: {decoding_type: MTP, max_draft_len: 3}}"
    tree.replace(MULTI_RECIPE, "agg: {", f"agg: {{{drafts}, ")
    assert result(tree, "golden-al") == "fail"
    tree.write({"infx/srt_slurm/synthetic_acceptance.py": ""})
    assert result(tree, "golden-al") == "pass"

    tree.replace(MASTER, "        num-nodes: 2\n", "        num-nodes: 2\n        spec-decoding: mtp\n")
    tree.commit({"runners/launch_gb200-west.sh": 'srtctl apply -f "$CONFIG_FILE"\n'})
    before = tree.run("explain", "--key", MULTI_AGG, "--format", "json").json["points"]
    tree.write({f"{CURVES}/lark2_mtp.yaml": CURVE.format(2.9)})
    after = tree.run("explain", "--key", MULTI_AGG, "--format", "json").json["points"]
    moved = {old["eval"]: old["digest"] != new["digest"] for old, new in zip(before, after, strict=True)}
    assert moved == {False: True, True: False}
    assert [found["configs"] for found in findings(tree, rule="unswept-script")] == [[MULTI_AGG]]


def test_an_edit_to_one_variant_is_not_blamed_for_another(tree):
    tree.replace(AGENTIC_RECIPE, "cache: true\n", f"cache: true\n{DRAFTS.format(3)}")
    assert result(tree, "golden-al") == "fail"
    tree.commit()
    tree.append(AGENTIC_RECIPE, "override_spare:\n  roles: {agg: {gpus: 2}}\n")
    assert result(tree, "golden-al") == "n/a"


def test_a_change_cannot_choose_its_own_curve(tree):
    tree.commit(GOLDEN)
    tree.replace(AGENTIC_RECIPE, "parallel-size: 4\n", f"parallel-size: 4\n{DRAFTS.format(3)}")
    swapped = IDENTITIES.replace("method: mtp", "method: x").replace("eagle3, draft_family: default", "mtp")
    tree.write({f"{CURVES}/identities.yaml": swapped})
    assert result(tree, "golden-al") == "human"


@pytest.mark.parametrize(
    ("flags", "value"),
    [
        ("--model lark1b", "2.00"),
        ("--model lark1 --method eagle3", "2.10"),
        ("--model lark1 --method eagle3 --head acme/Head-GQA", "2.20"),
    ],
)
def test_identities_say_which_curve_a_model_has(tree, flags, value):
    tree.write(GOLDEN)
    assert tree.run("golden", *flags.split(), "--length", "3", "--value").out.strip() == value
    assert tree.run("golden").code == 0


@pytest.mark.parametrize(
    ("client", "variable", "verdict"),
    [
        ('case "${USE_CHAT_TEMPLATE:=true}" in esac', "", "pass"),
        ('case "${USE_CHAT_TEMPLATE:=true}" in esac', "USE_CHAT_TEMPLATE: 'false'", "fail"),
        ("", "", "human"),
    ],
)
def test_a_multi_node_client_takes_the_chat_template_from_the_recipe_or_its_default(
    tree, client, variable, verdict
):
    tree.commit({"benchmarks/multi_node/srt_fixed_sequence.sh": client})
    drafts = "args: {speculative_config: {decoding_type: MTP, max_draft_len: 1}}"
    tree.replace(MULTI_RECIPE, "gpus: 8}", f"gpus: 8, {drafts}}}\n  benchmark: {{env: {{{variable}}}}}")
    assert result(tree, "chat-template") == verdict


def test_an_override_in_a_shared_block_is_reviewed(tree):
    override = """roles: {agg: {args: {json-model-override-args: '{"num_hidden_layers": 2}'}}}\n"""
    tree.append("configs/srt-recipes/agentic.yaml", override)
    assert result(tree, "architecture") == "fail"


def test_a_shared_block_answers_for_what_it_does_to_the_arms_that_get_it(tree):
    tree.append("configs/srt-recipes/fixed-sequence-single.yaml", "roles: {agg: {args: {ep-size: 4}}}\n")
    assert result(tree, "label-mismatch") == "fail"


def test_a_client_that_stops_applying_the_chat_template_fails(tree):
    client = "benchmarks/multi_node/srt_fixed_sequence.sh"
    drafts = "args: {speculative_config: {decoding_type: MTP, max_draft_len: 1}}"
    tree.replace(MULTI_RECIPE, "gpus: 8}", f"gpus: 8, {drafts}}}")
    tree.commit({client: 'echo "${USE_CHAT_TEMPLATE:=true}"'})
    tree.replace(client, "true", "false")
    assert result(tree, "chat-template") == "fail"


def test_an_append_only_change_may_add_a_variant_but_not_edit_one(tree):
    tree.replace(MASTER, "conc-end: 32", "conc-end: 64")
    tree.replace(FIXED_RECIPE, '"32"]', '"32", "64"]')
    tree.replace(FIXED_RECIPE, "[16, 32]", "[16, 32, 64]")
    add_entry(tree, FIXED, extra="  append-only: true\n")
    assert (validated(tree).json["jobs"], result(tree, "append-only")) == (1, "pass")
    tree.replace(FIXED_RECIPE, "[16, 32, 64]", "[16, 48, 64]")
    assert result(tree, "append-only") == "fail"


@pytest.mark.parametrize(
    ("active", "verdict"),
    [
        ("Agentic coding (one engine: added in May, removed in #3, restored in June)", "pass"),
        ("Agentic coding (until 2026-01-01)", "fail"),
    ],
)
def test_models_are_read_from_the_docs_folder(tree, active, verdict):
    scenarios = (
        "| Scenario | Status |\n|---|---|\n| Agentic | Active. A non-spec baseline is not required. |\n"
    )
    matrix = (
        f"| Prefix | Active scenarios | Deprecated scenarios |\n|---|---|---|\n| `lark1` | {active} | |\n"
    )
    tree.commit({"docs/MODELS.md": f"{scenarios}\n{matrix}"})
    tree.replace(MASTER, "conc-list: [2, 8]", "conc-list: [2, 4, 8]")
    assert result(tree, "deprecated") == verdict
    assert bool(findings(tree, rule="deprecated")) == (verdict == "fail")


def test_thresholds_are_read_and_checked_beside_the_evals_code(tree):
    tree.commit({"infx/evals/thresholds.yaml": '{"default": {"gsm8k": 0.5, "bfcl": 0.0}}'})
    thresholds = load_thresholds(tree.checkout().working_tree())
    assert [thresholds.minimum("lark1", task).value for task in ("gsm8k", "bfcl")] == [0.5, 0]
    tree.replace("infx/evals/thresholds.yaml", "0.5", "50")
    assert tree.run("validate", "--format", "json").rules("error") == ["thresholds"]


def test_a_sweep_runs_a_recipe_only_through_a_launcher_that_reads_it(tree, tmp_path_factory):
    flags = ("--key", FIXED, "--conc", "16", "--no-evals", "--out", tmp_path_factory.mktemp("run"))
    tree.commit({"runners/launch_h200-east.sh": WRITE_RESULT, "../README.md": "Outside the tree"})
    assert tree.run("sweep", *flags, "--format", "json").rules() == ["sweep-launcher"]
    tree.write({"runners/launch_h200-east.sh": f'test -f "$SRT_RECIPE" || exit 1\n{WRITE_RESULT}'})
    done = tree.run("sweep", *flags)
    assert done.code == 0, done.text


def errors(tree):
    return [(found["rule"], found["message"]) for found in findings(tree) if found["severity"] == "error"]


SETUP, HOOK = "benchmarks/multi_node/srt-slurm-recipes/configs/setup.sh", "runners/hooks/east.sh"
SPEC = "../video-generation/specs/reel-v1.yaml"


@pytest.fixture
def furnished(tree):
    """With the files that real recipes, clusters and video configs name."""
    tree.replace(FIXED_RECIPE, "  engine: sglang\n", "  engine: sglang\n  setup_script: setup.sh\n")
    tree.replace(RUNNERS, "\n  h200-east:\n", f"\n  h200-east:\n    env: {{SETUP: {HOOK}}}\n")
    tree.write({SETUP: "true\n", HOOK: "true\n", SPEC: "sets: {}\n", "../video-generation/README.md": ""})
    tree.commit()
    return tree


@pytest.mark.parametrize("path", [SETUP, HOOK, SPEC, "configs/srt-recipes/fixed-sequence-single.yaml"])
def test_deleting_a_file_that_a_live_config_needs_fails(furnished, path):
    (furnished.path / path).unlink()
    [(_, message)] = errors(furnished)
    assert path.removeprefix("../") in message


def test_a_mistyped_hook_fails(furnished):
    furnished.replace(RUNNERS, HOOK, "runners/hooks/eats.sh")
    assert [rule for rule, _ in errors(furnished)] == ["missing-script"]


def test_an_edited_video_spec_reaches_its_config(furnished):
    furnished.append(SPEC, "seed: 2\n")
    [found] = findings(furnished, rule="unswept-script")
    assert found["configs"] == [VIDEO]


@pytest.mark.parametrize("path", [CHANGELOG, MASTER, FIXED_RECIPE])
def test_a_file_left_at_the_root_by_an_old_branch_fails(tree, path):
    tree.write({f"../{path}": tree.read(path)})
    assert [rule for rule, _ in errors(tree)] == ["misplaced-file"]


@pytest.mark.parametrize("task", ["validate", "plan"])
def test_an_entry_in_a_file_of_its_own_is_not_taken_for_none(tree, task):
    tree.write({"perf-changelog/12.yaml": f"config-keys: [{FIXED}]\n"})
    assert tree.run(task).code == 2


def test_an_arm_may_state_its_gpus_and_leave_the_recipe_to_the_launcher(tree):
    """Such arms select variants by a pattern, and offload without `dram-utilization`."""
    tree.replace(FIXED_RECIPE, "      workers: 1\n      gpus: 8\n", "")
    tree.append(FIXED_RECIPE, 'zip_override_twin:\n  benchmark: {env: {CONC: ["16"]}}\n')
    arm = "tp: 8, conc-start: 16, conc-end: 32, srt-recipe: 8k1k.yaml"
    tree.replace(MASTER, arm, f"gpus-per-worker: 8, {arm}:zip_override_tp8*")
    tree.replace(AGENTIC_RECIPE, "TOTAL_CPU_DRAM_GB", "MEMORY_NOTE")
    tree.replace(MASTER, "- dram-utilization: 0.8\n      search-space:", "- search-space:")
    tree.replace(MASTER, "{ tp: 4, kv-offloading: dram", "{ gpus-per-worker: 4, tp: 4, kv-offloading: dram")
    tree.replace(MASTER, "        num-nodes: 2\n", "")
    tree.replace(MASTER, "worker: { tp: 8", "worker: { gpus-per-worker: 8, tp: 8")
    add_entry(tree, FIXED, AGENTIC, MULTI_AGG)
    plan = validated(tree).json["plan"]
    planned = plan["single_node"]
    assert {row["node-count"] for row in plan["multi_node"]["agentic"]} == {2}
    assert [row.get("gpus-per-worker") for row in planned["8k1k"]] == [8, 8, None]
    assert planned["agentic"][-1]["total-cpu-dram-gb"] > 0

    tree.replace(MASTER, "gpus-per-worker: 8", "gpus-per-worker: 4")
    assert any("`gpus-per-worker` is 4" in message for _, message in errors(tree))


def test_levels_that_the_base_misspells_are_not_dropped_in_silence(tree):
    tree.commit({"configs/sweepgate.yaml": "rules: {unswept-script: Error}\n"})
    [found] = findings(tree)
    assert (found["rule"], found["severity"]) == ("settings", "warning")
    assert "`rules.unswept-script`" in found["message"]
