"""The recipe of a row with `srt-recipe`: which variant serves it, and what its launcher makes of that.

Such a row has no launcher script and no benchmark script. Its file is merged over the shared blocks of its
kind, one variant is taken, and the row's model, image and lengths are written into it.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_whole
from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import EngineSettings
from sweepgate.core.text import decode
from sweepgate.core.yaml import Document, KeyPath, parse_yaml, with_text_keys
from sweepgate.plan.configs.config import gpu_count
from sweepgate.plan.configs.schema import EVAL_RECIPE, RECIPE, ROLES, WORKER_GPUS
from sweepgate.plan.engine_flags import Fact, Parallelism, engine_of, plain_name
from sweepgate.plan.rows import Row, canonical, is_agentic, is_eval, is_multinode, is_video, recipe
from sweepgate.plan.variants import Variant, dig, leaves, merged, variants

SHARED_FOLDER = "configs/srt-recipes"
_SOMEWHERE = Location("")  # choosing a variant needs no line
_ENV = ("benchmark", "env")
_AGGREGATED = ("roles", "agg")
# What differs between the concurrencies and clusters that one recipe serves.
_NOT_FINGERPRINTED = (
    ("name",),
    ("benchmark", "concurrencies"),
    (*_ENV, "CONC"),
    (*_ENV, "CONC_LIST"),
    ("telemetry", "dcgm_exporter", "port"),
)


class Recipes:
    """The recipe files of one revision, each parsed once. A file that cannot be parsed raises `BadFile`."""

    def __init__(self, read: Callable[[str], bytes | None], settings: Callable[[], Settings]) -> None:
        self._read = read
        self._settings = settings
        self._documents: dict[str, Document | None] = {}
        self._variants: dict[tuple[str, ...], list[Variant]] = {}

    def document(self, path: str) -> Document | None:
        if path not in self._documents:
            data = self._read(path)
            self._documents[path] = None if data is None else parse_yaml(decode(data, path), path)
        return self._documents[path]

    def shared_blocks(self, row: Row) -> list[Document]:
        """None in a revision whose recipes are whole, and so name their own model and image."""
        return [document for document in map(self.document, shared_paths(row)) if document]

    def candidates(self, row: Row) -> list[Variant]:
        """The variants that the row's reference allows, each over the shared blocks."""
        key = (reference(row), *shared_paths(row))
        if key not in self._variants:
            path, selector = split_reference(reference(row))
            document = self.document(path)
            found = variants(document, selector) if document else []
            self._variants[key] = [variant.over(self.shared_blocks(row)) for variant in found]
        return self._variants[key]

    def serving(self, row: Row) -> list[Variant]:
        """The candidates that fit the row. Its job can start only if there is exactly one."""
        found = self.candidates(row)
        if is_multinode(row):
            return found
        found = [variant for variant in found if not any(conflicts(variant, row))]
        if len(found) < 2 or is_video(row):
            return found
        # An engine's arguments only tell candidates apart. The rules judge the labels of the chosen one.
        engines = self._settings()[EngineSettings]
        agreements = [_agreement(variant.data, row, engines) for variant in found]
        return [each for each, count in zip(found, agreements, strict=True) if count == max(agreements)]

    def variant(self, row: Row) -> Variant | None:
        """What the row runs, or was plainly meant to."""
        found = self.serving(row) or self.candidates(row)
        return found[0] if len(found) == 1 else None

    def composed(self, row: Row) -> dict[Any, Any] | None:
        """The recipe as it is submitted, less what depends on the concurrency or the cluster."""
        if (variant := self.variant(row)) is None:
            return None
        composed = merged({"benchmark": {"env": {}}}, _bound_recipe(variant, row))
        for *parents, name in _NOT_FINGERPRINTED:
            if isinstance(holder := dig(composed, *parents), dict):
                holder.pop(name, None)
        return composed

    def fingerprint(self, row: Row) -> str:
        """InferenceX's name for what a row runs. An edit of the row's variant changes it."""
        what = recipe(row)
        if RECIPE in row:
            what = canonical({"row": json.loads(what), "recipe": [with_text_keys(self.composed(row))]})
        return hashlib.sha256(what.encode()).hexdigest()

    def node_count(self, row: Row) -> int | None:
        """The nodes that a multi-node recipe asks for. InferenceX does not read them from a zip block."""
        try:
            variant = self.variant(row)
        except BadFile:
            return None  # The config's findings say so.
        if variant is None or variant.layers[-1].position is not None:
            return None
        return _nodes(variant.data)


def reference(row: Row) -> str:
    """`<path>[:<selector>]` of the recipe that the row's job runs; empty if a launcher script decides."""
    return str((is_eval(row) and row.get(EVAL_RECIPE)) or row.get(RECIPE) or "")


def split_reference(text: str) -> tuple[str, str | None]:
    path, _, selector = text.partition(":")
    return path, selector or None


def shared_paths(row: Row) -> list[str]:
    if is_agentic(row) or is_video(row):
        names = ["agentic" if is_agentic(row) else "video"]
    else:
        names = ["fixed-sequence-multi" if is_multinode(row) else "fixed-sequence-single"]
    if row.get("power"):
        names.append("telemetry-dcgm")
    return [f"{SHARED_FOLDER}/{name}.yaml" for name in names]


def bound_values(variant: Variant, row: Row) -> dict[KeyPath, str]:
    """What the launcher writes into the recipe."""
    values: dict[KeyPath, str] = {
        ("model", "path"): f"hf:{row['model']}",
        ("model", "container"): row["image"],
        ("model", "precision"): row["precision"],
    }
    identity = {("model", "repo"): row["model"], ("container", "image"): row["image"].replace("#", "/", 1)}
    for (parent, name), value in identity.items():
        if isinstance(dig(variant.data, "identity", parent), dict):
            values["identity", parent, name] = value
    environment = {"ISL": str(row["isl"]), "OSL": str(row["osl"])} if "isl" in row else {}
    if not is_multinode(row):
        environment["MODEL"] = row["model"]
        if "isl" in row:
            environment["RANDOM_RANGE_RATIO"] = "0.8"
            environment["USE_CHAT_TEMPLATE"] = "true" if speculates(variant.data) else "false"
    return values | {(*_ENV, name): value for name, value in environment.items()}


def _bound_recipe(variant: Variant, row: Row) -> dict[Any, Any]:
    """A whole recipe keeps its own values, which the rules then compare with the row's."""
    bound: dict[Any, Any] = {}
    for (*parents, name), value in bound_values(variant, row).items():
        holder = bound
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[name] = value
    return merged(bound, variant.data)


def role_sizes(row: Row) -> dict[KeyPath, int]:
    """What the recipe's `roles` must say, or leave to the launcher."""
    if is_video(row):
        sizes = {"agg": {"gpus": row["gpus"]}}
    elif not is_multinode(row):
        sizes = {"agg": {"nodes": 1, "workers": 1, "gpus": gpu_count(row)}}
    else:
        roles = dict(zip(ROLES, ROLES, strict=True)) if row.get("disagg") else {"agg": "prefill"}
        sizes = {
            name: {"workers": row[role]["num-worker"], "gpus": row[role][WORKER_GPUS]}
            for name, role in roles.items()
            if WORKER_GPUS in row[role]
        }
    return {("roles", role, name): size for role, held in sizes.items() for name, size in held.items()}


def conflicts(variant: Variant, row: Row) -> Iterator[tuple[KeyPath, object]]:
    """What a single-node variant states against the row, each with the value that the row needs."""
    wanted: dict[KeyPath, object] = dict(role_sizes(row))
    fields = {"CONC": "conc", "KV_OFFLOADING": "kv-offloading", "TOTAL_CPU_DRAM_GB": "total-cpu-dram-gb"}
    wanted |= {(*_ENV, name): row[field] for name, field in fields.items() if field in row}
    for keys, value in wanted.items():
        stated = dig(variant.data, *keys)
        if stated is not None and str(stated) != str(value):
            yield keys, value


def speculates(data: dict[Any, Any]) -> bool:
    """Every engine has the word in the name of the option that turns speculative decoding on."""
    return any(
        "speculative" in name and value.only.lower() not in ("none", "false", "0", "", "{}")
        for name, value in _arguments(data).items()
    )


class _Written(NamedTuple):
    only: str
    at: Location = _SOMEWHERE


def _arguments(data: dict[Any, Any]) -> dict[str, _Written]:
    written = dig(data, *_AGGREGATED, "args")
    items = written.items() if isinstance(written, dict) else ()
    return {plain_name(str(name)): _Written(str(value)) for name, value in items if value is not None}


def _agreement(data: dict[Any, Any], row: Row, settings: EngineSettings) -> tuple[bool, int]:
    """Whether a variant is of the row's engine, and the labels it bears out less those it contradicts."""
    named = str(dig(data, "engine", "type") or data.get("engine") or row["framework"])
    same_engine = any(word in named for word in row["framework"].split("-"))
    read = Parallelism(settings, engine_of(named), _arguments(data), _SOMEWHERE, complete=True)
    labelled = [
        (Fact(speculates(data), _SOMEWHERE), row["spec-decoding"] != "none"),
        (read.gpus, gpu_count(row)),
        (read.ep, row["ep"]),
        (read.dp_attention, row["dp-attn"]),
        (read.pp, row["pp"]),
        (read.dcp, row["dcp-size"]),
        (read.pcp, row["pcp-size"]),
    ]
    return same_engine, sum(1 if fact.value == label else -1 for fact, label in labelled if fact)


def _nodes(data: dict[Any, Any]) -> int | None:
    # A role that shares another's nodes says `colocate`, which is no number.
    workers = sum(as_whole(held) or 0 for keys, held in leaves(data.get("roles")) if keys[1:] == ("nodes",))
    if not workers:
        return None
    listed = data.get("services")
    services = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    services = [each for each in services if each.get("enabled") is not False]
    discovery = [each for each in services if (each.get("type") or each.get("name")) in ("etcd", "nats")]
    dedicated = sum(
        any(dig(part, "placement", "node") == "dedicated" for part in parts)
        for parts in ([data.get("frontend")], [data.get("benchmark")], discovery)
    )
    if dig(data, "benchmark", "colocate_with_frontend") is not False:
        dedicated = min(dedicated, 1)
    return workers + sum(as_whole(each.get("nodes")) or 0 for each in services) + dedicated
