"""Finds the programs that read a file as plain text. To them a comment or an indent counts too."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from sweepgate.core.revision import Revision
from sweepgate.execution.python_files import with_imports
from sweepgate.execution.shell.trace import Trace, TracedCall
from sweepgate.execution.shell.values import any_of, is_known
from sweepgate.execution.source_text import is_yaml

ALL_LINES = ""  # the pattern of a reader that may look at any line

_TEXT_TOOLS = frozenset(
    "awk gawk mawk sed grep egrep fgrep rg perl cat tac head tail cut tr sort uniq wc nl paste diff cmp "  # noqa: SIM905
    "envsubst base64 cksum md5sum sha1sum sha256sum sha512sum patch".split()
)
_WRAPPERS = frozenset({"find", "xargs", "srun", "sudo", "env", "timeout", "docker", "ssh", "command"})
_RECURSIVE = re.compile("-[a-z]*[rR][a-z]*|--recursive")
_PARSES_YAML = re.compile(r"\b(?:yaml|YAML\([^)]*\))\.\w*load")
# `s/text.../.../` and `/text.../d`, which leave alone every line without the text.
_LINE_EDIT = re.compile(r"s/(\^?[\w :-]{5,})[^/|;\n]*/[^/;\n]*/g?|/(\^?[\w :-]{5,})[^/|;\n]*/d")


class _Reader(NamedTuple):
    call: TracedCall
    names: frozenset[str]  # the last step of each path that it is given
    is_vague: bool  # a word is a pattern, or is partly unknown
    searches: bool  # it goes through the folders that it is given


class TextReaders:
    def __init__(self, revision: Revision, trace: Trace) -> None:
        self._revision, self._trace = revision, trace
        self._patterns: dict[str, frozenset[str]] = {}

    def patterns(self, path: str) -> frozenset[str]:
        """A regular expression for the lines that each reader of the file may look at."""
        if path not in self._patterns:
            names = [path, *(link for link, target in self._links.items() if target == path)]
            self._patterns[path] = frozenset(found for name in names for found in self._find_patterns(name))
        return self._patterns[path]

    @cached_property
    def _links(self) -> dict[str, str | None]:
        targets = {name: self._revision.real_path(name) for name in self._trace.named}
        return {name: target for name, target in targets.items() if target != name}

    def _find_patterns(self, path: str) -> Iterator[str]:
        if path in self._trace.redirected:
            yield ALL_LINES
        for call in self._given(path, self._tools):
            yield from _looked_at(call)
        if is_yaml(path):
            yield from (
                ALL_LINES for call in self._given(path, self._pythons) if self._python_reads_text(call)
            )

    @cached_property
    def _tools(self) -> list[_Reader]:
        return _readers(filter(_is_text_tool, self._trace.calls))

    @cached_property
    def _pythons(self) -> list[_Reader]:
        return _readers(call for call in self._trace.calls if call.name.startswith("python"))

    def _given(self, path: str, readers: list[_Reader]) -> Iterator[TracedCall]:
        """A launcher works on copies too, which are known by their names."""
        *folders, name = path.split("/")
        names = {
            name,
            *(posixpath.basename(target) for source, target in self._trace.copies if source == path),
        }
        named_at = {call.at for call in self._trace.named.get(path, ())}
        for call, given, is_vague, searches in readers:
            in_folder = searches and not given.isdisjoint(folders)
            if in_folder or not names.isdisjoint(given) or (is_vague and call.at in named_at):
                yield call

    def _python_reads_text(self, call: TracedCall) -> bool:
        """Whether the call runs code of the repository that parses no YAML."""
        texts = any_of(call.words[1:]) | (call.stdin or frozenset())
        named = (
            path
            for path, calls in self._trace.named.items()
            if path.endswith(".py") and any(other.at == call.at for other in calls)
        )
        files = with_imports(self._revision, named)
        if not (files or call.stdin or "-c" in texts):
            return False
        return not any(map(_PARSES_YAML.search, [*texts, *map(self._revision.search_text, files)]))


def _readers(calls: Iterable[TracedCall]) -> list[_Reader]:
    found = []
    for call in {(call.at, call.words, call.stdin): call for call in calls}.values():
        texts = any_of(call.words[1:])
        names = frozenset(text.rstrip("/").rpartition("/")[2] for text in texts)
        searches = call.name in ("find", "rg") or any(map(_RECURSIVE.fullmatch, texts))
        found.append(_Reader(call, names, not all(map(is_known, texts)), searches))
    return found


def _is_text_tool(call: TracedCall) -> bool:
    name = call.name
    if name == "cat" and call.outputs[:1] == (frozenset({"/dev/null"}),):
        return False
    if name in _WRAPPERS:
        return any(text.rpartition("/")[2] in _TEXT_TOOLS for text in call.texts)
    return name in _TEXT_TOOLS


def _looked_at(call: TracedCall) -> Iterator[str]:
    """Only for `sed -i` with simple edits is it known which lines matter."""
    texts = call.texts
    after = texts[texts.index("sed") + 1 :] if "sed" in texts else []
    if after[:1] != ["-i"] or not {text for text in after if text.startswith("-")} <= {"-i", "-e"}:
        yield ALL_LINES
        return
    words = call.words[-len(after) :]
    scripts = [words[index + 1] for index, text in enumerate(after[:-1]) if text == "-e"] or words[1:2]
    for text in any_of(scripts):
        edit = _LINE_EDIT.fullmatch(text)
        yield (edit[1] or edit[2])[:-1] if edit else ALL_LINES  # the last character may be a repeated one
