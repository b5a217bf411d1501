"""What a run set out to measure: every point of the configs that it sweeps, and whether it has them all.

The points are those of the whole config, so a trimmed, narrowed or append-only sweep lacks some of them.
Its evals are only those that it was asked for.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sweepgate.core.errors import BadFile, SweepgateError
from sweepgate.core.findings import Location
from sweepgate.core.git import Commit, WorkingTree
from sweepgate.core.revision import Revision
from sweepgate.plan.configs.patterns import is_pattern, selects
from sweepgate.plan.point import Kind, Point
from sweepgate.plan.rows import Row, is_eval, points_of
from sweepgate.results.artifacts.coverage import missing_points
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.json_files import read_object, write_json
from sweepgate.results.artifacts.layout import SWEEP_PLAN
from sweepgate.results.changelog import RunChangelog
from sweepgate.results.config_keys import Owners

_FILE = "configs.json"


class SweepState(StrEnum):
    COMPLETE = "complete"
    PARTIAL = "partial"
    RETIRED = "retired"


class ConfigSweep(NamedTuple):
    """What a run did with one scenario of one config."""

    key: str  # without a plan it may be a pattern
    kind: Kind
    state: SweepState
    planned: bool  # judged by the config's points, not by the run's statistics


def write_swept_configs(folder: Path, revision: Revision, jobs: Sequence[tuple[str, Row]]) -> None:
    """Record all rows of the jobs' configs, and the evals among the jobs. Other configs' records stay."""
    file = folder / _FILE
    try:
        earlier = read_object(str(file))
    except BadFile:
        earlier = {}
    rows = _rows_at(revision, (key for key, _ in jobs))
    for key, row in jobs:
        if key and is_eval(row):
            rows[key].append(row)
    write_json(file, earlier | rows)


class SweptConfigs(NamedTuple):
    points: Sequence[Point] = ()  # of their benchmarks
    as_swept: bool = False  # they are known to be the run's version
    evals: Sequence[Point] = ()  # those that the run's own record asks for
    revision: Revision | None = None  # where they were read, if the run has no record


def find_planned(
    folder: ArtifactFolder, changelog: RunChangelog, tree: Revision | None, commit: str | None
) -> SweptConfigs:
    """From the run's own record, else from the checkout. A fault in the record is one of the folder's."""
    file = folder.path / SWEEP_PLAN / _FILE
    if file.exists():
        try:
            recorded = _points(read_object(str(file)))
        except (BadFile, AttributeError, LookupError, OverflowError, TypeError, ValueError):
            message = "The record of the swept configs cannot be read."
            folder.findings += BadFile(message, Location(str(file)), fix="Download it again.").findings
            return SweptConfigs()
        evals = [point for point in recorded if point.kind is Kind.EVAL]
        return SweptConfigs([point for point in recorded if point.kind is not Kind.EVAL], True, evals)
    if tree is None or not changelog.swept:
        return SweptConfigs()
    from sweepgate.plan.configs.catalog import load_configs

    refs = [commit, changelog.entries[0].head_ref]
    try:
        revision = next(filter(None, (_commit(tree, ref) for ref in refs)), tree)
        catalog = load_configs(revision)
        keys = (key for name in changelog.swept for key in catalog.matching(name))
        return SweptConfigs(_points(_rows_at(revision, keys)), revision is not tree, (), revision)
    except SweepgateError:  # the configs' faults are for `validate`, and are no fault of the run
        return SweptConfigs()


def evals_of_failed_run(revision: Revision, changelog: RunChangelog, jobs: int | None) -> list[Point]:
    """Those that its entries plan. If it had no more `jobs` than they plan benchmarks, it started none."""
    from sweepgate.plan.build import NO_FLAGS, entry_jobs
    from sweepgate.plan.changelog.entries import Entry
    from sweepgate.plan.expand import Expander

    if changelog.append_only:
        return []
    entries = [Entry("", f"- {json.dumps(fields)}", 1) for fields in changelog.selections]
    try:
        benchmarks, evals = entry_jobs(entries, Expander.at(revision), NO_FLAGS)
    except SweepgateError:
        return []
    if jobs is not None and jobs <= len(benchmarks):
        return []
    return [point for job in evals for point in job.points]


def gained_since(swept: Sequence[Point], changelog: RunChangelog, tree: Revision | None) -> Iterator[Point]:
    """The points that the swept configs have at the run's merge and lacked in the sweep: another PR's."""
    merged = _commit(tree, changelog.entries[0].head_ref) if swept and tree and changelog.entries else None
    if not merged:
        return
    from sweepgate.plan.configs.catalog import load_configs

    had = {(point.key, point.place) for point in swept}
    with suppress(SweepgateError):
        keys = sorted({point.key for point in swept}.intersection(load_configs(merged).keys))
        yield from (point for point in _points(_rows_at(merged, keys)) if (point.key, point.place) not in had)


def _commit(tree: Revision, ref: str | None) -> Revision | None:
    """A branch's name is no use, since it has moved on."""
    if ref and re.fullmatch(r"[0-9a-f]{7,64}", ref) and isinstance(tree, Commit | WorkingTree):
        return tree.checkout.find_commit(ref)
    return None


def _rows_at(revision: Revision, keys: Iterable[str]) -> dict[str, list[Row]]:
    from sweepgate.plan.configs.catalog import load_configs
    from sweepgate.plan.expand import config_rows

    fingerprint = load_configs(revision).recipes.fingerprint
    return {
        key: [row | {"recipe-fingerprint": fingerprint(row)} for row in config_rows(revision, key)]
        for key in dict.fromkeys(keys)
        if key
    }


def _points(rows: Mapping[str, list[Row]]) -> list[Point]:
    points = (point for key in rows for row in rows[key] for point in points_of(row, key))
    return list(dict.fromkeys(points))


class Coverage(NamedTuple):
    sweeps: list[ConfigSweep]
    missing: dict[str, list[Point]]  # by config, for those that the run has rows of


def planned_coverage(
    planned: Sequence[Point], found: Mapping[str, Sequence[Point]], changelog: RunChangelog
) -> Coverage:
    """`found` has the rows of each config. A config with none may be another version than the run's.

    A scenario counts if the run has a row of it or an entry selects it, even one that the config has lost.
    """
    keys = {point.key for point in planned}
    kinds_of = {key: {point.kind for point in found.get(key, ())} | changelog.kinds_of(key) for key in keys}
    wanted: dict[str, list[Point]] = defaultdict(list)
    for point in planned:
        if point.kind in kinds_of[point.key]:
            wanted[point.key].append(point)
    missing = {key: missing_points(points, found[key]) for key, points in wanted.items() if key in found}
    sweeps: list[ConfigSweep] = []
    for key, lacking in missing.items():
        state = SweepState.PARTIAL if lacking else SweepState.COMPLETE
        sweeps += (ConfigSweep(key, kind, state, planned=True) for kind in sorted(kinds_of[key]))
    # Older points may know their config only by a pattern.
    for pattern in filter(is_pattern, changelog.swept):
        selected = [key for key in wanted if selects(pattern, key)]
        if selected and all(missing.get(key) == [] for key in selected):
            kinds = changelog.kinds_of(pattern)
            sweeps += (ConfigSweep(pattern, kind, SweepState.COMPLETE, False) for kind in sorted(kinds))
    return Coverage(sweeps, {key: lacking for key, lacking in missing.items() if lacking})


def unplanned_sweeps(
    found: Sequence[tuple[Point, Owners]], changelog: RunChangelog, job_counts: Mapping[str, tuple[int, int]]
) -> Iterator[ConfigSweep]:
    """With no plan at hand, the run's statistics must vouch for it. `found` has named points."""
    if any(succeeded < total for succeeded, total in job_counts.values()):
        return
    # Statistics that count no job on some hardware cannot show its failures.
    counted = {hardware for hardware, (_, total) in job_counts.items() if total}
    measured = {(point.kind, point.hw, owners) for point, owners in found}
    if not changelog.swept or _may_be_trimmed([point for point, _ in found]):
        return
    for key in changelog.swept:
        for kind in sorted(changelog.kinds_of(key)):
            hardware = {hw for its_kind, hw, owners in measured if its_kind is kind and _among(key, owners)}
            if hardware and hardware <= counted:
                yield ConfigSweep(key, kind, SweepState.COMPLETE, planned=False)


def _among(pattern: str, owners: Owners) -> bool:
    return any(selects(pattern, owner) for owner in owners)


def _may_be_trimmed(points: list[Point]) -> bool:
    """Trimming leaves one concurrency of each recipe. It may spare multi-node agentic rows."""
    trimmable = [point for point in points if not (point.kind is Kind.AGENTIC and point.is_multinode)]
    distinct = set(trimmable or points)
    return len({replace(point, conc=0) for point in distinct}) == len(distinct)


def retirements(keys: Iterable[str]) -> list[ConfigSweep]:
    kinds = (Kind.FIXED, Kind.AGENTIC)
    return [ConfigSweep(key, kind, SweepState.RETIRED, planned=True) for key in keys for kind in kinds]
