import shutil
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from sweepgate.results.database import connection as versions
from sweepgate.results.database import schema
from sweepgate.results.database.connection import Database
from tests.support.results import curve

# One for each released schema, never edited: they stand for the databases that users have.
STORED = sorted(Path(__file__).with_name("stored").glob("*.sql"))

LATER_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "later", "{current}"

def upgrade():
    op.add_column("runs", sa.Column("operator", sa.Text))
    op.execute("{statement}")
"""


@pytest.fixture
def later_release(tmp_path, monkeypatch):
    def install(statement):
        migrations = shutil.copytree(versions.MIGRATIONS, tmp_path / "migrations")
        text = LATER_MIGRATION.format(current=versions.current(), statement=statement)
        (migrations / "versions/later.py").write_text(text)
        monkeypatch.setattr(versions, "MIGRATIONS", migrations)

    return install


def test_the_migrations_make_todays_tables(db):
    with Database(db.url).writing() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": versions.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []


def test_todays_schema_has_a_stored_database():
    assert STORED[-1].stem == versions.current()


@pytest.mark.parametrize("dump", STORED, ids=lambda dump: dump.stem)
def test_a_database_of_any_release_is_read_and_extended(sqlite, run_folder, dump):
    with sqlite.connect() as connection:
        connection.executescript(dump.read_text())
    drawn = sqlite.run("report", "--out", "site").json
    assert (drawn["points"], drawn["evals"]) == (1, 1)
    assert sqlite.ingest(run_folder(curve(4, 8)), "--source-run", 1).json["new"] == 1


def test_a_later_release_upgrades_on_reading_and_this_one_then_refuses(
    db, run_folder, later_release, monkeypatch
):
    folder = run_folder(curve(4))
    db.ingest(folder)
    later_release("update runs set operator = 'ci'")
    assert db.run("report", "--out", "site").json["points"] == 1
    assert db.column("select operator from runs") == ["ci"]

    monkeypatch.undo()
    before = db.contents()
    for result in db.run("ingest", "--dir", folder), db.run("report", "--out", "site"):
        assert result.code == 2
        assert "from a newer sweepgate" in result.findings("error", "database")[0]["message"]
    assert db.contents() == before


def test_a_migration_that_fails_leaves_the_old_schema(db, run_folder, later_release):
    db.ingest(run_folder(curve(4)))
    before = db.contents()
    later_release("update absent set x = 1")
    assert db.run("ingest", "--dir", run_folder(curve(8))).code == 2
    assert db.contents() == before
