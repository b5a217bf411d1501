"""A job's variables and its launcher are those that its template gives it, whatever ours would be."""

import pytest

from sweepgate.execution.digest import point_digest
from sweepgate.plan.expand import Expander
from tests.support.rehearsal import FILES, SCRIPT, SLURM_LAUNCHER, TEMPLATE
from tests.support.shell import Memory

START = "bash ./runners/launch_${RUNNER_NAME%%_*}.sh"
OTHERS = {
    "runners/site.sh": "source runners/more.sh\n",
    "runners/more.sh": "export TP=16\n",
    "runners/writer.sh": "echo TP=16 >> $GITHUB_ENV\n",
    "runners/site.env": "TP=16\n",
    "runners/quiet.sh": 'export LOG="$TP.log"\n',
    "v2/runners/launch_h200-lab.sh": "serve\n",
    "infx/launch/__main__.py": "",
}


def digest(files, key="tiny-fp8-h200-vllm", **fields):
    revision = Memory(FILES | OTHERS | files)
    row = Expander.at(revision).jobs([key])[0].row
    return point_digest(revision, row | {name: row[name] | more for name, more in fields.items()})


def starting(code):
    return {TEMPLATE: FILES[TEMPLATE].replace(START, code)}


def is_live(condition, files, script=SCRIPT, **row):
    texts = (f"if {condition}; then tune {level}; fi\n{FILES[script]}" for level in (1, 2))
    before, after = (digest(files | {script: text}, **row) for text in texts)
    assert before and after
    return before != after


@pytest.mark.parametrize(
    ("code", "condition", "live"),
    [
        ("export GPU_COUNT=$((TP * 16))", "[[ $GPU_COUNT -gt 15 ]]", True),
        ("export GPU_COUNT=$((TP * 1))", "[[ $GPU_COUNT -gt 15 ]]", False),
        ("export GPU_COUNT=$((TP + 16))", "[[ $GPU_COUNT -gt 15 ]]", True),
        ("export GPU_COUNT=$(count_gpus)", "[[ $GPU_COUNT -gt 15 ]]", True),
        ("export GPU_COUNT=$((TP * 1)); TP=16", "[[ $GPU_COUNT -gt 15 ]]", True),
        ("true", "[[ -z $GPU_COUNT ]]", True),
        ("true", "[[ -z $EP_SIZE ]]", True),
        ("true", "[[ -z $TP ]]", False),
        ('export RESULT_FILENAME="run"', "[[ $RESULT_FILENAME == run ]]", True),
        ("export IS_MULTINODE=true", "[[ $IS_MULTINODE == true ]]", True),
        ("export IS_MULTINODE=false", "[[ $IS_MULTINODE == true ]]", False),
        ("export RUNNER_NAME=other", "[[ $RUNNER_NAME == other ]]", True),
        ('echo "TP=16" >> "$GITHUB_ENV"', "[[ $TP == 16 ]]", True),
        ('echo "TP=${TP}" >> "$GITHUB_ENV"', "[[ $TP == 16 ]]", False),
        ('export A="x"; export B="a b" TP=16', "[[ $TP == 16 ]]", True),
        ('export TP="1"6', "[[ $TP == 16 ]]", True),
        ("[[ -f FAST ]] && export EP_SIZE=1", "[[ -z $EP_SIZE ]]", True),
        ("{ echo A=1; cat runners/site.env; } >> $GITHUB_ENV", "[[ $TP == 16 ]]", True),
        ("{ echo A=1; echo B=2; } >> $GITHUB_ENV", "[[ $TP == 16 ]]", False),
        ("bash runners/writer.sh", "[[ $TP == 16 ]]", True),
        ("unset TP", "[[ -z $TP ]]", True),
        ("read -r TP < /etc/gpus", "[[ $TP == 16 ]]", True),
        ("source runners/site.sh", "[[ $TP == 16 ]]", True),
        ("source runners/quiet.sh", "[[ $TP == 16 ]]", False),
        ('cat runners/site.env >> "$GITHUB_ENV"', "[[ $TP == 16 ]]", True),
    ],
)
def test_a_branch_counts_if_the_templates_values_can_reach_it(code, condition, live):
    assert is_live(condition, starting(f"{code}\n          {START}")) == live


def test_another_steps_variable_is_not_the_launchers():
    later = starting(f"{START}\n      - {{run: report, env: {{EP_SIZE: 1}}}}")
    assert is_live("[[ -z $EP_SIZE ]]", later)


def test_an_action_of_the_repository_may_set_a_variable():
    action = {"tune/action.yml": "runs:\n  steps:\n    - run: echo TP=16 >> $GITHUB_ENV\n"}
    using = {TEMPLATE: FILES[TEMPLATE].replace("    steps:\n", "    steps:\n      - uses: ./tune\n")}
    assert is_live("[[ $TP == 16 ]]", action | using)
    assert not is_live("[[ $TP == 16 ]]", action)


@pytest.mark.parametrize(("setting", "live"), [("MODE='fast'", True), ("MODE=slow", False)])
def test_the_templates_shell_reads_additional_settings(setting, live):
    files = {".github/workflows/benchmark-multinode-tmpl.yml": FILES[TEMPLATE]}
    row = {"key": "tiny-fp8-gb200-dynamo-vllm", "decode": {"additional-settings": [setting]}}
    assert is_live("[[ $MODE == fast ]]", files, SLURM_LAUNCHER, **row) == live


@pytest.mark.parametrize(
    "code",
    [
        START.replace("runners/", "runners/v2/"),
        START.replace("./", "v2/"),
        START.replace(".sh", "-${{ env.FRAMEWORK }}.sh"),
        f"cd v2; {START}",
        f"{START} --fast",
        f'bash "runners/$FRAMEWORK.sh" || {START}',
        f"python3 -m infx.launch run || {START}",
        'bash "$LAUNCHER"',
        f"sudo {START}",
        f"env -u TP {START}",
        f'export "$NAME=16"; {START}',
        "export ${{ inputs.more }}; " + START,
        f'eval "$(site_settings)"; {START}',
        f"site_settings >> $GITHUB_ENV; {START}",
        f'source "$SITE"; {START}',
    ],
)
def test_a_start_that_cannot_be_followed_has_no_digest(code):
    assert digest(starting(code)) is None


@pytest.mark.parametrize("code", ['bash "./runners/launch_${RUNNER_NAME%%_*}.sh"', f"{START} 2>&1 | tee log"])
def test_the_usual_start_may_be_spelt_otherwise(code):
    assert digest(starting(code))


@pytest.mark.parametrize("path", ["utils/ci_priority.py", "infx/workflows/ci_priority.py"])
def test_the_program_that_adds_priorities_may_rewrite_a_row(path):
    assert digest({path: "pass\n"}) != digest({path: 'row["tp"] = 2\n'})
