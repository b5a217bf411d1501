"""The time, and every wait for GitHub. The stand-in swaps the clock, so that nothing really sleeps."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


_clocks = [Clock()]


def now() -> datetime:
    return _clocks[-1].now()


def sleep(seconds: float) -> None:
    _clocks[-1].sleep(seconds)


def ticks(timeout: float, *, first_pause: float = 1, longest_pause: float = 30) -> Iterator[None]:
    """For polling: yields at once, then after pauses that grow, and a last time when `timeout` is up."""
    deadline = now() + timedelta(seconds=min(timeout, 1e9))
    pause = first_pause
    yield
    while (left := (deadline - now()).total_seconds()) > 0:
        sleep(min(pause, longest_pause, left))
        pause = min(pause * 2, longest_pause)
        yield


@contextmanager
def using(clock: Clock) -> Iterator[None]:
    _clocks.append(clock)
    try:
        yield
    finally:
        _clocks.remove(clock)
