"""Says which hunks of a changed shell script hold code, and which of those hold code that can run."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

from sweepgate.execution.live_code import script_fault
from sweepgate.execution.shell.focus import leading_to
from sweepgate.execution.shell.script import bash_rejects, script_file
from sweepgate.execution.shell.syntax import Assignment, Command, Function, Node, Unreadable, Word, walk
from sweepgate.execution.shell.tokens import Token, header, written_tokens
from sweepgate.execution.verdicts import ChangeKind, Hunk, LineDiff

_TESTS = frozenset({"[", "test", "true", "false"})
_REASONS = {
    ChangeKind.COMMENTS: "only comments or layout differ",
    ChangeKind.UNREACHABLE: "the code cannot run, or has no effect, for any point of the config",
    ChangeKind.HUMAN: "code that may run differs",
}


class ShellChange:
    def __init__(self, path: str, old: bytes | None, new: bytes | None) -> None:
        self.path = path
        self.diff = LineDiff(old, new)
        self.scripts = script_file(path, old or b""), script_file(path, new or b"")

    @cached_property
    def fault(self) -> str | None:
        """Why a version cannot be read. Its hunks are then all for a person."""
        if fault := next(filter(None, map(script_fault, self.scripts)), None):
            return fault
        if bash_rejects(self.scripts[0]) != bash_rejects(self.scripts[1]):
            return "bash finds a syntax error in one of the versions"
        return None

    @cached_property
    def header_differs(self) -> bool:
        return header(self.scripts[0]) != header(self.scripts[1])

    def hunks(self, old: list[Token], new: list[Token]) -> list[Hunk]:
        """Given the tokens of each version that can have an effect."""
        kinds = zip(self.diff.spans, self._kinds(old, new), strict=True)
        return [self.diff.hunk(span, kind, _REASONS[kind]) for span, kind in kinds]

    def offsets(self, side: int) -> list[int]:
        return [] if self.fault else [token.start for token in self.changed_tokens[side]]

    def commands_of_one_version(self) -> frozenset[Node]:
        """If one of these can run, the digests differ. A test is not among them, as it may be decided."""
        if self.fault:
            return frozenset()
        old, new = (
            {node: _spelling(node) for node in walk(script.body) if isinstance(node, Command)}
            for script in self.scripts
        )
        shared = {*old.values()} & {*new.values()}
        return frozenset(
            node for node, text in (old | new).items() if text not in shared and _TESTS.isdisjoint(text[:1])
        )

    def functions(self) -> set[str] | None:
        """The names of the functions that lead to the change; None if it may run without a call."""
        try:
            names = [leading_to(script, self.offsets(side)) for side, script in enumerate(self.scripts)]
        except Unreadable:
            return None
        return None if self.fault or names[0] is None or names[1] is None else names[0] | names[1]

    def changed_functions(self) -> set[str] | None:
        """The functions that hold the change; None if any of it lies outside them."""
        if self.fault or self.header_differs:
            return None
        names = set()
        for side, script in enumerate(self.scripts):
            functions = [node for node in script.body.statements if isinstance(node, Function)]
            for token in self.changed_tokens[side]:
                holders = {node.name for node in functions if node.start <= token.start < node.end}
                if not holders:
                    return None
                names |= holders
        return names

    @cached_property
    def changed_tokens(self) -> tuple[list[Token], list[Token]]:
        """Those of each version that stand in, or else beside, a hunk of code."""
        old, new = (self._by_region(side, self._written[side]) for side in (0, 1))
        differing = [index for index in range(len(old)) if _texts(old[index]) != _texts(new[index])]
        return [t for index in differing for t in old[index]], [t for index in differing for t in new[index]]

    @cached_property
    def _written(self) -> list[list[Token]]:
        return [written_tokens(script) for script in self.scripts]

    def _kinds(self, old: list[Token], new: list[Token]) -> list[ChangeKind]:
        written, live = self._differences(*self._written), self._differences(old, new)
        kinds = []
        for index in range(1, len(written), 2):  # hunks; the even regions lie between them
            is_code = any(written[index - 1 : index + 2])
            matters = live[index] or (is_code and (live[index - 1] or live[index + 1]))
            kinds.append(
                ChangeKind.HUMAN if matters else ChangeKind.UNREACHABLE if is_code else ChangeKind.COMMENTS
            )
        # The whole token lists decide. Regions only place the blame, and may be cut differently on each side.
        if _texts(old) == _texts(new):
            return [ChangeKind.UNREACHABLE if kind is ChangeKind.HUMAN else kind for kind in kinds]
        if ChangeKind.HUMAN in kinds:
            return kinds
        # Live code differs but no hunk shows it: blame the hunks of code, or all if there is none.
        blamed = {ChangeKind.UNREACHABLE} if ChangeKind.UNREACHABLE in kinds else set(kinds)
        return [ChangeKind.HUMAN if kind in blamed else kind for kind in kinds]

    def _differences(self, old: list[Token], new: list[Token]) -> list[bool]:
        return [
            _texts(a) != _texts(b)
            for a, b in zip(self._by_region(0, old), self._by_region(1, new), strict=True)
        ]

    def _by_region(self, side: int, found: Iterable[Token]) -> list[list[Token]]:
        """The tokens before the first hunk, in it, after it, and so on. A long one may be in several."""
        spans = [span[side] for span in self.diff.spans]
        ends = [span.stop for span in spans]
        regions: list[list[Token]] = [[] for _ in range(2 * len(spans) + 1)]
        for token in found:
            index = first = bisect_left(ends, token.first_line + 1)
            while index < len(spans) and spans[index].start <= token.last_line:
                regions[2 * index + 1].append(token)
                index += 1
            if index == first:
                regions[2 * first].append(token)
        return regions


def _spelling(command: Command) -> tuple[str, ...]:
    texts = []
    for word in (*command.assignments, *command.words):
        if isinstance(word, Assignment):
            texts.append(word.name)
        values = [word] if isinstance(word, Word) else word.value
        texts += (value.text for value in (values if isinstance(values, list) else [values]))
    return tuple(texts)


def _texts(found: Iterable[Token]) -> list[str]:
    return [token.text for token in found]
