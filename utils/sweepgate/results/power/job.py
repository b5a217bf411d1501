"""A job's power measurement, from the files in its working directory."""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_boolean, as_text, flag_variable
from sweepgate.core.text import decode_leniently
from sweepgate.results.agentic.records import Replay
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.results.artifacts.rows import benchmark_row
from sweepgate.results.power.energy import PowerAudit, Window, audit_power, window_of
from sweepgate.results.power.multi_node import read_cluster
from sweepgate.results.power.single_node import REPLAY_ZONE_NOTE, SAMPLES_FILE, possible_zones, read_node

_PRODUCER_STAMP = "power-producer-sha.txt"
_REPLAY_WINDOW, _REPLAY_AUDIT = "agentic_power_window.json", "power_validation.json"
_ENERGY_FIELD = re.compile(r".*(_energy_j|_power_w)|.*joules_per_.*")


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


def with_replay_power(
    row: dict[str, Any], replay: Replay, env: Mapping[str, str]
) -> tuple[dict[str, Any], PowerAudit]:
    """An agentic row with its energy. The samples, the window and the audit lie beside aiperf's folder."""
    if as_boolean(row.get("power_valid")) and not (replay.result_dir / SAMPLES_FILE).exists():
        return row, PowerAudit([], {}, {})  # the launcher measured by its own means
    if benchmark_row(row, Location(str(replay.file))).point.is_multinode:
        return row, PowerAudit(["multi_node_replay"], {}, {})
    window = _replay_window(replay)
    result = {
        "benchmark_start_time_unix": window and window.start,
        "benchmark_end_time_unix": window and window.end,
        "duration": window and window.seconds,
        "completed": len(replay.requests),
        "total_input_tokens": _total_of_all(replay, "input_tokens"),
        "total_output_tokens": _total_of_all(replay, "output_tokens"),
    }
    write_json(replay.result_dir / _REPLAY_WINDOW, result)
    audit = measure_power(row, result, env, replay.result_dir / _REPLAY_AUDIT)
    others = {name: value for name, value in row.items() if not _ENERGY_FIELD.fullmatch(name)}
    return others | audit.row_fields(), audit


def _replay_window(replay: Replay) -> Window | None:
    """aiperf's measured phase. Its times are local, but the requests' are not, and they must lie inside."""
    first, last = replay.start_ns, replay.end_ns
    if first is None or last is None:
        return None
    try:
        times = [
            datetime.fromisoformat(as_text(replay.summary.get(f"{end}_time"))) for end in ("start", "end")
        ]
    except ValueError:
        return None
    for zone in possible_zones(replay.result_dir, [REPLAY_ZONE_NOTE], first / 1e9):
        window = Window(*(time.replace(tzinfo=time.tzinfo or zone).timestamp() for time in times))
        if window.is_near(first / 1e9) and window.is_near(last / 1e9):
            return window
    return None


def _total_of_all(replay: Replay, length: str) -> int | None:
    """A request without its length would raise the energy of each token."""
    lengths = replay.values(length)
    return round(sum(lengths)) if len(lengths) == len(replay.requests) else None


def require_power(audit: PowerAudit, env: Mapping[str, str]) -> None:
    """Invalid power only leaves a row without energy fields, unless the job asked for them."""
    if audit.reasons and flag_variable(env, "REQUIRE_POWER"):
        message = f"Power is required, but its measurement is invalid: {', '.join(audit.reasons)}."
        raise Refused(message, fix="docs/power.md explains each reason.", rule="invalid-power")


def _stamp(folder: Path) -> str:
    """The launcher notes which commit of srt-slurm it ran."""
    file = folder / _PRODUCER_STAMP
    return decode_leniently(file.read_bytes()).strip() if file.is_file() else ""
