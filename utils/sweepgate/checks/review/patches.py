"""The patches to the serving stack that a file makes, by itself or through the files it names."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from posixpath import basename, commonpath
from typing import NamedTuple

from sweepgate.checks.review.files import is_diff, is_live
from sweepgate.checks.review.writes import PYTHON_WRITE, Write, WriteKind, writes_in
from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.settings.sections import Patching
from sweepgate.execution.listing import Listing
from sweepgate.execution.source_text import files_called, is_shell

MAY_PATCH = re.compile(
    r"patch|\bapply\b|cherry-pick|clone|(?:sed|perl) .{0,80}-\w{0,4}i|install|setup\.py|sitecustomize"
    r"|-packages|-workspace/|/app/|__file__|__path__|find_spec|sysconfig|sys\.argv"
)
_FILE_NAME = re.compile(r"(?<![\w.+-])[\w.+-]+\.(?:sh|py|patch|diff)\b")
_SETUP_SCRIPT = re.compile(r"(?:setup_script:|SETUP_SCRIPT=|--setup-script[ =])\s*[\"']?([\w./-]+\.\w+)")
_DIFF_HEADER = re.compile(r"^(?:\+\+\+|diff --git \S+) (?:b/)?(?!/dev/null)(\S+)", re.MULTILINE)
_MODULE_PATH = re.compile(
    r"[\w)]\.__(?:file|path)__|find_spec\(|getsitepackages|getsourcefile|getfile\(|purelib"
)
_IMPORT = re.compile(r"(?:import|from) +([\w.]+(?: *, *[\w.]+)*)|(?:find_spec|import_module)\(\s*\W*(\w+)")
_SOURCE_FILE = re.compile(r"(?<![\w./-])[\w./-]+\.(?:py|cu|cuh|cpp|h|hpp|so)\b")
_DATA_FILE = re.compile(
    r"\.(?:ya?ml|jsonl?|toml|txt|log|out|md|jinja|diff|patch|env|conf|sh|slurm|list)\b|CONFIG"
)
_RECORD = re.compile(r"\.(?:log|out|txt|md|bak|orig)$|^/dev/|(?:^|/)\d$|LOG")
_REQUIREMENT = re.compile(r"[A-Za-z][\w-]*(?:$|[\[=<>~!@ ])")
_NOT_A_NAME = re.compile(r"\$\{?\w+|https?://[^/]+/[^/\s]+|[\w-]+-workspace")
_REWRITES_ARGUMENT = re.compile(r"\A(?=.*sys\.argv)(?=.*(?<!os)\.replace\()", re.DOTALL)
_CLONED = re.compile(r"://[^/]+/[^/]+/([\w-]+)")
_EDITS_SOURCE = re.compile(
    r"\.replace\(|\.subn?\(|\.insert\(|shutil\.|\.read(?:_text|lines)?\(|[\"']a[\"']|\.py[\"'], *[\"']w"
)

cached_listing = lru_cache(maxsize=64)(Listing)


class PatchVerdict(NamedTuple):
    certain: bool  # False: a person must look
    does: str


class Patch(NamedTuple):
    at: Location
    verdict: PatchVerdict
    source: str  # its text, by which it is recognised in another revision
    function: str = ""
    diff_names: tuple[str, ...] = ()  # the patch files that it applies


def own_patches(revision: Revision, path: str, policy: Patching) -> Iterator[Patch]:
    text = revision.search_text(path)
    if is_diff(path):
        yield from _whole_file(path, 1, _judge_diff(text, policy), text)
    elif basename(path) == "sitecustomize.py":
        yield from _whole_file(path, 1, _judge_start_hook(f"{path}\n{text}", policy), text)
    elif path.endswith(".py") and (write := PYTHON_WRITE.search(text)):
        yield from _whole_file(
            path, text.count("\n", 0, write.start()) + 1, _judge_python(text, policy), text
        )
    elif is_shell(path) and MAY_PATCH.search(text):
        yield from _shell_patches(revision, path, text, policy)


def foreign_setup_script(revision: Revision, path: str, line: str) -> str | None:
    """The setup script that a line selects, if this repository does not hold it."""
    found = _SETUP_SCRIPT.search(line)
    return found[1] if found and not _files_named(revision, basename(found[1]), path) else None


def _whole_file(path: str, line: int, verdict: PatchVerdict | None, text: str) -> list[Patch]:
    return [Patch(Location(path, line), verdict, text)] if verdict else []


def _shell_patches(revision: Revision, path: str, text: str, policy: Patching) -> Iterator[Patch]:
    script = cached_listing(path, text)
    for write in writes_in(script):
        names = tuple(name for name in _FILE_NAME.findall(write.content) if is_diff(name))
        diffs = write.content + _diffs(revision, path, script, names) if write.kind is WriteKind.DIFF else ""
        if verdict := _judge_write(write, policy, diffs):
            source = " ".join(f"{write.statement.text} {diffs}".split())
            at = Location(path, write.statement.line)
            yield Patch(at, verdict, source, write.statement.function, names)
    for line in script.unreadable:
        verdict = PatchVerdict(False, "cannot be read as bash, and so may patch the engine")
        yield Patch(Location(path, line), verdict, "\n".join(filter(MAY_PATCH.search, text.split("\n"))))


def yaml_line_patches(revision: Revision, at: Location, code: str, policy: Patching) -> Iterator[Patch]:
    """Recipes, workflows and settings hold single commands, and mounts."""
    if MAY_PATCH.search(code):
        value = re.sub(r"^(?:- +)?(?:[\w-]+: +)?[\"']?|[\"']$", "", code)
        command = f"run -v {value}" if re.fullmatch(r"[$/]\S+:/\S+", value) else value
        patches = _shell_patches(revision, at.path, command, policy)
        yield from (patch._replace(at=at) for patch in patches if patch.verdict.certain)


def _diffs(revision: Revision, path: str, script: Listing, names: tuple[str, ...]) -> str:
    """The text of these patch files, whether they are committed or the script writes them."""
    committed = (revision.search_text(file) for name in names for file in _files_named(revision, name, path))
    written = (item.stdin for item in script.statements for out in item.outputs if basename(out) in names)
    return "\n".join(("", *committed, *written))


def _files_named(revision: Revision, name: str, near: str) -> list[str]:
    """Of several files with one name, the nearest."""
    paths = [path for path in files_called(revision, name) if is_live(path) and path != near]
    return sorted(paths, key=lambda path: len(commonpath([path, near])))[-1:]


def _judge_write(write: Write, policy: Patching, diffs: str) -> PatchVerdict | None:
    """None if the write is harmless. `diffs` is the text of any patches that it applies."""
    if write.kind is WriteKind.INSTALL:
        return _judge_install(write.target, policy)
    if write.kind is WriteKind.CLONE:
        return _judge_clone(write.target, policy)
    if write.kind is WriteKind.DIFF and _DIFF_HEADER.search(diffs):
        verdict = _judge_diff(diffs, policy)
        if verdict is None or verdict.certain:
            return verdict
    if write.kind is WriteKind.PYTHON:
        verdict = _judge_python(write.target, policy)
        if verdict or not _REWRITES_ARGUMENT.search(write.target):
            return verdict
    is_record = write.kind is WriteKind.COPY and _RECORD.search(write.target.partition("\n")[0])
    return None if is_record else _judge_target(write, policy)


def _judge_target(write: Write, policy: Patching) -> PatchVerdict | None:
    if "sitecustomize" in write.target and (verdict := _judge_start_hook(write.content, policy)):
        return verdict
    if place := _serving_place(write.target, policy):
        return PatchVerdict(True, f"writes into {place}")
    harmless = _is_harness(f"{write.target}\n{write.content}", policy)
    data = write.kind in (WriteKind.EDIT, WriteKind.PYTHON) and _is_data(write.target)
    if harmless or data or write.kind is WriteKind.COPY:
        return None
    return PatchVerdict(False, "changes files whose place cannot be told")


def _judge_start_hook(code: str, policy: Patching) -> PatchVerdict | None:
    does = "installs a `sitecustomize` module, which changes Python programs as they start"
    return None if _is_harness(code, policy) else PatchVerdict(True, does)


def _judge_diff(diff: str, policy: Patching) -> PatchVerdict | None:
    files = [file for file in _DIFF_HEADER.findall(diff) if not _is_harness(file, policy)]
    for file in files:
        if _serving_place(file, policy):
            return PatchVerdict(True, f"patches `{file}`")
    unknown = [file for file in files if not file.startswith(("tests/", "docs/"))]
    return PatchVerdict(False, f"patches `{unknown[0]}`, whose project cannot be told") if unknown else None


def _judge_python(code: str, policy: Patching) -> PatchVerdict | None:
    """For code that is known to write some file."""
    if not (place := _serving_place(code, policy)):
        return None
    certain = _EDITS_SOURCE.search(code) is not None
    return PatchVerdict(certain, f"rewrites {place}" if certain else f"writes a file, perhaps in {place}")


def _serving_place(text: str, policy: Patching) -> str | None:
    stack = (*policy.engine_packages, *policy.doubtful_packages)
    for file in _SOURCE_FILE.findall(text):
        if _first_match(file.split("/")[:-1], stack) and not _is_harness(file, policy):
            return f"`{file}`"
    if _MODULE_PATH.search(text):
        imported = [
            name for found in _IMPORT.findall(text) for name in re.findall(r"(?<![\w.])\w+", " ".join(found))
        ]
        if module := _first_match(imported, stack):
            return f"the installed `{module}`"
        return None if _is_harness(text, policy) else "an installed module"
    folder = next(
        (name for name in policy.engine_folders if re.search(rf"(?<!system-){re.escape(name)}", text)), None
    )
    return f"`{folder}`" if folder and not _is_harness(text, policy) else None


def _judge_clone(address: str, policy: Patching) -> PatchVerdict | None:
    package = _first_match(_CLONED.findall(address), policy.engine_packages)
    return (
        PatchVerdict(False, f"clones `{package}`, perhaps to run in place of the image's")
        if package
        else None
    )


def _judge_install(target: str, policy: Patching) -> PatchVerdict | None:
    written = target.partition("\n")[0]
    # A folder, URL, wheel or variable is known by any word in it.
    words = re.findall(r"[A-Za-z]\w*(?:-[A-Za-z]\w*)*", _NOT_A_NAME.sub(" ", target))
    names = words[:1] if _REQUIREMENT.match(written) else words
    doubtful = _first_match(names, policy.doubtful_packages)
    if not (doubtful or _REQUIREMENT.match(written)):
        names += [name.partition("-")[0] for name in names]  # a checkout such as /tmp/vllm-fork
    if package := _first_match(names, policy.engine_packages):
        return PatchVerdict(True, f"installs `{package}` over the image's own")
    if doubtful:
        return PatchVerdict(False, f"installs `{doubtful}`, which may be part of the serving stack")
    unnamed = re.search(r"\.whl|git\+|(?:^|/)\.$", written) or re.fullmatch(r"\$\{?[A-Z]\w*\}?", target)
    if unnamed and not _is_harness(target, policy):
        return PatchVerdict(False, "installs a package whose name cannot be told")
    return None


def _is_data(target: str) -> bool:
    return _DATA_FILE.search(target) is not None and not _SOURCE_FILE.search(target)


def _is_harness(text: str, policy: Patching) -> bool:
    plain = text.lower().replace("-", "_")
    return any(name.replace("-", "_") in plain for name in (*policy.harmless_paths, *policy.harness_packages))


def _first_match(names: Iterable[str], patterns: tuple[str, ...]) -> str | None:
    matching = (
        name for name in names if any(fnmatchcase(name.lower().replace("-", "_"), p) for p in patterns)
    )
    return next(matching, None)
