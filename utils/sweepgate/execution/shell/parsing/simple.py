"""Reads what lies inside one statement: a simple command's words, or the tests of `[[ ]]`."""

import re

from sweepgate.execution.shell.parsing.words import WordReader
from sweepgate.execution.shell.syntax import (
    DECLARATIONS,
    AndOr,
    Assignment,
    Command,
    Group,
    Node,
    Not,
    Redirect,
    Test,
    Unreadable,
    Word,
)

_RESERVED = frozenset(
    "if then elif else fi for select while until do done case esac in { } ! [[ ]] coproc function".split()  # noqa: SIM905
)
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_BLANK_LINES = re.compile(r"(?:[ \t\n]|\\\n|#.*)*")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^=\n]*?\])?(\+?)=", re.ASCII)
_ITEM_KEY = re.compile(r"\[[^=\n]*?\]=")
_REDIRECT = re.compile(r"([0-9]+|\{\w+\})?(&>>?|<<<|<<-?|<>|>>|>\||[<>]&|[<>](?!\())")
_BINARY_TEST = re.compile(r"(?:==|!=|=~|=|-(?:eq|ne|lt|le|gt|ge|ef|nt|ot))(?=\s)|[<>]")


class SimpleReader(WordReader):
    def command(self, start: int, end: int, command: Command | None = None) -> Command:
        """Read the words and redirections of a span, adding to `command` if there is one."""
        command = command or Command()
        at = start
        while (at := self._skip(_BLANKS, at)) < end:
            if redirect := _REDIRECT.match(self.text, at):
                target = self._nonempty(self._skip(_BLANKS, redirect.end()))
                command.redirects.append(Redirect(redirect[1] or "", redirect[2], target))
                at = target.end
            else:
                at = self._argument(command, at)
            if at > end:
                raise Unreadable(end)
        if command.words and isinstance(first := command.words[0], Word) and first.text in _RESERVED:
            raise Unreadable(first.start)
        return command

    def words(self, start: int, end: int) -> list[Word]:
        found: list[Word] = []
        while (start := self._skip(_BLANKS, start)) < end:
            found.append(self._nonempty(start))
            start = found[-1].end
        return found

    def patterns(self, start: int) -> list[Word]:
        """The alternatives of a `case` item."""
        found: list[Word] = []
        at = start if self.text[start] == "(" else start - 1
        while not found or self.text.startswith("|", at):
            found.append(self.bracketed(self._skip(_BLANKS, at + 1)))
            at = self._skip(_BLANKS, found[-1].end)
        self.past(")", at)
        return found

    def conditional(self, start: int, opener: str = "[[", closer: str = "]]") -> Node:
        body = self._chain(start + len(opener), "||")
        return Group(body).spanning(start, self.past(closer, self._skip(_BLANK_LINES, body.end)))

    def _chain(self, at: int, operator: str) -> Node:
        def operand(at: int) -> Node:
            return self._chain(at, "&&") if operator == "||" else self._term(at)

        node = operand(at)
        while self.text.startswith(operator, at := self._skip(_BLANK_LINES, node.end)):
            node = AndOr(node, operator, operand(at + 2))
        return node

    def _term(self, at: int) -> Node:
        at = self._skip(_BLANK_LINES, at)
        if self.text.startswith("(", at):
            return self.conditional(at, "(", ")")
        first = self._nonempty(at)
        if first.text == "!":
            negated = self._term(first.end)
            return Not(negated).spanning(at, negated.end)
        following = self._skip(_BLANKS, first.end)
        if re.fullmatch("-[a-zA-Z]", first.text):
            operand = self._nonempty(following)
            return Test(first.text, operand).spanning(at, operand.end)
        if not (operator := _BINARY_TEST.match(self.text, following)):
            return Test("-n", first).spanning(at, first.end)
        ends = " \t\n;&<>" + ("" if operator[0] == "=~" else "|")
        second = self.bracketed(self._skip(_BLANKS, operator.end()), ends)
        return Test(operator[0], first, second).spanning(at, second.end)

    def _argument(self, command: Command, at: int) -> int:
        first = command.words[0] if command.words else None
        assigns = first is None or (isinstance(first, Word) and first.text in DECLARATIONS)
        node: Word | Assignment
        if assigns and (found := _ASSIGNMENT.match(self.text, at)):
            node = self._assignment(found)
            if first is None:
                command.assignments.append(node)
                return node.end
        else:
            node = self._nonempty(at)
        command.words.append(node)
        return node.end

    def _assignment(self, found: re.Match[str]) -> Assignment:
        keyed, at = found[2] is not None, found.end()
        value: Word | list[Word]
        if keyed and re.search(r"\$\(|`|\+\+|--", found[2]):
            raise Unreadable(at, "a subscript with side effects is not supported")
        if self.text.startswith("(", at):
            value, at = [], at + 1
            while not self.text.startswith(")", at := self._skip(_BLANK_LINES, at)):
                key = _ITEM_KEY.match(self.text, at)
                keyed = keyed or key is not None
                value.append(self.word(key.end()) if key else self._nonempty(at))
                at = value[-1].end
            at += 1
        else:
            value = self.word(at)
            at = value.end
        assignment = Assignment(found[1], value, append=bool(found[3]), keyed=keyed)
        assignment.spanning(found.start(), at)
        return assignment

    def _nonempty(self, at: int) -> Word:
        word = self.word(at)
        if not word.text or word.text.startswith("#"):
            raise Unreadable(at)
        return word

    def _skip(self, blanks: re.Pattern[str], at: int) -> int:
        return found.end() if (found := blanks.match(self.text, at)) else at
