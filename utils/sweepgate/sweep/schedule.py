"""Runs jobs in order, each node taking one at a time."""

import time
from collections.abc import Callable, Sequence
from threading import Event

from sweepgate.core.output.console import progress
from sweepgate.sweep.attempt import Attempt, Ending, State
from sweepgate.sweep.job import Job

Choices = Sequence[Job]  # one row, on each node that may run it
POLL_SECONDS = 0.05


class Schedule:
    def __init__(self, start: Callable[[Job], Attempt], interrupted: Event) -> None:
        self.endings: list[Ending] = []
        self._start = start
        self._interrupted = interrupted
        self._running: dict[str, Attempt] = {}

    @property
    def failed(self) -> bool:
        return any(ending.state is State.FAILED for ending in self.endings)

    def run(self, rows: Sequence[Choices], *, fail_fast: bool) -> None:
        """After a failure, `fail_fast` starts nothing more. Jobs that have started go on to their end."""
        waiting = list(rows)
        try:
            while not self._interrupted.is_set():
                if not (fail_fast and self.failed):
                    waiting = [choices for choices in waiting if not self._try_to_start(choices)]
                if not self._running:
                    break
                time.sleep(POLL_SECONDS)
                self._poll()
        finally:
            self._stop_all()

    def _try_to_start(self, choices: Choices) -> bool:
        job = next((job for job in choices if job.node not in self._running), None)
        if job:
            self._running[job.node] = self._start(job)
        return job is not None

    def _poll(self) -> None:
        for node, attempt in list(self._running.items()):
            if ending := attempt.poll():
                self.endings.append(ending)
                del self._running[node]

    def _stop_all(self) -> None:
        attempts, self._running = list(self._running.values()), {}
        try:
            for attempt in attempts:
                attempt.launch.ask_to_stop()
            if attempts:
                progress("Stopping. Finished jobs are kept.")
        finally:  # the terminal may be gone
            for attempt in attempts:
                attempt.launch.wait_or_kill()
        self.endings += [attempt.stopped() for attempt in attempts]
