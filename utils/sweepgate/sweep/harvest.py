"""Turns the files that a launcher left into the job's result artifact.

This file is on every point's execution path, so an edit here has them all measured again. Keep all else out.
"""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_number
from sweepgate.plan.rows import Row, is_agentic, is_eval
from sweepgate.results.artifacts.eval_result import eval_metadata
from sweepgate.results.artifacts.json_files import read_object, write_json
from sweepgate.results.artifacts.layout import EVAL_METADATA_FILE
from sweepgate.results.artifacts.raw_result import aggregate_row
from sweepgate.results.artifacts.rows import RESULT_KEY_FIELD
from sweepgate.results.power.job import measure_power, require_power

_GPUS = re.compile(r"_gpus_(\d+)(?:_ctx_(\d+)_gen_(\d+))?")


def harvest(row: Row, key: str, environment: Mapping[str, str], files: list[Path], artifact: Path) -> None:
    """`key` is the row's config key, which each result gets if it is known."""
    artifact.mkdir(parents=True)
    label = {RESULT_KEY_FIELD: key} if key else {}
    if is_eval(row):
        workspace = files[0].parent
        for file in [*files, *workspace.glob("sample*.jsonl")]:
            shutil.copy(file, artifact)
        own = workspace / EVAL_METADATA_FILE
        metadata = read_object(str(own)) if own.exists() else eval_metadata(row)
        write_json(artifact / EVAL_METADATA_FILE, metadata | label)
        return
    for file in files:
        raw = read_object(str(file))
        if is_agentic(row):
            write_json(artifact / file.name, raw | label)
        else:
            variables = {**environment, **_gpus_used(file, environment["RESULT_FILENAME"])}
            result = aggregate_row(raw, variables, Location(file.name))
            power = measure_power(result, raw, variables, file.with_name(f"power_validation_{file.name}"))
            require_power(power, variables)
            if seconds := as_number(raw.get("duration")):
                result["duration_seconds"] = seconds
            write_json(artifact / f"agg_{file.name}", result | power.row_fields() | label)


def _gpus_used(file: Path, stem: str) -> dict[str, str]:
    """A multi-node launcher counts them in its result's name."""
    found = _GPUS.search(file.stem.removeprefix(stem))
    return {"PREFILL_GPUS": found[2] or found[1], "DECODE_GPUS": found[3] or "0"} if found else {}
