"""`retire`: moves configs out of their master files, and finds the files that only they used."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from sweepgate.checks.upkeep.files import FileEdits
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.findings import Finding, note
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.core.yaml import parse_yaml
from sweepgate.execution.job import arm_job
from sweepgate.execution.recipes import named_files
from sweepgate.execution.source_text import code_text, files_called, is_shell, is_yaml
from sweepgate.plan.changelog.diff import readable_diff
from sweepgate.plan.changelog.edit import format_entry
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Config
from sweepgate.plan.configs.references import recipe_paths
from sweepgate.plan.recipes import SHARED_FOLDER

ARCHIVE = "deprecated"  # a folder beside the master files, which no sweep reads
_PLANNERS = ("utils/process_changelog.py", "infx/matrix/plan.py")
_BY_HAND = "Write the shared values out in the configs that use them, then run this again."


class Retirement(NamedTuple):
    orphans: list[str]
    remarks: list[Finding]


def retire_configs(
    change: Change, edits: FileEdits, keys: Sequence[str], description: Sequence[str], link: str
) -> Retirement:
    """Fill in `edits`."""
    catalog = load_configs(change.head)
    for path in dict.fromkeys(catalog[key].path for key in keys):
        own = [key for key in keys if catalog[key].path == path]
        _move_out(edits, path, own, archives=_archives(change.head, path))
    return Retirement(_orphans(change.head, keys), _add_entry(change, edits, keys, description, link))


def _archives(tree: Revision, master: str) -> bool:
    """InferenceX deleted its archive when it moved to recipes. Since then, git's history is the archive."""
    return bool(tree.under(f"{posixpath.dirname(master)}/{ARCHIVE}")) or not tree.under(SHARED_FOLDER)


def _move_out(edits: FileEdits, master: str, keys: list[str], *, archives: bool) -> None:
    document = edits.document(master)
    if document.duplicates:
        raise BadFile.of(document.duplicates)
    lines = re.findall(r"[^\n]*\n|[^\n]+", document.text)
    starts = [(document.at(key).line or 1) - 1 for key in document.data]
    ends = [*starts[1:], len(lines)]
    kept, moved = dict(enumerate(lines)), []
    for key, start, end in zip(document.data, starts, ends, strict=True):
        if key in keys:
            own = _own_lines(lines, start, end)
            moved.append("".join(kept.pop(index) for index in own))
            _drop_gap(kept, own)

    newline = "\r\n" if "\r\n" in document.text else "\n"
    archive = _archive_for(edits, master, keys)
    earlier = edits.text(archive)
    pieces = [text if text.endswith("\n") else text + newline for text in (earlier, *moved) if text]
    rest, archived = "".join(kept.values()), newline.join(pieces)
    remaining = {key: data for key, data in document.data.items() if key not in keys}
    if not (
        _parses_to(rest, remaining)
        and _parses_to("".join(pieces[-len(moved) :]), {k: document.data[k] for k in keys})
    ):
        message = (
            f"`{keys[0]}` shares text with other configs, as through an anchor, so it cannot move alone."
        )
        raise Refused(message, document.at(keys[0]), fix=_BY_HAND)
    if archives:
        edits.set_text(archive, archived)  # first, so that an interrupt loses no config
    edits.set_text(master, rest)


def _own_lines(lines: list[str], start: int, end: int) -> range:
    """A config with the comment right above it. A comment at the top of the file is about the file."""
    while not lines[end - 1].strip() or lines[end - 1].startswith("#"):
        end -= 1
    top = start
    while top and lines[top - 1].startswith("#"):
        top -= 1
    return range(top or start, end)


def _drop_gap(kept: dict[int, str], gone: range) -> None:
    """One of the empty lines that set the config apart."""
    above = max((index for index in kept if index < gone.start), default=-1)
    for index in (gone.stop, above):
        if index in kept and not kept[index].strip():
            del kept[index]
            return


def _parses_to(text: str, configs: dict[str, object]) -> bool:
    try:
        return bool((parse_yaml(text, "").data or {}) == configs)
    except BadFile:
        return False


def _archive_for(edits: FileEdits, master: str, keys: list[str]) -> str:
    """A key that was retired before goes into a further file, since YAML holds a key once."""
    folder, name = posixpath.split(master)
    path, number = f"{folder}/{ARCHIVE}/{name}", 1
    while not set(keys).isdisjoint(edits.document(path).data or ()):
        number += 1
        path = f"{folder}/{ARCHIVE}/{number}-{name}"
    return path


def _orphans(tree: Revision, keys: Sequence[str]) -> list[str]:
    """The scripts and recipes of these configs that no other config runs and no other file names."""
    catalog = load_configs(tree)
    configs = catalog.all()
    retired = [config for config in configs if config.key in keys]
    unused = {path for config in retired for path in _own_files(tree, config)}
    for config in configs:
        if unused and config.key not in keys and _may_share(config, retired, unused):
            unused -= _own_files(tree, config)
    folders = load_settings(tree)[ExecutionSettings].script_folders
    sources = [path for folder in folders for path in tree.under(folder) if is_shell(path) or is_yaml(path)]
    sources = [path for path in sources if f"/{ARCHIVE}/" not in path]
    while named := {path for path in unused if _is_named(tree, path, set(sources) - unused)}:
        unused -= named
    return sorted(unused)


def _own_files(tree: Revision, config: Config) -> set[str]:
    settings = load_settings(tree)[ExecutionSettings]
    files: set[str] = set()
    for job in (arm_job(tree, arm) for arm in config.arms):
        recipes = [file.path for file in job.recipe_files if file.path]
        named = [path for recipe in recipes for path, ours in named_files(tree, settings, recipe) if ours]
        files.update(job.scripts, recipes, named)
    files.update(path for arm in config.all_arms for path in recipe_paths(arm))
    return {path for path in files if tree.exists(path) and path != settings.library}


def _may_share(config: Config, retired: list[Config], paths: set[str]) -> bool:
    """Following a launcher is slow. It chooses a script by model or framework, and a recipe is named."""
    alike = any(
        config.data[name] == other.data[name] for other in retired for name in ("model-prefix", "framework")
    )
    return (alike and any(map(is_shell, paths))) or any(
        posixpath.basename(path) in str(config.data) for path in paths
    )


def _is_named(tree: Revision, path: str, sources: set[str]) -> bool:
    """Files share names, so a recipe counts only with its folder, and a script not with a namesake's."""
    name = "/".join(path.split("/")[-2 if is_yaml(path) else -1 :])
    folders = {PurePosixPath(other).parent.name for other in files_called(tree, name)}
    others = folders - {PurePosixPath(path).parent.name, ""}
    elsewhere = "".join(rf"(?<!\b{re.escape(folder)}/)" for folder in others)
    whole = re.compile(rf"(?<![\w.-]){elsewhere}{re.escape(name)}\b")
    return any(name in tree.search_text(other) and whole.search(code_text(tree, other)) for other in sources)


def _add_entry(
    change: Change, edits: FileEdits, keys: Sequence[str], description: Sequence[str], link: str
) -> list[Finding]:
    diff, catalog = readable_diff(change.before, change.head), load_configs(change.head)
    for entry in diff.added:
        for pattern in entry.keys:
            if (matched := catalog.matching(pattern)) and set(matched) <= set(keys):
                message = f"This new entry sweeps `{pattern}`, which would no longer exist."
                fix = "Take the key out of the entry, then run this again."
                raise Refused(message, entry.at("config-keys"), fix=fix, rule="unknown-config")
    published = [key for key in keys if key in load_configs(change.before)]
    if not published:
        return []
    if planner := _older_planner(change.head):
        message = f"No changelog entry was added: {planner} does not know `retired`, and would fail on one."
        return [note("not-edited", message, fix="Say in the PR's description why the config is retired.")]
    lines = description or [f"Retire {', '.join(published)}"]
    edits.append_entry(CHANGELOG_PATH, format_entry(published, lines, link, {"retired": True}))
    return []


def _older_planner(tree: Revision) -> str | None:
    """The repository's own planner, if it rejects an entry with an unknown field or a key that is gone."""
    planners = [path for path in _PLANNERS if tree.exists(path)]
    knows = any(re.search(r"sweepgate|\bretired\b", tree.search_text(path)) for path in planners)
    return planners[0] if planners and not knows else None
