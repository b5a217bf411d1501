"""What can matter of each file on an execution path, as a hash.

A script counts by the code that can run, Python by its syntax, YAML by the values that the job reads, a
workflow by what it hands to the job, and all else by its bytes. So does a file that a program reads as text.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile, SweepgateError
from sweepgate.core.revision import SUBMODULE, SYMLINK, Revision
from sweepgate.core.text import decode
from sweepgate.core.yaml import Document, KeyPath, parse_yaml
from sweepgate.execution import workflows
from sweepgate.execution.live_code import LiveCode, script_fault, written_code
from sweepgate.execution.path import ExecutionPath, matching
from sweepgate.execution.python_files import is_python, python_code
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES, Files
from sweepgate.execution.shell.script import script_file
from sweepgate.execution.shell.state import OUTSIDE
from sweepgate.execution.shell.values import any_of, is_known
from sweepgate.execution.source_text import is_yaml
from sweepgate.execution.text_readers import ALL_LINES, TextReaders
from sweepgate.plan.model import bucket
from sweepgate.plan.rows import is_agentic

Reader = Callable[[bytes], str]  # from a version of a file to the hash of what counts in it
EXISTS = "exists"  # starts the digest of a file that is only tested for

_OVERRIDE = re.compile("(?:zip_)?override_")
_SELECTOR = re.compile(r"([\w.-]+)(?:\[([0-9]{1,6})\])?")
_READ_TWO_WAYS = re.compile(r"yes|no|on|off|[-+]?[0-9][0-9_:.eE+-]*", re.IGNORECASE)


class Selection(NamedTuple):
    """The parts of a YAML file that a job reads. By default, all."""

    variants: frozenset[tuple[str, int | None]] | None = None  # of a recipe: each override, with its index
    concs: frozenset[str] | None = None  # the rows', which a recipe may list too
    names: frozenset[str] | None = None  # of a keyed file: what the blocks are named after
    words: frozenset[str] = frozenset()  # of a keyed file: the words of the code that reads it
    lines: frozenset[str] = frozenset()  # patterns of the lines that are read as text

    def reads(self, block: str) -> bool:
        if self.variants is not None:
            return not _OVERRIDE.match(block) or any(block == name for name, _ in self.variants)
        if self.names is None or block in self.names or block in self.words:
            return True
        # A script may add to the name, as in `<model>-DI`.
        added = (block.replace(name, " ", 1).split() for name in self.names if name and name in block)
        return any(all(self.words.issuperset(_words(part)) for part in parts) for parts in added)


class FileDigests:
    def __init__(self, path: ExecutionPath) -> None:
        self.path, self.revision = path, path.revision
        self.code = LiveCode(path)
        self._text_readers = TextReaders(path.revision, path.trace)

    @cached_property
    def all(self) -> dict[str, str]:
        found = {name: self.of(name) for name in sorted(self.path.inputs | self.path.trace.probed)}
        return {name: digest for name, digest in found.items() if digest}

    def of(self, name: str) -> str | None:
        """None for a file that is absent, or off the path."""
        entry = self.revision.entries.get(name)
        if entry is None or not self.path.uses(name):
            return self._existence(name) if name in self.path.trace.probed else None
        if entry.mode in (SUBMODULE, SYMLINK):
            return f"{entry.mode} {entry.object_id}"
        if self.is_followed(name):
            return f"{entry.mode} {self.code.digest(name)}"
        reader = self.reader(name)
        return f"{entry.mode} {reader(self.revision.read(name) or b'') if reader else entry.object_id}"

    def is_followed(self, name: str) -> bool:
        """Whether the file is a script that was evaluated in every way in which the job uses it."""
        trace = self.path.trace
        if name not in trace.scripts or trace.cut_short or script_fault(trace.scripts[name]):
            return False
        if not self.path.focus and self.path.uses_whole(name):
            return False
        return not (self._text_readers.patterns(name) or any(name == source for source, _ in trace.copies))

    def reader(self, name: str) -> Reader | None:
        """For a file that is not a followed script. None if every byte counts."""
        if self.path.direct and (part := self.path.direct.reader(name)):
            return part
        if is_yaml(name):
            return self._yaml_reader(name)
        is_script = name in self.path.trace.scripts or name.endswith(SCRIPT_SUFFIXES)
        if not (is_script or name.endswith(".py")) or self._text_readers.patterns(name):
            return None
        return partial(_script, name) if is_script else _python

    def is_read_as_text(self, name: str) -> bool:
        return bool(self._text_readers.patterns(name))

    def _existence(self, name: str) -> str | None:
        if real := self.revision.real_path(name):
            return f"{EXISTS} {self.revision.entries[real].mode} {self.revision.read(real) == b''}"
        return EXISTS if name in self.revision.once(Files).folders else None

    def _yaml_reader(self, name: str) -> Reader | None:
        lines = self._text_readers.patterns(name)
        if name.startswith(workflows.FOLDER) and not (lines or name in self.path.trace.named):
            buckets = tuple(sorted(set(map(bucket, self.path.rows))))
            return workflow_reader(self.revision, name, self.path.templates, buckets) or plain_reader(name)
        selection = self._keyed_blocks(name) or self._recipe_parts(name)
        if (ALL_LINES in lines or self.path.uses_whole(name)) and selection.names is None:
            return None
        return partial(_yaml, name, selection._replace(lines=lines))

    def _recipe_parts(self, name: str) -> Selection:
        selectors = [recipe.selector for recipe in self.path.recipe_files if recipe.path == name]
        if not selectors:
            return Selection()
        parsed = [_SELECTOR.fullmatch(selector or "") for selector in selectors]
        variants = frozenset((found[1], int(found[2]) if found[2] else None) for found in parsed if found)
        listed = (row["conc"] for row in self.path.rows if not is_agentic(row))
        concs = frozenset(str(conc) for each in listed if isinstance(each, list) for conc in each)
        return Selection(variants if all(parsed) else None, concs)

    def _keyed_blocks(self, name: str) -> Selection | None:
        trace, keyed = self.path.trace, self.path.settings.keyed_files
        variable = next((variable for glob, variable in keyed.items() if matching([name], [glob])), None)
        if variable is None or not (calls := trace.named.get(name)):
            return None
        names = {text for call in calls for text in call.variables.get(variable, OUTSIDE).values}
        if not all(map(is_known, names)):
            return None
        # Python may be told of the file through its environment, and read a block that all models share.
        calls = calls + [call for call in trace.calls if call.stdin and is_python(call)]
        texts = {text for call in calls for text in any_of(call.words) | (call.stdin or frozenset())}
        programs = (path for path in trace.named if path.endswith(".py") and trace.named[path][0] in calls)
        texts.update(map(self.revision.search_text, programs))
        words = {word for text in texts for word in (*re.findall(r"[\w.-]+", text), *_words(text))}
        return Selection(names=frozenset(names), words=frozenset(words))


def workflow_reader(
    revision: Revision, name: str, templates: tuple[str, ...], buckets: tuple[workflows.Bucket, ...]
) -> Reader | None:
    """For one of a job's templates, or for the workflow that calls them."""
    if name in templates:
        return partial(_or_bytes, partial(workflows.template_text, name))
    if name == workflows.sweep_workflow(revision):
        return partial(_or_bytes, partial(workflows.wiring_text, name, templates=templates, buckets=buckets))
    return None


def plain_reader(name: str) -> Reader | None:
    """One that leaves out only comments and layout, whichever job uses the file."""
    if is_yaml(name):
        return partial(_yaml, name, Selection())
    if name.endswith(SCRIPT_SUFFIXES):
        return partial(_script, name)
    return _python if name.endswith(".py") else None


def only_comments_differ(before: Revision, head: Revision, name: str) -> bool:
    """Never said of a link, or of a file that is added, deleted or unreadable."""
    old, new = before.entries.get(name), head.entries.get(name)
    if old and new and old.mode == new.mode != SYMLINK and (read := plain_reader(name)):
        with suppress(SweepgateError):
            return read(before.read(name) or b"") == read(head.read(name) or b"")
    return False


def hashed(text: str | bytes) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass") if isinstance(text, str) else text).hexdigest()


def _words(text: str) -> list[str]:
    return re.findall("[A-Za-z0-9]+", text)


def _or_bytes(read: Callable[[bytes], str], data: bytes) -> str:
    try:
        return hashed(read(data))
    except BadFile:
        return hashed(data)


@lru_cache(maxsize=1024)
def _python(data: bytes) -> str:
    return hashed(python_code(data))


def _script(name: str, data: bytes) -> str:
    script = script_file(name, data)
    return hashed(data) if script_fault(script) else written_code(script).digest


@lru_cache(maxsize=1024)
def _yaml(name: str, selection: Selection, data: bytes) -> str:
    try:
        document = _document(name, data)
    except BadFile:
        return hashed(data)
    if document.duplicates:  # readers differ on which of the values they keep
        return hashed(data)
    values = _without_own_concs(list(_values(document, document.data, selection)), selection.concs)
    if selection.names is not None and selection.lines:
        return hashed(repr([values, list(_block_texts(document, selection))]))
    lines = [line for line in document.text.split("\n") if any(re.search(p, line) for p in selection.lines)]
    return hashed(repr([values, lines]))


@lru_cache(maxsize=32)
def _document(name: str, data: bytes) -> Document:
    return parse_yaml(decode(data, name), name)


def _values(
    document: Document, data: Any, selection: Selection, keys: KeyPath = ()
) -> Iterator[tuple[KeyPath, str]]:
    """Every scalar in order. Its spelling counts too if it has a tag, or if readers of YAML differ on it."""
    if len(keys) == 1 and not selection.reads(str(keys[0])):
        return
    if isinstance(data, dict) and data:
        for key, value in data.items():
            yield from _values(document, value, selection, (*keys, key))
    elif isinstance(data, list) and data:
        for index in _read_items(len(data), selection, keys):
            yield from _values(document, data[index], selection, (*keys, index))
    else:
        source = document.source(*keys) or ""
        spelt = source.startswith("!") or (isinstance(data, str) and _READ_TWO_WAYS.fullmatch(data))
        yield keys, f"{data!r} {source if spelt or keys in document.disputed else ''}"


def _read_items(length: int, selection: Selection, keys: KeyPath) -> list[int]:
    """In a zipped override, the outermost lists hold one item for each variant, or one for them all."""
    is_zipped = keys and str(keys[0]).startswith("zip_") and not any(isinstance(key, int) for key in keys)
    chosen = [index for name, index in selection.variants or () if is_zipped and name == keys[0]]
    indexes = [index for index in chosen if index is not None]
    if length == 1 or not chosen or len(indexes) < len(chosen) or max(indexes) >= length:
        return list(range(length))
    return sorted(set(indexes))


def _without_own_concs(values: list[tuple[KeyPath, str]], concs: frozenset[str] | None) -> list[object]:
    """A recipe that lists exactly its row's concurrencies says nothing new of any one of them."""
    listed: dict[KeyPath, set[str]] = {}
    for keys, text in values:
        if "concurrencies" in keys and keys[(place := keys.index("concurrencies")) - 1] == "benchmark":
            listed.setdefault(keys[: place + 1], set()).update(re.findall("[0-9]+", text))
    own = [start for start, numbers in listed.items() if numbers and frozenset(numbers) == concs]
    return [*own, *(value for value in values if not any(value[0][: len(start)] == start for start in own))]


def _block_texts(document: Document, selection: Selection) -> Iterator[str]:
    """The top-level blocks that are read, each without the comments that stand before the next."""
    lines = document.text.split("\n")
    starts = sorted((place.line, str(keys[0])) for keys, place in document.places.items() if len(keys) == 1)
    for (start, key), end in zip(starts, [*(line for line, _ in starts[1:]), len(lines) + 1], strict=False):
        if selection.reads(key):
            block = lines[start - 1 : end - 1]
            while block and block[-1][:1] in ("", "#"):
                block.pop()
            yield "\n".join(block)
