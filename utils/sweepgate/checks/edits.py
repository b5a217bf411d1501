"""The edits that help a contributor meet the rules: `validate --fix` and `changelog.add`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sweepgate.checks.validate.coverage import named_keys
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.revision import require_tree
from sweepgate.core.text import write_file
from sweepgate.plan.changed_rows import RowChange, row_changes
from sweepgate.plan.changelog.diff import ChangelogDiff, diff_changelogs, readable_diff
from sweepgate.plan.changelog.edit import append_entries, format_entry, relaid
from sweepgate.plan.changelog.entries import Changelog, Entry, entry_faults
from sweepgate.plan.changelog.rules import layout_findings
from sweepgate.plan.configs.catalog import Catalog, edited_keys, load_configs
from sweepgate.plan.configs.check import require_sound
from sweepgate.plan.configs.schema import ALL_SCENARIOS, VIDEO
from sweepgate.plan.model import unknown_key_findings


def fix_layout(change: Change, root: Path, *, write: bool) -> bool:
    """Repair the changelog's layout in the working tree. False if there is nothing that can be repaired."""
    diff = diff_changelogs(change.before, change.head)
    slips = any(layout_findings(diff)) or any("\t" in entry.text for entry in diff.added)
    try:
        fixed = relaid(diff)
    except BadFile:
        return False
    if not slips or fixed == diff.after.data:
        return False
    # Where an entry is broken, its bounds are a guess, and moving it could tear it apart.
    if any(
        not entry.data or entry.document.duplicates
        for entry in ChangelogDiff(diff.before, Changelog(fixed)).added
    ):
        return False
    if write:
        write_file(root / change.head.repository_path(diff.after.path), fixed)
    return True


def with_new_entry(
    change: Change, keys: Sequence[str], description: Sequence[str], link: str, fields: Mapping[str, object]
) -> tuple[bytes, str]:
    """The changelog with the entry appended, and the entry. Keys and description default to what changed."""
    require_tree(change.head)
    diff = readable_diff(change.before, change.head)
    catalog = load_configs(change.head)
    require_sound(catalog, edited_keys(load_configs(change.before), catalog))
    changes = {rows.key: rows for rows in row_changes(change)}
    if not keys:
        named = named_keys(change, diff)
        keys = [key for key in changes or _reached(change) if key not in named]
    if not keys:
        message = (
            "Every changed config is already named by a new entry." if diff.added else "No config changed."
        )
        raise Refused(
            message, fix="To sweep a config all the same, name it with `--key`.", rule="empty-selection"
        )
    if not description and not all(key in changes for key in keys):
        raise Refused("Say what the sweep is for.", fix='Add `--description "..."`.', rule="changelog-schema")
    fields = video_fields(catalog, keys) | dict(fields)
    text = format_entry(keys, description or [_describe(changes[key]) for key in keys], link, fields)
    entry = Entry("", text, diff.after.text.count("\n") + 2)
    if faults := [*entry_faults(entry), *unknown_key_findings(entry, catalog)]:
        raise Refused.of(faults)
    return append_entries(diff.after.data, [text]), text


def video_fields(catalog: Catalog, keys: Sequence[str]) -> dict[str, object]:
    """What an entry needs to sweep these configs whole. Video is swept only if it is asked for."""
    configs = [catalog[key] for pattern in keys for key in catalog.matching(pattern)]
    if not any(VIDEO in config.block.text for config in configs):
        return {}
    used = {arm.scenario for config in configs for arm in config.all_arms}
    return {"scenario-type": [name for name in ALL_SCENARIOS if name in used]} if VIDEO in used else {}


def _reached(change: Change) -> list[str]:
    from sweepgate.execution.reach import reached_configs

    return list(dict.fromkeys(key for keys in reached_configs(change).values() for key in keys))


def _describe(rows: RowChange) -> str:
    if rows.is_new:
        return f"Add {rows.key}"
    if rows.fields == ["image"]:
        was, now = rows.lost[0].row["image"], rows.gained[0].row["image"]
        return f"Update the image of {rows.key} from {was} to {now}"
    return f"{rows.key} {rows.describe()}".replace("`", "")
