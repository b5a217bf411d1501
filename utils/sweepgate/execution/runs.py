"""Evaluates one script of a job for the commands and servers of its throughput runs.

The script is started directly with the row's environment, and code from outside the repository is taken to
leave its variables alone. So these runs show what was written, and never prove two executions the same.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from posixpath import basename
from typing import NamedTuple

from sweepgate.core.revision import SYMLINK, Revision, TreeEntry
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.servers import ENGINE_PREFIXES, SERVER, Server, script_servers
from sweepgate.execution.shell.focus import Focus
from sweepgate.execution.shell.run import Evaluator, exported
from sweepgate.execution.shell.state import Definition, Variable, Variables
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import HOLE, UNSET, one
from sweepgate.execution.source_text import code_text, files_called, without_comments
from sweepgate.execution.speculation import SPECULATION, Speculation, drafting, knobs_of, speculation_of
from sweepgate.plan.environment import job_environment
from sweepgate.plan.rows import Row

DRAFT_SETTING = "DECODE_MTP_SIZE"  # the draft length of a multi-node arm that has no recipe

JobCommand = TracedCall  # a program or function that may run, with its place and its words

_THROUGHPUT = {"EVAL_ONLY": "false", "RUN_EVAL": "false"}
_SAME_FOR_ALL_ROWS = re.compile("MODEL|ENGINE|FRAMEWORK|SPEC_DECODING|IS_AGENTIC|SCENARIO|.*MTP|.*EVAL")
_WITH_DEFAULT = re.compile(r"\$\{(\w+):?[-=][^}]")
_SCRIPT_NAME = re.compile(r"(?<![\w.-])[\w.-]+\.(?:ba)?sh\b")
_SETS_ENGINE_VARIABLE = re.compile(r"\b(?:SGLANG|TLLM|DYN)_\w+=")


class JobRun(NamedTuple):
    """One way in which a script or a recipe runs."""

    servers: list[Server]
    commands: list[JobCommand]

    @property
    def speculations(self) -> list[Speculation]:
        """Of the servers that decode; a prefill server may draft fewer tokens."""
        return list(filter(None, (speculation_of(server) for server in self.servers if not server.prefills)))


class ScriptEvaluator:
    def __init__(
        self, revision: Revision, script: str, rows: list[Row], launched: Variables, *, multinode: bool
    ) -> None:
        """`launched` is what the launcher hands on. With no rows, nothing is known of the job."""
        self._revision, self._script, self._multinode = revision, script, multinode
        self._code = code_text(revision, script)
        self._rows = rows
        self._launched = {
            name: variable
            for name, variable in launched.items()
            if variable.at and (name in self._code or name.startswith(ENGINE_PREFIXES))
        }

    def for_each_row(self) -> list[JobRun]:
        jobs = [self._job_environment(row) for row in self._rows] or [_THROUGHPUT]
        return [self._run(job) for job in dict.fromkeys(map(self._variables, jobs))]

    def for_all_rows(self) -> JobRun:
        job = self._job_environment(self._rows[0]) if self._rows else _THROUGHPUT
        left_open = {n: v if _SAME_FOR_ALL_ROWS.match(n) else HOLE for n, v in job.items()}
        return self._run(self._variables(left_open))

    def for_speculation(self) -> list[JobRun]:
        """One run for all rows is usually enough, and an arm may have dozens of them."""
        from_launcher = SPECULATION.search(" ".join(self._launched))
        if not (from_launcher or _mentions_speculation(self._revision, self._script)):
            return []
        overall = self.for_all_rows()
        reaches_server = overall.speculations or any(map(knobs_of, overall.servers))
        if not (reaches_server or SPECULATION.search(self._code)):
            return []
        decided = overall.speculations and all(found.is_certain for found in overall.speculations)
        return [overall] if decided or self._multinode else self.for_each_row()

    def _job_environment(self, row: Row) -> dict[str, str]:
        job = job_environment(row, row["runner"]) | _THROUGHPUT
        if not self._multinode:
            return job
        # Launchers and servers derive these for the nodes' scripts. A client is judged as if it drafts.
        job = {"MODEL_NAME": basename(row["model"]), "ENGINE": row["framework"], "IS_MTP": "true"} | job
        # Leaving out what the script does not name lets the arms that it cannot tell apart share one run.
        return {name: value for name, value in job.items() if name in self._code}

    def _variables(self, job: Mapping[str, str]) -> frozenset[tuple[str, Variable]]:
        """On one node, a variable with a default is unset unless the launcher or the job sets it."""
        defaulted = [] if self._multinode else _WITH_DEFAULT.findall(self._code)
        unset = exported(dict.fromkeys(defaulted, one(UNSET)))
        given = exported({name: one(value) for name, value in job.items()})
        return frozenset((unset | self._launched | given).items())

    def _run(self, variables: frozenset[tuple[str, Variable]]) -> JobRun:
        return _evaluate(self._revision, self._script, variables, self._multinode)


def shapes_servers(code: str) -> bool:
    """Whether code may start a server, or set an option of one that review reads."""
    return any(pattern.search(code) for pattern in (SERVER, SPECULATION, _SETS_ENGINE_VARIABLE))


@lru_cache(maxsize=256)
def _mentions_speculation(revision: Revision, script: str) -> bool:
    """Whether the script does, or any script that it names at any depth."""
    paths = [script]
    for path in paths:
        code = code_text(revision, path)
        if SPECULATION.search(code):
            return True
        named = {found for name in _SCRIPT_NAME.findall(code) for found in files_called(revision, name)}
        paths += named.difference(paths)
    return False


def _function_shapes_servers(definition: Definition) -> bool:
    return shapes_servers(without_comments(definition.text))


@lru_cache(maxsize=256)
def _evaluate(
    revision: Revision, script: str, variables: frozenset[tuple[str, Variable]], multinode: bool
) -> JobRun:
    def enters(path: str) -> bool:
        """A multi-node job's scripts are evaluated one by one, each with the settings that it sources."""
        if not multinode or path == script:
            return True
        code = code_text(revision, path)
        return bool(SPECULATION.search(code)) and not SERVER.search(code)

    focus = Focus(enters, load_settings(revision)[ExecutionSettings].library, _function_shapes_servers)
    evaluator = Evaluator(revision.once(_ReadableScripts), harmless=["*"], focus=focus)
    evaluator.start(script, dict(variables))
    evaluator.run()
    servers = script_servers(evaluator.trace.calls)
    size = min(dict(variables)[DRAFT_SETTING].values) if DRAFT_SETTING in dict(variables) else ""
    if size.isdecimal() and int(size):
        servers = [drafting(server, size) for server in servers]
    return JobRun(servers, evaluator.trace.calls)


class _ReadableScripts(Revision):
    """`eval "$(python ...)"` reads a model's flags. Taken as unknown code, it would hide every variable."""

    def __init__(self, revision: Revision) -> None:
        super().__init__(revision.name, revision.sha)
        self._revision = revision

    def _list(self) -> dict[str, TreeEntry]:
        return dict(self._revision.entries)

    def _load(self, path: str, entry: TreeEntry) -> bytes:
        if entry.mode == SYMLINK:
            return self._revision._load(path, entry)
        return self._revision.search_text(path).replace('eval "$(python', ': "$(python').encode()
