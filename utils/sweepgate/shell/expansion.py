"""Expands a word into text, into a pattern, or into the words of a command."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache, reduce
from typing import TYPE_CHECKING

from sweepgate.shell import parameters
from sweepgate.shell.arithmetic import calculate
from sweepgate.shell.patterns import escape
from sweepgate.shell.state import State
from sweepgate.shell.syntax import Arithmetic, Parameter, Part, Substitution, Text, Word
from sweepgate.shell.values import (
    EMPTY,
    FOREIGN,
    HOLE,
    Field,
    Fields,
    Value,
    concatenate,
    join_fields,
    one,
    summary,
)

if TYPE_CHECKING:
    from sweepgate.shell.interpreter import Shell

# Marks in text that is on its way to being split into words.
SPLIT = "\ue004"
_QUOTED = "\ue005"  # keeps an empty word
LOOSE = "\ue006"  # beside unknown text that may split or vanish
_MARKS = re.compile(f"[{_QUOTED}{LOOSE}]")
_BLANKS = re.compile("[ \t\n]+")
_MATCHES_FILES = re.compile(rf"[*?{HOLE}]+|\[[\w!^-]+\]")
_BRACES = re.compile(r"\{[^{}]*(?:,|\.\.)[^{}]*\}")
_NEEDS_CARE = re.compile(r"[^\w./:=,@%+-]", re.ASCII)


class Use(Enum):
    TEXT = auto()
    PATTERN = auto()
    WORDS = auto()


def expand(shell: Shell, word: Word, state: State, use: Use = Use.TEXT) -> Value:
    values = [_part(shell, part, state, use) for part in word.parts]
    if word.text.startswith("~") and isinstance(first := word.parts[0], Text) and not first.quoted:
        values[0] = frozenset(re.sub("^~[^/]*", FOREIGN, text) for text in values[0])
    if not values:
        return EMPTY
    return concatenate(values, _summarise_words if use is Use.WORDS else summary)


def expand_words(shell: Shell, words: Iterable[Word], state: State) -> Fields:
    fields: list[Field] = []
    for word in words:
        line = shell.script.line(word.start)
        if word.text and not _NEEDS_CARE.search(word.text):
            fields.append(Field(one(word.text), True, line))
        elif (items := parameters.whole_array(shell, word, state)) is not None:
            fields += items
        else:
            texts = expand(shell, word, state, Use.WORDS)
            if "{" in word.text and _has_spread_braces(word):
                texts = one(HOLE + LOOSE)
            fields += reduce(_join_alternatives, (_split(text, line) for text in sorted(texts)))
    return tuple(fields)


def protect(state: State, value: Value, use: Use, quoted: bool) -> Value:
    """The result of an expansion, made ready for its use."""
    if use is Use.TEXT or (use is Use.PATTERN and not quoted):
        return value
    if quoted:
        return frozenset(escape(text) if use is Use.PATTERN else _QUOTED + text for text in value)
    if not state.splits_on_blanks:
        return frozenset(map(_unquoted, value)) | {FOREIGN + LOOSE}
    return frozenset(map(_unquoted, value))


def _part(shell: Shell, part: Part, state: State, use: Use) -> Value:
    match part:
        case Text() if use is Use.WORDS and not part.quoted:
            return one(_unquoted(_BRACES.sub(HOLE, part.value)))
        case Text():
            value = one(part.value)
        case Parameter():
            return parameters.expand_parameter(shell, part, state, use)
        case Substitution():
            value = shell.capture(part.body, state)
            value = one(f"/dev/fd/{HOLE}") if part.as_file else value
        case Arithmetic():
            value = calculate(shell, expand(shell, part.expression, state), state)
            return protect(state, value, use, quoted=True)
    return protect(state, value, use, part.quoted)


@lru_cache(maxsize=4096)
def _unquoted(text: str) -> str:
    text = _MATCHES_FILES.sub(HOLE + LOOSE, _BLANKS.sub(SPLIT, text))
    return text.replace(FOREIGN, FOREIGN + LOOSE)


def _join_alternatives(first: Fields, second: Fields) -> Fields:
    """Keeps the first word apart, as it may be the name of the command."""
    if first and second:
        return join_fields(first[:1], second[:1]) + join_fields(first[1:], second[1:])
    return join_fields(first, second)


def _has_spread_braces(word: Word) -> bool:
    """Whether braces enclose an expansion or another pair, as in `{a,$b}`."""
    bare = (_BRACES.sub("", p.value) if isinstance(p, Text) and not p.quoted else "x" for p in word.parts)
    return _BRACES.search("".join(bare)) is not None


def _summarise_words(value: Value) -> Value:
    (text,) = summary(value)
    one_word = all(text.startswith(_QUOTED) and SPLIT not in text and LOOSE not in text for text in value)
    return one(text if one_word else text.replace(HOLE, HOLE + LOOSE))


@lru_cache(maxsize=4096)
def _split(text: str, line: int) -> Fields:
    fields = []
    for piece in filter(None, text.split(SPLIT)):
        value = _MARKS.sub("", piece)
        if LOOSE not in piece:
            fields.append(Field(one(value), True, line))
        elif piece.strip(HOLE + FOREIGN + LOOSE):
            # Blanks in the unknown text would end the first word early. A folder is taken to have none.
            start, _, rest = piece.partition(LOOSE)
            first = {value} if "/" in rest else {value, _MARKS.sub("", start)}
            fields += Field(frozenset(first), True, line), Field(one(FOREIGN), False, line)
        else:
            fields.append(Field(one(value), False, line))
    return tuple(fields)
