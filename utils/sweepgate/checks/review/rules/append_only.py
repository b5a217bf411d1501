"""Check 12: an append-only change leaves every published point as it was."""

from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.files import is_recipe
from sweepgate.checks.review.scope import Scope
from sweepgate.core.findings import Location, error, human
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.execution.candidates import arms_running
from sweepgate.execution.job import ResolvedJob, arm_job
from sweepgate.plan.append_only import append_only_findings, is_append_only
from sweepgate.plan.changelog.diff import added_entries
from sweepgate.plan.changelog.entries import entry_faults
from sweepgate.plan.model import PlanFlags


@review_rule(
    "append-only",
    error,
    human,
    reason="An append-only change alters an old point, adds to no existing curve, or edits a recipe or "
    "script that old points run.",
    remedy="Undo that, or sweep in full.",
    nothing_to_check="No new changelog entry is append-only.",
    number=12,
    of_change=True,
)
def check(scope: Scope) -> Iterator[Evidence]:
    change = scope.change
    entries = added_entries(change.before, change.head) if CHANGELOG_PATH in change.paths else []
    if not is_append_only(entries):
        return
    faults = [fault for entry in entries for fault in entry_faults(entry)]
    yield from faults or append_only_findings(change, entries, PlanFlags())
    yield from _check_files(scope)
    yield Passed("Every earlier point stands, and the new ones join existing curves.")


def _check_files(scope: Scope) -> Iterator[Evidence]:
    """The matrices cannot show what an edit to a recipe or a script does to the earlier points."""
    for path in scope.touched_scripts:
        if not is_recipe(path):
            message = "This file changes in an append-only PR, and earlier points may run it."
            fix = "Show in the sign-off that only the new points reach the edit, or sweep in full."
            yield human("append-only", message, Location(path, _first_added_line(scope, path)), fix=fix)
        elif path in scope.change.before.entries:
            yield from _edited_recipe(scope, path)


def _edited_recipe(scope: Scope, path: str) -> Iterator[Evidence]:
    for arm in arms_running(scope.change.before, path):
        job = arm_job(scope.change.before, arm)
        old, new = job.recipes, ResolvedJob(scope.change.head, job.rows).recipes
        if old and old[0].path == path and [r.data for r in old] != [r.data for r in new]:
            message = f"Earlier points of `{arm.config.key}` run this recipe, which changes."
            fix = "Put the new points in a recipe or override of their own, or sweep in full."
            yield error("append-only", message, Location(path, _first_added_line(scope, path)), fix=fix)


def _first_added_line(scope: Scope, path: str) -> int:
    return next((min(file.added, default=1) for file in scope.files if file.path == path), 1)
