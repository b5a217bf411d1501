"""The workflows cannot run here, so they are held to the code that they call."""

import re
import shlex
from fnmatch import fnmatchcase

import pytest
from ruamel.yaml import YAML

from sweepgate.cli.program import namespace
from sweepgate.core.settings import SETTINGS_PATH, Settings
from sweepgate.core.settings.sections import ReuseSettings
from sweepgate.core.yaml import read_yaml_file
from sweepgate.reuse.sweep import is_named
from sweepgate.sweep.ci import setup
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
    "./dev ci.decide": {"mode"},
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


def test_every_job_output_is_offered_by_a_job_that_is_needed():
    for job in SWEEP["jobs"].values():
        for needed, output in re.findall(r"needs\.([\w-]+)\.outputs\.([\w-]+)", str(job)):
            assert needed in needs(job)
            assert output in SWEEP["jobs"][needed]["outputs"]
    assert set(SWEEP["jobs"]["setup"]["outputs"]) == OUTPUTS["./dev ci.setup"]


def test_names_agree_with_the_code_and_the_settings():
    assert tuple(SWEEP["on"]["pull_request"]["types"]) == SWEEPING_ACTIONS
    assert SWEEP["on"]["push"]["branches"] == [POLICY.branch]
    [ingest] = POLICY.ingest.workflows
    events = WORKFLOWS[ingest]["on"]["repository_dispatch"]["types"]
    assert events == [setup.INGEST_EVENT, setup.AGENTIC_INGEST_EVENT]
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


def needs(job):
    return [job["needs"]] if isinstance(job.get("needs"), str) else job.get("needs", [])


def started(event, outputs, failing=()):
    """The jobs of run-sweep.yml that GitHub would start, given what the deciding steps put out."""
    results = {}
    for key, job in SWEEP["jobs"].items():
        before = [results[name] for name in needs(job)]
        # Without a status function GitHub skips a job after any skipped ancestor, however distant.
        assert not before or re.search(r"always\(\)|cancelled\(\)", job["if"]), key
        values = {"github.event_name": event, "needs.*.result": before}
        for name in needs(job):
            values[f"needs.{name}.result"] = results[name]
            ok = results[name] == "success"
            values |= {
                f"needs.{name}.outputs.{output}": held if ok else "" for output, held in outputs.items()
            }
        condition = re.sub(r"(?:github|needs)\.[\w.*-]+", lambda m, v=values: repr(v[m[0]]), job["if"])
        condition = re.sub(r"!(?!=)", " not ", condition).replace("&&", "and").replace("||", "or")
        functions = {"always": lambda: True, "cancelled": bool, "contains": list.__contains__}
        runs = eval(condition.strip(), functions | {"failure": lambda before=before: "failure" in before})
        results[key] = ("failure" if key in failing else "success") if runs else "skipped"
    return {key for key, result in results.items() if result != "skipped"}


IDLE = Setup(SweepDecision(Mode.NOTHING, "")).outputs
SWEEPING = IDLE | {"mode": "sweep", "canary": "[1]", "batches": "[1]", "benchmarks": "true", "evals": "true"}
REUSING = IDLE | {"mode": "reuse", "benchmarks": "true", "evals": "true"}
GATES, SET_UP = "check-changelog reuse-sweep-gate", "setup upload-changelog-metadata"
COLLECTED = "collect-results collect-evals"


@pytest.mark.parametrize(
    ("event", "outputs", "failing", "expected"),
    [
        ("pull_request", IDLE, "", GATES),
        ("pull_request", SWEEPING, "check-changelog", GATES),
        (
            "pull_request",
            SWEEPING,
            "",
            f"{GATES} {SET_UP} canary sweep {COLLECTED} check-results report-link",
        ),
        ("pull_request", SWEEPING, "canary", f"{GATES} {SET_UP} canary {COLLECTED}"),
        ("push", IDLE, "", "setup"),
        ("push", REUSING, "setup", "setup"),
        ("push", REUSING, "", f"{SET_UP} reuse-ingest-artifacts trigger-ingest"),
        (
            "push",
            REUSING | {"agentic": "true"},
            "",
            f"{SET_UP} reuse-ingest-artifacts trigger-agentic-ingest",
        ),
        ("push", REUSING, "reuse-ingest-artifacts", f"{SET_UP} reuse-ingest-artifacts"),
        ("push", SWEEPING | {"canary": "[]"}, "", f"{SET_UP} sweep {COLLECTED} check-results trigger-ingest"),
        ("push", SWEEPING | {"canary": "[]"}, "sweep", f"{SET_UP} sweep {COLLECTED}"),
        ("push", SWEEPING | {"canary": "[]"}, "check-results", f"{SET_UP} sweep {COLLECTED} check-results"),
    ],
)
def test_the_jobs_follow_the_decision(event, outputs, failing, expected):
    assert started(event, outputs, failing.split()) == set(expected.split())


def test_the_simulation_has_the_workflows_jobs(github):
    actions = github.simulate()
    github.propose(labels=["full-sweep-enabled"])
    simulated = {name.partition(" / ")[0] for name in actions.sweeps[0].outcome}
    fanned_out = {name for name in simulated if any(fnmatchcase(name, p) for p in ("*-node ?k1k", "eval"))}
    named = {job["name"] for key, job in SWEEP["jobs"].items() if key not in ("sweep", "report-link")}
    assert simulated - fanned_out == named
