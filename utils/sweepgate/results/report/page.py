"""What the page shows, arranged for its template and its script."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import count
from sweepgate.results.artifacts.thresholds import Thresholds
from sweepgate.results.database.records import ChangelogEntry, Measurement, RunInfo, Score, StoredConfig
from sweepgate.results.pareto import front

_METRICS = {"total": "tput_per_gpu", "output": "output_tput_per_gpu"}


class ShownRun(NamedTuple):
    info: RunInfo
    unofficial: bool = False  # not ingested


class _SeriesKey(NamedTuple):
    model: str
    sequence: str
    hardware: str
    framework: str
    precision: str
    unofficial: bool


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
        groups: dict[_SeriesKey, list[tuple[Measurement, ShownRun]]] = defaultdict(list)
        for point, run in self.points:
            config = point.config
            names = config.hardware, config.framework, config.precision
            groups[_SeriesKey(config.model, point.sequence, *names, run.unofficial)].append((point, run))
        hardware = sorted({key.hardware for key in groups})
        for key, members in sorted(groups.items()):
            members.sort(key=lambda member: member[0].key)
            points = [_drawn(point, run_places[run]) for point, run in members]
            marks = ["sample"] * any(run.info.sample for _, run in members) + ["unofficial"] * key.unofficial
            yield key._asdict() | {
                "name": self._name(members[0][0].config) + (f" ({', '.join(marks)})" if marks else ""),
                "colour": hardware.index(key.hardware),
                "points": points,
                "fronts": {name: front([(p["interactivity"], p[name]) for p in points]) for name in _METRICS},
            }

    def _choices(self) -> list[dict[str, str]]:
        """The combinations that the filters offer. An eval shows under every sequence."""
        found = {
            (point.config.model, point.isl, point.sequence, point.config.precision)
            for point, _ in self.points
        }
        found |= {(score.config.model, 0, "", score.config.precision) for score, _ in self.scores}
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
        points = [point for point, run in self.points if run.unofficial] or [
            point for point, _ in self.points
        ]
        charts = Counter((point.config.model, point.sequence) for point in points)
        return next(({"model": model, "sequence": name} for (model, name), _ in charts.most_common(1)), {})

    def _eval(self, score: Score, run: ShownRun) -> dict[str, Any]:
        config, lowest = score.config, min(score.values)
        threshold = self.thresholds.minimum(score.model_prefix, score.task).value
        return {
            "model": config.model,
            "precision": config.precision,
            "name": self._name(config),
            "setup": config.setup,
            "task": score.task,
            "conc": score.conc,
            "score": lowest,
            "threshold": threshold,
            "verdict": "pass" if lowest >= threshold else "fail",
            "run": run,
        }

    def _name(self, config: StoredConfig) -> str:
        names = self.names
        parts = (
            names.hardware.get(config.hardware) or config.hardware,
            names.frameworks.get(config.framework) or config.framework,
            names.precisions.get(config.precision) or config.precision,
        )
        return " · ".join(parts)

    def _summary(self, runs: list[ShownRun]) -> str:
        counts = f"{count(len(self.points), 'point')} and {count(len(self.scores), 'eval')}"
        dates = [run.info.date for run in runs if run.info.date]
        return f"{counts} from {count(len(runs), 'run')}" + (f", up to {max(dates)}" if dates else "")


def _drawn(point: Measurement, run: int) -> dict[str, Any]:
    return {name: point.metrics.get(metric) for name, metric in _METRICS.items()} | {
        "interactivity": point.interactivity,
        "ttft": point.metrics.get("median_ttft"),
        "conc": point.conc,
        "setup": point.setup,
        "image": point.image,
        "run": run,
    }


def _recency(run: ShownRun) -> tuple[object, ...]:
    return run.unofficial, str(run.info.date), str(run.info.started_at), run.info.source_run


def _failures_first(shown: dict[str, Any]) -> tuple[object, ...]:
    return shown["verdict"], shown["task"], shown["name"], shown["setup"], shown["conc"]
