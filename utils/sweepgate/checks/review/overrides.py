"""Finds where a file overrides a model's config, by a flag or by an edit of `config.json`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sweepgate.checks.review.patches import cached_listing
from sweepgate.checks.review.writes import PYTHON_WRITE, WriteKind, writes_in
from sweepgate.execution.source_text import code_lines, is_shell

MENTION = re.compile(r"hf[-_]overrides|HF_OVERRIDES|override[-_]args|config\.json")

_NAME = r"(?:hf[-_]overrides|json[-_]model[-_]override[-_]args)"
_FLAG = re.compile(
    rf"--{_NAME}(?:[\"'],?)?(?=[\s=\\]|$)|(?<![\w-]){_NAME}[\"']?:|(?<=[\"' ])HF_OVERRIDES=(?=\W*\{{)"
)
_DOTTED_FLAG = re.compile(rf"--{_NAME}\.([\w.]+)[ =]+[\"']?([^\s\"']+)")
_QUOTE = r"\\*[\"']?"
_PAIR_OR_END = re.compile(rf"\b(\w+){_QUOTE}\]?\s*[:=]\s*{_QUOTE}(?![\s=])(\{{|[^\s,}}\"'\\]*)|\}}")
_ASSIGNED_KEY = re.compile(r"(?:\[[\"']|\s\.)(\w+)(?:[\"']\])?\s*=(?!=)\s*(\S*)|\"(\w+)\": *([^\s,/}]+)")
_CONFIG_JSON = re.compile(r"(?<![\w-])config\.json")
_LONGEST_VALUE = 50  # lines

Values = dict[tuple[str, ...], str]  # by the keys that lead to each


class ModelOverride(NamedTuple):
    line: int
    values: Values  # empty if they cannot be resolved


def overrides_in(path: str, text: str) -> Iterator[ModelOverride]:
    yield from _flags(path, text)
    if not _CONFIG_JSON.search(text):
        return
    if is_shell(path):
        for write in writes_in(cached_listing(path, text)):
            if write.kind is not WriteKind.INSTALL and _CONFIG_JSON.search(write.target):
                yield ModelOverride(write.statement.line, _edited_keys(write.content))
    elif path.endswith(".py") and PYTHON_WRITE.search(text):
        yield ModelOverride(text.count("\n", 0, text.index("config.json")) + 1, _edited_keys(text))


def _flags(path: str, text: str) -> Iterator[ModelOverride]:
    lines, dotted = text.split("\n"), []
    for number, line in code_lines(text):
        code = "" if re.match("echo|print", line) else line.partition(" # ")[0]
        dotted += [(number, tuple(keys.split(".")), value) for keys, value in _DOTTED_FLAG.findall(code)]
        if flag := _FLAG.search(code):
            argument = _argument(code[flag.end() :], lines, number, in_yaml=flag[0].endswith(":"))
            values = _script_values(path, text, number, argument) if is_shell(path) else _flattened(argument)
            if values or "$" in argument:
                yield ModelOverride(number, values)
    if dotted:  # one flag for each key
        yield ModelOverride(dotted[0][0], {keys: value for _, keys, value in dotted})


def _argument(rest: str, lines: list[str], number: int, *, in_yaml: bool) -> str:
    """What follows the flag: the rest of its line, and the lines that the value runs on to."""
    indent = len(lines[number - 1]) - len(lines[number - 1].lstrip())
    for line in lines[number : number + _LONGEST_VALUE]:
        nested = len(line) - len(line.lstrip()) > indent
        if not (nested if in_yaml else not rest.strip(" \\") or rest.count("{") > rest.count("}")):
            break
        rest += f"\n{line}"
    return re.split(r"\s--?[a-z]", rest)[0]


def _script_values(path: str, text: str, number: int, argument: str) -> Values:
    """The JSON may be in a variable, and so may a value in it."""
    if "$" not in argument:
        return _flattened(argument)
    script = cached_listing(path, text)
    values = _flattened(script.origin(argument, number))
    for keys, value in values.items():
        assigned = {_expanded(part).strip("\"'") for part in script.origin(value, number).split("\n")[1:]}
        if re.fullmatch(r"\$\w+", value) and len(assigned) == 1:
            values[keys] = assigned.pop()
    return values


def _flattened(json: str) -> Values:
    """Read by pattern, as a parser would stop at the first escape or variable."""
    values: Values = {}
    outer: list[str] = []
    for key, value in _PAIR_OR_END.findall(_expanded(json)):
        if not key:
            del outer[-1:]
        elif value == "{":
            outer.append(key)
        else:
            values[*outer, key] = value
    return values


def _expanded(text: str) -> str:
    """`${A:-4}` as its default, and `${A}` without the braces."""
    return re.sub(r"\$\{(\w+)(?::?[-=]((?:[^{}]|\{[^{}]*\})*))?\}", lambda m: m[2] or f"${m[1]}", text)


def _edited_keys(code: str) -> Values:
    return {(found[0] or found[2],): found[1] or found[3] for found in _ASSIGNED_KEY.findall(code)}
