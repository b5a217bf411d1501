"""What a change will do to the published curves, said before any GPU runs."""

from collections import defaultdict
from collections.abc import Iterator

from sweepgate.checks.registry import rule_set
from sweepgate.checks.validate.validation import Validation
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, errors_in, note, warning
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import count, listing, quoted
from sweepgate.plan.changelog.entries import entry_faults
from sweepgate.plan.configs.catalog import changed_keys, load_configs
from sweepgate.plan.configs.check import config_findings
from sweepgate.plan.configs.patterns import selects
from sweepgate.plan.expand import config_rows
from sweepgate.plan.model import selected_keys, selected_scenarios
from sweepgate.plan.point import Kind, Point
from sweepgate.plan.rows import KIND_OF_SCENARIO, points_of
from sweepgate.results.names import unknown_names, unmapped_names


@rule_set()
def points_that_will_leave(validation: Validation) -> Iterator[Finding]:
    """A complete sweep takes off the places that its config no longer has."""
    change, head = validation.change, load_configs(validation.change.head)
    sweeping = [
        entry
        for entry in validation.diff.added
        if not (entry.only_evals or entry.retired or entry.data.get("append-only"))
    ]
    if not sweeping:
        return
    edited = set(changed_keys(change.before, change.head))
    swept: dict[str, set[Kind]] = defaultdict(set)
    for entry in (entry for entry in sweeping if not entry_faults(entry)):
        kinds = {kind for name, kind in KIND_OF_SCENARIO.items() if name in selected_scenarios(entry)}
        for key in selected_keys([entry], head):
            if key in edited:
                swept[key] |= kinds
    names = load_settings(change.head)[NameSettings]
    for key, kinds in swept.items():
        had = _points(change.before, key, names)
        kept = {point.place for point in _points(change.head, key, names)}
        leaving = [point for point in had if point.kind in kinds and point.place not in kept]
        if leaving and not errors_in(config_findings(head[key], head)):
            message = f"A complete sweep of `{key}` will take {_in_words(leaving)}."
            yield warning(
                "dropped-points", message, head[key].at(), fix="If that is not meant, put them back."
            )


@rule_set(shows_notes=True)
def points_of_removed_configs(validation: Validation) -> Iterator[Finding]:
    """Only a retirement takes them off. Under a new key, a config starts a second curve beside its first."""
    change = validation.change
    before, head = load_configs(change.before), load_configs(change.head)
    removed = [] if head.unreadable else [key for key in before.keys if key not in head]
    if not removed:
        return
    retiring = [entry for entry in validation.diff.added if entry.retired]
    unretired = []
    for key in removed:
        points = _points(change.before, key, load_settings(change.head)[NameSettings])
        entry = next((e for e in retiring if any(selects(pattern, key) for pattern in e.keys)), None)
        if points and entry:
            yield note("dropped-points", f"Retiring `{key}` will take {_in_words(points)}.", entry.at())
        elif points:
            unretired.append(key)
    if unretired:
        message = f"A config that is removed but not retired keeps its published points: {quoted(unretired)}."
        fix = "To take them off, name the config in a changelog entry with `retired: true`."
        yield note("dropped-points", message, Location(before[unretired[0]].path), fix=fix)


@rule_set()
def names_are_known(validation: Validation) -> Iterator[Finding]:
    """Only the names that the change brings to a config."""
    change = validation.change
    names, catalog = load_settings(change.head)[NameSettings], load_configs(change.head)
    for key in changed_keys(change.before, change.head):
        try:
            old, new = (_unmapped(side, key, names) for side in (change.before, change.head))
        except BadFile:  # another rule reports the config
            continue
        for kind, name in sorted(new - old):
            yield unknown_names(kind, [name], names, catalog[key].at())


def _points(revision: Revision, key: str, names: NameSettings) -> list[Point]:
    try:
        rows = config_rows(revision, key)
    except BadFile:  # another rule reports the config
        return []
    return list(dict.fromkeys(point.named(names) for row in rows for point in points_of(row, key)))


def _unmapped(revision: Revision, key: str, names: NameSettings) -> set[tuple[str, str]]:
    """A config's rows all have the same names."""
    points = [point for row in config_rows(revision, key)[:1] for point in points_of(row)[:1]]
    return {pair for point in points for pair in unmapped_names(point, names).items()}


def _in_words(points: list[Point]) -> str:
    concs: dict[str, list[int]] = defaultdict(list)
    for point in points:
        concs[f"{point.hw} {point.sequence} {point.setup}"].append(point.conc)
    which = "; ".join(f"{setup} at concurrency {listing(found, 30)}" for setup, found in concs.items())
    return f"{count(len(points), 'point')} off its curve: {which}"
