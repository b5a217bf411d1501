"""The shape of one entry."""

import re

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.configs import shapes
from sweepgate.plan.configs.normalise import normalise
from sweepgate.plan.configs.schema import SCENARIOS

FLAGS = ("evals-only", "all-evals", "append-only")
EVAL_FIELDS = ("evals-only", "all-evals", "eval-min-prefill-ep")

_SPOILT_OPENER = re.compile(
    r"^(?!- )[-\ufeff\xa0][-\xa0 ]{0,2}config-keys:|^config-keys:|(?<=\w)- config-keys:", re.MULTILINE
)
_TEXTS = shapes.list_of(shapes.text)
_ENTRY = shapes.record(
    {"config-keys": _TEXTS, "description": _TEXTS, "pr-link": shapes.text},
    {
        "scenario-type": shapes.list_of(shapes.one_of(*SCENARIOS)),
        "eval-min-prefill-ep": shapes.integer(1),
        **dict.fromkeys(FLAGS, shapes.boolean),
    },
)


def entry_faults(entry: Entry) -> list[Finding]:
    """What stops an entry from being planned."""
    try:
        document = entry.document
    except BadFile as fault:
        return _spoilt_opener(entry) or fault.findings
    faults = list(_ENTRY(normalise(document.data[0]), (0,)))
    for name in EVAL_FIELDS if entry.data.get("append-only") is True else ():
        if entry.data.get(name):
            message = f"`append-only` excludes `{name}`: an append-only sweep runs no evals."
            faults.append(shapes.Fault((0, name), message, f"Remove `{name}`."))
    if len(document.data) > 1:
        faults.append(shapes.Fault((1,), "This entry is indented.", "Start it at the beginning of the line."))
    found = [
        error("changelog-schema", fault.message, document.at(*fault.keys), fix=fault.fix) for fault in faults
    ]
    return [*document.duplicates, *found]


def _spoilt_opener(entry: Entry) -> list[Finding]:
    """The parser's own words for a lost dash or line break name no cause."""
    found = _SPOILT_OPENER.search(entry.text)
    if not found:
        return []
    at = Location(entry.path, entry.line + entry.text.count("\n", 0, found.start()))
    fix = "Type `- config-keys:` afresh on a line of its own; a pasted one may hold an invisible character."
    return [
        error(
            "yaml-syntax", "An entry must open with a dash and a space, at the start of a line.", at, fix=fix
        )
    ]
