"""The installed command, used in another repository."""

import json
import subprocess
import sys

import pytest

from tests.support import PROJECT
from tests.support.changes import B200, add_entry

pytestmark = pytest.mark.slow
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, cwd):
    done = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_command_works_outside_the_checkout(source, repo, tmp_path):
    package = f"git+{PROJECT.as_uri()}"
    if source == "wheel":
        run(*UV, "build", "--out-dir", tmp_path, cwd=PROJECT)
        (package,) = tmp_path.glob("*.whl")
    run(*UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    pins = ("--constraint", PROJECT / "requirements.txt")
    run(*UV, "pip", "install", "--python", "env", *pins, package, cwd=tmp_path)
    command = tmp_path / "env/bin/sweepgate"
    add_entry(repo, B200)
    assert json.loads(run(command, "validate", "--format", "json", cwd=repo.path))["jobs"] == 2
    # The demo needs every packaged file: thresholds, migrations and the report's templates.
    assert "recover" in run(command, "demo", cwd=tmp_path)
