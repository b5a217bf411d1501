"""The shape of a config: strict for the revision under judgement, lenient for any other.

msgspec stops at the first fault, and importing pydantic would take a third of the gate's time.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from sweepgate.core.findings import Finding, error
from sweepgate.core.wording import did_you_mean, nearest
from sweepgate.core.yaml import Document, KeyPath

FIXED, AGENTIC, VIDEO = "fixed-seq-len", "agentic-coding", "video-generation"
SCENARIOS = (FIXED, AGENTIC)  # Video is never implied: a sweep must ask for it.
ALL_SCENARIOS = (*SCENARIOS, VIDEO)
RECIPE_FOLDER, RECIPE, EVAL_RECIPE = "srt-recipe-dir", "srt-recipe", "eval-srt-recipe"
WORKER_GPUS = "gpus-per-worker"  # where an arm states it, the launcher sizes the recipe's workers
POWER_FIELDS = ("power", "cpu-power", "require-power")
IDENTITY_FIELDS = ("image", "model", "model-prefix", "precision", "framework", "runner")
ROLES = ("prefill", "decode")
COMPARABLE = "agentx-comparable"  # of an agentic item, and of its rows where it is false


class Fault(NamedTuple):
    keys: KeyPath
    message: str
    fix: str | None = None

    def finding(self, rule: str, document: Document) -> Finding:
        return error(rule, self.message, document.at(*self.keys), fix=self.fix)


Shape = Callable[[Any, KeyPath], Iterable[Fault]]


def value(wanted: str, accepts: Callable[[Any], bool], fix: str | None = None) -> Shape:
    def check(found: Any, keys: KeyPath) -> Iterable[Fault]:
        return () if accepts(found) else [_mismatch(found, keys, wanted, fix)]

    return check


def text(found: Any, keys: KeyPath) -> Iterator[Fault]:
    if not (isinstance(found, str) and found.strip()):
        fix = "Write a value." if found is None or isinstance(found, str) else "Put the value in quotes."
        yield _mismatch(
            found, keys, "text", "Quote text that holds `: `." if isinstance(found, dict) else fix
        )


def integer(least: int) -> Shape:
    return value(f"a whole number of at least {least}", lambda found: type(found) is int and found >= least)


boolean = value("true or false", lambda found: isinstance(found, bool))
anything = value("anything", lambda _: True)


def one_of(*choices: str) -> Shape:
    def check(found: Any, keys: KeyPath) -> Iterator[Fault]:
        if found not in choices:
            yield _mismatch(found, keys, f"one of {', '.join(choices)}", did_you_mean(str(found), choices))

    return check


def list_of(item: Shape, *, may_be_empty: bool = False) -> Shape:
    def check(found: Any, keys: KeyPath) -> Iterator[Fault]:
        if not isinstance(found, list):
            yield _mismatch(found, keys, "a list", "Put each item on its own line after `- `, or in `[ ]`.")
        elif not (found or may_be_empty):
            yield Fault(keys, f"{_name(keys)} is an empty list.", "Give it at least one item.")
        else:
            for index, member in enumerate(found):
                yield from item(member, (*keys, index))

    return check


def map_of(member: Shape) -> Shape:
    def check(found: Any, keys: KeyPath) -> Iterator[Fault]:
        if not isinstance(found, dict):
            yield _mismatch(found, keys, "a mapping", None)
            return
        for name, held in found.items():
            yield from member(held, (*keys, name))

    return check


def record(
    required: Mapping[str, Shape], optional: Mapping[str, Shape], *, closed: bool = True, hint: str = ""
) -> Shape:
    """A mapping of known fields. An optional field may be null; a closed record has no others."""
    fields = {**required, **optional}

    def check(found: Any, keys: KeyPath) -> Iterator[Fault]:
        if not isinstance(found, dict):
            yield _mismatch(found, keys, f"a mapping with {', '.join(required or optional)}", None)
            return
        meant = set()
        for name, held in found.items():
            if name in fields:
                if held is not None or name in required:
                    yield from fields[name](held, (*keys, name))
            elif closed:
                meant.add(guess := nearest(str(name), fields))
                fix = f"Did you mean `{guess}`?" if guess else f"The fields here are {', '.join(fields)}."
                yield Fault((*keys, name), f"`{name}` is not a field here.", fix + hint)
        if missing := [f"`{name}`" for name in required if name not in found and name not in meant]:
            yield Fault(keys, f"{_name(keys)} lacks {', '.join(missing)}.", "Add what is missing.")

    return check


def _mismatch(found: Any, keys: KeyPath, wanted: str, fix: str | None) -> Fault:
    return Fault(
        keys, f"{_name(keys)} must be {wanted}, but is {_describe(found)}.", fix or f"Write {wanted}."
    )


def _name(keys: KeyPath) -> str:
    if not keys:
        return "The file"
    if isinstance(keys[-1], int):
        return f"An item of `{keys[-2]}`" if len(keys) > 1 else "The entry"
    return f"`{keys[-1]}`"


def _describe(found: Any) -> str:
    if found is None or (isinstance(found, str) and not found.strip()):
        return "empty"
    if isinstance(found, dict | list):
        return "a mapping" if isinstance(found, dict) else "a list"
    if isinstance(found, str):
        return f"the text `{found[:60]}`"
    return str(found).lower() if isinstance(found, bool) else f"the number {found}"


_POSITIVE = integer(1)
_SIZES = dict.fromkeys(("pp", "dcp-size", "pcp-size", WORKER_GPUS), _POSITIVE)
_SETTING = value(
    "`NAME=value`", lambda found: isinstance(found, str) and bool(re.match(r"[A-Za-z_]\w*=", found, re.ASCII))
)
_FRACTION = value("above 0 and at most 1", lambda found: type(found) in (int, float) and 0 < found <= 1)
_PATH = r"(?!(?:.*/)?\.\.?(?:[/:]|$))[^/:\\\s]+(?:/[^/:\\\s]+)*"
_SELECTOR = r"base|override_[^:\[\]]+|zip_override_[^:\[\]]+(?:\[[0-9]{1,6}\]|\*)"
_FOLDER = value(
    "a relative path without `..` or `:`",
    lambda found: isinstance(found, str) and bool(re.fullmatch(_PATH, found)),
)
_REFERENCE = value(
    "a relative path without `..`, then perhaps `:base`, `:override_<name>` or `:zip_override_<name>[<i>]`"
    " (a name may end in `*`)",
    lambda found: isinstance(found, str) and bool(re.fullmatch(f"{_PATH}(?::(?:{_SELECTOR}))?", found)),
)
_OWN_FIELD = (
    " If it is this repository's own field, list it under `configs.extra-fields` in configs/sweepgate.yaml;"
    " a PR is judged by the settings of its base."
)


def shape_faults(key: str, data: Any, *, strict: bool, extra_fields: Iterable[str] = ()) -> list[Fault]:
    """Leniently, only what would stop the config from expanding to rows."""
    return list(_config_shape(_is_multinode(data), strict, tuple(extra_fields))(data, (key,)))


def _is_multinode(data: Any) -> bool:
    """When the flag itself is faulty, the arms tell which shape was meant."""
    flag = data.get("multinode") if isinstance(data, dict) else False
    return (
        flag if isinstance(flag, bool) else any(f"'{role}': " in repr(data) for role in ("prefill", "worker"))
    )


_Fields = Callable[[Mapping[str, Shape], Mapping[str, Shape]], Shape]


@cache
def _config_shape(multinode: bool, strict: bool, extra_fields: tuple[str, ...]) -> Shape:
    def fields(required: Mapping[str, Shape], optional: Mapping[str, Shape]) -> Shape:
        own = {name: anything for name in extra_fields if name not in {*required, *optional}}
        return record(required, {**optional, **own}, closed=strict, hint=_OWN_FIELD)

    def scenario(arm: Shape, required: dict[str, Shape], optional: dict[str, Shape]) -> Shape:
        arms = list_of(arm, may_be_empty=not strict)
        return list_of(fields(required | {"search-space": arms}, optional), may_be_empty=not strict)

    replay = {"dram-utilization": _FRACTION, COMPARABLE: boolean}
    if strict:
        replay["duration"] = _POSITIVE
    items = {
        FIXED: scenario(
            _arm(multinode, strict, fields, agentic=False),
            {"isl": _POSITIVE, "osl": _POSITIVE},
            {"require-power": boolean} if multinode else {},
        ),
        AGENTIC: scenario(_arm(multinode, strict, fields, agentic=True), {}, replay),
        VIDEO: scenario(
            fields({"gpus": _POSITIVE, "conc-list": list_of(_POSITIVE), RECIPE: _REFERENCE}, {}),
            {"spec": _FOLDER, "set": text},
            {},
        ),
    }
    required: dict[str, Shape] = dict.fromkeys(IDENTITY_FIELDS, text)
    optional = {"disagg": boolean, "router": _router(strict), "kv-p2p-transfer": text, RECIPE_FOLDER: _FOLDER}
    scenarios = record({}, items, closed=strict)
    if strict:
        return fields(required | {"multinode": boolean, "scenarios": scenarios}, optional)
    optional |= {"multinode": boolean, "scenarios": scenarios, "seq-len-configs": items[FIXED]}
    if multinode:
        required["multinode"] = optional.pop("multinode")
    return fields(required, optional)


def _arm(multinode: bool, strict: bool, fields: _Fields, *, agentic: bool) -> Shape:
    optional: dict[str, Shape] = {
        "conc-list": list_of(_POSITIVE),
        "conc-start": _POSITIVE,
        "conc-end": _POSITIVE,
        "spec-decoding": one_of("none", "mtp", "draft_model") if strict else text,
        "router": _router(strict),
        RECIPE: _REFERENCE,
    }
    required: dict[str, Shape] = {}
    if multinode:
        optional |= {"kv-p2p-transfer": text, EVAL_RECIPE: _REFERENCE, "power": boolean, "cpu-power": boolean}
    else:
        required["tp"] = _POSITIVE
        optional |= (
            _SIZES | {"ep": _POSITIVE, "dp-attn": boolean} | ({} if agentic else {"cpu-power": boolean})
        )
    if agentic and strict:
        (optional if multinode else required)["kv-offloading"] = one_of("none", "dram")
        optional["kv-offload-backend"] = record({"name": text}, {"version": _version})
        optional["require-power"] = boolean
    roles = {role: _worker(role, strict, fields) for role in ROLES} if multinode else {}
    usual = fields(roles | required, optional)
    aggregated = fields({"worker": _worker("worker", strict, fields)}, optional | {"num-nodes": _POSITIVE})

    def check(arm: Any, keys: KeyPath) -> Iterator[Fault]:
        given = arm if isinstance(arm, dict) else {}
        if not multinode and "tp" not in given and ("prefill" in given or "worker" in given):
            workers = "`prefill` and `decode` workers" if "prefill" in given else "a `worker`"
            fix = "Set `multinode: true` on the config, or give the arm `tp` in place of its workers."
            yield Fault(keys, f"This arm has {workers}, but the config is single-node.", fix)
            return
        yield from (aggregated if multinode and "worker" in given else usual)(arm, keys)
        if isinstance(arm, dict):
            yield from _concurrency_faults(arm, keys)

    return check


def _concurrency_faults(arm: dict[str, Any], keys: KeyPath) -> Iterator[Fault]:
    given = [name for name in ("conc-list", "conc-start", "conc-end") if arm.get(name) is not None]
    fix = "Give either `conc-list`, or `conc-start` and `conc-end`."
    if given == ["conc-start", "conc-end"]:
        start, end = arm["conc-start"], arm["conc-end"]
        if type(start) is type(end) is int and start > end:
            yield Fault(
                (*keys, "conc-start"), f"`conc-start` {start} is above `conc-end` {end}.", "Swap them."
            )
    elif "conc-list" in given[:1] and len(given) > 1:
        yield Fault((*keys, given[1]), f"`conc-list` stands beside `{given[1]}`.", fix)
    elif given != ["conc-list"]:
        yield Fault(keys, "The arm's concurrency is not given in full.", fix)


def _worker(role: str, strict: bool, fields: _Fields) -> Shape:
    required = {"num-worker": integer(0), "tp": _POSITIVE, "ep": _POSITIVE, "dp-attn": boolean}
    settings = list_of(_SETTING if strict else text, may_be_empty=True)
    optional = _SIZES | {"hardware": text, "additional-settings": settings}
    if role == "worker":
        del required["num-worker"]
        optional["num-worker"] = _POSITIVE
    elif role == "prefill":
        optional["dwdp-size"] = _POSITIVE
    return fields(required, optional)


def _router(strict: bool) -> Shape:
    return record({"name": text, "version": _version}, {}) if strict else anything


def _version(found: Any, keys: KeyPath) -> Iterator[Fault]:
    yield from text(found, keys)
    if isinstance(found, str) and found.startswith("image:"):
        yield Fault(keys, "A component's version may not be an image.", "Give its own release or commit.")
