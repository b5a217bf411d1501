"""What the name of a job's artifact tells of its machine."""

import pytest

from sweepgate.results.artifacts.layout import machine_of

JOB = "lark1_8k1k_fp8_sglang_tp8-pp1-dcp1-pcp1-ep1-dpafalse_disagg-false_spec-none_conc4"


@pytest.mark.parametrize(
    ("name", "machine"),
    [
        (f"{JOB}_a100-east_00", "a100-east_00"),
        (f"{JOB}_a2_a100-east_00_recipe-0f", "a100-east_00"),
        (f"{JOB}_a2_h200-east-slurm_00"[:99] + "-" + "0f" * 10, ""),
    ],
)
def test_the_attempt_and_a_shortened_name_are_not_taken_for_a_machine(name, machine):
    assert machine_of(name) == machine
