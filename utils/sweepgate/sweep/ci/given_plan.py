"""Carrying for a workflow that makes its own plan, as InferenceX's does."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from sweepgate.core.change import resolve_change
from sweepgate.core.git import Checkout
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.event import Trigger
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import MatrixSettings
from sweepgate.execution.digest import plain_row
from sweepgate.plan.model import EVAL_BUCKETS, points_in, rows_in
from sweepgate.plan.rows import Row, canonical, is_video
from sweepgate.results.artifacts.json_files import read_object
from sweepgate.reuse.carry import possible_jobs
from sweepgate.sweep.ci.carrying import Division, divide
from sweepgate.sweep.ci.schedule import Batch, carry_batches

TO_RUN_FILE = "to-run.json"


@dataclass(frozen=True)
class NarrowedPlan:
    to_run: dict[str, Any]
    carried: list[Batch]
    division: Division | None = None

    @property
    def outputs(self) -> dict[str, str]:
        return {"carried": _one_line(self.carried)}

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / TO_RUN_FILE).write_text(_one_line(self.to_run))
        if self.division:
            self.division.write(folder)


def narrow_plan(
    checkout: Checkout, trigger: Trigger, file: str, run_id: int | None, connect: Callable[[], GitHub]
) -> NarrowedPlan:
    """A row is carried only if our own planner makes the very same row, since we judge by that."""
    plan = read_object(file)
    points_in(plan, file)  # refuses what is no plan
    if trigger.name != "pull_request" or not run_id:
        return NarrowedPlan(plan, [])
    change, rows = resolve_change(checkout, trigger.base, trigger.head), rows_in(plan)
    ours = {canonical(plain_row(job.row)): job for job in possible_jobs(change)}
    division = divide(
        connect(), trigger, change, rows, [ours.get(canonical(plain_row(r))) for r in rows], run_id
    )
    most_rows = load_settings(change.base)[MatrixSettings].max_bucket_rows
    return NarrowedPlan(
        _without(plan, division.indexes), carry_batches(division.carried, most_rows), division
    )


def _without(plan: dict[str, Any], indexes: set[int]) -> dict[str, Any]:
    """Rows are counted as `rows_in` lists them. The workflow tests for a missing bucket, not an empty one."""
    numbers = count()

    def kept(rows: list[Row]) -> list[Row]:
        return [row for row in rows if is_video(row) or next(numbers) not in indexes]

    narrowed = dict(plan)
    for group in ("single_node", "multi_node"):
        narrowed[group] = {name: left for name, rows in plan[group].items() if (left := kept(rows))}
    return narrowed | {name: kept(plan[name]) for name in EVAL_BUCKETS.values() if name in plan}


def _one_line(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
