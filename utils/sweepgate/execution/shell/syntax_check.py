"""Bash's own word on a script's syntax, as the grammar lets some faults through."""

import shutil
import subprocess

from sweepgate.execution.shell.script import Script

_MOST_SECONDS = 20


def bash_rejects(script: Script) -> bool:
    """False on a machine without bash. With `-n`, bash reads the commands and runs none."""
    if (bash := shutil.which("bash")) is None:
        return False
    command, text = [bash, "--norc", "-O", "extglob", "-n"], script.text.encode()
    try:
        done = subprocess.run(
            command, input=text, env={}, capture_output=True, timeout=_MOST_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return True
    return done.returncode != 0
