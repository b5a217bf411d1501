import pytest

from tests.support.jobs import DISAGG, H200, VLLM, job_findings, kinds, make_agentic, places, serve
from tests.support.review import AGENTIC_SCRIPT, FIXED_SCRIPT, LAUNCHER, RECIPE_PATH
from tests.support.samples import CHANGELOG_PATH, MASTER_PATH, RECIPE, entry

SGLANG = 'python3 -m sglang.launch_server --model-path "$MODEL" --tp "$TP"'
TRT = "cat > c.yml <<EOF\nenable_attention_dp: {}\nEOF\n"
TRT += 'mpirun -n 1 trtllm-serve "$MODEL" --tp_size=$TP --config c.yml'
ATOM = 'python3 -m atom.entrypoints.openai_server --model "$MODEL" -tp'
DRAFTS = """--speculative-config '{"method": "mtp", "num_speculative_tokens": 1}'"""
WIDE, MTP = "tp: 8, ep: 8, dp-attn: true", "tp: 8, spec-decoding: mtp"

# The script, the arm, the framework, and the field that is wrong.
SCRIPTS = {
    "a fixed tp": (SGLANG.replace('"$TP"', "4"), "tp: 8", "sglang", "tp"),
    "no tp": ('vllm serve "$MODEL"', "tp: 8", "vllm", "tp"),
    "the last flag wins": (f"{VLLM} -tp 4", "tp: 8", "vllm", "tp"),
    "a short flag": (f"{ATOM} 4", "tp: 8", "atom", "tp"),
    "ep is never passed": (VLLM, "tp: 8, ep: 8", "vllm", "ep"),
    "ep is always on": (f"{VLLM} --enable-expert-parallel", "tp: 8", "vllm", "ep"),
    "another ep": (f"{SGLANG} --ep-size 4", "tp: 8, ep: 8", "sglang", "ep"),
    "dp-attn is never read": (f'{SGLANG} --ep "$EP_SIZE"', WIDE, "sglang", "dp-attn"),
    "dp-attn is off in a file": (TRT.format("false") + " --ep_size 8", WIDE, "trt", "dp-attn"),
    "unlabelled speculation": (f"{VLLM} {DRAFTS}", "tp: 8", "vllm", "spec-decoding"),
    "no speculation": (VLLM, MTP, "vllm", "spec-decoding"),
    "another engine": (SGLANG, "tp: 8", "vllm", "framework"),
    "another model": (VLLM.replace('"$MODEL"', "acme/Huge"), "tp: 8", "vllm", "model"),
    "fewer bits": (f"{SGLANG} --quantization modelopt_fp4", "tp: 8", "sglang", "precision"),
    "a short context": (f"{VLLM} --max-model-len 2048", "tp: 8", "vllm", "isl"),
    "speculation by its short flags": (f"{VLLM} --spec-method mtp", "tp: 8", "vllm", "spec-decoding"),
    "speculation by a dotted flag": (
        f"{VLLM} --speculative-config.method mtp",
        "tp: 8",
        "vllm",
        "spec-decoding",
    ),
    "a port that is not known": (f"{VLLM} --port=$(free_port)", "tp: 8, ep: 8", "vllm", "ep"),
    "a subcommand": ("trtllm-serve serve acme/Huge --tp_size 8", "tp: 8", "trt", "model"),
    "another load": (f"{VLLM} &\nrun_benchmark_serving --input-len 1024", "tp: 8", "vllm", "isl"),
}
SOUND = {
    "vllm data parallel": ('vllm serve "$MODEL" -dp "$TP" --enable-expert-parallel', WIDE, "vllm"),
    "sglang dp attention": (
        f"{SGLANG} --dp 8 --enable-dp-attention --moe-a2a-backend deepep",
        WIDE,
        "sglang",
    ),
    "trt file": (TRT.format("$DP_ATTENTION") + " --ep_size $EP_SIZE", WIDE, "trt"),
    "a file that is edited": (
        TRT.format("false").replace("mpirun", "tune c.yml; mpirun"),
        "tp: 8, dp-attn: true",
        "trt",
    ),
    "a flag cut short": (SGLANG.replace("--tp", "--tensor-parallel"), "tp: 8", "sglang"),
    "two replicas": ('for i in 0 1; do vllm serve "$MODEL" -tp 4 --port 800$i & done', "tp: 8", "vllm"),
    "computed flags": (f"{VLLM} $(python3 flags.py)", "tp: 8, ep: 8, spec-decoding: mtp", "vllm"),
    "a look at the help": (f"vllm serve --help\n{VLLM}", "tp: 8", "vllm"),
    "an option of a newer release": (f"{VLLM} --draft-with mtp", MTP, "vllm"),
    "trt's file against its flags": (TRT.format("false\ntensor_parallel_size: 4"), "tp: 8", "trt"),
    "experts that get what tp leaves": (
        TRT.format("false\nmoe_tensor_parallel_size: 1"),
        "tp: 8, ep: 8",
        "trt",
    ),
    "overrides": ('python -m dynamo.trtllm --override-engine-args "$(cat o.json)"', "tp: 8, ep: 8", "trt"),
    "a router with replicas": ("python3 -m sglang_router.launch_server --tp 4 --dp 2", "tp: 8", "sglang"),
    "a local folder": (VLLM.replace('"$MODEL"', "/weights/current"), "tp: 8", "vllm"),
}


@pytest.mark.parametrize(("script", "arm", "framework", "field"), SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_that_contradicts_its_row_is_one_error_with_both_places(repo, script, arm, framework, field):
    serve(repo, script, arm, framework)
    [found] = job_findings(repo)
    assert (found["severity"], found["rule"]) == ("error", "label-mismatch")
    assert f"reports `{field}: " in found["message"]
    assert {path for path, _ in places(found)} == {MASTER_PATH, FIXED_SCRIPT}


@pytest.mark.parametrize(("script", "arm", "framework"), SOUND.values(), ids=SOUND)
def test_what_agrees_or_cannot_be_read_is_no_error(repo, script, arm, framework):
    serve(repo, script, arm, framework)
    assert set(kinds(repo)) <= {("human", "gpu-count")}


def test_a_size_that_is_computed_needs_a_person(repo):
    serve(repo, 'vllm serve "$MODEL" --tensor-parallel-size "$(count_gpus)"')
    assert kinds(repo) == [("human", "gpu-count")]


def test_drafting_only_under_light_load_warns(repo):
    serve(repo, f'if [ "$CONC" -le 16 ]; then {VLLM} {DRAFTS}; else {VLLM}; fi', MTP)
    assert kinds(repo) == [("warning", "label-mismatch")]


def test_data_parallelism_in_a_script_multiplies_its_gpus(repo):
    serve(repo, f"{VLLM} \\\n  --data-parallel-size 4", "tp: 2")
    [found] = job_findings(repo)
    assert (found["severity"], found["rule"]) == ("error", "gpu-count")
    assert "reports 2 GPUs, but its server takes 8" in found["message"]
    assert (FIXED_SCRIPT, 2) in places(found)


def test_arms_that_one_line_mislabels_share_a_finding(repo):
    repo.replace(FIXED_SCRIPT, '"$TP"', "2")
    [found] = job_findings(repo)
    assert len(places(found)) == 3


def test_a_library_function_on_which_a_script_branches_is_followed(repo):
    library = "benchmarks/benchmark_lib.sh"
    script = f"source {library}\nif offloads; then X=--kv-offloading-size=9; else X=; fi\n{VLLM} $X\n"
    repo.commit({library: 'offloads() {\n    [ "$KV_OFFLOADING" = dram ]\n}\n', AGENTIC_SCRIPT: script})
    assert kinds(repo, "--notes") == []
    repo.replace(library, "= dram", "!= disk")
    [found] = job_findings(repo)
    assert "reports `kv-offloading: none`" in found["message"]


def test_a_change_behind_a_library_function_in_parentheses_is_followed(repo):
    library = "benchmarks/benchmark_lib.sh"
    functions = f'start() (\n    {VLLM} "$@"\n)\nserve() {{\n    start --port 1\n}}\n'
    repo.commit({library: functions, AGENTIC_SCRIPT: f"source {library}\nserve\n"})
    before = kinds(repo)
    repo.replace(library, "--port 1", "--kv-offloading-size=9")
    [found] = job_findings(repo)
    assert (before, found["rule"]) == ([], "label-mismatch")


def _recipe(engine, prefill):
    return f"{RECIPE}backend:\n  type: {engine}\n  {engine}_config:\n    prefill: {{{prefill}}}\n"


TP4 = "tensor-parallel-size: 4"
RECIPES = {
    "isl": RECIPE + "benchmark: {isl: 1024, osl: 1024}\n",
    "precision": RECIPE.replace("  path:", "  precision: nvfp4\n  path:"),
    "model": RECIPE.replace("path: tiny", "path: hf:acme/Huge"),
    "runner": RECIPE + "  gpu_type: gb300\n",
    "framework": _recipe("sglang", TP4),
    "ep": _recipe("vllm", f"{TP4}, enable-expert-parallel: true"),
    "kv-p2p-transfer": _recipe(
        "vllm", TP4 + """, kv-transfer-config: '{"kv_connector": "MooncakeConnector"}'"""
    ),
}


@pytest.mark.parametrize(("field", "recipe"), RECIPES.items(), ids=RECIPES)
def test_a_recipe_that_contradicts_its_row_is_one_error(repo, field, recipe):
    repo.write({RECIPE_PATH: recipe})
    [found] = job_findings(repo)
    assert (found["severity"], found["rule"]) == ("error", "label-mismatch")
    assert f"reports `{field}: " in found["message"]
    assert {path for path, _ in places(found)} == {MASTER_PATH, RECIPE_PATH}


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ("kv_cache_config: {host_cache_size: 1000}", "kv-offloading"),
        ("kv_cache_config: {host_cache_size: 0}, moe_config: {backend: UCX}", None),
        ("cache_transceiver_config: {backend: UCX}", "kv-p2p-transfer"),
        ("cache_transceiver_config: {backend: DEFAULT}", None),
    ],
)
def test_offloading_and_transfer_in_a_trt_recipe(repo, options, field):
    make_agentic(repo)
    repo.replace(MASTER_PATH, "framework: dynamo-vllm", "framework: dynamo-trt")
    repo.write({RECIPE_PATH: _recipe("trtllm", f"tensor_parallel_size: 4, {options}")})
    wrong = [found["message"].split("`")[3].partition(":")[0] for found in job_findings(repo)]
    assert wrong == ([field] if field else [])


SIZES = {
    "for each worker": RECIPE + "  gpus_per_prefill: 16\n  gpus_per_decode: 8\n",
    "by nodes": RECIPE + "  gpus_per_node: 4\n  prefill_nodes: 4\n  decode_nodes: 2\n",
    "by roles": "roles:\n  prefill: {workers: 1, gpus: 16}\n  decode: {workers: 1, gpus: 8}\n",
    "aggregated": "resources: {agg_workers: 1, gpus_per_agg: 24}\n",
}


@pytest.mark.parametrize("recipe", SIZES.values(), ids=SIZES)
def test_a_recipe_with_more_gpus_is_an_error_where_throughput_is_divided_by_the_row(repo, recipe):
    repo.write({RECIPE_PATH: recipe})
    assert kinds(repo) == [("warning", "gpu-count")]
    make_agentic(repo)
    [found] = job_findings(repo)
    assert (found["severity"], found["rule"]) == ("error", "gpu-count")
    assert (
        "reports 12 GPUs, but its recipe takes 24, so its throughput per GPU is 2 times" in found["message"]
    )


def test_more_workers_are_reported_as_that_and_not_again_as_gpus(repo):
    repo.write({RECIPE_PATH: "roles:\n  prefill: {workers: 3, gpus: 4}\n  decode: {workers: 1, gpus: 8}\n"})
    assert kinds(repo) == [("error", "workers")]


def test_a_wrong_count_of_the_base_is_a_note_that_a_new_sweep_shows(repo):
    make_agentic(repo)
    repo.commit({RECIPE_PATH: SIZES["by roles"]})
    repo.append(RECIPE_PATH, "name: other\n")
    assert kinds(repo) == []
    assert [found["severity"] for found in job_findings(repo, task="review")] == ["note"]
    repo.append(CHANGELOG_PATH, "\n" + entry(DISAGG))
    assert kinds(repo) == [("note", "gpu-count")]


@pytest.mark.parametrize(
    ("label", "tokens", "is_wrong"),
    [("none", 2, True), ("mtp", 0, True), ("none", 0, False), ("mtp", 2, False)],
)
def test_a_multi_node_script_is_held_to_the_draft_length_that_its_arm_sets(repo, label, tokens, is_wrong):
    script = "benchmarks/multi_node/tiny_fp8_gb200_dynamo-vllm.sh"
    repo.commit({LAUNCHER: f"bash {script}\n", script: 'submit --draft "$DECODE_MTP_SIZE"\n'})
    repo.replace(MASTER_PATH, "CONFIG_FILE=recipes/tiny/1p1d.yaml", f"DECODE_MTP_SIZE={tokens}")
    repo.replace(MASTER_PATH, "- conc-list: [8, 64]", f"- spec-decoding: {label}\n        conc-list: [8, 64]")
    assert kinds(repo) == ([("error", "label-mismatch")] if is_wrong else [])


@pytest.mark.parametrize("recipe", SIZES.values(), ids=SIZES)
def test_the_totals_count_the_gpus_that_a_recipe_takes(repo, recipe):
    repo.write({RECIPE_PATH: recipe})
    repo.append(CHANGELOG_PATH, "\n" + entry(DISAGG))
    for task in (["matrix", "--key", DISAGG], ["plan", "--base", "HEAD"], ["validate", "--base", "HEAD"]):
        [runner] = repo.run(*task, "--format", "json").json["runners"]
        assert runner["gpus"] == 24 * runner["jobs"]


def test_the_totals_count_the_gpus_that_a_script_takes(repo):
    serve(repo, f"{VLLM} --data-parallel-size 4", "tp: 2")
    [runner] = repo.run("matrix", "--key", H200, "--format", "json").json["runners"]
    assert runner["gpus"] == 8 * runner["jobs"]


def test_arms_of_a_config_that_are_wrong_in_the_same_words_share_a_finding(repo):
    arm = repo.read(MASTER_PATH).partition(DISAGG)[2].partition("search-space:\n")[2]
    repo.append(MASTER_PATH, arm.replace("1p1d", "twin").replace("[8, 64]", "[128]"))
    twin = RECIPE_PATH.replace("1p1d", "twin")
    repo.write(dict.fromkeys((RECIPE_PATH, twin), RECIPES["ep"]))
    [found] = job_findings(repo)
    assert found["message"].endswith("So it is with 1 more arm.")
    assert {path for path, _ in places(found)} == {MASTER_PATH, RECIPE_PATH, twin}
