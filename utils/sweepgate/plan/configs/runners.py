"""`runners.yaml`: which nodes carry a label, their hardware, and how much of its memory an arm gets."""

from fractions import Fraction
from typing import Any, NamedTuple

from sweepgate.core.findings import Finding, error
from sweepgate.core.yaml import Document
from sweepgate.plan.configs import schema
from sweepgate.plan.configs.config import Arm, gpu_count
from sweepgate.plan.configs.spelling import normalise, spelling_findings

_LABELS = schema.map_of(schema.list_of(schema.text))
_HARDWARE = schema.record(dict.fromkeys(("available-cpu-dram-mib", "gpus-per-node"), schema.integer(1)), {})
_FILE = schema.record({"labels": _LABELS}, {"hardware": schema.map_of(_HARDWARE)})


class Hardware(NamedTuple):
    dram_mib: int
    gpus: int


class Runners:
    """Read leniently: what is faulty is left out, and `findings` says why."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._data = normalise(document.data)
        top = _mapping(self._data)
        # The older file is the bare label map.
        self._bare = (
            bool(top) and not any(isinstance(held, dict) for held in top.values()) and "labels" not in top
        )
        labels = top if self._bare else _mapping(top.get("labels"))
        self.labels = {
            name: list(map(str, nodes)) for name, nodes in labels.items() if isinstance(nodes, list)
        }
        self.sizes = {
            label: Hardware(size["available-cpu-dram-mib"], size["gpus-per-node"])
            for label, size in _mapping(top.get("hardware")).items()
            if not list(_HARDWARE(size, ()))
        }
        self._gpus_by_node = {
            node: size.gpus for label, size in self.sizes.items() for node in self.nodes(label)
        }

    @property
    def path(self) -> str:
        return self._document.path

    def nodes(self, label: str) -> list[str]:
        return self.labels.get(label, [])

    def hardware(self, label: str) -> Hardware | None:
        return self.sizes.get(label)

    def node_gpus(self, label: str) -> int | None:
        """The GPUs of the label's largest node, among those whose size is known."""
        if label in self.sizes:
            return self.sizes[label].gpus
        return max(filter(None, map(self._gpus_by_node.get, self.nodes(label))), default=None)

    def findings(self) -> list[Finding]:
        faults = (_LABELS if self._bare else _FILE)(self._data, ())
        at = self._document.at
        return [
            *self._document.duplicates,
            *(error("runners-schema", fault.message, at(*fault.keys), fix=fault.fix) for fault in faults),
            *spelling_findings(self._document),
        ]


def _mapping(data: Any) -> dict[str, Any]:
    return data if isinstance(data, dict) else {}


def offloading_gpus(arm: Arm, node: Hardware) -> int | None:
    """The GPUs of one node whose share of memory the arm gets; None if it does not fit the node."""
    if not arm.config.data.get("multinode"):
        return gpu_count(arm.data) if gpu_count(arm.data) <= node.gpus else None
    gpus = gpu_count(arm.data["prefill"])
    return min(gpus, node.gpus) if node.gpus % gpus == 0 or gpus % node.gpus == 0 else None


def dram_gb(arm: Arm, node: Hardware | None, most_mib: int) -> int:
    """0 without offloading, and for older configs, which do not say."""
    utilization = arm.item.get("dram-utilization")
    if arm.data.get("kv-offloading") != "dram" or node is None or utilization is None:
        return 0
    share = Fraction(str(utilization)) * Fraction(offloading_gpus(arm, node) or 0, node.gpus)
    return int(min(node.dram_mib, most_mib) * 2**20 * share / 10**9)
