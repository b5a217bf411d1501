"""Reads words: quotes, escapes and expansions.

The grammar finds statements well, but it types and splits words by context, so they are scanned here.
"""

import re
from collections.abc import Callable
from functools import cache

from sweepgate.execution.shell.syntax import (
    Arithmetic,
    Block,
    Parameter,
    Part,
    Substitution,
    Text,
    Unreadable,
    Word,
)
from sweepgate.execution.shell.values import HOLE

WORD_ENDS = " \t\n;&|<>()"
_NAME = re.compile(r"[A-Za-z_]\w*|[0-9@*#?$!-]", re.ASCII)
_BRACED_NAME = re.compile(r"([#!](?!\}))?([A-Za-z_]\w*|[0-9]+|[@*#?$!-])", re.ASCII)
_OPERATOR = re.compile(r":?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|[:@*]|")
_ANSI_STRING = re.compile(r"\$'((?:[^\\']|\\.)*)'", re.DOTALL)
_ANSI_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


class WordReader:
    def __init__(self, text: str, substitution_at: Callable[[int], Block]) -> None:
        self.text = text
        self._substitution_at = substitution_at

    def word(self, start: int, ends: str = WORD_ENDS, *, quoted: bool = False, limit: int = -1) -> Word:
        """The word from `start` to the first unquoted character of `ends`."""
        parts: list[Part] = []
        text, at, limit = self.text, start, len(self.text) if limit < 0 else limit
        plain = _ordinary(ends)
        while at < limit:
            if ordinary := plain.match(text, at, limit):
                _add(parts, Text(ordinary[0], quoted))
                at = ordinary.end()
            elif not quoted and text.startswith(("<(", ">("), at):
                body = self._substitution_at(at)
                parts.append(Substitution(body, quoted, as_file=True))
                at = body.end
            elif text[at] in ends:
                break
            else:
                at = self._special(parts, at, quoted, ends)
        return Word(text[start:at], parts, start)

    def bracketed(self, start: int, ends: str = WORD_ENDS, *, quoted: bool = False) -> Word:
        """A word that may hold anything between parentheses, as patterns and arithmetic do."""
        parts: list[Part] = []
        at, depth = start, 0
        while True:
            piece = self.word(at, "()" if depth else ends + "()", quoted=quoted)
            parts += piece.parts
            at = piece.end
            mark = self.text[at : at + 1]
            if mark != "(" and not (depth and mark == ")"):
                return Word(self.text[start:at], parts, start)
            depth += 1 if mark == "(" else -1
            parts.append(Text(mark, quoted))
            at += 1

    def past(self, closer: str, at: int) -> int:
        if not self.text.startswith(closer, at):
            raise Unreadable(min(at, len(self.text)))
        return at + len(closer)

    def _special(self, parts: list[Part], at: int, quoted: bool, ends: str) -> int:
        text, mark = self.text, self.text[at]
        in_document = quoted and not ends
        if mark == "\\":
            escaped = text[at + 1 : at + 2]
            keeps_slash = quoted and escaped not in "$`\\" + ("" if in_document else '"' + ends)
            if escaped != "\n":
                _add(parts, Text(mark + escaped if keeps_slash else escaped, quoted=True))
            return at + 2
        if mark == "'" and not quoted:
            end = text.find("'", at + 1)
            _add(parts, Text(text[at + 1 : end], quoted=True))
            return self.past("'", end if end > 0 else len(text))
        if mark == '"' and not in_document:
            inner = self.word(at + 1, '"', quoted=True)
            parts += inner.parts or [Text("", quoted=True)]
            return self.past('"', inner.end)
        if mark in "$`":
            return self._expansion(parts, at, quoted)
        _add(parts, Text(mark, quoted))
        return at + 1

    def _expansion(self, parts: list[Part], at: int, quoted: bool) -> int:
        text = self.text
        if text.startswith("$((", at):
            expression = self.bracketed(at + 3, "", quoted=True)
            parts.append(Arithmetic(expression, quoted))
            return self.past("))", expression.end)
        if text.startswith(("$(", "`"), at):
            body = self._substitution_at(at)
            parts.append(Substitution(body, quoted))
            return body.end
        if text.startswith("${", at):
            return self._braced(parts, at + 2, quoted)
        if name := _NAME.match(text, at + 1):
            parts.append(Parameter(name[0], quoted))
            return name.end()
        if not quoted and (ansi := _ANSI_STRING.match(text, at)):
            value = re.sub(r"\\([nrt\\'\"])|\\.\w*", lambda m: _ANSI_ESCAPES.get(m[1], HOLE), ansi[1])
            _add(parts, Text(value, quoted=True))
            return ansi.end()
        if text.startswith(("$[", "$\\\n"), at):
            raise Unreadable(at)
        if quoted or not text.startswith('$"', at):
            _add(parts, Text("$", quoted))
        return at + 1

    def _braced(self, parts: list[Part], at: int, quoted: bool) -> int:
        if not (name := _BRACED_NAME.match(self.text, at)):
            raise Unreadable(at)
        at, subscript, replacement = name.end(), None, None
        if self.text.startswith("[", at):
            subscript = self.word(at + 1, "]")
            at = self.past("]", subscript.end)
        operator = found[0] if (found := _OPERATOR.match(self.text, at)) else ""
        # A pattern keeps its meaning inside double quotes; a default value is quoted by them.
        is_value = operator[-1:] in ("-", "=", "+", "?")
        operand = self.word(at + len(operator), "/}" if "/" in operator else "}", quoted=quoted and is_value)
        at = operand.end
        if self.text.startswith("/", at):
            replacement = self.word(at + 1, "}")
            at = replacement.end
        if operand.text and not operator:
            raise Unreadable(at)
        parts.append(Parameter(name[2], quoted, name[1] or "", subscript, operator, operand, replacement))
        return self.past("}", at)


@cache
def _ordinary(ends: str) -> re.Pattern[str]:
    """A run of characters that stand for themselves."""
    return re.compile(rf"""[^\\'"$`<>{re.escape(ends)}]+""")


def _add(parts: list[Part], text: Text) -> None:
    if parts and isinstance(last := parts[-1], Text) and last.quoted == text.quoted:
        parts[-1] = Text(last.value + text.value, text.quoted)
    else:
        parts.append(text)
