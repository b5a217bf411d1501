"""Why a row that is well formed may still not be published: failed requests, a short run, a failed eval."""

from collections.abc import Collection, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.grouping import group_by
from sweepgate.core.scalars import as_number, as_whole, mapping_at
from sweepgate.core.settings.sections import ResultSettings
from sweepgate.plan.point import FamilyKey, Kind, Point
from sweepgate.results.agentic.row import is_comparable
from sweepgate.results.artifacts.rows import ResultRow
from sweepgate.results.config_keys import Owners, may_overlap

HOLD_RULES = (
    "failed-requests",
    "short-run",
    "eval-score",
    "eval-artifact",
    "duplicate-row",
    "aggregate-mismatch",
)
NO_RAW_OUTPUT = "missing-artifact"  # it holds an agentic row, but is also the rule of faults that hold none
_RUN_AGAIN = "Run the job again. To publish the point as it is, release it in the run overrides."


class Requests(NamedTuple):
    """Those that count: warm-up requests are neither successes nor failures."""

    total: int | None = None
    successful: int | None = None


def requests_of(row: ResultRow) -> Requests:
    data = row.data
    if "num_requests_total" not in data and "benchmark_outcome" not in data:  # as in most older rows
        return Requests()
    total, successful = (
        as_whole(data.get("num_requests_total")),
        as_whole(data.get("num_requests_successful")),
    )
    if total is None or successful is None:
        outcome = mapping_at(data, "benchmark_outcome")
        total, successful = as_whole(outcome.get("requested")), as_whole(outcome.get("completed"))
    if total is None or successful is None:
        return Requests()
    warm_up = as_whole(mapping_at(data, "request_accounting").get("records_warmup_dropped")) or 0
    return Requests(max(total - warm_up, successful), successful)


def seconds_of(row: ResultRow) -> float | None:
    """How long the benchmark itself lasted."""
    nested = mapping_at(row.data, "request_metrics", "throughput")
    return as_number(nested.get("duration_seconds", row.data.get("duration_seconds")))


def planned_seconds_of(row: ResultRow, planned: float | None) -> float | None:
    """A replay that says that it is not a full one also says how long it was meant to be."""
    return (
        planned if is_comparable(row.data) else as_number(row.data.get("planned_duration_seconds")) or planned
    )


def row_hold(
    row: ResultRow, settings: ResultSettings, planned_seconds: float | None = None
) -> Finding | None:
    """What one benchmark row shows by itself."""
    if failed := _failed_requests(row, settings):
        return failed
    expected = planned_seconds_of(row, planned_seconds) if row.point.kind is Kind.AGENTIC else None
    return _short_run(row.point, seconds_of(row), expected, "planned", row.at, settings) if expected else None


def _failed_requests(row: ResultRow, settings: ResultSettings) -> Finding | None:
    total, successful = requests_of(row)
    if not total or successful is None:
        return None
    agentic = row.point.kind is Kind.AGENTIC
    most = settings.most_failed_percent.agentic if agentic else settings.most_failed_percent.fixed
    failed = total - successful
    if 100 * failed > most * total:
        cause = f"{failed / total:.1%}, where {most:g}% are allowed"
    elif mapping_at(row.data, "benchmark_outcome").get("status") == "failed":
        cause = "`benchmark_outcome.status` is `failed`"
    else:
        return None
    message = f"{failed:,} of {total:,} requests failed ({cause}). The point is {row.point}."
    return error("failed-requests", message, row.at, fix=_RUN_AGAIN)


class Replayed(NamedTuple):
    point: Point
    seconds: float
    at: Location
    config: object  # equal for the points of one config
    planned: bool  # its duration was known, and it has been judged by that


def short_among_others(
    replays: Sequence[Replayed], settings: ResultSettings
) -> Iterator[tuple[Point, Finding]]:
    """With no planned duration, a replay is set against the other points of its config."""
    for members in group_by(replays, lambda replay: replay.config).values():
        longest = max(member.seconds for member in members)
        for replay in members:
            if replay.planned or 100 * replay.seconds >= settings.least_duration_percent * longest:
                continue
            usual = median(other.seconds for other in members if other is not replay)
            basis = "that its config's other points took"
            if fault := _short_run(replay.point, replay.seconds, usual, basis, replay.at, settings):
                yield replay.point, fault


def _short_run(
    point: Point, seconds: float | None, expected: float, basis: str, at: Location, settings: ResultSettings
) -> Finding | None:
    if seconds is None or 100 * seconds >= settings.least_duration_percent * expected:
        return None
    message = (
        f"The replay stopped after {seconds:,.0f} s of the {expected:,.0f} s {basis}. The point is {point}."
    )
    return error("short-run", message, at, fix=_RUN_AGAIN)


def eval_concerns(evaluated: Point, its_owners: Owners, point: Point, owners: Owners) -> bool:
    """Whether a failed eval casts doubt on a point. Both are named. In doubt, it does."""
    if evaluated.key and point.key:
        return evaluated.key == point.key
    stated, own = ((*each.family, each.spec_decoding) for each in (evaluated, point))
    alike = all(name in (other, "unknown", "") for name, other in zip(stated, own, strict=True))
    return alike and may_overlap(its_owners, owners)


def families_named(artifact: str, families: Collection[FamilyKey]) -> set[FamilyKey]:
    """Those that an artifact's name may mean. What it leaves unsaid rules none out."""
    meant, words = set(families), artifact.lower().split("_")
    for field in range(len(FamilyKey._fields)):
        meant = {f for f in meant if any(f"-{f[field]}-" in f"-{word}-" for word in words)} or meant
    return meant


def hold_reason(finding: Finding) -> str:
    """As it is stored beside the point, which it therefore need not name."""
    return f"{finding.rule}: {finding.message.partition(' The point is ')[0]}"
