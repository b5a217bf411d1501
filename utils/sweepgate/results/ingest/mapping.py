"""A row as the database names it, with its numbers as one flat mapping."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from math import isfinite
from pathlib import PurePath
from typing import Any

from sweepgate.core.settings.sections import NameSettings
from sweepgate.results.artifacts.row_checks import LARGEST_SIZE, NAME_FIELDS, SIZE_FIELDS, row_fault
from sweepgate.results.artifacts.rows import ROLES, Kind, ResultRow, Worker
from sweepgate.results.artifacts.scores import scores_of
from sweepgate.results.artifacts.values import as_number, as_text, as_whole, mapping_at
from sweepgate.results.database.records import (
    AGENTIC,
    SINGLE_TURN,
    Measurement,
    Metrics,
    Role,
    Score,
    StoredConfig,
)

_NOT_METRICS = {
    *NAME_FIELDS,
    *SIZE_FIELDS,
    *(f"{role}dp_attention" for role in ("", *ROLES)),
    "source",
    "std_intvty",  # the inverse of a spread means nothing
}
# Nested agentic blocks, under the names that the first agentic rows gave them.
_STATISTICS = {
    "qps": ("qps",),
    "input_tokens": ("tokens", "input"),
    "output_tokens_actual": ("tokens", "output_actual"),
    "output_tokens_expected": ("tokens", "output_expected"),
}
UNMAPPED_KINDS = ("models", "hardware", "precisions", "datasets")
UNKNOWN_MODEL, UNKNOWN_HARDWARE = "unknown model", "unknown hardware"


def metrics_of(row: ResultRow) -> Metrics:
    agentic = row.point.kind is Kind.AGENTIC
    fields = {**row.measured(), **dict(_nested(row.data))} if agentic else row.data
    metrics = {}
    for name in _metric_names(tuple(fields)):
        value = fields[name]
        if (type(value) is float and isfinite(value)) or (value := as_number(value)) is not None:
            metrics[name] = value
    return _with_interactivity_from_itl(metrics) if agentic else metrics


@lru_cache(maxsize=64)
def _metric_names(fields: tuple[str, ...]) -> list[str]:
    return [name for name in fields if name not in _NOT_METRICS]


def _nested(data: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for metric, keys in _STATISTICS.items():
        for statistic, value in mapping_at(data, "request_metrics", *keys).items():
            if statistic in ("mean", "std") or statistic.startswith("p"):
                yield f"{'median' if statistic == 'p50' else statistic}_{metric}", value
    yield from mapping_at(data, "request_metrics", "cache").items()
    for name, value in mapping_at(data, "server_metrics", "cache").items():
        if name.endswith("_rate"):
            yield f"server_{name}", value


def _with_interactivity_from_itl(metrics: Metrics) -> Metrics:
    """Each statistic of interactivity is the inverse of the same one of ITL, so p90 is the slow tail."""
    full = {
        name.replace("_full_response", ""): metrics[name] for name in metrics if "_full_response_itl" in name
    }
    kept = {name: value for name, value in (metrics | full).items() if name.partition("_")[2] != "intvty"}
    for name, seconds in list(kept.items()):
        statistic, _, metric = name.partition("_")
        if metric == "itl" and statistic != "std" and seconds > 0 and isfinite(1 / seconds):
            kept[f"{statistic}_intvty"] = 1 / seconds
    return kept


class Skip(Exception):
    """A row that is counted but not stored."""

    def __init__(self, reason: str, detail: str) -> None:
        self.reason, self.detail = reason, detail


class RowMapper:
    """`unmapped` gathers the names that the settings lack."""

    def __init__(self, names: NameSettings) -> None:
        self.unmapped: dict[str, set[str]] = defaultdict(set)
        self._names = names
        self._model_of, self._hardware_of = cache(names.model_of), cache(names.hardware_of)
        self._configs: dict[StoredConfig, StoredConfig] = {}  # so that rows share one copy of each

    def point(self, row: ResultRow, job: str) -> Measurement:
        written, config = row.point, self._config(row)
        if written.kind is Kind.FIXED and not (written.isl and written.osl):
            raise Skip("invalid row", "It states no `isl` and `osl`, and its path has no part like `_8k1k`.")
        return Measurement(
            config,
            AGENTIC if written.kind is Kind.AGENTIC else SINGLE_TURN,
            written.isl,
            written.osl,
            written.conc,
            offload_mode="off" if written.kv_offloading == "none" else "on",
            offload_backend=written.kv_offload_backend.lower(),
            fingerprint=written.recipe_fingerprint,
            image=written.image.replace("#", "/"),
            dataset=self._dataset(row),
            job=job,
            metrics=metrics_of(row),
        )

    def score(self, row: ResultRow) -> Score:
        written, config = row.point, self._config(row)
        # What follows the concurrency in an artifact's name is the machine, which a rerun changes.
        job = PurePath(as_text(row.data.get("source"))).parent.name.rpartition("_conc")[0]
        workload = written.task.lower(), written.isl, written.osl, written.conc
        if not written.task or None in scores_of(row).values():
            raise Skip("invalid row", f"It needs a task, and scores from 0 to 1: {written}.")
        return Score(
            config, *workload, written.recipe_fingerprint, job, written.model_prefix, metrics_of(row)
        )

    def _config(self, row: ResultRow) -> StoredConfig:
        written, names = row.point, self._names
        if fault := row_fault(row):
            raise Skip("failed job" if row.failure else "invalid row", fault.message)
        prefill, decode = _roles(row)
        if max(prefill.gpus, decode.gpus) > LARGEST_SIZE:
            raise Skip("invalid row", f"Its GPU count is out of range: {written}.")
        precision = names.precision_of(written.precision)
        if not names.precisions.get(precision):
            self.unmapped["precisions"].add(precision)
        model, hardware = self._model_and_hardware(row)
        framework, spec_method = names.framework_of(written.framework), written.spec_decoding.lower()
        disagg = decode.workers > 0 or self._claims_disagg(row, framework)
        config = StoredConfig(
            model, hardware, framework, precision, spec_method, disagg, written.is_multinode, prefill, decode
        )
        return self._configs.setdefault(config, config)

    def _model_and_hardware(self, row: ResultRow) -> tuple[str, str]:
        prefix, checkpoint, label = row.point.model_prefix, as_text(row.data.get("model")), row.point.hw
        model, hardware = self._model_of(prefix, checkpoint), self._hardware_of(label)
        if not hardware:
            self.unmapped["hardware"].add(label)
        if not model:
            self.unmapped["models"].add(prefix or checkpoint)
            raise Skip(UNKNOWN_MODEL, f"It names `{prefix or checkpoint}`.")
        if not hardware:
            raise Skip(UNKNOWN_HARDWARE, f"It names `{label}`.")
        return model, hardware

    def _claims_disagg(self, row: ResultRow, framework: str) -> bool:
        if row.point.framework.endswith("-disagg"):
            return True
        if "disagg" in row.data or row.point.kind is Kind.EVAL:
            return row.point.disagg
        return framework.startswith(self._names.disaggregated_prefixes)

    def _dataset(self, row: ResultRow) -> str:
        dataset = mapping_at(row.data, "dataset")
        if dataset.get("source_type") != "public_dataset":
            return ""
        name = as_text(dataset.get("hf_dataset_name")).rpartition("/")[2].lower()
        if name and not any(fnmatchcase(name, pattern) for pattern in self._names.datasets):
            self.unmapped["datasets"].add(name)
        return name


def _roles(row: ResultRow) -> tuple[Role, Role]:
    """Prefill and decode. An engine that does both stands in both, with no workers."""
    first, last = row.point.workers[0], row.point.workers[-1]
    prefill_gpus = as_whole(row.data.get("num_prefill_gpu")) or first.gpus
    if row.point.is_multinode and last.num_workers:
        decode_gpus = as_whole(row.data.get("num_decode_gpu")) or last.gpus
        return _role(first, first.num_workers, prefill_gpus), _role(last, last.num_workers, decode_gpus)
    engine = _role(first, 0, prefill_gpus)
    return engine, engine


def _role(worker: Worker, workers: int, gpus: int) -> Role:
    sizes = worker.tp, worker.pp, worker.dcp_size, worker.pcp_size, worker.ep
    return Role(*sizes, worker.dp_attention, workers, gpus)
