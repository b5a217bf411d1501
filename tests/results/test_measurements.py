from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import NameSettings
from sweepgate.results.database.records import config_columns
from sweepgate.results.run import open_folder
from tests.support.artifacts import agentic_row, eval_metadata, fixed_row, write_files
from tests.support.results import curve

NAMES = Settings()[NameSettings]


def opened(row, path="results_bmk/agg.json"):
    with TemporaryDirectory() as folder:
        return open_folder(write_files(Path(folder), {path: [row]}), None)


def measurement(*row_and_path):
    [found] = opened(*row_and_path).contents.measurements.values()
    return found


def point(*row_and_path):
    return measurement(*row_and_path).point


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def roles(prefill_workers, decode_workers):
    counts = {"prefill_num_workers": prefill_workers, "decode_num_workers": decode_workers}
    return {"is_multinode": True, "prefill_tp": 4, "prefill_ep": 4, "decode_tp": 8, "decode_ep": 8, **counts}


@pytest.mark.parametrize(
    ("prefix", "checkpoint", "stored"),
    [
        ("gptoss", "", "gptoss120b"),
        ("Kimik2.7", "", "kimik2.7-code"),
        ("dsr1-fp8", "", "dsr1"),
        ("dsv4pro-nvfp4-v2", "", "dsv4"),
        ("", "/mnt/models/deepseek-r1-0528-fp4-v2/", "dsr1"),
        ("", "amd/Llama-3.3-70B-Instruct-MXFP4-Preview", "llama70b"),
        ("", "deepseek-ai/DeepSeek-R1-0528-Qwen3-8B", "dsr1qwen3"),
        ("", "deepseek-ai/DeepSeek-R1-Distill-Llama-8B", "deepseek-r1-distill-llama-8b"),
        ("GLM9-fp8", "zai-org/GLM-9-FP8", "glm9"),
        ("tuned", "deepseek-ai/DeepSeek-R1-0528", "tuned"),
    ],
)
def test_model_names(prefix, checkpoint, stored):
    assert NAMES.model_of(prefix, checkpoint) == stored


@pytest.mark.parametrize(
    ("label", "stored"),
    [("CLUSTER:MI355X-AMDS", "mi355x"), ("b200-trt", "b200"), ("gb200_0", "gb200"), ("vrnvl72", "vr200")],
)
def test_hardware_names(label, stored):
    assert NAMES.hardware_of(label) == stored


def test_every_alias_leads_to_a_known_name():
    assert {*NAMES.model_aliases.values(), *NAMES.checkpoints.values()} <= NAMES.models.keys()
    assert set(NAMES.hardware_aliases.values()) <= NAMES.hardware.keys()
    assert set(NAMES.precision_aliases.values()) <= NAMES.precisions.keys()


def test_a_repository_adds_its_own_names(repo, sqlite, run_folder):
    folder = run_folder(curve(4, hw="cluster:tpu9-lab", infmax_model_prefix="novel", precision="q3"))
    repo.write({"configs/sweepgate.yaml": "names: {models: {novel: Novel}, hardware: {tpu9: TPU 9}}"})
    result = sqlite.ingest(folder, cwd=repo.path)
    assert sqlite.query("select model, hardware, precision from configs") == [("novel", "tpu9", "q3")]
    assert result.json["unmapped"] == {"models": [], "hardware": [], "precisions": ["q3"], "datasets": []}


def test_this_repositorys_cpu_config_is_known():
    row = fixed_row(
        infmax_model_prefix="smollm2", hw="cpu", framework="llamacpp", precision="q8", isl=64, osl=16
    )
    assert (point(row).family, point(row).sequence) == (("smollm2", "cpu", "llamacpp", "q8"), "64/16")


def test_names_are_normalised():
    stored = point(fixed_row(framework="TRTLLM", precision="NVFP4", spec_decoding="", image="nvcr.io#a/b:1"))
    assert ((stored.framework, stored.precision, stored.spec_decoding), stored.image) == (
        ("trt", "fp4", "none"),
        "nvcr.io/a/b:1",
    )


@pytest.mark.parametrize(
    ("row", "disagg"),
    [
        (fixed_row(framework="sglang-disagg"), True),
        (fixed_row(framework="dynamo-vllm"), False),
        (without(fixed_row(framework="dynamo-vllm"), "disagg"), True),
        (fixed_row(**roles(1, 1)), True),
        (fixed_row(**roles(1, 0)), False),
    ],
)
def test_disaggregation(row, disagg):
    assert point(row).disagg is disagg


@pytest.mark.parametrize(
    ("changes", "gpus", "setup"),
    [
        ({"ep": 8, "dp_attention": "True"}, 8, "TP8 EP8 DPA"),
        ({"tp": 4, "pp": 2, "dcp_size": 4, "spec_decoding": "mtp"}, 8, "TP4 PP2 DCP4, MTP"),
        (roles(2, 1), 16, "prefill 2x TP4 EP4, decode 1x TP8 EP8 on 16 GPUs"),
        (roles(2, 1) | {"num_decode_gpu": 32}, 40, "prefill 2x TP4 EP4, decode 1x TP8 EP8 on 40 GPUs"),
        (roles(3, 0), 12, "TP4 EP4 on 12 GPUs"),
    ],
)
def test_expert_parallelism_adds_no_gpus_and_stated_counts_win(changes, gpus, setup):
    found = point(fixed_row(**changes))
    assert (found.gpus, found.setup) == (gpus, setup)


def test_a_single_node_eval_has_the_config_of_its_benchmark():
    placeholders = {"prefill_tp": 8, "prefill_num_workers": 1, "decode_tp": 8, "decode_num_workers": 1}
    [score] = opened(eval_metadata(task="gsm8k", score=0.9, **placeholders), "eval_results_all/a.json").scores
    assert config_columns(score.point) == config_columns(point(fixed_row()))


@pytest.mark.parametrize("score", [None, 12.0, "high"])
def test_an_eval_needs_a_score(score):
    run = opened(eval_metadata(task="gsm8k", score=score), "eval_results_all/a.json")
    assert (run.scores, run.verdicts[0].passed) == ([], False)
    assert "from 0 to 1" in run.verdicts[0].faults[0]


def test_distinct_points_have_distinct_identities():
    offloads = [{"kv_offloading": "dram", "kv_offload_backend": {"name": name}} for name in ("a", "b")]
    changes = [{}, {"pp": 2}, {"dcp_size": 2}, {"pcp_size": 2}, {"recipe_fingerprint": "f"}, *offloads]
    assert len({point(agentic_row(**change)).identity for change in changes}) == len(changes)


def test_early_rows_take_their_lengths_from_the_path():
    row = without(fixed_row(), "isl", "osl")
    assert point(row, "results_dsr1_1k8k/agg.json").sequence == "1k/8k"
    assert "`isl`" in opened(row).findings[0].message


def test_metrics_are_the_other_numbers_quoted_or_not():
    metrics = measurement(fixed_row(tput_per_gpu="12.5", novel=3, rate="inf", flag=True, image="1.0")).metrics
    assert (metrics["tput_per_gpu"], metrics["novel"]) == (12.5, 3)
    assert not {"rate", "flag", "image", "tp", "conc", "std_intvty"} & metrics.keys()


def test_an_unknown_metric_stays_with_a_warning(sqlite, run_folder):
    assert (
        "`novel`" in sqlite.ingest(run_folder(curve(4, novel=3))).findings(rule="unmapped-name")[0]["message"]
    )
    assert sqlite.metrics()[0]["novel"] == 3


def test_agentic_interactivity_is_the_inverse_of_full_response_itl():
    row = agentic_row()
    row["request_metrics"]["tokens"] = {"input": {"p50": 900, "samples": 3}}
    row["request_metrics"]["latency"] |= {
        "full_response_itl": {"p50": 0.05, "p90": 0.1, "p95": 0},
        "intvty": {"p50": 99, "p90": 99, "p95": 99},
    }
    metrics = measurement(row).metrics
    assert (metrics["median_itl"], metrics["median_intvty"], metrics["p90_intvty"]) == (0.05, 20, 10)
    assert (metrics["tput_per_gpu"], metrics["median_input_tokens"]) == (4000, 900)
    assert "p95_intvty" not in metrics
