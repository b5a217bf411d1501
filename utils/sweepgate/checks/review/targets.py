"""Decides whether a write lands in the serving stack."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from sweepgate.checks.review.writes import Write, WriteKind
from sweepgate.core.settings.sections import Patching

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


class WriteTarget(NamedTuple):
    certain: bool  # False: a person must look
    does: str


def judge_write(write: Write, policy: Patching, diffs: str) -> WriteTarget | None:
    """None if the write is harmless. `diffs` is the text of any patches that it applies."""
    if write.kind is WriteKind.INSTALL:
        return _judge_install(write.target, policy)
    if write.kind is WriteKind.CLONE:
        return _judge_clone(write.target, policy)
    if write.kind is WriteKind.DIFF and _DIFF_HEADER.search(diffs):
        verdict = judge_diff(diffs, policy)
        if verdict is None or verdict.certain:
            return verdict
    if write.kind is WriteKind.PYTHON:
        verdict = judge_python(write.target, policy)
        if verdict or not _REWRITES_ARGUMENT.search(write.target):
            return verdict
    is_record = write.kind is WriteKind.COPY and _RECORD.search(write.target.partition("\n")[0])
    return None if is_record else _judge_target(write, policy)


def _judge_target(write: Write, policy: Patching) -> WriteTarget | None:
    if "sitecustomize" in write.target and (verdict := judge_start_hook(write.content, policy)):
        return verdict
    if place := _serving_place(write.target, policy):
        return WriteTarget(True, f"writes into {place}")
    harmless = _is_harness(f"{write.target}\n{write.content}", policy)
    data = write.kind in (WriteKind.EDIT, WriteKind.PYTHON) and _is_data(write.target)
    if harmless or data or write.kind is WriteKind.COPY:
        return None
    return WriteTarget(False, "changes files whose place cannot be told")


def judge_start_hook(code: str, policy: Patching) -> WriteTarget | None:
    does = "installs a `sitecustomize` module, which changes Python programs as they start"
    return None if _is_harness(code, policy) else WriteTarget(True, does)


def judge_diff(diff: str, policy: Patching) -> WriteTarget | None:
    files = [file for file in _DIFF_HEADER.findall(diff) if not _is_harness(file, policy)]
    for file in files:
        if _serving_place(file, policy):
            return WriteTarget(True, f"patches `{file}`")
    unknown = [file for file in files if not file.startswith(("tests/", "docs/"))]
    return WriteTarget(False, f"patches `{unknown[0]}`, whose project cannot be told") if unknown else None


def judge_python(code: str, policy: Patching) -> WriteTarget | None:
    """For code that is known to write some file."""
    if not (place := _serving_place(code, policy)):
        return None
    certain = _EDITS_SOURCE.search(code) is not None
    return WriteTarget(certain, f"rewrites {place}" if certain else f"writes a file, perhaps in {place}")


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


def _judge_clone(address: str, policy: Patching) -> WriteTarget | None:
    package = _first_match(_CLONED.findall(address), policy.engine_packages)
    return (
        WriteTarget(False, f"clones `{package}`, perhaps to run in place of the image's") if package else None
    )


def _judge_install(target: str, policy: Patching) -> WriteTarget | None:
    written = target.partition("\n")[0]
    # A folder, URL, wheel or variable is known by any word in it.
    words = re.findall(r"[A-Za-z]\w*(?:-[A-Za-z]\w*)*", _NOT_A_NAME.sub(" ", target))
    names = words[:1] if _REQUIREMENT.match(written) else words
    doubtful = _first_match(names, policy.doubtful_packages)
    if not (doubtful or _REQUIREMENT.match(written)):
        names += [name.partition("-")[0] for name in names]  # a checkout such as /tmp/vllm-fork
    if package := _first_match(names, policy.engine_packages):
        return WriteTarget(True, f"installs `{package}` over the image's own")
    if doubtful:
        return WriteTarget(False, f"installs `{doubtful}`, which may be part of the serving stack")
    unnamed = re.search(r"\.whl|git\+|(?:^|/)\.$", written) or re.fullmatch(r"\$\{?[A-Z]\w*\}?", target)
    if unnamed and not _is_harness(target, policy):
        return WriteTarget(False, "installs a package whose name cannot be told")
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
