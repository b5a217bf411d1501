"""What evaluating scripts found: everything that may run, and what could not be followed."""

from collections import defaultdict
from typing import NamedTuple

from sweepgate.core.findings import Finding, Location
from sweepgate.execution.shell.script import Script
from sweepgate.execution.shell.state import Variables
from sweepgate.execution.shell.syntax import Node
from sweepgate.execution.shell.values import NEVER, Fields, Value


class Doubt(NamedTuple):
    at: Location
    reason: str

    @classmethod
    def of(cls, finding: Finding, otherwise_at: Location) -> "Doubt":
        return cls(finding.location or otherwise_at, finding.message.rstrip("."))

    def __str__(self) -> str:
        return f"{self.at}: {self.reason}"


class MissingScript(NamedTuple):
    """A script of the repository that is started or sourced, and is not there."""

    at: Location
    name: str
    certain: bool  # the name is known, and no undecided branch encloses the command


class TracedCall(NamedTuple):
    """A program or function that may run, with its words expanded."""

    at: Location
    words: Fields
    variables: Variables
    outputs: tuple[Value, ...] = ()  # the files it is redirected to
    stdin: Value | None = None  # a here-document or here-string
    certain: bool = False  # no undecided branch encloses it
    entered: bool = False  # it is a function, whose own calls are in the trace too

    @property
    def texts(self) -> list[str]:
        """One alternative of each word: the first in order, which is a known one if there is any."""
        return [min(word.values) for word in self.words]

    @property
    def name(self) -> str:
        return self.words[0].last_step if self.words else ""


class Trace:
    """One trace may gather several jobs; it then covers each of them."""

    def __init__(self) -> None:
        self.statuses: dict[Node, int] = {}  # of every statement, test and `case` pattern that is reached
        self.skipped: set[Node] = set()  # reached, but not evaluated; see `Focus.skips`
        self.calls: list[TracedCall] = []
        self.scripts: dict[str, Script] = {}  # the files that run
        self.loaded: list[str] = []  # their paths, each time one starts
        self.started_at: dict[str, Location] = {}  # the first command that starts or sources each
        self.environments: dict[str, Variables] = {}  # what each script was last started with
        self.named: dict[str, list[TracedCall]] = defaultdict(list)  # files given to a program or exported
        self.folders: set[str] = set()  # likewise
        self.redirected: set[str] = set()  # files that a command reads through `<`
        self.probed: set[str] = set()  # paths whose existence is tested
        self.copies: set[tuple[str, str]] = set()  # a path of the repository, and where `cp` puts it
        self.written: set[str] = set()  # paths that a script may create
        self.removed: set[str] = set()  # and those that it may remove
        self.functions: set[str] = set()
        self.reads: set[str] = set()  # the variables that are read; a name may be partly unknown
        self.external: dict[Doubt, None] = {}  # code from outside the repository
        self.unresolved: dict[Doubt, None] = {}
        self.missing: dict[MissingScript, None] = {}
        self.failures: dict[str, Location] = {}  # scripts that always fail, and where; see `Focus.as_written`
        self.cut_short = False  # a limit was passed, so what was not seen to run may run all the same
        self.asks_number = False  # knowing what `NUMBER` stands for would have decided more
        self.steps = 0  # its own, without those of a trace that it absorbs

    def absorb(self, other: "Trace") -> None:
        """Cover what the other trace covers too."""
        for node, status in other.statuses.items():
            self.statuses[node] = self.statuses.get(node, NEVER) | status
        for path, calls in other.named.items():
            self.named[path] += calls
        for name, theirs in vars(other).items():
            if name in ("statuses", "named", "steps"):
                continue
            ours = getattr(self, name)
            setattr(self, name, ours | theirs if isinstance(ours, set | dict | bool) else ours + theirs)
