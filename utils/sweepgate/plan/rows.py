"""A matrix row, in the JSON form that workflows and databases rely on, and what can be read from it."""

import hashlib
import json
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from sweepgate.plan.configs.config import Arm, gpu_count
from sweepgate.plan.configs.schema import AGENTIC, ROLES

Row = dict[str, Any]
_SEQUENCE_NAMES = {(1024, 1024): "1k1k", (8192, 1024): "8k1k"}
_COMPACT = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False)
_POINT_FIELDS = ("conc", "exp-name", "recipe-fingerprint")


class Job(NamedTuple):
    """A row and the arm that it came from."""

    arm: Arm
    row: Row

    @property
    def key(self) -> str:
        return self.arm.config.key

    def changed(self, fields: Row) -> "Job":
        return Job(self.arm, self.row | fields)


def sequence_name(isl: int, osl: int) -> str:
    return _SEQUENCE_NAMES.get((isl, osl), f"{isl}_{osl}")


def is_sequence_name(name: str) -> bool:
    pair = re.fullmatch(r"([0-9]{1,18})_([0-9]{1,18})", name)
    return sequence_name(int(pair[1]), int(pair[2])) == name if pair else name in _SEQUENCE_NAMES.values()


def is_multinode(row: Row) -> bool:
    return "prefill" in row


def is_agentic(row: Row) -> bool:
    return row.get("scenario-type") == AGENTIC


def is_eval(row: Row) -> bool:
    return bool(row.get("eval-only"))


def workload(row: Row) -> str:
    """The row's sequence name, or `agentic`."""
    return "agentic" if is_agentic(row) else sequence_name(row["isl"], row["osl"])


def concurrencies(row: Row) -> list[int]:
    return list(row["conc"]) if isinstance(row["conc"], list) else [row["conc"]]


def gpus(row: Row) -> int:
    if is_multinode(row):
        return sum(row[role]["num-worker"] * gpu_count(row[role]) for role in ROLES)
    return gpu_count(row)


def canonical(row: Row, without: Collection[str] = ()) -> str:
    kept = {name: held for name, held in row.items() if name not in without}
    return _COMPACT.encode(kept)


def recipe(row: Row) -> str:
    """What is run, whatever the concurrency."""
    return canonical(row, _POINT_FIELDS)


def points(row: Row) -> list[tuple[str, int]]:
    """The measurements that a row stands for."""
    what = recipe(row)
    return [(what, conc) for conc in concurrencies(row)]


def fingerprint(row: Row) -> str:
    return hashlib.sha256(recipe(row).encode()).hexdigest()


def lane(row: Row) -> str:
    traits = {"multi-node": is_multinode(row), "agentic": is_agentic(row), "eval": is_eval(row)}
    return " ".join(name for name, holds in traits.items() if holds) or "single-node"
