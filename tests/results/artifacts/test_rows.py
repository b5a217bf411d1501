import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepgate.core.findings import Location
from sweepgate.plan.point import Kind, Worker
from sweepgate.results.artifacts.row_checks import row_fault
from sweepgate.results.artifacts.rows import benchmark_row, eval_row
from tests.support.artifacts import agentic_row, fixed_row

AT = Location("results_bmk/agg_bmk.json")


def point(data, at=AT):
    return benchmark_row(data, at).point


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def test_quoted_numbers_and_booleans_name_the_same_point():
    quoted = fixed_row(tp="8", conc="4", isl=8192.0, dp_attention=False, disagg="False", spec_decoding="")
    assert point(quoted) == point(without(fixed_row(), "pp", "dcp_size", "pcp_size", "ep"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("lmcache", {"name": "lmcache"}),
        ({"name": "mooncake", "version": "1"}, {"version": "1", "name": "mooncake"}),
        ({"name": "x", "options": {"a": 1, "b": 2}}, {"options": {"b": 2, "a": 1}, "name": "x"}),
    ],
)
def test_a_backend_is_the_same_however_it_is_written(one, other):
    rows = (agentic_row(kv_offloading="dram", kv_offload_backend=b) for b in (one, other, "native"))
    first, second, third = map(point, rows)
    assert first == second != third


def test_the_earliest_agentic_rows_have_users_and_an_offload_mode():
    early = without(agentic_row(), "conc", "kv_offloading", "request_metrics") | {
        "users": 8,
        "tput_per_gpu": 9,
    }
    on, off = (benchmark_row(early | {"offload_mode": mode}, AT) for mode in ("on", "off"))
    assert (on.point.kind, on.point.conc, off.point.kv_offloading) == (Kind.AGENTIC, 8, "none")
    assert on.point != off.point
    assert row_fault(on) is None


def test_early_fixed_rows_take_their_lengths_from_the_file_name():
    early = without(fixed_row(mtp="on"), "isl", "osl", "spec_decoding", "infmax_model_prefix")
    found = point(early, Location("runs_1k1k/results_70b_8k1k/agg_70b_8k1k.json"))
    assert (found.isl, found.osl, found.spec_decoding) == (8192, 1024, "mtp")


def test_nested_metrics_get_the_flat_names():
    measured = benchmark_row(agentic_row(throughput=12.5), AT).measured()
    assert (measured["tput_per_gpu"], measured["median_ttft"]) == (12.5, pytest.approx(0.28826, abs=1e-5))


def test_a_multi_node_row_has_two_workers_and_prints_named_fields():
    roles = {
        "prefill_tp": 4,
        "prefill_num_workers": 2,
        "decode_tp": 8,
        "decode_num_workers": 1,
        "decode_ep": 8,
    }
    found = point(fixed_row(is_multinode=True, **roles))
    assert found.workers == (Worker(4, num_workers=2), Worker(8, ep=8))
    assert "prefill(tp=4 num_workers=2) decode(tp=8 ep=8) conc=4" in str(found)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["latency", "name"]), inner),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(sorted(fixed_row() | agentic_row())), JSON, max_size=8))
def test_any_values_give_a_point_that_can_be_hashed_sorted_and_judged(changes):
    rows = [
        build(base | changes, AT)
        for base in (fixed_row(), agentic_row())
        for build in (benchmark_row, eval_row)
    ]
    assert sorted({row.point for row in rows})
    assert all(row_fault(row) is None or row_fault(row).location == AT for row in rows)


@pytest.mark.parametrize(
    ("name", "value"),
    [("hw", ["b200"]), ("framework", {"name": "vllm"}), ("image", "a\0"), ("ep", -4), ("conc", 10**12)],
)
def test_a_malformed_name_or_size_is_a_fault(name, value):
    fault = row_fault(benchmark_row(fixed_row(**{name: value}), Location("a.json")))
    assert fault.message == f"The row has no usable `{name}`."


def test_a_row_that_says_its_job_failed_is_a_fault():
    row = benchmark_row(fixed_row(benchmark_outcome={"status": "failed"}), Location("a.json"))
    assert "`benchmark_outcome.status` is `failed`" in row_fault(row).message


def test_a_row_with_roles_and_no_flag_is_multi_node():
    row = benchmark_row({"prefill_tp": 4, "decode_tp": 8}, Location("a.json"))
    assert [worker.tp for worker in row.point.workers] == [4, 8]


def test_a_row_of_today_needs_its_lengths():
    data = {name: value for name, value in fixed_row().items() if name not in ("isl", "osl")}
    assert row_fault(benchmark_row(data, Location("a.json"))).message == "The row has no usable `isl`, `osl`."


@pytest.mark.parametrize(
    ("written", "meant"), [(1, True), ("yes", True), (" True", True), ("0", False), ("off", False)]
)
def test_a_boolean_is_read_as_it_was_meant(written, meant):
    row = benchmark_row(fixed_row(dp_attention=written), AT)
    assert (row.point.workers[0].dp_attention, row_fault(row)) == (meant, None)


@pytest.mark.parametrize(
    ("name", "value"),
    [("ep", "eight"), ("pp", "2.5"), ("pp", True), ("dp_attention", "maybe"), ("sample", 2)],
)
def test_a_size_or_boolean_that_means_nothing_is_named_with_its_place(name, value):
    fault = row_fault(benchmark_row(fixed_row(**{name: value}), AT))
    assert (fault.message, fault.location) == (f"The row has no usable `{name}`.", AT)
