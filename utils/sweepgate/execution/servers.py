"""The options with which a recipe or a script starts its servers, in one spelling."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from posixpath import basename
from typing import NamedTuple

from sweepgate.core.findings import Location
from sweepgate.execution.recipes import Recipe
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import UNSET, Field, is_known, one

SPECULATIVE = "speculative_config"
# A command that starts an inference engine, and how the variables that configure one begin.
SERVER = re.compile(
    r"\b(?:vllm|sglang) serve\b|sglang\.launch_server|trtllm-serve|\b(?:atom|vllm)\.entrypoints"
    r"|-m dynamo\.(?:vllm|sglang|trtllm)"
)
ENGINE_PREFIXES = ("SGLANG_", "TLLM_", "DYN_", "AIPERF_")

_NOT_SERVERS = frozenset({"echo", "printf", "grep", "pkill", "pgrep", "cat", "write_command", "dump_cmd"})
_JSON_PAIR = re.compile(r"\\*[\"'](\w+)\\*[\"']\s*:\s*\\*[\"']?([^\"'\\,}]*)")
_YAML_BLOCK = re.compile(rf"(?m)^( *){SPECULATIVE}: *(.*(?:\n\1 +.*|\n(?=\n))*)")
_YAML_PAIR = re.compile(r"(\w+): *[\"']?([^\s\"',}]+)")
_TOKEN = re.compile(r"'[^']*'|\"(?:\\.|[^\"\\])*\"|\{[^{}]*\}|[^\s\\]+")
_SETTING = re.compile(r"(--[\w.-]+|[A-Z][A-Z\d_]*)=(.*)", re.DOTALL)
_ROLES = ("prefill", "decode", "aggregated")


class Option(NamedTuple):
    values: frozenset[str]  # the alternatives; a part that is not known is a private character
    at: Location
    sure: bool = True  # False if only some branches set it

    @property
    def only(self) -> str | None:
        """Its value, if that is certain."""
        return Field(self.values, self.sure).only

    @property
    def last_name(self) -> str | None:
        """The last part of a path or name, if the alternatives that are known agree on it."""
        names = {name for text in self.values if is_known(name := basename(text.rstrip("/")))}
        return names.pop() if len(names) == 1 else None


class Server(NamedTuple):
    """Flags and variables are named in lower case with `_`; keys inside a JSON flag follow it after a dot."""

    options: dict[str, Option]
    at: Location
    prefills: bool = False
    engine: str = ""  # as the command that starts it shows

    def first(self, *names: str) -> Option | None:
        return next((self.options[name] for name in map(plain_name, names) if name in self.options), None)


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    return SPECULATIVE if name == "-sc" else name.lstrip("-").lower().replace("-", "_")


def recipe_servers(recipe: Recipe) -> list[Server]:
    """One for each role. What belongs to no role, such as the frontend's settings, is given to all."""
    shared: dict[str, Option] = {}
    by_role: dict[str, dict[str, Option]] = {}
    for keys, value in recipe.values.items():
        names = [plain_name(str(key)) for key in keys]
        roles = (role for role in _ROLES for name in names[1:3] if name in (role, f"{role}_environment"))
        role = next(roles, None) if names[:1] == ["backend"] else None
        name = f"{SPECULATIVE}.{names[-1]}" if SPECULATIVE in names[:-1] else "".join(names[-1:])
        if value.data is not None:
            _add(by_role.setdefault(role, {}) if role else shared, name, Option(one(value.text), value.at))
    roles_or_all = by_role or {"aggregated": {}}
    return [Server(shared | options, recipe.at, role == "prefill") for role, options in roles_or_all.items()]


def script_servers(calls: list[TracedCall]) -> list[Server]:
    """One for each command that starts an engine. YAML that the script writes counts for all of them."""
    written = dict(option for call in calls for option in _written_options(call))
    servers = []
    for call in calls:
        # A function that was entered may add to the command, so the call inside it counts instead.
        if call.entered or call.name in _NOT_SERVERS:
            continue
        if command := SERVER.search(" ".join(call.texts)):
            options = written | dict(_variables(call))
            for name, option in _flags(call):
                _add(options, name, option)
            mode = options.get("disaggregation_mode")
            engine = "".join(re.findall("vllm|sglang|atom|trt", command[0])[:1])
            servers.append(
                Server(
                    options, call.words[0].at or call.at, mode is not None and mode.only == "prefill", engine
                )
            )
    return servers


def _add(options: dict[str, Option], name: str, option: Option) -> None:
    options[name] = option
    if name == SPECULATIVE:
        options.update(_inner_options(option, _JSON_PAIR))


def _inner_options(option: Option, pair: re.Pattern[str]) -> Iterator[tuple[str, Option]]:
    """Read by pattern, as a parser would stop at the first value that is not known."""
    alternatives = [dict(pair.findall(text)) for text in option.values]
    for key in {key for pairs in alternatives for key in pairs}:
        values = [pairs[key].strip() for pairs in alternatives if key in pairs]
        sure = option.sure and len(values) == len(alternatives)
        yield f"{SPECULATIVE}.{key}", Option(frozenset(values), option.at, sure)


def _written_options(call: TracedCall) -> Iterator[tuple[str, Option]]:
    printed = (word.values for word in call.words[1:] if call.outputs and call.name in ("echo", "printf"))
    for texts in (call.stdin or (), *printed):
        blocks = [_YAML_BLOCK.search(text.replace("\\n", "\n")) for text in texts]
        if found := frozenset(block[2] for block in blocks if block):
            yield from _inner_options(Option(found, call.at, call.certain and all(blocks)), _YAML_PAIR)


def _variables(call: TracedCall) -> Iterator[tuple[str, Option]]:
    for name, variable in call.variables.items():
        # After an undecided branch, a variable that one side exports is marked as not exported.
        values = variable.values - {UNSET}
        reaches = values and (variable.exported or UNSET in variable.values)
        if reaches and variable.at and name.startswith(ENGINE_PREFIXES):
            yield plain_name(name), Option(values, variable.at, UNSET not in variable.values)


def _flags(call: TracedCall) -> Iterator[tuple[str, Option]]:
    words = [part for word in call.words for part in _split(word)]
    for word, following in zip(words, [*words[1:], Field(one(""))], strict=True):
        at = word.at or call.at
        for text in sorted(word.values):
            sure = word.sure and len(word.values) == 1
            if setting := _SETTING.fullmatch(text):
                yield plain_name(setting[1]), Option(one(setting[2]), at, sure)
            elif text.startswith("--") or text == "-sc":
                yield plain_name(text), Option(following.values, at, sure)


def _split(word: Field) -> Iterable[Field]:
    """A whole command in one string, as `bash -c` takes it, is cut into its words."""
    if not any(SERVER.search(text) for text in word.values):
        return [word]
    alternatives = [[token.strip("'\"") for token in _TOKEN.findall(text)] for text in sorted(word.values)]
    return [
        Field(one(token), word.sure and all(token in other for other in alternatives), word.at)
        for tokens in alternatives
        for token in tokens
    ]
