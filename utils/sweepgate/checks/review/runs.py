"""Evaluates a subject's scripts as its throughput jobs would run them."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice
from posixpath import basename
from typing import NamedTuple

from sweepgate.checks.review.files import SERVER, SPECULATION, code_text, lenient_text
from sweepgate.checks.review.servers import Server, recipe_servers, script_servers
from sweepgate.checks.review.speculation import Speculation, drafting, speculation_of
from sweepgate.checks.review.subject import DRAFT_SETTING, Subject
from sweepgate.core.revision import SYMLINK, Revision, TreeEntry
from sweepgate.execution.shell.run import run_script
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import HOLE, UNSET
from sweepgate.plan.environment import job_environment
from sweepgate.plan.expand import arm_rows

_THROUGHPUT = {"EVAL_ONLY": "false", "RUN_EVAL": "false"}
_SAME_FOR_ALL_ROWS = re.compile("MODEL|ENGINE|FRAMEWORK|SPEC_DECODING|IS_AGENTIC|.*MTP|.*EVAL")
_WITH_DEFAULT = re.compile(r"\$\{(\w+):?[-=][^}]")


class ScriptRun(NamedTuple):
    """One way in which a script or a recipe runs."""

    servers: list[Server]
    calls: list[TracedCall]

    @property
    def speculations(self) -> list[Speculation]:
        """Of the servers that decode; a prefill server may draft fewer tokens."""
        return list(filter(None, (speculation_of(server) for server in self.servers if not server.prefills)))


class _WithoutGeneratedCode(Revision):
    """`eval "$(python ...)"` reads a model's flags. Taken as unknown code, it would hide every variable."""

    def __init__(self, revision: Revision) -> None:
        super().__init__(revision.name, revision.sha)
        self._revision = revision

    def _list(self) -> dict[str, TreeEntry]:
        return {path: entry for path, entry in self._revision.entries.items() if entry.mode != SYMLINK}

    def _load(self, path: str, entry: TreeEntry) -> bytes:
        return lenient_text(self._revision, path).replace('eval "$(python', ': "$(python').encode()


def speculative_runs(subject: Subject) -> list[ScriptRun]:
    """The runs of the recipes, or of those scripts that mention speculation."""
    if subject.uses_recipe:
        return [ScriptRun(recipe_servers(recipe), []) for recipe in subject.recipes]
    runs = []
    for path in subject.scripts:
        code = code_text(subject.revision, path)
        if SPECULATION.search(code) and (SERVER.search(code) or not subject.multinode):
            # One run with the row left open is usually enough, and a config may have dozens of rows.
            overall = _run(subject.revision, path, _environments(subject, path, per_row=False)[0])
            decided = overall.speculations and all(found.is_certain for found in overall.speculations)
            runs += [overall] if decided or subject.multinode else runs_per_row(subject, path)
    return runs


def runs_per_row(subject: Subject, path: str, **known: str) -> list[ScriptRun]:
    extra = frozenset(known.items())
    return [_run(subject.revision, path, env | extra) for env in _environments(subject, path, per_row=True)]


def speculates(subject: Subject) -> bool:
    """By the master's word, or by what reaches the server."""
    return subject.declares_speculation or any(run.speculations for run in speculative_runs(subject))


def _environments(subject: Subject, path: str, *, per_row: bool) -> list[frozenset[tuple[str, str]]]:
    """Only the variables that the script names, so that jobs which it cannot tell apart share one run."""
    code = code_text(subject.revision, path)
    launched = {name for path in subject.launchers for name in _assigned_names(subject.revision, path)}
    defaulted = {name: UNSET for name in _WITH_DEFAULT.findall(code) if name not in launched}
    environments = []
    for job in islice(_jobs(subject), None if per_row else 1):
        given = {n: v if per_row or _SAME_FOR_ALL_ROWS.match(n) else HOLE for n, v in job.items()}
        unset = {} if subject.multinode else defaulted
        environments.append(frozenset(item for item in (unset | given).items() if item[0] in code))
    return list(dict.fromkeys(environments))


@lru_cache(maxsize=64)
def _assigned_names(revision: Revision, path: str) -> list[str]:
    return re.findall(r"\b(\w+)=", code_text(revision, path))


def _jobs(subject: Subject) -> Iterable[Mapping[str, str]]:
    rows = arm_rows(subject.revision, subject.arm) if subject.arm else []
    for row in rows:
        # Multi-node launchers derive these two for the scripts on the nodes.
        derived = (
            {"MODEL_NAME": basename(row["model"]), "ENGINE": row["framework"]} if subject.multinode else {}
        )
        yield derived | job_environment(row, row["runner"]) | _THROUGHPUT
    if not rows:
        yield _THROUGHPUT


@lru_cache(maxsize=256)
def _run(revision: Revision, path: str, environment: frozenset[tuple[str, str]]) -> ScriptRun:
    calls = run_script(revision.once(_WithoutGeneratedCode), path, dict(environment), follow=False).calls
    servers, size = script_servers(calls), dict(environment).get(DRAFT_SETTING, "")
    if size.isdecimal() and int(size):
        servers = [drafting(server, size) for server in servers]
    return ScriptRun(servers, calls)
