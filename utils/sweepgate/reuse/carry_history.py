"""Goes through a PR's earlier sweeps, the newest first, for the one that speaks for each job."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from sweepgate.core.errors import Refused
from sweepgate.core.github.client import GitHub
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ReuseSettings
from sweepgate.plan.rows import Job, is_agentic
from sweepgate.results.artifacts.download import fetch_all, live_uploads
from sweepgate.results.artifacts.layout import SWEEP_PLAN
from sweepgate.reuse.carry import Carried, CarryRequest, EarlierSweep, NotCarried, Offer

RECORD_FILE = "carried.json"
_MOST_RUNS = 50  # each costs a request or two
_FIRST_TIME = NotCarried("No earlier run of this PR has a result.", absent=True)


class CarryRecord(msgspec.Struct, frozen=True):
    """What a run leaves for later ones. It can only keep a result from being carried."""

    copies: list[str] = []  # the result artifacts that the run did not measure
    forced: bool = False  # someone distrusted all that came before
    fast_agentic: bool = False


class CarryHistory:
    """The PR's own runs before one, failed and cancelled ones too."""

    def __init__(self, request: CarryRequest, run_id: int) -> None:
        workflow = load_settings(request.main)[ReuseSettings].workflow
        runs = request.github.runs(workflow, event="pull_request", branch=request.pull.head.ref)
        own = [run for run in runs if run.id < run_id and not run.skipped and not request.why_not_own(run)]
        self._sweeps = [
            EarlierSweep(request, run) for run in sorted(own, key=lambda run: -run.id)[:_MOST_RUNS]
        ]
        self._github = request.github
        self._records: dict[int, CarryRecord] = {}

    def best_offers(self, jobs: Sequence[Job], since: int = 0) -> list[Offer]:
        """The newest run that can speak for a job decides. Only runs after the run `since` are asked."""
        settled: dict[int, Offer] = {}
        waiting = dict.fromkeys(range(len(jobs)), _FIRST_TIME)  # each with its most telling refusal so far
        for sweep, record in self._swept(since):
            asked = [n for n in waiting if not (record.fast_agentic and is_agentic(jobs[n].row))]
            offers = sweep.offers([jobs[n] for n in asked], record.copies)
            for number, offer in zip(asked, offers, strict=True):
                if isinstance(offer, Carried) or offer.final:
                    settled[number] = offer
                    del waiting[number]
                elif waiting[number] is _FIRST_TIME or (waiting[number].absent and not offer.absent):
                    waiting[number] = offer
            if record.forced:
                forced = f"Run {sweep.run.id} was forced to measure everything, and has no result for it."
                for number, refusal in waiting.items():
                    settled[number] = NotCarried(forced if refusal.absent else refusal.reason, final=True)
            if record.forced or not waiting:
                break
        return [settled.get(number) or waiting[number] for number in range(len(jobs))]

    def _swept(self, since: int) -> Iterator[tuple[EarlierSweep, CarryRecord]]:
        """A run that started no sweep has no artifacts."""
        for sweep in (sweep for sweep in self._sweeps if sweep.run.id > since and sweep.list_uploads()):
            if sweep.run.id not in self._records:
                self._records[sweep.run.id] = _read_record(self._github, sweep)
            yield sweep, self._records[sweep.run.id]


def _read_record(github: GitHub, sweep: EarlierSweep) -> CarryRecord:
    plan = live_uploads(sweep.list_uploads().values(), SWEEP_PLAN)
    with TemporaryDirectory() as folder, suppress(Refused, FileNotFoundError, msgspec.DecodeError):
        fetch_all(github, plan, Path(folder), [RECORD_FILE])
        return msgspec.json.decode(Path(folder, SWEEP_PLAN, RECORD_FILE).read_bytes(), type=CarryRecord)
    return CarryRecord()
