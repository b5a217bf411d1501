"""A row's `server_metrics`: each engine's own counters and gauges, under common names.

This file is on agentic points' execution path, so an edit here has them all measured again.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from sweepgate.results.agentic.records import Replay
from sweepgate.results.agentic.server_export import MetricSeries, ServerExport, fraction

Fields = dict[str, Any]
NO_ENGINE, UNKNOWN_ENGINE = "none", "unknown"
_DIRECTIONS = ("gpu_to_cpu", "cpu_to_gpu")
_VLLM_USAGE = ("vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc")
_ROLES = {
    "prefill": "prefill",
    "decode": "decode",
    "backend": "decode",
    "router": "router",
    "frontend": "router",
}


def server_metrics(export: ServerExport, framework: str, replay: Replay, pool: int | None) -> Fields:
    """`pool` is the size of the KV cache by the logs. Every field is there, and None if it is unknown."""
    engine = next((name for name in _ENGINES if export.has(f"{name}:", f"{name}_")), None)
    adapter = engine or (UNKNOWN_ENGINE if export.metrics else NO_ENGINE)
    fields = _unknown(replay)
    if engine:
        fields = _overlaid(fields, _ENGINES[engine](export))
    if export.metrics and (framework.startswith("dynamo") or export.has("dynamo_")):
        # The workers may not have been scraped, and then only the framework names their engine.
        named = framework.removeprefix("dynamo-") if framework.startswith("dynamo-") else "vllm"
        adapter = f"dynamo-{engine or named}"
        fields = _overlaid(fields, _dynamo(export, fields["kv_cache"]["gpu_usage_pct"]))
    heading = {"present": bool(export.metrics), "adapter": adapter, "metric_count": len(export.metrics)}
    return heading | _overlaid(fields, {"kv_cache": {"gpu_total_tokens": pool}})


def _unknown(replay: Replay) -> Fields:
    """Token totals fall back to what the client counted."""
    rates = ("gpu_cache", "cpu_cache", "external_cache", "overall_cache")
    router_rates = ("frontend_cache", "router_kv", "router_shared_cache")
    return {
        "cache": {
            **dict.fromkeys(f"{name}_hit_rate" for name in rates),
            **dict.fromkeys(["prefix_cache_hits", "prefix_cache_queries"]),
            **dict.fromkeys(["external_prefix_cache_hits", "external_prefix_cache_queries"]),
            "cached_tokens_by_source": {},
            **dict.fromkeys(f"{name}_hit_rate" for name in router_rates),
            **dict.fromkeys(["frontend_cached_tokens", "frontend_input_tokens"]),
        },
        "kv_cache": dict.fromkeys(
            ["gpu_usage_pct", "gpu_total_tokens", "cpu_usage_pct", "cpu_used_tokens", "cpu_total_tokens"]
        ),
        "kv_offload": _offload(ServerExport({})),
        "tokens": {
            "prompt_total": sum(replay.values("input_tokens")),
            "generation_total": sum(replay.values("output_tokens")),
            "requests_completed": len(replay.requests),
            "prompt_by_source": _by_source(None, None, None, {}),
        },
        "sources": [],
    }


def _overlaid(fields: Fields, known: Fields) -> Fields:
    merged = dict(fields)
    for name, value in known.items():
        if isinstance(value, dict):
            merged[name] = _overlaid(fields[name], value)
        elif value is not None:
            merged[name] = value
    return merged


def _vllm(export: ServerExport) -> Fields:
    sources = export.by_label("vllm:prompt_tokens_by_source", "source")
    on_gpu, external = sources.get("local_cache_hit"), sources.get("external_kv_transfer")
    prompt = sum(sources.values())
    counters = {
        name: export.total(f"vllm:{name}")
        for kind in ("prefix_cache", "external_prefix_cache")
        for name in (f"{kind}_hits", f"{kind}_queries")
    }
    prefix_rate = _ratio(counters["prefix_cache_hits"], counters["prefix_cache_queries"])
    external_rate = _ratio(counters["external_prefix_cache_hits"], counters["external_prefix_cache_queries"])
    rates = _hit_rates(
        gpu=_either(_ratio(on_gpu, prompt), prefix_rate),
        external=_either(_ratio(external, prompt), external_rate),
        overall=_either(_ratio((on_gpu or 0) + (external or 0), prompt), prefix_rate),
    )
    return {
        "cache": rates | counters,
        "kv_cache": {
            "gpu_usage_pct": fraction(export.peak(*_VLLM_USAGE)),
            "cpu_usage_pct": fraction(export.peak("vllm:cpu_kv_cache_usage_perc")),
        },
        "kv_offload": _offload(export),
        "tokens": _totals(export, "vllm")
        | {"prompt_by_source": _by_source(on_gpu, external, sources.get("local_compute"), sources)},
        "sources": _vllm_engines(export),
    }


def _offload(export: ServerExport) -> Fields:
    fields = {
        f"{measure}_{way}": export.total(f"vllm:kv_offload_{measure}_{way}")
        for measure in ("bytes", "time")
        for way in _DIRECTIONS
    }
    for way in _DIRECTIONS:
        fields[f"bandwidth_{way}_bytes_per_second"] = _ratio(fields[f"bytes_{way}"], fields[f"time_{way}"])
    return fields


def _vllm_engines(export: ServerExport) -> list[Fields]:
    counters = ("prompt_tokens", "generation_tokens", "prefix_cache_hits", "prefix_cache_queries")
    engines: dict[tuple[str, str], dict[str, list[MetricSeries]]] = defaultdict(lambda: defaultdict(list))
    for name in (*(f"vllm:{counter}" for counter in counters), *_VLLM_USAGE):
        for series in export.metrics.get(name, ()):
            engines[_engine_of(series)][name].append(series)
    found = []
    for (engine, role), metrics in sorted(engines.items()):
        own = ServerExport(metrics)
        prompt, generated, hits, queries = (own.total(f"vllm:{counter}") for counter in counters)
        found.append(
            {
                "id": engine,
                "role": role,
                "prompt_tokens": prompt,
                "generation_tokens": generated,
                "prefix_cache_hit_rate": _ratio(hits, queries),
                "gpu_kv_cache_usage_pct": fraction(own.peak(*_VLLM_USAGE)),
            }
        )
    return found


def _engine_of(series: MetricSeries) -> tuple[str, str]:
    """Its id and its role."""
    role = _ROLES.get((series.label("dynamo_component") or series.label("component")).lower(), "combined")
    labels = [f"{name}={text}" for name in ("worker_id", "dp_rank", "engine") if (text := series.label(name))]
    return "|".join(filter(None, [role, series.endpoint, *labels])), role


def _sglang(export: ServerExport) -> Fields:
    sources = export.by_label("sglang:cached_tokens", "cache_source")
    on_gpu, on_host = sources.get("device"), sources.get("host")
    computed = export.by_label("sglang:realtime_tokens", "mode").get("prefill_compute")
    totals = _totals(export, "sglang")
    prompt = totals["prompt_total"]
    cached = sum(sources.values()) if sources else None
    used, capacity = (export.peak(f"sglang:hicache_host_{name}_tokens") for name in ("used", "total"))
    rates = _hit_rates(
        gpu=_ratio(on_gpu, prompt),
        external=_ratio(on_host, prompt),
        overall=_either(_ratio(cached, prompt), fraction(export.mean("sglang:cache_hit_rate"))),
    )
    return {
        "cache": rates | {"cached_tokens_by_source": sources},
        "kv_cache": {
            "gpu_usage_pct": fraction(export.peak("sglang:token_usage")),
            "gpu_total_tokens": export.total("sglang:max_total_num_tokens"),
            "cpu_usage_pct": _ratio(used, capacity),
            "cpu_used_tokens": used,
            "cpu_total_tokens": capacity,
        },
        "tokens": totals | {"prompt_by_source": _by_source(on_gpu, on_host, computed, sources)},
    }


def _atom(export: ServerExport) -> Fields:
    # ATOM's names are seen with either separator.
    export = ServerExport({_with_colon(name): series for name, series in export.metrics.items()})
    hits = export.total("atom:prefix_cache_cached_tokens")
    queries = export.total("atom:prefix_cache_full_tokens")
    loaded = export.total("atom:lmcache_loaded_tokens")
    counters = {
        "prefix_cache_hits": hits,
        "prefix_cache_queries": queries,
        "external_prefix_cache_hits": loaded,
        "external_prefix_cache_queries": queries,
    }
    rate = _ratio(hits, queries)
    return {
        "cache": _hit_rates(gpu=rate, external=_ratio(loaded, queries), overall=rate) | counters,
        "kv_cache": {"gpu_usage_pct": fraction(export.peak("atom:kv_cache_usage_ratio"))},
        "tokens": _totals(export, "atom"),
    }


def _with_colon(name: str) -> str:
    return f"atom:{name.removeprefix('atom_')}" if name.startswith("atom_") else name


def _dynamo(export: ServerExport, engine_usage: float | None) -> Fields:
    """The front end sees each request once, where a prefill and a decode worker both count it."""
    prompt = export.total("dynamo_frontend_input_sequence_tokens")
    cached = export.total("dynamo_frontend_cached_tokens")
    usage = fraction(export.peak("dynamo_component_gpu_cache_usage_percent"))
    router_rates = ("router_kv_hit_rate", "router_shared_cache_hit_rate")
    return {
        "cache": {
            "frontend_cached_tokens": cached,
            "frontend_input_tokens": prompt,
            "frontend_cache_hit_rate": _ratio(cached, prompt),
            **{name: fraction(export.mean(f"dynamo_component_{name}")) for name in router_rates},
        },
        "kv_cache": {"gpu_usage_pct": _either(engine_usage, usage)},
        "tokens": {"prompt_total": prompt, "generation_total": export.total("dynamo_frontend_output_tokens")},
    }


_ENGINES: dict[str, Callable[[ServerExport], Fields]] = {"atom": _atom, "sglang": _sglang, "vllm": _vllm}


def _totals(export: ServerExport, engine: str) -> Fields:
    return {f"{kind}_total": export.total(f"{engine}:{kind}_tokens") for kind in ("prompt", "generation")}


def _hit_rates(gpu: float | None, external: float | None, overall: float | None) -> Fields:
    return {
        "gpu_cache_hit_rate": gpu,
        "cpu_cache_hit_rate": external,
        "external_cache_hit_rate": external,
        "overall_cache_hit_rate": overall,
    }


def _by_source(
    gpu: float | None, external: float | None, computed: float | None, raw: dict[str, float]
) -> Fields:
    return {"gpu_cache_hit": gpu, "cpu_or_external_cache_hit": external, "computed": computed, "raw": raw}


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _either(first: float | None, second: float | None) -> float | None:
    return second if first is None else first
