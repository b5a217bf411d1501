"""Builds the typed tree from tree-sitter's. What the grammar misreads raises `Unreadable`."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import TYPE_CHECKING

from sweepgate.execution.shell import syntax
from sweepgate.execution.shell.parsing.grammar import Link, Operator, combine, field, here_document_span
from sweepgate.execution.shell.parsing.simple import SimpleReader
from sweepgate.execution.shell.syntax import Block, Node, Text, Unreadable, Word

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tree_sitter import Node as Raw

_SIMPLE = ("command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments")
_CHAINS = ("list", "pipeline", "redirected_statement", "negated_command")
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_SUBSTITUTIONS = ("command_substitution", "process_substitution")


class TreeBuilder:
    def __init__(self, text: str, root: Raw) -> None:
        self._text, self._root = text, root
        self._reader = SimpleReader(text, self._substitution)

    def block(self, nodes: Sequence[Raw], start: int = 0, end: int = 0) -> Block:
        block = Block(lambda: self._statements(nodes))
        block.spanning(start, end)
        return block

    def _body(self, nodes: Sequence[Raw], start: int = 0, end: int = 0) -> Block:
        """A block that bash, unlike the grammar, does not allow to be empty."""
        if not any(node.is_named and node.type != "comment" for node in nodes):
            raise Unreadable(nodes[0].start_byte, "bash allows no empty block here")
        return self.block(nodes, start, end)

    def _statements(self, nodes: Sequence[Raw]) -> list[Node]:
        statements: list[Node] = []
        for raw in nodes:
            if raw.type == "&" and statements:
                statements[-1] = syntax.Background(statements[-1]).spanning(
                    statements[-1].start, raw.end_byte
                )
            elif raw.is_named and raw.type != "comment":
                statements.append(self._statement(raw))
        for earlier, later in pairwise(statements):
            between = self._text[earlier.end - 1 : later.start].replace("\\\n", "")
            if not re.search("[;&\n]", between):
                raise Unreadable(later.start)
        return statements

    def _statement(self, raw: Raw) -> Node:
        kind, start, end = raw.type, raw.start_byte, raw.end_byte
        if kind in _CHAINS:
            return combine(self._chain(raw.children))
        if self._text.startswith("[[", start) and kind == "test_command":
            return self._exactly(self._reader.conditional(start), end)
        if self._text.startswith("((", start):
            expression = self._reader.bracketed(start + 2, "", quoted=True)
            calculation = syntax.Calculation(expression)
            return self._exactly(calculation.spanning(start, self._reader.past("))", expression.end)), end)
        if kind in _SIMPLE or kind in ("test_command", "file_redirect"):
            return self._reader.command(start, end).spanning(start, end)
        return self._compound(raw).spanning(start, end)

    def _compound(self, raw: Raw) -> Node:
        match raw.type:
            case "compound_statement":
                return self._body(raw.children)
            case "subshell":
                return syntax.Subshell(self._body(raw.children))
            case "if_statement":
                return self._if(raw)
            case "case_statement":
                items = [self._case_item(item) for item in raw.children if item.type == "case_item"]
                return syntax.Case(self._reader.word(field(raw, "value").start_byte), items)
            case "function_definition":
                return self._function(raw)
            case "for_statement" | "c_style_for_statement" | "while_statement":
                return self._loop(raw)
        raise Unreadable(raw.start_byte)

    def _chain(self, nodes: Sequence[Raw]) -> list[Link]:
        """Commands and the operators between them. The grammar groups them wrongly around redirections."""
        links: list[Link] = []
        for child in nodes:
            if child.type in _CHAINS:
                links += self._chain(child.children)
            elif child.type.endswith("_redirect"):
                links = links or [syntax.Command().spanning(child.start_byte, child.end_byte)]
                links[-1:] = self._redirect(links[-1], child)
            elif child.type != "comment":
                links.append(
                    self._statement(child) if child.is_named else Operator(child.type, child.start_byte)
                )
        return links

    def _redirect(self, target: Link, raw: Raw) -> list[Link]:
        if isinstance(target, Operator):
            raise Unreadable(raw.start_byte)
        command = target if isinstance(target, syntax.Command) else syntax.Command()
        rest: list[Link] = []
        if raw.type == "heredoc_redirect":
            rest = self._here_document(command, raw)
        else:
            self._reader.command(raw.start_byte, raw.end_byte, command)
        if command is not target and (command.words or command.assignments):
            raise Unreadable(raw.start_byte)
        node = command if command is target else syntax.Redirected(target, command.redirects)
        return [node.spanning(target.start, raw.end_byte), *rest]

    def _here_document(self, command: syntax.Command, raw: Raw) -> list[Link]:
        line = [
            child for child in raw.children if child.type not in ("heredoc_body", "heredoc_end", "comment")
        ]
        split = next((i for i, child in enumerate(line) if child.type in ("pipeline", "&&", "||")), len(line))
        known = len(command.redirects)
        self._reader.command(raw.start_byte, line[split - 1].end_byte, command)
        descriptor, operator, marker = command.redirects[known]
        start, end = here_document_span(self._text, raw)
        if re.search(r"""['"\\]""", marker.text):
            body = Word(self._text[start:end], [Text(self._text[start:end], quoted=True)], start)
        else:
            body = self._reader.word(start, "", quoted=True, limit=end)
        command.redirects[known] = syntax.Redirect(descriptor, operator, body)
        return self._chain(line[split:])

    def _if(self, raw: Raw) -> Node:
        later = [child for child in raw.children if child.type in ("elif_clause", "else_clause", "fi")]
        groups = [[child for child in raw.children if child.start_byte < later[0].start_byte]]
        groups += [clause.children for clause in later[:-1]]
        clauses = []
        for nodes, following in zip(groups, later, strict=True):
            then = next((index for index, node in enumerate(nodes) if node.type == "then"), 0)
            condition = self.block(nodes[:then]) if then else None
            body = self._body(nodes[then:], nodes[then].end_byte, following.start_byte)
            clauses.append(syntax.Clause(condition, body, nodes[0].start_byte, following.start_byte))
        return syntax.If(clauses)

    def _case_item(self, raw: Raw) -> syntax.CaseItem:
        nodes = raw.children
        closer = next(index for index, node in enumerate(nodes) if node.type == ")")
        terminator = nodes[-1].type if nodes[-1].type in (";&", ";;&") else ";;"
        patterns = self._reader.patterns(raw.start_byte)
        return syntax.CaseItem(patterns, self.block(nodes[closer:]), terminator, raw.start_byte, raw.end_byte)

    def _function(self, raw: Raw) -> Node:
        links: list[Link] = [self._statement(field(raw, "body"))]
        for redirect in raw.children_by_field_name("redirect"):
            links[-1:] = self._redirect(links[-1], redirect)
        return syntax.Function(self._reader.word(field(raw, "name").start_byte).text, combine(links))

    def _loop(self, raw: Raw) -> Node:
        nodes, inside = raw.children, field(raw, "body")
        body = self._body(inside.children)
        if raw.type == "while_statement":
            return syntax.While(self.block(nodes[:-1]), body, until=nodes[0].type == "until")
        if raw.type == "c_style_for_statement":
            header = self._reader.bracketed(nodes[1].end_byte, "", quoted=True)
            return syntax.While(syntax.Calculation(header).spanning(header.start, header.start), body)
        if nodes[0].type == "select":
            raise Unreadable(raw.start_byte, "`select` is not supported")
        values = raw.children_by_field_name("value")
        words = [Word("", [syntax.Parameter("@", quoted=True)], raw.start_byte)]
        if values:
            words = self._reader.words(values[0].start_byte, values[-1].end_byte)
        return syntax.For(self._reader.word(field(raw, "variable").start_byte).text, words, body)

    def _substitution(self, offset: int) -> Block:
        if self._text[offset] == "`":
            return self._backquoted(offset)
        raw = self._root.descendant_for_byte_range(offset, offset + 1)
        while raw is not None and raw.type not in _SUBSTITUTIONS:
            raw = raw.parent
        # Inside a string the grammar starts a substitution at the blanks before it.
        if raw is None or self._text[raw.start_byte : offset].replace("\\\n", "").strip():
            raise Unreadable(offset)
        return self.block(raw.children, offset, raw.end_byte)

    def _backquoted(self, offset: int) -> Block:
        """As an `eval`, for bash too reads the text only when it runs, and the grammar misses some."""
        if not (found := _BACKQUOTED.match(self._text, offset)):
            raise Unreadable(offset)
        code = Word(found[0], [Text(re.sub(r"\\([$`\\])", r"\1", found[1]), quoted=True)], offset)
        command = syntax.Command(words=[Word("eval", [Text("eval", quoted=False)], offset), code])
        block = Block(lambda: [command.spanning(offset, found.end())])
        block.spanning(offset, found.end())
        return block

    def _exactly(self, node: Node, end: int) -> Node:
        if node.end != end:
            raise Unreadable(node.start)
        return node
