"""A point: one config, arm, workload and concurrency, as a benchmark or an eval.

Matrix rows, result rows and database columns are all read into this one value, so every question of the
kind "is this the same point?" has its answer here.
"""

import json
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from sweepgate.core.scalars import as_text
from sweepgate.core.settings.sections import NameSettings

SEQUENCE_NAMES = {(1024, 1024): "1k1k", (8192, 1024): "8k1k"}


class Kind(StrEnum):
    FIXED = "fixed"
    AGENTIC = "agentic"
    EVAL = "eval"


class Worker(msgspec.Struct, frozen=True, order=True, gc=False):
    """How one engine is spread over GPUs, and how many such engines there are."""

    tp: int
    pp: int = 1
    dcp_size: int = 1
    pcp_size: int = 1
    ep: int = 1
    dp_attention: bool = False
    num_workers: int = 1
    counted_gpus: int = 0  # of all of them, as the job counted; it wins over the sizes
    dwdp_size: int = 1  # a prefill worker of this many one-GPU ranks that share their weights

    @classmethod
    def from_config(cls, fields: Mapping[str, Any]) -> "Worker":
        """From a single-node arm or matrix row, or from one role of a multi-node one."""
        get = fields.get
        return cls(
            int(fields["tp"]),
            int(get("pp") or 1),
            int(get("dcp-size") or 1),
            int(get("pcp-size") or 1),
            int(get("ep") or 1),
            bool(get("dp-attn")),
            int(get("num-worker", 1)),
            dwdp_size=int(get("dwdp-size") or 1),
        )

    @property
    def gpus_each(self) -> int:
        """Expert and decode-context parallelism share the GPUs of tensor parallelism."""
        return self.tp * self.pp * self.pcp_size * self.dwdp_size

    @property
    def gpus(self) -> int:
        return self.counted_gpus or self.num_workers * self.gpus_each

    @property
    def _other_sizes(self) -> list[tuple[str, int]]:
        sizes = {
            "pp": self.pp,
            "dcp": self.dcp_size,
            "pcp": self.pcp_size,
            "ep": self.ep,
            "dwdp": self.dwdp_size,
        }
        return [(name, size) for name, size in sizes.items() if size > 1]

    @property
    def title(self) -> str:
        """Such as `TP8 EP8 DPA`."""
        parts = [f"TP{self.tp}", *(f"{name.upper()}{size}" for name, size in self._other_sizes)]
        return " ".join([*parts, "DPA"] if self.dp_attention else parts)

    def __str__(self) -> str:
        parts = [f"tp={self.tp}", *(f"{name}={size}" for name, size in self._other_sizes)]
        if self.dp_attention:
            parts.append("dp_attention=true")
        if self.num_workers != 1:
            parts.append(f"num_workers={self.num_workers}")
        return " ".join(parts)


NO_WORKERS = Worker(0, num_workers=0)  # the decode role, where the prefill workers decode too


class FamilyKey(NamedTuple):
    """What a reader tells results apart by. It spans workloads, topologies and speculation."""

    model: str
    hardware: str
    framework: str
    precision: str


class CurveKey(NamedTuple):
    """A line of the chart. One config's points on it are a curve, which an append-only run extends."""

    family: FamilyKey
    spec_method: str
    disagg: bool
    kind: Kind
    isl: int
    osl: int
    offloads: bool
    task: str


class Point(msgspec.Struct, frozen=True, order=True, gc=False):
    """Names are as a config or a row writes them, until `named`. Unstated text is empty, a length 0."""

    kind: Kind
    model_prefix: str
    hw: str  # the runner label, in lower case
    framework: str
    precision: str
    spec_decoding: str
    isl: int
    osl: int
    workers: tuple[Worker, ...]  # one for a single node; else prefill and decode
    conc: int
    disagg: bool = False
    kv_offloading: str = "none"
    kv_offload_backend: str = ""
    task: str = ""
    checkpoint: str = ""
    image: str = ""
    recipe_fingerprint: str = ""
    key: str = ""  # of its config; empty where that is unknown
    duration: int = 0  # the seconds that a planned agentic replay is to last

    def named(self, names: NameSettings) -> "Point":
        """The point as it is published: one spelling for each name, and each pool's GPUs counted."""
        first, last = self.workers[0], self.workers[-1]
        has_decode_pool = self.is_multinode and last.num_workers > 0
        if has_decode_pool:
            workers = [replace(worker, counted_gpus=worker.gpus) for worker in self.workers]
        else:
            engine = replace(first, num_workers=1, counted_gpus=first.gpus)
            workers = [engine, NO_WORKERS] if self.is_multinode else [engine]
        return replace(
            self,
            model_prefix=names.model_of(self.model_prefix, self.checkpoint),
            hw=names.hardware_of(self.hw),
            framework=names.framework_of(self.framework),
            precision=names.precision_of(self.precision),
            spec_decoding=self.spec_decoding.lower(),
            workers=tuple(workers),
            disagg=self.disagg or has_decode_pool or self.framework.endswith("-disagg"),
            kv_offloading="on" if self.offloads else "none",
            kv_offload_backend=self.kv_offload_backend.lower(),
            task=self.task.lower(),
            checkpoint="",
            image=self.pulled_image,
            duration=0,
        )

    # Identities, from the widest to the narrowest.

    @property
    def family(self) -> FamilyKey:
        return FamilyKey(self.model_prefix, self.hw, self.framework, self.precision)

    @property
    def curve(self) -> CurveKey:
        """Of a named point. An agentic curve holds its points with and without speculation."""
        method = "" if self.kind is Kind.AGENTIC else self.spec_decoding
        return CurveKey(
            self.family, method, self.disagg, self.kind, self.isl, self.osl, self.offloads, self.task
        )

    @property
    def place(self) -> "Point":
        """The point, whatever software measured it: a new image, recipe or backend version keeps it."""
        backend = self.kv_offload_backend.partition("@")[0]
        return replace(
            self,
            kv_offload_backend=backend,
            checkpoint="",
            image="",
            recipe_fingerprint="",
            key="",
            duration=0,
        )

    @property
    def identity(self) -> "Point":
        """Of a named point: its place and its recipe, whatever config it is of."""
        return replace(self, image="", key="")

    # What can be read from it.

    @property
    def is_multinode(self) -> bool:
        return len(self.workers) > 1

    @property
    def gpus(self) -> int:
        return sum(worker.gpus for worker in self.workers)

    @property
    def offloads(self) -> bool:
        return self.kv_offloading != "none"

    @property
    def pulled_image(self) -> str:
        """Launchers for enroot write a registry's `/` as `#`."""
        return self.image.replace("#", "/")

    @property
    def sequence(self) -> str:
        """For readers: `8k/1k` for 8,192 tokens in and 1,024 out, or `agentic`."""
        if self.kind is Kind.AGENTIC:
            return "agentic"
        return f"{length_name(self.isl)}/{length_name(self.osl)}"

    @property
    def setup(self) -> str:
        """For readers: what tells the point from others of its family, sequence and concurrency."""
        first, last = self.workers[0], self.workers[-1]
        text = first.title
        if self.is_multinode and last.num_workers:
            text = f"prefill {first.num_workers}x {first.title}, decode {last.num_workers}x {last.title}"
        if self.is_multinode:
            text += f" on {self.gpus} GPUs"
        if self.spec_decoding != "none":
            text += f", {self.spec_decoding.upper()}"
        if self.offloads:
            text += f", {self.kv_offload_backend or 'KV'} offload"
        return text

    def __str__(self) -> str:
        """For findings: the fields that say something, by name."""
        fields = asdict(self) | {"recipe_fingerprint": self.recipe_fingerprint[:16]}
        del fields["kind"], fields["duration"], fields["checkpoint" if self.model_prefix else "model_prefix"]
        topology = "prefill({}) decode({})" if self.is_multinode else "{}"
        return " ".join(
            topology.format(*value) if name == "workers" else f"{name}={value}"
            for name, value in fields.items()
            if value and value != "none"
        )


def length_name(tokens: int) -> str:
    return str(tokens) if tokens % 1024 else f"{tokens // 1024}k"


def sequence_name(isl: int, osl: int) -> str:
    """As flags, buckets and file names have it."""
    return SEQUENCE_NAMES.get((isl, osl), f"{isl}_{osl}")


def backend_name(backend: object) -> str:
    """A KV offload backend, whether written as a name or as an object, in any key order."""
    if not isinstance(backend, dict):
        return as_text(backend)
    if backend.keys() <= {"name", "version"}:
        return "@".join(str(backend[key]) for key in ("name", "version") if backend.get(key))
    return json.dumps(backend, sort_keys=True)
