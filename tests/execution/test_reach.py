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


def test_a_helper_that_only_the_library_names_reaches_the_librarys_callers(repo):
    helper = "benchmarks/warm_up.sh"
    library = samples.LIBRARY.replace("    echo", f"    bash {helper}\n    echo")
    repo.commit(
        {"configs/sweepgate.yaml": "execution: {most-evaluated: 1}\n", LIBRARY: library, helper: "a\n"}
    )
    repo.write({helper: "b\n"})
    assert reached(repo) == {helper: [H200, B200, AGENTIC]}
