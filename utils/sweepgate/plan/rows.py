"""A matrix row, in the JSON form that workflows and databases rely on, and what can be read from it."""

import hashlib
import json
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from msgspec.structs import replace

from sweepgate.plan.configs.config import Arm
from sweepgate.plan.configs.schema import (
    AGENTIC,
    COMPARABLE,
    EVAL_RECIPE,
    FIXED,
    IDENTITY_FIELDS,
    POWER_FIELDS,
    RECIPE,
    ROLES,
    VIDEO,
)
from sweepgate.plan.point import SEQUENCE_NAMES, Kind, Point, Worker, backend_name, sequence_name

Row = dict[str, Any]
KEY_FIELD = "config-key"  # beside a row that travels to its job alone; no part of the row itself
KIND_OF_SCENARIO = {FIXED: Kind.FIXED, AGENTIC: Kind.AGENTIC}  # a video is no point, so it has no kind
_COMPACT = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False)
_POINT_FIELDS = ("conc", "exp-name", "recipe-fingerprint")
QUEUE_FIELDS = ("priority", "queue-token", "skip-queue-pr")  # what scheduling adds to a row
_STANDARD_FIELDS = frozenset(
    (
        *(*IDENTITY_FIELDS, *ROLES, *POWER_FIELDS, *_POINT_FIELDS, *QUEUE_FIELDS, KEY_FIELD, COMPARABLE),
        *("tp", "pp", "dcp-size", "pcp-size", "ep", "dp-attn", "spec-decoding", "disagg", "node-count"),
        *("router", "kv-p2p-transfer", "kv-offloading", "kv-offload-backend", "scenario-type", "duration"),
        *("isl", "osl", "max-model-len", "total-cpu-dram-gb", "decode-cpu-dram-gb", RECIPE, EVAL_RECIPE),
        *("run-eval", "eval-only", "eval-conc", "eval-all-concs", "eval-framework", "eval-suite"),
    )
)


class Job(NamedTuple):
    """A row and the arm that it came from."""

    arm: Arm
    row: Row

    @property
    def key(self) -> str:
        return self.arm.config.key

    @property
    def points(self) -> list[Point]:
        return points_of(self.row, self.key)

    def changed(self, fields: Row) -> "Job":
        return Job(self.arm, self.row | fields)


def is_sequence_name(name: str) -> bool:
    pair = re.fullmatch(r"([0-9]{1,18})_([0-9]{1,18})", name)
    return sequence_name(int(pair[1]), int(pair[2])) == name if pair else name in SEQUENCE_NAMES.values()


def is_multinode(row: Row) -> bool:
    return "prefill" in row


def is_agentic(row: Row) -> bool:
    return row.get("scenario-type") == AGENTIC


def is_video(row: Row) -> bool:
    return row.get("scenario-type") == VIDEO


def is_eval(row: Row) -> bool:
    return bool(row.get("eval-only"))


def is_replay(row: Row) -> bool:
    """An agentic benchmark. An agentic eval replays nothing."""
    return is_agentic(row) and not is_eval(row)


def workload(row: Row) -> str:
    """The row's sequence name, `agentic` or `video`."""
    if is_video(row):
        return "video"
    return "agentic" if is_agentic(row) else sequence_name(row["isl"], row["osl"])


def concurrencies(row: Row) -> list[int]:
    if is_video(row):
        return list(row["conc-list"])
    return list(row["conc"]) if isinstance(row["conc"], list) else [row["conc"]]


def measured_concurrencies(row: Row) -> list[int]:
    """An eval job is sized for all of its row's concurrencies, but may score only one."""
    concs = concurrencies(row)
    if is_eval(row) and not row.get("eval-all-concs"):
        return [int(row.get("eval-conc") or max(concs))]
    return [int(conc) for conc in concs]


def workers(row: Row) -> tuple[Worker, ...]:
    roles = [row[role] for role in ROLES] if is_multinode(row) else [row]
    return tuple(map(Worker.from_config, roles))


def gpus(row: Row) -> int:
    return int(row["gpus"]) if is_video(row) else sum(worker.gpus for worker in workers(row))


def points_of(row: Row, key: str = "") -> list[Point]:
    """What the row's job measures. A video is no point."""
    if is_video(row):
        return []
    point = Point(
        Kind.EVAL if is_eval(row) else Kind.FIXED if "isl" in row else Kind.AGENTIC,
        row["model-prefix"],
        row["runner"].lower(),
        row["framework"].lower(),
        row["precision"].lower(),
        row.get("spec-decoding", "none"),
        int(row.get("isl", 0)),
        int(row.get("osl", 0)),
        workers(row),
        conc=0,
        disagg=bool(row.get("disagg")),
        kv_offloading=row.get("kv-offloading", "none"),
        kv_offload_backend=backend_name(row.get("kv-offload-backend")),
        image=row["image"],
        recipe_fingerprint=row.get("recipe-fingerprint", ""),
        key=key,
        duration=0 if is_eval(row) else int(row.get("duration") or 0),
    )
    return [replace(point, conc=conc) for conc in measured_concurrencies(row)]


def own_fields(row: Row) -> Row:
    """What a fork has added through `configs.extra-fields`."""
    return {name: held for name, held in row.items() if name not in _STANDARD_FIELDS}


def canonical(row: Row, without: Collection[str] = ()) -> str:
    kept = {name: held for name, held in row.items() if name not in without}
    return _COMPACT.encode(kept)


def recipe(row: Row) -> str:
    """What is run, whatever the concurrency."""
    return canonical(row, _POINT_FIELDS)


def recipe_points(row: Row) -> list[tuple[str, int]]:
    """Each concurrency with everything else that the row says: equal only if the very same job is run."""
    what = recipe(row)
    return [(what, conc) for conc in concurrencies(row)]


def fingerprint(row: Row) -> str:
    """Of the row alone. A plan's rows have `Recipes.fingerprint`, which covers their `srt-recipe` too."""
    return hashlib.sha256(recipe(row).encode()).hexdigest()


def lane(row: Row) -> str:
    traits = {"multi-node": is_multinode(row), "agentic": is_agentic(row), "eval": is_eval(row)}
    return " ".join(name for name, holds in traits.items() if holds) or "single-node"
