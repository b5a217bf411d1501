import pytest

from tests.support.jobs import DISAGG, H200, VLLM
from tests.support.review import FIXED_SCRIPT, RECIPE_PATH
from tests.support.samples import MASTER_PATH, RECIPE


def points(repo, key, *flags):
    return repo.run("explain", "--key", key, "--format", "json", *flags).json["points"]


def test_a_point_has_its_launcher_script_server_and_files(repo):
    benchmark, evaluation = points(repo, H200, "--conc", "64")
    assert (benchmark["eval"], evaluation["eval"]) == (False, True)
    assert (benchmark["key"], benchmark["conc"], benchmark["gpus"]) == (H200, 64, 8)
    assert (benchmark["launchers"], benchmark["script"]) == (["runners/launch_h200-lab.sh"], FIXED_SCRIPT)
    assert {FIXED_SCRIPT, "benchmarks/benchmark_lib.sh"} <= set(benchmark["files"])
    [server] = benchmark["servers"]
    assert " ".join(server["command"]) == "vllm serve acme/Tiny --tensor-parallel-size 8 --port 8888"
    assert server["resolved"]
    assert server["facts"]["tp"] == {"value": 8, "path": FIXED_SCRIPT, "line": 3}


def test_a_recipe_gives_a_server_for_each_role_and_the_real_gpus(repo):
    sizes = "  gpus_per_node: 4\n  prefill_nodes: 2\n  decode_nodes: 2\n"
    backend = "backend:\n  type: vllm\n  vllm_config:\n    prefill: {dp: 8}\n    decode: {tp: 8}\n"
    repo.write({RECIPE_PATH: RECIPE + sizes + backend})
    [point] = points(repo, DISAGG, "--conc", "8")
    assert (point["recipe"], point["script"], point["gpus"], point["nodes"]) == (RECIPE_PATH, None, 16, 4)
    assert [(s["role"], s["facts"]["gpus"]["value"]) for s in point["servers"]] == [
        ("prefill", 8),
        ("decode", 8),
    ]
    assert "16, though the row reports 12" in repo.run("explain", "--key", DISAGG).out
    assert points(repo, DISAGG, "--head", "HEAD")[0]["gpus"] == 12


def test_the_text_shows_a_command_once_and_then_what_differs(repo):
    repo.write({FIXED_SCRIPT: f'{VLLM} \\\n  --max-num-seqs "$((CONC * 2))" \\\n  --seed "$RANDOM"\n'})
    out = repo.run("explain", "--key", H200).out
    assert "    2    --max-num-seqs 8\n" in out
    assert "--max-num-seqs 128" in out
    assert "--seed …" in out.replace("{", "").replace(" | ", "").replace("}", "")
    assert out.count("vllm serve acme") == 2


def test_a_missing_script_is_shown_as_that(repo):
    repo.write({FIXED_SCRIPT: None})
    done = repo.run("explain", "--key", H200)
    assert (done.code, "which does not exist" in done.out) == (0, True)


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        ([], "--key"),
        (["--key", "tiny-fp8-h200-vlm"], f"`{H200}`"),
        (["--key", H200, "--conc", "5"], "4, 8, 16"),
    ],
)
def test_a_wrong_request_says_what_there_is(repo, flags, hint):
    done = repo.run("explain", *flags)
    assert (done.code, hint in done.out + done.err) == (2, True)


def test_a_config_that_cannot_be_read_is_reported_with_its_line(repo):
    repo.replace(MASTER_PATH, "tp: 8, conc", "tp: many, conc")
    done = repo.run("explain", "--key", H200)
    assert (done.code, f"{MASTER_PATH}:18" in done.out + done.err) == (1, True)


def test_a_command_in_a_string_shows_each_flag_once_with_its_possible_values(repo):
    script = 'C="vllm serve $MODEL --tensor-parallel-size $TP --mode a"\n'
    script += 'if hostname; then C="X=1 $C --nnodes 2"; fi\nrun_remotely "$C"\n'
    repo.write({FIXED_SCRIPT: script})
    [server] = points(repo, H200, "--conc", "8")[0]["servers"]
    assert " ".join(server["command"]) == (
        "run_remotely [X=1] vllm serve acme/Tiny --tensor-parallel-size 4 --mode a [--nnodes] [2]"
    )
