"""Gives numbers and booleans one spelling, so that quoting never changes a row or its fingerprint."""

import re
from typing import Any

from sweepgate.core.yaml_scalars import as_boolean

INTEGER_FIELDS = frozenset(
    {"isl", "osl", "tp", "pp", "ep", "dcp-size", "pcp-size", "num-worker"}
    | {"conc-start", "conc-end", "conc-list", "eval-min-prefill-ep"}
    | {"available-cpu-dram-mib", "gpus-per-node"}
)
_BOOLEAN_FIELDS = frozenset({"multinode", "disagg", "dp-attn", "evals-only", "all-evals", "append-only"})
_WHOLE = re.compile(r"(?:0|[1-9][0-9]{0,17})(?:\.0*)?")
_FRACTION = re.compile(r"[01]?\.[0-9]+|1")


def normalise(data: Any, field: str = "") -> Any:
    """A copy with text keys. What cannot be converted is left for the schema to report."""
    if isinstance(data, dict):
        return {str(name): normalise(held, str(name)) for name, held in data.items()}
    if isinstance(data, list):
        return [normalise(item, field) for item in data]
    if field in INTEGER_FIELDS and isinstance(data, str | float) and _WHOLE.fullmatch(str(data).strip()):
        return int(str(data).partition(".")[0])
    if field in _BOOLEAN_FIELDS and as_boolean(data) is not None:
        return as_boolean(data)
    if field == "dram-utilization" and isinstance(data, str) and _FRACTION.fullmatch(data.strip()):
        return float(data)
    return data
