"""A job's power measurement, from the files in its working directory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Location
from sweepgate.core.scalars import flag_variable
from sweepgate.core.text import decode_leniently
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.results.artifacts.rows import benchmark_row
from sweepgate.results.power.energy import PowerAudit, audit_power, window_of
from sweepgate.results.power.multi_node import read_cluster
from sweepgate.results.power.single_node import read_node

_PRODUCER_STAMP = "power-producer-sha.txt"


def measure_power(
    row: dict[str, Any], result: Mapping[str, Any], env: Mapping[str, str], audit_file: Path
) -> PowerAudit:
    """Write the audit of a row's power to a file beside the samples. `result` has its window and counts."""
    folder, point = audit_file.parent, benchmark_row(row, Location(audit_file.name)).point
    if point.is_multinode:
        prefill, decode = row["num_prefill_gpu"], row["num_decode_gpu"]
        gpus = prefill + decode
        roles = {"prefill": prefill, "decode": decode} if decode else {"agg": prefill}
        telemetry = read_cluster(folder, result, env.get("POWER_PRODUCER_SHA") or _stamp(folder), roles)
    else:
        gpus = point.gpus
        telemetry = read_node(folder, window_of(result), gpus)
    audit = audit_power(result, telemetry, gpus)
    write_json(audit_file, audit.to_json())
    return audit


def require_power(audit: PowerAudit, env: Mapping[str, str]) -> None:
    """Invalid power only leaves a row without energy fields, unless the job asked for them."""
    if audit.reasons and flag_variable(env, "REQUIRE_POWER"):
        message = f"Power is required, but its measurement is invalid: {', '.join(audit.reasons)}."
        raise Refused(message, fix="docs/power.md explains each reason.", rule="invalid-power")


def _stamp(folder: Path) -> str:
    """The launcher notes which commit of srt-slurm it ran."""
    file = folder / _PRODUCER_STAMP
    return decode_leniently(file.read_bytes()).strip() if file.is_file() else ""
