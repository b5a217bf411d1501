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
from sweepgate.plan.changed_rows import RowChange, row_changes
from sweepgate.plan.changelog.diff import ChangelogDiff
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.model import selected_keys, selected_scenarios
from sweepgate.reuse.commits import asks_to_skip_sweep


def named_keys(change: Change, diff: ChangelogDiff) -> set[str]:
    """The configs that new entries name. A faulty entry is searched as text, to blame it only once."""
    catalog = load_configs(change.head)
    broken = [entry.text for entry in diff.added if not entry.keys or entry.document.duplicates]
    return {*selected_keys(diff.added, catalog), *re.findall(r"[\w.-]+", " ".join(broken))}


@rule(
    "unswept-config",
    error,
    warning,
    reason="A config's rows change, but no new entry sweeps it, so its published numbers would not change. "
    "It only warns in a revert, if the entry skips the config's benchmarks, or if the last commit that a "
    "person made holds `[skip-sweep]`.",
    remedy="Run `changelog.add`.",
)
def every_config_is_swept(validation: Validation) -> Iterator[Finding]:
    return unswept_configs(validation.change, validation.diff, validation.label_settings.skip_sweep_marker)


def unswept_configs(change: Change, diff: ChangelogDiff, marker: str | None = None) -> Iterator[Finding]:
    """With `marker`, a commit message may ask for no sweep."""
    excused = cache(lambda: bool(marker and asks_to_skip_sweep(change, marker)))
    catalog = load_configs(change.head)
    named, reverted = named_keys(change, diff), set(selected_keys(diff.removed, catalog))
    benchmarked: dict[str, set[str]] = defaultdict(set)
    for entry in diff.added:
        if not (entry.data.get("evals-only") or entry.data.get("all-evals")):
            for key in selected_keys([entry], catalog):
                benchmarked[key].update(selected_scenarios(entry))
    all_parsed = all(entry.keys and not entry.document.duplicates for entry in diff.added)
    for rows in row_changes(change):
        what = f"`{rows.key}` {rows.describe()}"
        missed = {job.arm.scenario for job in rows.gained} - benchmarked[rows.key]
        if rows.key not in named and rows.key in reverted:
            message = f"{what} in a revert, which plans no sweep; its published results stay as they are."
            yield warning(
                "unswept-config", message, _place(change, rows), fix="Sweep it in a later PR if need be."
            )
        elif rows.key not in named and excused():
            message = f"{what} with no sweep, as `{marker}` asks; its published results stay as they are."
            fix = "Check that its numbers cannot move."
            yield warning("unswept-config", message, _place(change, rows), fix=fix)
        elif rows.key not in named:
            message = f"{what}, but no new changelog entry names it, so it would not be swept."
            fix = 'Run `changelog.add --description "..."`, or add the key to your entry.'
            if marker:
                fix += f" If its numbers cannot move, put `{marker}` in the last commit's message."
            yield error("unswept-config", message, _place(change, rows), fix=fix)
        elif missed and all_parsed:
            message = f"{what}, but its entry runs no {listing(sorted(missed))} benchmark."
            fix = "Widen the entry's `scenario-type`, or drop its `evals-only` or `all-evals`."
            yield warning("unswept-config", message, _place(change, rows), fix=fix)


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
    for path, keys in reached_configs(change).items():
        if missed := [key for key in keys if key not in covered]:
            reached = count(len(missed), "config")
            message = f"This change may reach {reached} that no new entry names: {listing(missed)}."
            fix = "If it can move their numbers, name them in a changelog entry."
            yield warning(
                "unswept-script", message, Location(path, _first_changed_line(change, path)), fix=fix
            )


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


def _place(change: Change, rows: RowChange) -> Location:
    config = load_configs(change.head)[rows.key]
    if own := [name for name in rows.fields if name in config.data]:
        return config.at(own[0])
    return rows.gained[0].arm.at() if rows.gained and not rows.is_new else config.at()


def _first_changed_line(change: Change, path: str) -> int:
    old, new = ((side.read(path) or b"").split(b"\n") for side in (change.before, change.head))
    differing = (index for index, lines in enumerate(zip(old, new, strict=False)) if lines[0] != lines[1])
    return next(differing, 0) + 1
