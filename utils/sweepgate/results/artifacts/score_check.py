"""The check that an eval job runs on its own result files, before any row is made of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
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


@dataclass
class ScoreReport:
    model_prefix: str | None = None
    whole_batch: bool = False  # the eval was batched, and every concurrency has its file
    verdicts: list[ScoreVerdict] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not errors_in(self.findings) and all(verdict.passed for verdict in self.verdicts)


def check_scores(request: ScoreRequest) -> ScoreReport:
    report = ScoreReport()
    metadata = _metadata(request, report)
    prefixes = (as_text((metadata or {}).get("infmax_model_prefix")), request.job_prefix)
    report.model_prefix = request.model_prefix or next((p for p in prefixes if p and p != "unknown"), None)
    if metadata is not None:
        at = Location(request.metadata_path)
        batched = "eval_concs" in metadata
        faults = list((_batch_faults if batched else _single_faults)(request, metadata))
        report.findings += [error("eval-artifact", fault, at) for fault in faults]
        report.whole_batch = batched and not faults
    for file in request.files:
        try:
            _check_file(file, request, report)
        except BadFile as fault:
            report.findings += fault.findings
    if not request.files:
        report.findings.append(error("eval-artifact", "There is no result file to check."))
    return report


def _metadata(request: ScoreRequest, report: ScoreReport) -> dict[str, Any] | None:
    try:
        return read_object(request.metadata_path)
    except BadFile as fault:
        batched = request.expected_concs or any(map(conc_in_name, request.files))
        named = request.model_prefix or request.job_prefix not in (None, "", "unknown")
        if batched or not named:
            fix = None if batched else "The model decides the threshold: name it with `--model-prefix`."
            report.findings += [replace(finding, fix=fix) for finding in fault.findings]
        return None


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


def _check_file(file: str, request: ScoreRequest, report: ScoreReport) -> None:
    result, at = read_object(file), Location(file)
    label = f"[conc={conc}] " if (conc := conc_in_name(file)) else ""
    metrics = {task: _metrics(result, task, request.metric_prefix) for task in mapping_at(result, "results")}
    if not any(metrics.values()):
        message = f"The file has no score whose name starts with `{request.metric_prefix}`."
        report.findings.append(error("eval-score", message, at))
    for task in filter(metrics.get, metrics):
        values = mapping_at(result, "results", task)
        minimum = request.thresholds.minimum(report.model_prefix, task, request.fallback)
        for metric in metrics[task]:
            if (score := as_fraction(values.get(metric))) is not None:
                report.verdicts.append(ScoreVerdict(f"{label}{task} {metric}", score, minimum))
            else:
                message = f"{task} {metric} must be a number from 0 to 1, but is {shown(values, metric)}."
                report.findings.append(error("eval-score", message, at))
        report.findings += task_findings(request.thresholds, report.model_prefix, task, at)
        if samples := shortfall(result, task):
            report.findings.append(partial_run(task, samples, at))


def _metrics(result: Mapping[str, Any], task: str, prefix: str) -> list[str]:
    """Those that the task reports, and those that it should."""
    names = dict.fromkeys([*mapping_at(result, "results", task), *declared_metrics(result, task)])
    return [name for name in names if name.startswith(prefix) and "stderr" not in name]
