"""`runners.yaml`: which nodes carry a label, their hardware or cluster, and how much memory an arm gets."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.scalars import mapping_at
from sweepgate.core.settings.sections import gpu_family
from sweepgate.core.wording import count, listing
from sweepgate.core.yaml import Document
from sweepgate.plan.configs import schema
from sweepgate.plan.configs.config import Arm, gpu_count
from sweepgate.plan.configs.spelling import normalise, spelling_findings

_LABELS = schema.map_of(schema.list_of(schema.text))
_HARDWARE = schema.record(dict.fromkeys(("available-cpu-dram-mib", "gpus-per-node"), schema.integer(1)), {})
_CLUSTER = schema.record(
    {"gpus-per-node": schema.integer(1)}, {"available-cpu-dram-mib": schema.integer(1)}, closed=False
)
_FILE = schema.record(
    {"labels": _LABELS}, {"hardware": schema.map_of(_HARDWARE), "clusters": schema.map_of(_CLUSTER)}
)
CLUSTER = "cluster:"


class Hardware(NamedTuple):
    dram_mib: int | None  # a cluster's record may leave it out
    gpus: int


class Runners:
    """Read leniently: what is faulty is left out, and `findings` says why."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._data = normalise(document.data)
        top = mapping_at(self._data)
        # The older file is the bare label map.
        self._bare = (
            bool(top) and not any(isinstance(held, dict) for held in top.values()) and "labels" not in top
        )
        labels = top if self._bare else mapping_at(top.get("labels"))
        self.labels = {
            name: list(map(str, nodes)) for name, nodes in labels.items() if isinstance(nodes, list)
        }
        self.sizes = {
            label: Hardware(size["available-cpu-dram-mib"], size["gpus-per-node"])
            for label, size in mapping_at(top.get("hardware")).items()
            if not list(_HARDWARE(size, ()))
        }
        self.clusters = {
            name: record
            for name, record in mapping_at(top.get("clusters")).items()
            if not list(_CLUSTER(record, ()))
        }
        self.sizes |= {
            CLUSTER + name: Hardware(record.get("available-cpu-dram-mib"), record["gpus-per-node"])
            for name, record in self.clusters.items()
        }
        self._gpus_by_node = {
            node: size.gpus for label, size in self.sizes.items() for node in self.nodes(label)
        }

    @property
    def path(self) -> str:
        return self._document.path

    def at(self, *keys: object) -> Location:
        return self._document.at(*keys)

    def nodes(self, label: str) -> list[str]:
        return self.labels.get(label, [])

    def hardware(self, label: str) -> Hardware | None:
        return self.sizes.get(label)

    def clusters_of(self, label: str) -> dict[str, dict[str, Any]]:
        """The record of each cluster that could take a job of the label, or of a single node."""
        nodes = {label, *self.nodes(label)}
        return {
            name: record
            for name, record in self.clusters.items()
            if label == CLUSTER + name or not nodes.isdisjoint(self.nodes(CLUSTER + name))
        }

    def fabrics(self, label: str) -> dict[str, Mapping[str, Any]]:
        """For each of those clusters, the network facts that a recipe may take as `@fabric.<name>`."""
        records = self.clusters_of(label).items()
        return {name: mapping_at(record, "slurm", "srt-slurm", "fabric") for name, record in records}

    def node_gpus(self, label: str) -> int | None:
        """The GPUs of the label's largest node, among those whose size is known."""
        if label in self.sizes:
            return self.sizes[label].gpus
        family = gpu_family(label)
        related = {
            each["gpus-per-node"] for name, each in self.clusters.items() if gpu_family(name) == family
        }
        by_family = related.pop() if len(related) == 1 else None
        return max(filter(None, map(self._gpus_by_node.get, self.nodes(label))), default=by_family)

    def findings(self) -> list[Finding]:
        faults = (_LABELS if self._bare else _FILE)(self._data, ())
        return [
            *self._document.duplicates,
            *self._document.repeats,
            *(fault.finding("runners-schema", self._document) for fault in faults),
            *(self._cluster_findings() if "clusters" in mapping_at(self._data) and not self._bare else ()),
            *spelling_findings(self._document),
        ]

    def _cluster_findings(self) -> Iterator[Finding]:
        """A job finds its cluster, and its partition in that, by the name of the node that took it."""
        at = self._document.at
        recorded = mapping_at(self._data, "clusters")
        for label in self.labels:
            if label.startswith(CLUSTER) and label.removeprefix(CLUSTER) not in recorded:
                message = f"`{label}` has no record under `clusters`."
                yield error(
                    "runners-schema", message, at("labels", label), fix="Add one, or remove the label."
                )
        first_label = {node: label for label, nodes in reversed(self.labels.items()) for node in nodes}
        for node, label in first_label.items():
            clusters = self._labels_of(node, CLUSTER)
            if len(clusters) != 1:
                severity = error if clusters else warning  # the node may be on its way in or out
                message = (
                    f"`{node}` is in {count(len(clusters), '`cluster:` label')}, so no job can start on it."
                )
                yield severity("runners-schema", message, at("labels", label), fix="List it in exactly one.")
                continue
            allowed = mapping_at(self.clusters.get(clusters[0], {}).get("slurm")).get("partitions")
            partitions = self._labels_of(node, "partition:")
            if (
                isinstance(allowed, list)
                and allowed
                and not (len(partitions) == 1 and partitions[0] in allowed)
            ):
                message = f"`{node}` needs exactly one `partition:` label, out of {listing(allowed)}."
                place = at("labels", CLUSTER + clusters[0])
                yield error("runners-schema", message, place, fix="List it under that of its partition.")

    def _labels_of(self, node: str, prefix: str) -> list[str]:
        carried = (
            label for label, nodes in self.labels.items() if label.startswith(prefix) and node in nodes
        )
        return [label.removeprefix(prefix) for label in carried]


def offloads_decode(arm: Arm) -> bool:
    """Whether the decode workers get a share of memory too, which only a recipe's launcher hands on."""
    has_decode_pool = arm.config.data.get("disagg") and arm.roles
    return bool(has_decode_pool and arm.data.get(schema.RECIPE) and arm.data.get("kv-offloading") == "dram")


def offloading_gpus(arm: Arm, node: Hardware, role: str = "prefill") -> int | None:
    """The GPUs of one node whose share of memory the arm gets; None if it does not fit the node."""
    if not arm.config.data.get("multinode"):
        return gpu_count(arm.data) if gpu_count(arm.data) <= node.gpus else None
    gpus = gpu_count(arm.roles[role])
    return min(gpus, node.gpus) if node.gpus % gpus == 0 or gpus % node.gpus == 0 else None


def dram_share(arm: Arm) -> float | None:
    """How much of their GPUs' share of memory the workers may use. `gpus-per-worker` came with all of it."""
    states_gpus = any(worker.get(schema.WORKER_GPUS) for worker in (arm.data, *arm.roles.values()))
    return arm.item.get("dram-utilization") or (1 if states_gpus else None)


def dram_gb(arm: Arm, node: Hardware | None, most_mib: int, role: str = "prefill") -> int:
    """0 without offloading, and for older configs, which do not say."""
    utilization = dram_share(arm)
    if (
        arm.data.get("kv-offloading") != "dram"
        or node is None
        or node.dram_mib is None
        or utilization is None
    ):
        return 0
    share = Fraction(str(utilization)) * Fraction(offloading_gpus(arm, node, role) or 0, node.gpus)
    return int(min(node.dram_mib, most_mib) * 2**20 * share / 10**9)
