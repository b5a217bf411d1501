"""Schema versions, kept by Alembic."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from sweepgate.core.errors import CannotCheck

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "sweepgate_version"  # not Alembic's default, which another application may be using


def current() -> str | None:
    return ScriptDirectory(MIGRATIONS).get_current_head()


def stored(connection: sa.Connection, name: str) -> str | None:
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
    if stored(connection, name) != current():
        config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
