"""What main's history says about a PR: its entries and configs, its merge, and whether it was recovered."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.findings import Finding
from sweepgate.core.git import Commit
from sweepgate.core.github.records import Pull
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.plan.changelog.diff import added_entries
from sweepgate.plan.changelog.edit import tidy, with_link
from sweepgate.plan.changelog.entries import PLACEHOLDER, Entry, entry_faults, parse_link, read_changelog
from sweepgate.plan.configs.schema import VIDEO
from sweepgate.plan.model import selected_scenarios
from sweepgate.reuse.commits import first_parent, pull_in_subject
from sweepgate.reuse.workspace import Workspace

RECOVERY_BRANCH_PREFIX = "recovery/reuse-pr-"


def merged_entries(workspace: Workspace, pull: Pull, merge: Commit) -> list[Entry]:
    """The entries whose results the merge should have landed."""
    if entries := with_results(_added_by_merge(workspace, pull, merge)):
        return entries
    raise Refused(f"PR {pull.number} only retires configs, so it has no results to recover.")


def with_results(entries: Sequence[Entry]) -> list[Entry]:
    """A retirement plans nothing, so it has nothing to reuse or to lose."""
    return [entry for entry in entries if not entry.retired]


def asks_for_video(entries: Sequence[Entry]) -> bool:
    return any(VIDEO in selected_scenarios(entry) for entry in entries)


def only_video(entries: Sequence[Entry]) -> bool:
    """Videos are published apart, so such entries give the database nothing."""
    return all(selected_scenarios(entry) == (VIDEO,) for entry in entries)


def _added_by_merge(workspace: Workspace, pull: Pull, merge: Commit) -> list[Entry]:
    """Wherever in the file; if the merge garbled that, what the PR itself added."""
    parent = first_parent(merge)
    added = added_entries(parent, merge)
    # A careless conflict resolution adds a second copy of someone else's entry.
    old = {entry.text.strip() for entry in read_changelog(parent).entries}
    added = [entry for entry in added if entry.text.strip() not in old] or added
    if added and not _faults(added):
        return added
    own = _own_entries(workspace, pull, parent)
    if own and not _faults(own):
        return own
    if faults := _faults(added or own):
        raise Refused.of(faults)
    raise Refused(f"PR {pull.number} added no changelog entry, so it has no results to recover.")


def _own_entries(workspace: Workspace, pull: Pull, main: Commit) -> list[Entry]:
    head = workspace.find_head(pull)
    return added_entries(workspace.checkout.merge_base(main, head), head) if head else []


def relinked(entry: Entry, url: str) -> str:
    """The entry byte for byte, but for its link and any layout that the gate rejects."""
    return with_link(Entry("", tidy(entry.text), entry.line), url)


def entry_content(entry: Entry) -> str:
    """Equal for an entry and its recovered copy."""
    return repr(sorted((entry.data | {"pr-link": None}).items(), key=str))


def _linked_pull(entry: Entry) -> int | None:
    link = parse_link(entry.link)
    return link.number if link else None


def _faults(entries: Sequence[Entry]) -> list[Finding]:
    try:
        return [
            f for entry in entries for f in entry_faults(Entry("", relinked(entry, PLACEHOLDER), entry.line))
        ]
    except BadFile as fault:
        return fault.findings


class MainCommit(NamedTuple):
    sha: str
    time: datetime
    subject: str

    @property
    def pull_number(self) -> int | None:
        return pull_in_subject(self.subject)


def _main_log(workspace: Workspace, *limits: str, tip: Commit | None = None) -> Iterator[MainCommit]:
    """Main's own commits, the newest first."""
    start = (tip or workspace.main).sha
    for record in workspace.checkout.log("%H %cI %s", "--first-parent", start, *limits):
        sha, time, subject = record.split(" ", 2)
        yield MainCommit(sha, datetime.fromisoformat(time), subject)


def changelog_commits(workspace: Workspace) -> Iterator[MainCommit]:
    """Main's commits that changed the changelog, wherever the tree then was. A move alone is no change."""
    checkout = workspace.checkout
    tip: Commit | None = workspace.main
    while tip:
        path = f":(top,literal){tip.repository_path(CHANGELOG_PATH)}"
        added = ("-1", "--diff-filter=A", "--no-renames", "--no-patch")
        arrival = next(_main_log(workspace, *added, "--", path, tip=tip), None)
        if arrival is None:
            return
        yield from _main_log(workspace, f"^{arrival.sha}", "--", path, tip=tip)
        tip = checkout.find_commit(f"{arrival.sha}^")
        if not tip or tip.read(CHANGELOG_PATH) != checkout.commit(arrival.sha).read(CHANGELOG_PATH):
            yield arrival


def find_merge(workspace: Workspace, pull: Pull) -> Commit:
    """The commit that brought the PR to main. GitHub has been known not to record a merge."""
    checkout, branch = workspace.checkout, workspace.policy.branch
    recorded = checkout.find_commit(pull.merge_commit_sha) if pull.merged and pull.merge_commit_sha else None
    if recorded and checkout.is_ancestor(recorded, workspace.main):
        return recorded
    for commit in _main_log(workspace, "--fixed-strings", f"--grep=(#{pull.number})"):
        if commit.pull_number == pull.number and _carries(workspace, checkout.commit(commit.sha), pull):
            return checkout.commit(commit.sha)
    if pull.merged:
        message = (
            f"PR {pull.number} was merged into `{pull.base.ref}`, but `origin`'s {branch} lacks that commit."
        )
        fix = "Check `--repo` and `origin`" + (
            "; run `git fetch --unshallow`." if checkout.is_shallow else "."
        )
        raise Refused(message, fix=fix, rule="not-merged")
    fix = f"Use `sweepgate status --pr {pull.number}`." if pull.state == "open" else "Check the number."
    raise Refused(
        f"PR {pull.number} is not merged, so there is nothing to recover.", fix=fix, rule="not-merged"
    )


def _carries(workspace: Workspace, commit: Commit, pull: Pull) -> bool:
    parent = first_parent(commit)
    added = added_entries(parent, commit)
    if any(_linked_pull(entry) == pull.number for entry in added):
        return True
    return bool(
        set(map(entry_content, added)) & set(map(entry_content, _own_entries(workspace, pull, parent)))
    )


def earlier_recovery(
    workspace: Workspace, number: int, merge: Commit, entries: Sequence[Entry]
) -> str | None:
    """The evidence for a recovery that is on main and has not been reverted."""
    wanted = set(map(entry_content, entries))
    for entry in added_entries(merge, workspace.main):
        if entry_content(entry) in wanted:
            return f"{entry.at()} on main repeats its entry, linked to {entry.link}"
    # A recovery made by hand may reword the entry, but its title names the PR.
    title = re.compile(rf"(?!revert).*\brecover PR #?{number}\b", re.IGNORECASE)
    for commit in _main_log(workspace, f"^{merge.sha}"):
        if title.match(commit.subject) and (
            not commit.pull_number or is_linked(workspace, commit.pull_number)
        ):
            return f"{commit.sha[:9]} on main is `{commit.subject}`"
    return None


def is_linked(workspace: Workspace, number: int) -> bool:
    """Whether main's changelog still holds an entry of this PR."""
    return re.search(rf"pr-link:.*/pull/{number}\b", read_changelog(workspace.main).text) is not None
