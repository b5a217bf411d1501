import pytest

from sweepgate.execution.compare import compare_execution
from tests.support import samples

SINGLE, MULTI = "tiny-fp8-h200-vllm", "tiny-fp8-gb200-dynamo-vllm"
SCRIPT, LIBRARY = "benchmarks/single_node/fixed_seq_len/tiny_fp8_h200.sh", "benchmarks/benchmark_lib.sh"
RECIPE, MODELS = "benchmarks/multi_node/srt-slurm-recipes/tiny/1p1d.yaml", "benchmarks/multi_node/models.yaml"
LAUNCHER, RUNNERS = "runners/launch_h200-lab.sh", "configs/runners.yaml"
SWEPT = samples.FILES[SCRIPT].replace("8888", "9000")


def edited(path, old, new):
    assert old in samples.FILES[path]
    return {path: samples.FILES[path].replace(old, new, 1)}


def compare(repo, *, start=None, swept=None, main=None, later=None, key=SINGLE):
    """A PR is swept, main moves, the PR is edited again, and it is squashed."""
    fork = repo.commit(start)
    source = repo.commit(swept or {"notes.txt": "the PR"})
    repo.git("checkout", "--quiet", "--detach", fork)
    repo.commit(main, "Main moves")
    merged = repo.commit((swept or {"notes.txt": "the PR"}) | (later or {}), "Squash")
    checkout = repo.checkout()
    return compare_execution(checkout, checkout.commit(source), checkout.commit(merged), [key])


def differing(result):
    return {file.path: (file.verdict, file.origin) for file in result.files if file.hunks}


def test_changes_off_the_path_leave_it_the_same(repo):
    other = "benchmarks/single_node/fixed_seq_len/tiny_fp4_b200.sh"
    main = {other: "changed\n", **edited(samples.MASTER_PATH, "v0.5.0", "v0.6.0")}
    result = compare(repo, main=main | edited(RUNNERS, "[b200-lab_0]", "[b200-new_0]"))
    assert (result.verdict, result.off_path) == ("same", [other])
    assert differing(result) == {RUNNERS: ("unreachable", "main")}
    assert {samples.MASTER_PATH, LAUNCHER, SCRIPT, LIBRARY} <= {
        file["path"] for file in result.to_json()["files"]
    }


@pytest.mark.parametrize(
    "change",
    [
        edited(LIBRARY, "load:", "other:"),
        edited(samples.MASTER_PATH, "v0.10.0", "v0.11.0"),
        edited(RUNNERS, "h200: [h200-lab_0,", "h200: [b200-lab_0,"),
        {"utils/bench_serving/client.py": "new = 1\n"},
        {SCRIPT: None},
    ],
    ids=["library", "config", "runners", "client", "removed"],
)
@pytest.mark.parametrize(
    ("who", "verdict", "severity"), [("main", "drift", "human"), ("later", "changed", "error")]
)
def test_a_change_that_runs_is_drift_from_main_and_refused_from_the_pr(repo, change, who, verdict, severity):
    result = compare(repo, **{who: change})
    assert result.verdict == verdict
    assert differing(result) == {next(iter(change)): ("human", "main" if who == "main" else "pr")}
    assert result.findings()[0].severity == severity


@pytest.mark.parametrize(("port", "verdict"), [("9000", "drift"), ("9001", "changed")])
def test_a_file_that_both_edited_is_attributed_by_hunk(repo, port, verdict):
    main = edited(SCRIPT, '"$CONC"', "1")
    result = compare(
        repo, swept={SCRIPT: SWEPT}, main=main, later={SCRIPT: main[SCRIPT].replace("8888", port)}
    )
    assert result.verdict == verdict
    assert "+run_benchmark_serving 1" in result.for_a_person[0][1].text


def test_a_single_line_that_both_rewrote_has_no_origin(repo):
    start, swept, main, later = ({SCRIPT: f"stands_for {number}\n"} for number in range(4))
    result = compare(repo, start=start, swept=swept, main=main, later=later)
    assert (result.verdict, differing(result)) == ("drift", {SCRIPT: ("human", None)})


def test_a_file_that_only_a_dead_branch_names_is_unreachable(repo):
    helper = "benchmarks/single_node/fixed_seq_len/trt.sh"
    start = {SCRIPT: '[[ $FRAMEWORK == trt ]] && source "$(dirname "$0")/trt.sh"\nserve\n', helper: "a\n"}
    assert differing(compare(repo, start=start, main={helper: "b\n"})) == {helper: ("unreachable", "main")}


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("tp: 2", "tp: 3", "unreachable"),
        ("tp: 1", "tp: 3", "human"),
        ("\nTiny", "\n# Ours\nTiny", "comments-only"),
    ],
)
def test_only_the_models_own_block_counts_with_its_anchors(repo, old, new, verdict):
    models = "Base: &base\n  tp: 1\nTiny: *base\nOther:\n  tp: 2\n"
    start = {SCRIPT: f'MODEL_NAME=${{MODEL##*/}}\ngrep "^$MODEL_NAME:" {MODELS}\n', MODELS: models}
    assert (
        differing(compare(repo, start=start, main={MODELS: models.replace(old, new)}))[MODELS][0] == verdict
    )


@pytest.mark.parametrize(("old", "verdict"), [("1", "drift"), ("2", "drift"), ("3", "same")])
def test_a_recipe_counts_by_its_selector(repo, old, verdict):
    recipe = "base: {a: 1}\noverride_x: {a: 2}\noverride_y: {a: 3}\n"
    start = {RECIPE: recipe, **edited(samples.MASTER_PATH, "1p1d.yaml", "1p1d.yaml:override_x")}
    assert compare(repo, start=start, main={RECIPE: recipe.replace(old, "9")}, key=MULTI).verdict == verdict


def test_a_recipes_runner_calls_the_librarys_eval_functions(repo):
    start = {LIBRARY: "run_eval() { a; }\nother() { b; }\n"}
    main = {LIBRARY: "run_eval() { c; }\n\nother() { b; }\n"}
    assert compare(repo, start=start, main=main, key=MULTI).verdict == "drift"


@pytest.mark.parametrize(("key", "start"), [(SINGLE, {LAUNCHER: 'bash "$(pick)"\n'}), ("absent", None)])
def test_an_unresolved_path_is_never_the_same(repo, key, start):
    result = compare(repo, start=start, main={"README.md": "new"}, key=key)
    assert result.verdict != "same"
    assert "execution-unresolved" in [finding.rule for finding in result.findings()]


def test_behind_a_launcher_that_shows_nothing_any_helper_may_run(repo):
    helper = "benchmarks/multi_node/tools/job.slurm"
    start = {"runners/launch_gb200-lab.sh": "stands_for 1\n", helper: "stands_for 2\n"}
    result = compare(repo, start=start, main={helper: "stands_for 3\n"}, key=MULTI)
    assert differing(result) == {helper: ("human", "main")}


def test_a_moved_submodule_and_python_comments(repo):
    client, checkout = "utils/agentic/aggregation/replay.py", repo.checkout()
    commits = []
    for digit in "12":
        repo.write({client: f"x = 1  # {digit}\n"})
        repo.git("add", client)
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},utils/aiperf")
        repo.git("commit", "--quiet", "--message", "Move the client")
        commits.append(checkout.commit(repo.git("rev-parse", "HEAD")))
    result = compare_execution(checkout, *commits, [f"{SINGLE}-agentic"])
    assert differing(result) == {client: ("comments-only", "pr"), "utils/aiperf": ("human", "pr")}


@pytest.mark.parametrize(
    ("start", "used"),
    [
        ({"utils/process_result.py": 'open("table.json")\n'}, "utils/table.json"),
        ({"utils/process_result.py": 'open("configs/table.json")\n'}, "configs/table.json"),
        ({"utils/process_result.py": "import_module(name)\n"}, "utils/plugin.py"),
        ({SCRIPT: 'python3 -c "import os; from utils.tuner import x"\n'}, "utils/tuner.py"),
        ({SCRIPT: "python3 - <<END\nimport tuner\nEND\n"}, "utils/tuner.py"),
        ({".github/workflows/benchmark-tmpl.yml": "run: python3 utils/check.py\n"}, "utils/check.py"),
        ({}, ".github/workflows/benchmark.yml"),
    ],
)
def test_a_file_that_is_used_at_one_remove_is_on_the_path(repo, start, used):
    result = compare(repo, start=start | {used: "1\n"}, later={used: "2\n"})
    assert differing(result) == {used: ("human", "pr")}


def test_the_requirements_in_a_python_files_comments_are_code(repo):
    client, text = "utils/bench_serving/client.py", '# /// script\n# dependencies = ["a==1"]\n# ///\n'
    assert compare(repo, start={client: text}, later={client: text.replace("1", "2")}).verdict == "changed"


def test_a_block_that_python_reads_for_every_model_counts(repo):
    script = f'export MODEL_NAME=Tiny FILE={MODELS}\npython3 - <<END\nload()["defaults"]\nEND\n'
    result = compare(repo, start={SCRIPT: script, MODELS: "defaults: 1\n"}, main={MODELS: "defaults: 2\n"})
    assert result.verdict == "drift"


def test_a_recipe_may_call_any_function_that_it_names(repo):
    start = {LIBRARY: "tune() { a; }\n", RECIPE: "command: bash -c tune\n"}
    assert compare(repo, start=start, main={LIBRARY: "tune() { b; }\n"}, key=MULTI).verdict == "drift"


def test_a_link_to_a_folder_on_the_path_counts(repo):
    repo.write({SCRIPT: "source tools/now/env.sh\n", "tools/1/env.sh": "a\n", "tools/2/env.sh": "b\n"})
    checkout, commits = repo.checkout(), []
    for target in "12":
        (link := checkout.root / "tools/now").unlink(missing_ok=True)
        link.symlink_to(target)
        commits.append(checkout.commit(repo.commit()))
    assert differing(compare_execution(checkout, *commits, [SINGLE])) == {"tools/now": ("human", "pr")}


@pytest.mark.parametrize(
    "later",
    [
        {samples.MASTER_PATH: samples.FILES[samples.MASTER_PATH] + "other: [\n"},
        {"configs/aaa-master.yaml": f"{SINGLE}:\n  image: other\n"},
    ],
    ids=["syntax", "twice"],
)
def test_a_faulty_master_file_leaves_the_config_unresolved(repo, later):
    assert compare(repo, later=later).unresolved


@pytest.mark.parametrize(("final", "verdict"), [("[1]", "drift"), ("[3]", "changed")])
def test_a_list_that_both_edited_is_mains_if_it_merges_cleanly(repo, final, verdict):
    def master(first, last):
        arms = "".join(f"      - {{tp: 1, conc-list: {concs}}}\n" for concs in (first, "[5]", last))
        old = samples.FILES[samples.MASTER_PATH]
        return {samples.MASTER_PATH: old.replace("search-space:\n", f"search-space:\n{arms}", 1)}

    sides = {"start": master("[2]", "[6]"), "swept": master("[1]", "[6]"), "main": master("[2]", "[7]")}
    assert compare(repo, **sides, later=master(final, "[7]")).verdict == verdict
