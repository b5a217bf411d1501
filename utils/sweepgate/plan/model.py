"""A plan, what its changelog entries select, and the JSON form that the sweep workflow reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.settings.sections import RepositorySettings
from sweepgate.core.wording import did_you_mean, quoted
from sweepgate.plan.changelog.entries import FLAGS, Entry
from sweepgate.plan.configs.catalog import Catalog
from sweepgate.plan.configs.schema import ALL_SCENARIOS, POWER_FIELDS, RECIPE, ROLES, SCENARIOS
from sweepgate.plan.configs.spelling import strictly_normalised
from sweepgate.plan.point import Point
from sweepgate.plan.rows import Job, Row, is_agentic, is_eval, is_multinode, is_video, points_of, workload

EVAL_BUCKETS = {  # by (multi-node, agentic)
    (False, False): "evals",
    (False, True): "agentic_evals",
    (True, False): "multinode_evals",
    (True, True): "multinode_agentic_evals",
}


def selected_keys(entries: Iterable[Entry], catalog: Catalog) -> list[str]:
    """The configs that the entries sweep."""
    patterns = (pattern for entry in entries if not entry.retired for pattern in entry.keys)
    return list(dict.fromkeys(key for pattern in patterns for key in catalog.matching(pattern)))


def selected_scenarios(entry: Entry) -> tuple[str, ...]:
    limit = entry.data.get("scenario-type")
    return tuple(name for name in ALL_SCENARIOS if name in limit) if isinstance(limit, list) else SCENARIOS


def unknown_key_findings(entry: Entry, catalog: Catalog) -> Iterator[Finding]:
    if entry.retired or catalog.unreadable:
        return
    for pattern in entry.keys:
        if not catalog.matching(pattern):
            message = f"`{pattern}` {'matches no config' if '*' in pattern else 'is not a config key'}."
            at = entry.at("config-keys", entry.data["config-keys"].index(pattern))
            fix = did_you_mean(pattern, catalog.keys, "Name a key of a master file.")
            yield error("unknown-config", message, at, fix=fix)


def retirement_findings(entry: Entry, before: Catalog, head: Catalog) -> Iterator[Finding]:
    """What a `retired` entry names must be at the base and gone at the head."""
    if not entry.retired:
        return
    for pattern in entry.keys:
        at = entry.at("config-keys", entry.data["config-keys"].index(pattern))
        if left := head.matching(pattern):
            message = f"The entry retires {quoted(left)}, which the change keeps."
            yield error("retired-config", message, at, fix="Remove the config, or take it out of the entry.")
        elif not before.matching(pattern) and not before.unreadable:
            fix = did_you_mean(pattern, before.keys, "Name a config that this change removes.")
            yield error("retired-config", f"`{pattern}` names no config of the base.", at, fix=fix)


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


class PlanFlags(NamedTuple):
    trim_conc: bool = False
    all_evals: bool = False
    evals_only: bool = False

    @classmethod
    def of_labels(cls, labels: tuple[str, ...], settings: RepositorySettings) -> "PlanFlags":
        trim = any(kind.trim_conc for kind in settings.primary(labels).values())
        return cls(trim, settings.all_evals_label in labels, settings.evals_only_label in labels)


class Plan(NamedTuple):
    jobs: list[Job]  # throughput rows carry their fingerprint; eval rows say `eval-only`
    entries: Sequence[Entry]
    base_ref: str
    head_ref: str
    video: Sequence[Job] = ()  # apart, as they measure no point: they are neither run here nor checked

    @property
    def all_jobs(self) -> list[Job]:
        return [*self.jobs, *self.video]

    @property
    def rows(self) -> list[Row]:
        """As they stand in the JSON form."""
        return [with_defaults(job.row) for job in self.jobs]

    @property
    def points(self) -> list[Point]:
        return [point for job in self.jobs for point in job.points]

    @property
    def metadata(self) -> dict[str, Any]:
        """What a run's `changelog-metadata` artifact holds."""
        entries = [_entry_json(entry) for entry in self.entries]
        return {"base_ref": self.base_ref, "head_ref": self.head_ref, "entries": entries}

    def to_json(self) -> dict[str, Any]:
        plan: dict[str, Any] = {
            "single_node": {},
            "multi_node": {},
            **{name: [] for name in EVAL_BUCKETS.values()},
        }
        for row in (*self.rows, *(job.row for job in self.video)):
            group, *within = bucket(row)
            (plan[group].setdefault(within[0], []) if within else plan[group]).append(row)
        return plan | {"changelog_metadata": self.metadata}


def rows_in(plan: Mapping[str, Any]) -> list[Row]:
    """The rows of a plan's JSON form, less video. There, the bucket says which are evals."""
    buckets = [*plan["single_node"].values(), *plan["multi_node"].values()]
    evals = [row | {"eval-only": True} for name in EVAL_BUCKETS.values() for row in plan.get(name, [])]
    return [row for rows in buckets for row in rows if not is_video(row)] + evals


def points_in(plan: Mapping[str, Any], path: str) -> list[Point]:
    """Of a plan that was read from a file, which names no config keys."""
    try:
        points = [point for row in rows_in(plan) for point in points_of(strictly_normalised(row))]
        set(points)  # a list or an object in place of a name cannot be hashed
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as fault:
        cause = f"it lacks {fault}" if isinstance(fault, KeyError) else str(fault)
        fix = "Write one with `utils/process_changelog.py`, or use `--base` and `--head`."
        raise BadFile(f"This is not a plan: {cause}.", Location(path), fix=fix) from None
    return points


def bucket(row: Row) -> tuple[str, ...]:
    """Where a row stands in the JSON form. Each bucket becomes one workflow matrix."""
    if is_eval(row):
        return (EVAL_BUCKETS[is_multinode(row), is_agentic(row)],)
    return "multi_node" if is_multinode(row) else "single_node", workload(row)


def canary(rows: Sequence[Row]) -> Row | None:
    """The row to try first: the single-node fixed-sequence throughput row of lowest concurrency."""
    eligible = [row for row in rows if not (is_multinode(row) or is_agentic(row) or is_eval(row))]
    return min(eligible, key=lambda row: row["conc"], default=None)


def with_defaults(row: Row) -> Row:
    defaults: Row = {} if is_agentic(row) else {"eval-only": False}
    if is_multinode(row):
        row = row | {role: {"additional-settings": []} | row[role] for role in ROLES}
        defaults |= {} if is_agentic(row) else {"eval-all-concs": False}
    if RECIPE in row:
        row, defaults = _with_dwdp_size(row), defaults | _recipe_defaults(row)
    return row | {name: held for name, held in defaults.items() if name not in row}


def _with_dwdp_size(row: Row) -> Row:
    return row | {"prefill": {"dwdp-size": 1} | row["prefill"]} if is_multinode(row) else row


def _recipe_defaults(row: Row) -> Row:
    if not is_multinode(row):
        return {"require-power" if is_agentic(row) else "cpu-power": False}
    memory = {"decode-cpu-dram-gb": 0} if is_agentic(row) else {}
    return {**dict.fromkeys(POWER_FIELDS, False), **memory}


def _entry_json(entry: Entry) -> dict[str, Any]:
    given = {name: held for name, held in entry.data.items() if held is not None}
    return given | {flag: bool(given.get(flag)) for flag in FLAGS}
