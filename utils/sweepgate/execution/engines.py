"""The setting with which each engine is told to accept a fixed number of tokens."""

import json
import re
from typing import NamedTuple

VLLM_LENGTH = "synthetic_acceptance_length"
VLLM_METHOD = "rejection_sample_method"
SGLANG_LENGTH = "SGLANG_SIMULATE_ACC_LEN"
TRT_DRAFTED = "TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS"  # leaves out the target's own token
ATOM_LENGTH = "spec-decode-acceptance-length"
ATOM_RATE = "spec-decode-acceptance-rate"

# What an arm sets to have the launcher inject acceptance into its recipe.
INJECT = "SYNTHETIC_ACCEPTANCE"
INJECT_LENGTH = "SYNTHETIC_ACCEPTANCE_LENGTH"
INJECTOR = re.compile(r"inject_synthetic_acceptance|golden\.inject")  # the launcher's call
# Where this exists, every recipe gets its acceptance length from the golden curve at launch.
CURVE_INJECTOR = "infx/srt_slurm/synthetic_acceptance.py"
INJECTED_FRAMEWORKS = ("dynamo-vllm", "dynamo-sglang")


class Setting(NamedTuple):
    value: str  # the number alone
    text: str


def vllm_fields(length: float) -> dict[str, object]:
    return {VLLM_METHOD: "synthetic", VLLM_LENGTH: length}


def sglang_variables(length: float) -> dict[str, str]:
    return {
        SGLANG_LENGTH: f"{length:.2f}",
        "SGLANG_SIMULATE_ACC_METHOD": "match-expected",
        "SGLANG_SIMULATE_ACC_TOKEN_MODE": "real-draft-token",
    }


def written_value(setting: str, length: float, tokens: int) -> str:
    """The number that a setting must hold to pin this acceptance length."""
    if setting == ATOM_RATE:
        return f"{(length - 1) / tokens:.6f}"
    return f"{length - 1 if setting == TRT_DRAFTED else length:.2f}"


def engine_settings(length: float) -> dict[str, Setting]:
    """By engine, what pins this acceptance length."""
    whole, drafted = f"{length:.2f}", f"{length - 1:.2f}"
    variables = " ".join(f"{name}={value}" for name, value in sglang_variables(length).items())
    return {
        "vllm": Setting(whole, json.dumps(vllm_fields(length))[1:-1]),
        "sglang": Setting(whole, variables),
        "trt": Setting(drafted, f"{TRT_DRAFTED}={drafted}"),
        "atom": Setting(whole, f"--{ATOM_LENGTH} {whole}"),
    }
