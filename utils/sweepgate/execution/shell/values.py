"""What is known of a string: a set of alternatives, in which a private character stands for unknown text."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import product
from math import prod
from os.path import commonprefix

import msgspec

from sweepgate.core.findings import Location

HOLE = "\ue000"  # computed by something that is not modelled
FOREIGN = "\ue001"  # left by the machine, the image or code from elsewhere
WORKSPACE = "\ue002"  # where the repository is checked out
UNSET = "\ue003"  # as a whole alternative: the variable has no value
NUMBER = "\ue007"  # some integer: unlike other unknown text, it is never empty and never splits
HOLES = HOLE + FOREIGN + WORKSPACE + NUMBER
ANY_HOLE = re.compile(f"[{HOLES}]")
ROOT = "/" + WORKSPACE

Value = frozenset[str]

EMPTY = frozenset({""})
UNKNOWN = frozenset({HOLE})
INHERITED = frozenset({FOREIGN, UNSET})

# The statuses that a command can end with, as bits. NEVER is for one that does not return.
NEVER, TRUE, FALSE, EITHER = 0, 1, 2, 3

_PATH_FIRST = re.compile(r"[^\s/\ue004]*/")
_MOST_ALTERNATIVES = 32
_MOST_COMBINATIONS = 8
_LONG_TEXT = 500
_LONGEST_TEXT = 100_000


class Field(msgspec.Struct, frozen=True, cache_hash=True, dict=True):
    """A word of a command or an item of an array. One that is not `sure` stands for any number of them."""

    values: Value
    sure: bool = True
    at: Location | None = None  # where it is written

    @cached_property
    def only(self) -> str | None:
        """Its text, if that is certain."""
        return only(self.values) if self.sure else None

    @cached_property
    def last_step(self) -> str:
        """What follows the last slash of its first alternative."""
        return min(self.values).rpartition("/")[2]

    @property
    def may_be_anything(self) -> bool:
        """Whether it stands for any number of words that are not known."""
        return not (self.sure or all(map(is_known, self.values)))


Fields = tuple[Field, ...]
ANY_FIELDS = (Field(frozenset({FOREIGN}), sure=False),)


def one(text: str) -> Value:
    return frozenset((text,))


def is_known(text: str) -> bool:
    return text.isascii() or not ANY_HOLE.search(text)


@lru_cache(maxsize=8192)
def only(value: Value) -> str | None:
    if len(value) != 1:
        return None
    (text,) = value
    return text if is_known(text) and text != UNSET else None


def shown(text: str) -> str:
    return ANY_HOLE.sub("…", text.replace(ROOT + "/", ""))


def truth(holds: bool) -> int:
    return TRUE if holds else FALSE


def negated(status: int) -> int:
    return status if status in (NEVER, EITHER) else status ^ EITHER


def for_any(test: Callable[..., int], *values: Iterable[str]) -> int:
    """The statuses of a test over every combination of alternatives."""
    status = NEVER
    for texts in product(*values):
        if (status := status | test(*texts)) == EITHER:
            break
    return status or EITHER


def union(first: Value, second: Value) -> Value:
    both = first | second
    return both if len(both) <= _MOST_ALTERNATIVES else summary(both - {UNSET}) | (both & {UNSET})


def summary(value: Value) -> Value:
    """One alternative that covers them all."""
    texts = list(value)
    start = common_start(texts)
    if "/" not in start and all(_PATH_FIRST.match(text[len(start) :]) for text in texts):
        # That a command's name holds a slash shows that it is no function.
        return one(f"{start}{HOLE}/{HOLE}{_common_end(texts, lambda text: text.index('/') + 1)}")
    return one(start + HOLE + _common_end(texts, lambda _: len(start)))


def cover(value: Value) -> Value:
    """A summary that keeps next to nothing, so that a loop comes to rest on it."""
    return one(f"{HOLE}/{HOLE}" if all(map(_PATH_FIRST.match, value - {UNSET})) else HOLE)


def _common_end(texts: list[str], start: Callable[[str], int]) -> str:
    return common_start([text[start(text) :][::-1] for text in texts])[::-1]


def common_start(texts: list[str]) -> str:
    return commonprefix(texts)  # noqa: RUF071 - characters are what is meant


def concatenate(parts: Sequence[Value], summarise: Callable[[Value], Value] = summary) -> Value:
    """Every way to join the parts, once enough of them are summarised for those to be few."""
    return parts[0] if len(parts) == 1 else _concatenate(tuple(parts), summarise)


@lru_cache(maxsize=4096)
def _concatenate(given: tuple[Value, ...], summarise: Callable[[Value], Value]) -> Value:
    parts = list(given)
    size = sum(max(map(len, part)) for part in parts)
    if size > _LONGEST_TEXT:
        return summarise(frozenset({"", HOLE}))
    most = 2 if size > _LONG_TEXT else _MOST_COMBINATIONS
    if size <= _LONG_TEXT and sum(len(part) > 1 for part in parts) == 1:
        most = _MOST_ALTERNATIVES
    while prod(map(len, parts)) > most:
        widest = max(range(len(parts)), key=lambda index: len(parts[index]))
        parts[widest] = summarise(parts[widest])
    return frozenset(map("".join, product(*parts)))


def join_fields(first: Fields, second: Fields) -> Fields:
    """Words that cover both lists."""
    if len(first) == len(second):
        return tuple(
            a if a == b else Field(union(a.values, b.values), a.sure and b.sure, a.at)
            for a, b in zip(first, second, strict=True)
        )
    shorter, longer = sorted((first, second), key=len)
    shared = next(
        (index for index, field in enumerate(shorter) if field.values != longer[index].values), None
    )
    if shared is None:
        return join_fields(shorter, longer[: len(shorter)]) + unsure(longer[len(shorter) :])
    return join_fields(first[:shared], second[:shared]) + unsure(first[shared:] + second[shared:])


def unsure(fields: Iterable[Field]) -> Fields:
    return tuple(Field(field.values, False, field.at) for field in fields)


def field_at(fields: Fields, index: int) -> Value:
    """The word at an index, counted from 0."""
    for place, field in enumerate(fields[: index + 1]):
        if not field.sure:
            return union(any_of(fields[place:]), one(UNSET))
    return fields[index].values if index < len(fields) else one(UNSET)


def any_of(fields: Iterable[Field]) -> Value:
    return frozenset().union(*(field.values for field in fields))
