"""What the database holds, as plain values. Their fields are named after the columns."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

SINGLE_TURN, AGENTIC = "single_turn", "agentic_traces"
_SCORE_NAMES = ("score", "em_strict", "em_flexible")

Metrics = dict[str, float]


class Role(NamedTuple):
    tp: int
    pp: int
    dcp: int
    pcp: int
    ep: int
    dp_attention: bool
    workers: int  # 0 when one engine does both roles
    gpus: int

    def __str__(self) -> str:
        sizes = {"PP": self.pp, "DCP": self.dcp, "PCP": self.pcp, "EP": self.ep}
        parts = [f"TP{self.tp}", *(f"{name}{size}" for name, size in sizes.items() if size > 1)]
        workers = f"{self.workers}x " if self.workers else ""
        return workers + " ".join(parts + ["DPA"] * self.dp_attention)


class StoredConfig(NamedTuple):
    model: str
    hardware: str
    framework: str
    precision: str
    spec_method: str
    disagg: bool
    multinode: bool
    prefill: Role
    decode: Role

    @classmethod
    def from_columns(cls, row: Mapping[Any, Any]) -> Self:
        roles = {role: Role._make(row[f"{role}_{name}"] for name in Role._fields) for role in _ROLES}
        return cls._make(roles.get(name) or row[name] for name in cls._fields)

    def columns(self) -> dict[str, Any]:
        values = self._asdict()
        for role in _ROLES:
            values |= {f"{role}_{name}": value for name, value in values.pop(role)._asdict().items()}
        return values

    @property
    def family(self) -> tuple[Any, ...]:
        """All but the topology."""
        return self.model, self.hardware, self.framework, self.precision, self.spec_method, self.disagg

    @property
    def gpus(self) -> int:
        return self.prefill.gpus + (self.decode.gpus if self.decode.workers else 0)

    @property
    def setup(self) -> str:
        """What tells this config from others of its model, hardware, framework and precision."""
        engines = (
            f"prefill {self.prefill}, decode {self.decode}" if self.decode.workers else str(self.prefill)
        )
        gpus = f" on {self.gpus} GPUs" if self.multinode else ""
        return engines + gpus + ("" if self.spec_method == "none" else f", {self.spec_method.upper()}")


_ROLES = ("prefill", "decode")


class Measurement(NamedTuple):
    """One benchmark result."""

    config: StoredConfig
    type: str
    isl: int
    osl: int
    conc: int
    offload_mode: str
    offload_backend: str
    fingerprint: str
    image: str
    dataset: str
    job: str
    metrics: Metrics

    @property
    def key(self) -> tuple[Any, ...]:
        return self[:8]  # up to the fingerprint

    @property
    def line(self) -> tuple[Any, ...]:
        return line_of(self.config, self.type, self.isl, self.osl, self.offload_mode)

    @property
    def sequence(self) -> str:
        return "agentic" if self.type == AGENTIC else sequence_name(self.isl, self.osl)

    @property
    def throughput(self) -> float:
        """Input and output tokens per second per GPU."""
        return self.metrics["tput_per_gpu"]

    @property
    def interactivity(self) -> float | None:
        """Tokens per second that one user sees."""
        return self.metrics.get("median_intvty") or self.metrics.get("mean_intvty")

    @property
    def setup(self) -> str:
        offload = "" if self.offload_mode == "off" else f", {self.offload_backend or 'KV'} offload"
        return self.config.setup + offload


class Score(NamedTuple):
    """One eval result."""

    config: StoredConfig
    task: str
    isl: int
    osl: int
    conc: int
    fingerprint: str
    job: str  # it tells apart evals whose metadata is the same, which omits offloading
    model_prefix: str  # as written, which is how thresholds name it
    metrics: Metrics

    @property
    def key(self) -> tuple[Any, ...]:
        return self[:7]  # up to the job

    @property
    def values(self) -> list[float]:
        """The scores that a threshold applies to: the strict one and the flexible one alike."""
        return [self.metrics[name] for name in _SCORE_NAMES if name in self.metrics]


class ChangelogEntry(NamedTuple):
    base_ref: str
    head_ref: str
    position: int
    config_keys: list[str]
    description: str
    pr_link: str


@dataclass(frozen=True)
class RunInfo:
    """Where results came from. What is None is unknown, and leaves a stored value as it is."""

    source_run: str | None = None  # the run that measured them
    attempt: int | None = None
    name: str | None = None
    branch: str | None = None
    commit_sha: str | None = None
    url: str | None = None
    conclusion: str | None = None
    pull_request: int | None = None
    merge_run: str | None = None  # the run that reused them, if another did
    merge_url: str | None = None
    date: dt.date | None = None  # this and the start time are the merge run's
    started_at: dt.datetime | None = None
    append_only: bool | None = None
    sample: bool | None = None  # made-up numbers, which the report labels as such


def line_of(config: StoredConfig, type: str, isl: int, osl: int, offload_mode: str) -> tuple[Any, ...]:
    """A line is the set of points that a newer run replaces as a whole."""
    family = config._replace(spec_method="").family if type == AGENTIC else config.family
    return *family, type, isl, osl, offload_mode


def sequence_name(isl: int, osl: int) -> str:
    """`8k/1k` for 8,192 tokens in and 1,024 out."""
    return "/".join(f"{length // 1024}k" if length % 1024 == 0 else str(length) for length in (isl, osl))
