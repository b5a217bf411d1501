"""The way into the evaluator."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from sweepgate.core import limits
from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.execution.shell.evaluation import functions, named_files
from sweepgate.execution.shell.evaluation.control import RUNNERS
from sweepgate.execution.shell.evaluation.machine import Shell, TooMuchWork
from sweepgate.execution.shell.files import Files
from sweepgate.execution.shell.focus import Focus
from sweepgate.execution.shell.state import ShellState, Variable, Variables
from sweepgate.execution.shell.trace import Doubt, Trace
from sweepgate.execution.shell.values import ANY_FIELDS, ROOT, Value, one


class Evaluator:
    """Gathers into one trace what any number of jobs may run at a revision."""

    def __init__(self, revision: Revision, harmless: Sequence[str] = (), focus: Focus | None = None) -> None:
        self.trace = Trace()
        self.files = revision.once(Files)
        self._shell = Shell(RUNNERS, self.files, self.trace, harmless, focus)

    def start(self, path: str, environment: Variables | None) -> None:
        """Start a script from the repository's root. With no environment, nothing is known of the call."""
        self._shell.command = None
        arguments = ANY_FIELDS if environment is None else ()
        named_files.start_script(self._shell, path, arguments, _at_root(environment))

    def run(self, folder: str = "") -> list[str]:
        """Evaluate what has been started below a folder, and list the scripts that this starts or sources."""
        shell, first = self._shell, len(self.trace.loaded)
        shell.done.clear()
        shell.starts.clear()
        while not self.trace.cut_short and (
            path := next((path for path in shell.waiting if path.startswith(folder)), None)
        ):
            self._guarded(path, partial(named_files.run_waiting, shell, path))
        return list(dict.fromkeys(self.trace.loaded[first:]))

    def run_functions(self, path: str, names: Sequence[str]) -> None:
        """Source a library and call some of its functions, in a way of which nothing is known."""

        def run(state: ShellState) -> int:
            self._shell.command = None
            status = named_files.source_file(self._shell, path, (), state)
            functions.call_blindly(self._shell, names, state)
            return status

        self._guarded(
            path, lambda: named_files.start(self._shell, (path, *names), run, ANY_FIELDS, _at_root(None))
        )

    def run_named_scripts(self) -> None:
        """A script that is named to some program, and never seen to start, may be run in any way."""
        self.run()
        seen: set[str] = set()
        while pending := sorted(self.trace.named.keys() - self.trace.scripts.keys() - seen):
            seen.update(pending)
            for path in filter(self.files.is_script, pending):
                self.start(path, None)
            self.run()

    def _guarded(self, path: str, run: Callable[[], None]) -> None:
        if self.trace.cut_short:
            return
        self._shell.steps = self._shell.undecided = 0
        try:
            run()
        except (TooMuchWork, RecursionError):
            reason = f"the scripts nest too deeply, or take more than {limits.SCRIPT_STEPS:,} steps to follow"
            self.trace.unresolved[Doubt(Location(path), reason)] = None
            self.trace.cut_short = True
        self.trace.steps += self._shell.steps


def exported(environment: Mapping[str, Value]) -> Variables:
    return {name: Variable(value, exported=True) for name, value in environment.items()}


def _at_root(environment: Variables | None) -> Variables:
    if environment is None:
        return {"PWD": Variable(one(ROOT)).blurred()}
    root = Variable(one(ROOT), exported=True)
    return {"GITHUB_WORKSPACE": root, **environment, "PWD": root}
