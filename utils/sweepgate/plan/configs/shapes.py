"""A small schema language for YAML data that reports every fault with its key path.

msgspec stops at the first fault, and importing pydantic would take a third of the gate's time.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sweepgate.core.wording import did_you_mean, nearest
from sweepgate.core.yaml_document import KeyPath


class Fault(NamedTuple):
    keys: KeyPath
    message: str
    fix: str | None = None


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


def record(required: Mapping[str, Shape], optional: Mapping[str, Shape], *, closed: bool = True) -> Shape:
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
                yield Fault((*keys, name), f"`{name}` is not a field here.", fix)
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
