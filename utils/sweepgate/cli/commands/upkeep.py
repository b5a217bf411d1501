"""The tasks that edit configs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.changelog import NewLinkPr, NewLinkRepo, new_link
from sweepgate.cli.commands.flags import Text, Texts
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import BadFile
from sweepgate.core.output import Block, Outcome
from sweepgate.core.wording import count

if TYPE_CHECKING:
    from sweepgate.checks.upkeep.files import FileEdits
    from sweepgate.core.change import Change

Keys = Annotated[Texts, "A config key, or a pattern with *. Repeat it for more."]
Description = Annotated[Texts, "A line of the changelog entry's description (default: what changed)."]


@command
def bump(
    call: Call,
    key: Keys = None,
    image: Annotated[Text, "The new image, for the configs and their recipes."] = None,
    router_version: Annotated[
        Text, "The router's new version, which is also the recipes' Dynamo pin."
    ] = None,
    description: Description = None,
    base: flags.Base = None,
    pr: NewLinkPr = None,
    repo: NewLinkRepo = None,
) -> Outcome:
    """Give configs and their recipes a new image, and append the changelog entry."""
    from sweepgate.checks.upkeep.bump import Bump, bump_configs

    wanted = Bump(image, router_version)
    change, edits, keys = _start(call, key, base)
    findings = bump_configs(change, edits, keys, wanted, description or [], new_link(call, pr, repo))
    return Outcome(findings, _finish(call, edits), {"files": edits.paths})


@command
def retire(
    call: Call,
    key: Keys = None,
    description: Description = None,
    base: flags.Base = None,
    pr: NewLinkPr = None,
    repo: NewLinkRepo = None,
) -> Outcome:
    """Move configs out of their master files, and list the scripts and recipes that nothing else uses."""
    from sweepgate.checks.upkeep.retire import retire_configs

    change, edits, keys = _start(call, key, base)
    orphans, findings = retire_configs(change, edits, keys, description or [], new_link(call, pr, repo))
    unused: list[Block] = ["No script or recipe is left unused."]
    if orphans:
        unused = ["No other config uses these files, so you may delete them:", edits.shown(orphans)]
    return Outcome(findings, [*_finish(call, edits), *unused], {"files": edits.paths, "orphans": orphans})


def _start(call: Call, patterns: Texts, base: Text) -> tuple[Change, FileEdits, list[str]]:
    from sweepgate.checks.upkeep.files import FileEdits
    from sweepgate.core.change import resolve_change
    from sweepgate.plan.configs.catalog import load_configs
    from sweepgate.plan.query import Query

    flags.required("key", "".join(patterns or ()))
    call.lock_checkout()
    change = resolve_change(call.checkout, base)
    catalog = load_configs(change.head)
    if catalog.unreadable:
        raise BadFile.of(catalog.unreadable)
    keys = Query(patterns=patterns or ()).candidates(catalog)
    return change, FileEdits(call.checkout.root, change.head), keys


def _finish(call: Call, edits: FileEdits) -> list[Block]:
    files = count(len(edits.paths), "file")
    if call.dry:
        return [edits.diff(), f"Would edit {files}."]
    edits.write()
    return [f"Edited {files}:", edits.shown(edits.paths)]
