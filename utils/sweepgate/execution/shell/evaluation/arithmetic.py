"""Integer arithmetic, as far as it can be decided."""

import ast
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice, product

from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.state import ShellState
from sweepgate.execution.shell.values import HOLE, NUMBER, UNKNOWN, UNSET, Value

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})")
_ASSIGNED = re.compile(
    r"(\w+)(?:\[[^\]]*\])?\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--)\s*([A-Za-z_]\w*)", re.ASCII
)
_CHOICE = re.compile(r"^([^?:]+)\?([^?:]+):([^?:]+)$")
_MOST_COMBINATIONS = 32
_OPERATIONS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    ast.Mod: lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def assigns(expression: str) -> bool:
    return _ASSIGNED.search(expression) is not None


def integer(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text) else None


def calculate(shell: Shell, expressions: Value, state: ShellState) -> Value:
    results: set[str] = set()
    for expression in expressions:
        names = sorted(set(_NAME.findall(expression)))
        if assigned := _ASSIGNED.findall(expression):
            shell.trace.reads.update(names)
            for before, after in assigned:
                shell.assign(state, before or after, UNKNOWN)
            results.add(HOLE)
            continue
        choices = list(islice(product(*(shell.read(state, n).values for n in names)), _MOST_COMBINATIONS + 1))
        if len(choices) > _MOST_COMBINATIONS:
            return UNKNOWN
        results.update(_result(expression, tuple(zip(names, texts, strict=True))) for texts in choices)
    return frozenset(results)


@lru_cache(maxsize=4096)
def _result(expression: str, variables: tuple[tuple[str, str], ...]) -> str:
    if NUMBER in expression or any(text == NUMBER for _, text in variables):
        return NUMBER
    numbers = {name: 0 if text in ("", UNSET) else integer(text) for name, text in variables}
    if None in numbers.values() or not re.fullmatch(r"[-+*/%<>=!&|?:()\w\s]{0,200}", expression, re.ASCII):
        return HOLE
    python = _NAME.sub(lambda name: f"({numbers[name[0]]})", expression)
    if re.search(r"[0-9)]\s*\(", python):  # `0x10`, `1e3`
        return HOLE
    python = " ".join(python.replace("&&", " and ").replace("||", " or ").split())
    python = _CHOICE.sub(r"(\2) if (\1) else (\3)", python)
    try:
        return str(_evaluate(ast.parse(python or "0", mode="eval").body))
    except (SyntaxError, KeyError, ArithmeticError):
        return HOLE


def _evaluate(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(result)):
            pass
        case ast.UnaryOp(op=ast.USub()):
            result = -_evaluate(node.operand)
        case ast.BinOp():
            result = _OPERATIONS[type(node.op)](_evaluate(node.left), _evaluate(node.right))
        case ast.Compare(ops=[comparison], comparators=[right]):
            result = int(_OPERATIONS[type(comparison)](_evaluate(node.left), _evaluate(right)))
        case ast.BoolOp():
            result = int((all if isinstance(node.op, ast.And) else any)(map(_evaluate, node.values)))
        case ast.IfExp():
            result = _evaluate(node.body if _evaluate(node.test) else node.orelse)
        case _:
            raise KeyError(type(node))
    if abs(result) >= 2**63:
        raise OverflowError
    return result
