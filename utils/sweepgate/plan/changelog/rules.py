"""One rule set for the changelog, before the sweep and at the merge alike."""

from sweepgate.core.findings import Finding
from sweepgate.plan.changelog.diff import ChangelogDiff
from sweepgate.plan.changelog.entry_rules import PullContext, entry_findings
from sweepgate.plan.changelog.history_rules import history_findings
from sweepgate.plan.changelog.layout_rules import layout_findings


def changelog_findings(diff: ChangelogDiff, pull: PullContext) -> list[Finding]:
    """Raises `BadFile` if the head's file cannot be cut into entries."""
    if diff.before.text == diff.after.text:
        return []
    diff.after.require_readable()
    return [*history_findings(diff), *entry_findings(diff, pull), *layout_findings(diff)]
