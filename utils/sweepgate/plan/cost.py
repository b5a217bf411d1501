"""What jobs cost in GPU hours: by how long they took before, or else by an estimate."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import MatrixSettings, NameSettings
from sweepgate.core.wording import count
from sweepgate.plan.point import Point
from sweepgate.plan.rows import Job, Row, is_agentic, is_eval, measured_concurrencies

KnownSeconds = Mapping[Point, float]  # how long a whole job took, by the named place of each of its points


class Cost(NamedTuple):
    hours: float = 0.0
    estimated_jobs: int = 0  # those whose duration is not known

    @property
    def figure(self) -> str:
        """For a table. `~` marks an estimate."""
        digits = 0 if self.hours >= 100 or not self.hours else 1 if self.hours >= 1 else 2
        return f"{'~' if self.estimated_jobs else ''}{self.hours:,.{digits}f}"

    def __str__(self) -> str:
        return f"{self.figure} GPU hours"


NOTHING = Cost()


def total(costs: Iterable[Cost]) -> Cost:
    costs = list(costs)
    return Cost(sum(cost.hours for cost in costs), sum(cost.estimated_jobs for cost in costs))


def cost_fields(run: Cost, reused: Cost = NOTHING) -> dict[str, object]:
    hours = {"run": round(run.hours, 3), "reused": round(reused.hours, 3)}
    return {"gpu_hours": hours | {"estimated": bool(run.estimated_jobs or reused.estimated_jobs)}}


class Meter:
    """The GPUs and GPU hours of jobs. Only a resolved job knows its GPUs, so the count is passed in."""

    def __init__(self, revision: Revision, gpus: Callable[[Job], int], known: KnownSeconds | None) -> None:
        self._revision, self._count_gpus, self._known = revision, gpus, known or {}
        self._gpus: dict[int, tuple[Job, int]] = {}  # the job is kept so that its id stays taken
        self._costs: dict[int, Cost] = {}

    def gpus(self, job: Job) -> int:
        if id(job) not in self._gpus:
            self._gpus[id(job)] = job, self._count_gpus(job)
        return self._gpus[id(job)][1]

    def cost(self, job: Job, seconds: float | None = None) -> Cost:
        """`seconds` is how long this very job took, if it has run."""
        seconds = seconds or self._known_seconds(job)
        return Cost(self.gpus(job) * seconds / 3600) if seconds else self.estimate(job.row, self.gpus(job))

    def estimate(self, row: Row, gpus: int) -> Cost:
        return Cost(gpus * self._estimated_seconds(row) / 3600, 1)

    def total(self, jobs: Iterable[Job]) -> Cost:
        return total(map(self._usual_cost, jobs))

    def basis(self, cost: Cost) -> str:
        """Where the figure comes from."""
        if not cost.estimated_jobs:
            return "The GPU hours are by how long each job took before."
        usual = load_settings(self._revision)[MatrixSettings].estimated_minutes
        return (
            f"~ marks an estimate, for {count(cost.estimated_jobs, 'job')} with no known duration: "
            f"{usual.start_up:g} min to start, plus {usual.point:g} a point, {usual.eval:g} an eval, "
            "or a replay's length."
        )

    def _usual_cost(self, job: Job) -> Cost:
        """Each job is in several totals."""
        if id(job) not in self._costs:
            self._costs[id(job)] = self.cost(job)
        return self._costs[id(job)]

    def _known_seconds(self, job: Job) -> float | None:
        if not self._known:
            return None
        names = load_settings(self._revision)[NameSettings]
        seconds = [self._known.get(point.named(names).place, 0) for point in job.points]
        return max(seconds) if seconds and all(seconds) else None

    def _estimated_seconds(self, row: Row) -> float:
        usual = load_settings(self._revision)[MatrixSettings].estimated_minutes
        if is_eval(row):
            each = usual.eval * 60
        else:
            each = float(row.get("duration") or 0) if is_agentic(row) else usual.point * 60
        return usual.start_up * 60 + each * len(measured_concurrencies(row))
