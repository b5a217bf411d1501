"""Turns lm-eval's output and the job's metadata into an eval row.

This file is on every eval's execution path, so an edit here has them all measured again. Keep all else out.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import asdict

from sweepgate.core.scalars import as_boolean, as_text, as_whole, mapping_at
from sweepgate.plan.rows import Row, points_of
from sweepgate.results.artifacts.rows import CARRIED_FIELD, RESULT_KEY_FIELD, ROLE_PREFIXES, size_in

_STRICT_FILTERS = ("strict", "resolved")
_FLEXIBLE_FILTERS = ("flex", "extract")
_Score = tuple[Any, Any]  # a value and its standard error, as written
_RARE_SIZES = [role + size for role in ("", *ROLE_PREFIXES) for size in ("pp", "dcp_size", "pcp_size")]


def eval_metadata(row: Row) -> dict[str, Any]:
    """The `meta_env.json` of an eval job in which every concurrency completed."""
    points = points_of(row)
    point, concs = points[0], [point.conc for point in points]
    roles = zip(("", *ROLE_PREFIXES), (point.workers[0], point.workers[0], point.workers[-1]), strict=True)
    sizes = {
        role + name: value
        for role, worker in roles
        for name, value in asdict(worker).items()
        if name != "counted_gpus" and role + name != "num_workers"
    }
    metadata = {
        "is_multinode": point.is_multinode,
        **{name: getattr(point, name) for name in ("framework", "precision", "spec_decoding", "conc")},
        **sizes,
        "recipe_fingerprint": point.recipe_fingerprint,
        "model": row["model"],
        "infmax_model_prefix": point.model_prefix,
        "hw": row["runner"],
        "isl": str(point.isl),
        "osl": str(point.osl),
    }
    if row.get("eval-all-concs"):
        metadata |= {"eval_concs": concs, "completed_eval_concs": concs, "failed_eval_concs": []}
    return metadata


def job_fields(metadata: Mapping[str, Any], conc: int, model: str) -> dict[str, Any]:
    """The job's part of an eval row."""
    get = metadata.get
    sizes = {name: size_in(metadata, name, 1) for name in ("tp", "ep")}
    for role in ROLE_PREFIXES:
        sizes |= {role + name: size_in(metadata, role + name, sizes[name]) for name in ("tp", "ep")}
        sizes[f"{role}num_workers"] = size_in(metadata, f"{role}num_workers", 1)
    return {
        "is_multinode": bool(as_boolean(get("is_multinode"))),
        "model_prefix": get("infmax_model_prefix"),
        "model": model or get("model"),
        "hw": as_text(get("hw")).upper(),
        "framework": as_text(get("framework")).lower(),
        "precision": as_text(get("precision")).lower(),
        "spec_decoding": get("spec_decoding"),
        "isl": size_in(metadata, "isl", 0),
        "osl": size_in(metadata, "osl", 0),
        **sizes,
        "conc": conc,
        **_dp_attention(metadata),
        # InferenceX's rows lack these, so they are added only where they tell two evals apart.
        **{name: as_whole(get(name)) for name in _RARE_SIZES if size_in(metadata, name, 1) > 1},
        **{name: get(name) for name in ("recipe_fingerprint", RESULT_KEY_FIELD, CARRIED_FIELD) if get(name)},
    }


def _dp_attention(metadata: Mapping[str, Any]) -> dict[str, str]:
    shared = str(metadata.get("dp_attention")).lower()
    prefill, decode = (str(metadata.get(f"{role}dp_attention", shared)).lower() for role in ROLE_PREFIXES)
    if as_boolean(metadata.get("is_multinode")):
        shared = prefill if prefill == decode else f"prefill={prefill},decode={decode}"
    return {"dp_attention": shared, "prefill_dp_attention": prefill, "decode_dp_attention": decode}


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
