"""Finding and stopping what a job started, and hearing the signals that ask for it."""

import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator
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


def in_session(leader: int) -> set[int]:
    if _PROC.is_dir():
        return _living(lambda process: os.getsid(int(process.name)) == leader)
    return {-leader} if send([-leader], 0) else set()  # only the leader's group can be named


def started_under(folder: Path) -> set[int]:
    """The processes of the jobs whose workspaces are this folder, or in it."""
    mark = os.fsencode(f"\0{WORKSPACE_MARK}={folder}/")
    return _living(lambda process: mark in b"\0" + (process / "environ").read_bytes())


def groups_of(pids: Iterable[int]) -> set[int]:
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


def kill_after(seconds: float, find: Callable[[], set[int]]) -> None:
    deadline = time.monotonic() + seconds
    while (found := find()) and time.monotonic() < deadline:
        time.sleep(0.02)
    while found:  # one of them may have started another meanwhile
        send(found, signal.SIGKILL)
        found = find() - found


def stop_abandoned(folder: Path) -> None:
    """A sweep that was killed outright left its jobs running. They would share the machine with ours."""
    if send(started_under(folder), signal.SIGTERM):
        progress("Stopping the jobs that an earlier sweep left running.")
        kill_after(LAUNCHER_GRACE_SECONDS, lambda: started_under(folder))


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


def _living(wanted: Callable[[Path], bool]) -> set[int]:
    found = set()
    for process in _PROC.glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is another user's
            if wanted(process) and b"State:\tZ" not in (process / "status").read_bytes():
                found.add(int(process.name))
    return found
