"""What a run measured: points under their published names, with numbers and provenance."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from sweepgate.plan.point import Point
from sweepgate.results.artifacts.metrics import Metrics
from sweepgate.results.artifacts.scores import EvalVerdict, judge_eval
from sweepgate.results.artifacts.thresholds import Thresholds
from sweepgate.results.holds import Requests

MeasurementId = tuple[Point, str, int]


class Measurement(NamedTuple):
    """One benchmark result."""

    point: Point
    metrics: Metrics
    job: str  # the name that its logs and traces share
    dataset: str
    runner: str = ""  # the machine if the row or its artifact names it, else the runner label
    variant: str = ""  # the names as written, which tell apart points whose published names are equal
    seconds: float | None = None  # of the benchmark itself
    requests: Requests = Requests()
    carried_from: dict[str, Any] | None = None  # the run, attempt and commit that really measured it
    comparable: bool = True  # false for a shortened or adapted agentic replay
    shares_place: bool = False  # its config has another recipe at the same place
    repeat: int = 0  # above 0 for a further row of the same point, which is kept but never published
    held: str = ""  # why it is not published
    released: str = ""  # why it was held, until an override released it

    @property
    def identity(self) -> MeasurementId:
        """What a stored run holds once."""
        return self.point, self.variant, self.repeat

    @property
    def throughput(self) -> float:
        """Input and output tokens per second per GPU."""
        return self.metrics["tput_per_gpu"]

    @property
    def interactivity(self) -> float | None:
        """Tokens per second that one user sees."""
        return self.metrics.get("median_intvty") or self.metrics.get("mean_intvty")

    @property
    def normalised(self) -> float | None:
        """Agentic interactivity with the wait for the first token counted. Nine in ten requests reach it."""
        return self.metrics.get("p90_e2e_norm_intvty")


class Score(NamedTuple):
    """One eval result."""

    point: Point
    metrics: Metrics
    job: str  # it tells apart evals whose metadata is the same, which omits offloading
    model_prefix: str  # as written, which is how thresholds name it
    shortfall: str = ""  # such as `5 of 1,319 samples`
    carried_from: dict[str, Any] | None = None

    @property
    def identity(self) -> tuple[Point, str]:
        return self.point.identity, self.job

    def verdict(self, thresholds: Thresholds) -> EvalVerdict:
        verdict = judge_eval(replace(self.point, model_prefix=self.model_prefix), self.metrics, thresholds)
        return verdict._replace(shortfall=self.shortfall or None)


def place_json(point: Point) -> dict[str, Any]:
    """How a task's JSON names a point."""
    place = {"sequence": point.sequence, "setup": point.setup, "conc": point.conc}
    return {"key": point.key or None, **point.family._asdict(), **place}
