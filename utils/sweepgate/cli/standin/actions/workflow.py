"""A workflow file, and the events that start it. A key that is not declared here is an error.

`permissions`, `environment`, `timeout-minutes` and a job's `concurrency` are read but change nothing:
simulated jobs never overlap, take no time, and share one set of secrets.
"""

import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.state import BOT, MAIN, HubEvent
from sweepgate.core.github.expressions import Unsupported
from sweepgate.core.yaml import read_yaml_file

_USUAL_PULL_ACTIONS = ["opened", "synchronize", "reopened"]
_SKIP = re.compile(r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true$", re.I | re.M)


def _yaml_key(field: str) -> str:
    return {"condition": "if", "arguments": "with"}.get(field, field.replace("_", "-"))


class _Section(msgspec.Struct, forbid_unknown_fields=True, rename=_yaml_key):
    pass


class StepSpec(_Section):
    id: str = ""
    name: str = ""
    condition: str | bool = True
    run: str = ""
    uses: str = ""
    arguments: dict[str, Any] = {}
    env: dict[str, Any] = {}
    continue_on_error: bool = False


class Strategy(_Section):
    matrix: dict[str, Any] = {}
    fail_fast: str | bool = True


class JobSpec(_Section):
    name: str
    needs: str | list[str] = []
    condition: str | bool = True
    strategy: Strategy = msgspec.field(default_factory=Strategy)
    runs_on: str | list[str] = ""
    steps: list[StepSpec] = []
    outputs: dict[str, str] = {}
    uses: str = ""  # a reusable workflow, in place of steps
    arguments: dict[str, Any] = {}
    secrets: dict[str, str] = {}
    permissions: dict[str, str] = {}
    concurrency: Any = None
    environment: str = ""
    timeout_minutes: int = 360
    continue_on_error: bool = False

    @property
    def needed(self) -> list[str]:
        return [self.needs] if isinstance(self.needs, str) else self.needs


class EventFilter(_Section):
    types: list[str] = []
    branches: list[str] = []
    paths: list[str] = []
    workflows: list[str] = []
    inputs: dict[str, dict[str, Any]] = {}
    secrets: dict[str, dict[str, Any]] = {}


class Workflow(_Section):
    name: str
    on: dict[str, EventFilter | list[Any] | None]  # the list is a schedule
    jobs: dict[str, JobSpec]
    run_name: str = ""
    permissions: dict[str, str] = {}
    concurrency: Any = None

    def filter_for(self, event_name: str) -> EventFilter:
        found = self.on[event_name]
        return found if isinstance(found, EventFilter) else EventFilter()


@cache
def read_workflow(path: Path) -> Workflow:
    try:
        return msgspec.convert(read_yaml_file(path).data, Workflow)
    except msgspec.ValidationError as fault:
        raise Unsupported(f"{path}: {fault}") from None


def starts(workflow: Workflow, event: HubEvent, hub: Hub) -> bool:
    if event.name not in workflow.on:
        return False
    if event.actor == BOT and not event.name.endswith("_dispatch"):
        return False  # what a workflow's own token does starts no workflow
    wanted = workflow.filter_for(event.name)
    usual = _USUAL_PULL_ACTIONS if event.name in ("pull_request", "pull_request_target") else [event.action]
    if event.action not in (wanted.types or usual) or not _matches([MAIN], wanted.branches):
        return False
    if event.name == "workflow_run":
        return event.payload["workflow_run"]["name"] in wanted.workflows
    if event.name not in ("push", "pull_request"):
        return True
    remote, base = hub.remote, event.before if event.name == "push" else hub.main
    if base is None or (event.pull and remote.merged_tree(base, event.sha) is None):
        return False
    commits = [event.sha] if event.pull else [sha for sha, _ in remote.commits(base, event.sha)]
    changed = [path for _, path, _ in remote.changes(base, event.sha)]
    return _matches(changed, wanted.paths) and not any(_SKIP.search(remote.message(sha)) for sha in commits)


def _matches(names: list[str], patterns: list[str]) -> bool:
    """No patterns means no filter. Of GitHub's wildcards, only `**` means the same to `fnmatch`."""
    if any(re.search(r"[*?+!\[]", pattern.replace("**", "")) for pattern in patterns):
        raise Unsupported(f"The filter {patterns} has another wildcard than `**`.")
    return not patterns or any(fnmatchcase(name, pattern) for name in names for pattern in patterns)
