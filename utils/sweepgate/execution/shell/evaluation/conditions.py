"""`[[ ]]`, `[ ]` and `(( ))`, each true, false or either."""

import operator

from sweepgate.execution.shell.evaluation import patterns
from sweepgate.execution.shell.evaluation.arithmetic import calculate, integer
from sweepgate.execution.shell.evaluation.expansion import Use, expand
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.state import ShellState
from sweepgate.execution.shell.syntax import Calculation, Test
from sweepgate.execution.shell.values import (
    EITHER,
    FALSE,
    FOREIGN,
    HOLE,
    TRUE,
    Fields,
    Value,
    for_any,
    negated,
    truth,
)

_COMPARISONS = {"-eq": operator.eq, "-ne": operator.ne, "-lt": operator.lt, "-le": operator.le}
_COMPARISONS |= {"-gt": operator.gt, "-ge": operator.ge}
_EQUALITY = ("=", "==", "!=")


def run_test(shell: Shell, test: Test, state: ShellState) -> int:
    left = expand(shell, test.operands[0], state)
    if len(test.operands) == 1:
        return _unary(shell, test.operator, left, state)
    is_pattern = test.operator in _EQUALITY or test.operator == "=~"
    right = expand(shell, test.operands[1], state, Use.PATTERN if is_pattern else Use.TEXT)
    if test.operator in _COMPARISONS:
        return _compare(shell, test.operator, calculate(shell, left, state), calculate(shell, right, state))
    if not is_pattern:
        return EITHER
    status = for_any(patterns.matches_regex if test.operator == "=~" else patterns.matches, left, right)
    return shell.tested(negated(status) if test.operator == "!=" else status, left, right)


def run_calculation(shell: Shell, node: Calculation, state: ShellState) -> int:
    result = calculate(shell, expand(shell, node.expression, state), state)
    return _compare(shell, "-ne", result, frozenset("0"))


def run_test_command(shell: Shell, words: Fields, state: ShellState) -> int:
    """`test` with these arguments. Longer forms, with `-a` and `-o`, are left undecided."""
    if not all(word.sure for word in words) or len(words) > 4:
        return EITHER
    if len(words) < 2:
        return _unary(shell, "-n", words[0].values, state) if words else FALSE
    if len(words) == 3 and (middle := words[1].only) in _COMPARISONS:
        return _compare(shell, middle, words[0].values, words[2].values)
    if len(words) == 3 and middle in _EQUALITY:
        status = for_any(patterns.equals, words[0].values, words[2].values)
        return shell.tested(negated(status) if middle == "!=" else status, words[0].values, words[2].values)
    if words[0].only == "!" and (len(words) != 3 or middle in ("-n", "-z", "-f", "-e", "-d")):
        return negated(run_test_command(shell, words[1:], state))
    return _unary(shell, words[0].only or "", words[1].values, state) if len(words) == 2 else EITHER


def _unary(shell: Shell, test: str, value: Value, state: ShellState) -> int:
    if test in ("-n", "-z"):
        status = for_any(
            lambda text: TRUE if text.strip(HOLE + FOREIGN) else EITHER if text else FALSE, value
        )
        return status if test == "-n" else negated(status)
    if test == "-v":
        shell.trace.reads.update(value)
    elif test in ("-e", "-f", "-r", "-s", "-x", "-d"):
        # Each file is noted, even once the status is settled.
        found = {shell.probe(text, cwd) for text in value for cwd in state.get("PWD").values}
        return found.pop() if len(found) == 1 and test in ("-e", "-f") else EITHER
    return EITHER


def _compare(shell: Shell, test: str, left: Value, right: Value) -> int:
    def compare(first: str, second: str) -> int:
        a, b = integer(first), integer(second)
        return EITHER if a is None or b is None else truth(_COMPARISONS[test](a, b))

    return shell.tested(for_any(compare, left, right), left, right)
