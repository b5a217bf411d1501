"""Judges what a config's rows are made from: its object, its runner label and the settings."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.settings import SETTINGS_PATH, load_settings
from sweepgate.core.settings.sections import MatrixSettings
from sweepgate.execution.attribution import History
from sweepgate.execution.launch import launchers
from sweepgate.execution.shell.trace import Doubt
from sweepgate.execution.verdicts import ChangeKind, ChangeOrigin, FileVerdict, Hunk, LineDiff
from sweepgate.plan.configs.catalog import edited_keys, load_configs
from sweepgate.plan.expand import Expander, config_rows
from sweepgate.plan.rows import canonical


def judge_rows(history: History, keys: Sequence[str]) -> list[FileVerdict]:
    """The verdicts on the files from which the configs' rows are made."""
    files = [*_judge_configs(history, keys), _judge_runners(history, keys)]
    if any(file.verdict is ChangeKind.HUMAN for file in files):
        return [*files, *_judge_settings(history, keys)]
    return files + (_judge_settings(history, keys) or _judge_rows_themselves(history, keys))


def _judge_settings(history: History, keys: Sequence[str]) -> list[FileVerdict]:
    old, new = history.source.read(SETTINGS_PATH), history.merged.read(SETTINGS_PATH)
    look = partial(_rows, keys, history.source)
    if old == new or look(history.source) == look(history.merged):
        return []
    hunks = LineDiff(old, new).hunks(ChangeKind.HUMAN, "the settings give the config other rows")
    return [FileVerdict(SETTINGS_PATH, tuple(hunk._replace(origin=history.origin(look)) for hunk in hunks))]


def _judge_rows_themselves(history: History, keys: Sequence[str]) -> list[FileVerdict]:
    """For whatever else a row is made from."""

    def look(revision: Revision) -> list[str]:
        return _rows(keys, revision, revision)

    if look(history.source) == look(history.merged):
        return []
    config = next(filter(None, map(load_configs(history.merged).get, keys)))
    hunk = Hunk(ChangeKind.HUMAN, "the config's rows differ", config.at().line, origin=history.origin(look))
    return [FileVerdict(config.path, (hunk,))]


def _rows(keys: Sequence[str], configs: Revision, settings: Revision) -> list[str]:
    try:
        expander = Expander.at(configs)._replace(settings=load_settings(settings)[MatrixSettings])
        return [canonical(job.row) for job in expander.jobs(key for key in keys if key in expander.catalog)]
    except BadFile as fault:
        return [str(fault)]


def _judge_configs(history: History, keys: Sequence[str]) -> list[FileVerdict]:
    """One verdict for each master file, of these keys alone."""
    hunks: dict[str, list[Hunk]] = {}
    for key in keys:
        if config := load_configs(history.merged).get(key) or load_configs(history.source).get(key):
            hunks.setdefault(config.path, []).extend(_config_hunks(history, key, config.at().line))
    return [FileVerdict(path, tuple(found)) for path, found in hunks.items()]


def _judge_runners(history: History, keys: Sequence[str]) -> FileVerdict:
    sides = (history.source, history.merged)
    paths = [load_configs(side).runners_path for side in sides]
    texts = [side.read(path) for side, path in zip(sides, paths, strict=True)]
    if texts[0] == texts[1]:
        return FileVerdict(paths[1])
    hunks = []
    for key in keys:
        look = partial(_machines, key, history.source)
        if (old := look(history.source)) != (new := look(history.merged)):
            reason = f"`{key}` gets other launchers or hardware"
            hunks.append(Hunk(ChangeKind.HUMAN, reason, None, old, new, history.origin(look)))
    origin = history.origin(lambda revision: revision.read(load_configs(revision).runners_path))
    harmless = Hunk(
        ChangeKind.UNREACHABLE, "the config's label selects the same launchers and hardware", origin=origin
    )
    return FileVerdict(paths[1], tuple(hunks or [harmless]))


def master_doubts(history: History, keys: Sequence[str]) -> Iterator[Doubt]:
    """Faults of the merged master files that leave open which object a key stands for."""
    old, new = load_configs(history.source), load_configs(history.merged)
    faults = [f for f in new.faults if f in new.unreadable or any(f"`{key}`" in f.message for key in keys)]
    for key in edited_keys(old, new):
        try:
            new[key].block.document  # noqa: B018 - parses it
        except BadFile as fault:
            faults += fault.findings[:1]
    return (Doubt.of(fault, Location(new.masters[0])) for fault in faults)


def _config_hunks(history: History, key: str, line: int | None) -> Iterator[Hunk]:
    fields = {revision: _fields(revision, key) for revision in history.revisions}
    old, new = fields[history.source], fields[history.merged]
    if not (old and new):
        origin = history.origin(lambda revision: bool(fields[revision]))
        yield Hunk(
            ChangeKind.HUMAN,
            f"`{key}` is not in the {'merged' if old else 'swept'} commit",
            line,
            origin=origin,
        )
        return
    only_main_moved = cache(partial(_only_main_moved, history, key))  # it runs git
    for name in old | new:
        if old.get(name) != new.get(name):
            origin = history.origin(lambda revision: fields[revision].get(name))  # noqa: B023 - called at once
            if origin is ChangeOrigin.PR and only_main_moved():
                origin = ChangeOrigin.MAIN
            removed, added = ((f"{name}: {side[name]}",) if name in side else () for side in (old, new))
            yield Hunk(ChangeKind.HUMAN, f"`{name}` of `{key}` differs", line, removed, added, origin)


def _only_main_moved(history: History, key: str) -> bool:
    """Both sides may have edited one list; a merge of the config's lines shows if the PR did more."""
    catalogs = map(load_configs, history.revisions)
    blocks = [catalog[key].block for catalog in catalogs if key in catalog]
    if len(blocks) < len(history.revisions) or not all(block.stands_alone for block in blocks):
        return False
    return history.merges_cleanly(*(f"{block.text.rstrip()}\n".encode() for block in blocks))


def _fields(revision: Revision, key: str) -> dict[str, str]:
    """A config's values by their dotted names. Lists stay whole, as an index means little across versions."""
    try:
        config = load_configs(revision).get(key)
        return dict(_flatten(config.block.data, "")) if config else {}
    except BadFile as fault:
        return {"unreadable": str(fault)}


def _flatten(data: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict) and data:
        for key, value in data.items():
            yield from _flatten(value, f"{name}.{key}".removeprefix("."))
    else:
        yield name, json.dumps(data, sort_keys=True, ensure_ascii=False, default=str)


def _machines(key: str, swept: Revision, revision: Revision) -> tuple[str, ...]:
    """What the runners file of a revision gives to the config as it was swept."""
    try:
        rows = config_rows(swept, key)
        if not rows:
            return ()
        found = tuple(launcher.path for launcher in launchers(revision, rows[0]["runner"]))
        offloads = any(row.get("total-cpu-dram-gb") for row in rows)
        return (
            (*found, repr(load_configs(revision).runners.hardware(rows[0]["runner"]))) if offloads else found
        )
    except BadFile as fault:
        return (str(fault),)
