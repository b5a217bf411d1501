"""Whatever changes a config's numbers should be swept, and only a changelog entry starts a sweep."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from sweepgate.checks.registry import rule
from sweepgate.checks.validate.validation import Validation
from sweepgate.core.change import Change
from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.wording import count, listing
from sweepgate.plan.changed_rows import row_changes
from sweepgate.plan.changelog.diff import ChangelogDiff
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.model import selected_keys, selected_scenarios


def named_keys(change: Change, diff: ChangelogDiff) -> set[str]:
    """The configs that new entries name. A faulty entry is searched as text, to blame it only once."""
    catalog = load_configs(change.head)
    broken = [entry.text for entry in diff.added if not entry.keys or entry.document.duplicates]
    return {*selected_keys(diff.added, catalog), *re.findall(r"[\w.-]+", " ".join(broken))}


@rule(
    "unswept-config",
    error,
    warning,
    reason="A config gains or changes points, but no new entry sweeps it, so they would not be published. "
    "It only warns in a revert, if the entry skips the config's benchmarks, or if the last commit that a "
    "person made holds `[skip-sweep]`.",
    remedy="Run `changelog.add`.",
)
def every_config_is_swept(validation: Validation) -> Iterator[Finding]:
    return unswept_configs(validation.change, validation.diff, validation.label_settings.skip_sweep_marker)


def unswept_configs(change: Change, diff: ChangelogDiff, marker: str | None = None) -> Iterator[Finding]:
    """With `marker`, a commit message may ask for no sweep."""
    excused = cache(lambda: bool(marker and _asks_for_no_sweep(change, marker)))
    catalog = load_configs(change.head)
    named, reverted = named_keys(change, diff), set(selected_keys(diff.removed, catalog))
    benchmarked: dict[str, set[str]] = defaultdict(set)
    for entry in diff.added:
        if not entry.only_evals:
            for key in selected_keys([entry], catalog):
                benchmarked[key].update(selected_scenarios(entry))
    all_parsed = all(entry.keys and not entry.document.duplicates for entry in diff.added)
    # A config that only loses points needs no sweep, as those that are left have been measured.
    for rows in (rows for rows in row_changes(change) if rows.gained):
        what = f"`{rows.key}` {rows.describe()}"
        missed = {job.arm.scenario for job in rows.gained} - benchmarked[rows.key]
        if rows.key not in named and rows.key in reverted:
            message = f"{what} in a revert, which plans no sweep; its published results stay as they are."
            yield warning(
                "unswept-config", message, rows.place(change.head), fix="Sweep it in a later PR if need be."
            )
        elif rows.key not in named and excused():
            message = f"{what} with no sweep, as `{marker}` asks; its published results stay as they are."
            fix = "Check that its numbers cannot move."
            yield warning("unswept-config", message, rows.place(change.head), fix=fix)
        elif rows.key not in named:
            message = f"{what}, but no new changelog entry names it, so it would not be swept."
            fix = 'Run `changelog.add --description "..."`, or add the key to your entry.'
            if marker:
                fix += f" If its numbers cannot move, put `{marker}` in the last commit's message."
            yield error("unswept-config", message, rows.place(change.head), fix=fix)
        elif missed and all_parsed:
            message = f"{what}, but its entry runs no {listing(sorted(missed))} benchmark."
            fix = "Widen the entry's `scenario-type`, or drop its `evals-only` or `all-evals`."
            yield warning("unswept-config", message, rows.place(change.head), fix=fix)


def _asks_for_no_sweep(change: Change, marker: str) -> bool:
    from sweepgate.reuse.commits import asks_to_skip_sweep  # few changes need the code that builds commits

    return asks_to_skip_sweep(change, marker)


@rule(
    "unswept-script",
    warning,
    reason="A changed script or recipe may run for configs that no new entry names.",
    remedy="Name them in an entry if their numbers can move.",
)
def every_script_is_swept(validation: Validation) -> Iterator[Finding]:
    from sweepgate.execution.reach import reached_configs

    change, diff = validation.change, validation.diff
    covered = named_keys(change, diff) | set(selected_keys(diff.removed, load_configs(change.head)))
    places: dict[tuple[str, ...], list[Location]] = defaultdict(list)
    for path, keys in reached_configs(change, without=covered).items():
        places[tuple(keys)].append(Location(path, change.first_changed_line(path)))
    for missed, (first, *others) in places.items():
        subject = f"This change, with {count(len(others), 'other file')}," if others else "This change"
        message = (
            f"{subject} may reach {count(len(missed), 'config')} that no new entry names: {listing(missed)}."
        )
        fix = "If it can move their numbers, name them in a changelog entry. `explain --base` shows how."
        yield warning("unswept-script", message, first, fix=fix, related=others, configs=missed)


@rule(
    "conflicting-labels",
    error,
    reason="A PR has two labels that each start a sweep.",
    remedy="Remove all but one.",
)
def one_label_starts_the_sweep(validation: Validation) -> Iterator[Finding]:
    primary = [f"`{name}`" for name in validation.label_settings.primary(validation.labels)]
    if len(primary) > 1:
        message = f"The PR has conflicting sweep labels: {', '.join(primary)}."
        yield error("conflicting-labels", message, fix="Remove all but one.")
