"""A multi-node job that scripts start: launcher, `sbatch`, `docker run`, and flags from a YAML file."""

import pytest

from sweepgate.checks.jobs.scope import touched_arms
from sweepgate.checks.review.scope import Scope
from sweepgate.core.change import Change
from sweepgate.core.git import Checkout
from tests.support.jobs import DISAGG, job_findings, kinds, make_agentic, places
from tests.support.review import LAUNCHER
from tests.support.samples import MASTER_PATH

FIRST = "benchmarks/multi_node/tiny_fp8_gb200_sglang-disagg.sh"
JOB, SERVE, FLAGS = (f"benchmarks/multi_node/lab/{name}" for name in ("job.slurm", "serve.sh", "flags.yaml"))
READ = """\
import yaml
with open('/workspace/benchmarks/multi_node/lab/flags.yaml') as f:
    known = yaml.safe_load(f)
def tidy(text): return text.strip()
name = '${MODEL##*/}'
if name not in known:
    name = 'default'
print(f'COMMON=\\"{tidy(known[name].get(\\"common\\", \\"\\"))}\\"')
print(f'WIDE=\\"{known[name][\\"wide\\"]}\\"')
print(f'BATCH=\\"{len(known) * 8}\\"')
"""
EVAL_IT = f'eval "$(python3 -c "\n{READ}")"\n'
FILES = {
    LAUNCHER: f"bash {FIRST}\n",
    FIRST: 'cd "$GITHUB_WORKSPACE/benchmarks/multi_node/lab"\n'
    "export DECODE_GPUS=$((DECODE_NODES * DECODE_TP))\nsbatch -N 2 ./job.slurm\n",
    JOB: "srun docker run -e MODEL -e PREFILL_TP -e DECODE_GPUS -e DECODE_DP_ATTN -e RANK=$SLURM_PROCID image"
    " bash /workspace/benchmarks/multi_node/lab/serve.sh\n",
    SERVE: EVAL_IT
    + """\
START="python3 -m sglang.launch_server --model-path $MODEL --max-running-requests $BATCH $COMMON ${MORE:-}"
if [ "$RANK" -eq 0 ]; then
    CMD="$START --disaggregation-mode prefill --tp $PREFILL_TP"
    setsid bash -c "$CMD"
else
    CMD="$START --disaggregation-mode decode --tp $DECODE_GPUS"
    [ "$DECODE_DP_ATTN" = true ] && CMD="$CMD --ep $DECODE_GPUS --dp $DECODE_GPUS $WIDE"
    setsid bash -c "$CMD"
fi
""",
    FLAGS: "Tiny:\n  common: --disaggregation-transfer-backend nixl\n  wide: --enable-dp-attention\n",
}


@pytest.fixture
def lab(repo):
    repo.replace(MASTER_PATH, "CONFIG_FILE=recipes/tiny/1p1d.yaml", "DECODE_NODES=1")
    repo.replace(MASTER_PATH, "framework: dynamo-vllm", "framework: sglang-disagg")
    repo.commit(FILES)
    return repo


def _servers(repo):
    point = repo.run("explain", "--key", DISAGG, "--conc", "8", "--format", "json").json["points"][0]
    return {server["role"]: server for server in point["servers"]}


@pytest.mark.parametrize(
    "reading", [EVAL_IT, f"python3 <<END > /tmp/flags\n{READ.replace(chr(92), '')}END\nsource /tmp/flags\n"]
)
def test_explain_shows_each_role_with_the_flags_of_its_yaml_file(lab, reading):
    lab.replace(SERVE, EVAL_IT, reading)
    servers = _servers(lab)
    assert {role: server["facts"]["gpus"]["value"] for role, server in servers.items()} == {
        "prefill": 4,
        "decode": 8,
    }
    assert servers["decode"]["complete"]
    assert servers["decode"]["arguments"]["enable_dp_attention"] == "true"
    assert servers["decode"]["arguments"]["max_running_requests"] == "…"


def test_a_sound_arm_passes(lab):
    lab.replace(MASTER_PATH, "[8, 64]", "[8, 32]")
    assert kinds(lab) == []


@pytest.mark.parametrize("severity", ["warning", "error"])
def test_a_worker_that_spans_more_nodes_than_its_tp_says_is_miscounted(lab, severity):
    if severity == "error":
        make_agentic(lab)
        lab.commit({})
    lab.replace(MASTER_PATH, "DECODE_NODES=1", "DECODE_NODES=2")
    [found] = job_findings(lab)
    assert (found["severity"], found["rule"]) == (severity, "gpu-count")
    assert "reports 12 GPUs, but its servers take 20" in found["message"]
    assert SERVE in {path for path, _ in places(found)}


@pytest.mark.parametrize(
    ("path", "old", "new", "field"),
    [
        (MASTER_PATH, "tp: 8, ep: 8", "tp: 8, ep: 4", "ep"),
        (FLAGS, "--enable-dp-attention", "--enable-dp-lm-head", "gpu-count"),
        (FLAGS, "backend nixl", "backend mori", "kv-p2p-transfer"),
        (FLAGS, "nixl", "nixl --speculative-algorithm EAGLE", "spec-decoding"),
        (JOB, " -e DECODE_DP_ATTN", "", "dp-attn"),
    ],
)
def test_a_server_on_the_nodes_is_held_to_its_row(lab, path, old, new, field):
    lab.replace(path, old, new)
    assert any(field == found["rule"] or f"`{field}: " in found["message"] for found in job_findings(lab))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (SERVE, "name = 'default'", "pass\nfor extra in known: print('WIDE=' + extra)"),
        (SERVE, "def tidy", "known.update(overrides())\ndef tidy"),
        (SERVE, "return text.strip()", "return tidy(text)"),
        (FLAGS, "Tiny:", "Tiny: ["),
    ],
)
def test_what_cannot_be_followed_proves_nothing(lab, path, old, new):
    lab.replace(FLAGS, "backend nixl", "backend mori")
    lab.replace(path, old, new)
    assert kinds(lab) == []


def test_a_variable_may_reach_a_container_through_a_file(lab):
    lab.replace(JOB, " -e DECODE_DP_ATTN", " --env-file /etc/lab.env")
    assert kinds(lab) == []


def test_the_text_shows_the_first_job_of_an_arm_and_says_how_to_see_the_others(lab):
    make_agentic(lab)
    text = lab.run("explain", "--key", DISAGG).out
    assert "concurrency 8, 64" in text
    assert "The sglang decode server (benchmark at 8)" in text
    assert "Add `--conc`" in text
    assert "(benchmark at 64)" in lab.run("explain", "--key", DISAGG, "--conc", "64").out


@pytest.mark.parametrize(
    ("path", "text", "is_judged"),
    [
        (FLAGS, "# A remark\n", False),
        (JOB, "# A remark\n", False),
        (FLAGS, "  more: |\n    # text\n", True),
        (JOB, "cat <<END\n# text\nEND\n", True),
    ],
)
def test_a_comment_in_a_file_of_the_nodes_has_no_arm_judged(lab, path, text, is_judged):
    lab.commit({path: FILES[path] + text})
    before, head = map(Checkout(lab.path).commit, ("HEAD^", "HEAD"))
    assert bool(touched_arms(Scope(Change(before, before, head)))) == is_judged
