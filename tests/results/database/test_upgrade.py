"""A database of the first release opens whole, on either engine."""

import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from sweepgate.results.database.address import parse_address
from sweepgate.results.database.connection import MIGRATIONS, VERSION_TABLE
from tests.support.databases import held_task
from tests.support.results import changelog, curve, entry

DUMP = Path(__file__).with_name("stored") / "history/0001.sql"
PUBLISHED = [("2", 4), ("2", 8), ("2", 32), ("3", 16), ("5", 2), ("5", 4), ("6", 128)]
DERIVED = ("latest", VERSION_TABLE)


@pytest.fixture
def released(db, tmp_path):
    file = tmp_path / ("dump.db" if db.is_postgres else "results.db")
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(DUMP.read_text())
    if db.is_postgres:
        copy_to_postgres(file, db)
    assert db.published() == PUBLISHED
    return db


def copy_to_postgres(file, db):
    """Into the tables that the first release's own migration makes there."""
    tables = sa.MetaData()
    with engine(str(file)).connect() as source, engine(db.url).begin() as target:
        config = Config(attributes={"connection": target, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0001")
        tables.reflect(source, only=lambda name, _: name != VERSION_TABLE)
        for table in tables.sorted_tables:
            target.execute(table.insert(), [dict(row) for row in source.execute(table.select()).mappings()])
            if "id" in table.c:
                target.exec_driver_sql(f"select setval('{table.name}_id_seq', max(id)) from {table.name}")


def engine(address):
    return sa.create_engine(parse_address(address), poolclass=sa.NullPool)


def rows_of(db, tables):
    with engine(db.url).connect() as connection:
        kept = (table for table in tables.sorted_tables if table.name not in DERIVED)
        return {table.name: sorted(map(repr, connection.execute(table.select()))) for table in kept}


def test_every_row_attachment_and_published_point_is_still_there(released):
    tables = sa.MetaData()
    tables.reflect(engine(released.url))
    before = rows_of(released, tables)
    assert all(before.values())
    assert released.run("history", "--key", "dsr1-fp8-h200-vllm").code == 0
    assert released.column(f"select * from {VERSION_TABLE}") != ["0001"]
    assert (rows_of(released, tables), released.published()) == (before, PUBLISHED)


def test_a_new_sweep_supersedes_the_old_points_of_its_config(released, run_folder):
    folder = run_folder(curve(4, 8, image="newer"), files=changelog(entry(scenario_type=["fixed-seq-len"])))
    result = released.ingest(folder, "--source-run", 10, "--date", "2026-02-01")
    assert [point["conc"] for point in result.json["dropped"]] == [16]
    assert released.published() == [("10", 4), ("10", 8), ("2", 32), ("5", 2), ("5", 4), ("6", 128)]


def test_ingesting_a_run_again_brings_back_the_points_that_a_sibling_took(released, run_folder):
    sibling = changelog(entry(config_keys=["dsr1-fp8-h200-vllm-ab"]))
    assert released.ingest(run_folder(curve(1, 2, 4), files=sibling), "--source-run", 1).json["new"] == 0
    assert released.published() == [("1", 1), ("1", 2), ("1", 4), *PUBLISHED]


def test_purging_the_highest_attempt_brings_back_the_one_before(released, run_folder, tmp_path):
    (file := tmp_path / "overrides.yaml").write_text(
        "- {run: 6, attempt: 2, purge: true, date: 2026-08-01, reason: Another image}"
    )
    released.ingest(run_folder(), "--source-run", 6, "--attempt", 2, "--overrides", file)
    assert set(released.published()) == set(PUBLISHED) - {("6", 128), ("2", 8)} | {("6", 8), ("6", 64)}


@pytest.mark.slow
def test_a_killed_migration_changes_nothing(released):
    before = released.contents()
    with held_task("history", "--key", "dsr1-fp8-h200-vllm", "--db", released.url) as process:
        while (word := process.stderr.readline().strip()) == "connected":
            pass
        assert word == "written"
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert released.contents() == before
    assert released.run("history", "--key", "dsr1-fp8-h200-vllm").code == 0
    assert released.published() == PUBLISHED
