"""A config and its arms. A master file is cut into blocks, and only those in question are parsed."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.yaml import Document, KeyPath, parse_yaml
from sweepgate.plan.configs.schema import (
    ALL_SCENARIOS,
    EVAL_RECIPE,
    FIXED,
    RECIPE,
    RECIPE_FOLDER,
    ROLES,
    VIDEO,
    Fault,
    shape_faults,
)
from sweepgate.plan.configs.spelling import normalise
from sweepgate.plan.point import Worker

_TOP_LINE = re.compile(r"\n(?=[^ \t\n#])")
_KEY = re.compile(r"([A-Za-z_.][^\s:#]*|[0-9][^\s:#]*-[^\s:#]*|\"[^\"\\\n]*\"|'[^'\n]*'):(?:\s|$)")
_ALIAS = re.compile(r"[:,\[-][ \t]*\*[\w.-]|^[ \t]*\*[\w.-]", re.MULTILINE)
_PREAMBLE = re.compile(r"(?:(?:---)?[ \t]*(?:(?<!-)#.*)?\n)*+")


class ConfigBlock:
    """One top-level key of a master file and the text under it."""

    def __init__(self, key: str, text: str, at: Location, file_text: str) -> None:
        self.key = key
        self.text = text
        self.at = at
        self._file_text = file_text

    @cached_property
    def stands_alone(self) -> bool:
        """Whether equal text means an equal config; an alias may point into another block."""
        return "*" not in self.text or _ALIAS.search(self.text) is None

    @cached_property
    def document(self) -> Document:
        try:
            return _parsed(self.text, self.at.path, self.at.line or 1)
        except BadFile:
            if self.stands_alone:
                raise
        return _parsed(self._file_text, self.at.path)

    @cached_property
    def data(self) -> Any:
        parsed = self.document.data
        if not isinstance(parsed, dict) or self.key not in parsed:
            raise BadFile(
                f"`{self.key}` cannot be a config key.", self.at, fix="Quote it.", rule="config-schema"
            )
        return normalise(parsed[self.key])


def split_blocks(text: str, path: str) -> list[ConfigBlock]:
    """In file order, repeated keys included. Raises `BadFile` if the file is no mapping of configs."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # as YAML does, so that line ends edit no config
    if any(line_break in text for line_break in "\x85\u2028\u2029"):
        return _parsed_blocks(text, path)
    preamble = _PREAMBLE.match(text)
    first = preamble.end() if preamble else 0
    starts = [first, *(found.end() for found in _TOP_LINE.finditer(text, first))]
    blocks, line = [], text.count("\n", 0, first) + 1
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        key = _KEY.match(text, start)
        if key is None:
            return _parsed_blocks(text, path)
        blocks.append(ConfigBlock(key[1].strip("\"'"), text[start:end], Location(path, line), text))
        line += text.count("\n", start, end)
    return blocks


def _parsed_blocks(text: str, path: str) -> list[ConfigBlock]:
    """For a file laid out in any other way, the blocks share one parse of the whole."""
    document = _parsed(text, path)
    if not isinstance(document.data, dict | None):
        message = "A master file must map config keys to configs."
        raise BadFile(message, document.at(), fix="Start each config with `<key>:`.", rule="config-schema")
    if document.duplicates:
        raise BadFile.of(document.duplicates)
    blocks = [
        ConfigBlock(str(key), f"{key}:\n  {document.source(key) or text}", document.at(key), text)
        for key in document.data or {}
    ]
    for block in blocks:
        block.document = document
    return blocks


def _parsed(text: str, path: str, first_line: int = 1) -> Document:
    parsed = _parse_once(text, path, first_line)
    if isinstance(parsed, list):
        raise BadFile.of(parsed)
    return parsed


@lru_cache(maxsize=1024)
def _parse_once(text: str, path: str, first_line: int) -> Document | list[Finding]:
    """A failure is remembered too, since every rule, and every block with an alias, would meet it again."""
    try:
        return parse_yaml(text, path, first_line)
    except BadFile as fault:
        return fault.findings


class Config:
    """A config that is sound enough to expand. Otherwise `data` and `arms` raise `BadFile`."""

    def __init__(self, block: ConfigBlock) -> None:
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
        """Fixed-sequence arms, then agentic ones, each in file order. Each of their rows measures points."""
        return [arm for arm in self.all_arms if arm.scenario != VIDEO]

    @cached_property
    def all_arms(self) -> list[Arm]:
        """With the video arms, which are planned but whose results are not read."""
        places: list[tuple[str, KeyPath, Any]] = [
            (FIXED, ("seq-len-configs",), self.data.get("seq-len-configs"))
        ]
        places += [
            (name, ("scenarios", name), (self.data.get("scenarios") or {}).get(name))
            for name in ALL_SCENARIOS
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
    def identity(self) -> tuple[str, KeyPath]:
        """What tells the arm from every other of its revision. An arm itself cannot be hashed."""
        return self.config.key, self.keys

    @property
    def position(self) -> int:
        """Its index in its config's `arms`."""
        return [arm.keys for arm in self.config.arms].index(self.keys)

    @property
    def roles(self) -> dict[str, dict[str, Any]]:
        """Prefill and decode; nothing on a single node. A `worker` is a prefill role that decodes too."""
        if not self.config.data.get("multinode") or self.scenario == VIDEO:
            return {}
        if "worker" not in self.data:
            return {role: self.data[role] for role in ROLES}
        worker = self.data["worker"] | {"num-worker": self.data["worker"].get("num-worker") or 1}
        idle = {name: held for name, held in worker.items() if name != "additional-settings"}
        return {"prefill": worker, "decode": idle | {"num-worker": 0}}

    def role_keys(self, role: str) -> KeyPath:
        """Under which key of the arm a role is written."""
        return ("worker" if "worker" in self.data else role,)

    def recipe_reference(self, field: str) -> str | None:
        """A path in the tree, with its selector. Without `srt-recipe-dir`, the arm gives the whole path."""
        written, folder = self.data.get(field), self.config.data.get(RECIPE_FOLDER)
        if not (written and folder):
            return written
        nodes = "multi" if self.config.data.get("multinode") else "single"
        return f"benchmarks/{nodes}_node/srt-slurm-recipes/{folder}/{written}"

    @property
    def settings(self) -> dict[str, str]:
        """The workers' additional settings as a job exports them: prefill first, the last value winning."""
        return {name: value for name, value, _ in self._settings()}

    def setting_at(self, name: str) -> Location:
        """Where the arm gives an additional setting, or names a recipe."""
        return self.at(name) if name in (RECIPE, EVAL_RECIPE) else self.at(*self.setting_keys(name))

    def setting_keys(self, name: str) -> KeyPath:
        return {found: keys for found, _, keys in self._settings()}.get(name, ())

    def _settings(self) -> list[tuple[str, str, KeyPath]]:
        return [
            (name, value, (*self.role_keys(role), "additional-settings", index))
            for role, worker in self.roles.items()
            for index, setting in enumerate(worker.get("additional-settings") or ())
            for name, _, value in [setting.partition("=")]
        ]


def gpu_count(worker: dict[str, Any]) -> int:
    """The GPUs of one worker, single-node arm or single-node row."""
    return Worker.from_config(worker).gpus_each
