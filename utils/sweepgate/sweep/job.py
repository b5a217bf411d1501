"""One row on one node: its name, command, environment and artifacts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from glob import escape
from pathlib import Path

from sweepgate.core.cache import cache_dir
from sweepgate.core.errors import CannotCheck
from sweepgate.plan.environment import launcher_environment, launcher_path, result_filename
from sweepgate.plan.rows import (
    Row,
    canonical,
    gpus,
    is_agentic,
    is_eval,
    is_multinode,
    measured_concurrencies,
)
from sweepgate.results.artifacts.layout import raw_artifact, result_artifact

_LONGEST_NAME = 232  # a file name holds 255 bytes, and artifacts add a prefix


@dataclass(frozen=True)
class JobOptions:
    """How jobs run, whatever their rows."""

    nodes: Sequence[str] = ()
    canary: bool = True
    fail_fast: bool = True
    again: bool = False
    timeout_minutes: float = 480
    fast_agentic: bool = False
    tools: Path | None = None
    model_path: Path | None = None

    @property
    def weights(self) -> str:
        return str(self.model_path or "")


@dataclass(frozen=True, eq=False)
class NodeJob:
    row: Row
    node: str
    options: JobOptions
    key: str = ""  # of its config, if known

    def __post_init__(self) -> None:
        if "/" in self.stem or not self.stem.isprintable() or len(self.stem.encode()) > _LONGEST_NAME:
            raise CannotCheck(f"`{self.stem}` cannot name a result file.", fix="Shorten it and drop any `/`.")

    @cached_property
    def id(self) -> str:
        """The same for the same measurement, on whichever node."""
        shortened = self.options.fast_agentic and is_agentic(self.row)
        return hashlib.sha256(f"{canonical(self.row)} {shortened}".encode()).hexdigest()[:16]

    @property
    def setup(self) -> str:
        """Unlike `id`, this stays the same when the config gets a new image or recipe."""
        return f"{self.title} {result_filename({**self.row, 'recipe-fingerprint': ''}, self.row['runner'])}"

    @property
    def concs(self) -> list[int]:
        return measured_concurrencies(self.row)

    @property
    def title(self) -> str:
        row = self.row
        what = [row["exp-name"], row["precision"], row["framework"]]
        if row.get("spec-decoding", "none") != "none":
            what.append(row["spec-decoding"])
        if is_eval(row):
            what.append("eval")
        return f"{' '.join(what)}, {_size(row)}, conc {' '.join(map(str, self.concs))}"

    @property
    def command(self) -> list[str]:
        return ["bash", launcher_path(self.node)]

    @cached_property
    def stem(self) -> str:
        return result_filename(self.row, self.node)

    @property
    def result_pattern(self) -> str:
        """The files that the launcher must leave."""
        if is_eval(self.row):
            return "results*.json"
        ending = "" if not is_multinode(self.row) else "_conc*" if is_agentic(self.row) else "_*gpus_*"
        return f"{escape(self.stem)}{ending}.json"

    @property
    def result_artifact(self) -> str:
        return result_artifact(self.row, self.stem)

    @property
    def raw_artifact(self) -> str:
        return raw_artifact(self.stem)

    @property
    def logs_artifact(self) -> str:
        kind = "eval_" if is_eval(self.row) else "multinode_" if is_multinode(self.row) else ""
        return f"{kind}server_logs_{self.stem}"

    def environment(self, workspace: Path) -> dict[str, str]:
        return launcher_environment(
            self.row,
            self.node,
            workspace=workspace,
            cache=cache_dir(),
            minutes=self.options.timeout_minutes,
            fast_agentic=self.options.fast_agentic,
            model_path=self.options.model_path,
            tools=self.options.tools,
        )


def _size(row: Row) -> str:
    if is_multinode(row):
        return f"{gpus(row)} GPUs"
    others = "".join(f" {name} {row[name]}" for name in ("pp", "ep") if row.get(name, 1) != 1)
    return f"tp {row['tp']}{others}{' dp-attn' if row.get('dp-attn') else ''}"
