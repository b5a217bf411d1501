"""Polling that says what it waits for, and what to do when the time is up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from sweepgate.core.errors import CannotCheck
from sweepgate.core.github import clock
from sweepgate.core.output.console import progress

T = TypeVar("T")

START_SECONDS = 120  # Actions lists a run within seconds of its event, even one that must queue
RESUME = "Run the same command again: it resumes."
_REMINDER_SECONDS = 120
_LONGEST_PAUSE = 60  # a look takes at most four requests, so an hour's wait takes about 250


class TimedOut(CannotCheck):
    default_rule = "timed-out"


@dataclass(frozen=True)
class Waiting:
    """Finishes the sentence "Waiting for ..."."""

    subject: str
    fix: str = RESUME
    most_seconds: float = float("inf")


def wait(look: Callable[[], T | Waiting], timeout: float) -> T:
    """Call `look` until it returns anything but `Waiting`."""
    start = told_at = clock.now()
    state, told = Waiting("an answer"), None
    for _ in clock.ticks(timeout, longest_pause=_LONGEST_PAUSE):
        found = look()
        if not isinstance(found, Waiting):
            return found
        state, now = found, clock.now()
        if (waited := (now - start).total_seconds()) >= state.most_seconds:
            break
        if state != told or (now - told_at).total_seconds() >= _REMINDER_SECONDS:
            progress(f"Waiting for {state.subject} ({waited:.0f} s).")
            told, told_at = state, now
    waited = (clock.now() - start).total_seconds()
    raise TimedOut(f"After {waited:.0f} s, still waiting for {state.subject}.", fix=state.fix)
