"""Expands a word into text, into a pattern, or into the words of a command."""

import re
from collections.abc import Iterable
from functools import lru_cache, reduce

from sweepgate.execution.shell.evaluation.arithmetic import calculate
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.evaluation.parameters import Parameters
from sweepgate.execution.shell.evaluation.quoting import LOOSE, QUOTED, SPLIT, Use, protect, unquoted
from sweepgate.execution.shell.state import State
from sweepgate.execution.shell.syntax import Arithmetic, Parameter, Part, Substitution, Text, Word
from sweepgate.execution.shell.values import (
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

_MARKS = re.compile(f"[{QUOTED}{LOOSE}]")
_BRACES = re.compile(r"\{[^{}]*(?:,|\.\.)[^{}]*\}")
_NEEDS_CARE = re.compile(r"[^\w./:=,@%+-]", re.ASCII)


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
        elif (items := Parameters(shell, state, expand).whole_array(word)) is not None:
            fields += items
        else:
            texts = expand(shell, word, state, Use.WORDS)
            if "{" in word.text and _has_spread_braces(word):
                texts = one(HOLE + LOOSE)
            fields += reduce(_join_alternatives, (_split(text, line) for text in sorted(texts)))
    return tuple(fields)


def _part(shell: Shell, part: Part, state: State, use: Use) -> Value:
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


def _has_spread_braces(word: Word) -> bool:
    """Whether braces enclose an expansion or another pair, as in `{a,$b}`."""
    bare = (_BRACES.sub("", p.value) if isinstance(p, Text) and not p.quoted else "x" for p in word.parts)
    return _BRACES.search("".join(bare)) is not None


def _summarise_words(value: Value) -> Value:
    (text,) = summary(value)
    one_word = all(text.startswith(QUOTED) and SPLIT not in text and LOOSE not in text for text in value)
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
