"""Starting a launcher, reading its log, and stopping it with everything that it started."""

import os
import re
import signal
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sweepgate.sweep import processes

_STEP = re.compile(r"^==> (?!error: )(.+)", re.MULTILINE)
_ERROR = re.compile(r"==> error: (.+)")  # also in mid-line, since a progress bar leaves its line open
_LOG_BYTES_AT_ONCE = 2**16
_LAST_WORDS = 400  # characters


class Launch:
    """A command in a session of its own, so that Ctrl-C reaches the sweep alone."""

    def __init__(self, command: Sequence[str], folder: Path, variables: Mapping[str, str], log: Path) -> None:
        self.started = time.monotonic()
        self.first_error = ""
        self._last_lines: deque[str] = deque(maxlen=3)  # a tool may follow its error with a hint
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

    @property
    def last_words(self) -> str:
        return " ".join(" ".join(self._last_lines).split())[-_LAST_WORDS:]

    def new_steps(self) -> Iterator[str]:
        """What the job has announced since the last call. An error is kept, not yielded."""
        for text in self._new_text():
            self._last_lines.extend(filter(str.strip, text[-_LAST_WORDS:].splitlines()))
            if not self.first_error and (found := _ERROR.search(text)):
                self.first_error = found[1].strip()
            yield from map(str.strip, _STEP.findall(text))

    def ask_to_stop(self) -> None:
        # By group, so that a process being forked at this moment hears it too.
        processes.send(processes.groups_of(self._session()), signal.SIGTERM)

    def wait_or_kill(self) -> None:
        """Follows `ask_to_stop`. The launcher has the first try at what left its session, as a Slurm job."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(processes.LAUNCHER_GRACE_SECONDS)
        processes.send(processes.started_under(self._folder) - self._session(), signal.SIGTERM)
        processes.kill_after(processes.STRAGGLER_GRACE_SECONDS, self._everything)
        self._process.wait()

    def _session(self) -> set[int]:
        return processes.in_session(self._process.pid)

    def _everything(self) -> set[int]:
        return self._session() | processes.started_under(self._folder)

    def _new_text(self) -> Iterator[str]:
        """Up to the log's present end, so that a job that floods it can still be stopped."""
        running, end = self.status is None, self._log.stat().st_size
        with self._log.open("rb") as log:
            while self._read < end:
                log.seek(self._read)
                block = log.read(_LOG_BYTES_AT_ONCE)
                whole_lines = block[: block.rfind(b"\n") + 1]
                if not block or (running and not whole_lines and len(block) < _LOG_BYTES_AT_ONCE):
                    return
                self._read += len(whole_lines or block)
                yield (whole_lines or block).decode(errors="replace")
