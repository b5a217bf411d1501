"""The `sweepgate` command in awkward surroundings."""

import os
import subprocess

import pytest

from tests.support.running import run_task, start_task


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_help_into_a_closed_pipe_is_silent(unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    process = start_task(
        "--help", stdout=writing, stderr=subprocess.PIPE, env={"PYTHONUNBUFFERED": unbuffered}
    )
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == (b"", 0)


def test_invokes_own_settings_in_the_home_folder_are_not_read(repo, tmp_path):
    # Root may read any folder, so a file that nobody can open stands in for an unreadable home.
    (tmp_path / ".invoke.yaml").mkdir()
    assert run_task("matrix", cwd=repo.path, env={"HOME": str(tmp_path)}).code == 0
