"""Sharing work with a second core changes no result and hides no failure."""

import os
import subprocess
import sys

import pytest

from tests.support import PROJECT
from tests.support.repos import Repo

# A process of its own, since one with threads, such as another test's server, is never forked.
PROGRAM = """
import os, sys, time
from sweepgate.core import cores
from sweepgate.core.git import Checkout

os.cpu_count = lambda: 2
commit, parent, fault = Checkout().commit("HEAD"), os.getpid(), sys.argv[1]
commit.read("0")

def read(number):
    is_copy = os.getpid() != parent
    if is_copy and number == 30:
        open("reached", "w").close()
        if fault == "dies":
            os._exit(1)
    if number == 30 and fault == "raises":
        raise SystemExit("number 30 is faulty")
    deadline = time.monotonic() + 60
    while number == 5 and not is_copy and not os.path.exists("reached") and time.monotonic() < deadline:
        time.sleep(0.01)
    return commit.text(str(number)), is_copy

texts, copied = zip(*cores.map_on_two_cores(read, range(40), at_once=True))
print(*texts, copied[0], copied[-1])
"""


def run(tmp_path, fault):
    repo = Repo(tmp_path)
    repo.git("init", "--quiet")
    for number in range(40):
        (tmp_path / str(number)).write_text(f"file{number}")
    repo.git("add", "--all")
    repo.git("commit", "--quiet", "--message", "Add files")
    command = [sys.executable, "-c", PROGRAM, fault]
    env = os.environ | {"PYTHONPATH": str(PROJECT / "utils")}
    return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("fault", ["none", "dies"])
def test_both_processes_read_git_and_the_results_keep_their_order(tmp_path, fault):
    done = run(tmp_path, fault)
    assert done.stderr == ""
    assert done.stdout.split() == [*(f"file{number}" for number in range(40)), "False", "True"]


def test_a_failure_in_the_second_process_is_raised_once_by_the_first(tmp_path):
    done = run(tmp_path, "raises")
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "number 30 is faulty\n")


def test_the_first_process_waits_for_what_the_second_has_begun(tmp_path):
    program = """
import os, time
from sweepgate.core import cores

os.cpu_count = lambda: 2

def work(name):
    open(name, "x").close()
    deadline = time.monotonic() + 60
    while not (os.path.exists("a") and os.path.exists("b")) and time.monotonic() < deadline:
        time.sleep(0.01)
    time.sleep(0.2 if name == "b" else 0)
    return os.getpid()

print(len(set(cores.map_on_two_cores(work, "ab", at_once=True))))
"""
    env = os.environ | {"PYTHONPATH": str(PROJECT / "utils")}
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=env) == b"2\n"
