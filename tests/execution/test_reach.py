from tempfile import mkdtemp

import pytest

from sweepgate.core.change import resolve_change
from sweepgate.execution.reach import reached_configs
from tests.support import samples

H200, B200, AGENTIC = "tiny-fp8-h200-vllm", "tiny-fp4-b200-sglang", "tiny-fp8-h200-vllm-agentic"
SCRIPT, LIBRARY = "benchmarks/single_node/fixed_seq_len/tiny_fp8_h200.sh", "benchmarks/benchmark_lib.sh"
RECIPE, LAUNCHER = "benchmarks/multi_node/srt-slurm-recipes/tiny/1p1d.yaml", "runners/launch_h200-lab.sh"


def reached(repo):
    return reached_configs(resolve_change(repo.checkout(), "HEAD"))


@pytest.mark.parametrize(
    ("path", "old", "new", "keys"),
    [
        (SCRIPT, "8888", "9000", [H200]),
        (SCRIPT, 'run_benchmark_serving "$CONC"\n', "", [H200]),
        (SCRIPT, "source", "# note\nsource", []),
        (SCRIPT, "source", "if (\nsource", [H200]),
        (LAUNCHER, 'bash "', 'if [[ $IS_AGENTIC == 1 ]]; then export A=1; fi\nbash "', [AGENTIC]),
        (LAUNCHER, 'bash "', 'if [[ $MODEL_PREFIX == other ]]; then export A=1; fi\nbash "', []),
        (LIBRARY, "load:", "other:", [H200, B200, AGENTIC]),
        (LIBRARY, "    echo", "    [[ $FRAMEWORK == sglang ]] && tune\n    echo", [B200]),
        (LIBRARY, "}\n", "}\nunused() { a; }\n", []),
        (RECIPE, "decode_workers: 1", "decode_workers: 2", ["tiny-fp8-gb200-dynamo-vllm"]),
        (RECIPE, "model:", "# note\nmodel:", []),
    ],
)
def test_a_change_reaches_the_configs_in_which_it_can_run(repo, path, old, new, keys):
    repo.replace(path, old, new)
    assert reached(repo) == reached(repo) == ({path: keys} if keys else {})


def test_a_script_reaches_the_configs_whose_scripts_source_it(repo):
    repo.commit({"benchmarks/single_node/fixed_seq_len/tiny_fp4_b200.sh": f"source {SCRIPT}\n"})
    repo.replace(SCRIPT, "8888", "9000")
    assert reached(repo) == {SCRIPT: [H200, B200]}


def test_a_removed_script_reaches_the_configs_that_ran_it(repo):
    repo.write({SCRIPT: None})
    assert reached(repo) == {SCRIPT: [H200]}


def test_a_wide_change_goes_by_names_alone(repo):
    repo.commit({"configs/sweepgate.yaml": "execution: {most-evaluated: 1}\n"})
    repo.write(
        {LIBRARY: samples.LIBRARY.replace("    echo", "    [[ $FRAMEWORK == sglang ]] && tune\n    echo")}
    )
    assert reached(repo) == {LIBRARY: [H200, B200, AGENTIC]}


def test_with_no_steps_left_a_config_is_not_ruled_out(repo):
    repo.commit({"configs/sweepgate.yaml": "execution: {most-steps: 1}\n"})
    repo.replace(LAUNCHER, 'bash "', 'if [[ $MODEL_PREFIX == other ]]; then export A=1; fi\nbash "')
    assert reached(repo) == {LAUNCHER: [H200, AGENTIC]}


@pytest.mark.parametrize("steps", [4, 7, 10])
def test_what_a_search_rules_out_does_not_depend_on_earlier_searches(repo, steps, monkeypatch, tmp_path):
    repo.commit({"configs/sweepgate.yaml": f"execution: {{most-steps: {steps}}}\n"})
    repo.replace(LAUNCHER, 'bash "', 'if [[ $MODEL_PREFIX == other ]]; then export A=1; fi\nbash "')

    def after(*earlier):
        monkeypatch.setenv("SWEEPGATE_CACHE_DIR", mkdtemp(dir=tmp_path))
        change = resolve_change(repo.checkout(), "HEAD")
        return [reached_configs(change, without=keys) for keys in earlier][-1]

    assert after([AGENTIC], [H200]) == after([H200])
    assert after([H200], []) == after([])


def test_a_helper_that_only_the_library_names_reaches_the_librarys_callers(repo):
    helper = "benchmarks/warm_up.sh"
    library = samples.LIBRARY.replace("    echo", f"    bash {helper}\n    echo")
    repo.commit(
        {"configs/sweepgate.yaml": "execution: {most-evaluated: 1}\n", LIBRARY: library, helper: "a\n"}
    )
    repo.write({helper: "b\n"})
    assert reached(repo) == {helper: [H200, B200, AGENTIC]}


def test_a_launchers_condition_reaches_the_configs_that_took_either_branch(repo):
    guard = 'M=plain\n[[ $IS_AGENTIC == 1 ]] && M=replay\nif [[ $M == replay ]]; then\n  tune\nfi\nbash "'
    repo.commit({LAUNCHER: samples.FILES[LAUNCHER].replace('bash "', guard)})
    repo.replace(LAUNCHER, "== replay", "== other")
    assert reached(repo) == {LAUNCHER: [AGENTIC]}


def test_a_statement_that_moves_in_a_launcher_reaches_its_configs(repo):
    repo.commit({LAUNCHER: samples.FILES[LAUNCHER] + "export A=1\n"})
    repo.write({LAUNCHER: samples.FILES[LAUNCHER].replace('bash "', 'export A=1\nbash "')})
    assert reached(repo) == {LAUNCHER: [H200, AGENTIC]}


def test_code_after_a_launchers_early_exit_reaches_only_the_others(repo):
    repo.commit({LAUNCHER: samples.FILES[LAUNCHER] + "if [[ $IS_AGENTIC == 1 ]]; then exit 0; fi\ntidy\n"})
    repo.replace(LAUNCHER, "tidy", "tidy --all")
    assert reached(repo) == {LAUNCHER: [H200]}


@pytest.mark.parametrize("most", [1, 16])
@pytest.mark.parametrize(("caller", "keys"), [(LAUNCHER, [H200, AGENTIC]), (SCRIPT, [H200])])
def test_a_module_reaches_the_configs_that_run_its_importer(repo, most, caller, keys):
    module = "runners/tools/rates.py"
    files = {"runners/inject.py": "from tools.rates import RATE\n", module: "RATE = 1\n"}
    files["configs/sweepgate.yaml"] = f"execution: {{most-evaluated: {most}}}\n"
    repo.commit(files | {caller: samples.FILES[caller] + "python3 runners/inject.py\n"})
    repo.write({module: "RATE = 2\n"})
    assert reached(repo) == {module: keys}


def test_a_models_block_reaches_that_models_configs(repo):
    models, other = "benchmarks/multi_node/models.yaml", SCRIPT.replace("fp8_h200", "fp4_b200")
    reader = f'MODEL_NAME=${{MODEL##*/}}\ngrep "^$MODEL_NAME:" {models}\n'
    files = {SCRIPT: reader, other: reader, models: "Tiny: {tp: 1}\nTiny-FP4: {tp: 2}\n"}
    repo.commit(files | {"configs/sweepgate.yaml": "execution: {most-evaluated: 2}\n"})
    repo.replace(models, "tp: 2", "tp: 4")
    assert reached(repo) == {models: [B200]}


def warnings(repo):
    return repo.run("validate", "--base", "HEAD", "--format", "json").findings(rule="unswept-script")


def test_the_client_is_one_finding_with_all_of_its_configs(repo):
    files = ["utils/bench_serving/client.py", "utils/bench_serving/requests.py"]
    repo.commit(dict.fromkeys(files, "rate = 1\n"))
    repo.write(dict.fromkeys(files, "rate = 2\n"))
    (finding,) = warnings(repo)
    assert finding["configs"] == [H200, B200, "tiny-fp8-gb200-dynamo-vllm"]
    assert [finding["path"], finding["related"][0]["path"]] == files


def test_a_template_reaches_the_configs_of_its_kind(repo):
    template = ".github/workflows/benchmark-tmpl.yml"
    repo.commit({template: "env:\n  RANDOM_RANGE_RATIO: 0.8\n"})
    repo.replace(template, "0.8", "0.5")
    assert [(found["line"], found["configs"]) for found in warnings(repo)] == [(2, [H200, B200, AGENTIC])]


def test_a_moved_submodule_reaches_the_configs_that_use_it(repo):
    for digit in "12":
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},utils/aiperf")
        repo.git("commit", "--quiet", "--message", "Move aiperf")
    (finding,) = repo.run("validate", "--base", "HEAD~1", "--head", "HEAD", "--format", "json").findings(
        rule="unswept-script"
    )
    assert (finding["path"], finding["configs"]) == ("utils/aiperf", [AGENTIC])


def test_a_launcher_that_stops_serving_a_config_reaches_it_and_fails(repo):
    guard = 'if [[ $MODEL_PREFIX == tiny ]]; then\n  export WEIGHTS=/a\nelse\n  exit 1\nfi\nbash "'
    repo.commit({LAUNCHER: samples.FILES[LAUNCHER].replace('bash "', guard)})
    repo.replace(LAUNCHER, "== tiny", "== tiny4")
    result = repo.run("validate", "--base", "HEAD", "--format", "json")
    assert result.findings(rule="unswept-script")[0]["configs"] == [H200, AGENTIC]
    assert set(result.rules("error")) == {"missing-script"}


def test_dropping_points_needs_no_sweep(repo):
    repo.replace(samples.MASTER_PATH, "[4, 16, 32, 64]", "[4, 16]")
    result = repo.run("validate", "--base", "HEAD", "--format", "json")
    assert (result.code, result.findings()) == (0, [])


def test_explain_shows_the_way_from_the_launcher_to_the_changed_line(repo):
    repo.replace(LIBRARY, "    echo", "    [[ $FRAMEWORK == vllm && $IS_AGENTIC == 0 ]] && tune\n    echo")
    repo.replace(samples.MASTER_PATH, "v0.5.0", "v0.6.0")
    found = repo.run("explain", "--base", "HEAD", "--format", "json").json
    chains = {
        config["key"]: [[(at["path"], at["line"]) for at in chain["places"]] for chain in config["chains"]]
        for config in found["configs"]
    }
    assert chains == {H200: [[(LAUNCHER, 2), (SCRIPT, 5), (LIBRARY, 3)]], B200: [[(samples.MASTER_PATH, 21)]]}
    assert {point["key"] for point in found["points"]} == {H200, B200}


def test_explain_rules_out_what_validate_had_no_steps_for(repo):
    repo.commit({"configs/sweepgate.yaml": "execution: {most-steps: 1}\n"})
    repo.replace(LAUNCHER, 'bash "', 'if [[ $MODEL_PREFIX == other ]]; then export A=1; fi\nbash "')
    assert repo.run("explain", "--base", "HEAD", "--format", "json").json["configs"] == []


def test_an_arm_whose_recipe_a_launcher_singles_out_is_judged_by_itself(repo):
    arm = samples.MASTER[samples.MASTER.index("      - conc-list: [8, 64]") :]
    repo.append(samples.MASTER_PATH, arm.replace("[8, 64]", "[128]").replace("1p1d", "wide"))
    repo.commit({RECIPE.replace("1p1d", "wide"): samples.RECIPE})
    repo.replace(
        "runners/launch_gb200-lab.sh", "srtctl", "[[ $CONFIG_FILE == */wide.yaml ]] && exit 1\nsrtctl"
    )
    assert repo.run("validate", "--base", "HEAD", "--format", "json").rules("error") == ["missing-script"]
