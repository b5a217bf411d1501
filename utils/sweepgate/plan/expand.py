"""From configs to rows. Every matrix, plan and comparison gets its rows here."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sweepgate.core import limits
from sweepgate.core.errors import BadFile
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import MatrixSettings
from sweepgate.plan.configs.catalog import Catalog, load_configs
from sweepgate.plan.configs.config import Arm
from sweepgate.plan.configs.runners import dram_gb
from sweepgate.plan.configs.schema import AGENTIC, COMPARABLE, FIXED, IDENTITY_FIELDS, ROLES
from sweepgate.plan.filters import Filters
from sweepgate.plan.point import sequence_name
from sweepgate.plan.rows import Job, Row

_SPLITS = ("pp", "dcp-size", "pcp-size")
_CONTEXT_MARGIN = 256
_AGENTIC_SECONDS = 3600
EVERYTHING = Filters()


def rows_of(arm: Arm, concs: list[int], runners: list[str], dram_gb: int) -> Iterator[Row]:
    common = _common(arm) | (_fixed(arm) if arm.scenario == FIXED else _agentic(arm, dram_gb))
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
    row["spec-decoding"] = data.get("spec-decoding") or "none"
    if config.get("multinode"):
        row |= {role: _worker(data[role]) for role in ROLES}
    else:
        row |= {
            "tp": data["tp"],
            **_splits(data),
            "ep": data.get("ep") or 1,
            "dp-attn": bool(data.get("dp-attn")),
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
    return f"{worker['num-worker']}x{worker['tp']}{experts}{'dpa' if worker['dp-attn'] else ''}"


class Expander(NamedTuple):
    catalog: Catalog
    settings: MatrixSettings

    @classmethod
    def at(cls, revision: Revision) -> "Expander":
        return cls(load_configs(revision), load_settings(revision)[MatrixSettings])

    def jobs(self, keys: Iterable[str], filters: Filters = EVERYTHING) -> list[Job]:
        """Rows in matrix order, before eval selection."""
        return self.arm_jobs((arm for key in keys for arm in self.catalog[key].arms), filters)

    def arm_jobs(self, arms: Iterable[Arm], filters: Filters = EVERYTHING) -> list[Job]:
        jobs: list[Job] = []
        for arm in filter(None, map(filters.narrowed, arms)):
            label, concs = arm.config.data["runner"], filters.concurrencies(arm)
            runners = filters.runners(label, self.catalog.runners) if filters.node_text else [label]
            if len(jobs) + len(concs) * len(runners) > limits.MATRIX_ROWS:
                message = f"The matrix passes the limit of {limits.MATRIX_ROWS:,} rows."
                raise BadFile(message, arm.at(), fix="Select fewer configs or points.", rule="limit")
            node = self.catalog.runners.hardware(label) if "kv-offload-backend" in arm.data else None
            memory = dram_gb(arm, node, self.settings.max_cpu_dram_mib)
            jobs += (Job(arm, row) for row in rows_of(arm, concs, runners, memory))
        return jobs


def config_rows(revision: Revision, key: str) -> list[Row]:
    """A config's rows at a revision; none if it does not exist there."""
    expander = Expander.at(revision)
    return [job.row for job in expander.jobs([key])] if expander.catalog.get(key) else []


def arm_rows(revision: Revision, arm: Arm) -> list[Row]:
    return [job.row for job in Expander.at(revision).arm_jobs([arm])]
