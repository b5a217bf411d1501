"""Converts flag text, with a clear message when it is wrong."""

from typing import overload

from sweepgate.core.errors import CannotCheck
from sweepgate.core.scalars import as_number, as_positive

BASE_HELP = "The ref to compare with (default: the default branch)."
HEAD_HELP = "The ref to look at (default: the working tree, with uncommitted edits)."


def required(flag: str, value: str | None) -> str:
    if not value:
        raise CannotCheck(f"`--{flag}` is required.", fix="Add `--help` to see the task's flags.")
    return value


@overload
def number(flag: str, value: str) -> int: ...
@overload
def number(flag: str, value: None) -> None: ...
def number(flag: str, value: str | None) -> int | None:
    """A positive whole number. `#12` counts, as people write PR numbers so."""
    if value is None:
        return None
    if (result := as_positive(value.strip().removeprefix("#"))) is None:
        raise CannotCheck(f"`--{flag}` takes a positive whole number, not `{value}`.")
    return result


def required_number(flag: str, value: str | None) -> int:
    return number(flag, required(flag, value))


def amount(flag: str, value: str) -> float:
    """A finite number that is not negative."""
    if (result := as_number(value)) is None or result < 0:
        raise CannotCheck(f"`--{flag}` takes a number that is not negative, not `{value}`.")
    return result
