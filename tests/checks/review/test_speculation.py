import pytest

from tests.support.review import (
    AGENTIC_SCRIPT,
    CURVE,
    CURVE_PATH,
    FIXED_SCRIPT,
    LAUNCHER,
    RECIPE_PATH,
    RECIPES,
    result,
    review,
)
from tests.support.samples import MASTER_PATH, RECIPE

SGLANG = "python3 -m sglang.launch_server --speculative-algorithm EAGLE --speculative-num-steps 3 &"
PIN = 'if [ "$EVAL_ONLY" != true ]; then export SGLANG_SIMULATE_ACC_LEN={}; fi\n'
VLLM = r"""JSON="{\"method\": \"mtp\", \"num_speculative_tokens\": $N, \"rejection_sample_method\": \"%s\", \"synthetic_acceptance_length\": $AL}"
vllm serve --speculative-config "$JSON" &"""  # noqa: E501
PRINTED = (
    '{"method":"mtp","num_speculative_tokens":%d,'
    '"rejection_sample_method":"synthetic","synthetic_acceptance_length":%.2f}'
)
BY_CONC = 'if [ "$CONC" -le 2 ]; then N=3; AL={}; else N=2; AL={}; fi\n'
TRT = """cat > c.yaml <<EOF
speculative_config:
  decoding_type: MTP
  max_draft_len: 3
EOF
export TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS={}
trtllm-serve --config c.yaml &"""
ATOM = """RATE=$(awk "BEGIN{print (%s-1)/3}")
python3 -m atom.entrypoints.openai_server --method mtp --num-speculative-tokens 3 \\
  --spec-decode-acceptance-rate "$RATE" &"""
AWK_VARIABLES = ATOM.replace('"BEGIN{print (%s-1)/3}"', "-v al=2.49 -v n=3 'BEGIN{print (al-1)/n}'")
KEPT_THOUGHTS = """--default-chat-template-kwargs '{"clear_thinking": false}'"""


def outside_evals(script):
    return f'if [ "$EVAL_ONLY" != true ]; then {script}\nfi\n'


SCRIPTS = {
    "right": (PIN.format(2.49) + SGLANG, "pass"),
    "off by a hundredth": (PIN.format(2.48) + SGLANG, "fail"),
    "no knob": ("# SGLANG_SIMULATE_ACC_LEN=2.49\n" + SGLANG, "fail"),
    "not exported": ("SGLANG_SIMULATE_ACC_LEN=2.49\n" + SGLANG, "fail"),
    "only for evals": (PIN.format(2.49).replace("!=", "=") + SGLANG, "fail"),
    "unresolved": (PIN.format("$(cat al)") + SGLANG, "human"),
    "no such length": (PIN.format(2.49) + SGLANG.replace("3 &", "9 &"), "fail"),
    "thinking off": ("export SGLANG_ENABLE_THINKING=0\n" + PIN.format(2.97) + SGLANG, "pass"),
    "unclear thinking": ("export SGLANG_ENABLE_THINKING=0\n" + PIN.format(2.49) + SGLANG, "human"),
    "paired by branch": (BY_CONC.format(2.49, 2.27) + VLLM % "synthetic", "pass"),
    "crossed branches": (BY_CONC.format(2.27, 2.49) + VLLM % "synthetic", "fail"),
    "default length": ("N=${N:-2}; AL=2.27\n" + VLLM % "synthetic", "pass"),
    "printf": (f"vllm serve --speculative-config \"$(printf '{PRINTED}' 3 2.49)\" &", "pass"),
    "real rejection": ("N=3; AL=2.49\n" + VLLM % "block", "fail"),
    "trt counts drafts": (TRT.format(1.49), "pass"),
    "trt given the whole": (TRT.format(2.49), "fail"),
    "atom rate": (ATOM % "2.49", "pass"),
    "atom wrong rate": (ATOM % "2.6", "fail"),
    "atom rate by awk -v": (AWK_VARIABLES, "pass"),
    "atom rate with more to it": (ATOM.replace("/3}", "/3+0.1}") % "2.49", "human"),
    "short flag": ((VLLM % "block").replace("--speculative-config", "-sc"), "fail"),
    "assigned default": (': "${AL:=2.49}"; N=3\n' + VLLM % "synthetic", "pass"),
    "kept thoughts": (PIN.format(2.49) + SGLANG.replace("&", f"{KEPT_THOUGHTS} &"), "pass"),
    "crlf": ((PIN.format(2.49) + SGLANG + "\n").replace("\n", "\r\n"), "pass"),
    "no speculation": ("vllm serve --port 1 &", "n/a"),
}


@pytest.mark.parametrize(("script", "expected"), SCRIPTS.values(), ids=SCRIPTS)
def test_golden_al_in_an_agentic_script(repo, script, expected):
    repo.write({AGENTIC_SCRIPT: script if "EVAL_ONLY" in script else outside_evals(script)})
    assert result(repo, "golden-al") == expected


@pytest.mark.parametrize("guard", ["true", '[ "$RUN_EVAL" != never ]'])
def test_an_eval_may_not_simulate_acceptance(repo, guard):
    repo.commit({AGENTIC_SCRIPT: PIN.format(2.49) + SGLANG + "\n"})
    repo.replace(AGENTIC_SCRIPT, '[ "$EVAL_ONLY" != true ]', guard)
    [found] = review(repo).findings(rule="golden-al")
    assert (found["severity"], found["line"]) == ("error", 1)
    assert "in its evals too" in found["message"]


def test_a_wrong_value_is_shown_with_the_right_one(repo):
    repo.write({AGENTIC_SCRIPT: outside_evals(TRT.format(1.48))})
    [found] = review(repo).findings(rule="golden-al")
    assert (found["path"], found["line"], found["related"][0]["path"]) == (AGENTIC_SCRIPT, 6, CURVE_PATH)
    assert found["fix"].endswith("to 1.49.")


def test_a_change_cannot_bend_the_curve_to_its_value(repo):
    repo.write({AGENTIC_SCRIPT: PIN.format(2.51) + SGLANG + "\n", CURVE_PATH: CURVE.replace("2.49", "2.51")})
    assert result(repo, "golden-al") == "human"


def test_a_fixed_length_script_may_not_simulate_acceptance(repo):
    repo.write({FIXED_SCRIPT: PIN.format(2.49) + SGLANG + "\n"})
    assert result(repo, "golden-al") == "fail"


LIBRARY, NODE_LAUNCHER = "benchmarks/benchmark_lib.sh", "runners/launch_h200-lab.sh"
SOURCING = 'source "$(dirname "$0")/../../benchmark_lib.sh"\nsource benchmarks/tuning.sh\n'
START = 'start_server() {{\n    {}\n    "$@" &\n}}\n'
WRONG_PIN = "export SGLANG_SIMULATE_ACC_LEN=3.99"


@pytest.fixture
def shared(repo):
    """A fixed-length script that starts its server through the library."""
    script = f"{SOURCING}start_server python3 -m sglang.launch_server\n"
    repo.commit({FIXED_SCRIPT: script, LIBRARY: START.format(":"), "benchmarks/tuning.sh": ":\n"})
    return repo


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (LIBRARY, START.format(WRONG_PIN)),
        (LIBRARY, f"{WRONG_PIN}\n" + START.format(":")),
        (LIBRARY, START.format(f"if [[ $FRAMEWORK == vllm ]]; then {WRONG_PIN}; fi")),
        (LIBRARY, 'start_server() { "$@" --spec-decode-acceptance-length 3.99 & }\n'),
        (LIBRARY, START.format(': "${SGLANG_SIMULATE_ACC_LEN:=3.99}"; export SGLANG_SIMULATE_ACC_LEN')),
        ("benchmarks/tuning.sh", f"{WRONG_PIN}\n"),
        (NODE_LAUNCHER, f"{WRONG_PIN}\nsrun bash {FIXED_SCRIPT}\n"),
    ],
    ids=["function", "top level", "condition", "added flag", "assigned default", "sourced file", "launcher"],
)
def test_a_pin_in_a_shared_file_is_judged_for_the_configs_that_it_reaches(shared, path, text):
    shared.write({path: text})
    places = {(f["severity"], f["path"]) for f in review(shared).findings(rule="golden-al")}
    assert places == {("error", path)}


def test_a_pin_in_a_branch_for_other_configs_is_no_fault(shared):
    shared.write({LIBRARY: START.format(f"if [[ $FRAMEWORK == trt ]]; then {WRONG_PIN}; fi")})
    assert result(shared, "golden-al") == "n/a"


def test_a_shared_file_answers_only_for_the_faults_that_it_brings(shared):
    shared.commit({LIBRARY: START.format(f"if [[ $EVAL_ONLY == true ]]; then {WRONG_PIN}; fi")})
    shared.replace(LIBRARY, "[[ $EVAL_ONLY == true ]]", "true")
    assert result(shared, "golden-al") == "fail"
    shared.commit()
    shared.replace(LIBRARY, '"$@"', '"$@" --port 1')
    assert result(shared, "golden-al") == "n/a"


def test_deleting_the_sourced_file_that_pins_acceptance_fails(repo):
    repo.commit({AGENTIC_SCRIPT: f"{SOURCING}{SGLANG}\n", "benchmarks/tuning.sh": PIN.format(2.49)})
    repo.write({"benchmarks/tuning.sh": None})
    assert result(repo, "golden-al") == "fail"


def test_a_draft_length_that_the_launcher_sets_is_paired_with_the_scripts_pin(repo):
    repo.commit({AGENTIC_SCRIPT: "N=${DRAFT:-3}; AL=2.49\n" + VLLM % "synthetic" + "\n"})
    repo.replace(NODE_LAUNCHER, 'bash "', 'export DRAFT=2\nbash "')
    assert result(repo, "golden-al") == "fail"


def test_a_knob_in_a_computed_config_needs_a_person(repo):
    computed = "python3 -c 'print(dumps(dict(synthetic_acceptance_length=2)))'"
    repo.write({FIXED_SCRIPT: f'vllm serve --speculative-config "$({computed})" &\n'})
    assert result(repo, "golden-al") == "human"


def test_the_script_that_a_launcher_picks_for_drafting_is_judged(repo):
    script = FIXED_SCRIPT.replace(".sh", "_eagle3.sh")
    repo.write({script: f"{SGLANG}\nrun_benchmark_serving --use-chat-template\n"})
    repo.commit({"runners/launch_h200-lab.sh": f"bash {script}\n"})
    repo.replace(MASTER_PATH, "tp: 8,", "tp: 8, spec-decoding: draft_model,")
    assert result(repo, "chat-template") == "pass"


DRAFTING = """\
backend:
  vllm_config:
    prefill: {speculative-config: '{"method":"mtp","num_speculative_tokens":1}'}
    decode: {speculative-config: '{"method":"mtp","num_speculative_tokens":3}'}
"""


@pytest.mark.parametrize(
    ("folder", "settings", "launcher", "expected"),
    [
        ("agentic", ["SYNTHETIC_ACCEPTANCE_LENGTH=2.49"], "inject_synthetic_acceptance x\n", "pass"),
        ("agentic", ["SYNTHETIC_ACCEPTANCE_LENGTH=2.27"], "inject_synthetic_acceptance x\n", "fail"),
        ("agentic", [], "inject_synthetic_acceptance x\n", "fail"),
        ("agentic", ["SYNTHETIC_ACCEPTANCE_LENGTH=2.49"], "# inject_synthetic_acceptance\n", "human"),
        ("8k1k", ["SYNTHETIC_ACCEPTANCE_LENGTH=2.49"], "inject_synthetic_acceptance x\n", "fail"),
    ],
)
def test_injection(repo, folder, settings, launcher, expected):
    repo.append(LAUNCHER, launcher)
    repo.write({f"{RECIPES}/tiny/{folder}/1p1d.yaml": RECIPE + DRAFTING})
    listed = "".join(f"\n          - {setting}" for setting in ("SYNTHETIC_ACCEPTANCE=true", *settings))
    repo.replace(MASTER_PATH, '1p1d.yaml"', f'{folder}/1p1d.yaml"{listed}')
    assert result(repo, "golden-al") == expected


@pytest.mark.parametrize(
    ("client", "expected"),
    [
        ("run_benchmark_serving \\\n  --use-chat-template", "pass"),
        ('ARGS=(--dsv4)\nrun_benchmark_serving "${ARGS[@]}"', "pass"),
        ("run_benchmark_serving --port 1 # --use-chat-template", "fail"),
        ("run_benchmark_serving --dsv4\nrun_benchmark_serving --port 1", "fail"),
        ("run_benchmark_serving $(cat flags)", "human"),
        ("./own-client", "human"),
    ],
)
def test_chat_template_in_a_script(repo, client, expected):
    repo.write({FIXED_SCRIPT: f"{SGLANG}\n{client}\n"})
    assert result(repo, "chat-template") == expected


@pytest.mark.parametrize(("flags", "rule"), [("", "label-mismatch"), ("$(cat flags)", "chat-template")])
def test_a_server_that_is_seen_not_to_draft_is_not_said_to_lack_the_template(repo, flags, rule):
    repo.commit({FIXED_SCRIPT: f'vllm serve "$MODEL" -tp "$TP" {flags}\nrun_benchmark_serving --port 1\n'})
    repo.replace(MASTER_PATH, "tp: 8,", "tp: 8, spec-decoding: mtp,")
    failed = repo.run("validate", "--base", "HEAD", "--format", "json").rules("error")
    assert {"label-mismatch", "chat-template"}.intersection(failed) == {rule}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (DRAFTING + "benchmark: {use_chat_template: 'yes'}", "pass"),
        (DRAFTING + "benchmark: {use_chat_template: false}", "fail"),
        (DRAFTING + "benchmark: {type: sa-bench}", "human"),
        ("benchmark: {use_chat_template: false}", "n/a"),
    ],
)
def test_chat_template_in_a_recipe(repo, text, expected):
    repo.append(RECIPE_PATH, text + "\n")
    assert result(repo, "chat-template") == expected


CASE_TABLE = """\
eval "$(python3 read_flags.py)"
case "$MODEL_NAME:$DECODE_MTP_SIZE" in
    Tiny:3) PIN="SGLANG_SIMULATE_ACC_LEN=2.49" ;;
    *) PIN="" ;;
esac
if [ "$EVAL_ONLY" = true ]; then PIN=""; fi
bash -c "$PIN python3 -m sglang.launch_server $FLAGS"
"""


@pytest.mark.parametrize(("size", "expected"), [(3, "pass"), (4, "fail"), (0, "n/a")])
def test_a_multi_node_server_is_pinned_only_for_the_lengths_in_its_table(repo, size, expected):
    repo.write(
        {
            "benchmarks/multi_node/agentic/tiny_fp8_gb200_sglang-disagg.sh": "bash ../nodes/submit.sh\n",
            "benchmarks/multi_node/nodes/server_sglang.sh": CASE_TABLE,
        }
    )
    repo.replace(MASTER_PATH, "framework: dynamo-vllm", "framework: sglang-disagg")
    repo.replace(MASTER_PATH, "CONFIG_FILE=recipes/tiny/1p1d.yaml", f"DECODE_MTP_SIZE={size}")
    fixed = "fixed-seq-len:\n    - isl: 8192\n      osl: 1024\n      search-space:\n      - conc"
    repo.replace(
        MASTER_PATH, fixed, "agentic-coding:\n    - search-space:\n      - kv-offloading: none\n        conc"
    )
    assert result(repo, "golden-al") == expected
