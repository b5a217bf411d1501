"""Each engine's counters, under the row's names."""

import tracemalloc

import pytest

from sweepgate.results.agentic.records import read_replay
from sweepgate.results.agentic.row import agentic_row
from sweepgate.results.agentic.server_export import read_export
from tests.support.replays import JOB, row_of, series, write_replay


def counters(prefix, **totals):
    return {prefix + name: [series(total=total)] for name, total in totals.items()}


def labelled(label, **totals):
    return [series({label: value}, total=total) for value, total in totals.items()]


SGLANG = counters("sglang:", prompt_tokens=1000, generation_tokens=50, max_total_num_tokens=7000) | {
    "sglang:cached_tokens": labelled("cache_source", device=500, host=200, storage=100),
    "sglang:realtime_tokens": labelled("mode", prefill_compute=200, decode=50),
    "sglang:token_usage": [series(max=0.4), series(max=0.6)],
    "sglang:hicache_host_used_tokens": [series(max=30)],
    "sglang:hicache_host_total_tokens": [series(max=120)],
}
FRONT_END = counters("dynamo_frontend_", input_sequence_tokens=800, output_tokens=40, cached_tokens=600)


def hit_rates(server):
    return [server["cache"][f"{kind}_cache_hit_rate"] for kind in ("gpu", "cpu", "external", "overall")]


def test_vllm_prefers_its_sources_to_its_counters(tmp_path):
    metrics = counters(
        "vllm:",
        prefix_cache_hits=10,
        prefix_cache_queries=100,
        external_prefix_cache_hits=9,
        external_prefix_cache_queries=90,
        kv_offload_bytes_gpu_to_cpu=500,
        kv_offload_time_gpu_to_cpu=2,
    )
    server = row_of(tmp_path, metrics=metrics)["server_metrics"]
    assert hit_rates(server) == [0.1, 0.1, 0.1, 0.1]
    assert server["kv_offload"]["bandwidth_gpu_to_cpu_bytes_per_second"] == 250
    assert server["kv_offload"]["bandwidth_cpu_to_gpu_bytes_per_second"] is None

    sources = labelled("source", local_cache_hit=60, external_kv_transfer=30, local_compute=10)
    server = row_of(tmp_path, metrics=metrics | {"vllm:prompt_tokens_by_source": sources})["server_metrics"]
    assert hit_rates(server) == [0.6, 0.3, 0.3, 0.9]
    assert server["tokens"]["prompt_by_source"]["computed"] == 10


def test_dynamo_counts_at_the_front_end_and_lists_each_worker(tmp_path):
    prefill, decode = {"dynamo_component": "prefill", "engine": "0"}, {"component": "backend", "dp_rank": 1}
    metrics = FRONT_END | {
        "vllm:prompt_tokens": [series(prefill, "p", total=800), series(decode, "d", total=790)],
        "vllm:kv_cache_usage_perc": [series(prefill, "p", max=25), series(decode, "d", max=75)],
        "dynamo_component_router_kv_hit_rate": [series(avg=0.2), series(avg=0.4)],
    }
    server = row_of(tmp_path, metrics=metrics)["server_metrics"]
    assert (server["adapter"], server["tokens"]["prompt_total"]) == ("dynamo-vllm", 800)
    assert (server["cache"]["frontend_cache_hit_rate"], server["cache"]["router_kv_hit_rate"]) == (0.75, 0.3)
    assert [(s["id"], s["prompt_tokens"], s["gpu_kv_cache_usage_pct"]) for s in server["sources"]] == [
        ("decode|d|dp_rank=1", 790, 0.75),
        ("prefill|p|engine=0", 800, 0.25),
    ]


@pytest.mark.parametrize(
    ("framework", "more", "prompt"), [("sglang", {}, 1000), ("dynamo-sglang", FRONT_END, 800)]
)
def test_sglang_keeps_its_own_rules_behind_dynamo(tmp_path, framework, more, prompt):
    row = row_of(tmp_path, {"FRAMEWORK": framework}, metrics=SGLANG | more)
    server = row["server_metrics"]
    assert (server["adapter"], server["tokens"]["prompt_total"]) == (framework, prompt)
    assert hit_rates(server) == [0.5, 0.2, 0.2, 0.8]
    assert (server["kv_cache"]["gpu_usage_pct"], server["kv_cache"]["cpu_usage_pct"]) == (0.6, 0.25)
    assert (server["tokens"]["prompt_by_source"]["computed"], row["kv_cache_pool_tokens"]) == (200, 7000)


@pytest.mark.parametrize("prefix", ["atom:", "atom_"])
def test_atom(tmp_path, prefix):
    metrics = counters(
        prefix, prefix_cache_cached_tokens=70, prefix_cache_full_tokens=100, lmcache_loaded_tokens=5
    )
    server = row_of(tmp_path, metrics=metrics)["server_metrics"]
    assert (server["adapter"], hit_rates(server)) == ("atom", [0.7, 0.05, 0.05, 0.7])


@pytest.mark.parametrize(
    ("export", "adapter", "warning"),
    [
        (None, "none", "missing or empty"),
        ('{"metrics": [1]}', "none", "missing or empty"),
        ('{"metrics": {"vllm:prompt_tokens": {"series": [{"stats": {"total": 1', "none", "not valid JSON"),
        ('{"metrics": {}} {}', "none", "not valid JSON"),
        ("[" * 5000, "none", "not valid JSON"),
        ('\ufeff{"metrics": {"other:tokens": {"series": [7, {"stats": null}]}}}', "unknown", "no metric of"),
    ],
    ids=["absent", "another shape", "cut short", "two values", "too deep", "another engine"],
)
def test_an_unusable_export_costs_only_the_server_metrics(tmp_path, export, adapter, warning):
    records = write_replay(tmp_path)
    if export:
        records.with_name("server_metrics_export.json").write_text(export)
    row = agentic_row(read_replay(records), JOB)
    assert (row["server_metrics"]["adapter"], row["server_metrics"]["tokens"]["prompt_total"]) == (
        adapter,
        14400,
    )
    assert warning in row["warnings"][0]


@pytest.mark.parametrize(
    ("log", "tokens"),
    [
        ("(EngineCore pid=1) GPU KV cache size: 1,854,204 tokens\ndp_size=2", 1854204),
        ("".join(f"(EngineCore_DP{n % 2}) GPU KV cache size: {n}00 tokens\n" for n in (1, 2, 3)), 500),
        ("GPU KV cache size: 7 tokens\n" * 2, 14),
        ("dp_size=4\n[DP0 TP0 EP0] max_total_num_tokens=10", 40),
        ("dp_size=2\n[DP0 TP0 EP0] max_total_num_tokens=10\n[DP1 TP1 EP1] max_total_num_tokens=11", 21),
        ("ready", None),
    ],
)
def test_the_logs_give_the_size_of_the_kv_cache(tmp_path, log, tokens):
    assert row_of(tmp_path, log=log)["kv_cache_pool_tokens"] == tokens


def test_the_logs_of_several_workers_add_up(tmp_path):
    for node in (1, 2):
        (tmp_path / f"watchtower-{node}.out").write_text("(EngineCore) GPU KV cache size: 100 tokens")
    assert row_of(tmp_path / "agentic/conc_4")["kv_cache_pool_tokens"] == 200


def test_time_slices_are_not_held(tmp_path):
    long = series(total=5)
    long["timeslices"] *= 30_000
    file = write_replay(tmp_path, metrics={"vllm:prompt_tokens": [long]}).with_name(
        "server_metrics_export.json"
    )
    read_export(write_replay(tmp_path / "small", metrics={}).with_name(file.name))  # loads the parser
    tracemalloc.start()
    try:
        assert read_export(file).total("vllm:prompt_tokens") == 5
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size
    finally:
        tracemalloc.stop()
