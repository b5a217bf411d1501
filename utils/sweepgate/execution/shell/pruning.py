"""Cuts from a script what a trace shows to be without effect. What remains behaves as the whole does."""

import re
from collections.abc import Iterable, Set
from functools import cached_property, lru_cache

from sweepgate.execution.shell import syntax
from sweepgate.execution.shell.evaluation.arithmetic import assigns
from sweepgate.execution.shell.script import Script
from sweepgate.execution.shell.syntax import AndOr, Block, Case, Command, Function, If, Node
from sweepgate.execution.shell.tokens import Edit
from sweepgate.execution.shell.trace import Trace
from sweepgate.execution.shell.values import FALSE, TRUE

_HAS_EFFECT = re.compile(r"\$\(|`|[<>]\(|\$\{[^}]*[=?]|\+\+|--\w*\s*\)")
_READS_STATUS = re.compile(r"\$\{?\?|PIPESTATUS|\b(?:return|exit)[ \t]*(?:$|[;#})])", re.MULTILINE)
_TESTS = frozenset({"[", "test", "true", "false"})


class Routes:
    """All that is read here of a trace. Most points of a config take the same routes."""

    def __init__(
        self, statuses: Iterable[tuple[Node, int]], skipped: Set[Node], tests: Set[str], keeps_matches: bool
    ) -> None:
        self.statuses, self.skipped = dict(statuses), skipped
        self.tests, self.keeps_matches = tests, keeps_matches

    @cached_property
    def assigned(self) -> frozenset[str]:
        """The variables that a bare assignment sets."""
        commands = (node for node in self.statuses if isinstance(node, Command) and not node.words)
        return frozenset(assignment.name for node in commands for assignment in node.assignments)


_routes = lru_cache(maxsize=32)(Routes)


def routes_of(trace: Trace) -> Routes:
    """The same object for traces that agree on them."""
    statuses, skipped = frozenset(trace.statuses.items()), frozenset(trace.skipped)
    return _routes(statuses, skipped, _TESTS - trace.functions, "BASH_REMATCH" in trace.reads)


@lru_cache(maxsize=256)
def dead_spans(script: Script, routes: Routes, unread: frozenset[str]) -> tuple[Edit, ...]:
    """`unread` names variables whose assignments have no effect."""
    if script.body not in routes.statuses:
        return (Edit(0, len(script.text)),)
    pruner = _Pruner(script, routes, unread)
    pruner.visit(script.body, tested=False)
    return tuple(pruner.edits)


class _Pruner:
    """`tested` says that something may look at the status a node ends with."""

    def __init__(self, script: Script, routes: Routes, unread: Set[str]) -> None:
        self.edits: list[Edit] = []
        self._text, self._statuses, self._unread = script.text, routes.statuses, unread
        self._tests, self._skipped, self._keeps_matches = routes.tests, routes.skipped, routes.keeps_matches

    def visit(self, node: Node, *, tested: bool, condition: bool = False) -> None:
        if node not in self._statuses and not isinstance(node, Block):
            self.edits.append(Edit(node.start, node.end, "!"))
        elif isinstance(node, Block):
            self._block(node, tested, condition)
        elif isinstance(node, AndOr):
            self._and_or(node, tested, condition)
        elif isinstance(node, If):
            for clause in node.clauses:
                self._clause(clause, tested)
        elif isinstance(node, Case):
            self._case(node, tested)
        elif isinstance(node, syntax.While):
            self.visit(node.condition, tested=True, condition=True)
            self.visit(node.body, tested=tested)
        else:
            inherits = isinstance(node, syntax.For | syntax.Redirected)
            for child in syntax.children(node):
                self.visit(child, tested=tested or not inherits, condition=isinstance(node, syntax.Group))

    def _block(self, block: Block, tested: bool, condition: bool) -> None:
        for statement in reversed(block.statements):
            if statement not in self._statuses:
                self.edits.append(Edit(statement.start, statement.end))
            elif statement in self._skipped:
                tested = self._reads_status(statement)
            elif status := self._idle(statement):
                mark = ":" if status == TRUE else "!"
                self.edits.append(Edit(statement.start, statement.end, mark if tested else ""))
                tested = False
            else:
                if isinstance(statement, If) and not self._if_reads_status(statement):
                    self._fold(statement, tested)
                else:
                    self.visit(statement, tested=tested, condition=condition)
                tested = self._reads_status(statement)

    def _idle(self, node: Node) -> int | None:
        """The status of a statement that does nothing else."""
        match node:
            case Function():
                idle = node.body not in self._statuses
            case If():
                idle = all(self._never(clause) for clause in node.clauses)
            case Case():
                idle = self._pure_text(node.subject) and all(map(self._item_is_idle, node.items))
            case AndOr() if node.right not in self._statuses:
                return self._constant(node)
            case Command(words=[], redirects=[], assignments=[assignment]):
                idle = assignment.name in self._unread and self._pure_text(node)
            case _:
                idle = False
        return TRUE if idle else None

    def _fold(self, node: If, tested: bool) -> None:
        """Drop the clauses that are never taken; one that is always taken becomes the `else`."""
        opened = settled = False
        for clause in node.clauses:
            if settled or self._never(clause):
                self.edits.append(Edit(clause.start, clause.end))
            elif clause.condition is None or self._constant(clause.condition) == TRUE:
                self.edits.append(Edit(clause.start, clause.body.start, "else" if opened else ""))
                self.visit(clause.body, tested=tested)
                settled = True
            else:
                if not opened and clause is not node.clauses[0]:
                    self.edits.append(Edit(clause.start, clause.start + len("elif"), "if"))
                self._clause(clause, tested)
                opened = True
        if not opened:
            self.edits.append(Edit(node.clauses[-1].end, node.end))

    def _clause(self, clause: syntax.Clause, tested: bool) -> None:
        if clause.condition:
            self.visit(clause.condition, tested=True, condition=True)
        self.visit(clause.body, tested=tested)

    def _and_or(self, node: AndOr, tested: bool, condition: bool) -> None:
        left, right = node.left, node.right
        neutral = TRUE if node.operator == "&&" else FALSE
        if self._constant(left) == neutral and not self._reads_status(right):
            self.edits.append(Edit(node.start, right.start))
            self.visit(right, tested=tested, condition=condition)
            return
        self.visit(left, tested=True, condition=True)
        # Elsewhere `set -e` would tell `a && b` from `a`.
        if (
            condition
            and left.end <= right.start
            and (right not in self._statuses or self._constant(right) == neutral)
        ):
            self.edits.append(Edit(left.end, right.end))
        else:
            self.visit(right, tested=tested, condition=condition)

    def _case(self, node: Case, tested: bool) -> None:
        for item in node.items:
            if self._item_is_idle(item):
                self.edits.append(Edit(item.start, item.end))
                continue
            live = [word for word in item.patterns if not self._never_matches(word)] or item.patterns
            if len(live) < len(item.patterns):
                start, end = item.patterns[0].start, item.patterns[-1].end
                self.edits.append(Edit(start, end, "|".join(word.text for word in live).rjust(end - start)))
            self.visit(item.body, tested=tested)

    def _item_is_idle(self, item: syntax.CaseItem) -> bool:
        return item.body not in self._statuses and all(map(self._never_matches, item.patterns))

    def _never_matches(self, pattern: syntax.Word) -> bool:
        return self._statuses.get(pattern, FALSE) == FALSE and self._pure_text(pattern)

    def _never(self, clause: syntax.Clause) -> bool:
        condition = clause.condition
        unreached = condition is None or condition not in self._statuses
        return clause.body not in self._statuses and (unreached or self._constant(condition) == FALSE)

    def _constant(self, node: Node | None) -> int | None:
        """TRUE or FALSE, for a test that always gives it and has no other effect."""
        status = self._statuses.get(node) if node else None
        return status if node and status in (TRUE, FALSE) and self._pure(node) else None

    def _pure(self, node: Node) -> bool:
        if node not in self._statuses:
            return True
        match node:
            case syntax.Test():
                return self._pure_text(node) and not (node.operator == "=~" and self._keeps_matches)
            case syntax.Calculation():
                return self._pure_text(node) and not assigns(node.expression.text)
            case Command(assignments=[], redirects=[], words=[syntax.Word() as name, *_]):
                return name.text in self._tests and self._pure_text(node)
            case AndOr() | Block() | syntax.Group() | syntax.Not():
                return all(map(self._pure, syntax.children(node)))
        return False

    def _pure_text(self, node: Node) -> bool:
        return not _HAS_EFFECT.search(self._text, node.start, node.end)

    def _reads_status(self, node: Node) -> bool:
        return _reads_status(node, self._text)

    def _if_reads_status(self, node: If) -> bool:
        blocks = (
            block for block in syntax.children(node) if isinstance(block, Block) and block in self._statuses
        )
        return any(self._reads_status(block.statements[0]) for block in blocks if block.statements)


@lru_cache(maxsize=16384)
def _reads_status(node: Node, text: str) -> bool:
    line_end = text.find("\n", node.start, node.end)
    end = node.end if line_end < 0 or isinstance(node, Command) else line_end
    return _READS_STATUS.search(text[node.start : end]) is not None
