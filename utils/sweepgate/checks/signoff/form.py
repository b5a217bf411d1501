"""The sign-off form: its template, its filled copies on a PR, and Check 5, that no box is left open."""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from textwrap import shorten
from typing import NamedTuple

from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.waiver import FOLDER as WAIVER_FOLDER
from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Location, error, human
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import Authored
from sweepgate.core.markdown import code_blocks, read_lines, without_markup
from sweepgate.core.revision import Revision
from sweepgate.core.settings.sections import SignoffSettings
from sweepgate.core.wording import count

# A pasted form can have bullets that make no list: those of the rendered page, or any in a block of code.
_ITEM = re.compile(r"(?P<bullet>[-*+•]\s+)?(?:\[(?P<tick>[ xX])\]\s*)?(?P<text>.*)")
_DETAIL = re.compile(
    r"[\s#*_]*additional details?(?: section|(?=[*_:\s]*$|[*_]*:))[*_:\s]*(.*)", re.IGNORECASE
)
_SIGNATURE = re.compile(r"^[ *_#-]*signed[*_]*:(?:[\s*_]*\S+ *$|.*)", re.IGNORECASE | re.MULTILINE)
_PLACEHOLDER = re.compile(r"(?:n ?a|none|nothing|tbd|todo|insert .{0,60} here)?")
_URL = re.compile(r"https?://\S+")
_FILLER = "a an and any are as be for has have i if in is it not of on or pr that the this to verified with"
_LEAST_OVERLAP = 0.6
_FEWEST_BULLETS = 3
_WAIVER_LINE = re.compile(rf"(?m)^.*{WAIVER_FOLDER}/\d+\.md.*$")
_ADDRESS = re.compile(
    r"https?://[^/]+/([^/]+/[^/]+)/(?:pull|issues)/(\d{1,18})[^#]*"
    r"#((?:issuecomment-|pullrequestreview-|discussion_r)\d+)"
)
_BOT_MARKERS = ("<!-- codeowner-signoff-verify", "<!-- recipe-reminder")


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
    if phrase not in body:
        return None
    lines = [line for line in read_lines(body) if "blockquote" not in line.inside]
    start = next((index for index, line in enumerate(lines) if phrase in line.text), len(lines))
    boxes: list[Box] = []
    detail = ""
    for index, line in enumerate(lines[start + 1 :], start + 1):
        if heading := _DETAIL.fullmatch(line.text):
            detail = _detail([heading[1], *(below.text for below in lines[index + 1 :])])
            break
        item = _ITEM.fullmatch(line.text)
        if item and (line.opens_item or item["bullet"]):
            ticked = None if item["tick"] is None else item["tick"] != " "
            boxes.append(Box(item["text"], ticked, line.number))
        elif boxes and line.number == lines[index - 1].number + 1:
            boxes[-1] = boxes[-1]._replace(text=f"{boxes[-1].text} {line.text}")
    form = Form(boxes, detail)
    return form if form.has_ticks or len(boxes) >= _FEWEST_BULLETS else None


def read_template(checklist: str, phrase: str) -> Form | None:
    """The form in the checklist's block of code. Its boxes have their lines in the file."""
    forms = (read_form(block, phrase) for block in code_blocks(checklist))
    return next(filter(None, forms), None)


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
    return " ".join(_URL.sub("", without_markup(text)).replace("`", "").split())


def _detail(lines: list[str]) -> str:
    kept = _SIGNATURE.sub("", "\n".join(lines)).split("\n")
    said = (" ".join(re.findall(r"[^\W_]+", line.lower())) for line in kept)
    return "" if all(map(_PLACEHOLDER.fullmatch, said)) else "\n".join(kept).strip()


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", plain(text).lower())).difference(_FILLER.split())


def _overlap(wanted: frozenset[str], found: frozenset[str]) -> float:
    return len(wanted & found) / len(wanted) if wanted else 0


def checklist_evidence(
    form: Form, default_branch: Revision, not_applicable: Collection[int], policy: SignoffSettings
) -> Iterator[Evidence]:
    template = read_template(default_branch.text(policy.checklist) or "", policy.phrase)
    if template is None:
        yield human(
            "checklist", "The default branch has no template to compare with.", Location(policy.checklist)
        )
        return
    filled = match_boxes(template.boxes, form.boxes)
    for item in template.boxes:
        at = Location(policy.checklist, item.line)
        name = f'"{shorten(plain(item.text), 90, placeholder=" ...")}"'
        if item not in filled:
            yield error(
                "checklist", f"The sign-off lacks the item {name}", at, fix="Copy the current template."
            )
        elif filled[item].ticked or not form.has_ticks or _mentions(item.text, policy.reasons_box):
            continue
        elif not form.detail:
            fix = "Tick it, or give the reason in the detail section."
            yield error("checklist", f"No reason is given for leaving unticked {name}", at, fix=fix)
        elif _check_of(item, policy) not in not_applicable:
            yield human("checklist", f"Weigh the detail section's reason for leaving unticked {name}", at)
    if not form.has_ticks:
        fix = "Paste the template's source, with its `- [ ]` boxes."
        yield human(
            "checklist", "The sign-off has bullets but no boxes, so nothing shows as ticked.", fix=fix
        )
    yield Passed(f"All {count(len(template.boxes), 'item')} of the current template are accounted for.")


def argues_exception(detail: str, check: int, policy: SignoffSettings) -> bool:
    """Whether the detail section speaks of a check. A person must weigh what it says."""
    words = [word for topic in policy.topics if topic.check == check for word in topic.excuse]
    # Every waiver must be linked, so the line that links one argues nothing.
    argument = _WAIVER_LINE.sub("", detail)
    return _mentions(argument, words) or re.search(rf"\bcheck {check}\b", detail, re.IGNORECASE) is not None


def _check_of(item: Box, policy: SignoffSettings) -> int | None:
    return next((topic.check for topic in policy.topics if _mentions(item.text, topic.box)), None)


def _mentions(text: str, words: Iterable[str]) -> bool:
    return any(word.casefold() in plain(text).casefold() for word in words)


class Signoff(NamedTuple):
    signer: str
    form: Form
    anchor: str  # as in its URL: `issuecomment-12`


class Address(NamedTuple):
    repository: str
    number: int
    anchor: str


def parse_address(url: str) -> Address:
    if not (found := _ADDRESS.fullmatch(url.strip())):
        fix = "Copy the comment's link: it ends in #issuecomment-N, #pullrequestreview-N or #discussion_rN."
        raise CannotCheck(f"`{url}` is not the address of a comment or a review.", fix=fix)
    return Address(found[1], int(found[2]), found[3])


def find_signoffs(github: GitHub, number: int, phrase: str) -> list[Signoff]:
    """The last written or edited first."""
    found = []
    for _, anchor, remark in sorted(_remarks(github, number), key=lambda item: item[0], reverse=True):
        by_person = remark.user is not None and not remark.by_bot
        ours = any(marker in remark.text for marker in _BOT_MARKERS)
        if by_person and not ours and (form := read_form(remark.text, phrase)):
            found.append(Signoff(remark.author, form, anchor))
    return found


def _remarks(github: GitHub, number: int) -> Iterator[tuple[datetime, str, Authored]]:
    threads = {"issuecomment-": github.comments(number), "discussion_r": github.review_comments(number)}
    for kind, comments in threads.items():
        yield from ((c.updated_at, f"{kind}{c.id}", c) for c in reversed(comments) if not c.hidden)
    for review in reversed(github.reviews(number)):
        if review.submitted_at and review.state.upper() != "DISMISSED":
            yield review.submitted_at, f"pullrequestreview-{review.id}", review
