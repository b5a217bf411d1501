"""What a run's rows come to: each under its published names and its config, and sound or held back."""

import datetime as dt
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.scalars import as_boolean, as_text, mapping_at
from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import NameSettings, ResultSettings
from sweepgate.core.wording import count, listing
from sweepgate.plan.point import FamilyKey, Kind, Point
from sweepgate.results.agentic.row import is_comparable
from sweepgate.results.artifacts.coverage import PlannedPoints
from sweepgate.results.artifacts.layout import job_of, machine_of
from sweepgate.results.artifacts.metrics import metrics_of
from sweepgate.results.artifacts.retries import Retries
from sweepgate.results.artifacts.row_checks import row_fault
from sweepgate.results.artifacts.rows import CARRIED_FIELD, RESULT_KEY_FIELD, ResultRow, size_in
from sweepgate.results.artifacts.scores import EvalVerdict
from sweepgate.results.changelog import RunChangelog
from sweepgate.results.config_keys import Owners, only_key, possible_keys
from sweepgate.results.holds import (
    NO_RAW_OUTPUT,
    Replayed,
    eval_concerns,
    families_named,
    hold_reason,
    planned_seconds_of,
    requests_of,
    row_hold,
    seconds_of,
    short_among_others,
)
from sweepgate.results.measurements import Measurement, MeasurementId, Score
from sweepgate.results.names import unknown_names, unmapped_names

_UNMAPPED_KINDS = ("models", "hardware", "precisions", "datasets")
_encode = msgspec.json.Encoder(order="sorted").encode


class _ReadRow(NamedTuple):
    """A benchmark row, less what would fill the memory."""

    measurement: Measurement
    at: Location
    keys: list[str]  # several if configs share the point
    hold: Finding | None
    has_planned_duration: bool
    label: str  # of its runner


class RunContents:
    """Takes a run's rows as they are checked. A faulty row is only counted, so it displaces no sound one.

    A name that the settings lack never costs a row: it stands for itself, and is reported.
    """

    def __init__(
        self, settings: Settings, planned: PlannedPoints, changelog: RunChangelog, with_metrics: bool
    ) -> None:
        self.measurements: dict[MeasurementId, Measurement] = {}  # held ones and repeats too
        self.scores: dict[tuple[Point, str], Score] = {}
        self.score_files: dict[tuple[Point, str], Path] = {}
        self.job_counts: dict[str, tuple[int, int]] = {}  # jobs that succeeded, and all jobs, by hardware
        self.planned_rows: dict[str, list[Point]] = defaultdict(list)  # as written, by config
        self.unplanned: set[str] = set()  # the configs, or patterns, that a row outside the plan may be of
        self.carried: list[ResultRow] = []  # rows that an earlier run measured
        self.has_samples = False  # rows that are made up, and say so
        self.measured_at: dt.datetime | None = None  # the latest time that a row states
        self.evals_only = changelog.evals_only
        self._names, self._limits = settings[NameSettings], settings[ResultSettings]
        self._planned, self._changelog, self._with_metrics = planned, changelog, with_metrics
        self._named_setup, self._possible_keys = cache(self._name), cache(self._keys_of_entries)
        self._read: dict[Point, _ReadRow] = {}  # by the point as written
        self._holds: list[Finding] = []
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
            self._read[row.point] = self._benchmark(row)

    def settle_benchmarks(
        self, job_files: dict[Point, str], folder: Path, disputed: dict[Point, Finding], retries: Retries
    ) -> None:
        """Once all are in, each gets its job. `disputed` points are held for what other files show."""
        others: dict[Point, list[ResultRow]] = defaultdict(list)
        for row, _ in retries.replaced:
            others[row.point].append(row)
        for point, rows in retries.undecided.items():
            others[point] += rows
        root = "" if folder == Path() else f"{folder}/"
        short = dict(short_among_others(list(self._replays()), self._limits))
        for written, read in self._read.items():
            if hold := read.hold or short.get(written):
                self._holds.append(hold)
            if hold := hold or disputed.get(written):
                read = read._replace(hold=hold)
            self._keep(read, job_files.get(written), root, 0)
            further = [row for row in others.get(written, ()) if row.at != read.at and not row_fault(row)]
            for number, row in enumerate(further, 1):
                self._keep(self._benchmark(row)._replace(hold=None), row.at.path, root, number)
            for key in read.keys:
                if any(point.key == key for point in self._planned.of(written)):
                    self.planned_rows[key].append(written)
                elif self._planned:
                    self.unplanned |= self.owners(replace(read.measurement.point, key=key))
        self._read.clear()

    def add_eval(self, row: ResultRow, verdict: EvalVerdict, fault: Finding | None) -> None:
        """A score below its threshold is a result all the same, and it holds back its config's points."""
        self._note(row)
        point, owners = self._evaluated(row)
        if not verdict.passed:
            self._hold_config(point, owners, f"eval-score: `{point.task}` failed. {verdict.faults[0]}")
        if fault or verdict.score is None:
            self._skipped["invalid row"].add(row.point)
            return
        # What follows the concurrency in an artifact's name is the machine, which a rerun changes.
        artifact = PurePath(as_text(row.data.get("source"))).parent.name
        job = artifact.rpartition("_conc")[0]
        score = Score(
            point, metrics_of(row), job, row.point.model_prefix, verdict.shortfall or "", _carried_from(row)
        )
        if score.identity in self.scores:
            score = score._replace(job=artifact)
        if score.identity in self.scores:
            self._replaced.append(row.point)
        self.scores[score.identity], self.score_files[score.identity] = score, Path(row.at.path)

    def add_unscored_eval(self, row: ResultRow) -> None:
        reason = f"eval-artifact: The eval at concurrency {row.point.conc} gave no score."
        self._hold_config(*self._evaluated(row), reason)

    def add_missing_eval(self, planned: Point) -> None:
        """One that crashed or never started. It is a fault only of the points that it was to vouch for."""
        point = planned.named(self._names)
        owners = frozenset([point.key]) if point.key else self._possible_keys(point.family, evals=True)
        message = f"A planned eval at concurrency {point.conc} gave no score. The point is {planned}."
        fault = error("eval-artifact", message, fix="Run the eval job again.")
        if self._hold_config(point, owners, hold_reason(fault)):
            self._holds.append(fault)

    def add_unidentified_eval(self, artifact: str) -> None:
        families = families_named(artifact, {item.point.family for item in self.measurements.values()})
        reason = f"eval-artifact: `{artifact}` does not say what it measured, and gave no score."
        self._hold(lambda point: point.family in families, reason)

    def add_job_counts(self, counts: Iterable[tuple[str, int, int]]) -> None:
        """Clusters of one hardware add up. An unknown one that ran no job is of no interest."""
        if self.evals_only:
            return
        for label, succeeded, total in counts:
            hardware = self._names.hardware_of(label)
            if not self._names.hardware.get(hardware):
                if not total:
                    continue
                self._unmapped["hardware"].add(label)
            before = self.job_counts.get(hardware, (0, 0))
            self.job_counts[hardware] = before[0] + succeeded, before[1] + total

    def owners(self, point: Point) -> Owners:
        return frozenset([point.key]) if point.key else self._possible_keys(point.family, evals=False)

    @property
    def had_failed_jobs(self) -> bool:
        return any(succeeded < total for succeeded, total in self.job_counts.values())

    @property
    def skipped(self) -> dict[str, int]:
        return {reason: len(points) for reason, points in self._skipped.items()}

    @property
    def unmapped(self) -> dict[str, list[str]]:
        """InferenceX's four kinds are always there."""
        return {kind: sorted(self._unmapped.get(kind, ())) for kind in (*_UNMAPPED_KINDS, *self._unmapped)}

    @property
    def local_id(self) -> str:
        """A name for a run that has none. The same rows give the same name, wherever they lie."""
        return "local-" + hashlib.sha256(b"".join(sorted(self._digests))).hexdigest()[:12]

    def findings(self) -> Iterator[Finding]:
        """Its part of the verdict on the run."""
        yield from self._holds
        if len(datasets := {item.dataset for item in self.measurements.values()} - {""}) > 1:
            message = f"The run's agentic rows replay different datasets: {listing(sorted(datasets))}."
            yield error("run-metadata", message, fix="Sweep each dataset in a pull request of its own.")
        if self._replaced:
            replacing = count(len(self._replaced), "eval")
            message = f"{replacing} replaced another of the same point, the first being {self._replaced[0]}."
            yield warning("skipped-rows", message, fix="Give each eval an artifact of its own.")
        if self._benchmarks_left_out:
            yield warning("skipped-rows", "Every changelog entry is evals-only, so benchmarks are left out.")
        for kind, values in self.unmapped.items():
            if values:
                yield unknown_names(kind, values, self._names)

    def remarks(self) -> Iterator[Finding]:
        """What a task that uses the measurements has to add to the verdict."""
        for reason, rows in self.skipped.items():
            yield warning("skipped-rows", f"Skipped {count(rows, 'row')} ({reason}).")
        names: set[str] = set().union(*(item.metrics for item in self.measurements.values()))
        if unknown := [n for n in sorted(names) if not any(fnmatchcase(n, k) for k in self._names.metrics)]:
            yield unknown_names("metrics", unknown, self._names)

    def _benchmark(self, row: ResultRow) -> _ReadRow:
        point, written, planned = self._named(row), row.point, self._planned.of(row.point)
        keys = self._keys(row, point, planned)
        at_place = self._planned.at_place_of(written)
        recipes = {other.recipe_fingerprint for other in at_place if other.key in keys} if at_place else ()
        measurement = Measurement(
            point,
            metrics_of(row) if self._with_metrics else {},
            "",
            self._dataset(row),
            runner=as_text(row.data.get("runner")),
            variant=_variant(written),
            seconds=seconds_of(row),
            requests=requests_of(row),
            carried_from=_carried_from(row),
            comparable=is_comparable(row.data),
            shares_place=len(recipes) > 1,
        )
        seconds = min(other.duration for other in planned) if planned else None
        hold = row_hold(row, self._limits, seconds)
        return _ReadRow(measurement, row.at, keys, hold, bool(planned_seconds_of(row, seconds)), written.hw)

    def _evaluated(self, row: ResultRow) -> tuple[Point, Owners]:
        point = self._named(row)
        planned = frozenset(planned.key for planned in self._planned.of(row.point)) - {""}
        owners = planned or self._possible_keys(point.family, evals=True)
        return replace(point, key=as_text(row.data.get(RESULT_KEY_FIELD)) or only_key(owners)), owners

    def _keys(self, row: ResultRow, named: Point, planned: list[Point]) -> list[str]:
        """By the row's own word, else the plan, else the changelog. A shared point is each config's."""
        stated = as_text(row.data.get(RESULT_KEY_FIELD))
        if not (planned and (keys := sorted({point.key for point in planned} - {""}))):
            return [stated or only_key(self.owners(named))]
        shared = len({replace(point, key="") for point in planned}) == 1
        if (shared or len(keys) == 1) and stated in ("", *keys):
            return keys
        return [stated]

    def _keys_of_entries(self, family: FamilyKey, *, evals: bool) -> Owners:
        return possible_keys(family, self._changelog.named if evals else self._changelog.swept, self._names)

    def _replays(self) -> Iterator[Replayed]:
        for written, read in self._read.items():
            point, seconds = read.measurement.point, read.measurement.seconds
            if point.kind is Kind.AGENTIC and seconds is not None and read.measurement.comparable:
                config = read.keys[0] or point.family
                yield Replayed(written, seconds, read.at, config, read.has_planned_duration)

    def _keep(self, read: _ReadRow, file: str | None, root: str, repeat: int) -> None:
        job = job_of(file.removeprefix(root).partition("/")[0]) if file else ""
        runner = read.measurement.runner or machine_of(job) or read.label
        held = hold_reason(read.hold).replace(root, "").replace("\0", "") if read.hold else ""
        for key in read.keys:
            point = replace(read.measurement.point, key=key) if key else read.measurement.point
            measurement = read.measurement._replace(
                point=point, job=job, runner=runner, held=held, repeat=repeat
            )
            while measurement.identity in self.measurements:  # one point, spelt in two ways
                measurement = measurement._replace(repeat=measurement.repeat + 1)
            self.measurements[measurement.identity] = measurement

    def _hold_config(self, evaluated: Point, owners: Owners, reason: str) -> bool:
        return self._hold(lambda point: eval_concerns(evaluated, owners, point, self.owners(point)), reason)

    def _hold(self, concerns: Callable[[Point], bool], reason: str) -> bool:
        """Whether it concerns any point."""
        concerned = {identity: item for identity, item in self.measurements.items() if concerns(item.point)}
        for identity, item in concerned.items():
            if not item.held or item.held.startswith(NO_RAW_OUTPUT):
                self.measurements[identity] = item._replace(held=reason)
        return bool(concerned)

    def _note(self, row: ResultRow) -> None:
        if row.data.get(CARRIED_FIELD) is not None:
            self.carried.append(row)
        if "sample" in row.data and as_boolean(row.data["sample"]):
            self.has_samples = True
        if moment := row.measured_at:
            self.measured_at = max(moment, self.measured_at or moment)
        if self._with_metrics:
            # An eval's `source` depends on where the folder lies.
            fields = row.data | {"source": None, "isl": row.point.isl, "osl": row.point.osl}
            self._digests.add(hashlib.blake2b(_encode(fields), digest_size=16).digest())

    def _named(self, row: ResultRow) -> Point:
        written, data = row.point, row.data
        prefill = size_in(data, "num_prefill_gpu", 0) or size_in(data, "num_aggregate_gpu", 0)
        setup = self._named_setup(
            replace(written, conc=0, checkpoint=as_text(data.get("model"))),
            (prefill, size_in(data, "num_decode_gpu", 0)),
            "disagg" in data or written.kind is Kind.EVAL,
        )
        return replace(setup, conc=written.conc)

    def _name(self, written: Point, gpus: tuple[int, ...], states_disagg: bool) -> Point:
        names = self._names
        workers = tuple(replace(w, counted_gpus=n) for w, n in zip(written.workers, gpus, strict=False))
        point = replace(written, workers=workers).named(names)
        for kind, name in unmapped_names(written, names).items():
            self._unmapped[kind].add(name)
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


def _variant(written: Point) -> str:
    names = (written.model_prefix, written.hw, written.framework, written.precision, written.checkpoint)
    return " ".join([*names, written.kv_offloading])


def _carried_from(row: ResultRow) -> dict[str, Any] | None:
    return dict(mapping_at(row.data, CARRIED_FIELD)) or None
