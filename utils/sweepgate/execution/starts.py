"""What one launcher does with a job: it starts a script, hands over a recipe, or fails."""

import re
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from sweepgate.core.clones import ClonedCommit, cloned_commit
from sweepgate.core.findings import Location
from sweepgate.core.revision import SUBMODULE, Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.launch import BENCHMARK_SCRIPT, Launcher, open_environment
from sweepgate.execution.shell.focus import Focus
from sweepgate.execution.shell.run import Evaluator, exported
from sweepgate.execution.shell.state import Variables
from sweepgate.execution.shell.trace import Trace
from sweepgate.execution.shell.values import is_known, shown
from sweepgate.execution.source_text import code_text, is_shell
from sweepgate.plan.environment import job_environment
from sweepgate.plan.rows import Row

_FOLDER = "runners/"
_LOOKS_ONLY = ("rev-parse", "log", "show", "status", "describe", "diff")  # commands of git
_CONDITION = re.compile(r"(?m)^.*(?:\[\[? |\(\(|\bcase |\btest ).*$")
_ONLY_PRESENCE = re.compile(r"-[nzf] \"?\$\{?\w+")
_VARIABLE = re.compile(r"\$\{?([A-Z]\w*)")


class AbsentScript(NamedTuple):
    """A script that a job starts or sources, and that the repository lacks."""

    at: Location
    name: str  # for readers
    certain: bool  # every route needs it
    is_named: bool = True  # False if a part of its name is unknown


class Start(NamedTuple):
    launcher: Launcher
    scripts: list[str]  # the benchmark scripts; more than one if its choice cannot be decided
    trace: Trace

    @property
    def failure(self) -> Location | None:
        """The `exit` at which the launcher always gives up. One after a script starts is not believed."""
        return None if self.scripts else next(iter(self.trace.failures.values()), None)

    @property
    def fetches(self) -> bool:
        """Whether it brings in another repository, which may hold recipes."""
        return any(call.name == "git" and "clone" in call.texts for call in self.trace.calls)

    @property
    def clone(self) -> ClonedCommit | None:
        """The one commit of another repository that it surely checks out, if the user has a clone of that."""
        calls = [call for call in self.trace.calls if call.name == "git"]
        calls = [call for call in calls if not any(text in _LOOKS_ONLY for text in call.texts[1:4])]
        commands = [[word.only or "" for word in call.words[1:]] for call in calls]
        if not all(call.certain for call in calls):
            return None
        match commands:
            case [["clone", *words]]:
                flagged = (following for flag, following in pairwise(words) if flag in ("-b", "--branch"))
                joined = (word.partition("=")[2] for word in words if word.startswith("--branch="))
                ref = next(chain(flagged, joined), "" if "" in words[:-1] else "HEAD")
            case [["clone", *words], ["checkout", *options, ref]] if set(options) <= {"-q", "--detach"}:
                pass
            case _:
                return None
        return next(filter(None, (cloned_commit(word, ref) for word in words if ref)), None)

    def mentions(self, text: str) -> bool:
        """Whether a file that it writes holds the text."""
        return any(text in written for call in self.trace.calls for written in call.stdin or ())

    def place_of(self, script: str) -> Location | None:
        """The last command that names the script."""
        name = script.rpartition("/")[2]
        naming = (call for call in reversed(self.trace.calls) if any(name in text for text in call.texts))
        return next((call.at for call in naming), None)

    def environment(self, script: str) -> Variables:
        return self.trace.environments.get(script, {})


def evaluate_launcher(revision: Revision, launcher: Launcher, rows: list[Row]) -> Start:
    """The launcher alone, with its helpers, for all of the rows at once."""
    own = revision.real_path(launcher.path) or launcher.path
    focus = Focus(enters=lambda path: path.startswith(_FOLDER), as_written=True)
    evaluator = Evaluator(revision, load_settings(revision)[ExecutionSettings].harmless_sources, focus)
    if revision.exists(launcher.path):
        evaluator.start(launcher.path, exported(open_environment(revision, rows, launcher.node)))
    evaluator.run()
    started = [path for path in dict.fromkeys(evaluator.trace.loaded) if not path.startswith(_FOLDER)]
    named = [path for path in started if BENCHMARK_SCRIPT.fullmatch(path.rpartition("/")[2])]
    # A helper that the launcher starts may fail without ending the launcher.
    evaluator.trace.failures = {path: at for path, at in evaluator.trace.failures.items() if path == own}
    return Start(launcher, named or started[:1], evaluator.trace)


def branch_values(revision: Revision, launcher: Launcher, row: Row) -> object:
    """What the launcher can tell rows apart by. Rows that agree on it can share an evaluation."""
    job, tested = job_environment(row, launcher.node), _tested_variables(revision, launcher.path)
    values = frozenset((name, job[name]) for name in tested & job.keys())
    return row.get("scenario-type"), row.get("spec-decoding"), frozenset(job), values


@lru_cache(maxsize=128)
def _tested_variables(revision: Revision, path: str) -> frozenset[str]:
    conditions = "\n".join(_CONDITION.findall(code_text(revision, path)))
    names = frozenset(_VARIABLE.findall(_ONLY_PRESENCE.sub("", conditions)))
    return names - {"RESULT_FILENAME", "EXP_NAME", "CONC", "CONC_LIST", "EVAL_CONC"}  # each row has its own


def missing_scripts(revision: Revision, trace: Trace) -> list[AbsentScript]:
    """Those that nothing else can supply, and whose absence the command does not allow for."""

    def supplied(name: str) -> bool:
        folders = [name[: found.start()] for found in re.finditer("/", name)]
        modes = (revision.entries[folder].mode for folder in folders if folder in revision.entries)
        return name in trace.written or SUBMODULE in modes

    def tolerated(at: Location) -> bool:
        line = "".join(revision.search_text(at.path).split("\n")[(at.line or 1) - 1 : at.line])
        return re.search(r"\|\|\s*(?:true|:|source|\.)(?:\s|$)", line) is not None

    return [
        AbsentScript(found.at, shown(found.name), found.certain, is_known(found.name))
        for found in trace.missing
        if not (supplied(found.name) or tolerated(found.at))
    ]


def sought_scripts(revision: Revision, start: Start) -> list[str]:
    """The scripts that a launcher tests for, and that are not there."""
    return sorted(path for path in start.trace.probed if is_shell(path) and not revision.exists(path))
