"""Judges the hunks of a changed shell script.

The proof is that both versions have the same tokens once what cannot run is cut from each. Hunks only
say where the tokens differ.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

from sweepgate.execution.path import ExecutionPath
from sweepgate.execution.shell.focus import leading_to
from sweepgate.execution.shell.pruning import dead_spans
from sweepgate.execution.shell.script import Script, bash_rejects, script_file
from sweepgate.execution.shell.syntax import Block, Command, Function, Node, Unreadable, children, walk
from sweepgate.execution.shell.tokens import Edit, Token, header, tokens, written_tokens
from sweepgate.execution.shell.values import is_known
from sweepgate.execution.verdicts import ChangeKind, Hunk, LineDiff

_ASSIGNED = re.compile(r"([A-Za-z_]\w*)\+?=", re.ASCII)
# A machine or an image often exports these already, so a plain assignment reaches every program.
_OFTEN_EXPORTED = re.compile(
    r"\w*PATH|HOME|IFS|LANG|TZ|TMPDIR|PYTHON\w*|(?:LD|LC|BASH|CUDA|NVIDIA|NCCL|UCX|HIP|HSA|ROCR|OMP|HF|SLURM)_\w*"
)
_REASONS = {
    ChangeKind.COMMENTS: "only comments or layout differ",
    ChangeKind.UNREACHABLE: "the code cannot run, or has no effect, for any point of the config",
    ChangeKind.HUMAN: "code that may run differs",
}


class ShellChange:
    def __init__(self, path: str, old: bytes | None, new: bytes | None, *, whole: bool = True) -> None:
        """Without `whole`, parts of a script are read only when needed, and may raise `Unreadable` then."""
        self.path, self._whole = path, whole
        self.diff = LineDiff(old, new)
        self.scripts = script_file(path, old or b""), script_file(path, new or b"")

    @cached_property
    def fault(self) -> str | None:
        """Why a version cannot be read. Its hunks are then all for a person."""
        for script in self.scripts:
            try:
                if self._whole:
                    list(walk(script.body))
                written_tokens(script)
            except Unreadable as fault:
                return f"at line {script.line(fault.offset)}, {fault}"
            except RecursionError:
                return "the script nests too deeply"
        if bash_rejects(self.scripts[0]) != bash_rejects(self.scripts[1]):
            return "bash finds a syntax error in one of the versions"
        return None

    @cached_property
    def header_differs(self) -> bool:
        return header(self.scripts[0]) != header(self.scripts[1])

    @cached_property
    def only_comments(self) -> bool:
        return not (self.fault or self.header_differs) and _texts(self._written[0]) == _texts(
            self._written[1]
        )

    def hunks(self, before: ExecutionPath, after: ExecutionPath) -> list[Hunk]:
        if self.fault:
            return self.diff.hunks(ChangeKind.HUMAN, self.fault)
        if self.only_comments:
            return self.diff.hunks(ChangeKind.COMMENTS, _REASONS[ChangeKind.COMMENTS])
        live = [
            tokens(self.scripts[side], self._dead(side, path)) for side, path in enumerate((before, after))
        ]
        kinds = self._kinds(*live)
        if self.header_differs and ChangeKind.HUMAN not in kinds:
            return self.diff.hunks(
                ChangeKind.HUMAN, "a shebang or `#SBATCH` line is moved to or from where it is read"
            )
        return [
            self.diff.hunk(s, kind, _REASONS[kind]) for s, kind in zip(self.diff.spans, kinds, strict=True)
        ]

    def may_run(self, side: int, path: ExecutionPath) -> bool:
        """A quicker question, of one version (0 or 1): whether any of its changed code can run."""
        if self.path not in path.trace.scripts or self.fault or self.header_differs:
            return path.uses(self.path)
        dead = sorted(dead_spans(self.scripts[side], path.trace))
        return not all(_is_cut(token, dead) for token in self.changed_tokens[side])

    def may_have_run(self, after: ExecutionPath) -> bool:
        """False if no code was removed, or only from functions that the later version never calls."""
        if self.fault or not self.changed_tokens[0] or self.path not in after.trace.scripts:
            return False
        script = self.scripts[1]
        idle = [
            range(script.line(node.start) + 1, script.line(node.end) + 1)
            for node in script.body.statements
            if isinstance(node, Function) and node.body not in after.trace.statuses
        ]
        return not all(any(new.start in f and new.stop in f for f in idle) for _, new in self.diff.spans)

    def offsets(self, side: int) -> list[int]:
        return [] if self.fault else [token.start for token in self.changed_tokens[side]]

    def functions(self) -> set[str] | None:
        """The names of the functions that lead to the change; None if it may run without a call."""
        try:
            names = [leading_to(script, self.offsets(side)) for side, script in enumerate(self.scripts)]
        except Unreadable:
            return None
        return None if self.fault or names[0] is None or names[1] is None else names[0] | names[1]

    def commands(self, side: int) -> set[Node]:
        """The changed commands of one version that are more than a test."""
        offsets = self.offsets(side)
        script, found = self.scripts[side], set[Node]()
        pending: list[Node] = [script.body] if offsets else []
        while pending:
            node = pending.pop()
            if isinstance(node, Block) or bisect_left(offsets, node.start) < bisect_left(offsets, node.end):
                pending += children(node)
                if isinstance(node, Command) and not script.text.startswith(("[", "test"), node.start):
                    found.add(node)
        return found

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

    def _dead(self, side: int, path: ExecutionPath) -> list[Edit]:
        script = self.scripts[side]
        assigned = {found[1] for token in self.changed_tokens[side] if (found := _ASSIGNED.match(token.text))}
        return dead_spans(script, path.trace, {name for name in assigned if _is_unread(name, script, path)})


def _is_unread(name: str, script: Script, path: ExecutionPath) -> bool:
    """Read only where nothing runs. One that is read nowhere is meant for a program, and so counts."""
    trace = path.trace
    if _OFTEN_EXPORTED.fullmatch(name):
        return False
    if name in trace.reads | path.variables or not all(map(is_known, trace.reads)) or trace.unresolved:
        return False
    use = re.compile(rf"\b{name}\b(?!\+?=)")
    users = [other for other in {script, *trace.scripts.values()} if use.search(other.text)]
    elsewhere = (t for user in users for t in written_tokens(user) if not t.text.startswith(f"{name}="))
    live = (token for user in users for token in tokens(user, dead_spans(user, trace, {name})))
    return any(use.search(token.text) for token in elsewhere) and not any(
        name in token.text for token in live
    )


def _is_cut(token: Token, dead: list[Edit]) -> bool:
    index = bisect_left(dead, (token.start + 1,)) - 1
    return (
        index >= 0
        and token.start < dead[index].end
        and token.text.rstrip(")") not in dead[index].text.split()
    )


def _texts(found: Iterable[Token]) -> list[str]:
    return [token.text for token in found]
