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
        best: list[Offer] = [_FIRST_TIME] * len(jobs)
        waiting = list(range(len(jobs)))
        for sweep, record in self._swept(since):
            asked = [n for n in waiting if not (record.fast_agentic and is_agentic(jobs[n].row))]
            for number, offer in zip(
                asked, sweep.offers([jobs[n] for n in asked], record.copies), strict=True
            ):
                so_far = best[number]
                if isinstance(offer, Carried) or offer.final:
                    best[number] = offer
                    waiting.remove(number)
                elif so_far is _FIRST_TIME or (
                    isinstance(so_far, NotCarried) and so_far.absent > offer.absent
                ):
                    best[number] = offer
            for number in waiting if record.forced else ():
                so_far = best[number]
                if isinstance(so_far, NotCarried):
                    forced = f"Run {sweep.run.id} was forced to measure everything, and has no result for it."
                    best[number] = NotCarried(forced if so_far.absent else so_far.reason, final=True)
            if record.forced or not waiting:
                break
        return best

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
