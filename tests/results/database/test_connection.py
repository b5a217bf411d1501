"""An ingest is all or nothing, whatever happens to its process or beside it."""

import json
import signal
from contextlib import ExitStack

import pytest

from tests.support.artifacts import write_large_run
from tests.support.databases import held_task
from tests.support.results import curve
from tests.support.running import run_task

ROWS = 2000  # more than SQLite's page cache holds, so that uncommitted rows reach the file


@pytest.fixture
def start(db, tmp_path):
    folder = write_large_run(tmp_path / "large", ROWS)

    def start_until(*words):
        flags = ["--dir", folder, "--db", db.url, "--source-run", "2", "--format", "json"]
        process = started.enter_context(held_task("ingest", *flags))
        assert [process.stderr.readline().strip() for _ in words] == list(words)
        return process

    with ExitStack() as started:
        yield start_until


def finish(process):
    out, _ = process.communicate("\n")
    assert process.returncode == 0, out
    return json.loads(out)["new"]


@pytest.mark.parametrize("first_ever", [False, pytest.param(True, marks=pytest.mark.service)])
def test_a_killed_ingest_leaves_the_database_as_it_was(db, start, run_folder, tmp_path, first_ever):
    if not first_ever:
        db.ingest(run_folder(curve(4, 8)), "--source-run", 1)
    before = db.contents()
    process = start("connected", "written")
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert db.run("report", "--out", "site").json.get("points") == (None if first_ever else 2)
    assert db.contents() == before
    assert db.ingest(tmp_path / "large", "--source-run", 2).json["new"] == ROWS


@pytest.mark.slow
def test_two_ingests_at_once_leave_one_copy(db, start):
    first = start("connected", "written")
    second = start("connected")
    assert (finish(first), finish(second)) == (ROWS, 0)
    assert [db.column(f"select count(*) from {table}") for table in ("runs", "benchmarks")] == [[1], [ROWS]]


def test_a_database_error_fails_the_ingest_and_undoes_all_of_it(db, run_folder):
    db.ingest(run_folder(curve(4)))
    db.query("alter table changelog rename to elsewhere")
    before = db.contents()
    result = db.run("ingest", "--dir", run_folder(curve(8)))
    assert (result.code, result.rules("error"), result.json["new"]) == (2, ["database"], 0)
    assert db.contents() == before


def test_verification_fails_when_rows_do_not_read_back(db, run_folder):
    db.ingest(run_folder(curve(4)))
    swallow = "delete from benchmarks where conc = 8"
    if db.is_postgres:
        db.query(f"create rule swallow as on insert to benchmarks do also {swallow}")
    else:
        db.query(f"create trigger swallow after insert on benchmarks begin {swallow}; end")
    before = db.contents()
    result = db.run("ingest", "--dir", run_folder(curve(8, 16)))
    assert (result.code, result.rules("error")) == (1, ["ingest-verification"])
    assert db.contents() == before


def test_a_file_that_is_no_database_is_left_alone(run_folder, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database.\n" * 20)
    result = run_task("ingest", "--dir", run_folder(curve(4)), "--db", "notes.txt", cwd=tmp_path)
    assert result.code == 2
    assert "notes.txt: file is not a database" in result.err
    assert (tmp_path / "notes.txt").read_text() == "Not a database.\n" * 20


@pytest.mark.service
def test_a_refused_connection_shows_no_password(postgres_server, run_folder, tmp_path):
    url = postgres_server.replace("postgresql://tests@", "postgres://tests:hunter2@") + "/absent"
    result = run_task("ingest", "--dir", run_folder(curve(4)), "--db", url, cwd=tmp_path)
    assert result.code == 2
    assert '"absent" does not exist' in result.err
    assert "hunter2" not in result.text
