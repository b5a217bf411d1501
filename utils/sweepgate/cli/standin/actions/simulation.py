"""Starts workflows on the stand-in's events, and runs their jobs one after another."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from graphlib import TopologicalSorter
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sweepgate.cli.standin import replies
from sweepgate.cli.standin.actions.steps import Machine, Outputs
from sweepgate.cli.standin.actions.workflow import JobSpec, read_workflow, starts
from sweepgate.cli.standin.server import StandIn
from sweepgate.cli.standin.state import BOT, MAIN, HubEvent, RunState
from sweepgate.core.github.expressions import Known, Scope, Unsupported, filled, filled_texts, holds

# The wheel holds a copy, made when it is built. A checkout has the files themselves.
_PACKAGED = Path(__file__).with_name("workflows")
WORKFLOWS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[5] / ".github" / "workflows"
_INHERITED = ("PATH", "HOME", "TMPDIR", "GIT_CONFIG_", "SWEEPGATE_CACHE_DIR", "SWEEPGATE_TRACEBACK")


class Simulation:
    """A run does its work the moment its event happens, so no later write can excuse a careless order.

    It shows as finished only after `seconds`, so clients must wait for it.
    """

    def __init__(
        self,
        hub: StandIn,
        database: Path,
        workflows: Iterable[Path] = (WORKFLOWS / "run-sweep.yml", WORKFLOWS / "ingest.yml"),
        *,
        seconds: float = 20,
    ) -> None:
        self.hub = hub
        self.database = database
        self.workflows = list(workflows)
        self.seconds = seconds
        self.secrets = {"SWEEPGATE_DATABASE_URL": str(database)}
        self.vars: dict[str, str] = {}  # the repository's variables
        self.forced: dict[str, str] = {}  # conclusions of jobs that do not run, as {"eval /*": "cancelled"}
        self.runs: dict[str, list[RunState]] = {path.name: [] for path in self.workflows}
        self.gpu_jobs: list[str] = []  # the names of all that started
        hub.settle()
        hub.on_event = self.on_event

    @property
    def sweeps(self) -> list[RunState]:
        return self.runs["run-sweep.yml"]

    @property
    def ingests(self) -> list[RunState]:
        return self.runs["ingest.yml"]

    def on_event(self, event: HubEvent) -> None:
        for path in self.workflows:
            if starts(read_workflow(path), event, self.hub):
                self.start(path, event)

    def start(self, path: Path, event: HubEvent) -> RunState:
        hub, pull = self.hub, event.pull
        title = pull.title if pull else hub.remote.message(event.sha).partition("\n")[0]
        branch, fork = (pull.branch, pull.fork) if pull else (MAIN, None)
        run = hub.runs.add(path.name, event.name, event.sha, branch=branch, fork=fork, seconds=self.seconds)
        self.runs[path.name].append(run)
        inputs = event.payload.get("inputs", {})
        scope = {
            "github": _github(hub, event, run),
            "inputs": inputs,
            "secrets": self.secrets,
            "vars": self.vars,
        }
        run.title = filled(read_workflow(path).run_name, scope) or title
        self._take_group(run, filled(read_workflow(path).concurrency, scope))
        run.conclusions[-1] = _Scheduler(self, run).run_workflow(path, scope)
        return run

    def _take_group(self, run: RunState, concurrency: Mapping[str, Any] | None) -> None:
        """A workflow's `concurrency`. A run that would queue behind another has done its work already."""
        if not concurrency:
            return
        run.group = concurrency["group"]
        for other in self.hub.runs if concurrency.get("cancel-in-progress") else ():
            if other is not run and other.group == run.group and other.finishes_at > self.hub.clock.now():
                self.hub.runs.cancel(other)

    def run_job(self, run: RunState, name: str, job: JobSpec, scope: Scope) -> tuple[str, Outputs]:
        on_gpus = "self-hosted" in filled(job.runs_on, scope)
        if on_gpus:
            self.gpu_jobs.append(name)
        for pattern, conclusion in self.forced.items():
            if fnmatchcase(name, pattern):
                self.hub.runs.add_job(run, name, conclusion).on_gpus = on_gpus
                return conclusion, {}
        with TemporaryDirectory() as folder:
            variables = self._variables(scope["github"], Path(folder))
            machine = Machine(self.hub, run, Path(folder), scope, variables)
            conclusion, outputs = machine.run_steps(job)
        done = self.hub.runs.add_job(run, name, conclusion, "".join(machine.log))
        done.on_gpus, done.steps = on_gpus, machine.conclusions
        return conclusion, outputs

    def _variables(self, github: Mapping[str, Any], folder: Path) -> dict[str, str]:
        """What GitHub sets for every step. The token is not among it."""
        (folder / "event.json").write_text(json.dumps(github["event"]))
        stated = ("event_name", "ref", "sha", "repository", "run_id")
        return {
            **{name: value for name, value in os.environ.items() if name.startswith(_INHERITED)},
            **{f"GITHUB_{name.upper()}": str(github[name]) for name in stated},
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.hub.environment()["SWEEPGATE_API_URL"],
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
        }


def _github(hub: StandIn, event: HubEvent, run: RunState) -> Known:
    """The `github` context."""
    ref, sha = f"refs/heads/{MAIN}", hub.main
    payload = {"action": event.action, "repository": replies.repository(hub.name), **event.payload}
    if event.name == "push":
        sha = event.sha
        commit = {"id": sha, "message": hub.remote.message(sha)}
        payload |= {"ref": ref, "before": event.before, "after": sha, "head_commit": commit}
    if pull := event.pull:
        payload |= {"number": pull.number, "pull_request": replies.listed_pull(hub, pull)}
        payload |= {"label": replies.label(event.label)} if event.label else {}
        if event.name != "pull_request_target":
            ref, sha = f"refs/pull/{pull.number}/merge", hub.remote.trial_merge(hub.main, event.sha)
    token = hub.environment(BOT)["GH_TOKEN"]
    return Known(
        event_name=event.name,
        event=payload,
        ref=ref,
        sha=sha,
        repository=hub.name,
        run_id=run.id,
        run_attempt=len(run.conclusions),
        token=token,
    )


@dataclass
class _Scheduler:
    """Follows the conditions, matrices and calls of one run."""

    simulation: Simulation
    run: RunState

    def run_workflow(self, path: Path, scope: Scope, prefix: str = "") -> str:
        """The conclusion. `prefix` is the name of the job that calls a reusable workflow."""
        jobs = read_workflow(path).jobs
        ended: dict[str, Known] = {}
        ancestors: dict[str, set[str]] = {}
        for key in TopologicalSorter({key: job.needed for key, job in jobs.items()}).static_order():
            job = jobs[key]
            ancestors[key] = set(job.needed).union(*(ancestors[name] for name in job.needed))
            earlier = {ended[name]["result"] for name in ancestors[key]}
            own = {
                "needs": Known({name: ended[name] for name in job.needed}),
                "success": lambda earlier=earlier: earlier <= {"success"},
                "failure": lambda earlier=earlier: "failure" in earlier,
            }
            try:
                result, outputs = self._run_matrix(path, job, {**scope, **own}, prefix)
            except Exception as fault:
                fault.add_note(f"In the job `{key}` of {path}.")
                raise
            ended[key] = Known(result=result, outputs=Known(dict.fromkeys(job.outputs, "") | outputs))
        return _overall([ended[key]["result"] for key in ended if not jobs[key].continue_on_error])

    def _run_matrix(self, path: Path, job: JobSpec, scope: Scope, prefix: str) -> tuple[str, Outputs]:
        if not holds(job.condition, scope):
            return self.simulation.hub.runs.add_job(self.run, prefix + job.name, "skipped").conclusion, {}
        axes = filled(job.strategy.matrix, scope)
        if {"include", "exclude"} & axes.keys() or not all(isinstance(v, list) and v for v in axes.values()):
            raise Unsupported(f"A matrix must consist of lists that are not empty, unlike {axes}.")
        results: list[str] = []
        outputs: Outputs = {}
        for values in product(*axes.values()):
            own = {**scope, "matrix": Known(zip(axes, values, strict=True))}
            name = f"{prefix}{filled(job.name, own)}"
            if "failure" in results and filled(job.strategy.fail_fast, scope):
                result = self.simulation.hub.runs.add_job(self.run, name, "cancelled").conclusion
            elif job.uses:
                called = path.with_name(job.uses.removeprefix("./.github/workflows/"))
                result = self.run_workflow(called, _scope_of_call(called, job, own), f"{name} / ")
            else:
                result, outputs = self.simulation.run_job(self.run, name, job, own)
            results.append(result)
        return _overall(results), outputs


def _scope_of_call(called: Path, job: JobSpec, scope: Scope) -> Scope:
    """A reusable workflow sees only what it declares and is given."""
    declared = read_workflow(called).filter_for("workflow_call")
    required = {name for name, spec in declared.inputs.items() if spec.get("required")}
    if (
        not required <= job.arguments.keys() <= declared.inputs.keys()
        or job.secrets.keys() - declared.secrets
    ):
        raise Unsupported(f"{called.name} declares other inputs or secrets than it is given.")
    defaults = {name: spec.get("default") for name, spec in declared.inputs.items()}
    return {
        "github": scope["github"],
        "vars": scope["vars"],
        "inputs": Known(defaults | filled(job.arguments, scope)),
        "secrets": filled_texts(job.secrets, scope),
    }


def _overall(results: list[str]) -> str:
    return next((result for result in ("failure", "cancelled", "success") if result in results), "skipped")
