"""Scalars as result files hold them: a number or a boolean may be written as text."""

import math
from collections.abc import Mapping
from typing import Any


def as_number(value: object) -> float | None:
    """A finite number, or None."""
    if isinstance(value, bool) or not isinstance(value, float | int | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_fraction(value: object) -> float | None:
    """A number from 0 to 1, or None."""
    number = as_number(value)
    return number if number is not None and 0 <= number <= 1 else None


def as_whole(value: object, default: int = 0) -> int:
    if type(value) is int:
        return value
    number = None if value is None else as_number(value)
    return int(number) if number is not None and number.is_integer() else default


def as_flag(value: object) -> bool:
    return value is True or (isinstance(value, str) and value.strip().lower() == "true")


def as_text(value: object) -> str:
    return "" if value is None else str(value).strip()


def mapping_at(data: object, *keys: str) -> Mapping[str, Any]:
    """The object at a path of keys, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
