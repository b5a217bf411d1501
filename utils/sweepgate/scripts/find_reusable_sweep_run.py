"""Tells the sweep workflow whether to skip a PR's sweep, or which run a push to main reuses."""

import argparse
import json
import os
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec import structs

from sweepgate.core.git import Checkout, NotARepository
from sweepgate.core.github.client import connect
from sweepgate.core.output.actions import write_outputs
from sweepgate.core.repository_name import repository_name
from sweepgate.core.settings import load_settings
from sweepgate.reuse.procedure import ReusePolicy
from sweepgate.reuse.resolver import Resolver, ResolverEvent
from sweepgate.scripts.runner import report, run_script


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    return run_script(lambda: _resolve(args))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--repo", "--commit-sha", "--event-name", "--ref"):
        parser.add_argument(flag, required=True)
    parser.add_argument("--event-action")
    parser.add_argument("--pr-number", type=pr_number)
    parser.add_argument("--workflow-id", help="the sweep workflow's file name")
    parser.add_argument("--github-output", default=os.environ.get("GITHUB_OUTPUT"))
    parser.add_argument("--pinned-run-command", help="the comment that authorizes reuse")
    for flag in ("--full-sweep-label", "--reuse-incompatible-label", "--allowed-author-associations"):
        parser.add_argument(flag, type=_names, metavar="A,B")
    return parser


def pr_number(text: str) -> int | None:
    """A workflow passes an empty value on a push."""
    return int(text) if text.strip() else None


def _names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _resolve(args: argparse.Namespace) -> None:
    with ExitStack() as stack:
        try:
            checkout = stack.enter_context(closing(Checkout()))
        except NotARepository:
            checkout = None
        settings = load_settings(checkout.find_commit("HEAD") if checkout else None)
        policy = _with_flags(ReusePolicy.of(settings), args)
        associations = {name.upper() for name in args.allowed_author_associations or ()}
        # The usual list is only a stand-in for write permission. Any other is the caller's own rule.
        own_rule = None if associations in (set(), set(policy.trusted_associations)) else associations
        resolver = Resolver(connect(repository_name(None, args.repo)), policy, checkout, own_rule)
        event = ResolverEvent(args.event_name, args.ref, args.commit_sha, args.event_action, args.pr_number)
        resolution = resolver.resolve(event)
    report(resolution.remarks)
    if args.github_output:
        write_outputs(Path(args.github_output), resolution.outputs)
    print(json.dumps(resolution.outputs, indent=2))


def _with_flags(policy: ReusePolicy, args: argparse.Namespace) -> ReusePolicy:
    flags = {
        "workflow": args.workflow_id or None,
        "command": args.pinned_run_command or None,
        "reusable_labels": args.full_sweep_label,
        "forbidding_labels": args.reuse_incompatible_label,
    }
    return structs.replace(policy, **{name: value for name, value in flags.items() if value is not None})
