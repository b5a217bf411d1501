"""Loops: round by round while that is certain and short, then until the state stops growing."""

from collections.abc import Callable

from sweepgate.execution.shell import syntax
from sweepgate.execution.shell.evaluation.expansion import expand_words
from sweepgate.execution.shell.evaluation.machine import LoopExits, Shell
from sweepgate.execution.shell.state import State
from sweepgate.execution.shell.values import EITHER, FALSE, NEVER, TRUE, any_of, negated

_MOST_ROUNDS = 32


class _Loop:
    """`advance` readies a state for the next round, and says whether there is one."""

    def __init__(self, shell: Shell, advance: Callable[[State], int], body: syntax.Node) -> None:
        self._shell, self._advance, self._body = shell, advance, body
        self._undecided = shell.undecided
        self.exits = LoopExits(shell.frame, [], [])

    def run(self, state: State, *, listed: bool = False) -> int:
        """`listed`: the rounds are known and few, so each is taken as it comes."""
        self._shell.jumps.loops.append(self.exits)
        for _ in range(_MOST_ROUNDS + 1):
            before = state.variables.copy()
            goes_on = self._round(state)
            if goes_on != TRUE or (not listed and (self.exits.breaks or state.variables == before)):
                break
        first = True
        while goes_on and self._round(later := state.copy()) and state.widen(later, keep_candidates=first):
            first = False
        self._shell.jumps.loops.pop()
        self._shell.undecided = self._undecided
        # A loop that seems endless may be ended by something that is not modelled.
        state.become(self.exits.breaks or [state])
        return EITHER

    def _round(self, state: State) -> int:
        """NEVER if no route leads to another round; otherwise what `advance` gave."""
        goes_on = self._advance(state)
        if goes_on & FALSE:
            self.exits.breaks.append(state.copy())
            self._shell.undecided = self._undecided + 1
        ends = [state] if goes_on & TRUE and self._shell.run(self._body, state) else []
        ends += self.exits.continues
        self.exits.continues.clear()
        state.become(ends)
        return (goes_on or EITHER) if ends else NEVER


def run_while(shell: Shell, node: syntax.While, state: State) -> int:
    def advance(state: State) -> int:
        status = shell.run(node.condition, state)
        return negated(status) if node.until else status

    return _Loop(shell, advance, node.body).run(state)


def run_for(shell: Shell, node: syntax.For, state: State) -> int:
    pending = list(expand_words(shell, node.words, state))
    line = shell.script.line(node.start)

    def next_item(state: State) -> int:
        if not pending:
            return FALSE
        shell.assign(state, node.name, pending.pop(0).values, line)
        return TRUE

    def any_item(state: State) -> int:
        loop.exits.breaks.append(state.copy())
        shell.assign(state, node.name, any_of(pending), line)
        return EITHER

    listed = len(pending) <= _MOST_ROUNDS and all(field.sure for field in pending)
    loop = _Loop(shell, next_item if listed else any_item, node.body)
    return loop.run(state, listed=listed)
