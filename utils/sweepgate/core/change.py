"""A change: what a head adds to the point where it left its base."""

from dataclasses import dataclass
from functools import cached_property

from sweepgate.core.clones import clones_state
from sweepgate.core.errors import CannotCheck
from sweepgate.core.git import Checkout, Commit
from sweepgate.core.revision import Revision, changed_paths, require_one_changelog, require_tree
from sweepgate.core.text import first_differing_line


@dataclass(frozen=True)
class Change:
    base: Commit  # as named; it may be ahead of the head
    before: Commit  # the merge base, which the head is compared with
    head: Revision
    refs: tuple[str, str] | None = None  # as the user wrote them; one commit can go by several names

    @property
    def base_ref(self) -> str:
        return self.refs[0] if self.refs else self.base.name

    @property
    def head_ref(self) -> str:
        return self.refs[1] if self.refs else self.head.name

    @cached_property
    def paths(self) -> list[str]:
        return changed_paths(self.before, self.head)

    @property
    def cache_inputs(self) -> list[str]:
        """Stands for the files of both sides, even where the head is the working tree, and for the clones."""
        changed = (f"{path} {self.head.entries.get(path)}" for path in self.paths)
        return [self.before.sha, *changed, *clones_state()]

    def first_changed_line(self, path: str) -> int:
        return first_differing_line(self.before.search_text(path), self.head.search_text(path)) + 1

    @property
    def tip(self) -> Commit:
        """The head, or the commit that the working tree stands on."""
        return self.head if isinstance(self.head, Commit) else self.base.checkout.commit("HEAD")

    @cached_property
    def messages(self) -> list[str]:
        """Of the change's own commits, newest first."""
        messages = self.base.checkout.log("%B", "--first-parent", self.tip.sha, f"^{self.before.sha}", "--")
        return list(filter(None, messages))

    @property
    def repository_paths(self) -> list[str]:
        """The changed paths as GitHub lists them, in which moving the tree changes every file."""
        differing = self.before.repository_entries.items() ^ self.head.repository_entries.items()
        return sorted({path for path, _ in differing})


def resolve_change(checkout: Checkout, base: str | None = None, head: str | None = None) -> Change:
    """The change that a task judges. It must have a benchmark tree."""
    change = find_change(checkout, base, head)
    require_tree(change.before, change.head)
    require_one_changelog(path for path in change.paths if path.endswith(".yaml"))
    checkout.subjects = [change.head, change.before]
    return change


def find_change(checkout: Checkout, base: str | None = None, head: str | None = None) -> Change:
    """The base defaults to the default branch, the head to the working tree."""
    if head is None and not checkout.find_commit("HEAD"):
        raise CannotCheck("This repository has no commit yet.", fix="Commit the files first.")
    tip = checkout.commit("HEAD" if head is None else head)
    base = checkout.default_branch() if base is None else base
    base_commit = checkout.commit(base)
    if head is not None:
        return Change(base_commit, checkout.merge_base(base_commit, tip), tip, (base, head))
    # In the middle of a merge the working tree descends from both sides.
    tips = filter(None, (tip, checkout.find_commit("MERGE_HEAD")))
    tree = checkout.working_tree()
    return Change(base_commit, checkout.merge_base(base_commit, *tips), tree, (base, tree.name))
