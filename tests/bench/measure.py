"""Times a command in a fresh process."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes
    cpu_seconds: float


def measure(command, cwd, env=None, *, may_refuse=False):
    """With `may_refuse`, the command may exit 1, as one does that finds faults."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        options = {"cwd": cwd, "env": os.environ | (env or {}), "stdout": output, "stderr": errors}
        with subprocess.Popen([str(word) for word in command], **options) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if os.waitstatus_to_exitcode(status) not in ((0, 1) if may_refuse else (0,)):
            raise SystemExit(f"{command} failed:\n{(output.read() + errors.read()).decode()[-2000:]}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Usage(seconds, peak_bytes / 1e6, output.read(), usage.ru_utime + usage.ru_stime)
