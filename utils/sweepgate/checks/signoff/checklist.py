"""Check 5: the sign-off has every box of the current template, ticked or accounted for."""

import re
from collections.abc import Collection, Iterable, Iterator
from textwrap import shorten

from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.waiver import FOLDER as WAIVER_FOLDER
from sweepgate.checks.signoff.form import Box, Form, match_boxes, plain, read_template
from sweepgate.core.findings import Location, error, human
from sweepgate.core.revision import Revision
from sweepgate.core.settings.signoff import SignoffSettings
from sweepgate.core.wording import count

_WAIVER_LINE = re.compile(rf"(?m)^.*{WAIVER_FOLDER}/\d+\.md.*$")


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
        at, name = (
            Location(policy.checklist, item.line),
            f'"{shorten(plain(item.text), 90, placeholder=" ...")}"',
        )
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
