"""MODELS.md: which models and scenarios are open, and which engine each model starts on."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import NamedTuple

from sweepgate.core.findings import Location
from sweepgate.core.layout import MODELS_PATH
from sweepgate.core.markdown import Line, read_lines, without_markup
from sweepgate.core.revision import Revision
from sweepgate.plan.point import length_name

AGENTIC_NAME = "agentic"  # as MODELS.md writes the scenario

_PREFIX = re.compile(r"`([\w.-]+)`")
_SCENARIO = re.compile(r"agentic|\b\d+k\d+k\b|(?<![\w./])\d+/\d+(?![\w./])")
_PRECISION = re.compile(r"\b(?:bf|fp|int)\d+\b")
_NO_SPECULATION = re.compile(r"\bnon-(?:spec|mtp|eagle|dspark)")
_CLAUSE = re.compile(r"(?:[^,;(—]|\([^()]*\))+")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)|([A-Za-z]+ \d\d?, \d{4})")
# An aside that starts otherwise tells of some arm's past, and not of the scenario's end.
_ENDED = re.compile(r"^[^(]*(?:\((?:\w+ )?)?\b(?:until|retired|removed)\b")


class Deprecation(NamedTuple):
    """Something that is no longer benchmarked. An empty field stands for all of its kind."""

    prefixes: list[str]
    scenarios: list[str]
    precisions: list[str]
    only_unspeculated: bool
    first_day: date | None
    announced_only: bool  # a notice says so, but not the support matrix
    at: Location


class Model(NamedTuple):
    scenarios: list[str]  # the active ones
    at: Location


class Models(NamedTuple):
    by_prefix: dict[str, Model]
    deprecations: list[Deprecation]
    engines: dict[str, list[str]]  # by prefix, the engines that must come first


def load_models(revision: Revision) -> Models | None:
    return revision.once(_read)


def scenario_name(isl: object, osl: object) -> str:
    """As MODELS.md writes a pair of sequence lengths: `8k1k`, or `64/16`."""
    if isinstance(isl, int) and isinstance(osl, int) and not isl % 1024 and not osl % 1024:
        return length_name(isl) + length_name(osl)
    return f"{isl}/{osl}"


def _read(revision: Revision) -> Models | None:
    path = revision.place(MODELS_PATH)
    if (text := revision.text(path)) is None:
        return None
    models = Models({}, [], {})
    for line in read_lines(text):
        at = Location(path, line.number)
        if line.cells:
            _add_row(
                models, line._replace(cells={name: _words(cell) for name, cell in line.cells.items()}), at
            )
        elif "last day" in line.text and "heading" not in line.inside:
            sentence = re.split(r"\. [A-Z]", _words(line.text))[0]
            models.deprecations.extend(_notice(_PREFIX.findall(sentence), sentence, sentence, at))
    return models


def _words(text: str) -> str:
    """A link's address may hold a date or a scenario's name, and means neither."""
    return without_markup(text) if "](" in text else text


def _add_row(models: Models, row: Line, at: Location) -> None:
    named = _PREFIX.findall(row.cell("model") or "")
    if (prefixes := row.cell("prefix")) is not None and (active := row.cell("active")) is not None:
        named = re.findall(r"[\w.-]+", prefixes)
        models.by_prefix.update(dict.fromkeys(named, Model(_SCENARIO.findall(active.lower()), at)))
        models.deprecations.extend(
            _matrix_deprecations(named, active.lower(), row.cell("deprecated") or "", at)
        )
    elif (scenario := row.cell("scenario")) and (status := (row.cell("status") or "").lower()):
        models.deprecations.extend(_scenario_deprecations(scenario, status, at))
    elif primary := row.cell("primary"):
        models.engines.update(dict.fromkeys(named, re.findall("vllm|sglang", primary.lower())))
    elif deprecated := row.cell("deprecated"):
        models.deprecations.extend(_notice(named, deprecated, " ".join(row.headings), at))


def _matrix_deprecations(
    prefixes: list[str], active: str, deprecated: str, at: Location
) -> Iterator[Deprecation]:
    if not active or active.strip("*_").startswith(("none", "—", "–", "-")):
        yield Deprecation(prefixes, [], [], False, _first_day(active), False, at)
        active = ""
    ended = [clause for clause in _CLAUSE.findall(active) if _ENDED.search(clause)]
    for clause in (*ended, *_CLAUSE.findall(deprecated)):
        deprecation = _deprecation(prefixes, clause, at)
        if deprecation.scenarios or deprecation.precisions or "retired" in clause:
            yield deprecation


def _scenario_deprecations(scenario: str, status: str, at: Location) -> Iterator[Deprecation]:
    if not (named := _SCENARIO.findall(scenario.lower())):
        return
    if status.strip("*_").startswith("deprecated"):
        yield Deprecation([], named, [], False, _first_day(status), False, at)
    elif _NO_SPECULATION.search(status) and "not required" not in status:
        yield Deprecation([], named, [], True, None, True, at)


def _notice(prefixes: list[str], subject: str, dated: str, at: Location) -> Iterator[Deprecation]:
    if prefixes:
        deprecation = _deprecation(prefixes, subject, at)
        yield deprecation._replace(first_day=_first_day(f"until {dated}"), announced_only=True)


def _deprecation(prefixes: list[str], clause: str, at: Location) -> Deprecation:
    clause = clause.lower()
    scenarios, precisions = _SCENARIO.findall(clause), _PRECISION.findall(clause)
    unspeculated = _NO_SPECULATION.search(clause) is not None
    return Deprecation(prefixes, scenarios, precisions, unspeculated, _first_day(clause), False, at)


def _first_day(clause: str) -> date | None:
    """The first day on which something is closed. A stated last day is still open."""
    if not (found := _DATE.search(clause)):
        return None
    try:
        day = date.fromisoformat(found[1]) if found[1] else datetime.strptime(found[2], "%B %d, %Y").date()
        return day + timedelta(days=1) if re.search("until|after|last day", clause) else day
    except (ValueError, OverflowError):
        return None
