"""Check 12: an append-only change leaves every published point as it was."""

from collections.abc import Iterator
from posixpath import basename

from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.entries import keys_mentioning
from sweepgate.checks.review.files import is_recipe
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import Location, error, human
from sweepgate.core.repository_name import CHANGELOG_PATH
from sweepgate.plan.append_only import append_only_findings, is_append_only
from sweepgate.plan.changelog.diff import added_entries
from sweepgate.plan.changelog.entries import entry_faults
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.model import PlanFlags


def check(scope: Scope) -> Iterator[Evidence]:
    change = scope.change
    entries = added_entries(change.before, change.head) if CHANGELOG_PATH in change.paths else []
    if not is_append_only(entries):
        return
    faults = [fault for entry in entries for fault in entry_faults(entry)]
    yield from faults or append_only_findings(change, entries, PlanFlags())
    yield from check_files(scope)
    yield Passed("Every earlier point stands, and the new ones join existing curves.")


def check_files(scope: Scope) -> Iterator[Evidence]:
    """The matrices cannot show what an edit to a recipe or a script does to the earlier points."""
    paths = scope.touched_scripts
    for path in paths:
        if not is_recipe(path):
            message = "This file changes in an append-only PR, and earlier points may run it."
            fix = "Show in the sign-off that only the new points reach the edit, or sweep in full."
            yield human("append-only", message, Location(path, _first_added_line(scope, path)), fix=fix)
    if edited := {path for path in paths if is_recipe(path) and path in scope.change.before.entries}:
        yield from _edited_recipes(scope, edited)


def _edited_recipes(scope: Scope, edited: set[str]) -> Iterator[Evidence]:
    before, head = scope.change.before, scope.change.head
    keys = {key for path in edited for key in keys_mentioning(before, basename(path))}
    for config in (load_configs(before)[key] for key in sorted(keys)):
        for arm in config.arms:
            old, new = Subject(before, arm).recipes, Subject(head, arm).recipes
            if old and old[0].path in edited and [r.data for r in old] != [r.data for r in new]:
                message = f"Earlier points of `{config.key}` run this recipe, which changes."
                fix = "Put the new points in a recipe or override of their own, or sweep in full."
                at = Location(old[0].path, _first_added_line(scope, old[0].path))
                yield error("append-only", message, at, fix=fix)


def _first_added_line(scope: Scope, path: str) -> int:
    return next((min(file.added, default=1) for file in scope.files if file.path == path), 1)
