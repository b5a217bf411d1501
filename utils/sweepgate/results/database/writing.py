"""Writing one run. The caller holds the write lock, so looking and then writing is safe."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from sweepgate.core.errors import Refused
from sweepgate.core.wording import count
from sweepgate.plan.point import Point
from sweepgate.results.artifacts.rows import without_dwdp
from sweepgate.results.changelog import ChangelogEntry
from sweepgate.results.database import schema
from sweepgate.results.database.reading import TABLES, Result, results, stored_configs, stored_sweeps
from sweepgate.results.database.records import INHERITED, TYPES, RunInfo, config_columns, result_columns
from sweepgate.results.holds import NO_RAW_OUTPUT
from sweepgate.results.measurements import Measurement, Score
from sweepgate.results.planned import ConfigSweep, SweepState

UNKNOWN_REF = "unknown"

_BATCH = 1000  # rows in one statement; it bounds the memory


class Written(NamedTuple):
    new: int
    updated: int
    corrected: Sequence[Measurement] = ()  # published before, and now held or stored as other points


class RunWriter:
    def __init__(self, connection: sa.Connection, run: RunInfo, measured_at: dt.datetime | None) -> None:
        """`measured_at` dates a new run that has no date of its own."""
        self._connection = connection
        self._config_ids = {_config_of(point): key for key, point in stored_configs(connection).items()}
        self._expected: dict[type, dict[Any, Any]] = {Measurement: {}, Score: {}}
        self.is_new = False
        self.run_id = self._store_run(run, measured_at)

    def stored(self, kind: type[Result]) -> Iterator[tuple[int, Result]]:
        """This run's points or scores, each after its id."""
        rows = results(self._connection, kind, TABLES[kind].c.run_id == self.run_id)
        return ((row_id, result) for row_id, _, result in rows)

    def store_measurements(self, measurements: Collection[Measurement], evals: Collection[Any]) -> Written:
        """A stored row that the run now lacks stays, since artifacts expire, unless another corrects it.

        `evals` are the identities of the scores that came with these rows.
        """
        pairs, new = _paired(dict(self.stored(Measurement)), measurements)
        stored = {score.identity for _, score in self.stored(Score)}
        lasting: tuple[str, ...] = ("short-run", "eval-")
        if evals and stored.issubset(evals):  # only a further score makes up for one that was missing
            lasting = ("short-run",) if len(evals) > len(stored) else ("short-run", "eval-artifact")
        pairs = {
            row_id: (old, _with_what_is_known(old, now, lasting)) for row_id, (old, now) in pairs.items()
        }
        table = schema.benchmarks
        own = sa.select(table.c.id).join(schema.latest).where(table.c.run_id == self.run_id)
        published = set(self._connection.scalars(own))
        corrected = [
            old
            for row_id, (old, now) in pairs.items()
            if row_id in published and (now.held or old.point.place != now.point.place)
        ]
        return self._write(Measurement, pairs, new)._replace(corrected=corrected)

    def store_scores(self, scores: Mapping[Any, Score]) -> Written:
        new, pairs = dict(scores), {}
        for row_id, old in self.stored(Score):
            if now := new.pop(old.identity, None):
                pairs[row_id] = (
                    old,
                    now._replace(point=replace(now.point, key=now.point.key or old.point.key)),
                )
        return self._write(Score, pairs, list(new.values()))

    def _write(
        self, kind: type[Result], pairs: Mapping[int, tuple[Result, Result]], new: list[Result]
    ) -> Written:
        table = TABLES[kind]
        changed = {row_id: now for row_id, (old, now) in pairs.items() if now != old}
        for row_id, result in changed.items():
            self._connection.execute(table.update().where(table.c.id == row_id), self._columns(result))
        insert_rows(self._connection, table, map(self._columns, new))
        self._expected[kind] = {item.identity: item for item in (*new, *(now for _, now in pairs.values()))}
        return Written(len(new), len(changed))

    def verify(self) -> None:
        """Read back before the commit: every result must be stored, with the values that it was given."""
        if wrong := self._not_intact(Measurement) + self._not_intact(Score):
            raise Refused(
                f"Read back, the database lacks or has altered {count(wrong, 'row')}. Nothing was changed.",
                fix="Look for triggers, rules or altered columns in the database.",
                rule="ingest-verification",
            )

    def _not_intact(self, kind: type[Result]) -> int:
        expected = self._expected[kind]
        return len(expected) - sum(expected.get(item.identity) == item for _, item in self.stored(kind))

    def store_samples(self, eval_id: int, samples: Iterable[tuple[int, Any]]) -> None:
        """The first record of each document stays."""
        table = schema.eval_samples
        seen = set(self._connection.scalars(sa.select(table.c.doc_id).where(table.c.eval_id == eval_id)))

        def unseen() -> Iterator[dict[str, Any]]:
            for doc_id, record in samples:
                if doc_id not in seen:
                    seen.add(doc_id)
                    yield {"eval_id": eval_id, "doc_id": doc_id, "record": record}

        insert_rows(self._connection, table, unseen())

    def store_attachment(self, job: str, kind: str, path: str, content: bytes) -> None:
        self._replace(schema.attachments, [{"content": content}], job=job, kind=kind, path=path)

    def store_stats(self, counts: Mapping[str, tuple[int, int]]) -> None:
        for hardware, (succeeded, total) in counts.items():
            self._replace(schema.run_stats, [{"succeeded": succeeded, "total": total}], hardware=hardware)

    def store_changelog(self, entries: Sequence[ChangelogEntry]) -> None:
        """One file's entries. A made-up entry never stands beside real ones."""
        table, refs = schema.changelog, {"base_ref": entries[0].base_ref, "head_ref": entries[0].head_ref}
        self._replace(table, [], base_ref=UNKNOWN_REF)
        has_entries = self._connection.scalar(sa.select(sa.exists().where(table.c.run_id == self.run_id)))
        if refs["base_ref"] != UNKNOWN_REF or not has_entries:
            self._replace(table, [entry._asdict() for entry in entries], **refs)

    def _store_run(self, run: RunInfo, measured_at: dt.datetime | None) -> int:
        table = schema.runs
        known = {name: value for name, value in asdict(run).items() if value is not None}
        known |= {"dated": True} if run.date or run.replaces else {}
        attempts = self._connection.execute(table.select().filter_by(source_run=run.source_run)).all()
        stored = next((row for row in attempts if row.attempt == run.attempt), None)
        now = dt.datetime.now(dt.UTC)
        if stored is None:
            self.is_new = True
            moment = min(measured_at or now, now)
            unstated = {"append_only": False, "sample": False, "replaces": "", "dated": bool(measured_at)}
            if attempts:  # a run is as old as its other attempts
                nearest = min(attempts, key=lambda row: abs(row.attempt - (run.attempt or 1)))
                when = {name: nearest._mapping[name] for name in ("date", "started_at", "dated")}
            else:
                when = {"date": moment.date(), "started_at": moment}
            return self._add(table, unstated | when | known)
        _require_same_run(run, stored)
        if run.merge_run not in (None, stored.merge_run):  # reused anew, so it ranks by this merge
            known = {"date": now.date(), "started_at": now, "merge_url": None} | known
        if stored.replaces == INHERITED:  # now it is known what the run swept
            known = {"replaces": ""} | known
        self._connection.execute(table.update().filter_by(id=stored.id), known)
        return int(stored.id)

    def _columns(self, result: Result) -> dict[str, Any]:
        config = _config_of(result.point)
        if config not in self._config_ids:
            self._config_ids[config] = self._add(schema.configs, config_columns(result.point))
        return result_columns(result) | {"run_id": self.run_id, "config_id": self._config_ids[config]}

    def _add(self, table: sa.Table, row: dict[str, Any]) -> int:
        return int(self._connection.execute(table.insert().returning(table.c.id), row).scalar_one())

    def _replace(self, table: sa.Table, rows: list[dict[str, Any]], **key: object) -> None:
        key["run_id"] = self.run_id
        self._connection.execute(table.delete().filter_by(**key))
        insert_rows(self._connection, table, (row | key for row in rows))


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Iterable[dict[str, Any]]) -> None:
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH)):
        connection.execute(table.insert(), batch)


def hold_earlier_attempts(connection: sa.Connection, source_run: str | None) -> list[int]:
    """An attempt repeats the rows of the jobs that it did not run again, and its evals may condemn them.

    Returns the ids of the rows that are held for it.
    """
    runs, table = schema.runs, schema.benchmarks
    query = sa.select(runs.c.id).filter_by(source_run=source_run).order_by(runs.c.attempt.desc())
    attempts = connection.scalars(query).all()
    if len(attempts) < 2:
        return []
    latest_copy: dict[object, Measurement] = {}
    held = []
    for run_id in attempts:
        for row_id, _, item in list(results(connection, Measurement, table.c.run_id == run_id)):
            later = latest_copy.setdefault((item.point.identity, item.throughput), item)
            if later.held.startswith("eval-") and not (item.held or item.released):
                connection.execute(table.update().filter_by(id=row_id).values(held=later.held))
                held.append(row_id)
    return held


def store_sweeps(connection: sa.Connection, run_id: int, sweeps: Iterable[ConfigSweep]) -> None:
    """What a plan showed stands, even if the run is ingested again with none at hand."""
    table = schema.config_sweeps
    known = {(sweep.key, sweep.kind): sweep for sweep in stored_sweeps(connection, run_id)}
    for sweep in sweeps:
        before = known.get((sweep.key, sweep.kind))
        if not before or (sweep.planned and not (before.planned and sweep.state is SweepState.PARTIAL)):
            key = {"run_id": run_id, "config_key": sweep.key, "type": TYPES[sweep.kind]}
            connection.execute(table.delete().filter_by(**key))
            connection.execute(table.insert(), key | {"state": sweep.state.value, "planned": sweep.planned})


def _config_of(point: Point) -> tuple[object, ...]:
    """The part of a point that the table `configs` holds."""
    return point.family, point.spec_decoding, point.disagg, tuple(map(without_dwdp, point.workers))


def _paired(
    stored: dict[int, Measurement], given: Collection[Measurement]
) -> tuple[dict[int, tuple[Measurement, Measurement]], list[Measurement]]:
    """Each stored row with the given one that takes its place, and the given rows that are new."""
    if not stored:
        return {}, list(given)
    pairs, new = {}, list(given)
    for likeness in (_exactly, _whatever_its_config, _by_job, _by_latencies):
        waiting: dict[object, list[int]] = defaultdict(list)
        for row_id, old in stored.items():
            if row_id not in pairs and (sign := likeness(old)):
                waiting[sign].append(row_id)
        unpaired = []
        for item in new:
            if alike := waiting.get(likeness(item)):
                row_id = alike.pop(0)
                pairs[row_id] = stored[row_id], item
            else:
                unpaired.append(item)
        new = unpaired
    return pairs, new


def _exactly(item: Measurement) -> object:
    return item.identity


def _whatever_its_config(item: Measurement) -> object:
    return replace(item.point, key=""), item.repeat


def _by_job(item: Measurement) -> object:
    return item.job and (item.job, item.point.kind, item.point.conc, item.repeat)


def _by_latencies(item: Measurement) -> object:
    """A corrected label or GPU count leaves these as they were measured."""
    times = sorted(pair for pair in item.metrics.items() if pair[0].endswith(("_ttft", "_e2el")))
    return times and (*times, item.point.kind, item.point.conc, item.repeat)


def _with_what_is_known(old: Measurement, now: Measurement, lasting: tuple[str, ...]) -> Measurement:
    """An ingest that lacks the plan, an eval or the raw output knows less than one that had it.

    For the same numbers, a release stands, and so does a hold whose rule begins with one of `lasting`.
    """
    if old.point.key and not now.point.key:
        now = now._replace(point=replace(now.point, key=old.point.key))
    if old.metrics == now.metrics:
        if old.released:
            now = now._replace(held="", released=old.released)
        elif now.held.startswith(NO_RAW_OUTPUT) or (old.held.startswith(lasting) and not now.held):
            now = now._replace(held=old.held)
    return now._replace(shares_place=now.shares_place or old.shares_place)


def _require_same_run(run: RunInfo, stored: sa.Row[Any]) -> None:
    given, commit = run.commit_sha, stored.commit_sha
    if given and commit and not (given.startswith(commit) or commit.startswith(given)):
        raise Refused(
            f"Run {run.source_run} is stored for commit {commit[:9]}, but these rows are from {given[:9]}.",
            fix="Check the run's id and the commit.",
            rule="ingest-attribution",
        )
    if run.sample and not stored.sample:
        raise Refused(
            f"Run {run.source_run} is stored with measured rows, but these rows are made up.",
            fix="Check the run's id, or use another database for samples.",
            rule="ingest-attribution",
        )
