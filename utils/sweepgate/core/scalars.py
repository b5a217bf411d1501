"""Booleans, numbers and times as they are written: bare or quoted, in a file, a flag or a variable.

Each reader gives the value that was meant, or None. The caller knows the place, and reports it.
"""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from sweepgate.core.errors import Refused

_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
_WHOLE = re.compile(r"([-+]?[0-9]{1,18})(?:\.0*)?")


def as_boolean(value: object) -> bool | None:
    """`yes`, `on` and 1 count as true; `no`, `off` and 0 as false."""
    if type(value) is bool:
        return value
    return _BOOLEANS.get(str(value).strip().lower()) if isinstance(value, str | int) else None


def as_number(value: object) -> float | None:
    """A finite number."""
    if isinstance(value, bool) or not isinstance(value, float | int | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_fraction(value: object) -> float | None:
    """A number from 0 to 1."""
    number = as_number(value)
    return number if number is not None and 0 <= number <= 1 else None


def as_whole(value: object) -> int | None:
    if type(value) is int:
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    found = _WHOLE.fullmatch(value.strip()) if isinstance(value, str) else None
    return int(found[1]) if found else None


def as_positive(value: object) -> int | None:
    """A whole number above zero."""
    number = as_whole(value)
    return number if number and number > 0 else None


def as_moment(value: object) -> datetime | None:
    """An ISO date or time, in UTC, which is also what a time without a zone is taken for."""
    try:
        moment = datetime.fromisoformat(as_text(value))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def as_text(value: object) -> str:
    return "" if value is None else str(value).strip()


def flag_variable(environment: Mapping[str, str], name: str) -> bool:
    """An environment variable that is false when it is unset or empty."""
    flag = as_boolean(environment.get(name, "").strip() or False)
    if flag is None:
        raise Refused(f"{name} must be true or false, not `{environment[name]}`.", rule="job-environment")
    return flag


def mapping_at(data: object, *keys: str) -> Mapping[str, Any]:
    """The object at a path of keys, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
