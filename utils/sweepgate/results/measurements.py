"""What a run's sound rows come to: points under their published names, with numbers and provenance."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePath
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.scalars import as_boolean, as_text
from sweepgate.core.settings import SETTINGS_PATH
from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import count, listing
from sweepgate.plan.point import Kind, Point
from sweepgate.results.artifacts.coverage import PlannedKeys
from sweepgate.results.artifacts.layout import job_of
from sweepgate.results.artifacts.metrics import Metrics, metrics_of
from sweepgate.results.artifacts.rows import KEY_FIELD, ResultRow, size_in
from sweepgate.results.artifacts.scores import EvalVerdict, judge_eval
from sweepgate.results.artifacts.thresholds import Thresholds

_UNMAPPED_KINDS = ("models", "hardware", "precisions", "datasets")
_encode = msgspec.json.Encoder(order="sorted").encode


class Measurement(NamedTuple):
    """One benchmark result."""

    point: Point
    metrics: Metrics
    job: str  # the name that its logs and traces share
    dataset: str

    @property
    def identity(self) -> Point:
        return self.point.identity

    @property
    def throughput(self) -> float:
        """Input and output tokens per second per GPU."""
        return self.metrics["tput_per_gpu"]

    @property
    def interactivity(self) -> float | None:
        """Tokens per second that one user sees."""
        return self.metrics.get("median_intvty") or self.metrics.get("mean_intvty")


class Score(NamedTuple):
    """One eval result."""

    point: Point
    metrics: Metrics
    job: str  # it tells apart evals whose metadata is the same, which omits offloading
    model_prefix: str  # as written, which is how thresholds name it

    @property
    def identity(self) -> tuple[Point, str]:
        return self.point.identity, self.job

    def verdict(self, thresholds: Thresholds) -> EvalVerdict:
        return judge_eval(replace(self.point, model_prefix=self.model_prefix), self.metrics, thresholds)


class RunContents:
    """Takes a run's rows as they are checked. A faulty row is only counted, so it displaces no sound one.

    A name that the settings lack never costs a row: it stands for itself, and is reported.
    """

    def __init__(self, names: NameSettings, keys: PlannedKeys, evals_only: bool, with_metrics: bool) -> None:
        self.measurements: dict[Point, Measurement] = {}  # both by identity
        self.scores: dict[tuple[Point, str], Score] = {}
        self.score_files: dict[tuple[Point, str], Path] = {}
        self.job_counts: dict[str, tuple[int, int]] = {}  # jobs that succeeded, and all jobs, by hardware
        self.has_samples = False  # rows that are made up, and say so
        self.evals_only = evals_only
        self._names, self._keys, self._with_metrics = names, keys, with_metrics
        self._named_setup = cache(self._name)
        self._by_written_point: dict[Point, Measurement] = {}
        self._skipped: dict[str, set[Point]] = defaultdict(set)
        self._unmapped: dict[str, set[str]] = defaultdict(set)
        self._replaced: list[Point] = []
        self._digests: set[bytes] = set()
        self._benchmarks_left_out = False

    def add_benchmark(self, row: ResultRow, fault: Finding | None) -> None:
        if self.evals_only:
            self._benchmarks_left_out = True
            return
        self._note(row)
        if fault:
            self._skipped["failed job" if row.failure else "invalid row"].add(row.point)
        else:
            metrics = metrics_of(row) if self._with_metrics else {}
            self._by_written_point[row.point] = Measurement(self._point(row), metrics, "", self._dataset(row))

    def settle_benchmarks(self, job_files: dict[Point, str], folder: Path) -> None:
        """Once all are in, each gets its job. Rows that name one point in two ways count as one."""
        root = "" if folder == Path() else f"{folder}/"
        for written, measurement in self._by_written_point.items():
            if file := job_files.get(written):
                measurement = measurement._replace(job=job_of(file.removeprefix(root).partition("/")[0]))
            if (identity := measurement.identity) in self.measurements:
                self._replaced.append(written)
            self.measurements[identity] = measurement
        self._by_written_point.clear()

    def add_eval(self, row: ResultRow, verdict: EvalVerdict, fault: Finding | None) -> None:
        """A score below its threshold is a result all the same."""
        self._note(row)
        if fault or verdict.score is None:
            self._skipped["invalid row"].add(row.point)
            return
        # What follows the concurrency in an artifact's name is the machine, which a rerun changes.
        job = PurePath(as_text(row.data.get("source"))).parent.name.rpartition("_conc")[0]
        score = Score(self._point(row), metrics_of(row), job, row.point.model_prefix)
        if score.identity in self.scores:
            self._replaced.append(row.point)
        self.scores[score.identity], self.score_files[score.identity] = score, Path(row.at.path)

    def add_job_counts(self, counts: Iterable[tuple[str, int, int]]) -> None:
        """Clusters of one hardware add up. An unknown one that ran no job is of no interest."""
        for label, succeeded, total in () if self.evals_only else counts:
            hardware = self._names.hardware_of(label)
            if not self._names.hardware.get(hardware):
                if not total:
                    continue
                self._unmapped["hardware"].add(label)
            before = self.job_counts.get(hardware, (0, 0))
            self.job_counts[hardware] = before[0] + succeeded, before[1] + total

    @property
    def skipped(self) -> dict[str, int]:
        return {reason: len(points) for reason, points in self._skipped.items()}

    @property
    def unmapped(self) -> dict[str, list[str]]:
        return {kind: sorted(self._unmapped[kind]) for kind in _UNMAPPED_KINDS}

    @property
    def local_id(self) -> str:
        """A name for a run that has none. The same rows give the same name, wherever they lie."""
        return "local-" + hashlib.sha256(b"".join(sorted(self._digests))).hexdigest()[:12]

    def findings(self) -> Iterator[Finding]:
        """Its part of the verdict on the run."""
        if len(datasets := {item.dataset for item in self.measurements.values()} - {""}) > 1:
            message = f"The run's agentic rows replay different datasets: {listing(sorted(datasets))}."
            yield error("run-metadata", message, fix="Sweep each dataset in a pull request of its own.")
        if self._replaced:
            replacing = count(len(self._replaced), "row")
            message = f"{replacing} replaced another of the same point, the first being {self._replaced[0]}."
            fix = "Rows that differ only in image or runner label count as one."
            yield warning("skipped-rows", message, fix=fix)
        if self._benchmarks_left_out:
            yield warning("skipped-rows", "Every changelog entry is evals-only, so benchmarks are left out.")
        yield from (_unknown(kind, values) for kind, values in self.unmapped.items() if values)

    def remarks(self) -> Iterator[Finding]:
        """What a task that uses the measurements has to add to the verdict."""
        for reason, rows in self.skipped.items():
            yield warning("skipped-rows", f"Skipped {count(rows, 'row')} ({reason}).")
        names: set[str] = set().union(*(item.metrics for item in self.measurements.values()))
        if unknown := [n for n in sorted(names) if not any(fnmatchcase(n, k) for k in self._names.metrics)]:
            yield _unknown("metrics", unknown)

    def _note(self, row: ResultRow) -> None:
        if "sample" in row.data and as_boolean(row.data["sample"]):
            self.has_samples = True
        if self._with_metrics:
            # An eval's `source` depends on where the folder lies.
            fields = row.data | {"source": None, "isl": row.point.isl, "osl": row.point.osl}
            self._digests.add(hashlib.blake2b(_encode(fields), digest_size=16).digest())

    def _point(self, row: ResultRow) -> Point:
        written, data = row.point, row.data
        setup = self._named_setup(
            replace(written, conc=0, checkpoint=as_text(data.get("model"))),
            (size_in(data, "num_prefill_gpu", 0), size_in(data, "num_decode_gpu", 0)),
            "disagg" in data or written.kind is Kind.EVAL,
        )
        return replace(setup, conc=written.conc, key=as_text(data.get(KEY_FIELD)) or self._keys.of(written))

    def _name(self, written: Point, gpus: tuple[int, ...], states_disagg: bool) -> Point:
        names = self._names
        workers = tuple(replace(w, counted_gpus=n) for w, n in zip(written.workers, gpus, strict=False))
        point = replace(written, workers=workers).named(names)
        if not names.models.get(point.model_prefix):
            self._unmapped["models"].add(point.model_prefix)
        if not names.hardware.get(point.hw):
            self._unmapped["hardware"].add(written.hw)
        if not names.precisions.get(point.precision):
            self._unmapped["precisions"].add(point.precision)
        if not states_disagg and point.framework.startswith(names.disaggregated_prefixes):
            return replace(point, disagg=True)
        return point

    def _dataset(self, row: ResultRow) -> str:
        dataset = row.data.get("dataset")
        if not isinstance(dataset, dict) or dataset.get("source_type") != "public_dataset":
            return ""
        name = as_text(dataset.get("hf_dataset_name")).rpartition("/")[2].lower()
        if name and not any(fnmatchcase(name, pattern) for pattern in self._names.datasets):
            self._unmapped["datasets"].add(name)
        return name


def _unknown(kind: str, values: list[str]) -> Finding:
    names = listing(f"`{value}`" for value in values)
    message = f"The settings do not know these {kind}, so they are stored under their own names: {names}."
    return warning("unmapped-name", message, fix=f"Add them to `names.{kind}` in {SETTINGS_PATH}.")
