"""Which configs and scenarios a changelog entry selects."""

from collections.abc import Iterable, Iterator

from sweepgate.core.findings import Finding, error
from sweepgate.core.wording import did_you_mean
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.configs.catalog import Catalog
from sweepgate.plan.configs.schema import SCENARIOS


def selected_keys(entries: Iterable[Entry], catalog: Catalog) -> list[str]:
    patterns = (pattern for entry in entries for pattern in entry.keys)
    return list(dict.fromkeys(key for pattern in patterns for key in catalog.matching(pattern)))


def selected_scenarios(entry: Entry) -> tuple[str, ...]:
    limit = entry.data.get("scenario-type")
    return tuple(name for name in SCENARIOS if not isinstance(limit, list) or name in limit)


def unknown_key_findings(entry: Entry, catalog: Catalog) -> Iterator[Finding]:
    for pattern in entry.keys:
        if not catalog.matching(pattern) and not catalog.unreadable:
            message = f"`{pattern}` {'matches no config' if '*' in pattern else 'is not a config key'}."
            at = entry.at("config-keys", entry.data["config-keys"].index(pattern))
            fix = did_you_mean(pattern, catalog.keys, "Name a key of a master file.")
            yield error("unknown-config", message, at, fix=fix)


class Claims:
    """Each (config, scenario) is planned once, by the first entry that claims it."""

    def __init__(self) -> None:
        self._taken: set[tuple[str, str]] = set()

    def claim(self, keys: Iterable[str], scenarios: tuple[str, ...]) -> dict[tuple[str, ...], list[str]]:
        """The keys, grouped by the scenarios that were still free."""
        groups: dict[tuple[str, ...], list[str]] = {}
        for key in keys:
            if free := tuple(name for name in scenarios if (key, name) not in self._taken):
                self._taken.update((key, name) for name in free)
                groups.setdefault(free, []).append(key)
        return groups
