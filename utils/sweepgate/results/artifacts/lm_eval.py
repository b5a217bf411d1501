"""The scores in one result file of lm-evaluation-harness."""

from collections.abc import Iterator, Mapping
from typing import Any

from sweepgate.results.artifacts.values import as_text, as_whole, mapping_at

_STRICT_FILTERS = ("strict", "resolved")
_FLEXIBLE_FILTERS = ("flex", "extract")
_Score = tuple[Any, Any]  # a value and its standard error, as written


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
