"""`$name` and the forms of `${name...}`."""

from __future__ import annotations

import re
from itertools import product
from typing import TYPE_CHECKING

from sweepgate.shell import expansion, patterns
from sweepgate.shell.arithmetic import calculate, integer
from sweepgate.shell.state import ARGUMENTS, State, Variable
from sweepgate.shell.syntax import Parameter, Word
from sweepgate.shell.values import (
    EMPTY,
    FOREIGN,
    HOLE,
    INHERITED,
    UNKNOWN,
    UNSET,
    Fields,
    Value,
    any_of,
    concatenate,
    field_at,
    is_known,
    one,
    only,
    union,
)

if TYPE_CHECKING:
    from sweepgate.shell.interpreter import Shell

_DEFAULTS = frozenset({"-", ":-", "=", ":=", "+", ":+", "?", ":?"})
_CASES = {",,": str.lower, "^^": str.upper}


def expand_parameter(shell: Shell, part: Parameter, state: State, use: expansion.Use) -> Value:
    if _spread(part) and not (part.operator or part.prefix):
        return _joined(_items(shell, part, state), part, state, use)
    value = _read(shell, part, state)
    if part.operator in _DEFAULTS:
        return _with_default(shell, part, value, state, use)
    if UNSET in value:
        value = value - {UNSET} | EMPTY
    if part.operator:
        value = _operate(shell, part, value, state)
    if _spread(part) and part.prefix != "#":
        return one(HOLE + expansion.LOOSE if use is expansion.Use.WORDS else HOLE)
    return expansion.protect(state, value, use, part.quoted)


def whole_array(shell: Shell, word: Word, state: State) -> Fields | None:
    """The items, if the word is `"$@"`, `"${name[@]}"` or `${name[@]+"${name[@]}"}`."""
    if len(word.parts) != 1 or not isinstance(part := word.parts[0], Parameter):
        return None
    if _spread(part) != "@" or part.prefix:
        return None
    if part.operator == "+" and part.operand and part.operand.text == f'"${{{part.name}[@]}}"':
        return _items(shell, part, state)
    return _items(shell, part, state) if part.quoted and not part.operator else None


def _spread(part: Parameter) -> str | None:
    mark = part.subscript.text if part.subscript else part.name
    return mark if mark in ("@", "*") else None


def _items(shell: Shell, part: Parameter, state: State) -> Fields:
    return shell.read(state, part.name if part.subscript else ARGUMENTS).fields


def _joined(items: Fields, part: Parameter, state: State, use: expansion.Use) -> Value:
    apart = use is expansion.Use.WORDS and (_spread(part) == "@" or not part.quoted)
    separator = expansion.SPLIT if apart else " " if state.splits_on_blanks else HOLE
    if apart and not all(item.sure and len(item.values) == 1 for item in items):
        return one(HOLE + expansion.LOOSE)
    pieces = []
    for index, item in enumerate(items):
        gap = one(separator if index else "")
        piece = concatenate([gap, expansion.protect(state, item.values, use, part.quoted)])
        if item.values == {FOREIGN} and not item.sure:
            piece = one(FOREIGN)
        pieces.append(piece if item.sure or piece == {FOREIGN} else piece | UNKNOWN)
    if items and not items[0].sure:
        return concatenate(pieces) | expansion.protect(state, UNKNOWN, use, part.quoted)
    return concatenate(pieces or [EMPTY if apart else expansion.protect(state, EMPTY, use, part.quoted)])


def _read(shell: Shell, part: Parameter, state: State) -> Value:
    if part.name == "#" or (part.prefix == "#" and _spread(part)):
        items = _items(shell, part, state)
        return one(str(len(items))) if all(item.sure for item in items) else UNKNOWN
    if _spread(part):
        items = _items(shell, part, state)
        return one(UNSET) if not items else UNKNOWN if any(i.sure for i in items) else UNKNOWN | {UNSET}
    if part.name.isdigit() and part.name != "0":
        value = field_at(state.get(ARGUMENTS).fields, int(part.name[:9]) - 1)
    else:
        value = _element(shell, shell.read(state, part.name), part.subscript, state)
    if part.prefix == "#":
        return frozenset(
            "0" if text == UNSET else str(len(text)) if text.isascii() else HOLE for text in value
        )
    return _indirect(shell, value, state) if part.prefix else value


def _element(shell: Shell, variable: Variable, subscript: Word | None, state: State) -> Value:
    if subscript is None:
        return variable.values
    index = integer(only(calculate(shell, expansion.expand(shell, subscript, state), state)) or "")
    if index is None or index < 0:
        return union(any_of(variable.fields), one(UNSET))
    return field_at(variable.fields, index)


def _indirect(shell: Shell, names: Value, state: State) -> Value:
    shell.trace.reads.update(names)
    values = (shell.read(state, name).values if name.isidentifier() else INHERITED for name in names)
    return union(frozenset(), frozenset().union(*values))


def _with_default(shell: Shell, part: Parameter, value: Value, state: State, use: expansion.Use) -> Value:
    assert part.operand is not None
    needs_text, kind = part.operator.startswith(":"), part.operator[-1]
    present = value - ({UNSET, ""} if needs_text else {UNSET})
    may_lack = present != value or (needs_text and any(not text.strip(HOLE + FOREIGN) for text in value))
    blank = expansion.protect(state, EMPTY, use, part.quoted)
    if kind == "+":
        given = (
            concatenate([blank, expansion.expand(shell, part.operand, state, use)]) if present else present
        )
        return given | blank if may_lack else given
    if _spread(part) and present:
        return one(HOLE + expansion.LOOSE if use is expansion.Use.WORDS else HOLE)
    kept = expansion.protect(state, present, use, part.quoted)
    if not may_lack:
        return kept
    if kind == "-":
        return union(kept, concatenate([blank, expansion.expand(shell, part.operand, state, use)]))
    default = expansion.expand(shell, part.operand, state)
    if kind == "?":
        return kept or expansion.protect(state, UNKNOWN, use, part.quoted)
    shell.assign(state, part.name, union(present, default), keyed=part.subscript is not None)
    return union(kept, expansion.protect(state, default, use, part.quoted))


def _operate(shell: Shell, part: Parameter, value: Value, state: State) -> Value:
    assert part.operand is not None
    operator = part.operator
    globs = expansion.expand(shell, part.operand, state, expansion.Use.PATTERN)
    others = expansion.expand(shell, part.replacement, state) if part.replacement else EMPTY
    results = set()
    for text, glob, other in product(value, globs, others):
        if text == FOREIGN:
            results.add(FOREIGN)
        elif operator[0] in "#%":
            results.add(patterns.trim(text, operator, glob))
        elif operator[0] == "/":
            results.add(patterns.replace(text, operator, glob, other))
        elif operator in _CASES and not glob and text.isascii():
            results.add(_CASES[operator](text))
        else:
            results.add(_substring(text, glob) if operator == ":" and is_known(text) else HOLE)
    return union(frozenset(), frozenset(results))


def _substring(text: str, bounds: str) -> str:
    found = re.fullmatch(r"\s*(-?(?:0|[1-9][0-9]{0,8}))(?::(0|[1-9][0-9]{0,8}))?", bounds)
    if not found or not text.isascii():
        return HOLE
    rest = text[int(found[1]) :] if -int(found[1]) <= len(text) else ""
    return rest if found[2] is None else rest[: int(found[2])]
