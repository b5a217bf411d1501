"""The options with which a recipe or a script starts its servers, in one spelling."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from posixpath import basename
from typing import NamedTuple

from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import EngineFlags, EngineSettings
from sweepgate.execution.recipes import AGGREGATED, DECODE, PREFILL, Recipe
from sweepgate.execution.shell.files import Files
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import (
    ANY_HOLE,
    HOLE,
    ROOT,
    UNSET,
    Field,
    Fields,
    Value,
    is_known,
    one,
    shown,
)
from sweepgate.plan.engine_flags import engine_of, plain_name

SPECULATIVE, CONNECTORS = "speculative_config", "kv_transfer_config"
# A command that starts an inference engine, and how the variables that configure one begin.
SERVER = re.compile(
    r"\b(?:vllm|sglang) serve\b|sglang(?:_router)?\.launch_server|trtllm-serve(?: serve\b)?"
    r"|\b(?:atom|vllm)\.entrypoints|-m dynamo\.(?:vllm|sglang|trtllm)"
)
ENGINE_PREFIXES = ("SGLANG_", "TLLM_", "DYN_", "AIPERF_")

_PRINTERS = frozenset({"echo", "printf", "cat"})
_ONLY_READ = _PRINTERS | {"grep", "ls", "head", "tail", "rm"}
_NOT_SERVERS = _ONLY_READ | {"pkill", "pgrep", "which", "type", "write_command", "dump_cmd"}
_JSON_PAIR = re.compile(r"\\*[\"'](\w+)\\*[\"']\s*:\s*\\*[\"']?([^\"'\\,}]*)")
_YAML_LINE = re.compile(r"( *)[\"']?([\w-]+)[\"']?:(?: +(.*?))?(?: +#.*)? *")
_YAML_PAIR = re.compile(r"(\w+)[\"']?: *[\"']?([^\s\"',{}]+)")
_TOKEN = re.compile(r"'[^']*'|\"(?:\\.|[^\"\\])*\"|\{[^{}]*\}|[^\s\\]+")
_SETTING = re.compile(r"(--?[a-z][\w.-]*|[A-Z][A-Z\d_]*)=(.*)", re.DOTALL)
_FLAG = re.compile(r"--?[A-Za-z][\w.-]*")
_SWITCH = re.compile(r"--(?:enable|disable|no|trust|skip|allow)[-_].*|-ep")  # flags that take no value
_ROLE_NAMES = {PREFILL: PREFILL, DECODE: DECODE, AGGREGATED: AGGREGATED, "aggregated": AGGREGATED}
# Options that hold more arguments, which are not read.
_FURTHER_ARGUMENTS = re.compile(r"^(?:(?:prefill|decode|agg|aggregated)_)?extra_args$|^override_engine_args$")
_ON = one("true")


class Option(NamedTuple):
    values: frozenset[str]  # the alternatives; a part that is not known is a private character
    at: Location
    sure: bool = True  # False if only some branches set it

    @property
    def only(self) -> str | None:
        """Its value, if that is certain."""
        return Field(self.values, self.sure).only

    @property
    def text(self) -> str:
        """For readers."""
        return field_text(Field(self.values, self.sure))

    @property
    def last_name(self) -> str | None:
        """The last part of a path or name, if the alternatives that are known agree on it."""
        names = {name for text in self.values if is_known(name := basename(text.rstrip("/")))}
        return names.pop() if len(names) == 1 else None


class Server(NamedTuple):
    """Flags and variables are named in lower case with `_`; keys inside a JSON flag follow it after a dot."""

    options: dict[str, Option]  # its arguments, its variables, and the other settings of its recipe
    at: Location
    arguments: dict[str, Option]  # what the engine itself is told, in flags or in its YAML file
    role: str = AGGREGATED
    engine: str = ""
    complete: bool = False  # nothing that is unknown could be a further argument
    words: Fields = ()  # its command, if a script starts it
    certain: bool = True  # False if a branch that cannot be decided starts it

    @property
    def prefills(self) -> bool:
        return self.role == PREFILL

    @property
    def is_resolved(self) -> bool:
        """Whether every word and every argument is known to the letter."""
        texts = [word.only for word in self.words] + [option.only for option in self.arguments.values()]
        return self.complete and None not in texts

    def first(self, *names: str) -> Option | None:
        return next((self.options[name] for name in map(plain_name, names) if name in self.options), None)


def field_text(word: Field) -> str:
    """For readers: `…` is unknown text, `{a | b}` one of several, and `[a]` perhaps absent."""
    texts = sorted(set(map(shown, word.values)))
    text = texts[0] if len(texts) == 1 else "{" + " | ".join(texts) + "}"
    return text if word.sure or text == "…" else f"[{text}]"


def recipe_servers(recipe: Recipe) -> list[Server]:
    """One for each role. What belongs to no role, such as the frontend's settings, is given to all."""
    shared: dict[str, Option] = {}
    options: dict[str, dict[str, Option]] = {}
    arguments: dict[str, dict[str, Option]] = {}
    for keys, value in recipe.values.items():
        if value.data is None or not keys:
            continue
        names, option = [plain_name(str(key)) for key in keys], Option(one(value.text), value.at)
        role, is_argument = _role_of(names)
        _add(options.setdefault(role, {}) if role else shared, _option_name(names), option)
        if role and is_argument and len(names) > 3:
            _add(arguments.setdefault(role, {}), ".".join(names[3:]), option)
    named = filter(
        None, (recipe.get(*keys) for keys in (("backend", "type"), ("engine",), ("engine", "type")))
    )
    blocks = (str(keys[1]) for keys in recipe.values if keys[:1] == ("backend",) and len(keys) > 3)
    engine = engine_of(" ".join([*(value.text for value in named), *blocks]))
    connector = {name: shared[name] for name in ("connector",) if name in shared}
    servers = []
    for role, own in (options or {AGGREGATED: {}}).items():
        given = arguments.get(role, {})
        at = min((option.at for option in given.values()), default=recipe.at)
        complete = bool(given) and not any(map(_FURTHER_ARGUMENTS.search, shared | own))
        own_engine = recipe.get("roles", role, "engine") or recipe.get("roles", role, "engine", "type")
        name = engine_of(own_engine.text) if own_engine else engine
        if name == "atom" and not given.keys() & {"tensor_parallel_size", "tp"}:
            given = given | _derived_tp(recipe, role, given)
        servers.append(Server(shared | own, at, connector | given, role, name, complete))
    return servers


def _derived_tp(recipe: Recipe, role: str, given: dict[str, Option]) -> dict[str, Option]:
    """srt-slurm gives ATOM a worker's GPUs as its tp. Beside another size, what it gives is not known."""
    gpus = recipe.get("roles", role, "gpus")
    alone = not any(
        re.fullmatch(r"[dp]p|pcp|(?:data|pipeline|prefill_context)_parallel_size", n) for n in given
    )
    return {"tensor_parallel_size": Option(one(gpus.text if gpus and alone else HOLE), (gpus or recipe).at)}


def _role_of(names: list[str]) -> tuple[str | None, bool]:
    """The role that a recipe's value belongs to, and whether it is an argument of the engine."""
    if names[0] == "roles" and len(names) > 2:
        return _ROLE_NAMES.get(names[1]), names[2] == "args"
    if names[0] != "backend" or len(names) < 3:
        return None, False
    if role := _ROLE_NAMES.get(names[1].removesuffix("_environment")):
        return role, False
    return _ROLE_NAMES.get(names[2]), True


def _option_name(names: list[str]) -> str:
    return f"{SPECULATIVE}.{names[-1]}" if SPECULATIVE in names[:-1] else names[-1]


def script_servers(revision: Revision, calls: list[TracedCall]) -> list[Server]:
    """One for each command that starts an engine."""
    servers = []
    for index, call in enumerate(calls):
        # A function that was entered may add to the command, so the call inside it counts instead.
        if call.entered or call.name in _NOT_SERVERS or "--help" in call.texts:
            continue
        if command := SERVER.search(" ".join(call.texts)):
            servers.append(_script_server(revision, call, command, calls[:index]))
    return servers


def _script_server(
    revision: Revision, call: TracedCall, command: re.Match[str], earlier: list[TracedCall]
) -> Server:
    engine = engine_of(command[0])
    last = command.string[: command.end()].count(" ")  # the engine's own words follow this one
    in_string = any(" " in text for text in call.texts[: last + 1])
    words = [part for word in call.words for part in _split(word)]
    own = words if in_string else words[last + 1 :]
    flags: dict[str, Option] = {}
    for name, option in _flags(own, call.at):
        flags.pop(name, None)  # so that they stay in the order in which they were last given
        _add(flags, name, option)
    if own and not in_string and command[0].endswith("serve") and not min(own[0].values).startswith("-"):
        flags = {"model": Option(own[0].values, own[0].at or call.at, own[0].sure)} | flags
    names = load_settings(revision)[EngineSettings].flags.get(engine)
    files = [flags[name] for name in map(plain_name, names.config_file if names else ()) if name in flags]
    in_file, whole_file = _file_options(revision, files[0], earlier) if files else ({}, True)
    arguments = in_file | flags
    if engine == "trt" and names:
        arguments |= _disputed(names, in_file, flags)
    # A script may hand its YAML to the engine in a way that is not seen, so drafting in it always counts.
    written = (option for found in earlier if found.outputs for option in _printed_options(found).items())
    options = {name: option for name, option in written if name.startswith(SPECULATIVE)}
    options |= dict(_variables(call)) | dict(_flags(words[: len(words) - len(own)], call.at)) | arguments
    mode = flags.get("disaggregation_mode")
    role = _ROLE_NAMES.get(mode.only or "", AGGREGATED) if mode else AGGREGATED
    hidden = in_string or _hides_flags(own) or any(map(_FURTHER_ARGUMENTS.search, flags))
    at = call.words[0].at or call.at
    return Server(options, at, arguments, role, engine, whole_file and not hidden, tuple(words), call.certain)


def _disputed(names: EngineFlags, in_file: dict[str, Option], flags: dict[str, Option]) -> dict[str, Option]:
    """Where TensorRT-LLM's file and flags disagree, either may hold, as its releases differ on that."""
    disputed = {}
    for spellings in (names.tp, names.pp, names.pcp, names.ep, names.dp_attention, names.length):
        plain = [plain_name(name) for name in spellings]
        written = frozenset(text for name in plain if name in in_file for text in in_file[name].values)
        for name in flags.keys() & plain:
            disputed[name] = flags[name]._replace(values=flags[name].values | written)
    return disputed


def _hides_flags(words: list[Field]) -> bool:
    """Whether unknown text stands where a flag could. After a flag that takes a value, it is that value."""
    expects_value = True  # the first word may be the model
    for word in words:
        starts_unknown = any(ANY_HOLE.match(text) for text in word.values)
        if starts_unknown and not expects_value:
            return True
        if any(text.startswith("-") and not is_known(text.partition("=")[0]) for text in word.values):
            return True
        # An unquoted value that is not known, as in `--port=$PORT`, is followed by its possible rest.
        expects_value = any("=" in text and not is_known(text) for text in word.values) or all(
            _FLAG.fullmatch(text) and not _SWITCH.fullmatch(text) for text in word.values
        )
    return False


def _add(options: dict[str, Option], name: str, option: Option) -> None:
    options[name] = option
    if name == SPECULATIVE:
        alternatives = [dict(_JSON_PAIR.findall(text)) for text in option.values]
        # Read by pattern, as a parser would stop at the first value that is not known.
        inner = _agreed(alternatives, option.at, sure=option.sure)
        options.update({f"{SPECULATIVE}.{key}": found for key, found in inner.items()})


def _agreed(alternatives: list[dict[str, str]], at: Location, *, sure: bool) -> dict[str, Option]:
    """An option for each key of several versions of a text. It is sure only if all of them give it."""
    options = {}
    for key in dict.fromkeys(key for pairs in alternatives for key in pairs):
        values = [pairs[key].strip() for pairs in alternatives if key in pairs]
        options[key] = Option(frozenset(values), at, sure and len(values) == len(alternatives))
    return options


def _file_options(
    revision: Revision, file: Option, calls: list[TracedCall]
) -> tuple[dict[str, Option], bool]:
    """The options in the YAML file that a server is given, and whether those are all of them."""
    options: dict[str, Option] = {}
    stored = revision.once(Files).find(file.only or "", ROOT) if file.only else ()
    whole = len(stored) == 1 and file.sure
    if whole:
        text = revision.search_text(stored[0])
        options = _agreed([_yaml_pairs(text)], Location(stored[0], 1), sure=True)
    for call in calls:
        if file.values in call.outputs and call.name in _PRINTERS:
            line = "".join(
                revision.search_text(call.at.path).split("\n")[(call.at.line or 1) - 1 : call.at.line]
            )
            if ">>" not in line and call.certain:
                options, whole = {}, file.sure
            elif ">>" not in line:  # the file may start afresh here
                options = {name: option._replace(sure=False) for name, option in options.items()}
            options |= _printed_options(call)
            whole = whole and all(_is_plain_yaml(text) for texts in _printed(call) for text in texts)
            whole = whole and bool(_printed(call))
        elif _may_edit(call, file) or (
            call.name in _PRINTERS and not call.outputs and _printed_options(call)
        ):
            options, whole = {name: option._replace(sure=False) for name, option in options.items()}, False
    return options, whole


def _may_edit(call: TracedCall, file: Option) -> bool:
    if file.values in call.outputs:
        return True
    if call.name in _NOT_SERVERS or SERVER.search(" ".join(call.texts)):
        return False
    return any(word.values == file.values for word in call.words)


def _printed(call: TracedCall) -> list[Value]:
    """The texts that a command prints, each with its alternatives."""
    if call.name == "cat":
        return [call.stdin] if call.stdin and len(call.words) == 1 else []
    words = [word.values for word in call.words[1:]] if call.name in _PRINTERS else []
    return [call.stdin] if call.stdin else words


def _printed_options(call: TracedCall) -> dict[str, Option]:
    options: dict[str, Option] = {}
    for texts in _printed(call):
        alternatives = [_yaml_pairs(text.replace("\\n", "\n")) for text in sorted(texts)]
        options |= _agreed(alternatives, call.at, sure=call.certain)
    return options


def _yaml_pairs(text: str) -> dict[str, str]:
    """Read line by line, as the text may be a fragment, and partly unknown."""
    pairs: dict[str, str] = {}
    parents: list[tuple[int, str]] = []
    for line in filter(None, map(_YAML_LINE.fullmatch, text.split("\n"))):
        depth, value = len(line[1]), line[3] or ""
        parents = [*(parent for parent in parents if parent[0] < depth), (depth, plain_name(line[2]))]
        names = [name for _, name in parents]
        if value.startswith("{"):
            pairs |= {".".join([*names, key]): held for key, held in _YAML_PAIR.findall(value)}
        elif value and not value.startswith("#"):
            pairs[".".join(names)] = value.strip("\"'")
    return pairs


def _is_plain_yaml(text: str) -> bool:
    """Whether no key can hide in it, behind unknown text or a format of `printf`."""
    keys = (line.partition(":")[0] for line in text.split("\n") if not line.lstrip().startswith(("-", "#")))
    return "%s" not in text and all(map(is_known, keys))


def _variables(call: TracedCall) -> Iterator[tuple[str, Option]]:
    for name, variable in call.variables.items():
        # After an undecided branch, a variable that one side exports is marked as not exported.
        values = variable.values - {UNSET}
        reaches = values and (variable.exported or UNSET in variable.values)
        if reaches and variable.at and name.startswith(ENGINE_PREFIXES):
            yield plain_name(name), Option(values, variable.at, UNSET not in variable.values)


def _flags(words: list[Field], command: Location) -> Iterator[tuple[str, Option]]:
    for word, following in zip(words, [*words[1:], None], strict=False):
        at = word.at or command
        for text in sorted(word.values):
            sure = word.sure and len(word.values) == 1
            if setting := _SETTING.fullmatch(text):
                yield plain_name(setting[1]), Option(one(setting[2]), at, sure)
            elif text.startswith("--no-"):
                yield plain_name(text.removeprefix("--no")), Option(one("false"), at, sure)
            elif _FLAG.fullmatch(text):
                if following is None or _SWITCH.fullmatch(text) or min(following.values).startswith("--"):
                    yield plain_name(text), Option(_ON, at, sure)
                else:
                    yield plain_name(text), Option(following.values, at, sure)


def _split(word: Field) -> Iterable[Field]:
    """A whole command in one string, as `bash -c` takes it, is cut into its words.

    Where the string has several forms, each flag or variable stands once, with the values of all of them.
    """
    if not any(" " in text and SERVER.search(text) for text in word.values):
        return [word]
    forms = [_parts(text) for text in sorted(word.values)]
    names = sorted(
        dict.fromkeys(name for form in forms for name in form),
        key=lambda name: (name.startswith("-"), not name.endswith("=")),
    )
    return [
        Field(frozenset(filter(None, texts)), word.sure and None not in texts, word.at)
        for name in names
        for texts in zip_longest(*(form.get(name, ()) for form in forms))
        if any(texts)
    ]


def _parts(command: str) -> dict[str, list[str]]:
    """Its words in groups: each variable that it sets, the program, and each flag with its values."""
    parts: dict[str, list[str]] = {}
    name = ""
    for token in (token.strip("'\"") for token in _TOKEN.findall(command)):
        if token.startswith("--"):
            parts[name := token.partition("=")[0]] = [token]
        elif not name and _SETTING.fullmatch(token):
            parts[token.partition("=")[0] + "="] = [token]
        elif not parts.get("") and not name and ANY_HOLE.match(token):  # most likely more variables
            parts["="] = [token]
        else:
            parts.setdefault(name, []).append(token)
    return parts
