"""Writing one run. The caller holds the write lock, so looking and then writing is safe."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any

import sqlalchemy as sa

from sweepgate.core.errors import Refused
from sweepgate.core.wording import count
from sweepgate.plan.point import Point
from sweepgate.results.changelog import ChangelogEntry
from sweepgate.results.database import schema
from sweepgate.results.database.reading import TABLES, Result, results, stored_configs
from sweepgate.results.database.records import RunInfo, config_columns, result_columns

UNKNOWN_REF = "unknown"

_BATCH = 1000  # rows in one statement; it bounds the memory


class RunWriter:
    def __init__(self, connection: sa.Connection, run: RunInfo) -> None:
        self._connection = connection
        self._config_ids = {_config_of(point): key for key, point in stored_configs(connection).items()}
        self.run_id = self._store_run(run)

    def stored(self, kind: type[Result]) -> Iterator[tuple[int, Result]]:
        """This run's points or scores, each after its id."""
        rows = results(self._connection, kind, TABLES[kind].c.run_id == self.run_id)
        return ((row_id, result) for row_id, _, result in rows)

    def store(self, kind: type[Result], by_identity: Mapping[Any, Result]) -> tuple[int, int]:
        """Add points or scores, and update those that differ. Returns how many of each."""
        table, new, changed = TABLES[kind], dict(by_identity), {}
        for row_id, stored in self.stored(kind):
            result = new.pop(stored.identity, stored)
            if result_columns(result) != result_columns(stored):
                changed[row_id] = result
        for row_id, result in changed.items():
            self._connection.execute(table.update().where(table.c.id == row_id), self._columns(result))
        self._insert(table, map(self._columns, new.values()))
        return len(new), len(changed)

    def verify(self, kind: type[Result], by_identity: Mapping[Any, Result]) -> None:
        """Read back before the commit: every result must be stored, with the values that it was given."""
        intact = sum(
            stored.identity in by_identity
            and result_columns(by_identity[stored.identity]) == result_columns(stored)
            for _, stored in self.stored(kind)
        )
        if wrong := len(by_identity) - intact:
            raise Refused(
                f"Read back, the database lacks or has altered {count(wrong, 'row')}. Nothing was changed.",
                fix="Look for triggers, rules or altered columns in the database.",
                rule="ingest-verification",
            )

    def store_samples(self, eval_id: int, samples: Iterable[tuple[int, Any]]) -> None:
        """The first record of each document stays."""
        table = schema.eval_samples
        seen = set(self._connection.scalars(sa.select(table.c.doc_id).where(table.c.eval_id == eval_id)))

        def unseen() -> Iterator[dict[str, Any]]:
            for doc_id, record in samples:
                if doc_id not in seen:
                    seen.add(doc_id)
                    yield {"eval_id": eval_id, "doc_id": doc_id, "record": record}

        self._insert(table, unseen())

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

    def _store_run(self, run: RunInfo) -> int:
        table = schema.runs
        known = {name: value for name, value in asdict(run).items() if value is not None}
        same_run = table.select().filter_by(source_run=run.source_run, attempt=run.attempt)
        stored = self._connection.execute(same_run).first()
        now = dt.datetime.now(dt.UTC)
        dated_now = {"date": now.date(), "started_at": now}
        if stored is None:
            return self._add(table, dated_now | {"append_only": False, "sample": False} | known)
        _require_same_commit(run, stored.commit_sha)
        if run.merge_run not in (None, stored.merge_run):  # reused anew, so it ranks by this merge
            known = dated_now | {"merge_url": None} | known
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
        self._insert(table, (row | key for row in rows))

    def _insert(self, table: sa.Table, rows: Iterator[dict[str, Any]]) -> None:
        while batch := list(islice(rows, _BATCH)):
            self._connection.execute(table.insert(), batch)


def _config_of(point: Point) -> tuple[object, ...]:
    """The part of a point that the table `configs` holds."""
    return point.family, point.spec_decoding, point.disagg, point.workers


def _require_same_commit(run: RunInfo, stored: str | None) -> None:
    given = run.commit_sha
    if given and stored and not (given.startswith(stored) or stored.startswith(given)):
        raise Refused(
            f"Run {run.source_run} is stored for commit {stored[:9]}, but these rows are from {given[:9]}.",
            fix="Check the run's id and the commit.",
            rule="ingest-attribution",
        )
