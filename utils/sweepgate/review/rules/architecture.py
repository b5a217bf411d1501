"""Check 8: no override makes the model compute less than its checkpoint says."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from sweepgate.findings import Location, error, human
from sweepgate.review.checks import Evidence, Passed
from sweepgate.review.files import ChangedFile, code_lines, is_diff, is_shell
from sweepgate.review.patches import listing
from sweepgate.review.scope import Scope
from sweepgate.review.writes import PYTHON_WRITE, Kind, writes_in

_MENTIONS = ("hf-overrides", "hf_overrides", "HF_OVERRIDES", "override-args", "override_args", "config.json")
_FLAG = re.compile(
    r"--(?:hf[-_]overrides|json[-_]model[-_]override[-_]args)(?=[\s=.\\]|$)"
    r"|(?<![\w-])(?:hf[-_]overrides|json[-_]model[-_]override[-_]args)[\"']?:"
    r"|(?<=[\"' ])HF_OVERRIDES=(?=\W*\{)"
)
_PAIR = re.compile(r"\b(\w+)\\*[\"']?\]?\s*[:=]\s*\\*[\"']?(?![\s=]|\\*[\"']?\{)([^\s,}\"'\\]*)")
_ASSIGNED_KEY = re.compile(r"(?:\[[\"']|\s\.)(\w+)(?:[\"']\])?\s*=(?!=)\s*(\S*)|\"(\w+)\": *([^\s,/}]*)")
_CONFIG_JSON = re.compile(r"(?<![\w-])config\.json")
_FIX = "Remove the override: only optimisations that keep the model's computation are allowed."


class Override(NamedTuple):
    line: int
    values: dict[str, str]  # flattened; empty if they cannot be resolved


def check(scope: Scope) -> Iterator[Evidence]:
    yield from scope.each(scope.files, _judge_file)
    if scope.touches_scripts or scope.entries:
        yield Passed("No added line overrides the model's architecture.")


def _judge_file(scope: Scope, file: ChangedFile) -> Iterator[Evidence]:
    if is_diff(file.path) or not any(word in file.text for word in _MENTIONS):
        return
    old = [override.values for override in _overrides(file.path, file.old_text)]
    for override in _overrides(file.path, file.text):
        if override.values in old:
            old.remove(override.values)
        else:
            yield from _judge(scope, override.values, Location(file.path, override.line))


def _judge(scope: Scope, values: dict[str, str], at: Location) -> Iterator[Evidence]:
    policy, ask = scope.settings.overrides, "Show in the sign-off that the model's computation is unchanged."
    rest, frequency = dict(values), values.get("index_topk_freq", "")
    cached = values.get("use_index_cache", "").lower()
    if cached == "false" or (frequency.isdigit() and (cached == "true" or int(frequency) <= 1)):
        rest = {
            key: value for key, value in rest.items() if key not in ("index_topk_freq", "use_index_cache")
        }
        if cached == "true" and int(frequency) > 1:
            message = (
                f"`index_topk_freq: {frequency}` with `use_index_cache` skips the indexer in most layers."
            )
            yield error("architecture", message, at, fix=_FIX)
    if not values:
        yield human("architecture", "The model's config is overridden with unknown values.", at, fix=ask)
    for key, value in rest.items():
        if any(fnmatchcase(key, pattern) for pattern in policy.cutting):
            yield error("architecture", f"`{key}: {value}` changes the model's size.", at, fix=_FIX)
        elif not any(fnmatchcase(key, pattern) for pattern in policy.harmless):
            yield human("architecture", f"The model's `{key}` is overridden with `{value}`.", at, fix=ask)


def _overrides(path: str, text: str) -> Iterator[Override]:
    lines = text.split("\n")
    for number, code in code_lines(text):
        flag = _FLAG.search(code.partition(" # ")[0])
        if flag and not re.match(r"echo|print", code):
            value = _value(code[flag.end() :], lines, number, flag[0].endswith(":"))
            yield from _resolved(path, text, number, value)
    if is_shell(path) and _CONFIG_JSON.search(text):
        for write in writes_in(listing(path, text)):
            if write.kind is not Kind.INSTALL and _CONFIG_JSON.search(write.target):
                yield Override(write.statement.line, _edited_keys(write.content))
    elif path.endswith(".py") and _CONFIG_JSON.search(text) and PYTHON_WRITE.search(text):
        yield Override(text.count("\n", 0, text.index("config.json")) + 1, _edited_keys(text))


def _value(rest: str, lines: list[str], number: int, in_yaml: bool) -> str:
    """What follows the flag: the rest of its line, and the lines that the value runs on to."""
    if dotted := re.match(r"\.(?:\w+\.)*(\w+)[ =]+(\S+)", rest):
        return f"{dotted[1]}: {dotted[2]}"
    indent = len(lines[number - 1]) - len(lines[number - 1].lstrip())
    for line in lines[number : number + 50]:
        nested = len(line) - len(line.lstrip()) > indent
        if not (nested if in_yaml else not rest.strip(" \\") or rest.count("{") > rest.count("}")):
            break
        rest += f"\n{line}"
    return re.split(r"\s--[a-z]", rest)[0]


def _resolved(path: str, text: str, number: int, value: str) -> Iterator[Override]:
    if "$" in value and is_shell(path):
        value = listing(path, text).origin(value, number)
    values = dict(_PAIR.findall(re.sub(r"\$\{\w+:?[-=]", "", value)))
    if values or "$" in value:
        yield Override(number, values)


def _edited_keys(code: str) -> dict[str, str]:
    return {found[0] or found[2]: found[1] or found[3] for found in _ASSIGNED_KEY.findall(code)}
