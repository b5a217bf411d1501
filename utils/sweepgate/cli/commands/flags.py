"""Converts flag text, with a clear message when it is wrong."""

import math
from typing import overload

from sweepgate.core.errors import CannotCheck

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
    digits = value.strip().removeprefix("#")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 19 and int(digits)):
        raise CannotCheck(f"`--{flag}` takes a positive whole number, not `{value}`.")
    return int(digits)


def required_number(flag: str, value: str | None) -> int:
    return number(flag, required(flag, value))


def amount(flag: str, value: str) -> float:
    """A finite number that is not negative."""
    try:
        if 0 <= (result := float(value)) < math.inf:
            return result
    except ValueError:
        pass
    raise CannotCheck(f"`--{flag}` takes a number that is not negative, not `{value}`.")
