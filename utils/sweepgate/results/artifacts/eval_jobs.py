"""One eval job's artifact: its `meta_env.json` and lm-eval's result files, as rows of the eval aggregate."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.scalars import as_whole, mapping_at
from sweepgate.core.wording import listing
from sweepgate.plan.point import Point
from sweepgate.results.artifacts.eval_result import job_fields, model_name, task_fields
from sweepgate.results.artifacts.json_files import read_object
from sweepgate.results.artifacts.layout import EVAL_METADATA_FILE
from sweepgate.results.artifacts.row_checks import unusable_fields
from sweepgate.results.artifacts.rows import ResultRow, eval_row, size_in

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?")
_CONC_ENDING = re.compile(r"_conc(\d{1,9})(?:_\d+)?\.json$")
_UNSTATED = dict.fromkeys(("infmax_model_prefix", "framework", "precision", "spec_decoding"), "unknown")


def is_result(data: Mapping[str, Any]) -> bool:
    return "lm_eval_version" in data


def shortfall(result: Mapping[str, Any], task: str) -> str | None:
    """Such as `5 of 1,319 samples`, if the task was run on only a part of its data."""
    samples = mapping_at(result, "n-samples", task)
    used, available = size_in(samples, "effective", -1), size_in(samples, "original", 0)
    return f"{used:,} of {available:,} samples" if 0 <= used < available else None


class Scored(NamedTuple):
    row: ResultRow
    shortfall: str | None = None  # such as `5 of 1,319 samples`


@dataclass
class EvalJob:
    folder: Path
    metadata: dict[str, Any]
    results: list[Scored] = field(default_factory=list)  # the newest for each concurrency and task
    faults: list[Finding] = field(default_factory=list)  # result files that gave no row

    @property
    def at(self) -> Location:
        return Location(str(self.folder / EVAL_METADATA_FILE))

    @property
    def batched(self) -> bool:
        return isinstance(self.metadata.get("eval_concs"), list)

    def concs(self, key: str) -> list[int]:
        """One of the metadata's lists. A job that is not batched has its one concurrency."""
        if not self.batched:
            return [] if key == "failed_eval_concs" else [size_in(self.metadata, "conc", 0)]
        listed = self.metadata.get(key, self.metadata["eval_concs"] if key == "completed_eval_concs" else [])
        return [as_whole(item) or 0 for item in listed] if isinstance(listed, list) else []

    def point(self, conc: int) -> Point:
        """What the job set out to measure at one concurrency, for no task in particular."""
        return eval_row(job_fields(self.metadata, conc, "") | {"source": str(self.folder)}, self.at).point


def read_eval_job(folder: Path) -> EvalJob:
    """Raises `BadFile` if the metadata does not say what was measured."""
    metadata = folder / EVAL_METADATA_FILE
    if not metadata.exists():
        message = f"The artifact has no {EVAL_METADATA_FILE}, so nothing says what was measured."
        raise BadFile(message, Location(str(folder)), fix="Run the eval job again.", rule="eval-artifact")
    job = EvalJob(folder, _UNSTATED | read_object(str(metadata)))
    conc = max(job.concs("eval_concs"), default=0)
    stated = eval_row({"tp": 1, "prefill_tp": 1, **job.metadata, "conc": conc, "task": "any"}, job.at)
    if unusable := unusable_fields(stated):
        message = f"The metadata has no usable {listing(f'`{name}`' for name in unusable)}."
        raise BadFile(message, job.at, fix="Run the eval job again.", rule="eval-artifact")
    newest: dict[Point, Scored] = {}
    for file in sorted(folder.glob("[!.]*.json"), key=_age):
        try:
            newest |= {scored.row.point: scored for scored in _results_in(file, job)}
        except BadFile as fault:
            # Jobs also leave predictions and trajectories here.
            job.faults += fault.findings if file.name.startswith("results") else []
    job.results = list(newest.values())
    return job


def timestamp(path: str) -> str:
    """The time in a result file's name, as text that sorts; empty if there is none."""
    found = _TIMESTAMP.search(Path(path).name)
    return found[0] if found else ""


def conc_in_name(path: str) -> int | None:
    found = _CONC_ENDING.search(path)
    return int(found[1]) if found else None


def _age(file: Path) -> tuple[str, float, str]:
    # Downloading resets modification times, so they only settle names that hold no time.
    written = timestamp(file.name)
    return written, 0 if written else file.lstat().st_mtime, file.name


def _results_in(file: Path, job: EvalJob) -> Iterator[Scored]:
    conc = conc_in_name(file.name) if job.batched else job.concs("eval_concs")[0]
    if file.name == EVAL_METADATA_FILE or conc is None or conc not in job.concs("completed_eval_concs"):
        return
    result, at = read_object(str(file)), Location(str(file))
    tasks = mapping_at(result, "results")
    if not tasks and is_result(result):
        raise BadFile.of([error("eval-artifact", "The file holds no task under `results`.", at)])
    for task in tasks if is_result(result) else []:
        fields = job_fields(job.metadata, conc, model_name(result, task))
        fields |= task_fields(result, task, str(file))
        yield Scored(eval_row(fields, at), shortfall(result, task))
