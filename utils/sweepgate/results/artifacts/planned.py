"""The points that a plan's jobs should measure."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.plan.rows import Row as MatrixRow
from sweepgate.plan.rows import concurrencies, is_agentic, is_multinode
from sweepgate.results.artifacts.rows import ROLES, Kind, Point, Worker, backend_name

Plan = Mapping[str, Any]  # as `process_changelog.py` prints it
_EVAL_BUCKETS = ("evals", "agentic_evals", "multinode_evals", "multinode_agentic_evals")


class PlannedJob(NamedTuple):
    row: MatrixRow
    is_eval: bool

    @property
    def concs(self) -> list[int]:
        concs = concurrencies(self.row)
        if self.is_eval and not self.row.get("eval-all-concs"):
            return [int(self.row.get("eval-conc") or max(concs))]
        return [int(conc) for conc in concs]

    @property
    def points(self) -> list[Point]:
        row = self.row
        kind = Kind.EVAL if self.is_eval else Kind.FIXED if "isl" in row else Kind.AGENTIC
        roles = [row["prefill"], row["decode"]] if is_multinode(row) else [row]
        point = Point(
            kind,
            row["model-prefix"],
            row["runner"].lower(),
            row["framework"].lower(),
            row["precision"].lower(),
            row.get("spec-decoding", "none"),
            int(row.get("isl", 0)),
            int(row.get("osl", 0)),
            tuple(map(_worker, roles)),
            conc=0,
            disagg=bool(row.get("disagg")),
            kv_offloading=row.get("kv-offloading", "none"),
            kv_offload_backend=backend_name(row.get("kv-offload-backend")),
            image=row["image"],
            recipe_fingerprint=row.get("recipe-fingerprint", ""),
        )
        return [replace(point, conc=conc) for conc in self.concs]

    def result_artifact(self, stem: str) -> str:
        if self.is_eval:
            return f"eval_{stem}" if is_multinode(self.row) else f"eval_{self.row['exp-name']}_{stem}"
        return f"bmk_agentic_{stem}" if is_agentic(self.row) else f"bmk_{stem}"


def planned_jobs(plan: Plan) -> list[PlannedJob]:
    buckets = [*plan["single_node"].values(), *plan["multi_node"].values()]
    jobs = [PlannedJob(row, False) for rows in buckets for row in rows]
    return jobs + [PlannedJob(row, True) for name in _EVAL_BUCKETS for row in plan.get(name, [])]


def planned_points(plan: Plan, source: str = "the plan") -> list[Point]:
    try:
        points = [point for job in planned_jobs(plan) for point in job.points]
        set(points)  # a list or an object in place of a name cannot be hashed
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as fault:
        cause = f"it lacks {fault}" if isinstance(fault, KeyError) else "a value has the wrong type"
        fix = "Write one with `utils/process_changelog.py`, or use `--base` and `--head`."
        raise BadFile(f"This is not a plan: {cause}.", Location(source), fix=fix) from None
    return points


def eval_metadata(job: PlannedJob) -> dict[str, Any]:
    """The `meta_env.json` of an eval job in which every concurrency completed."""
    point = job.points[0]
    roles = zip(("", *ROLES), (point.workers[0], point.workers[0], point.workers[-1]), strict=True)
    batch = {"eval_concs": job.concs, "completed_eval_concs": job.concs, "failed_eval_concs": []}
    metadata = {
        "is_multinode": point.is_multinode,
        **{name: getattr(point, name) for name in ("framework", "precision", "spec_decoding", "conc")},
        **{role + name: value for role, worker in roles for name, value in asdict(worker).items()},
        "recipe_fingerprint": job.row.get("recipe-fingerprint", ""),
        "model": job.row["model"],
        "infmax_model_prefix": point.model_prefix,
        "hw": job.row["runner"],
        "isl": str(point.isl),
        "osl": str(point.osl),
    }
    del metadata["num_workers"]
    return metadata | (batch if job.row.get("eval-all-concs") else {})


def _worker(role: MatrixRow) -> Worker:
    sizes = (int(role.get(key) or 1) for key in ("pp", "dcp-size", "pcp-size", "ep"))
    pp, dcp_size, pcp_size, ep = sizes
    count = int(role.get("num-worker", 1))
    return Worker(int(role["tp"]), pp, dcp_size, pcp_size, ep, bool(role.get("dp-attn")), count)
