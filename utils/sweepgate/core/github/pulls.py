"""Pull requests: their commits, files, labels and merging."""

from collections.abc import Iterator

from sweepgate.core.github.endpoints import Endpoints, segment
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.records import ChangedFile, Listing, Pull, Record

_MOST_COMMITS = 250
_MOST_FILES = 3000


class _Commit(Record, frozen=True):
    sha: str


class _Comparison(Record, frozen=True):
    status: str


class Pulls(Endpoints):
    def pull(self, number: int) -> Pull:
        return self._get(Pull, f"pulls/{number}", f"PR {number}")

    def pulls(self, state: str = "open") -> Iterator[Pull]:
        """`open`, `closed` or `all` PRs, the last updated first. Pages are fetched as they are needed."""
        return self._items(Pull, "pulls", "pull requests", state=state, sort="updated", direction="desc")

    def pulls_from(self, branch: str) -> list[Pull]:
        """The PRs, in any state, from a branch of this repository; the newest first."""
        head = f"{self.repository.partition('/')[0]}:{branch}"
        found = self._items(Pull, "pulls", f"the PRs from `{branch}`", state="all", head=head)
        return sorted((pull for pull in found if pull.head.ref == branch), key=lambda pull: -pull.number)

    def pulls_with_commit(self, sha: str) -> list[Pull]:
        """It can be empty for a minute after a squash merge."""
        return list(self._items(Pull, f"commits/{segment(sha)}/pulls", f"the PRs of commit {sha[:9]}"))

    def pull_commits(self, pull: Pull) -> Listing[str]:
        """SHAs, the oldest first. Incomplete past 250, or just after a push: then ask git."""
        found = self._items(_Commit, f"pulls/{pull.number}/commits", f"the commits of PR {pull.number}")
        return Listing((commit.sha for commit in found), pull.commits, _MOST_COMMITS)

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        """For commits that are not in a clone. False if GitHub has purged one."""
        path = f"compare/{segment(ancestor)}...{segment(descendant)}"
        try:
            return self._get(_Comparison, path, "two commits' ancestry").status in ("ahead", "identical")
        except NotFound:
            return False

    def pull_files(self, pull: Pull) -> Listing[ChangedFile]:
        """Incomplete past 3,000."""
        found = self._items(ChangedFile, f"pulls/{pull.number}/files", f"the files of PR {pull.number}")
        return Listing(found, pull.changed_files, _MOST_FILES)

    def create_pull(self, *, head: str, base: str, title: str, body: str) -> Pull:
        """After `ReplyLost`, look with `pulls_from`. A duplicate is `Rejected` with 422."""
        fields = {"head": head, "base": base, "title": title, "body": body}
        return self._create(Pull, "POST", "pulls", f"open a PR from `{head}`", fields)

    def add_labels(self, number: int, *names: str) -> None:
        self._set("POST", f"issues/{number}/labels", f"label PR {number}", {"labels": names})

    def squash_merge(self, number: int, *, head_sha: str, title: str, message: str) -> str:
        """The new commit's SHA. `Rejected`: 409 if the head moved, 405 if blocked or in conflict.

        After `ReplyLost`, read the PR again.
        """
        fields = {"merge_method": "squash", "sha": head_sha, "commit_title": title, "commit_message": message}
        return self._create(_Commit, "PUT", f"pulls/{number}/merge", f"merge PR {number}", fields).sha
