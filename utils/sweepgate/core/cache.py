"""A cache of plain data, keyed by content. It may be missing, corrupt, read-only or shared."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

from sweepgate import __version__
from sweepgate.core.findings import Finding

T = TypeVar("T")


def cache_dir() -> Path:
    if chosen := os.environ.get("SWEEPGATE_CACHE_DIR"):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("sweepgate")


def cached(kind: str, inputs: Iterable[str | bytes], compute: Callable[[], T]) -> T:
    """`compute()`, remembered under everything it depends on. Its result must survive JSON unchanged."""
    path = _path(kind, inputs)
    if (body := _load(path)) is not None:
        return cast(T, json.loads(body))
    result = compute()
    _store(path, json.dumps(result).encode())
    return result


def cached_findings(kind: str, inputs: Iterable[str], find: Callable[[], Iterable[Finding]]) -> list[Finding]:
    stored = cached(kind, inputs, lambda: [finding.to_json() for finding in find()])
    return [Finding.from_json(found) for found in stored]


def recall(kind: str, inputs: Iterable[str | bytes]) -> object:
    """What `remember` was given, or None."""
    return json.loads(_load(_path(kind, inputs)) or b"null")


def remember(kind: str, inputs: Iterable[str | bytes], value: object) -> None:
    _store(_path(kind, inputs), json.dumps(value).encode())


def _path(kind: str, inputs: Iterable[str | bytes]) -> Path:
    key = hashlib.sha256(_code_stamp())
    for part in inputs:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        key.update(b"%d:%b" % (len(data), data))
    return cache_dir() / "results" / f"{kind}-{key.hexdigest()}"


def _load(path: Path) -> bytes | None:
    with suppress(OSError, ValueError):
        seal, _, body = path.read_bytes().partition(b"\n")
        if seal == _seal(path, body):
            return body
    return None


def _store(path: Path, body: bytes) -> None:
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(_seal(path, body) + b"\n" + body)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()


def _seal(path: Path, body: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + body).hexdigest().encode()


@cache
def _code_stamp() -> bytes:
    # The version alone would serve stale results to anyone who runs an edited checkout.
    stamps = [__version__]
    for folder, subfolders, names in os.walk(Path(__file__).parents[1]):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            status = os.stat(f"{folder}/{name}")  # noqa: PTH116 - a Path per file doubles the cost
            stamps.append(f"{name} {status.st_size} {status.st_mtime_ns}")
    return "\n".join(stamps).encode()
