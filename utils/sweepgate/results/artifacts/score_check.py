"""The check that an eval job runs on its own result files, before any row is made of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, errors_in
from sweepgate.core.scalars import as_fraction, as_text, as_whole, mapping_at
from sweepgate.results.artifacts.eval_result import declared_metrics
from sweepgate.results.artifacts.evals import conc_in_name, shortfall
from sweepgate.results.artifacts.json_files import read_object
from sweepgate.results.artifacts.row_checks import shown
from sweepgate.results.artifacts.scores import partial_run, task_findings
from sweepgate.results.artifacts.thresholds import FALLBACK_MINIMUM, Minimum, Thresholds

_CONC_LISTS = ("eval_concs", "completed_eval_concs", "failed_eval_concs")


@dataclass(frozen=True)
class ScoreRequest:
    files: list[str]
    metadata_path: str
    thresholds: Thresholds
    model_prefix: str | None = None  # wins over the metadata's
    job_prefix: str | None = None  # used if the metadata has none
    metric_prefix: str = "exact_match,"
    fallback: float = FALLBACK_MINIMUM
    expected_concs: tuple[int, ...] = ()


class ScoreVerdict(NamedTuple):
    subject: str
    score: float
    minimum: Minimum

    @property
    def passed(self) -> bool:
        return self.score >= self.minimum.value

    def __str__(self) -> str:
        word, sign = ("PASS", ">=") if self.passed else ("FAIL", "<")
        bar = f"{sign} {self.minimum.value} from {self.minimum.origin}"
        return f"{word}: {self.subject} = {self.score:.4f} ({bar})"


class ScoreReport(NamedTuple):
    model_prefix: str | None
    whole_batch: bool  # the eval was batched, and every concurrency has its file
    verdicts: list[ScoreVerdict]
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return not errors_in(self.findings) and all(verdict.passed for verdict in self.verdicts)


def check_scores(request: ScoreRequest) -> ScoreReport:
    metadata, findings = _read_metadata(request)
    prefixes = (as_text((metadata or {}).get("infmax_model_prefix")), request.job_prefix)
    prefix = request.model_prefix or next((p for p in prefixes if p and p != "unknown"), None)
    whole_batch = False
    if metadata is not None:
        batched = "eval_concs" in metadata
        faults = list((_batch_faults if batched else _single_faults)(request, metadata))
        findings += [error("eval-artifact", fault, Location(request.metadata_path)) for fault in faults]
        whole_batch = batched and not faults
    judged = [item for file in request.files for item in _judge_file(file, request, prefix)]
    findings += [item for item in judged if isinstance(item, Finding)]
    if not request.files:
        findings.append(error("eval-artifact", "There is no result file to check."))
    verdicts = [item for item in judged if isinstance(item, ScoreVerdict)]
    return ScoreReport(prefix, whole_batch, verdicts, findings)


def _read_metadata(request: ScoreRequest) -> tuple[dict[str, Any] | None, list[Finding]]:
    """An eval that is not batched can do without it, if the model is named in another way."""
    try:
        return read_object(request.metadata_path), []
    except BadFile as fault:
        batched = request.expected_concs or any(map(conc_in_name, request.files))
        named = request.model_prefix or request.job_prefix not in (None, "", "unknown")
        if named and not batched:
            return None, []
        fix = None if batched else "The model decides the threshold: name it with `--model-prefix`."
        return None, [replace(finding, fix=fix) for finding in fault.findings]


def _single_faults(request: ScoreRequest, metadata: Mapping[str, Any]) -> Iterator[str]:
    if not request.expected_concs:
        return
    if request.expected_concs != (as_whole(metadata.get("conc")),):
        expected = " ".join(map(str, request.expected_concs))
        yield f"The expected concurrencies are {expected}, but `conc` is {shown(metadata, 'conc')}."
    if len(request.files) != 1:
        yield f"An eval that is not batched must leave one result file, not {len(request.files)}."


def _batch_faults(request: ScoreRequest, metadata: Mapping[str, Any]) -> Iterator[str]:
    lists = [metadata.get(key) for key in _CONC_LISTS]
    numbers = [[as_whole(item) or 0 for item in items] if isinstance(items, list) else [0] for items in lists]
    for key, concs in zip(_CONC_LISTS, numbers, strict=True):
        if min(concs, default=1) < 1 or len(set(concs)) < len(concs):
            yield f"`{key}` must list distinct positive whole numbers, but is {shown(metadata, key)}."
            return
    requested, completed, failed = map(set, numbers)
    if failed:
        yield f"The eval failed at concurrency {sorted(failed)}."
    endings = {file: conc_in_name(file) for file in request.files}
    yield from (f"{file} has no `_conc<N>` ending." for file, conc in endings.items() if conc is None)
    others = {
        "completed": completed,
        "that have a result file": {conc for conc in endings.values() if conc is not None},
        "expected": set(request.expected_concs) or requested,
    }
    for name, other in others.items():
        if other != requested:
            yield f"The concurrencies {name} are {sorted(other)}, but {sorted(requested)} were requested."


def _judge_file(file: str, request: ScoreRequest, prefix: str | None) -> Iterator[ScoreVerdict | Finding]:
    try:
        result, at = read_object(file), Location(file)
    except BadFile as fault:
        yield from fault.findings
        return
    label = f"[conc={conc}] " if (conc := conc_in_name(file)) else ""
    metrics = {task: _metrics(result, task, request.metric_prefix) for task in mapping_at(result, "results")}
    if not any(metrics.values()):
        message = f"The file has no score whose name starts with `{request.metric_prefix}`."
        yield error("eval-score", message, at)
    for task in filter(metrics.get, metrics):
        values = mapping_at(result, "results", task)
        minimum = request.thresholds.minimum(prefix, task, request.fallback)
        for metric in metrics[task]:
            if (score := as_fraction(values.get(metric))) is not None:
                yield ScoreVerdict(f"{label}{task} {metric}", score, minimum)
            else:
                message = f"{task} {metric} must be a number from 0 to 1, but is {shown(values, metric)}."
                yield error("eval-score", message, at)
        yield from task_findings(request.thresholds, prefix, task, at)
        if samples := shortfall(result, task):
            yield partial_run(task, samples, at)


def _metrics(result: Mapping[str, Any], task: str, prefix: str) -> list[str]:
    """Those that the task reports, and those that it should."""
    names = dict.fromkeys([*mapping_at(result, "results", task), *declared_metrics(result, task)])
    return [name for name in names if name.startswith(prefix) and "stderr" not in name]
