"""From configs to rows. Every matrix, plan and comparison gets its rows here."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sweepgate.core import limits
from sweepgate.core.errors import BadFile
from sweepgate.core.revision import Revision
from sweepgate.core.scalars import as_whole
from sweepgate.core.settings.sections import MatrixSettings
from sweepgate.plan.configs.catalog import Catalog, load_configs
from sweepgate.plan.configs.config import Arm
from sweepgate.plan.configs.runners import dram_gb, offloads_decode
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
    WORKER_GPUS,
)
from sweepgate.plan.filters import Filters
from sweepgate.plan.point import sequence_name
from sweepgate.plan.rows import Job, Row, workers

_SPLITS = ("pp", "dcp-size", "pcp-size")
_CONTEXT_MARGIN = 256
_AGENTIC_SECONDS = 3600
EVERYTHING = Filters()


def _rows(arm: Arm, common: Row, concs: list[int], runners: list[str]) -> Iterator[Row]:
    if arm.scenario == VIDEO:
        name = f"{common['model-prefix']}_video_gpus{common['gpus']}"
        yield from (
            common | {"runner": each, "conc-list": concs, "exp-name": name} for each in runners if concs
        )
        return
    if "prefill" not in common:
        points: list[tuple[Any, str]] = [(conc, runner) for conc in concs for runner in runners]
    elif arm.scenario == FIXED:
        points = [(concs, runner) for runner in runners if concs]
    else:
        points = [([conc], runner) for runner in runners for conc in concs]
    for conc, runner in points:
        yield common | {"runner": runner, "conc": conc, "exp-name": _experiment_name(common, conc)}


def _common(arm: Arm) -> Row:
    config, data = arm.config.data, arm.data
    row = {name: config[name] for name in IDENTITY_FIELDS}
    row |= {name: arm.recipe_reference(name) for name in (RECIPE, EVAL_RECIPE) if data.get(name)}
    if arm.scenario == VIDEO:
        return row | {
            "spec": arm.item["spec"],
            "set": arm.item["set"],
            "gpus": data["gpus"],
            "scenario-type": VIDEO,
        }
    row |= {name: True for name in POWER_FIELDS if data.get(name) or arm.item.get(name)}
    row["spec-decoding"] = data.get("spec-decoding") or "none"
    if config.get("multinode"):
        row |= {role: _worker(worker) for role, worker in arm.roles.items()}
    else:
        row |= {
            "tp": data["tp"],
            **_splits(data),
            "ep": data.get("ep") or 1,
            "dp-attn": bool(data.get("dp-attn")),
            **_without_nulls({WORKER_GPUS: data.get(WORKER_GPUS)}),
        }
    if config.get("multinode") or arm.scenario == FIXED:
        row["disagg"] = bool(config.get("disagg"))
    for name in ("router", "kv-p2p-transfer"):
        if component := data.get(name) or config.get(name):
            row[name] = component
    return row


def _splits(worker: Row) -> Row:
    return {name: worker.get(name) or 1 for name in _SPLITS}


def _worker(written: Row) -> Row:
    return _without_nulls(written) | _splits(written)


def _without_nulls(fields: Row) -> Row:
    return {name: held for name, held in fields.items() if held is not None}


def _fixed(arm: Arm) -> Row:
    isl, osl = arm.item["isl"], arm.item["osl"]
    return {"isl": isl, "osl": osl, "max-model-len": isl + osl + _CONTEXT_MARGIN, "run-eval": False}


def _agentic(arm: Arm, dram_gb: int) -> Row:
    # Older configs say `offloading: cpu`, name the backend by a bare string, and set their own duration.
    mode = arm.data.get("kv-offloading") or arm.data.get("offloading") or "none"
    row: Row = {"kv-offloading": "none" if mode == "none" else "dram"}
    if mode != "none":
        backend = arm.data.get("kv-offload-backend") or mode
        row["kv-offload-backend"] = (
            _without_nulls(backend) if isinstance(backend, dict) else {"name": backend}
        )
    if arm.item.get(COMPARABLE) is False:
        row[COMPARABLE] = False
    duration = arm.item.get("duration") or _AGENTIC_SECONDS
    return row | {"total-cpu-dram-gb": dram_gb, "duration": duration, "scenario-type": AGENTIC}


def _experiment_name(row: Row, conc: Any) -> str:
    prefix = row["model-prefix"]
    if "isl" in row:
        return f"{prefix}_{sequence_name(row['isl'], row['osl'])}"
    backend = row.get("kv-offload-backend")
    offload = "" if backend is None else f"_kvdram-{backend.get('name')}"
    if "prefill" in row:
        return (
            f"{prefix}_p{_worker_name(row['prefill'])}_d{_worker_name(row['decode'])}_conc{conc[0]}{offload}"
        )
    speculation = "" if row["spec-decoding"] == "none" else f"_spec-{row['spec-decoding']}"
    return f"{prefix}_tp{row['tp']}_conc{conc}{offload or '_kvnone'}{speculation}"


def _worker_name(worker: Row) -> str:
    experts = "" if worker["ep"] == 1 else f"ep{worker['ep']}"
    attention = "dpa" if worker["dp-attn"] else ""
    weights = f"dwdp{worker['dwdp-size']}" if worker.get("dwdp-size", 1) > 1 else ""
    return f"{worker['num-worker']}x{worker['tp']}{experts}{attention}{weights}"


class Expander(NamedTuple):
    catalog: Catalog
    settings: MatrixSettings

    @classmethod
    def at(cls, revision: Revision) -> "Expander":
        return cls.of(load_configs(revision))

    @classmethod
    def of(cls, catalog: Catalog) -> "Expander":
        return cls(catalog, catalog.settings()[MatrixSettings])

    def jobs(self, keys: Iterable[str], filters: Filters = EVERYTHING) -> list[Job]:
        """Rows in matrix order, before eval selection."""
        return self.arm_jobs((arm for key in keys for arm in self.catalog[key].all_arms), filters)

    def arm_jobs(self, arms: Iterable[Arm], filters: Filters = EVERYTHING) -> list[Job]:
        jobs: list[Job] = []
        for arm in filter(None, map(filters.narrowed, arms)):
            label, concs = arm.config.data["runner"], filters.concurrencies(arm)
            runners = filters.runners(label, self.catalog.runners) if filters.node_text else [label]
            if len(jobs) + len(concs) * len(runners) > limits.MATRIX_ROWS:
                message = f"The matrix passes the limit of {limits.MATRIX_ROWS:,} rows."
                raise BadFile(message, arm.at(), fix="Select fewer configs or points.", rule="limit")
            jobs += (Job(arm, row) for row in _rows(arm, self._shared_fields(arm), concs, runners))
        return jobs

    def _shared_fields(self, arm: Arm) -> Row:
        """What all rows of an arm have in common."""
        row = _common(arm)
        if arm.scenario == FIXED:
            row |= _fixed(arm)
        elif arm.scenario == AGENTIC:
            offloads = "kv-offload-backend" in arm.data
            node = self.catalog.runners.hardware(row["runner"]) if offloads else None
            row |= _agentic(arm, dram_gb(arm, node, self.settings.max_cpu_dram_mib))
            if offloads_decode(arm):
                row["decode-cpu-dram-gb"] = dram_gb(arm, node, self.settings.max_cpu_dram_mib, "decode")
        if arm.roles and (RECIPE in row or "worker" in arm.data):
            nodes = arm.data.get("num-nodes") or self.catalog.recipes.node_count(row)
            row |= _without_nulls({"node-count": nodes or self._nodes_by_size(arm, row)})
        for name in self.catalog.extra_fields:
            written = (level.get(name) for level in (arm.data, arm.item, arm.config.data))
            if (held := next((held for held in written if held is not None), None)) is not None:
                row.setdefault(name, held)
        return row

    def _nodes_by_size(self, arm: Arm, row: Row) -> int | None:
        per_node, total = self.catalog.runners.node_gpus(row["runner"]), 0
        for role, worker in zip(ROLES, workers(row), strict=True):
            if (stated := as_whole(arm.settings.get(f"{role.upper()}_NODES"))) is not None:
                total += stated
            elif per_node:
                total += math.ceil(worker.gpus / per_node)
            else:
                return None
        return total


def config_rows(revision: Revision, key: str) -> list[Row]:
    """A config's rows at a revision; none if it does not exist there."""
    expander = Expander.at(revision)
    return [job.row for job in expander.jobs([key])] if expander.catalog.get(key) else []


def arm_rows(revision: Revision, arm: Arm) -> list[Row]:
    return [job.row for job in Expander.at(revision).arm_jobs([arm])]
