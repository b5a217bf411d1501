from sweepgate.plan.environment import job_environment, launcher_path
from sweepgate.plan.expand import config_rows


def environment(repo, key, index=0, **fields):
    return job_environment(config_rows(repo.checkout().commit("HEAD"), key)[index] | fields, "lab_3")


def test_a_single_node_job(repo):
    found = environment(repo, "tiny-fp8-h200-vllm", pp=2, **{"recipe-fingerprint": "0123456789abcdef00"})
    assert found["RESULT_FILENAME"] == (
        "tiny_1k1k_fp8_vllm_tp4-pp2-dcp1-pcp1-ep1-dpafalse_disagg-false_spec-none_conc4_lab_3"
        "_recipe-0123456789abcdef"
    )
    assert (found["GPU_COUNT"], found["SCENARIO_SUBDIR"], found["KV_OFFLOADING"]) == (
        "8",
        "fixed_seq_len/",
        "",
    )
    assert "IS_MULTINODE" not in found


def test_an_agentic_job(repo):
    found = environment(repo, "tiny-fp8-h200-vllm-agentic", -1)
    assert (found["ISL"], found["IS_AGENTIC"], found["KV_OFFLOAD_BACKEND"]) == ("0", "1", "native")
    assert found["KV_OFFLOAD_BACKEND_METADATA"] == '{"name": "native"}'


def test_a_multi_node_job_exports_its_additional_settings(repo):
    found = environment(repo, "tiny-fp8-gb200-dynamo-vllm")
    assert (found["CONC_LIST"], found["DECODE_DP_ATTN"]) == ("8 64", "true")
    assert found["CONFIG_FILE"] == "recipes/tiny/1p1d.yaml"
    assert (
        "decode-tp8-pp1-dcp1-pcp1-ep8-dptrue-nw1_disagg-true_spec-none_conc8x64_lab_3"
        in found["RESULT_FILENAME"]
    )


def test_the_launcher_is_named_by_the_node():
    assert launcher_path("mi355x-amds_04") == "runners/launch_mi355x-amds.sh"
