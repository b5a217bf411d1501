"""Each run that changed a config's published curve."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import Any

from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome, Table
from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import did_you_mean
from sweepgate.plan.configs.patterns import selects
from sweepgate.plan.point import Point
from sweepgate.results.changelog import ChangelogEntry
from sweepgate.results.database import reading, schema
from sweepgate.results.database.connection import Database
from sweepgate.results.database.reading import LedgerEntry
from sweepgate.results.database.records import RunInfo
from sweepgate.results.measurements import Measurement

_HEADERS = ["Date", "Run", "PR", "Image", "Points", "Throughput", "Description"]


@dataclass
class CurveChange:
    run: RunInfo
    entries: list[ChangelogEntry]  # those that name the config
    came: list[Measurement] = field(default_factory=list)
    left: list[Measurement] = field(default_factory=list)
    held: int = 0

    @property
    def ratios(self) -> list[float]:
        """New throughput over old, at each place that the run measured again."""
        before, after = _best(self.left), _best(self.came)
        return [after[place] / before[place] for place in after if place in before]

    @property
    def percent(self) -> float | None:
        return round(100 * (geometric_mean(self.ratios) - 1), 6) if self.ratios else None

    @property
    def pull_request(self) -> int | None:
        numbers = (entry.pr_link.rstrip("/").rpartition("/pull/")[2] for entry in self.entries)
        return next((int(text) for text in numbers if text.isdecimal()), self.run.pull_request)

    def to_json(self, points: int) -> dict[str, Any]:
        """`points` is the size of the curve afterwards."""
        before, after = ({item.point.place for item in items} for items in (self.left, self.came))
        return {
            "run": self.run.source_run,
            "attempt": self.run.attempt,
            "date": str(self.run.date),
            "commit": self.run.commit_sha,
            "pr": self.pull_request,
            "pr_link": next((entry.pr_link for entry in self.entries if entry.pr_link), None),
            "image": ", ".join(sorted({item.point.image for item in self.came} - {""})) or None,
            "description": "\n".join(entry.description for entry in self.entries),
            "sample": bool(self.run.sample),
            "points": points,
            "added": sum(item.point.place not in before for item in self.came),
            "measured_again": sum(item.point.place in before for item in self.came),
            "dropped": sum(item.point.place not in after for item in self.left),
            "held": self.held,
            "change": self.percent,
        }


def _best(measurements: list[Measurement]) -> dict[Point, float]:
    best: dict[Point, float] = defaultdict(float)
    for item in measurements:
        best[item.point.place] = max(best[item.point.place], item.throughput)
    return best


def config_history(database: Database, key: str, names: NameSettings) -> Outcome:
    stored_key = names.config_key_of(key)
    with database.reading() as connection:
        column = schema.benchmarks.c.config_key
        entries = reading.ledger(connection, column.in_([key, stored_key, ""]))
        own = [entry for entry in entries if entry.measurement.point.key in (key, stored_key)]
        if not own:
            known = set(connection.scalars(schema.benchmarks.select().with_only_columns(column).distinct()))
            known |= {entry.measurement.point.key for entry in entries}
            fix = did_you_mean(
                key, known - {""}, "Ingest its runs in a checkout, so that their plans are found."
            )
            raise CannotCheck(f"{database} has no point that is known to be of `{key}`.", fix=fix)
        runs, described = reading.ordered_runs(connection), reading.changelog_entries(connection)
    naming: dict[str | None, list[ChangelogEntry]] = defaultdict(list)
    for entry, run in described:
        if any(selects(pattern, stored_key) for pattern in entry.config_keys):
            naming[run.source_run].append(entry)
    changes = {run: CurveChange(run, naming[run.source_run]) for run in runs.values()}
    _fill(changes, own)
    listed, points = [], 0
    for change in changes.values():
        if change.came or change.left:
            points += len(change.came) - len(change.left)
            listed.append(change.to_json(points))
    table = Table(_HEADERS, list(map(_row, listed)), key)
    last_words = f"No point of `{key}` has been published: all are held back or were outranked."
    return Outcome([], [table if listed else last_words], {"key": key, "runs": listed})


def _fill(changes: dict[RunInfo, CurveChange], entries: list[LedgerEntry]) -> None:
    for entry in entries:
        if entry.published:
            changes[entry.run].came.append(entry.measurement)
        elif entry.measurement.held and not entry.measurement.repeat:
            changes[entry.run].held += 1
        if entry.left:
            changes[entry.left].left.append(entry.measurement)


def _row(run: dict[str, Any]) -> list[object]:
    counts = [f"{run[name]} {name}" for name in ("added", "dropped", "held") if run[name]]
    return [
        run["date"],
        f"{run['run']} (sample)" if run["sample"] else run["run"],
        f"#{run['pr']}" if run["pr"] else "",
        run["image"] or "",
        f"{run['points']} ({', '.join(counts)})" if counts else str(run["points"]),
        "" if run["change"] is None else f"{run['change']:+z.1f}%",
        run["description"].partition("\n")[0],
    ]
