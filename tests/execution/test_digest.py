"""Which edits move a point's digest, and what `--since` says of them."""

import random

import pytest

from sweepgate.execution.compare import compare_execution
from sweepgate.execution.digest import point_digest
from sweepgate.plan.expand import Expander
from tests.support import samples
from tests.support.rehearsal import (
    AGENTIC_SCRIPT,
    FILES,
    LAUNCHER,
    LIBRARY,
    RECIPE,
    SCRIPT,
    SLURM_LAUNCHER,
    SWEEP,
    TEMPLATE,
    random_edit,
    rehearse,
)
from tests.support.shell import Memory

FIXED, AGENTIC, MULTI = "tiny-fp8-h200-vllm", "tiny-fp8-h200-vllm-agentic", "tiny-fp8-gb200-dynamo-vllm"
MASTER, MODELS = samples.MASTER_PATH, "benchmarks/multi_node/models.yaml"
GENERATOR = "utils/matrix_logic/generate_sweep_configs.py"


def some_rows(revision):
    def rows(key):
        return [job.row for job in Expander.at(revision).jobs([key])]

    fixed, agentic = rows(FIXED), rows(AGENTIC)
    as_eval = fixed[0] | {"run-eval": True, "eval-only": True}
    names = ("low", "high", "eval", "agentic", "offload", "multi")
    return dict(zip(names, [fixed[0], fixed[2], as_eval, agentic[0], agentic[2], *rows(MULTI)], strict=True))


def digests(files):
    revision = Memory(files)
    return {name: point_digest(revision, row) for name, row in some_rows(revision).items()}


def moved(path, old, new, start=None):
    files = FILES | (start or {})
    assert old in files[path]
    before, after = digests(files), digests(files | {path: files[path].replace(old, new, 1)})
    assert all(before.values())
    return " ".join(name for name in before if before[name] != after[name])


@pytest.mark.parametrize(
    ("path", "old", "new", "points"),
    [
        (SCRIPT, "CONC * 2", "CONC * 4", "high"),
        (SCRIPT, "VLLM_CHUNKED=1", "VLLM_CHUNKED=0", ""),
        (AGENTIC_SCRIPT, "size 64", "size 32", "offload"),
        (LIBRARY, "--users", "--sessions", "agentic offload"),
        (LIBRARY, "gsm8k", "gpqa", "eval"),
        (LAUNCHER, "/mnt/old", "/mnt/new", ""),
        (LAUNCHER, "=long", "=longer", "agentic offload"),
        (TEMPLATE, "0.8", "0.5", "low high eval agentic offload"),
        (TEMPLATE, "selects its", "picks its", ""),
        (SWEEP, "name: Sweep", "name: Run the sweep", ""),
        (MASTER, "v0.10.0-arm", "v0.11.0-arm", "multi"),
    ],
)
def test_an_edit_moves_the_points_that_it_can_reach(path, old, new, points):
    assert moved(path, old, new) == points


def test_the_code_that_makes_rows_counts_but_not_its_docstrings():
    start = {GENERATOR: '"""Rows."""\nlength = isl + osl + 256\n'}
    assert moved(GENERATOR, "256", "2048", start) == "low high eval agentic offload multi"
    assert moved(GENERATOR, "Rows", "The rows", start) == ""


def test_a_setting_that_changes_a_row_is_a_change_of_execution(repo):
    swept = repo.commit()
    merged = repo.commit({"configs/sweepgate.yaml": "matrix: {max-cpu-dram-mib: 500000}\n"})
    checkout = repo.checkout()
    commits = checkout.commit(swept), checkout.commit(merged)
    verdicts = [compare_execution(checkout, *commits, [key], commits[0]).verdict for key in (AGENTIC, FIXED)]
    assert verdicts == ["changed", "same"]


def test_the_inputs_that_wire_a_row_into_its_job_count_for_their_own_kind():
    assert moved(SWEEP, "${{ matrix.config.spec-decoding }}", "'none'") == "low high"


def test_a_comment_counts_only_where_a_program_reads_the_recipe_as_text():
    edit = RECIPE, "provider: dcgm-power", "provider: dcgm-power  # sampled"
    assert moved(*edit) == "multi"
    assert moved(*edit, {SLURM_LAUNCHER: samples.FILES[SLURM_LAUNCHER]}) == ""


def test_a_variable_that_the_template_may_set_is_not_known_to_be_empty():
    assert moved(SCRIPT, "VLLM_LIMIT=1", "VLLM_LIMIT=2") == "low high eval"


@pytest.mark.parametrize(("value", "points"), [("1", "low high eval"), ("2", "low high eval"), ("3", "")])
def test_a_block_that_a_script_names_after_the_model_counts(value, points):
    code = f"import yaml; yaml.safe_load(open('{MODELS}'))['$MODEL_NAME-DI']"
    reader = f'MODEL_NAME=${{MODEL##*/}}\npython3 -c "{code}"\n'
    start = {SCRIPT: reader, MODELS: "Tiny: {tp: 1}\nTiny-DI: {tp: 2}\nOther: {tp: 3}\n"}
    assert moved(MODELS, value, "9", start) == points


@pytest.mark.parametrize(
    ("path", "points"),
    [
        ("utils/evals/gsm8k.yaml", "eval"),
        ("utils/bench_serving/client.py", "low high eval multi"),
        ("utils/agentic/aggregation/rates.py", "agentic offload"),
        ("utils/agentic/plot_rates.py", ""),
        ("benchmarks/multi_node/llm-d/server.sh", ""),
    ],
)
def test_a_file_counts_for_the_kind_of_job_that_uses_it(path, points):
    assert moved(path, "1", "2", {path: "limit: 1\n"}) == points


def test_a_setup_script_that_the_launcher_gives_by_name_counts():
    setup = "benchmarks/multi_node/srt-slurm-recipes/configs/tune.sh"
    launcher = FILES[SLURM_LAUNCHER].replace("--tags", "--setup-script tune.sh --tags")
    assert moved(setup, "1", "2", {setup: "tune 1\n", SLURM_LAUNCHER: launcher}) == "multi"


@pytest.mark.parametrize(("line", "kept"), [("", True), ('export BATCH="${CONC_LIST##* }"\n', False)])
def test_a_new_concurrency_leaves_the_others_alone_unless_a_script_reads_them_all(line, kept):
    files = FILES | {SLURM_LAUNCHER: FILES[SLURM_LAUNCHER].replace("srtctl", f"{line}srtctl")}
    revisions = Memory(files), Memory(files | {MASTER: samples.MASTER.replace("[8, 64]", "[8, 64, 128]")})
    before, after = (point_digest(revision, some_rows(revision)["multi"], 8) for revision in revisions)
    assert before and (before == after) is kept


def test_a_template_may_set_a_variable_by_the_concurrency():
    by_conc = "${{ inputs.conc == '16' && 'mtp' || inputs.spec-decoding }}"
    start = {TEMPLATE: FILES[TEMPLATE].replace("${{ inputs.spec-decoding }}", by_conc)}
    start[AGENTIC_SCRIPT] = "[[ $SPEC_DECODING == mtp ]] && draft 1\nserve\n"
    assert moved(AGENTIC_SCRIPT, "draft 1", "draft 2", start) == "agentic offload"


def test_since_reruns_only_the_concurrencies_that_take_a_changed_branch(repo):
    base = repo.commit(FILES)
    repo.append(samples.CHANGELOG_PATH, "\n" + samples.entry(FIXED))
    swept = repo.commit()
    repo.replace(SCRIPT, "CONC * 2", "CONC * 4")
    points = repo.run("plan", "--base", base, "--since", swept, "--format", "json").json["points"]
    assert {(point["conc"] >= 16, point["action"]) for point in points} == {(True, "run"), (False, "reuse")}


def test_a_path_that_cannot_be_followed_has_no_digest():
    found = digests(FILES | {AGENTIC_SCRIPT: "generate | bash\n"})
    assert [name for name, digest in found.items() if digest is None] == ["agentic", "offload"]


@pytest.mark.parametrize("task", ["plan", "validate"])
def test_since_says_of_each_point_whether_it_runs_and_why(repo, task):
    base = repo.commit({path: text for path, text in FILES.items() if path != samples.CHANGELOG_PATH})
    repo.append(samples.CHANGELOG_PATH, "\n" + samples.entry(AGENTIC))
    swept = repo.commit()
    repo.replace(AGENTIC_SCRIPT, "size 64", "size 32")
    repo.replace(MASTER, "[1, 2]", "[1, 2, 3]")
    points = repo.run(task, "--base", base, "--since", swept, "--format", "json").json["points"]
    found = {point["conc"]: point for point in points if not point["eval"]}
    assert {conc: point["action"] for conc, point in found.items()} == {
        1: "reuse",
        2: "reuse",
        3: "run",
        8: "run",
    }
    assert found[8]["reason"].startswith(f"{AGENTIC_SCRIPT}:5: ")
    assert found[3]["reason"].startswith(f"{MASTER}:")


def test_since_a_ref_that_does_not_exist_is_a_clear_error(repo):
    result = repo.run("plan", "--base", "HEAD", "--since", "nowhere")
    assert (result.code, "nowhere" in result.out + result.err) == (2, True)


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 440), marks=pytest.mark.slow)], ids=str)
def test_points_with_one_digest_run_the_same_commands_under_bash(tmp_path, seeds):
    rows, before = some_rows(Memory(FILES)), digests(FILES)
    real = {name: rehearse(FILES, tmp_path, row) for name, row in rows.items()}
    assert all("vllm\x1fserve" in calls[0] or recipes for calls, recipes in real.values())
    compared = 0
    for seed in seeds:
        files = FILES | (edit := random_edit(random.Random(seed)))
        revision, (path,) = Memory(files), edit
        for name, row in rows.items():
            # The multi-node job is started without the workflows, so an edit of those shows nothing there.
            is_moot = name == "multi" and path in (TEMPLATE, SWEEP)
            if not is_moot and point_digest(revision, row) == before[name]:
                assert rehearse(files, tmp_path, row) == real[name], f"seed {seed}, {name}:\n{edit[path]}"
                compared += 1
    assert len(seeds) < compared < 5 * len(seeds)
