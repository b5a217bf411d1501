"""Starting a launcher, reading its log, and stopping it with everything that it started."""

import os
import re
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from sweepgate.core.output.console import progress

# Every process of a job inherits this variable, even one that leaves the session with `setsid`.
WORKSPACE_MARK = "SWEEPGATE_WORKSPACE"
# A launcher may have to cancel a Slurm job, whose processes get 30 s by default.
LAUNCHER_GRACE_SECONDS = 60.0
STRAGGLER_GRACE_SECONDS = 2.0
_PROC = Path("/proc")
_STEP = re.compile(r"^==> (?!error: )(.+)", re.MULTILINE)
_ERROR = re.compile(r"==> error: (.+)")  # also in mid-line, since a progress bar leaves its line open
_LOG_BYTES_AT_ONCE = 2**16
_LAST_WORDS = 400  # characters


def _in_session(leader: int) -> set[int]:
    if _PROC.is_dir():
        return _living(lambda process: os.getsid(int(process.name)) == leader)
    return {-leader} if send([-leader], 0) else set()  # only the leader's group can be named


def _started_under(folder: Path) -> set[int]:
    """The processes of the jobs whose workspaces are this folder, or in it."""
    mark = os.fsencode(f"\0{WORKSPACE_MARK}={folder}/")
    return _living(lambda process: mark in b"\0" + (process / "environ").read_bytes())


def _groups_of(pids: Iterable[int]) -> set[int]:
    """As the negative numbers that `send` takes for whole groups."""
    groups = set()
    for pid in pids:
        with suppress(ProcessLookupError):
            groups.add(pid if pid < 0 else -os.getpgid(pid))
    return groups


def send(pids: Iterable[int], number: int) -> bool:
    """False if nobody got the signal."""
    heard = False
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for zombies
            os.kill(pid, number)
            heard = True
    return heard


def _kill_after(seconds: float, find: Callable[[], set[int]]) -> None:
    deadline = time.monotonic() + seconds
    while (found := find()) and time.monotonic() < deadline:
        time.sleep(0.02)
    while found:  # one of them may have started another meanwhile
        send(found, signal.SIGKILL)
        found = find() - found


def stop_abandoned(folder: Path) -> None:
    """A sweep that was killed outright left its jobs running. They would share the machine with ours."""
    if send(_started_under(folder), signal.SIGTERM):
        progress("Stopping the jobs that an earlier sweep left running.")
        _kill_after(LAUNCHER_GRACE_SECONDS, lambda: _started_under(folder))


@contextmanager
def noting_interrupts() -> Iterator[Event]:
    """Signals only set the event, so that not even a second Ctrl-C cuts the clean-up short."""
    interrupted = Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup it must stay ignored
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _living(wanted: Callable[[Path], bool]) -> set[int]:
    found = set()
    for process in _PROC.glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is another user's
            if wanted(process) and b"State:\tZ" not in (process / "status").read_bytes():
                found.add(int(process.name))
    return found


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
                env={**os.environ, **variables, WORKSPACE_MARK: f"{folder}/"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def poll(self) -> int | None:
        """Its exit status, or None while it runs."""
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
        send(_groups_of(self._session()), signal.SIGTERM)

    def wait_or_kill(self) -> None:
        """Follows `ask_to_stop`. The launcher has the first try at what left its session, as a Slurm job."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(LAUNCHER_GRACE_SECONDS)
        send(_started_under(self._folder) - self._session(), signal.SIGTERM)
        _kill_after(STRAGGLER_GRACE_SECONDS, self._everything)
        self._process.wait()

    def _session(self) -> set[int]:
        return _in_session(self._process.pid)

    def _everything(self) -> set[int]:
        return self._session() | _started_under(self._folder)

    def _new_text(self) -> Iterator[str]:
        """Up to the log's present end, so that a job that floods it can still be stopped."""
        running, end = self.poll() is None, self._log.stat().st_size
        with self._log.open("rb") as log:
            while self._read < end:
                log.seek(self._read)
                block = log.read(_LOG_BYTES_AT_ONCE)
                whole_lines = block[: block.rfind(b"\n") + 1]
                if not block or (running and not whole_lines and len(block) < _LOG_BYTES_AT_ONCE):
                    return
                self._read += len(whole_lines or block)
                yield (whole_lines or block).decode(errors="replace")
