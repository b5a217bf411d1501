"""What an unquoted YAML word means, and where YAML readers disagree about it."""

import re
from functools import lru_cache

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_BOOLEAN_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?[0-9][0-9_]{0,99}")
_HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]{1,99}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_DISPUTED = re.compile(
    r"[-+]?(?:0[0-9_]+"  # octal to YAML 1.1
    r"|[1-9][0-9]*(?::[0-5]?[0-9])+"  # base 60 to YAML 1.1
    r"|[0-9]+[eE][-+]?[0-9]+|[0-9]*\.[0-9]*[eE][0-9]+)"  # text to YAML 1.1
)


@lru_cache(maxsize=4096)
def resolve(word: str) -> tuple[Scalar, bool]:
    """The word's value in YAML 1.2, and whether a YAML 1.1 reader such as PyYAML sees another."""
    if word in _WORDS:
        return _WORDS[word], False
    if word[0] not in "0123456789+-.":
        return word, False
    return _number(word), _DISPUTED.fullmatch(word) is not None


def as_boolean(value: object) -> bool | None:
    """A boolean field's value: `yes`, `no`, `on` and `off` count, quoted or not. None if it is no boolean."""
    if isinstance(value, bool):
        return value
    return _BOOLEAN_WORDS.get(value.lower()) if isinstance(value, str) else None


def _number(word: str) -> Scalar:
    if _INTEGER.fullmatch(word):
        return int(word.replace("_", ""))
    if _HEXADECIMAL.fullmatch(word):
        return int(word, 16)
    if _FLOAT.fullmatch(word):
        return float(word)
    return float(word.replace(".", "")) if _NOT_FINITE.fullmatch(word) else word
