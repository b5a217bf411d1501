"""Evaluates one script of a job for the commands and servers of its throughput runs.

The script is started directly with the row's environment, and code from outside the repository is taken to
leave its variables alone. So these runs show what was written, and never prove two executions the same.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from posixpath import basename
from typing import NamedTuple

from msgspec.structs import replace

from sweepgate.core.findings import Location
from sweepgate.core.revision import SYMLINK, Revision, TreeEntry
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.servers import ENGINE_PREFIXES, SERVER, Server, script_servers
from sweepgate.execution.shell.focus import Focus, Matters, words
from sweepgate.execution.shell.run import Evaluator, exported
from sweepgate.execution.shell.state import Definition, Variable, Variables
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import FOREIGN, HOLE, UNSET, Value, one, union
from sweepgate.execution.source_text import code_text, files_called, is_shell, without_comments
from sweepgate.execution.speculation import SPECULATION, Speculation, drafting, knobs_of, speculation_of
from sweepgate.execution.starts import AbsentScript, missing_scripts
from sweepgate.plan.environment import job_environment
from sweepgate.plan.rows import Row

DRAFT_SETTING = "DECODE_MTP_SIZE"  # the draft length of a multi-node arm that has no recipe

_Environment = frozenset[tuple[str, Variable]]
JobCommand = TracedCall  # a program or function that may run, with its place and its words

THROUGHPUT = {"EVAL_ONLY": "false", "RUN_EVAL": "false"}
EVAL = {"EVAL_ONLY": "true", "RUN_EVAL": "true"}
_SAME_FOR_ALL_ROWS = re.compile("MODEL|ENGINE|FRAMEWORK|SPEC_DECODING|IS_AGENTIC|SCENARIO|.*MTP|.*EVAL")
_WITH_DEFAULT = re.compile(r"\$\{(\w+):?[-=]")
SET_BY_MACHINE = re.compile(r"SLURM|\w*VISIBLE_DEVICES|\w*TOKEN$|(?:HOME|PATH|USER|BASH\w*|\d+)$")
_USED_AS_TEST = re.compile(r"(?m)(?:\b(?:if|elif) (?:! )?|^)([a-z_]\w+)\b[^\n#]*(?:; *then|&&|\|\||\nthen)")
_FUNCTION = re.compile(r"(?ms)^(?:function )?[\w-]+ *\(\) *(?:\{(?:[^\n]*\}$|.*?^\})|\($.*?^\))")
_DECIDES_A_RUN = re.compile(
    r"\b(?:exit|source)\b|(?m:^\. )|\b(?:TP|\w+_SIZE|DP_ATTENTION|MODEL|[IO]SL|KV_\w+)="
    r"|(?:SPEC|DRAFT|MTP|ACCEPT|THINKING|EVAL_ONLY)\w*="
)
_SCRIPT_NAME = re.compile(r"(?<![\w.-])[\w.-]+\.(?:ba)?sh\b")
_SETS_ENGINE_VARIABLE = re.compile(r"\b(?:SGLANG|TLLM|DYN)_\w+:?=")


class JobRun(NamedTuple):
    """One way in which a script or a recipe runs."""

    servers: list[Server]
    commands: list[JobCommand]
    missing: Sequence[AbsentScript] = ()
    failure: Location | None = None  # the `exit` at which the script always gives up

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
            # Without its place, launchers that hand on the same value share one run.
            name: variable if name.startswith(ENGINE_PREFIXES) else replace(variable, at=None)
            for name, variable in launched.items()
            if variable.at and (name in self._code or name.startswith(ENGINE_PREFIXES))
        }

    def for_row(self, row: Row, *, as_eval: bool = False) -> JobRun:
        job = self._job_environment(row) | (EVAL if as_eval else {})
        return self._exact_run({name: one(value) for name, value in job.items()})

    def for_each_row(self) -> list[JobRun]:
        return [self.for_row(row) for row in self._rows] or [self.for_all_rows()]

    def for_these_rows(self, *, as_eval: bool = False) -> JobRun:
        """One run that covers the rows of an arm. It knows what they agree on, and their concurrencies."""
        jobs = [self._job_environment(row) | (EVAL if as_eval else {}) for row in self._rows]
        values = {name: frozenset(job.get(name, UNSET) for job in jobs) for name in jobs[0]}
        return self._exact_run(
            {n: union(v, v) if len(v) == 1 or n == "CONC" else one(HOLE) for n, v in values.items()}
        )

    def for_all_rows(self) -> JobRun:
        job = self._job_environment(self._rows[0]) if self._rows else THROUGHPUT
        left_open = {n: one(v if _SAME_FOR_ALL_ROWS.match(n) else HOLE) for n, v in job.items()}
        return self._run(self._variables(left_open), as_written=False)

    def for_speculation(self) -> list[JobRun]:
        """One run for all rows is usually enough, and an arm may have dozens of them."""
        from_launcher = SPECULATION.search(" ".join(self._launched))
        if not (from_launcher or _mentions_speculation(self._revision, self._script)):
            return []
        overall = self.for_these_rows() if self._rows and not self._multinode else self.for_all_rows()
        reaches_server = overall.speculations or any(map(knobs_of, overall.servers))
        if not (reaches_server or _speculates(self._code)):
            return []
        decided = overall.speculations and all(found.is_certain for found in overall.speculations)
        return [overall] if decided or self._multinode else self.for_each_row()

    def _job_environment(self, row: Row) -> dict[str, str]:
        job = job_environment(row, row["runner"]) | THROUGHPUT
        if not self._multinode:
            return job
        # Launchers and servers derive these for the nodes' scripts. A client is judged as if it drafts.
        job = {"MODEL_NAME": basename(row["model"]), "ENGINE": row["framework"], "IS_MTP": "true"} | job
        # Leaving out what the script does not name lets the arms that it cannot tell apart share one run.
        return {name: value for name, value in job.items() if name in self._code}

    def _exact_run(self, job: Mapping[str, Value]) -> JobRun:
        run = self._run(self._variables(job), as_written=not self._multinode)
        if run.failure:  # It may fail only for want of a variable that the machine or the workflow sets.
            return self._run(self._variables(job, from_outside=True), as_written=True)
        return run

    def _variables(self, job: Mapping[str, Value], *, from_outside: bool = False) -> _Environment:
        """On one node, a variable with a default is unset unless the launcher or the job sets it."""
        launched, defaulted = self._launched, frozenset[str]()
        if not (self._multinode or from_outside):
            library = load_settings(self._revision)[ExecutionSettings].library
            defaulted = _defaulted(self._code) | _defaulted(code_text(self._revision, library))
            launched = {n: replace(v, values=v.values - {FOREIGN} or v.values) for n, v in launched.items()}
        unset = dict.fromkeys(defaulted, Variable(one(UNSET), exported=True))
        # The launcher was evaluated for more rows, so its word counts only where it changed a value.
        kept = {n: v for n, v in job.items() if n not in launched or _passes_on(launched[n], v)}
        return frozenset((unset | launched | exported(kept)).items())

    def _run(self, variables: _Environment, *, as_written: bool) -> JobRun:
        return _evaluate(self._revision, self._script, variables, self._multinode, as_written)


def _passes_on(launched: Variable, given: Value) -> bool:
    return given <= launched.values or HOLE in given


@lru_cache(maxsize=512)
def _defaulted(code: str) -> frozenset[str]:
    return frozenset(name for name in _WITH_DEFAULT.findall(code) if not SET_BY_MACHINE.match(name))


def shapes_servers(code: str) -> bool:
    """Whether code may start a server, or set an option of one that review reads."""
    return any(pattern.search(code) for pattern in (SERVER, SPECULATION, _SETS_ENGINE_VARIABLE))


def library_can_shape_runs(revision: Revision, statements: str) -> bool:
    """Whether any run could differ for these statements of the library. Most of its functions are skipped."""
    code, library = without_comments(statements), load_settings(revision)[ExecutionSettings].library
    top_level = without_comments(_FUNCTION.sub("", statements))
    return shapes_servers(_with_callees(code, code_text(revision, library))) or bool(
        _DECIDES_A_RUN.search(top_level)
    )


def scripts_that_test(revision: Revision, statements: str) -> list[str]:
    """Those that branch on the answer of a function that these statements of the library define."""
    library = load_settings(revision)[ExecutionSettings].library
    changed = set(re.findall(r"(?m)^(?:function )?([\w-]+) *\(\)", without_comments(statements)))
    scripts = filter(is_shell, revision.under("benchmarks/single_node"))
    naming = (path for path in scripts if any(name in revision.search_text(path) for name in changed))
    return [path for path in naming if not changed.isdisjoint(_tests_of(revision, path, library))]


def _with_callees(code: str, library: str) -> str:
    """The code, and the library's functions that it may call at any depth."""
    functions = {
        text.removeprefix("function ").partition("(")[0].strip(): text for text in _FUNCTION.findall(library)
    }
    texts = [code]
    for text in texts:
        texts += map(functions.pop, functions.keys() & words(text))
    return "\n".join(texts)


def _mentions_speculation(revision: Revision, script: str) -> bool:
    """Whether the script does, or any script that it names at any depth."""
    paths = [script]
    for path in paths:
        code = code_text(revision, path)
        if _speculates(code):
            return True
        named = {found for name in _script_names(code) for found in files_called(revision, name)}
        paths += named.difference(paths)
    return False


@lru_cache(maxsize=512)
def _speculates(code: str) -> bool:
    return SPECULATION.search(code) is not None


@lru_cache(maxsize=512)
def _script_names(code: str) -> list[str]:
    return _SCRIPT_NAME.findall(code)


@lru_cache(maxsize=64)
def functions_that_matter(tests: frozenset[str]) -> Matters:
    """Those of the library that shape a server, and those on whose answer the script branches."""
    return lambda definition: definition.function.name in tests or _text_shapes_servers(definition)


@lru_cache(maxsize=1024)
def _text_shapes_servers(definition: Definition) -> bool:
    return shapes_servers(without_comments(definition.text))


@lru_cache(maxsize=512)
def _tests_of(revision: Revision, script: str, library: str) -> frozenset[str]:
    names = set(_USED_AS_TEST.findall(code_text(revision, script)))
    return frozenset(name for name in names if f"{name}()" in code_text(revision, library))


@lru_cache(maxsize=512)
def _evaluate(
    revision: Revision, script: str, variables: _Environment, multinode: bool, as_written: bool
) -> JobRun:
    def enters(path: str) -> bool:
        """A multi-node job's scripts are evaluated one by one, each with the settings that it sources."""
        if not multinode or path == script:
            return True
        code = code_text(revision, path)
        return _speculates(code) and not SERVER.search(code)

    library = load_settings(revision)[ExecutionSettings].library
    tests = _tests_of(revision, script, library) if as_written else frozenset()
    focus = Focus(enters, library, functions_that_matter(tests), as_written=as_written)
    evaluator = Evaluator(revision.once(_ReadableScripts), harmless=["*"], focus=focus)
    evaluator.start(script, dict(variables))
    evaluator.run()
    trace = evaluator.trace
    servers = script_servers(revision, trace.calls)
    hidden = any('eval "$(python' in code_text(revision, path) for path in trace.scripts if path != library)
    if multinode or hidden or trace.cut_short:  # code that was not followed may add arguments
        servers = [server._replace(complete=False) for server in servers]
    size = min(dict(variables)[DRAFT_SETTING].values) if DRAFT_SETTING in dict(variables) else ""
    if size.isdecimal() and int(size):
        servers = [drafting(server, size) for server in servers]
    # A failure after the server has started rests on results, which cannot be foreseen.
    failure = None if servers or trace.cut_short else trace.failures.get(revision.real_path(script) or script)
    return JobRun(servers, trace.calls, missing_scripts(revision, trace), failure)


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
