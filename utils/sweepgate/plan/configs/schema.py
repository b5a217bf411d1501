"""The shape of a config: strict for the revision under judgement, lenient for any other."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from sweepgate.core.yaml_document import KeyPath
from sweepgate.plan.configs import shapes
from sweepgate.plan.configs.shapes import (
    Fault,
    Shape,
    anything,
    boolean,
    list_of,
    one_of,
    record,
    text,
    value,
)

FIXED, AGENTIC = "fixed-seq-len", "agentic-coding"
SCENARIOS = (FIXED, AGENTIC)
IDENTITY_FIELDS = ("image", "model", "model-prefix", "precision", "framework", "runner")
ROLES = ("prefill", "decode")

_POSITIVE = shapes.integer(1)
_SPLITS = dict.fromkeys(("pp", "dcp-size", "pcp-size"), _POSITIVE)
_SETTING = value(
    "`NAME=value`", lambda found: isinstance(found, str) and bool(re.match(r"[A-Za-z_]\w*=", found, re.ASCII))
)
_FRACTION = value("above 0 and at most 1", lambda found: type(found) in (int, float) and 0 < found <= 1)


def shape_faults(key: str, data: Any, *, strict: bool) -> list[Fault]:
    """Leniently, only what would stop the config from expanding to rows."""
    return list(_config_shape(_is_multinode(data), strict)(data, (key,)))


def _is_multinode(data: Any) -> bool:
    """When the flag itself is faulty, the arms tell which shape was meant."""
    flag = data.get("multinode") if isinstance(data, dict) else False
    return flag if isinstance(flag, bool) else "'prefill': " in repr(data)


@cache
def _config_shape(multinode: bool, strict: bool) -> Shape:
    fixed = {"isl": _POSITIVE, "osl": _POSITIVE, "search-space": _arms(multinode, strict, agentic=False)}
    agentic = {"search-space": _arms(multinode, strict, agentic=True)}
    items = {
        FIXED: list_of(record(fixed, {}, closed=strict), may_be_empty=not strict),
        AGENTIC: list_of(
            record(agentic, {"dram-utilization": _FRACTION}, closed=strict), may_be_empty=not strict
        ),
    }
    required: dict[str, Shape] = dict.fromkeys(IDENTITY_FIELDS, text)
    optional = {"disagg": boolean, "router": _router(strict), "kv-p2p-transfer": text}
    scenarios = record({}, items, closed=strict)
    if strict:
        return record(required | {"multinode": boolean, "scenarios": scenarios}, optional)
    optional |= {"multinode": boolean, "scenarios": scenarios, "seq-len-configs": items[FIXED]}
    if multinode:
        required["multinode"] = optional.pop("multinode")
    return record(required, optional, closed=False)


def _arms(multinode: bool, strict: bool, *, agentic: bool) -> Shape:
    optional: dict[str, Shape] = {
        "conc-list": list_of(_POSITIVE),
        "conc-start": _POSITIVE,
        "conc-end": _POSITIVE,
        "spec-decoding": one_of("none", "mtp", "draft_model") if strict else text,
        "router": _router(strict),
    }
    if multinode:
        required = dict.fromkeys(ROLES, _worker(strict))
        optional["kv-p2p-transfer"] = text
    else:
        required = {"tp": _POSITIVE}
        optional |= _SPLITS | {"ep": _POSITIVE, "dp-attn": boolean}
    if agentic and strict:
        (optional if multinode else required)["kv-offloading"] = one_of("none", "dram")
        optional["kv-offload-backend"] = record({"name": text}, {"version": _version})
    fields = record(required, optional, closed=strict)

    def check(arm: Any, keys: KeyPath) -> Iterator[Fault]:
        if isinstance(arm, dict) and not multinode and "tp" not in arm and "prefill" in arm:
            fix = "Set `multinode: true` on the config, or give the arm `tp` in place of its workers."
            yield Fault(
                keys, "This arm has `prefill` and `decode` workers, but the config is single-node.", fix
            )
            return
        yield from fields(arm, keys)
        if isinstance(arm, dict):
            yield from _concurrency_faults(arm, keys)

    return list_of(check, may_be_empty=not strict)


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


def _worker(strict: bool) -> Shape:
    required = {"num-worker": shapes.integer(0), "tp": _POSITIVE, "ep": _POSITIVE, "dp-attn": boolean}
    settings = list_of(_SETTING if strict else text, may_be_empty=True)
    return record(required, _SPLITS | {"hardware": text, "additional-settings": settings}, closed=strict)


def _router(strict: bool) -> Shape:
    return record({"name": text, "version": _version}, {}) if strict else anything


def _version(found: Any, keys: KeyPath) -> Iterator[Fault]:
    yield from text(found, keys)
    if isinstance(found, str) and found.startswith("image:"):
        yield Fault(keys, "A component's version may not be an image.", "Give its own release or commit.")
