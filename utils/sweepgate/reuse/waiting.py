"""Waiting for GitHub, within its limit on requests."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from sweepgate.core.errors import CannotCheck
from sweepgate.core.github import clock
from sweepgate.core.output.console import progress

T = TypeVar("T")
START_SECONDS = 120  # Actions lists a run within seconds of its event, even one that must queue
RESUME = "Run the same command again: it resumes."
NO_RUN_STARTS = (
    "Events made with a workflow's GITHUB_TOKEN start no run: use the token of a user or an App. " + RESUME
)
_REMINDER_SECONDS = 120
# A run that sweeps by mistake does so in its first minutes, so those are watched closely. After them,
# looks of four requests are spaced so as to keep an hour's wait under 300.
_CLOSE_SECONDS, _CLOSE_PAUSE, _LONGEST_PAUSE = 120, 15, 75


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
    ticks = clock.ticks(min(timeout, _CLOSE_SECONDS), longest_pause=_CLOSE_PAUSE)
    later = clock.ticks(timeout - _CLOSE_SECONDS, first_pause=_LONGEST_PAUSE, longest_pause=_LONGEST_PAUSE)
    for _ in chain(ticks, later) if timeout > _CLOSE_SECONDS else ticks:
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
