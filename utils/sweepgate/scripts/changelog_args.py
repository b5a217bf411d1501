"""What the changelog scripts share: their flags, and the change those name."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sweepgate.core.change import Change, find_change
from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.findings import Location, warning
from sweepgate.core.git import Checkout
from sweepgate.core.layout import CHANGELOG_PATH, MASTER_PATH, RUNNERS_PATH
from sweepgate.core.revision import Revision, changed_paths
from sweepgate.plan.changelog.diff import ChangelogDiff
from sweepgate.plan.changelog.entries import read_changelog
from sweepgate.scripts.runner import report


class ChangelogChange(NamedTuple):
    diff: ChangelogDiff  # between the two refs
    change: Change  # whose head is where the configs are read


def refs_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--changelog-file", default=CHANGELOG_PATH)
    parser.add_argument("--base-ref", required=True)
    parser.add_argument("--head-ref", required=True)
    parser.add_argument("--all-evals", action="store_true", help="evals at every point")
    parser.add_argument("--evals-only", action="store_true", help="no benchmarks")
    return parser


def tree_path(checkout: Checkout, revision: Revision, name: str) -> str:
    """A path given from the current folder or, failing that, from the repository's root or the tree's."""
    file, root = Path(name).absolute(), checkout.root.resolve()
    file = file.parent.resolve() / file.name
    if not file.exists() and not Path(name).is_absolute():
        path = Path(name).as_posix()
        return revision.layout.tree_path(path) if path in revision.repository_entries else path
    if not file.is_relative_to(root):
        raise CannotCheck(f"The file is outside the repository at {root}.", Location(name))
    return revision.layout.tree_path(file.relative_to(root).as_posix())


def changelog_change(args: argparse.Namespace) -> ChangelogChange:
    checkout = Checkout()
    change = find_change(checkout, args.base_ref, args.head_ref)
    path = tree_path(checkout, change.head, args.changelog_file)
    if not change.head.exists(path):
        raise CannotCheck(f"There is no such file in `{args.head_ref}`.", Location(path))
    diff = ChangelogDiff(read_changelog(change.before, path), read_changelog(change.head, path))
    if diff.same_bytes:
        message = f"`{args.head_ref}` adds nothing to this file since `{args.base_ref}`."
        raise Refused(message, Location(path), fix="Commit the entry, and check both refs.")
    return ChangelogChange(diff, replace(change, head=_config_source(checkout, args.head_ref)))


def _config_source(checkout: Checkout, head_ref: str) -> Revision:
    """The working tree, where the jobs will run, if it is the head or a merge of it; else the head."""
    head = checkout.commit(head_ref)
    near = [checkout.find_commit(ref) for ref in ("HEAD", "HEAD^2")]
    if checkout.repo.bare or head.sha not in [commit.sha for commit in near if commit]:
        return head
    tree = checkout.working_tree()
    for path in changed_paths(checkout.commit("HEAD"), tree):
        if MASTER_PATH.fullmatch(path) or path.endswith(RUNNERS_PATH):
            message = f"Uncommitted edits here go into the matrix, though they are not in `{head_ref}`."
            fix = "Commit them, or use the `plan` task, which reads one revision."
            report([warning("uncommitted-config", message, Location(path), fix=fix)])
    return tree
