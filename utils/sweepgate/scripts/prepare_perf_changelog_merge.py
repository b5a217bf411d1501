"""Prepare a PR's changelog for its merge."""

import argparse
from contextlib import closing

from sweepgate.core.change import find_change
from sweepgate.core.git import Checkout
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.repository_name import pull_url, repository_name
from sweepgate.core.text import read_file, write_file
from sweepgate.plan.changelog.merge import canonicalize, settle
from sweepgate.scripts.changelog_args import tree_path
from sweepgate.scripts.runner import positive, run_script


def main(argv: list[str] | None = None) -> int:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--pr-number", type=positive, required=True)
    shared.add_argument(
        "--repo", help="owner/name (default: GITHUB_REPOSITORY, origin, or the changelog's links)"
    )
    shared.add_argument("--changelog-file", default=CHANGELOG_PATH)
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    links = commands.add_parser(
        "canonicalize", parents=[shared], help="turn the PR's placeholders into its URL"
    )
    links.add_argument("--base-ref", help="default: the default branch")
    commands.add_parser("resolve-conflict", parents=[shared], help="main's entries, then the PR's")
    args = parser.parse_args(argv)
    return run_script(lambda: _prepare(args))


def _prepare(args: argparse.Namespace) -> None:
    with closing(Checkout()) as checkout:
        checkout.lock()
        _rewrite(checkout, args)


def _rewrite(checkout: Checkout, args: argparse.Namespace) -> None:
    tree = checkout.working_tree()
    in_tree = tree_path(checkout, tree, args.changelog_file)
    path = tree.repository_path(in_tree)
    url = pull_url(repository_name(checkout, args.repo), args.pr_number)
    if args.command == "resolve-conflict":
        prepared = settle(checkout, path, url).content
    else:
        base = find_change(checkout, args.base_ref).before.read(in_tree) or b""
        prepared = canonicalize(base, read_file(checkout.root / path), url, path)
    if prepared == read_file(checkout.root / path):
        print(f"{args.changelog_file} already prepared for PR #{args.pr_number}")
    else:
        write_file(checkout.root / path, prepared)
        print(f"Prepared {args.changelog_file} for PR #{args.pr_number}")
