"""Opening the database: one transaction, one writer at a time, and always today's schema."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from sweepgate.core.errors import CannotCheck
from sweepgate.results.database import DEFAULT_FILE, URL_VARIABLE
from sweepgate.results.database.address import parse_address
from sweepgate.results.database.latest import republish

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "sweepgate_version"  # not Alembic's default, which another application may be using
_RULE = "database"
_SQLITE_WAIT_SECONDS = 1800  # for another ingest to finish
_CONNECT_SECONDS = 20
_POSTGRES_LOCK = int.from_bytes(b"sweepgat")


def current() -> str | None:
    return ScriptDirectory(MIGRATIONS).get_current_head()


def _stored_version(connection: sa.Connection, name: str) -> str | None:
    """The database's version, or None if it is new. One that we do not know is refused."""
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    version = context.get_current_revision()
    if version and version not in {step.revision for step in ScriptDirectory(MIGRATIONS).walk_revisions()}:
        raise CannotCheck(
            f"{name} has schema {version}, from a newer sweepgate; this one knows schemas up to {current()}.",
            fix="Upgrade sweepgate.",
            rule="database",
        )
    return version


def upgrade(connection: sa.Connection, name: str) -> None:
    """Afterwards the derived tables are made anew, so that no migration needs the rules of publishing."""
    if _stored_version(connection, name) != current():
        config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
        republish(connection, everything=True)


class NoDatabase(CannotCheck):
    """Nothing was ever ingested there."""


class Database:
    def __init__(self, address: str | None = None) -> None:
        self._url = parse_address(address or os.environ.get(URL_VARIABLE) or DEFAULT_FILE)
        self._file = Path(self._url.database or "") if self._url.drivername == "sqlite" else None

    def __str__(self) -> str:
        """Its name for messages, without credentials."""
        host = ":".join(str(part) for part in (self._url.host, self._url.port) if part)
        return str(self._file or f"postgresql://{host}/{self._url.database or ''}")

    @property
    def may_exist(self) -> bool:
        return self._file is None or self._file.exists()

    @contextmanager
    def writing(self, *, keep: bool = True) -> Iterator[sa.Connection]:
        """All or nothing, the migration included. Other writers wait. Without `keep` it is a rehearsal."""
        if self._file:
            self._file.parent.mkdir(parents=True, exist_ok=True)
        lock = "BEGIN IMMEDIATE" if self._file else f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})"
        with self._transaction(lock) as connection:
            upgrade(connection, str(self))
            yield connection
            if keep:
                connection.commit()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One consistent view. A database from an earlier release is upgraded first."""
        missing = NoDatabase(
            f"There are no results in {self}.", fix="Run `ingest` first, or check `--db`.", rule=_RULE
        )
        if not self.may_exist:
            raise missing
        snapshot = "BEGIN" if self._file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
        with self._transaction(snapshot) as connection:
            stored = _stored_version(connection, str(self))
            if stored is None:
                raise missing
            if stored == current():
                yield connection
                return
        with self.writing() as connection:
            yield connection

    @contextmanager
    def _transaction(self, first_statement: str) -> Iterator[sa.Connection]:
        try:
            with self._engine().connect() as connection:
                if self._file:
                    connection.exec_driver_sql("PRAGMA foreign_keys = ON")
                connection.exec_driver_sql(first_statement)
                yield connection
        # A driver raises the last two itself.
        except (sa.exc.StatementError, OverflowError, UnicodeEncodeError) as fault:
            cause = str(getattr(fault, "orig", fault)).strip().partition("\n")[0]
            for secret in filter(None, (self._url.password, self._url.query.get("password"))):
                cause = cause.replace(str(secret), "***")
            raise CannotCheck(f"{self}: {cause}. Nothing was changed.", rule=_RULE) from None

    def _engine(self) -> sa.Engine:
        # Left to itself, the sqlite3 module would begin its transaction only after our DDL and reads.
        sqlite = {"timeout": _SQLITE_WAIT_SECONDS, "isolation_level": None}
        postgres = {"connect_timeout": _CONNECT_SECONDS, "client_encoding": "utf8"}
        try:
            return sa.create_engine(
                self._url,
                poolclass=sa.NullPool,
                connect_args=sqlite if self._file else postgres,
                json_serializer=lambda value: msgspec.json.encode(value).decode(),
                json_deserializer=msgspec.json.decode,
            )
        except ImportError:
            fix = "Install sweepgate with its `postgres` extra."
            raise CannotCheck("The PostgreSQL driver is not installed.", fix=fix, rule=_RULE) from None
