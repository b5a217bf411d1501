"""What would spoil a merge with GitHub's own button. `merge` deals with all but conflicts in code."""

from collections.abc import Iterator, Sequence

from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.github.records import Pull
from sweepgate.core.repository_name import CHANGELOG_PATH
from sweepgate.core.wording import listing
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.changelog.links import PLACEHOLDER
from sweepgate.reuse.carrier.merging import TrialMerge
from sweepgate.reuse.decision import Rules
from sweepgate.reuse.merges import skip_marker


def skip_marker_findings(pull: Pull, trial: TrialMerge, rules: Rules) -> Iterator[Finding]:
    """The default squash message quotes the PR's title and the messages of its commits."""
    log = trial.checkout.git(
        "log", "-z", "--no-show-signature", "--format=%h %B", f"{trial.main.sha}..{trial.head.sha}"
    )
    commits = (record.partition(" ") for record in log.split("\0") if record)
    texts = {"The PR's title": pull.title} | {f"Commit {sha}": message for sha, _, message in commits}
    fix = f"Merge with {_merge_command(pull)}, which writes its own message, or edit the squash message."
    for place, text in texts.items():
        if marker := skip_marker(text):
            message = (
                f"{place} holds `{marker}`. In the squash message it would stop the push run and the ingest."
            )
            yield error("skip-marker", message, fix=fix)
        elif rules.skip_sweep_marker in text:
            message = (
                f"{place} holds `{rules.skip_sweep_marker}`, which older sweep workflows obey on main too."
            )
            yield warning("skip-marker", message, fix=fix)


def conflict_findings(pull: Pull, trial: TrialMerge) -> Iterator[Finding]:
    if trial.hard_conflicts:
        fix = "Merge main into the branch and resolve them. Do not rebase: that orphans the sweep."
        yield error("conflict", f"The PR conflicts with main in {listing(trial.hard_conflicts)}.", fix=fix)
    elif trial.conflicts:
        fix = f"{_merge_command(pull)} resolves it. Do not rebase: that orphans the sweep."
        yield error("conflict", "The PR's entries conflict with main's.", Location(CHANGELOG_PATH), fix=fix)


def link_findings(pull: Pull, entries: Sequence[Entry]) -> Iterator[Finding]:
    for entry in entries:
        if (entry.link or "").endswith(PLACEHOLDER):
            fix = f"{_merge_command(pull)} fills it in."
            yield warning("changelog-link", "This link is still a placeholder.", entry.at("pr-link"), fix=fix)


def _merge_command(pull: Pull) -> str:
    return f"`sweepgate merge --pr {pull.number} --publish`"
