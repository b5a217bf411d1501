"""The variants of an srt-slurm recipe file.

A plain file is one recipe. A bundle has a `base`, and each `override_<name>` block merged over it is a
variant. A `zip_override_<name>` block holds lists, and gives one variant for each position in them.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, NamedTuple

from sweepgate.core.yaml import Document, KeyPath

BASE, ZIP = "base", "zip_override"
_SELECTOR = re.compile(r"(.*?)(?:\[([0-9]{1,6})\])?", re.DOTALL)


class Layer(NamedTuple):
    """A block of a file that goes into a recipe."""

    document: Document
    root: KeyPath = ()
    position: int | None = None  # in the lists of a zip block

    @property
    def data(self) -> dict[Any, Any]:
        block = dig(self.document.data, *self.root)
        if not isinstance(block, dict):
            return {}
        return block if self.position is None else dict(_item(block, self.position))

    def written_at(self, keys: KeyPath) -> KeyPath | None:
        """Where in its file the layer sets a value; None if it does not."""
        held, written = dig(self.document.data, *self.root), self.root
        zipping = self.position is not None
        for key in keys:
            if not isinstance(held, dict) or key not in held:
                return None
            held, written = held[key], (*written, key)
            if zipping and isinstance(held, list) and held:
                index = min(self.position or 0, len(held) - 1)
                held, written, zipping = held[index], (*written, index), False
        return written


class Variant:
    def __init__(self, name: str | None, document: Document, layers: list[Layer]) -> None:
        self.name = name  # its selector; None for a plain file
        self.document = document
        self.layers = layers  # the last one wins

    @cached_property
    def data(self) -> dict[Any, Any]:
        recipe: dict[Any, Any] = {}
        for layer in self.layers:
            recipe = merged(recipe, layer.data, null_deletes=layer.root not in ((), (BASE,)))
        if self.name and (schema := self.document.data.get("schema")) is not None:
            recipe.setdefault("schema", schema)
        return recipe

    def over(self, shared: list[Document]) -> "Variant":
        return Variant(self.name, self.document, [*map(Layer, shared), *self.layers])

    def source(self, keys: KeyPath) -> tuple[Document, KeyPath]:
        """The file and the keys that give a value of the recipe; for any other, the variant's own block."""
        for layer in reversed(self.layers):
            if (written := layer.written_at(keys)) is not None:
                return layer.document, written
        return self.document, self.layers[-1].root


def is_bundle(document: Document) -> bool:
    return isinstance(document.data, dict) and BASE in document.data


def variants(document: Document, selector: str | None = None) -> list[Variant]:
    """Those that a selector picks: `zip_override_x[1]`, `override_tp4_*`. Without one, all but the base."""
    if not is_bundle(document):
        return [Variant(None, document, [Layer(document)])]
    base = Layer(document, (BASE,))
    name, index = _SELECTOR.fullmatch(selector or "").groups()  # type: ignore[union-attr]
    if name == BASE:
        return [Variant(BASE, document, [base])]
    overrides = [key for key in document.data if str(key).startswith(("override", ZIP))]
    found = []
    for block in [key for key in overrides if fnmatchcase(key, name or "*")]:
        if not isinstance(written := document.data.get(block), dict):
            continue
        for position in range(max(zip_lengths(written), default=1)) if block.startswith(ZIP) else [None]:
            if index is None or position == int(index):
                full_name = block if position is None else f"{block}[{position}]"
                found.append(Variant(full_name, document, [base, Layer(document, (block,), position)]))
    return found


def zip_lengths(block: Any) -> Iterator[int]:
    if isinstance(block, dict):
        for held in block.values():
            yield from zip_lengths(held)
    elif isinstance(block, list):
        yield len(block)


def merged(under: dict[Any, Any], over: dict[Any, Any], *, null_deletes: bool = False) -> dict[Any, Any]:
    """Mappings merge and everything else replaces. Neither argument is changed."""
    result = dict(under)
    for key, held in over.items():
        if held is None and null_deletes:
            result.pop(key, None)
        elif isinstance(held, dict):
            below = result.get(key)
            result[key] = merged(below if isinstance(below, dict) else {}, held, null_deletes=null_deletes)
        else:
            result[key] = held
    return result


def dig(data: Any, *keys: object) -> Any:
    """The value under some keys of nested mappings, or None."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def leaves(data: Any, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every value that is no mapping."""
    if not isinstance(data, dict):
        yield keys, data
        return
    for key, held in data.items():
        yield from leaves(held, (*keys, key))


def _item(data: Any, position: int) -> Any:
    if isinstance(data, dict):
        return {key: _item(held, position) for key, held in data.items()}
    if isinstance(data, list) and data:
        return data[min(position, len(data) - 1)]  # a list of one serves every variant
    return data
