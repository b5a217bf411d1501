"""Check 10: the image runs as shipped, unless a waiver says why it cannot."""

import re
from collections.abc import Iterator
from posixpath import basename

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import field
from sweepgate.checks.review.files import ChangedFile, is_live, running_files
from sweepgate.checks.review.patches import (
    Patch,
    foreign_setup_script,
    own_patches,
    yaml_line_patches,
)
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.waiver import FOLDER, Waiver, load_waivers
from sweepgate.core.findings import Location, error, human
from sweepgate.core.wording import listing
from sweepgate.execution.source_text import is_shell, is_yaml, without_comments
from sweepgate.execution.uses import FileUse, uses_of
from sweepgate.plan.configs.config import Config

_MAY_BRING_IN = re.compile(r"\.(?:sh|py|diff)\b|patch")


@review_rule(
    "engine-patch",
    error,
    human,
    reason="Nobody can reproduce a result from an image that was changed before it served.",
    remedy="Use an image that needs no patch, or add `docs/waiver/<PR>.md`.",
    nothing_to_check="No script, recipe or image changes.",
    number=10,
    excusable=True,
)
def check(scope: Scope) -> Iterator[Evidence]:
    yield from scope.each(scope.files, _judge_file)
    yield from scope.each(scope.configs, _judge_image)
    yield from scope.each(_withdrawn_waivers(scope), _judge_withdrawal)
    if scope.touched_scripts:
        yield Passed("No added line patches the engine.")


def _withdrawn_waivers(scope: Scope) -> list[Waiver]:
    change = scope.change
    deleted = [path for path in change.paths if path.startswith(FOLDER) and path not in change.head.entries]
    return [waiver for waiver in load_waivers(change.before) if waiver.path in deleted] if deleted else []


def _judge_withdrawal(scope: Scope, waiver: Waiver) -> Iterator[Evidence]:
    """A patch must not outlive its waiver."""
    head = scope.change.head
    for path in filter(waiver.names, running_files(head)):
        patches = own_patches(head, path, scope.settings.patching)
        if patch := next((patch for patch in patches if patch.verdict.certain), None):
            yield _judge_patch(scope, patch, patch.at)


def _judge_image(scope: Scope, config: Config) -> Iterator[Evidence]:
    earlier = scope.as_before(config)
    if not earlier or field(earlier, "image") != field(config, "image"):
        yield Passed("No added line patches the engine.")


def _judge_file(scope: Scope, file: ChangedFile) -> Iterator[Evidence]:
    if not file.added or file.path.startswith(scope.settings.patching.exempt_folders):
        return
    head, policy = scope.change.head, scope.settings.patching
    if patches := list(own_patches(head, file.path, policy)):
        old = own_patches(scope.change.before, file.old_path, policy) if file.old_path else ()
        known = {(patch.source, patch.verdict.certain) for patch in old}
        for patch in patches:
            if (patch.source, patch.verdict.certain) not in known:
                yield _judge_patch(scope, patch, patch.at)
    if is_shell(file.path) or is_yaml(file.path):
        for number, code in file.added.items():
            yield from _judge_line(scope, file, Location(file.path, number), code)
        if any(map(_MAY_BRING_IN.search, file.added.values())):
            yield from _judge_new_uses(scope, file)


def _judge_line(scope: Scope, file: ChangedFile, at: Location, code: str) -> Iterator[Evidence]:
    head, policy = scope.change.head, scope.settings.patching
    if (script := foreign_setup_script(head, file.path, code)) and not _named_before(file, script):
        message = f"The setup script `{script}` is not in this repository, and may patch the engine."
        yield human("engine-patch", message, at, fix="Read it in srt-slurm, or commit it here.")
    if is_yaml(file.path):
        for patch in yaml_line_patches(head, at, code, policy):
            yield _judge_patch(scope, patch, at)


def _judge_new_uses(scope: Scope, file: ChangedFile) -> Iterator[Evidence]:
    """An edit may bring in a patch that another file already held."""
    change, policy = scope.change, scope.settings.patching
    uses = uses_of(change.head, file.path)
    judged = {new.path for new in scope.files if new.old_path is None}
    patches = [
        (use, patch)
        for path in sorted({use.path for use in uses if is_live(use.path)} - judged)
        for patch in own_patches(change.head, path, policy)
        for use in (FileUse(path), FileUse(path, patch.function))
        if patch.verdict.certain and use in uses
    ]
    old = uses_of(change.before, file.old_path) if patches and file.old_path else {}
    for use, patch in patches:
        if use not in old and FileUse(use.path) not in old:
            naming = (
                number for number, code in file.added.items() if (use.function or basename(use.path)) in code
            )
            line = next(naming, uses[use].line if uses[use].path == file.path else None)
            yield _judge_patch(scope, patch, Location(file.path, line or min(file.added)))


def _named_before(file: ChangedFile, name: str) -> bool:
    return name in without_comments(file.old_text)


def _judge_patch(scope: Scope, patch: Patch, at: Location) -> Evidence:
    name = basename(patch.at.path)
    does, related = f"`{name}` {patch.verdict.does}", [] if at == patch.at else [patch.at]
    users = [] if is_shell(name) else [file.path for file in scope.files if name in file.text]
    names = (name, at.path, *patch.diff_names, *users)
    waivers = [waiver for waiver in load_waivers(scope.change.head) if any(map(waiver.names, names))]
    if waivers:  # one that the change adds comes first
        waiver = min(waivers, key=lambda waiver: waiver.path in scope.change.before.entries)
        return _judge_waiver(scope, waiver, does, at, is_new=at == patch.at)
    severity, wanted = error if patch.verdict.certain else human, f"{FOLDER}/{scope.request.pr or '<PR>'}.md"
    fix = f"Use an image that needs no patch, or add {wanted} and name `{name}` in it."
    return severity("engine-patch", f"{does}, and no waiver names it.", at, fix=fix, related=related)


def _judge_waiver(scope: Scope, waiver: Waiver, does: str, at: Location, *, is_new: bool) -> Evidence:
    related, pr = [Location(waiver.path, 1)], scope.request.pr
    if missing := waiver.missing_parts():
        message = f"{does}, and {waiver.path} lacks: {listing(missing)}."
        return error("engine-patch", message, at, fix="Give each part a heading.", related=related)
    if waiver.path not in scope.change.before.entries:
        if pr not in (None, waiver.pr):
            message = f"{does}, and its new waiver is named after another PR."
            return error("engine-patch", message, at, fix=f"Rename it to {FOLDER}/{pr}.md.", related=related)
    elif is_new or waiver.path in scope.change.paths:
        message = f"{does}. {waiver.path} was granted for an earlier patch."
        fix = "Check that the waiver's reasons cover this too, or file a new one."
        return human("engine-patch", message, at, fix=fix, related=related)
    return Passed(f"The patch is covered by {waiver.path}.", waiver.path)
