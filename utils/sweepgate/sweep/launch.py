"""Starting a launcher, reading its log, and stopping it with everything that it started."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sweepgate.sweep import processes

_STEP_MARK = "==> "
_ERROR_MARK = "==> error: "
_LOG_BYTES_AT_ONCE = 2**16


class Launch:
    """A command in a session of its own, so that Ctrl-C reaches the sweep alone."""

    def __init__(self, command: Sequence[str], folder: Path, variables: Mapping[str, str], log: Path) -> None:
        self.started = time.monotonic()
        self.first_error: str | None = None
        self.last_line = ""
        self._folder, self._log, self._read = folder, log, 0
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env={**os.environ, **variables, processes.WORKSPACE_MARK: f"{folder}/"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def new_steps(self) -> Iterator[str]:
        """What the job has announced since the last call. An error is kept, not yielded."""
        for line in self._new_lines():
            self.last_line = line or self.last_line
            # A progress bar leaves its line open, so an error may start in the middle of one.
            if _ERROR_MARK in line:
                self.first_error = self.first_error or line.partition(_ERROR_MARK)[2]
            elif line.startswith(_STEP_MARK):
                yield line.removeprefix(_STEP_MARK)

    def ask_to_stop(self) -> None:
        # By group, so that a process being forked at this moment hears it too.
        processes.send(processes.groups_of(self._session()), signal.SIGTERM)

    def wait_or_kill(self) -> None:
        """Follows `ask_to_stop`. The launcher has the first try at what left its session, as a Slurm job."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(processes.LAUNCHER_GRACE_SECONDS)
        processes.send(self._everything() - self._session(), signal.SIGTERM)
        processes.kill_after(processes.STRAGGLER_GRACE_SECONDS, self._everything)
        self._process.wait()

    def _session(self) -> set[int]:
        return processes.in_session(self._process.pid)

    def _everything(self) -> set[int]:
        return self._session() | processes.started_under(self._folder)

    def _new_lines(self) -> Iterator[str]:
        with self._log.open("rb") as log:
            log.seek(self._read)
            while line := log.readline(_LOG_BYTES_AT_ONCE):
                if not line.endswith(b"\n") and len(line) < _LOG_BYTES_AT_ONCE and self.status is None:
                    return
                self._read += len(line)
                yield line.decode(errors="replace").strip()
