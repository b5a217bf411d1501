"""An srt-slurm recipe as one job sees it: `base` with the selected override merged over it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.yaml import Document, KeyPath, read_yaml

_SELECTOR = re.compile(r"(.*?)(?:\[(\d{1,6})\])?")
_ZIP = "zip_override"


class Value(NamedTuple):
    data: Any
    text: str  # a number keeps its spelling: version 1.10 is not 1.1
    at: Location


class Recipe(NamedTuple):
    path: str
    values: dict[KeyPath, Value]  # every value that is no mapping

    @property
    def at(self) -> Location:
        return Location(self.path, 1)

    @property
    def data(self) -> dict[KeyPath, Any]:
        return {keys: value.data for keys, value in self.values.items()}

    def get(self, *keys: str) -> Value | None:
        return self.values.get(keys)


def recipe_document(revision: Revision, path: str) -> Document:
    """Parsed once for a revision, however many arms select it. Raises `BadFile`."""
    documents = revision.once(_documents)
    if path not in documents:
        documents[path] = read_yaml(revision, path) or Document(path, "")
    return documents[path]


def variants(document: Document, selector: str | None = None) -> list[Recipe]:
    """The recipes that a selector such as `zip_override_x[1]` picks. Without one, all that the file holds."""
    data = document.data if isinstance(document.data, dict) else {}
    if "base" not in data:
        return [Recipe(document.path, dict(_leaves(document, data, (), None)))]
    name, index = _SELECTOR.fullmatch(selector or "").groups()  # type: ignore[union-attr]
    blocks = [key for key in data if str(key).startswith(("override", _ZIP))] or ["base"]
    return [
        _merged(document, block, position)
        for block in ([name] if name else blocks)
        if isinstance(data.get(block), dict)
        for position in (range(_width(data[block])) if block.startswith(_ZIP) else [None])
        if index is None or position == int(index)
    ]


def _documents(_: Revision) -> dict[str, Document]:
    return {}


def _merged(document: Document, block: str, position: int | None) -> Recipe:
    values = dict(_leaves(document, document.data["base"], ("base",), None))
    for keys, value in _leaves(document, document.data[block], (block,), position):
        if value.data is None:  # null removes a key and everything below it
            values = {kept: held for kept, held in values.items() if kept[: len(keys)] != keys}
        else:
            values[keys] = value
    return Recipe(document.path, values)


def _leaves(
    document: Document, data: Any, root: KeyPath, position: int | None, keys: KeyPath = ()
) -> Iterator[tuple[KeyPath, Value]]:
    if isinstance(data, dict):
        for key, held in data.items():
            yield from _leaves(document, held, root, position, (*keys, key))
        return
    written = (*root, *keys)
    if position is not None and isinstance(data, list) and data:
        position = min(position, len(data) - 1)  # a list of one serves every variant
        data, written = data[position], (*written, position)
    source = document.source(*written) if isinstance(data, int | float) else None
    text = source if source and source[0].isdigit() else "" if data is None else str(data)
    yield keys, Value(data, text, document.at(*written))


def _width(data: Any) -> int:
    if isinstance(data, dict):
        return max(map(_width, data.values()), default=1)
    return len(data) if isinstance(data, list) else 1
