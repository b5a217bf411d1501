"""Narrows down, from names and raw text alone, the configs that a changed file could reach."""

import posixpath
import re
from typing import NamedTuple

from sweepgate.core.revision import Revision
from sweepgate.core.settings.execution import ExecutionSettings
from sweepgate.execution.convention import ENTRY_SCRIPT
from sweepgate.execution.jobs import launchers
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES
from sweepgate.execution.shell.focus import words
from sweepgate.plan.configs.catalog import load_configs

_FRAMEWORK = re.compile(r"framework: ([\w-]+)")


class Candidates(NamedTuple):
    keys: list[str]
    through: set[str]  # the file, and the scripts that name it


def named_candidates(revision: Revision, settings: ExecutionSettings, path: str) -> Candidates | None:
    """For a launcher, an entry script or a recipe. None for a file that is shared, or used by one that is."""
    users, pending = {path}, [path]
    found: set[str] = set()
    while pending:
        selected = _selected_by_name(revision, settings, current := pending.pop())
        if selected is None:
            return None
        found.update(selected)
        pending += (new := _neighbours_naming(revision, current) - users)
        users |= new
    return Candidates([key for key in load_configs(revision).keys if key in found], users)


def _selected_by_name(revision: Revision, settings: ExecutionSettings, path: str) -> list[str] | None:
    """None for a shared file, whose name says nothing of who uses it."""
    catalog, name = load_configs(revision), posixpath.basename(path)
    if path.startswith(tuple(settings.recipe_folders)) and name.endswith((".yaml", ".yml")):
        return [key for key in catalog.keys if _may_hold(revision, key, name)]
    if re.fullmatch(r"runners/launch_.*\.sh", path):
        return [key for key in catalog.keys if path in _launchers(revision, key, path)]
    if entry := ENTRY_SCRIPT.fullmatch(name):
        parts = [entry["prefix"], entry["precision"], *["agentic"] * ("/agentic/" in path)]
        parts += ["mtp"] * name.endswith("_mtp.sh") + sorted(
            _frameworks(revision) & {*name[:-3].split("_")[3:]}
        )
        keys = [key for key in catalog.keys if all(_may_hold(revision, key, part) for part in parts)]
        return [key for key in keys if _may_run_on(revision, key, entry["gpu"])]
    return None


def _frameworks(revision: Revision) -> set[str]:
    catalog = load_configs(revision)
    return {name for key in catalog.keys for name in _FRAMEWORK.findall(catalog[key].block.text, 0, 1000)}


def _may_hold(revision: Revision, key: str, text: str) -> bool:
    block = load_configs(revision)[key].block
    return text in block.text or not block.stands_alone


def _label(revision: Revision, key: str) -> str | None:
    found = re.findall(
        r"""^\s+runner:\s*["']?([\w:.-]+)["']?\s*(?:#.*)?$""", load_configs(revision)[key].block.text, re.M
    )
    return found[0] if len(found) == 1 else None


def _launchers(revision: Revision, key: str, otherwise: str) -> set[str | None]:
    if (label := _label(revision, key)) is None:
        return {otherwise}
    paths = {launcher.path for launcher in launchers(revision, label)}
    return {*paths, *map(revision.real_path, paths)}


def _may_run_on(revision: Revision, key: str, gpu: str) -> bool:
    """A script's name takes its GPU from the label, from the node or from the launcher's text."""
    if (label := _label(revision, key)) is None:
        return True
    word = re.compile(rf"(?<![a-z0-9]){re.escape(gpu)}(?![a-z0-9])")
    for launcher in launchers(revision, label):
        code = revision.search_text(launcher.path)
        if word.search(f"{label} {launcher.node}") or re.search(
            rf"(?m)^[^#\n]*[_=\"']{word.pattern}(?!-)", code
        ):
            return True
    return False


def _neighbours_naming(revision: Revision, path: str) -> set[str]:
    """Launchers, and scripts of the same folder, whose code names the file."""
    folder, name = posixpath.split(path)
    scripts = (path for path in revision.entries if path.endswith(SCRIPT_SUFFIXES))
    near = (path for path in scripts if path.rpartition("/")[0] in (folder, "runners"))
    texts = ((path, revision.search_text(path)) for path in near)
    return {path for path, text in texts if name in text and name in words(text)}
