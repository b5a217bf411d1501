"""Changed recipes and golden curves are well formed."""

from collections.abc import Iterator

from sweepgate.checks.golden.curves import curve_faults, curve_paths
from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.files import is_recipe
from sweepgate.checks.review.scope import Scope
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.revision import Revision
from sweepgate.execution.recipes import recipe_document


@review_rule(
    "golden-format",
    error,
    warning,
    reason="A golden curve is malformed or incomplete, or it names no source.",
    remedy="Follow the format in [review](review.md).",
)
def check(scope: Scope) -> Iterator[Finding]:
    before, head = scope.change.before, scope.change.head
    for path in sorted(set(scope.change.paths).intersection(curve_paths(head))):
        yield from curve_faults(head, path)
    for file in scope.files:
        if is_recipe(file.path) and (faults := _recipe_faults(head, file.path)):
            old = list(map(_subject, _recipe_faults(before, file.old_path))) if file.old_path else []
            for fault in faults:
                if inherited := _subject(fault) in old:
                    old.remove(_subject(fault))
                yield fault.inherited() if inherited else fault


def _recipe_faults(revision: Revision, path: str) -> list[Finding]:
    try:
        return recipe_document(revision, path).duplicates
    except BadFile as fault:
        return fault.findings


def _subject(fault: Finding) -> str:
    """The start of the message: the rest gives line numbers, which an edit moves."""
    return fault.message.partition(",")[0]
