"""Expands a word, with its quotes and parameters, into text, a pattern or the words of a command."""

import re
from collections.abc import Callable, Iterable
from enum import IntEnum, auto
from functools import lru_cache, reduce
from itertools import product

from sweepgate.core.findings import Location
from sweepgate.execution.shell.evaluation import patterns
from sweepgate.execution.shell.evaluation.arithmetic import calculate, integer
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.evaluation.patterns import escape
from sweepgate.execution.shell.state import ARGUMENTS, ShellState, Variable
from sweepgate.execution.shell.syntax import Arithmetic, Parameter, Part, Substitution, Text, Word
from sweepgate.execution.shell.values import (
    EMPTY,
    FOREIGN,
    HOLE,
    INHERITED,
    UNKNOWN,
    UNSET,
    Field,
    Fields,
    Value,
    any_of,
    concatenate,
    field_at,
    is_known,
    join_fields,
    one,
    only,
    summary,
    union,
)

# Marks in text that is on its way to being split into words.
SPLIT = "\ue004"
QUOTED = "\ue005"  # keeps an empty word
LOOSE = "\ue006"  # beside unknown text that may split or vanish
_BLANKS = re.compile("[ \t\n]+")
_MATCHES_FILES = re.compile(rf"[*?{HOLE}]+|\[[\w!^-]+\]")
_DEFAULTS = frozenset({"-", ":-", "=", ":=", "+", ":+", "?", ":?"})
_CASES = {",,": str.lower, "^^": str.upper}
_MARKS = re.compile(f"[{QUOTED}{LOOSE}]")
_BRACES = re.compile(r"\{[^{}]*(?:,|\.\.)[^{}]*\}")
_NEEDS_CARE = re.compile(r"[^\w./:=,@%+-]", re.ASCII)


class Use(IntEnum):
    TEXT = auto()
    PATTERN = auto()
    WORDS = auto()


def protect(state: ShellState, value: Value, use: Use, quoted: bool) -> Value:
    """The result of an expansion, made ready for its use."""
    if use is Use.TEXT or (use is Use.PATTERN and not quoted):
        return value
    if quoted:
        return frozenset(escape(text) if use is Use.PATTERN else QUOTED + text for text in value)
    if not state.splits_on_blanks:
        return frozenset(map(unquoted, value)) | {FOREIGN + LOOSE}
    return frozenset(map(unquoted, value))


@lru_cache(maxsize=4096)
def unquoted(text: str) -> str:
    text = _MATCHES_FILES.sub(HOLE + LOOSE, _BLANKS.sub(SPLIT, text))
    return text.replace(FOREIGN, FOREIGN + LOOSE)


class Parameters:
    """An operand is a word, and a word holds parameters, so the way to expand words is handed in."""

    def __init__(
        self, shell: Shell, state: ShellState, expand: Callable[[Shell, Word, ShellState, Use], Value]
    ) -> None:
        self._shell, self._state, self._expand_word = shell, state, expand

    def value(self, part: Parameter, use: Use) -> Value:
        if _spread(part) and not (part.operator or part.prefix):
            return self._joined(self._items(part), part, use)
        value = self._read(part)
        if part.operator in _DEFAULTS:
            return self._with_default(part, value, use)
        if UNSET in value:
            value = value - {UNSET} | EMPTY
        if part.operator:
            value = self._operate(part, value)
        if _spread(part) and part.prefix != "#":
            return one(HOLE + LOOSE if use is Use.WORDS else HOLE)
        return protect(self._state, value, use, part.quoted)

    def whole_array(self, word: Word) -> Fields | None:
        """The items, if the word is `"$@"`, `"${name[@]}"` or `${name[@]+"${name[@]}"}`."""
        if len(word.parts) != 1 or not isinstance(part := word.parts[0], Parameter):
            return None
        if _spread(part) != "@" or part.prefix:
            return None
        if part.operator == "+" and part.operand and part.operand.text == f'"${{{part.name}[@]}}"':
            return self._items(part)
        return self._items(part) if part.quoted and not part.operator else None

    def _items(self, part: Parameter) -> Fields:
        return self._shell.read(self._state, part.name if part.subscript else ARGUMENTS).fields

    def _joined(self, items: Fields, part: Parameter, use: Use) -> Value:
        apart = use is Use.WORDS and (_spread(part) == "@" or not part.quoted)
        separator = SPLIT if apart else " " if self._state.splits_on_blanks else HOLE
        if apart and not all(item.sure and len(item.values) == 1 for item in items):
            return one(HOLE + LOOSE)
        pieces = []
        for index, item in enumerate(items):
            gap = one(separator if index else "")
            piece = concatenate([gap, protect(self._state, item.values, use, part.quoted)])
            if item.values == {FOREIGN} and not item.sure:
                piece = one(FOREIGN)
            pieces.append(piece if item.sure or piece == {FOREIGN} else piece | UNKNOWN)
        if items and not items[0].sure:
            return concatenate(pieces) | protect(self._state, UNKNOWN, use, part.quoted)
        return concatenate(pieces or [EMPTY if apart else protect(self._state, EMPTY, use, part.quoted)])

    def _read(self, part: Parameter) -> Value:
        if part.name == "#" or (part.prefix == "#" and _spread(part)):
            items = self._items(part)
            return one(str(len(items))) if all(item.sure for item in items) else UNKNOWN
        if _spread(part):
            items = self._items(part)
            return one(UNSET) if not items else UNKNOWN if any(i.sure for i in items) else UNKNOWN | {UNSET}
        if part.name.isdigit() and part.name != "0":
            value = field_at(self._state.get(ARGUMENTS).fields, int(part.name[:9]) - 1)
        else:
            value = self._element(self._shell.read(self._state, part.name), part.subscript)
        if part.prefix == "#":
            return frozenset(
                "0" if text == UNSET else str(len(text)) if text.isascii() else HOLE for text in value
            )
        return self._indirect(value) if part.prefix else value

    def _element(self, variable: Variable, subscript: Word | None) -> Value:
        if subscript is None:
            return variable.values
        index = integer(only(calculate(self._shell, self._expand(subscript), self._state)) or "")
        if index is None or index < 0:
            return union(any_of(variable.fields), one(UNSET))
        return field_at(variable.fields, index)

    def _indirect(self, names: Value) -> Value:
        self._shell.trace.reads.update(names)
        values = (
            self._shell.read(self._state, name).values if name.isidentifier() else INHERITED for name in names
        )
        return union(frozenset(), frozenset().union(*values))

    def _with_default(self, part: Parameter, value: Value, use: Use) -> Value:
        assert part.operand is not None
        needs_text, kind = part.operator.startswith(":"), part.operator[-1]
        present = value - ({UNSET, ""} if needs_text else {UNSET})
        may_lack = present != value or (needs_text and any(not text.strip(HOLE + FOREIGN) for text in value))
        blank = protect(self._state, EMPTY, use, part.quoted)
        if kind == "+":
            given = concatenate([blank, self._expand(part.operand, use)]) if present else present
            return given | blank if may_lack else given
        if _spread(part) and present:
            return one(HOLE + LOOSE if use is Use.WORDS else HOLE)
        kept = protect(self._state, present, use, part.quoted)
        if not may_lack:
            return kept
        if kind == "-":
            return union(kept, concatenate([blank, self._expand(part.operand, use)]))
        default = self._expand(part.operand)
        if kind == "?":
            return kept or protect(self._state, UNKNOWN, use, part.quoted)
        at, keyed = self._shell.script.at(part.operand.start), part.subscript is not None
        self._shell.assign(self._state, part.name, union(present, default), at, keyed=keyed)
        return union(kept, protect(self._state, default, use, part.quoted))

    def _operate(self, part: Parameter, value: Value) -> Value:
        assert part.operand is not None
        operator = part.operator
        globs = self._expand(part.operand, Use.PATTERN)
        others = self._expand(part.replacement) if part.replacement else EMPTY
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

    def _expand(self, word: Word, use: Use = Use.TEXT) -> Value:
        return self._expand_word(self._shell, word, self._state, use)


def _spread(part: Parameter) -> str | None:
    mark = part.subscript.text if part.subscript else part.name
    return mark if mark in ("@", "*") else None


def _substring(text: str, bounds: str) -> str:
    found = re.fullmatch(r"\s*(-?(?:0|[1-9][0-9]{0,8}))(?::(0|[1-9][0-9]{0,8}))?", bounds)
    if not found or not text.isascii():
        return HOLE
    rest = text[int(found[1]) :] if -int(found[1]) <= len(text) else ""
    return rest if found[2] is None else rest[: int(found[2])]


def expand(shell: Shell, word: Word, state: ShellState, use: Use = Use.TEXT) -> Value:
    if word.variables is None or use is Use.WORDS:
        return _expand(shell, word, state, use)
    given = (use, *shell.read_values(state, word.variables)) if word.variables else use
    if (value := word.values.get(given)) is None:
        value = word.values[given] = _expand(shell, word, state, use)
    return value


def _expand(shell: Shell, word: Word, state: ShellState, use: Use) -> Value:
    values = [_part(shell, part, state, use) for part in word.parts]
    if word.text.startswith("~") and isinstance(first := word.parts[0], Text) and not first.quoted:
        values[0] = frozenset(re.sub("^~[^/]*", FOREIGN, text) for text in values[0])
    if not values:
        return EMPTY
    return concatenate(values, _summarise_words if use is Use.WORDS else summary)


def expand_words(shell: Shell, words: Iterable[Word], state: ShellState) -> Fields:
    fields: list[Field] = []
    for word in words:
        if (names := word.variables) is not None:
            given = (state.get("IFS").values, *shell.read_values(state, names)) if names else ()
            if (found := word.fields.get(given)) is None:
                found = word.fields[given] = _fields(shell, word, state)
            fields += found
        elif "@" in word.text and (items := Parameters(shell, state, expand).whole_array(word)) is not None:
            fields += items
        else:
            fields += _fields(shell, word, state)
    return tuple(fields)


def _fields(shell: Shell, word: Word, state: ShellState) -> Fields:
    at = shell.script.at(word.start)
    if word.text and not _NEEDS_CARE.search(word.text):
        return (Field(one(word.text), True, at),)
    texts = expand(shell, word, state, Use.WORDS)
    if "{" in word.text and _has_spread_braces(word):
        texts = one(HOLE + LOOSE)
    return _any_split(texts, at)


@lru_cache(maxsize=8192)
def _any_split(texts: Value, at: Location) -> Fields:
    return reduce(_join_alternatives, (_split(text, at) for text in sorted(texts)))


def _part(shell: Shell, part: Part, state: ShellState, use: Use) -> Value:
    match part:
        case Text() if use is Use.WORDS and not part.quoted:
            return one(unquoted(_BRACES.sub(HOLE, part.value)))
        case Text():
            value = one(part.value)
        case Parameter():
            return Parameters(shell, state, expand).value(part, use)
        case Substitution():
            value = shell.capture(part.body, state)
            value = one(f"/dev/fd/{HOLE}") if part.as_file else value
        case Arithmetic():
            value = calculate(shell, expand(shell, part.expression, state), state)
            return protect(state, value, use, quoted=True)
    return protect(state, value, use, part.quoted)


def _join_alternatives(first: Fields, second: Fields) -> Fields:
    """Keeps the first word apart, as it may be the name of the command."""
    if first and second:
        return join_fields(first[:1], second[:1]) + join_fields(first[1:], second[1:])
    return join_fields(first, second)


@lru_cache(maxsize=4096)
def _has_spread_braces(word: Word) -> bool:
    """Whether braces enclose an expansion or another pair, as in `{a,$b}`."""
    bare = (_BRACES.sub("", p.value) if isinstance(p, Text) and not p.quoted else "x" for p in word.parts)
    return _BRACES.search("".join(bare)) is not None


def _summarise_words(value: Value) -> Value:
    (text,) = summary(value)
    one_word = all(text.startswith(QUOTED) and SPLIT not in text and LOOSE not in text for text in value)
    return one(text if one_word else text.replace(HOLE, HOLE + LOOSE))


def _split(text: str, at: Location) -> Fields:
    fields = []
    for piece in filter(None, text.split(SPLIT)):
        value = _MARKS.sub("", piece)
        if LOOSE not in piece:
            fields.append(Field(one(value), True, at))
        elif piece.strip(HOLE + FOREIGN + LOOSE):
            # Blanks in the unknown text would end the first word early. A folder is taken to have none.
            start, _, rest = piece.partition(LOOSE)
            first = {value} if "/" in rest else {value, _MARKS.sub("", start)}
            fields += Field(frozenset(first), True, at), Field(one(FOREIGN), False, at)
        else:
            fields.append(Field(one(value), False, at))
    return tuple(fields)
