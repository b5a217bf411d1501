import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import PROJECT
from tests.support.running import run_task

# What a maintainer's shell may hold. None of it may reach the demo.
USERS_OWN = {
    "GH_ENTERPRISE_TOKEN": "users-own-token",
    "GITHUB_REPOSITORY": "other/repository",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "commit.gpgSign",
    "GIT_CONFIG_VALUE_0": "true",
}


def test_the_lost_results_reach_the_database_and_the_report(tmp_path):
    before = dict(os.environ)

    result = run_task("demo", "--out", "结果 1", "--format", "json", cwd=tmp_path, env=USERS_OWN)

    assert (result.code, result.findings(), result.err) == (0, [], "")
    facts = result.json
    assert (facts["cause"], facts["execution"]["verdict"]) == ("orphaned-source", "same")
    assert facts["gpu_jobs"] == {"sweep": 24, "fix": 1, "recovery": 0}
    with closing(sqlite3.connect(facts["database"])) as database:
        assert database.execute("select count(*) from benchmarks").fetchone() == (20,)
        assert database.execute("select count(carried_from) from benchmarks").fetchone() == (19,)
        assert database.execute("select sample from runs").fetchall() == [(1,)]
    assert Path(facts["report"]).is_file()
    assert dict(os.environ) == before


@pytest.mark.slow
def test_the_story_fits_one_screen(tmp_path):
    # In a process of its own, where the stand-in lacks the routes that the tests add.
    command = [sys.executable, "-m", "sweepgate", "demo", "--out", tmp_path]
    story = subprocess.check_output(command, cwd=PROJECT / "utils", encoding="utf-8")
    lines = story.replace(str(tmp_path), "DIR").splitlines()
    assert "\n> To run: 1 job, ~1.3 GPU hours.\n> Carried from earlier runs: 23 jobs" in story
    assert "On main, `setup` fails: 0 ingests." in story
    assert "orphaned-source" in lines[lines.index("$ sweepgate audit") + 3]
    assert len(lines) <= 35 and max(map(len, lines)) <= 110


def test_samples_never_join_existing_results(tmp_path):
    (tmp_path / "results.db").write_text("real")
    assert run_task("demo", "--out", tmp_path).code == 2
    assert (tmp_path / "results.db").read_text() == "real"
