"""One eval job's artifact: its `meta_env.json` and lm-eval's result files, as rows of the eval aggregate."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.wording import listing
from sweepgate.results.artifacts.json_files import read_object
from sweepgate.results.artifacts.layout import EVAL_METADATA_FILE
from sweepgate.results.artifacts.row_checks import unusable_fields
from sweepgate.results.artifacts.rows import ROLES, Point, ResultRow, eval_row
from sweepgate.results.artifacts.values import as_flag, as_text, as_whole, mapping_at

_STRICT_FILTERS = ("strict", "resolved")
_FLEXIBLE_FILTERS = ("flex", "extract")
_Score = tuple[Any, Any]  # a value and its standard error, as written
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?")
_CONC_ENDING = re.compile(r"_conc(\d{1,9})(?:_\d+)?\.json$")
_UNSTATED = dict.fromkeys(("infmax_model_prefix", "framework", "precision", "spec_decoding"), "unknown")
_RARE_SIZES = [role + size for role in ("", *ROLES) for size in ("pp", "dcp_size", "pcp_size")]


def is_result(data: Mapping[str, Any]) -> bool:
    return "lm_eval_version" in data


def task_fields(result: Mapping[str, Any], task: str, source: str) -> dict[str, Any]:
    """A task's part of an eval row."""
    scores = dict(_scores(mapping_at(result, "results", task), mapping_at(result, "configs", task)))
    strict, flexible = (scores.get(name, (None, None)) for name in ("em_strict", "em_flexible"))
    # A strict score that is null stays the score: a flexible one must not hide the fault.
    name = next((name for name in ("em_strict", "accuracy", *scores) if name in scores), None)
    score, standard_error = scores[name] if name else (None, None)
    return {
        "task": task,
        "em_strict": strict[0],
        "em_strict_se": strict[1],
        "em_flexible": flexible[0],
        "em_flexible_se": flexible[1],
        "n_eff": mapping_at(result, "n-samples", task).get("effective"),
        "source": source,
        "score": score,
        "score_name": name,
        "score_se": standard_error,
    }


def model_name(result: Mapping[str, Any], task: str) -> str:
    return as_text(result.get("model_name") or mapping_at(result, "configs", task, "metadata").get("model"))


def shortfall(result: Mapping[str, Any], task: str) -> str | None:
    """Such as `5 of 1,319 samples`, if the task was run on only a part of its data."""
    samples = mapping_at(result, "n-samples", task)
    used, available = as_whole(samples.get("effective"), -1), as_whole(samples.get("original"))
    return f"{used:,} of {available:,} samples" if 0 <= used < available else None


def declared_metrics(result: Mapping[str, Any], task: str) -> list[str]:
    """The keys that the task's own configuration promises, such as `exact_match,strict-match`."""
    config = mapping_at(result, "configs", task)
    return [f"{_metric(config)},{name}" for name in _listed(config, "filter_list", "name")]


def _scores(values: Mapping[str, Any], config: Mapping[str, Any]) -> Iterator[tuple[str, _Score]]:
    metric = _metric(config)
    filters = _listed(config, "filter_list", "name")
    if not filters and ("acc" in values or metric in values):
        name, key = ("accuracy", "acc") if "acc" in values else ("em_strict", metric)
        yield name, (values[key], values.get(f"{key}_stderr"))
        return
    if not config and "acc,none" in values:
        metric = "acc"
    for name in filters or [key.partition(",")[2] for key in values if key.startswith(f"{metric},")]:
        score = values.get(f"{metric},{name}"), values.get(f"{metric}_stderr,{name}")
        if any(word in name for word in _STRICT_FILTERS):
            yield "em_strict", score
        elif any(word in name for word in _FLEXIBLE_FILTERS):
            yield "em_flexible", score
        else:
            yield "accuracy" if metric == "acc" else metric, score


def _metric(config: Mapping[str, Any]) -> str:
    return next(iter(_listed(config, "metric_list", "metric")), "exact_match")


def _listed(config: Mapping[str, Any], key: str, field: str) -> list[str]:
    items = config.get(key)
    return [str(i[field]) for i in items if field in mapping_at(i)] if isinstance(items, list) else []


class Scored(NamedTuple):
    row: ResultRow
    shortfall: str | None = None  # see `lm_eval.shortfall`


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
            return [] if key == "failed_eval_concs" else [as_whole(self.metadata.get("conc"))]
        listed = self.metadata.get(key, self.metadata["eval_concs"] if key == "completed_eval_concs" else [])
        return [as_whole(item) for item in listed] if isinstance(listed, list) else []

    def point(self, conc: int) -> Point:
        """What the job set out to measure at one concurrency, for no task in particular."""
        return eval_row(_job_fields(self.metadata, conc, "") | {"source": str(self.folder)}, self.at).point


def read_eval_job(folder: Path) -> EvalJob:
    """Raises `BadFile` if the metadata does not say what was measured."""
    metadata = folder / EVAL_METADATA_FILE
    if not metadata.exists():
        message = f"The artifact has no {EVAL_METADATA_FILE}, so nothing says what was measured."
        raise BadFile(message, Location(str(folder)), fix="Run the eval job again.", rule="eval-artifact")
    job = EvalJob(folder, _UNSTATED | read_object(str(metadata)))
    conc = max(job.concs("eval_concs"), default=0)
    stated = eval_row({"tp": 1, "prefill_tp": 1, **job.metadata, "conc": conc}, job.at)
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
        fields = _job_fields(job.metadata, conc, model_name(result, task))
        fields |= task_fields(result, task, str(file))
        yield Scored(eval_row(fields, at), shortfall(result, task))


def _job_fields(metadata: Mapping[str, Any], conc: int, model: str) -> dict[str, Any]:
    get = metadata.get
    sizes = {name: as_whole(get(name), 1) for name in ("tp", "ep")}
    for role in ROLES:
        sizes |= {role + name: as_whole(get(role + name), sizes[name]) for name in ("tp", "ep")}
        sizes[f"{role}num_workers"] = as_whole(get(f"{role}num_workers"), 1)
    return {
        "is_multinode": as_flag(get("is_multinode")),
        "model_prefix": get("infmax_model_prefix"),
        "model": model or get("model"),
        "hw": as_text(get("hw")).upper(),
        "framework": as_text(get("framework")).lower(),
        "precision": as_text(get("precision")).lower(),
        "spec_decoding": get("spec_decoding"),
        "isl": as_whole(get("isl")),
        "osl": as_whole(get("osl")),
        **sizes,
        "conc": conc,
        **_dp_attention(metadata),
        # InferenceX's rows lack these, so they are added only where they tell two evals apart.
        **{name: as_whole(get(name)) for name in _RARE_SIZES if as_whole(get(name)) > 1},
        **{name: get(name) for name in ["recipe_fingerprint"] if get(name)},
    }


def _dp_attention(metadata: Mapping[str, Any]) -> dict[str, str]:
    shared = str(metadata.get("dp_attention")).lower()
    prefill, decode = (str(metadata.get(f"{role}dp_attention", shared)).lower() for role in ROLES)
    if as_flag(metadata.get("is_multinode")):
        shared = prefill if prefill == decode else f"prefill={prefill},decode={decode}"
    return {"dp_attention": shared, "prefill_dp_attention": prefill, "decode_dp_attention": decode}
