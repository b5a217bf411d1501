"""What the points of an arm with `srt-recipe` run, and which of them an edit reaches."""

import pytest

from sweepgate.core.change import resolve_change
from sweepgate.execution.compare import compare_execution
from sweepgate.execution.digest import point_digest
from sweepgate.execution.reach import reached_configs
from sweepgate.execution.recipes import ASSETS
from sweepgate.plan.expand import config_rows
from tests.support.layouts import (
    AGENTIC,
    AGENTIC_RECIPE,
    DISAGG,
    FIXED,
    FIXED_RECIPE,
    MASTER,
    MULTI_AGG,
    MULTI_DISAGG,
    MULTI_RECIPE,
    RUNNERS,
    VIDEO,
    current_repo,
)
from tests.support.repos import Repo

MULTI = [DISAGG, MULTI_AGG, MULTI_DISAGG]
EVERY = [FIXED, AGENTIC, *MULTI]
SETUP = "benchmarks/multi_node/srt-slurm-recipes/configs/setup.sh"
HOOK = "runners/srt-slurm/hooks/west.sh"
CURVES = "infx/golden_al_distribution"
VIDEO_RECIPE = "benchmarks/single_node/srt-slurm-recipes/reel1/sglang/h200-bf16/serve.yaml"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    tree = current_repo(tmp_path_factory.mktemp("direct"))
    tree.replace(MULTI_RECIPE, "override_agg:\n", "override_agg:\n  setup_script: setup.sh\n")
    tree.replace(
        RUNNERS,
        "        power-exporter-port",
        f"        host-setup: {{script: {HOOK}}}\n        power-exporter-port",
    )
    tree.replace(MASTER, "kv-offloading: none,", "kv-offloading: none, spec-decoding: mtp,")
    tree.commit(
        {
            SETUP: "echo one\n",
            HOOK: "echo one\n",
            "benchmarks/srt_agentic.sh": 'source "$HERE/helpers.sh"\npython3 -m infx.replay\necho one\n',
            "benchmarks/helpers.sh": "echo one\n",
            "benchmarks/benchmark_lib.sh": "echo one\n",
            "infx/replay.py": "one = 1\n",
            "infx/launch/policy.py": 'one = "configs/nvidia-master.yaml"\n',
            "infx/evals/task.py": "one = 1\n",
            "runners/launch_h200-east.sh": "echo one\n",
            f"{CURVES}/lark1_mtp.yaml": "lark: {thinking_on: {1: 1.5}}\n",
            f"{CURVES}/lark2_mtp.yaml": "lark: {thinking_on: {1: 1.5}}\n",
        }
    )
    return Repo(tree.path.parent)


@pytest.fixture
def tree(base, tmp_path):
    return Repo(base.copy(tmp_path / "copy").path / "inferencex-e2e")


def digests(revision):
    rows = ((key, row) for key in EVERY for row in config_rows(revision, key))
    return [(key, row["conc"], point_digest(revision, row)) for key, row in rows]


def moved_points(change):
    pairs = zip(digests(change.before), digests(change.head), strict=True)
    return [before[:2] for before, after in pairs if before != after]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "old", "new", "keys"),
    [
        (FIXED_RECIPE, "steps: 3", "steps: 2", [FIXED]),
        (FIXED_RECIPE, "name: lark1-8k1k", "name: other # a comment", []),
        (AGENTIC_RECIPE, "cache: true", "cache: true\n        hicache-ratio: 2", [AGENTIC]),
        (MULTI_RECIPE, "type: dynamo", "type: other", MULTI),
        (MULTI_RECIPE, "placement:", "replicas: 2\n    placement:", [DISAGG, MULTI_DISAGG]),
        (MULTI_RECIPE, "setup.sh", "setup.sh\n  environment: null", [MULTI_AGG]),
        (MULTI_RECIPE, "workers: [1, 2]", "workers: [2, 2]", []),
        (MULTI_RECIPE, "override_agg:", "override_idle: {engine: vllm}\noverride_agg:", []),
        ("configs/srt-recipes/fixed-sequence-single.yaml", "custom", "other", [FIXED]),
        ("configs/srt-recipes/telemetry-dcgm.yaml", "required: true", "required: false", [DISAGG]),
        (RUNNERS, "SITE: west", "SITE: north", MULTI),
        (RUNNERS, "h200-east_01]", "h200-east_01] # a comment", []),
        (HOOK, "one", "two", MULTI),
        (SETUP, "one", "two", [MULTI_AGG]),
        ("benchmarks/srt_agentic.sh", "one", "two", [AGENTIC, MULTI_AGG, MULTI_DISAGG]),
        ("benchmarks/helpers.sh", "one", "two", [AGENTIC, MULTI_AGG, MULTI_DISAGG]),
        ("infx/replay.py", "one", "two", [AGENTIC, MULTI_AGG, MULTI_DISAGG]),
        ("infx/launch/policy.py", "one", "two", [*EVERY, VIDEO]),
        ("infx/launch/policy.py", "one", "# A comment.\none", []),
        (f"{CURVES}/lark1_mtp.yaml", "1.5", "1.6", [AGENTIC]),
        (f"{CURVES}/lark2_mtp.yaml", "1.5", "1.6", []),
        ("runners/launch_h200-east.sh", "one", "two", []),
        ("runners/launch_h200-east.sh", "one", "$SRT_RECIPE", [FIXED, AGENTIC, VIDEO]),
        ("benchmarks/benchmark_lib.sh", "one", "two", []),
        (VIDEO_RECIPE, "schema: 2", "schema: 3", [VIDEO]),
        (MASTER, "Reel-1", "Reel-2", []),
    ],
)
def test_an_edit_reaches_the_configs_whose_digests_it_moves(tree, path, old, new, keys):
    tree.replace(path, old, new)
    change = resolve_change(tree.checkout())
    assert reached_configs(change).get(path, []) == keys
    assert {key for key, _ in moved_points(change)} == set(keys) - {VIDEO}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "path"),
    [
        ('cp -r "$(dirname "$0")/tuned" /opt', f"{ASSETS}/tuned/a.json"),
        ("for fix in /configs/fixes/*.diff; do git apply $fix; done", f"{ASSETS}/fixes/a.diff"),
        ("cp /configs/E=256,N=128.json /opt", f"{ASSETS}/E=256,N=128.json"),
        (". /configs/site.env", f"{ASSETS}/site.env"),
        ("pip install -r /configs/needs.txt", f"{ASSETS}/pins.txt"),
        ("python3 /configs/tool.py", f"{ASSETS}/inner.sh"),
        ("python3 -c 'from infx.tuning import a'", "infx/tuning.py"),
        ("pip install ./plugins", "plugins/setup.py"),
        ('here=$(dirname "$0"); git apply "$here"/*.patch', f"{ASSETS}/a.patch"),
        ('git apply "/configs/fix-${ARCH}.patch"', f"{ASSETS}/fix-arm.patch"),
        ("git apply /configs/$MODEL/a.patch", f"{ASSETS}/lark/a.patch"),
        ("git apply /configs/{a,b}.patch", f"{ASSETS}/a.patch"),
        ("cd /configs && cp -r plugin /opt", f"{ASSETS}/plugin/a.py"),
        ("PYTHONPATH=/configs python3 -m worker", f"{ASSETS}/worker.py"),
        ("bash /configs/fixes/apply.sh", f"{ASSETS}/fixes/patch_a.py"),
        ("cp -r /configs/fixes /opt; bash /configs/fixes/apply.sh", f"{ASSETS}/fixes/lib/a.py"),
        ("install /configs/bin/serve /usr/bin", f"{ASSETS}/wrapped.py"),
    ],
)
def test_what_a_recipes_script_names_counts(tree, code, path):
    named = {
        f"{ASSETS}/fixes/apply.sh": 'for fix in "$HERE"/patch_*.py; do python3 "$fix"; done\n',
        f"{ASSETS}/bin/serve": "#!/bin/sh\nexec python3 /configs/wrapped.py\n",
        f"{ASSETS}/needs.txt": "-c pins.txt\n",
        f"{ASSETS}/tool.py": 'os.system("bash /configs/inner.sh")\n',
    }
    tree.commit(named | {SETUP: f"{code}\n", path: "a=1\n"})
    assert moved_and_reached(tree, path) == [MULTI_AGG]


def moved_and_reached(tree, path):
    tree.append(path, "a=2\n")
    change = resolve_change(tree.checkout(), "HEAD")
    keys = [key for key in reached_configs(change).get(path, []) if key != VIDEO]
    assert {key for key, _ in moved_points(change)} == set(keys)
    return keys


@pytest.mark.parametrize(
    ("value", "path"),
    [
        ("environment: {TUNED: /configs/moe}", f"{ASSETS}/moe/a.json"),
        ("extra_mount: ['configs/moe:/moe']", f"{ASSETS}/moe/a.json"),
        ("environment: {PYTHONPATH: /configs}", f"{ASSETS}/sitecustomize.py"),
        ("environment: {WORKER: infx.tools.fast.Worker}", "infx/tools/fast.py"),
    ],
)
def test_what_a_variant_names_counts_for_it_alone(tree, value, path):
    tree.replace(MULTI_RECIPE, "override_agg:\n", f"override_agg:\n  {value}\n")
    tree.commit({path: "a=1\n"})
    assert moved_and_reached(tree, path) == [MULTI_AGG]


def test_quoting_a_word_that_yaml_may_read_as_a_boolean_moves_the_point(tree):
    tree.replace(MULTI_RECIPE, "override_agg:\n", "override_agg:\n  environment: {TUNER: off}\n")
    tree.commit()
    tree.replace(MULTI_RECIPE, "TUNER: off", "TUNER: 'off'")
    assert {key for key, _ in moved_points(resolve_change(tree.checkout(), "HEAD"))} == {MULTI_AGG}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "path", "keys"),
    [
        ('run("bash runners/tune.sh")', "runners/tune.sh", EVERY),
        (f'mount("{ASSETS}")', f"{ASSETS}/other.sh", []),
        ('copy("benchmarks/multi_node/srt-slurm-recipes")', f"{ASSETS}/fixes/a.patch", []),
        ('check(f"/configs/{script}")', f"{ASSETS}/other.sh", []),
        ("pass", "uv.lock", EVERY),
        (f'look_in("{CURVES}")', f"{CURVES}/lark2_mtp.yaml", []),
    ],
)
def test_what_the_shared_code_names_counts_unless_a_row_chooses_it(tree, code, path, keys):
    tree.commit({"infx/launch/policy.py": f"{code}\n", path: "# One.\n"})
    assert moved_and_reached(tree, path) == keys


def test_one_item_of_a_zipped_block_moves_one_point(tree):
    tree.replace(FIXED_RECIPE, "requests: [16, 32]", "requests: [16, 64]")
    assert moved_points(resolve_change(tree.checkout())) == [(FIXED, 32)]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [(MULTI_RECIPE, "LOG_LEVEL: debug", "LOG_LEVEL: info"), ("infx/evals/task.py", "one", "two")],
)
def test_what_only_evals_use_moves_only_evals(tree, path, old, new):
    tree.replace(path, old, new)
    change = resolve_change(tree.checkout())
    assert DISAGG in reached_configs(change)[path]
    assert moved_points(change) == []
    row = config_rows(change.head, DISAGG)[0] | {"eval-only": True, "run-eval": True}
    assert point_digest(change.before, row) != point_digest(change.head, row)


def test_a_point_that_no_variant_serves_has_no_digest(tree):
    tree.replace(FIXED_RECIPE, '"32"]', '"64"]')
    found = digests(tree.checkout().working_tree())
    assert [(key, conc) for key, conc, digest in found if digest is None] == [(FIXED, 32)]


def test_drift_on_main_is_told_from_edits_to_other_variants(tree):
    checkout = tree.checkout()
    swept = checkout.commit("HEAD")
    tree.replace(MULTI_RECIPE, "agg: {nodes: 2,", "agg: {env: {A: b}, nodes: 2,")
    merged = checkout.commit(tree.commit())
    assert not compare_execution(checkout, swept, merged, [DISAGG, FIXED]).for_a_person
    assert compare_execution(checkout, swept, merged, [MULTI_AGG]).for_a_person


@pytest.mark.parametrize("edited", ["generate", "sizes"])
def test_an_edit_to_the_code_that_makes_the_rows_moves_every_point(tree, edited):
    tree.commit({"infx/matrix/generate.py": "from infx.matrix import sizes\n", "infx/matrix/sizes.py": ""})
    tree.append(f"infx/matrix/{edited}.py", "MARGIN = 2048\n")
    assert {key for key, _ in moved_points(resolve_change(tree.checkout(), "HEAD"))} == set(EVERY)
