"""What main's history says about a PR: where it was merged, and whether it was recovered."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sweepgate.core.errors import Refused
from sweepgate.core.git_revisions import Commit
from sweepgate.core.github.records import Pull
from sweepgate.plan.changelog.diff import added_entries
from sweepgate.plan.changelog.entries import Entry, read_changelog
from sweepgate.reuse.carrier.commits import first_parent
from sweepgate.reuse.carrier.workspace import Workspace
from sweepgate.reuse.merges import pull_in_subject
from sweepgate.reuse.recover.scope import content, linked_pull, own_entries


class Logged(NamedTuple):
    sha: str
    time: datetime
    subject: str

    @property
    def pull_number(self) -> int | None:
        return pull_in_subject(self.subject)


def main_log(workspace: Workspace, *limits: str) -> Iterator[Logged]:
    """Main's own commits, the newest first."""
    flags = ("--first-parent", "--no-show-signature", "-z", "--format=%H %cI %s")
    for record in workspace.checkout.git("log", *flags, workspace.main.sha, *limits).split("\0")[:-1]:
        sha, time, subject = record.split(" ", 2)
        yield Logged(sha, datetime.fromisoformat(time), subject)


def find_merge(workspace: Workspace, pull: Pull) -> Commit:
    """The commit that brought the PR to main. GitHub has been known not to record a merge."""
    checkout, branch = workspace.checkout, workspace.policy.branch
    recorded = checkout.find_commit(pull.merge_commit_sha) if pull.merged and pull.merge_commit_sha else None
    if recorded and checkout.is_ancestor(recorded, workspace.main):
        return recorded
    for logged in main_log(workspace, "--fixed-strings", f"--grep=(#{pull.number})"):
        if logged.pull_number == pull.number and _carries(workspace, checkout.commit(logged.sha), pull):
            return checkout.commit(logged.sha)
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
    parent = first_parent(workspace.checkout, commit)
    added = added_entries(parent, commit)
    if any(linked_pull(entry) == pull.number for entry in added):
        return True
    return bool(set(map(content, added)) & set(map(content, own_entries(workspace, pull, parent))))


def earlier_recovery(
    workspace: Workspace, number: int, merge: Commit, entries: Sequence[Entry]
) -> str | None:
    """The evidence for a recovery that is on main and has not been reverted."""
    wanted = set(map(content, entries))
    for entry in added_entries(merge, workspace.main):
        if content(entry) in wanted:
            return f"{entry.at()} on main repeats its entry, linked to {entry.link}"
    # A recovery made by hand may reword the entry, but its title names the PR.
    title = re.compile(rf"(?!revert).*\brecover PR #?{number}\b", re.IGNORECASE)
    for logged in main_log(workspace, f"^{merge.sha}"):
        if title.match(logged.subject) and (
            not logged.pull_number or is_linked(workspace, logged.pull_number)
        ):
            return f"{logged.sha[:9]} on main is `{logged.subject}`"
    return None


def is_linked(workspace: Workspace, number: int) -> bool:
    """Whether main's changelog still holds an entry of this PR."""
    return re.search(rf"pr-link:.*/pull/{number}\b", read_changelog(workspace.main).text) is not None
