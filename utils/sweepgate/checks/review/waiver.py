"""Waivers: `docs/waiver/<PR>.md` says why a PR may patch the engine."""

import re
from posixpath import basename
from typing import NamedTuple

from sweepgate.core.markdown import Line, read_lines
from sweepgate.core.revision import Revision

FOLDER = "docs/waiver"

_NAME = re.compile(rf"{FOLDER}/(\d{{1,18}})\.md")
_LABEL = re.compile(r"(?:\*\*([^*]{1,80})\*\*:?|([A-Za-z][\w /-]{0,80}):)(?:\s+|$)(.*)")
_PLACEHOLDER = re.compile(r"[\W_]*(?:tbd|todo|n/?a|none|<[^>]*>)?[\W_]*", re.IGNORECASE)
_PARTS = {
    "what is patched": re.compile(r"\bwhat\b|\bscope\b|^(?:the )?(?:patch|change)(?:e?s|ed)?$"),
    "why the stock image cannot run": re.compile(r"\bwhy\b|reason|rationale|justification"),
    "a removal plan": re.compile(r"remov|retire|sunset|exit plan"),
}
_UPSTREAM_LINK = re.compile(r"https?://[^\s)]+/(?:pulls?|issues|merge_requests|commit)/\w+")


class Waiver(NamedTuple):
    path: str
    pr: int
    text: str

    def names(self, path: str) -> bool:
        return re.search(rf"(?<![\w.-]){re.escape(basename(path))}(?![\w-])", self.text) is not None

    def missing_parts(self) -> list[str]:
        lines = [line for line in read_lines(self.text) if "heading" not in line.inside]
        labels = {label.lower() for line in lines for label in _filled_labels(line)}
        missing = [part for part, pattern in _PARTS.items() if not any(map(pattern.search, labels))]
        linked = any(_UPSTREAM_LINK.search(line.text) for line in lines)
        return missing if linked else [*missing, "a link to an upstream PR or issue"]


def load_waivers(revision: Revision) -> list[Waiver]:
    names = filter(None, map(_NAME.fullmatch, revision.under(FOLDER)))
    return [Waiver(name[0], int(name[1]), revision.text(name[0]) or "") for name in names]


def _filled_labels(line: Line) -> tuple[str, ...]:
    """The headings, and the `**Label:**` of the line itself, to which this line gives content."""
    if _PLACEHOLDER.fullmatch(line.text):
        return ()
    labelled = _LABEL.fullmatch(line.text)
    if labelled and not _PLACEHOLDER.fullmatch(labelled[3]):
        return (*line.headings, (labelled[1] or labelled[2]).rstrip(":"))
    return line.headings
