"""The workflow files agree with the code and the settings. test_workflow_runs.py runs them."""

import re
import shlex

import pytest
from ruamel.yaml import YAML

from sweepgate.cli.program import namespace
from sweepgate.core.settings import SETTINGS_PATH, Settings
from sweepgate.core.settings.sections import ReuseSettings
from sweepgate.core.yaml import read_yaml_file
from sweepgate.results.ingest.dispatch import AGENTIC_INGEST_EVENT, INGEST_EVENT
from sweepgate.reuse.sweep import is_named
from sweepgate.sweep.ci.decision import SWEEPING_ACTIONS, Mode, SweepDecision
from sweepgate.sweep.ci.setup import PLAN_FILE, ROWS_FILE, Setup
from sweepgate.sweep.summary import STEP_OUTPUTS
from tests.support import PROJECT

TEXTS = {path.name: path.read_text() for path in sorted((PROJECT / ".github/workflows").glob("*.yml"))}
WORKFLOWS = {name: YAML(typ="safe", pure=True).load(text) for name, text in TEXTS.items()}
JOBS = [job for workflow in WORKFLOWS.values() for job in workflow["jobs"].values()]
STEPS = [step for job in JOBS for step in job.get("steps", ())]
COMMANDS = sorted({found for step in STEPS for found in re.findall(r"\./dev (.+)", step.get("run", ""))})
SWEEP = WORKFLOWS["run-sweep.yml"]
POLICY = Settings(read_yaml_file(PROJECT / SETTINGS_PATH))[ReuseSettings]
OUTPUTS = {
    "./dev ci.decide": {"mode", "supersedes"},
    "./dev ci.setup": set(Setup(SweepDecision(Mode.NOTHING, "")).outputs),
    "./dev sweep": set(STEP_OUTPUTS),
    "actions/upload-artifact": {"artifact-url"},
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_task_and_flag_exists(command):
    name, *words = shlex.split(command)
    if name == "nox":
        matrix = WORKFLOWS["tests.yml"]["jobs"]["nox"]["strategy"]["matrix"]["session"]
        sessions = re.findall(r"@nox.session.*\ndef (\w+)", (PROJECT / "noxfile.py").read_text())
        assert set(matrix if words[1] == "$SESSION" else words[1:]) <= set(sessions)
    elif name == "python":
        assert '== ["python"]' in (PROJECT / "dev").read_text()
        assert words[0] in ("-m", "--version") or (PROJECT / words[0]).is_file()
    else:
        known = {argument.name.replace("_", "-") for argument in namespace[name].get_arguments()}
        assert set(re.findall(r"--([a-z-]+)", command)) <= known


def test_every_step_output_is_written():
    checked = 0
    for job in JOBS:
        steps = {step.get("id"): step.get("run") or step["uses"] for step in job.get("steps", ())}
        for step, output in re.findall(r"steps\.([\w-]+)\.outputs\.([\w-]+)", str(job)):
            assert any(source in steps[step] and output in names for source, names in OUTPUTS.items()), output
            checked += 1
    assert checked > 15
    assert set(SWEEP["jobs"]["setup"]["outputs"]) == OUTPUTS["./dev ci.setup"]


def test_names_agree_with_the_code_and_the_settings():
    assert tuple(SWEEP["on"]["pull_request"]["types"]) == SWEEPING_ACTIONS
    assert SWEEP["on"]["push"]["branches"] == [POLICY.branch]
    [ingest] = POLICY.ingest.workflows
    events = WORKFLOWS[ingest]["on"]["repository_dispatch"]["types"]
    assert events == [INGEST_EVENT, AGENTIC_INGEST_EVENT]
    assert PLAN_FILE in TEXTS[POLICY.workflow] and ROWS_FILE in TEXTS["benchmark.yml"]
    assert POLICY.command in TEXTS["status.yml"]
    on_gpus = [job["name"] for job in SWEEP["jobs"].values() if is_named(job["name"], POLICY.jobs.gpu)]
    assert on_gpus == [SWEEP["jobs"]["canary"]["name"]]


def test_actions_are_pinned_and_no_expression_reaches_a_shell():
    assert all(re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", step["uses"]) for step in STEPS if "uses" in step)
    assert not [step for step in STEPS if "${{" in step.get("run", "")]
    assert all(workflow["permissions"] == {} for workflow in WORKFLOWS.values())


def test_only_benchmarks_reach_our_machines_and_never_for_a_fork():
    [job] = [job for job in JOBS if "self-hosted" in job.get("runs-on", ())]
    assert "head.repo.full_name == github.repository" in job["if"]


def test_a_job_that_waits_for_others_says_after_which_statuses_it_runs():
    # Without a status function GitHub skips a job after any skipped ancestor, however distant.
    assert all(re.search(r"always\(\)|cancelled\(\)", job["if"]) for job in JOBS if "needs" in job)
