"""Starting a launcher, reading its log, and stopping it with everything that it started."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

_STEP_MARK = "==> "
_ERROR_MARK = "==> error: "
# A launcher may have to cancel a Slurm job, whose processes get 30 s by default.
LAUNCHER_GRACE_SECONDS = 60.0
STRAGGLER_GRACE_SECONDS = 2.0
_LOG_BYTES_AT_ONCE = 2**16


class Launch:
    """A command in a session of its own, by which everything that it starts can be found."""

    def __init__(self, command: Sequence[str], folder: Path, variables: Mapping[str, str], log: Path) -> None:
        self.started = time.monotonic()
        self.first_error: str | None = None
        self.last_line = ""
        self._log, self._read = log, 0
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env={**os.environ, **variables},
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
        for group in self._groups():
            _signal(group, signal.SIGTERM)

    def wait_or_kill(self) -> None:
        """Follows `ask_to_stop`."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(LAUNCHER_GRACE_SECONDS)
        deadline = time.monotonic() + STRAGGLER_GRACE_SECONDS
        groups = self._groups()
        while any(_signal(group, 0) for group in groups) and time.monotonic() < deadline:
            time.sleep(0.02)
        for group in groups:
            _signal(group, signal.SIGKILL)
        self._process.wait()

    def _groups(self) -> set[int]:
        """The session's process groups. Where there is no /proc, only the first is known."""
        groups = {self._process.pid}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.getsid(int(entry.name)) == self._process.pid:
                    groups.add(os.getpgid(int(entry.name)))
        return groups

    def _new_lines(self) -> Iterator[str]:
        with self._log.open("rb") as log:
            log.seek(self._read)
            while line := log.readline(_LOG_BYTES_AT_ONCE):
                if not line.endswith(b"\n") and len(line) < _LOG_BYTES_AT_ONCE and self.status is None:
                    return
                self._read += len(line)
                yield line.decode(errors="replace").strip()


def _signal(group: int, number: int) -> bool:
    """False if the group is empty."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):  # macOS gives the latter for a group of zombies
        return False
    return True


@contextmanager
def noting_interrupts() -> Iterator[Event]:
    """Signals only set the event, so that not even a second Ctrl-C cuts the clean-up short."""
    interrupted = Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    numbers += [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]  # as under nohup
    previous = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
