"""The sign-off form: the template in the checklist, and a reviewer's filled copy."""

import re
from typing import NamedTuple

from sweepgate.checks.review.markdown import visible

_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[([ xX])\]\s*)?(.*)")
_DETAIL = re.compile(
    r"[\s#*_]*additional details?(?: section|(?=[*_:\s]*$|[*_]*:))[*_:\s]*(.*)", re.IGNORECASE
)
_SIGNATURE = re.compile(r"^[ *_#-]*signed[*_]*:(?:[\s*_]*\S+ *$|.*)", re.IGNORECASE | re.MULTILINE)
_PLACEHOLDER = re.compile(r"(?:n ?a|none|nothing|tbd|todo|insert .{0,60} here)?")
_LINK = re.compile(r"\]\([^()\s]*\)|https?://\S+")
_FILLER = "a an and any are as be for has have i if in is it not of on or pr that the this to verified with"
_LEAST_OVERLAP = 0.6
_FEWEST_BULLETS = 3


class Box(NamedTuple):
    text: str
    ticked: bool | None  # None: a plain bullet, as when the rendered template was pasted
    line: int


class Form(NamedTuple):
    boxes: list[Box]
    detail: str  # empty if it holds only a placeholder

    @property
    def has_ticks(self) -> bool:
        return any(box.ticked is not None for box in self.boxes)


def read_form(body: str, phrase: str) -> Form | None:
    """None unless the phrase is followed by a checklist. Quoted and hidden text is not the author's word."""
    lines = ["" if line.lstrip().startswith(">") else line for line in visible(body).splitlines()]
    start = next((index for index, line in enumerate(lines) if phrase in line), None)
    if start is None:
        return None
    boxes: list[Box] = []
    detail = ""
    for index in range(start + 1, len(lines)):
        if heading := _DETAIL.fullmatch(lines[index]):
            detail = _detail([heading[1], *lines[index + 1 :]])
            break
        if item := _ITEM.fullmatch(lines[index]):
            boxes.append(Box(item[2], None if item[1] is None else item[1] != " ", index + 1))
        elif boxes and lines[index].strip() and lines[index - 1].strip():
            boxes[-1] = boxes[-1]._replace(text=f"{boxes[-1].text} {lines[index].strip()}")
    form = Form(boxes, detail)
    return form if form.has_ticks or len(boxes) >= _FEWEST_BULLETS else None


def read_template(checklist: str, phrase: str) -> Form | None:
    """The form in the checklist's fenced block. Its boxes have their lines in the file."""
    for block in re.finditer(r"^ {0,3}(```+|~~~+).*\n((?:.*\n)*?) {0,3}\1", checklist, re.MULTILINE):
        if form := read_form("\n" * checklist.count("\n", 0, block.start(2)) + block[2], phrase):
            return form
    return None


def match_boxes(template: list[Box], filled: list[Box]) -> dict[Box, Box]:
    """Pair each item of the template with the reviewer's line for it, the closest pairs first."""
    written = [(box, _words(box.text)) for box in filled]
    pairs = []
    for item in template:
        # Reviewers replace a closing "Please link ..." with their link, so the first sentence may do.
        whole, opening = _words(item.text), _words(re.split(r"(?<=\.)\s", item.text)[0])
        for box, words in written:
            if max(_overlap(whole, words), _overlap(opening, words)) >= _LEAST_OVERLAP:
                pairs.append((len(whole & words) / len(whole | words), item, box))
    matched: dict[Box, Box] = {}
    for _, item, box in sorted(pairs, key=lambda pair: -pair[0]):
        if item not in matched and box not in matched.values():
            matched[item] = box
    return matched


def plain(text: str) -> str:
    """Without links' addresses and markup."""
    return " ".join(re.sub(r"[*`\[\]]", "", _LINK.sub("", text)).split())


def _detail(lines: list[str]) -> str:
    kept = _SIGNATURE.sub("", "\n".join(lines)).split("\n")
    said = (" ".join(re.findall(r"[^\W_]+", line.lower())) for line in kept)
    return "" if all(map(_PLACEHOLDER.fullmatch, said)) else "\n".join(kept).strip()


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", plain(text).lower())).difference(_FILLER.split())


def _overlap(wanted: frozenset[str], found: frozenset[str]) -> float:
    return len(wanted & found) / len(wanted) if wanted else 0
