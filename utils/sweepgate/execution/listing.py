"""A script's commands as they are written, and where their variables come from.

A resolved job says what one job runs. An engine patch counts in any branch, and its target is often computed
by a command, so a listing follows the text of assignments and not their values.
"""

import re
from collections import defaultdict
from itertools import chain
from typing import NamedTuple

from sweepgate.execution.shell import syntax
from sweepgate.execution.shell.script import Script, inline_script, script_file
from sweepgate.execution.shell.syntax import Assignment, Command, Node, Unreadable, Word

_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*|[1-9@*])")
_SUBSTITUTED = re.compile(r"\$\(\s*(\w+)")
_SHELL_CODE = re.compile(r"\b(?:ba)?sh -\w*c$|\beval$")
_MOST_NESTING = 4


class Statement(NamedTuple):
    line: int
    words: list[str]  # without their outer quotes
    outputs: list[str]  # the files it is redirected to
    stdin: str  # a here-document, or the name of a file
    settings: str  # the `NAME=value` words before it
    function: str  # the one it stands in, if any
    folder: str  # the argument of the last `cd`

    @property
    def text(self) -> str:
        return " ".join((self.settings, *self.words, *self.outputs, self.stdin))


class _Source(NamedTuple):
    line: int
    function: str
    text: str


class Listing:
    def __init__(self, path: str, text: str) -> None:
        self.statements: list[Statement] = []
        self.unreadable: list[int] = []  # lines
        self._assigned: dict[str, list[_Source]] = defaultdict(list)
        self._folders, self._nesting = [""], 0  # each `cd` so far
        self._read(script_file(path, text.encode()), "")
        self._calls: dict[str, list[Statement]] = defaultdict(list)  # by the command's name
        self._bodies: dict[str, list[_Source]] = defaultdict(list)  # by function
        for found in filter(lambda statement: statement.words, self.statements):
            self._calls[found.words[0]].append(found)
            self._bodies[found.function].append(_Source(found.line, found.function, found.text))

    def origin(self, text: str, line: int, function: str = "") -> str:
        """The text, then what its variables are given and the functions in its `$(...)` do, and so on."""
        parts, seen = [(text, line, function)], set()
        for part, used_at, used_in in parts:
            sources = [self._sources(name, used_at, used_in) for name in _VARIABLE.findall(part)]
            bodies = [self._bodies.get(name, []) for name in _SUBSTITUTED.findall(part)]
            for found in chain(*sources, *bodies):
                if found not in seen:
                    seen.add(found)
                    parts.append((found.text, found.line, found.function))
        return "\n".join(part for part, _, _ in parts)

    def _sources(self, name: str, line: int, function: str) -> list[_Source]:
        if not name.isidentifier():
            chosen = slice(int(name), int(name) + 1) if name.isdigit() else slice(1, None)
            calls = self._calls.get(function, [])
            return [_Source(call.line, call.function, " ".join(call.words[chosen])) for call in calls]
        known = self._assigned.get(name, [])
        return [found for found in known if found.function == function and found.line <= line] or known

    def _read(self, script: Script, function: str) -> None:
        try:
            self._visit(script, script.body, function)
        except (Unreadable, RecursionError) as fault:
            self.unreadable.append(script.line(getattr(fault, "offset", 0)))

    def _visit(self, script: Script, node: Node, function: str) -> None:
        folders = self._folders
        if isinstance(node, Command):
            self._command(script, node, function)
        elif isinstance(node, syntax.For):
            self._define(script, node.name, node.words, node.start, function)
        elif isinstance(node, syntax.Function):
            function = node.name
        try:
            inner = syntax.children(node)
        except Unreadable as fault:
            self.unreadable.append(script.line(fault.offset))
            inner = []
        for child in inner:
            self._visit(script, child, function)
        if isinstance(node, syntax.Subshell | syntax.Function):
            self._folders = folders

    def _command(self, script: Script, node: Command, function: str) -> None:
        plain = [word for word in node.words if isinstance(word, Word)]
        inner = list(plain)
        for assignment in (*node.assignments, *(w for w in node.words if isinstance(w, Assignment))):
            values = assignment.value if isinstance(assignment.value, list) else [assignment.value]
            self._define(script, assignment.name, values, assignment.start, function)
            inner += values
        for part in (part for word in inner for part in word.parts):
            if isinstance(part, syntax.Substitution):
                self._visit(script, syntax.Subshell(part.body), function)
        words = [_unquoted(word.text) for word in plain]
        outputs = [_unquoted(r.target.text) for r in node.redirects if ">" in r.operator]
        stdin = "".join(_unquoted(r.target.text) for r in node.redirects if r.operator[0] == "<")
        settings = " ".join(script.text[item.start : item.end] for item in node.assignments)
        line = script.line(node.start)
        self.statements.append(Statement(line, words, outputs, stdin, settings, function, self._folders[-1]))
        self._change_folder(words)
        self._embedded_code(script, plain, self.statements[-1])

    def _change_folder(self, words: list[str]) -> None:
        if words in (["cd", "-"], ["popd"]):
            self._folders = self._folders[:-1] or [""]
        elif words[:1] in (["cd"], ["pushd"]) and len(words) > 1:
            folder = words[-1] if words[-1][:1] in ("/", "$") else f"{self._folders[-1]}/{words[-1]}"
            self._folders = [*self._folders, folder]

    def _embedded_code(self, script: Script, plain: list[Word], statement: Statement) -> None:
        """Shell code in a string, or in a here-document that is run or saved as a script."""
        words, code = statement.words, []
        for index in range(1, len(words)):
            generated = words[index].startswith("$(")  # what a command prints is not written here
            if not generated and _SHELL_CODE.search(" ".join(words[max(index - 2, 0) : index])):
                code.append((words[index], script.at(plain[index].start)))
        runs_stdin = words[-1:] in (["bash"], ["sh"], ["-s"])
        if "\n" in statement.stdin and (runs_stdin or any(o.endswith(".sh") for o in statement.outputs)):
            code.append((statement.stdin, script.at(0)._replace(line=statement.line + 1)))
        self._nesting += 1
        for text, at in code if self._nesting <= _MOST_NESTING else ():
            self._read(inline_script(re.sub(r'\\([$"`])', r"\1", text), at), statement.function)
        self._nesting -= 1

    def _define(self, script: Script, name: str, words: list[Word], offset: int, function: str) -> None:
        text = " ".join(word.text for word in words)
        self._assigned[name].append(_Source(script.line(offset), function, text))


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'" else word
