"""The installed command, used in another repository."""

import json
import subprocess
import sys

import pytest

from tests.support import PROJECT
from tests.support.changes import B200, add_entry, bump_image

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


def test_the_pre_commit_hook_validates_with_the_gates_packages_alone(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "hooks"))
    head = run("git", "rev-parse", "HEAD", cwd=PROJECT).strip()
    hooks = {"repos": [{"repo": str(PROJECT), "rev": head, "hooks": [{"id": "sweepgate-validate"}]}]}
    repo.commit({".pre-commit-config.yaml": json.dumps(hooks)})
    bump_image(repo)
    repo.replace("benchmarks/single_node/fixed_seq_len/tiny_fp4_b200.sh", "8888", "9999")
    add_entry(repo, B200)
    repo.git("add", "--all")
    assert "2 jobs" in run(sys.executable, "-m", "pre_commit", "run", "--verbose", cwd=repo.path)
    installed = {path.name.lower() for path in (tmp_path / "hooks").glob("*/py_env*/lib/*/site-packages/*")}
    assert "msgspec" in installed
    assert not {"sqlalchemy", "requests", "jinja2"} & installed
    (command,) = (tmp_path / "hooks").glob("*/py_env*/bin/sweepgate")
    done = subprocess.run(
        [command, "validate", "--db", "x.db"], cwd=repo.path, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "which is not installed" in done.stderr
