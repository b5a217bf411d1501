"""What the page shows, arranged for its template and its script."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import count
from sweepgate.plan.point import FamilyKey
from sweepgate.results.artifacts.thresholds import Thresholds
from sweepgate.results.changelog import ChangelogEntry
from sweepgate.results.database.records import RunInfo
from sweepgate.results.measurements import Measurement, Score
from sweepgate.results.pareto import front

_METRICS = {"total": "tput_per_gpu", "output": "output_tput_per_gpu"}


class ShownRun(NamedTuple):
    info: RunInfo
    unofficial: bool = False  # not ingested


@dataclass
class Page:
    names: NameSettings
    thresholds: Thresholds
    points: list[tuple[Measurement, ShownRun]] = field(default_factory=list)
    scores: list[tuple[Score, ShownRun]] = field(default_factory=list)
    changelog: list[tuple[ChangelogEntry, ShownRun]] = field(default_factory=list)

    def context(self) -> dict[str, Any]:
        used = {run for _, run in self.points} | {run for _, run in self.scores}
        runs = sorted(used, key=_recency, reverse=True)
        series = list(self._series({run: place for place, run in enumerate(runs)}))
        return {
            "summary": self._summary(runs),
            "runs": runs,
            "evals": sorted((self._eval(*scored) for scored in self.scores), key=_failures_first),
            "changelog": self.changelog,
            "data": {"series": series, "choices": self._choices(), "first_view": self._first_view()},
        }

    def _series(self, run_places: dict[ShownRun, int]) -> Iterator[dict[str, Any]]:
        """One for each family and sequence; an unofficial run has its own."""
        groups: dict[tuple[FamilyKey, str, bool], list[tuple[Measurement, ShownRun]]] = defaultdict(list)
        for item, run in self.points:
            groups[item.point.family, item.point.sequence, run.unofficial].append((item, run))
        hardware = sorted({family.hardware for family, _, _ in groups})
        for (family, sequence, unofficial), members in sorted(groups.items()):
            members.sort(key=lambda member: member[0].point)
            points = [_drawn(item, run_places[run]) for item, run in members]
            traits = {"sample": any(run.info.sample for _, run in members), "unofficial": unofficial}
            marks = ", ".join(name for name, holds in traits.items() if holds)
            yield family._asdict() | {
                "sequence": sequence,
                "unofficial": unofficial,
                "name": self._name(family) + (f" ({marks})" if marks else ""),
                "colour": hardware.index(family.hardware),
                "points": points,
                "fronts": {name: front([(p["interactivity"], p[name]) for p in points]) for name in _METRICS},
            }

    def _choices(self) -> list[dict[str, str]]:
        """The combinations that the filters offer. An eval shows under every sequence."""
        points = [item.point for item, _ in self.points]
        found = {(point.model_prefix, point.isl, point.sequence, point.precision) for point in points}
        found |= {(score.point.model_prefix, 0, "", score.point.precision) for score, _ in self.scores}
        return [
            {
                "model": model,
                "model_title": self.names.models.get(model) or model,
                "sequence": sequence,
                "precision": precision,
                "precision_title": self.names.precisions.get(precision) or precision,
            }
            for model, _, sequence, precision in sorted(found)
        ]

    def _first_view(self) -> dict[str, str]:
        """The fullest chart, of the unofficial run if there is one."""
        shown = [(item, run) for item, run in self.points if run.unofficial] or self.points
        charts = Counter((item.point.model_prefix, item.point.sequence) for item, _ in shown)
        return next(({"model": model, "sequence": name} for (model, name), _ in charts.most_common(1)), {})

    def _eval(self, score: Score, run: ShownRun) -> dict[str, Any]:
        point, verdict = score.point, score.verdict(self.thresholds)
        return {
            "model": point.model_prefix,
            "precision": point.precision,
            "name": self._name(point.family),
            "setup": point.setup,
            "task": point.task,
            "conc": point.conc,
            "score": verdict.score or 0,
            "threshold": verdict.minimum.value,
            "verdict": "pass" if verdict.passed else "fail",
            "run": run,
        }

    def _name(self, family: FamilyKey) -> str:
        names = self.names
        parts = (
            names.hardware.get(family.hardware) or family.hardware,
            names.frameworks.get(family.framework) or family.framework,
            names.precisions.get(family.precision) or family.precision,
        )
        return " · ".join(parts)

    def _summary(self, runs: list[ShownRun]) -> str:
        counts = f"{count(len(self.points), 'point')} and {count(len(self.scores), 'eval')}"
        dates = [run.info.date for run in runs if run.info.date]
        return f"{counts} from {count(len(runs), 'run')}" + (f", up to {max(dates)}" if dates else "")


def _drawn(item: Measurement, run: int) -> dict[str, Any]:
    return {name: item.metrics.get(metric) for name, metric in _METRICS.items()} | {
        "interactivity": item.interactivity,
        "ttft": item.metrics.get("median_ttft"),
        "key": item.point.key,
        "conc": item.point.conc,
        "setup": item.point.setup,
        "image": item.point.image,
        "run": run,
    }


def _recency(run: ShownRun) -> tuple[object, ...]:
    return run.unofficial, str(run.info.date), str(run.info.started_at), run.info.source_run


def _failures_first(shown: dict[str, Any]) -> tuple[object, ...]:
    return shown["verdict"], shown["task"], shown["name"], shown["setup"], shown["conc"]
