"""A config and its arms."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.yaml_document import KeyPath
from sweepgate.plan.configs.master_file import Block
from sweepgate.plan.configs.schema import FIXED, ROLES, SCENARIOS, shape_faults
from sweepgate.plan.configs.shapes import Fault


class Config:
    """A config that is sound enough to expand. Otherwise `data` and `arms` raise `BadFile`."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.key = block.key
        self.path = block.at.path

    @cached_property
    def data(self) -> dict[str, Any]:
        """As written, without defaults; only the spelling of numbers and booleans is unified."""
        if faults := shape_faults(self.key, self.block.data, strict=False):
            raise BadFile.of([self.finding(fault) for fault in faults])
        return dict(self.block.data)

    @cached_property
    def arms(self) -> list[Arm]:
        """Fixed-sequence arms, then agentic ones, each in file order."""
        places: list[tuple[str, KeyPath, Any]] = [
            (FIXED, ("seq-len-configs",), self.data.get("seq-len-configs"))
        ]
        places += [
            (name, ("scenarios", name), (self.data.get("scenarios") or {}).get(name)) for name in SCENARIOS
        ]
        return [
            Arm(self, scenario, item, arm, (*keys, item_index, "search-space", arm_index))
            for scenario, keys, items in places
            for item_index, item in enumerate(items or ())
            for arm_index, arm in enumerate(item["search-space"])
        ]

    def at(self, *keys: object) -> Location:
        return self.block.document.at(self.key, *keys) if keys else self.block.at

    def finding(self, fault: Fault) -> Finding:
        message = fault.message if len(fault.keys) == 1 else f"{self.key}: {fault.message}"
        return error("config-schema", message, self.at(*fault.keys[1:]), fix=fault.fix)


class Arm(NamedTuple):
    """One item of a `search-space`."""

    config: Config
    scenario: str
    item: dict[str, Any]  # the scenario item that holds the search space
    data: dict[str, Any]
    keys: KeyPath  # from the config down to the arm

    def at(self, *keys: object) -> Location:
        return self.config.at(*self.keys, *keys)

    @property
    def settings(self) -> dict[str, str]:
        """The workers' additional settings as a job exports them: prefill first, the last value winning."""
        return {name: value for name, value, _ in self._settings()}

    def setting_at(self, name: str) -> Location:
        return self.at(*{found: keys for found, _, keys in self._settings()}.get(name, ()))

    def _settings(self) -> list[tuple[str, str, KeyPath]]:
        return [
            (name, value, (role, "additional-settings", index))
            for role in (ROLES if self.config.data.get("multinode") else ())
            for index, setting in enumerate(self.data[role].get("additional-settings") or ())
            for name, _, value in [setting.partition("=")]
        ]


def gpu_count(worker: dict[str, Any]) -> int:
    """The GPUs of one worker, single-node arm or single-node row."""
    return int(worker["tp"] * (worker.get("pp") or 1) * (worker.get("pcp-size") or 1))
