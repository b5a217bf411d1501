"""GitHub's `${{ }}` language. An expression is respelled as Python, parsed by `ast`, and walked here."""

import ast
import json
import re
from collections.abc import Mapping
from functools import cache
from math import nan
from typing import Any

Scope = Mapping[str, Any]  # contexts, and the functions that depend on the job, by name

_EMBEDDED = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_TOKEN = re.compile(r"'(?P<text>(?:[^']|'')*)'|\.(?P<name>\*|[A-Za-z_][\w-]*)|&&|\|\||!(?!=)")
_OPERATORS = {"&&": " and ", "||": " or ", "!": "~"}  # `~` binds as tightly as `!`, and `not` does not
_STATUS_CHECK = re.compile(r"\b(always|cancelled|failure|success)\(\)")


class Unsupported(Exception):
    """A workflow file is wrong, or uses something that is not modelled."""


class Known(dict[str, Any]):
    """A context whose names are fixed. GitHub reads any other as empty, which would hide a typo."""


class _Each(list[Any]):
    """What `.*` gives: a further `.name` is read from each item."""


def holds(condition: str | bool, scope: Scope) -> bool:
    """An `if`. Unless it asks for a status itself, it also requires that all has gone well so far."""
    source = _EMBEDDED.sub(r"\1", as_text(condition))
    return _is_true(evaluate(source if _STATUS_CHECK.search(source) else f"success() && ({source})", scope))


def filled(value: Any, scope: Scope) -> Any:
    """YAML data with its expressions replaced. A text that is one expression takes that one's type."""
    if isinstance(value, dict):
        return {key: filled(item, scope) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, scope) for item in value]
    if not isinstance(value, str):
        return value
    if (first := _EMBEDDED.match(value)) and first[0] == value:
        return evaluate(first[1], scope)
    return _EMBEDDED.sub(lambda found: as_text(evaluate(found[1], scope)), value)


def filled_texts(values: Mapping[str, Any], scope: Scope) -> dict[str, str]:
    return {name: as_text(filled(value, scope)) for name, value in values.items()}


def as_text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise Unsupported(f"{value} is used as text. Use `toJSON`.")
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def evaluate(source: str, scope: Scope) -> Any:
    try:
        return _value(_parse(source), {**_BUILT_IN, **scope})
    except (KeyError, SyntaxError, TypeError, ValueError) as fault:
        raise Unsupported(f"`{source.strip()}` cannot be evaluated: {fault!r}") from None


@cache
def _parse(source: str) -> ast.expr:
    def respelled(token: re.Match[str]) -> str:
        if token["text"] is not None:
            return repr(token["text"].replace("''", "'"))
        return f"[{token['name']!r}]" if token["name"] else _OPERATORS[token[0]]

    return ast.parse(f"({_TOKEN.sub(respelled, source)})", mode="eval").body


def _value(node: ast.expr, scope: Scope) -> Any:
    match node:
        case ast.Constant(constant):
            return constant
        case ast.Name(name):
            return scope[name]
        case ast.Subscript(owner, key):
            return _member(_value(owner, scope), _value(key, scope))
        case ast.Call(function, arguments, []):
            return _value(function, scope)(*(_value(argument, scope) for argument in arguments))
        case ast.UnaryOp(ast.Invert(), operand):
            return not _is_true(_value(operand, scope))
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
            return _equal(_value(left, scope), _value(right, scope)) == isinstance(operator, ast.Eq)
        case ast.BoolOp(operator, operands):
            for operand in operands:
                value = _value(operand, scope)
                if _is_true(value) == isinstance(operator, ast.Or):
                    break
            return value
    raise SyntaxError(ast.unparse(node))


def _member(owner: Any, key: Any) -> Any:
    if key == "*":
        return _Each(owner.values() if isinstance(owner, dict) else owner or ())
    if isinstance(owner, _Each):
        return _Each(_member(item, key) for item in owner)
    if isinstance(owner, Known):
        return owner[key]
    if isinstance(owner, list):
        owner = dict(enumerate(owner))
    return owner.get(key) if isinstance(owner, dict) else None


def _is_true(value: Any) -> bool:
    return isinstance(value, dict | list) or bool(value)


def _equal(left: Any, right: Any) -> bool:
    """Texts are compared without case, and values of different types as numbers."""
    if isinstance(left, str) and isinstance(right, str):
        return left.casefold() == right.casefold()
    return _as_number(left) == _as_number(right)


def _as_number(value: Any) -> float:
    try:
        return float(value if _is_true(value) else 0)
    except (TypeError, ValueError):
        return nan


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return any(_equal(item, part) for item in whole)
    return as_text(part).casefold() in as_text(whole).casefold()


_BUILT_IN = {
    "true": True,
    "false": False,
    "null": None,
    "contains": _contains,
    "startsWith": lambda whole, part: as_text(whole).casefold().startswith(as_text(part).casefold()),
    "fromJSON": json.loads,
    "toJSON": json.dumps,
    "fromJson": json.loads,
    "toJson": json.dumps,
    "join": lambda items, gap=",": gap.join(map(as_text, items if isinstance(items, list) else [items])),
    "always": lambda: True,
    "cancelled": lambda: False,  # nobody can cancel a run, because it ends before the next request is served
}
