import pytest

from sweepgate.core.git import Checkout
from sweepgate.execution.path import ExecutionPath
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.expand import config_rows
from tests.support import PROJECT, samples
from tests.support.shell import Memory, execution_path

SINGLE, MULTI = "tiny-fp8-h200-vllm", "tiny-fp8-gb200-dynamo-vllm"
FOLDER, RECIPES = "benchmarks/single_node/fixed_seq_len", "benchmarks/multi_node/srt-slurm-recipes"
LAUNCHER = "runners/launch_h200-lab.sh"
PREFERRING = f"""\
script={FOLDER}/${{EXP_NAME%%_*}}_${{PRECISION}}_h200
[[ -f ${{script}}_$FRAMEWORK.sh ]] && script+=_$FRAMEWORK
srun bash "$script.sh"
"""


def path_of(key, files):
    merged = samples.FILES | files
    return execution_path(Memory({path: text for path, text in merged.items() if text is not None}), key)


def test_the_launcher_chooses_the_script():
    path = path_of(SINGLE, {LAUNCHER: PREFERRING})
    assert path.scripts == [LAUNCHER, f"{FOLDER}/tiny_fp8_h200.sh", "benchmarks/benchmark_lib.sh"]
    added = path_of(SINGLE, {LAUNCHER: PREFERRING, f"{FOLDER}/tiny_fp8_h200_vllm.sh": "true\n"})
    assert added.benchmark_scripts == [f"{FOLDER}/tiny_fp8_h200_vllm.sh"]


def test_files_given_to_programs_are_on_the_path_with_what_they_import_or_name():
    files = {"benchmarks/tools/fix.py": "from parts import patch\n", "benchmarks/tools/parts/patch.py": ""}
    files |= {
        "benchmarks/task.yaml": "data: rows.jsonl\n",
        "benchmarks/rows.jsonl": "",
        "benchmarks/x.py": "",
    }
    script = "python3 /workspace/benchmarks/tools/fix.py --task=benchmarks/task.yaml\n"
    found = path_of(SINGLE, files | {f"{FOLDER}/tiny_fp8_h200.sh": script}).files
    assert files.keys() - found == {"benchmarks/x.py"}


def test_a_label_that_the_runners_file_lacks_is_tried_as_a_launcher():
    path = path_of(SINGLE, {samples.MASTER_PATH: samples.MASTER.replace("runner: h200", "runner: h200-lab")})
    assert path.launchers == [LAUNCHER]
    assert "not in the runners file" in path.notes[0]


@pytest.mark.parametrize(
    ("code", "name"), [("python3 /configs/fix.py", "fix.py"), ("git apply /configs/a-*.patch", "a-1.patch")]
)
def test_what_a_setup_script_takes_from_its_mounted_folder_is_on_the_path(code, name):
    files = {f"{RECIPES}/tiny/1p1d.yaml": "setup_script: setup.sh\n", f"{RECIPES}/configs/setup.sh": code}
    assert f"{RECIPES}/configs/{name}" in path_of(MULTI, files | {f"{RECIPES}/configs/{name}": ""}).inputs


def test_a_folder_that_a_recipe_mounts_is_on_the_path():
    files = {
        f"{RECIPES}/tiny/1p1d.yaml": "extra_mount: ['configs/fix:/fix']\n",
        f"{RECIPES}/configs/fix/a.py": "",
    }
    assert files.keys() <= path_of(MULTI, files).inputs


def test_a_replay_with_a_recipe_from_elsewhere_runs_the_repositorys_client():
    client = "benchmarks/multi_node/agentic_srt.sh"
    revision = Memory(samples.FILES | {client: "true\n"})
    row = config_rows(revision, MULTI)[0]
    row |= {"prefill": row["prefill"] | {"additional-settings": ["CONFIG_FILE=recipes/elsewhere.yaml"]}}
    replay = row | {"scenario-type": "agentic-coding", "duration": 60, "kv-offloading": "none"}
    assert [client in ExecutionPath(revision, [[each]]).scripts for each in (row, replay)] == [False, True]


def test_a_recipe_is_found_through_a_renaming_copy():
    launcher = f'cp -rT {RECIPES}/renamed recipes/tiny\nsrtctl apply -f "$CONFIG_FILE"\n'
    recipe = "setup_script: setup.sh\nbenchmark: {command: bash /mnt/other.sh}\n"
    files = {f"{RECIPES}/renamed/1p1d.yaml": recipe, f"{RECIPES}/configs/setup.sh": "true\n"}
    path = path_of(MULTI, files | {"runners/launch_gb200-lab.sh": launcher})
    assert [recipe.path for recipe in path.recipe_files] == [f"{RECIPES}/renamed/1p1d.yaml"]
    assert f"{RECIPES}/configs/setup.sh" in path.scripts
    assert path.unverified == ["/mnt/other.sh: a script that a recipe names"]


def test_a_recipe_from_elsewhere_is_unverified_but_no_fault():
    path = path_of(MULTI, {f"{RECIPES}/tiny/1p1d.yaml": None})
    assert (path.unverified, path.unresolved) == (["recipe recipes/tiny/1p1d.yaml"], [])


@pytest.mark.parametrize("missing", [LAUNCHER, f"{FOLDER}/tiny_fp8_h200.sh"])
def test_a_missing_launcher_or_script_is_unresolved(missing):
    assert path_of(SINGLE, {missing: None}).unresolved


def test_every_config_of_this_repository_resolves():
    tree = Checkout(PROJECT).working_tree()
    for key in load_configs(tree).keys:
        path = execution_path(tree, key)
        assert (path.unresolved, path.guessed) == ([], []), key
        assert path.benchmark_scripts or path.recipe_files, key
