"""Works out what a short Python program prints, as scripts use one to turn a YAML file into variables.

Nothing is run. Only plain look-ups and text are understood, and any other value is unknown text.
"""

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from sweepgate.core.errors import BadFile
from sweepgate.core.yaml import parse_yaml
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.files import Files
from sweepgate.execution.shell.state import ShellState
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import HOLE, UNKNOWN, Value, one, only

_METHODS: dict[type, tuple[str, ...]] = {str: ("strip", "lower", "split", "replace"), dict: ("get",)}
_MOST_STEPS = 5000
_LONGEST_TEXT = 2000

Names = dict[str, Any]


class _UnknownValue(Exception):
    """One value cannot be worked out."""


class _UnknownOutput(Exception):
    """Which lines the program prints cannot be worked out."""


class _Returned(Exception):
    """A function has ended, with its value as the argument."""


def python_output(shell: Shell, call: TracedCall, state: ShellState) -> Value:
    """Of `python -c CODE`, or of code in a here-document. Unknown for any other command."""
    options = [word.only for word in call.words[1:]]
    given = call.stdin if options in ([], ["-"]) else call.words[2].values if options[:-1] == ["-c"] else None
    if not (
        shell.focus and shell.focus.to_nodes and call.name.startswith("python") and given and only(given)
    ):
        return UNKNOWN
    return _output(min(given), shell.files, state.get("PWD").values)


@lru_cache(maxsize=256)
def _output(code: str, files: Files, folders: Value) -> Value:
    def load(name: str) -> Any:
        (path,) = set(files.find_from(name, folders))
        return parse_yaml(files.revision.search_text(path), path).data

    program = _Program(load)
    with suppress(SyntaxError, ValueError, _UnknownValue, _UnknownOutput, _Returned):
        program.run(ast.parse(code).body, program.globals)
        return one("".join(program.lines))
    return UNKNOWN


class _Program:
    def __init__(self, load: Callable[[str], Any]) -> None:
        self.globals: Names = {}
        self.lines: list[str] = []
        self._functions: dict[str, Callable[..., Any]] = {"open": str, "yaml.safe_load": load, "str": _text}
        self._steps = 0

    def run(self, body: list[ast.stmt], names: Names) -> None:
        for statement in body:
            match statement:
                case ast.Import() | ast.Expr(ast.Constant()):
                    pass
                case ast.Assign([target], value):
                    self._assign(target, value, names)
                case ast.With([ast.withitem(value, ast.Name() as target)]):
                    self._assign(target, value, names)
                    self.run(statement.body, names)
                case ast.If(test):
                    self.run(statement.body if self._known(test, names) else statement.orelse, names)
                case ast.FunctionDef(name) if not any(map(_prints, ast.walk(statement))):
                    self._functions[name] = self._function(statement)
                case ast.Return(value) if value:
                    raise _Returned(self._value(value, names))
                case ast.Expr(ast.Call(ast.Name("print"), [line], [])):
                    self.lines.append(_text(self._value(line, names)) + "\n")
                case _:
                    raise _UnknownOutput

    def _assign(self, target: ast.expr, value: ast.expr, names: Names) -> None:
        """A name whose value is unknown is left out."""
        several = target.elts if isinstance(target, ast.Tuple) else None
        targets = [ast.unparse(each) for each in several or [target]]
        if not all(map(str.isidentifier, targets)):
            raise _UnknownOutput
        try:
            found = self._value(value, names)
            names.update(zip(targets, found if several else [found], strict=True))
        except (_UnknownValue, ValueError, TypeError):
            for name in targets:
                names.pop(name, None)

    def _function(self, definition: ast.FunctionDef) -> Callable[..., Any]:
        def call(*values: Any) -> Any:
            given = dict(zip((argument.arg for argument in definition.args.args), values, strict=True))
            try:
                with suppress(_UnknownOutput):  # it prints nothing, so only its value is lost
                    self.run(definition.body, self.globals | given)
            except _Returned as returned:
                return returned.args[0]
            raise _UnknownValue

        return call

    def _value(self, node: ast.expr, names: Names) -> Any:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _UnknownOutput
        try:
            value = self._plain(node, names)
        except (LookupError, TypeError, ValueError, BadFile) as fault:
            raise _UnknownValue from fault
        if isinstance(value, str) and len(value) > _LONGEST_TEXT:
            raise _UnknownValue
        return value

    def _known(self, node: ast.expr, names: Names) -> Any:
        if isinstance(value := self._value(node, names), str) and HOLE in value:
            raise _UnknownValue  # such text can only be printed
        return value

    def _plain(self, node: ast.expr, names: Names) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return names[name]
            case ast.Dict([]):
                return {}
            case ast.JoinedStr(parts):
                return "".join(self._value(part, names) for part in parts)
            case ast.FormattedValue(inner, -1, None):
                with suppress(_UnknownValue):
                    return _text(self._known(inner, names))
                return HOLE
        return self._computed(node, partial(self._known, names=names))

    def _computed(self, node: ast.expr, of: Callable[[ast.expr], Any]) -> Any:
        match node:
            case ast.Tuple(items):
                return tuple(map(of, items))
            case ast.IfExp(test, body, orelse):
                return of(body if of(test) else orelse)
            case ast.Subscript(whole, key):
                return of(whole)[of(key)]
            case ast.Compare(part, [ast.In() | ast.NotIn() as operator], [whole]):
                return (of(part) in of(whole)) == isinstance(operator, ast.In)
            case ast.Call(function, arguments, []) if ast.unparse(function) in self._functions:
                return self._functions[ast.unparse(function)](*map(of, arguments))
            case ast.Call(ast.Attribute(owner, method), arguments, []):
                if method in _METHODS[type(held := of(owner))]:
                    return getattr(held, method)(*map(of, arguments))
                if not isinstance(held, str):  # it may change the mapping
                    raise _UnknownOutput
        raise _UnknownOutput if any(map(_prints, ast.walk(node))) else _UnknownValue


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float | None):
        raise _UnknownValue
    return str(value)


def _prints(node: ast.AST) -> bool:
    code = ast.unparse(node) if isinstance(node, ast.Call) else ""
    return code.startswith(("print(", "sys.stdout")) and "file=sys.stderr" not in code
