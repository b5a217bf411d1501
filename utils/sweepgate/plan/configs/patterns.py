"""Patterns of config keys, as changelog entries and flags give them. Only `*` and `?` are special."""

from fnmatch import fnmatchcase


def is_pattern(key: str) -> bool:
    return "*" in key or "?" in key


def selects(pattern: str, key: str) -> bool:
    return fnmatchcase(key, pattern.replace("[", "[[]"))
