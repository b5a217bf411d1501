"""The entries and configs that a recovery is about."""

from collections.abc import Iterator, Sequence

from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.findings import Finding, warning
from sweepgate.core.git_revisions import Commit
from sweepgate.core.github.records import Pull
from sweepgate.plan.changelog.diff import added_entries
from sweepgate.plan.changelog.entries import Entry, read_changelog
from sweepgate.plan.changelog.links import PLACEHOLDER, parse_link
from sweepgate.plan.changelog.schema import entry_faults
from sweepgate.plan.changelog.splice import tidy, with_link
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.selection import selected_keys, unknown_key_findings
from sweepgate.reuse.carrier.commits import first_parent
from sweepgate.reuse.carrier.workspace import Workspace


def merged_entries(workspace: Workspace, pull: Pull, merge: Commit) -> list[Entry]:
    """What the merge added, wherever in the file; if the merge garbled that, what the PR itself added."""
    parent = first_parent(workspace.checkout, merge)
    added = added_entries(parent, merge)
    # A careless conflict resolution adds a second copy of someone else's entry.
    old = {entry.text.strip() for entry in read_changelog(parent).entries}
    added = [entry for entry in added if entry.text.strip() not in old] or added
    if added and not _faults(added):
        return added
    own = own_entries(workspace, pull, parent)
    if own and not _faults(own):
        return own
    if faults := _faults(added or own):
        raise Refused.of(faults)
    raise Refused(f"PR {pull.number} added no changelog entry, so it has no results to recover.")


def own_entries(workspace: Workspace, pull: Pull, main: Commit) -> list[Entry]:
    head = workspace.find_head(pull)
    return added_entries(workspace.checkout.merge_base(main, head), head) if head else []


def scope_keys(entries: Sequence[Entry], merge: Commit) -> list[str]:
    catalog = load_configs(merge)
    if faults := catalog.unreadable or [f for entry in entries for f in unknown_key_findings(entry, catalog)]:
        raise Refused.of(faults)
    return [key for key in selected_keys(entries, catalog) if catalog[key].data]  # `data` raises if broken


def superseded_findings(keys: Sequence[str], merge: Commit, main: Commit) -> Iterator[Finding]:
    then, now = load_configs(merge), load_configs(main)
    for key in keys:
        if (config := now.get(key)) is None:
            fix = "The gate rejects an entry for it: restore the config, or let the results go."
            yield warning("superseded", f"Main has dropped `{key}` since the merge.", fix=fix)
        elif config.data != then[key].data:
            message = (
                f"Main has changed `{key}` since the merge; these older numbers would become its latest."
            )
            yield warning("superseded", message, config.at(), fix="Check that no newer sweep has landed.")


def relinked(entry: Entry, url: str) -> str:
    """The entry byte for byte, but for its link and any layout that the gate rejects."""
    return with_link(Entry("", tidy(entry.text), entry.line), url)


def content(entry: Entry) -> str:
    """Equal for an entry and its recovered copy."""
    return repr(sorted((entry.data | {"pr-link": None}).items(), key=str))


def linked_pull(entry: Entry) -> int | None:
    link = parse_link(entry.link)
    return link.number if link else None


def _faults(entries: Sequence[Entry]) -> list[Finding]:
    try:
        return [
            f for entry in entries for f in entry_faults(Entry("", relinked(entry, PLACEHOLDER), entry.line))
        ]
    except BadFile as fault:
        return fault.findings
