"""Globs and regular expressions, matched against text that may be partly unknown."""

import re
from functools import lru_cache

from sweepgate.execution.shell.values import ANY_HOLE, EITHER, FALSE, HOLE, HOLES, TRUE, is_known, truth

_ESCAPED = {ord(mark): f"\\{mark}" for mark in "\\*?[]()|^$.+{}!@-"}
_CLASSES = {"space": r"\s", "blank": r" \t", "digit": "0-9", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9"}
_CLASSES |= {"lower": "a-z", "upper": "A-Z"}
_BRACKETS = r"\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]"
_GLOB_PIECE = re.compile(rf"\\.|{_BRACKETS}|.", re.DOTALL)
_EXTENDED_GLOB = re.compile(r"(?<!\\)[?*+@!]\(")
# Backtracking over more wildcards or text than this could take very long.
_MOST_WILDCARDS, _LONGEST_SUBJECT = 3, 300


def escape(text: str) -> str:
    return text.translate(_ESCAPED)


@lru_cache(maxsize=8192)
def matches(text: str, glob: str) -> int:
    expression = _compile(glob) if _affordable(text, glob) else None
    if expression and expression.fullmatch(text):
        return TRUE
    if expression and is_known(text):
        return FALSE
    return EITHER if _edges_agree(text, glob) else FALSE


@lru_cache(maxsize=8192)
def equals(first: str, second: str) -> int:
    if is_known(first) and is_known(second):
        return truth(first == second)
    known, partial = (first, second) if is_known(first) else (second, first)
    return EITHER if _edges_agree(known, escape(partial)) else FALSE


def matches_regex(text: str, regex: str) -> int:
    """Decided only where POSIX and Python agree, and no group is repeated."""
    risky = re.search(r"\\[\w<>`']|\)[*+{]|\(\?|[*+?}][?+]|\[[^\]]*\\|\[\[[.=]", regex) or "\n" in text
    repeats = len(re.findall("[*+{]", regex))
    if risky or repeats > _MOST_WILDCARDS or len(text) > _LONGEST_SUBJECT or not is_known(text + regex):
        return EITHER
    expression = _try_compile(regex)
    return truth(expression.search(text) is not None) if expression else EITHER


@lru_cache(maxsize=1024)
def trim(text: str, operator: str, glob: str) -> str:
    """`${text#glob}` and its three relatives."""
    expression = _compile(glob) if _affordable(text, glob) and len(text) <= _LONGEST_SUBJECT else None
    if expression is None:
        return HOLE
    from_start, longest = operator[0] == "#", len(operator) == 2
    cuts = range(len(text) + 1)
    for cut in reversed(cuts) if longest == from_start else cuts:
        cut_off, kept = (text[:cut], text[cut:]) if from_start else (text[cut:], text[:cut])
        if expression.fullmatch(cut_off):
            far_end = glob[1:] if from_start else glob[:-1]
            certain = is_known(kept) and "*" not in far_end if longest else is_known(cut_off)
            return kept if certain or is_known(text) else HOLE
    open_ended = glob + "*" if from_start else "*" + glob
    return text if matches(text, open_ended) == FALSE else HOLE


def replace(text: str, operator: str, glob: str, replacement: str) -> str:
    """`${text/glob/replacement}` and its three relatives."""
    expression = _compile(glob) if _affordable(text, "*" + glob) else None
    # A plain word is never found across a blank, so unknown text that stands alone hides no part of one.
    is_word = operator == "//" and re.fullmatch(r"(?:\\?[\w-])+", glob)
    readable = all(word == HOLE or is_known(word) for word in text.split(" ")) if is_word else is_known(text)
    if expression is None or not readable or "&" in replacement or expression.fullmatch(""):
        return HOLE
    start, end = {"/#": (r"\A", ""), "/%": ("", r"\Z")}.get(operator, ("", ""))
    pattern = start + expression.pattern + end
    if len(text) * len(replacement) > _LONGEST_SUBJECT**2:
        return HOLE
    return re.sub(pattern, lambda _: replacement, text, count=int(operator != "//"), flags=re.DOTALL)


def _affordable(text: str, glob: str) -> bool:
    return glob.count("*") <= (_MOST_WILDCARDS if len(text) <= _LONGEST_SUBJECT else 2)


@lru_cache(maxsize=4096)
def _compile(glob: str) -> re.Pattern[str] | None:
    """Only `*` matches unknown text, so a match holds whatever that text is."""
    if not is_known(glob) or _EXTENDED_GLOB.search(glob):
        return None
    pieces = []
    for piece in _GLOB_PIECE.findall(glob):
        if piece in ("*", "?"):
            pieces.append(".*" if piece == "*" else f"[^{HOLES}]")
        elif piece[0] == "[" and len(piece) > 1:
            pieces.append(f"(?![{HOLES}])" + re.sub(r"^\[!", "[^", re.sub(r"\\(\w)", r"\1", piece)))
        else:
            pieces.append(re.escape(piece[-1]))
    return _try_compile("".join(pieces))


def _try_compile(regex: str) -> re.Pattern[str] | None:
    regex = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], "[["), regex)
    if re.search(r"(?<!\\)\[(?:[^\]]*(?:\[|--|&&|~~|\|\|))", regex):
        return None
    try:
        return re.compile(regex, re.DOTALL)
    except (re.error, OverflowError, RecursionError):
        return None


def _edges_agree(text: str, glob: str) -> bool:
    """Whether the known starts of both, and their known ends, could belong to one string."""
    if _EXTENDED_GLOB.search(glob):
        return True
    pieces = _GLOB_PIECE.findall(glob)
    literal = "".join(HOLE if p in ("*", "?") or (p[0] == "[" and len(p) > 1) else p[-1] for p in pieces)
    ours, theirs = ANY_HOLE.split(text), ANY_HOLE.split(literal)
    if len(theirs) == 1 and sum(map(len, ours)) > len(literal):
        return False
    if len(ours) == 1 and not all(piece in text for piece in theirs):
        return False
    starts = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return starts and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))
