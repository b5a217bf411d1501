"""What quotes, or their absence, do to the result of an expansion."""

import re
from enum import Enum, auto
from functools import lru_cache

from sweepgate.execution.shell.evaluation.patterns import escape
from sweepgate.execution.shell.state import State
from sweepgate.execution.shell.values import FOREIGN, HOLE, Value

# Marks in text that is on its way to being split into words.
SPLIT = "\ue004"
QUOTED = "\ue005"  # keeps an empty word
LOOSE = "\ue006"  # beside unknown text that may split or vanish
_BLANKS = re.compile("[ \t\n]+")
_MATCHES_FILES = re.compile(rf"[*?{HOLE}]+|\[[\w!^-]+\]")


class Use(Enum):
    TEXT = auto()
    PATTERN = auto()
    WORDS = auto()


def protect(state: State, value: Value, use: Use, quoted: bool) -> Value:
    """The result of an expansion, made ready for its use."""
    if use is Use.TEXT or (use is Use.PATTERN and not quoted):
        return value
    if quoted:
        return frozenset(escape(text) if use is Use.PATTERN else QUOTED + text for text in value)
    if not state.splits_on_blanks:
        return frozenset(map(unquoted, value)) | {FOREIGN + LOOSE}
    return frozenset(map(unquoted, value))


@lru_cache(maxsize=4096)
def unquoted(text: str) -> str:
    text = _MATCHES_FILES.sub(HOLE + LOOSE, _BLANKS.sub(SPLIT, text))
    return text.replace(FOREIGN, FOREIGN + LOOSE)
