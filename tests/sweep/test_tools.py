"""First-use set-up, with a PATH that holds only what a test puts there."""

import shutil
import subprocess

import pytest

from tests.support import PROJECT

BASICS = ("bash", "curl", "dirname", "flock", "mkdir", "rm", "touch", "sleep", "true")


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "bin").mkdir()
    for name in BASICS:
        if found := shutil.which(name):
            (tmp_path / "bin" / name).symlink_to(found)

    def run(script):
        library = f"source {PROJECT}/benchmarks/messages.sh; source {PROJECT}/benchmarks/tools.sh"
        env = {"PATH": str(tmp_path / "bin"), "SWEEPGATE_CACHE_DIR": str(tmp_path / "a cache")}
        command = ["bash", "-euo", "pipefail", "-c", f"{library}; {script}"]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("script", "remedy"),
    [
        ("use_llama_cpp 9222", "brew install llama.cpp"),
        ("require_engine vllm", "pip install vllm"),
        ("use_python_tool aiperf aiperf==0.13.0", "apt-get install python3-venv"),
        (f"source {PROJECT}/runners/slurm_lib.sh", "apt-get install slurm-client"),
    ],
)
def test_a_missing_prerequisite_is_named_with_its_command(shell, script, remedy):
    done = shell(script)
    assert (done.returncode, remedy in done.stderr) == (1, True), done.stderr


def test_a_tool_is_installed_once_and_a_broken_install_is_redone(shell, tmp_path):
    (tmp_path / "bin/micromamba").touch(0o755)
    (tmp_path / "bin/micromamba").write_text('mkdir "${!#}" && echo "$@" && $OUTCOME')
    install = 'OUTCOME=%s use_llama_cpp 9222; echo "$PATH"'

    broken, first, second = shell(install % "false"), shell(install % "true"), shell(install % "false")

    assert (broken.returncode, first.returncode, second.returncode) == (1, 0, 0)
    assert "error: Set-up failed while installing llama.cpp 9222." in broken.stderr
    assert "--channel conda-forge llama.cpp=9222=cpu*" in first.stdout
    assert "First use" not in second.stderr
    assert second.stdout.endswith("a cache/tools/llama.cpp-9222/bin\n")


@pytest.mark.skipif(not shutil.which("flock"), reason="needs flock")
def test_two_jobs_share_one_install(shell):
    done = shell('slow() { sleep 0.2; mkdir "$1"; echo ran; }; for _ in 1 2; do set_up x X slow & done; wait')
    assert done.stdout == "ran\n"
