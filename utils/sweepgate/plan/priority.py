"""Queue priority: a score and a token for every row of a plan."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection
from decimal import Decimal
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.scalars import as_whole
from sweepgate.core.wording import did_you_mean
from sweepgate.core.yaml import Document
from sweepgate.plan.configs import schema
from sweepgate.plan.model import Plan, bucket
from sweepgate.plan.rows import Row, canonical, is_agentic, is_eval, is_multinode

_DECIMAL = re.compile(r"[-+]?(?:[0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)(?:e-[0-9]{1,2})?")
_NUMBER = schema.value("a number", lambda found: bool(_DECIMAL.fullmatch(str(found))))  # quoted or not
_NAMES = schema.list_of(schema.text, may_be_empty=True)
_TABLES = ("event", "precision", "spec-decoding", "framework-prefix", "model-prefix")
_TRAITS = {"multi-node": is_multinode, "agentic": is_agentic, "eval-only": is_eval}
_LABELS = {
    "skip-queue": schema.record({"name": schema.text}, {}),
    "checklist-complete": schema.record({"names": _NAMES, "adjustment": _NUMBER}, {}),
    "patchwork": schema.record({"names": _NAMES, "score": _NUMBER}, {"waived-by": _NAMES}),
}
_ADJUSTMENTS = dict.fromkeys(_TABLES, schema.map_of(_NUMBER)) | dict.fromkeys(
    (*_TRAITS, "checklist-complete", "additional-node"), _NUMBER
)
_POLICY = schema.record(
    {"base-score": _NUMBER},
    {
        "version": _NUMBER,
        "adjustments": schema.record({}, _ADJUSTMENTS),
        "patchwork-score": _NUMBER,
        "labels": schema.record({}, _LABELS),
    },
)


class Queue(NamedTuple):
    """What, beside a row itself, decides its place."""

    event: str = "pull_request"
    labels: Collection[str] = ()
    namespace: str = "local"
    pr: int | None = None
    criteria: Collection[str] | None = None  # if given, only the traits named here count


class Policy:
    def __init__(self, document: Document) -> None:
        faults = [fault.finding("priority-policy", document) for fault in _POLICY(document.data, ())]
        if found := document.duplicates + faults:
            raise BadFile.of(found)
        self._base = document.data["base-score"]
        self._adjustments = document.data.get("adjustments") or {}
        self._labels = {name: (document.data.get("labels") or {}).get(name) or {} for name in _LABELS}
        # A policy without `labels` gives these two numbers in other places.
        self._labels["patchwork"].setdefault("score", document.data.get("patchwork-score") or 0)
        checklist = self._adjustments.get("checklist-complete") or 0
        self._labels["checklist-complete"].setdefault("adjustment", checklist)

    def check_criteria(self, criteria: Collection[str]) -> None:
        tables = (self._table(name) for name in _TABLES if name != "event")
        known = [
            *_TRAITS,
            "patchwork",
            "checklist-complete",
            *(str(key) for table in tables for key in table),
        ]
        for name in criteria:
            if name not in known:
                fix = did_you_mean(name, known, f"Use some of {', '.join(known)}.")
                raise Refused(f"`{name}` is not a criterion of the policy.", fix=fix, rule="priority-policy")

    def queued(self, plan: Plan, queue: Queue) -> Plan:
        """The plan with every row prioritised, just as in its JSON form."""
        jobs, sizes = [], Counter[tuple[str, ...]]()
        for job, row in zip(plan.jobs, plan.rows, strict=True):
            path = bucket(row)
            jobs.append(job._replace(row=self.prioritise(row, queue, (*path, str(sizes[path])))))
            sizes[path] += 1
        return plan._replace(jobs=jobs)

    def prioritise(self, plan: Any, queue: Queue, path: tuple[str, ...] = ()) -> Any:
        """A copy of a plan's JSON form in which every row has `priority` and `queue-token`."""
        if isinstance(plan, list):
            return [self.prioritise(item, queue, (*path, str(index))) for index, item in enumerate(plan)]
        if not isinstance(plan, dict):
            return plan
        if not ("runner" in plan and "framework" in plan):
            return {name: self.prioritise(held, queue, (*path, name)) for name, held in plan.items()}
        token = hashlib.sha256(f"{queue.namespace}:{'/'.join(path)}:{canonical(plan)}".encode()).hexdigest()
        row = plan | {"priority": f"{self._score(plan, queue):.3f}", "queue-token": token[:32]}
        skips = queue.pr is not None and self._labels["skip-queue"].get("name") in queue.labels
        return row | {"skip-queue-pr": queue.pr} if skips else row

    def _score(self, row: Row, queue: Queue) -> Decimal:
        patchwork = self._labels["patchwork"]
        waived = any(name in queue.labels for name in patchwork.get("waived-by") or ())
        if self._marked("patchwork", queue) and not waived:
            return Decimal(str(patchwork.get("score", 0)))
        terms = [self._base, self._table("event").get(queue.event, 0)]
        terms += (
            term for name, term in self._traits(row) if queue.criteria is None or name in queue.criteria
        )
        if self._marked("checklist-complete", queue):
            terms.append(self._labels["checklist-complete"].get("adjustment", 0))
        for_each_node = Decimal(str(self._adjustments.get("additional-node") or 0))
        further_nodes = max((as_whole(row.get("node-count")) or 1) - 1, 0)
        return sum((Decimal(str(term)) for term in terms), for_each_node * further_nodes)

    def _traits(self, row: Row) -> list[tuple[str, float]]:
        traits = [(name, self._adjustments.get(name) or 0) for name, has in _TRAITS.items() if has(row)]
        for field in ("precision", "spec-decoding", "model-prefix"):
            traits.append((str(row.get(field)), self._table(field).get(str(row.get(field)), 0)))
        for prefix, term in self._table("framework-prefix").items():
            if f"{row['framework']}-".startswith(f"{prefix}-"):
                return [*traits, (prefix, term)]
        return traits

    def _table(self, name: str) -> dict[str, float]:
        return self._adjustments.get(name) or {}

    def _marked(self, mark: str, queue: Queue) -> bool:
        by_label = any(name in queue.labels for name in self._labels[mark].get("names", ()))
        return by_label or mark in (queue.criteria or ())
