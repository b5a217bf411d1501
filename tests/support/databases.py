"""The `db` fixture, which runs a test on SQLite and, as a `service` test, on PostgreSQL."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support import PROJECT
from tests.support.running import run_task

_names = (f"results{number}" for number in itertools.count())

# A real task that says when it asks for the lock, and stops before its commit until it gets a line.
_HELD_TASK = """
import sys
import sqlalchemy as sa
from sweepgate.cli.program import main

def say(word):
    print(word, file=sys.stderr, flush=True)

sa.event.listen(sa.Engine, "engine_connect", lambda _: say("connected"))
sa.event.listen(sa.Engine, "commit", lambda _: (say("written"), sys.stdin.readline()))
main(sys.argv[1:])
"""


class Db:
    """A database as a user reaches it: through the tasks, and through the plain driver."""

    def __init__(self, url, folder):
        self.url, self.folder = url, folder
        self.is_postgres = url.startswith("postgresql:")

    def run(self, task, *args, env=None, cwd=None):
        return run_task(task, "--db", self.url, "--format", "json", *args, cwd=cwd or self.folder, env=env)

    def ingest(self, folder, *args, code=0, **how):
        result = self.run("ingest", "--dir", folder, *args, **how)
        assert result.code == code, result.text
        return result

    def connect(self):
        if self.is_postgres:
            import psycopg

            return closing(psycopg.connect(self.url, autocommit=True))
        import sqlite3

        return closing(sqlite3.connect(self.url.removeprefix("sqlite:///"), isolation_level=None))

    def query(self, sql):
        with self.connect() as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def column(self, sql):
        return [row[0] for row in self.query(sql)]

    def metrics(self, table="benchmarks"):
        stored = self.column(f"select cast(metrics as text) from {table} order by id")
        return list(map(json.loads, stored))

    def published(self):
        """The run and concurrency of each point on the latest curves."""
        joins = "join benchmarks on benchmarks.id = benchmark_id join runs on runs.id = run_id"
        return sorted(self.query(f"select source_run, conc from latest {joins}"))

    def contents(self):
        sqlite = "select name from sqlite_master where type = 'table'"
        postgres = "select tablename from pg_tables where schemaname = 'public'"
        tables = self.column(postgres if self.is_postgres else sqlite)
        return {table: sorted(map(repr, self.query(f"select * from {table}"))) for table in tables}


@contextmanager
def held_task(*args):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", _HELD_TASK, *args]
    with subprocess.Popen(command, cwd=PROJECT / "utils", text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def sqlite_in(folder):
    return Db(f"sqlite:///{folder}/results.db", folder)


@pytest.fixture
def sqlite(tmp_path):
    return sqlite_in(tmp_path)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.service)])
def db(request, tmp_path):
    if request.param == "sqlite":
        return sqlite_in(tmp_path)
    server, name = request.getfixturevalue("postgres_server"), next(_names)
    Db(f"{server}/postgres", tmp_path).query(f"create database {name}")
    return Db(f"{server}/{name}", tmp_path)


@pytest.fixture(scope="session")
def postgres_server():
    """A throwaway server on loopback. Its folder is not pytest's, which another user may not enter."""
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder, _running_postgres(folder) as url:
        yield url


@contextmanager
def _running_postgres(folder):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    pg_ctl = shutil.which("pg_ctl") or (debian and debian[-1])
    assert pg_ctl, "Install the PostgreSQL server (Debian: postgresql)."
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    if user:
        shutil.chown(folder, user)

    def control(*args):
        subprocess.run([pg_ctl, "--silent", "--pgdata=data", *args], cwd=folder, user=user, check=True)

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    control("initdb", "-o", "--auth=trust --username=tests --no-sync --encoding=UTF8 --locale=C")
    control("start", "--wait", "--log=log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
    try:
        yield f"postgresql://tests@127.0.0.1:{port}"
    finally:
        control("stop", "--mode=immediate")
