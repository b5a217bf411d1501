"""The output folder: a subfolder for each artifact, and scratch space while the sweep runs.

A finished job's artifact holds a receipt. Running again reads the receipts to see what is left to do.
"""

import datetime as dt
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import msgspec
from filelock import FileLock, Timeout

from sweepgate.core.errors import CannotCheck
from sweepgate.core.layout import OUTSIDE
from sweepgate.core.revision import Revision
from sweepgate.core.text import decode_leniently
from sweepgate.plan.rows import Row
from sweepgate.results.artifacts.layout import (
    BENCHMARK_AGGREGATE,
    EVAL_AGGREGATE,
    EVAL_METADATA_FILE,
    RECEIPT_FILE,
)
from sweepgate.sweep.job import NodeJob
from sweepgate.sweep.launch import stop_abandoned
from sweepgate.sweep.replays import RAW_FOLDERS

SET_ASIDE = ".outdated"
_UNFINISHED = ".unfinished"
_SOURCE_FOLDERS = ("benchmarks", "configs", "runners", "utils")


class Receipt(msgspec.Struct, frozen=True):
    point: str  # the job's id
    setup: str
    label: str
    node: str
    artifacts: list[str]
    scripts: dict[str, str]  # path to blob id
    weights: str
    results: list[str]  # a line for each row
    key: str = ""
    row: Row = {}
    digest: str | None = None
    files: dict[str, str] = {}  # what the digest is made of
    measured_at: Annotated[dt.datetime, msgspec.Meta(tz=True)] | None = None


class OutputFolder:
    def __init__(self, path: Path, repository: Path) -> None:
        self.path = path
        self._repository = repository.resolve()
        self._scratch = path.resolve() / ".work"
        # The jobs' copy of the repository leaves this folder out.
        if any((self._repository / name).is_relative_to(path.resolve()) for name in _SOURCE_FOLDERS):
            message = f"`--out {path}` holds the repository's own files."
            raise CannotCheck(message, fix="Name a new folder, such as `run`.")
        if path.exists() and not path.is_dir():
            raise CannotCheck(f"`--out {path}` is a file.", fix="Name a new folder, such as `run`.")

    def receipts(self) -> dict[str, Receipt]:
        found = {}
        for file in self.path.glob(f"*/{RECEIPT_FILE}"):
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # the job simply runs again
                receipt = msgspec.json.decode(file.read_bytes(), type=Receipt)
                if file.parent.name in receipt.artifacts and any(file.parent.glob("*.json")):
                    found[receipt.point] = receipt
        return found

    @property
    def unfinished(self) -> bool:
        """Whether the last sweep here left a job failed or not run."""
        return (self.path / _UNFINISHED).exists()

    def mark(self, *, unfinished: bool) -> None:
        if unfinished:
            (self.path / _UNFINISHED).touch()
        else:
            (self.path / _UNFINISHED).unlink(missing_ok=True)

    def set_aside(self, receipt: Receipt) -> None:
        """Out of every task's sight, so that it is not published even if its job then fails."""
        for aggregate in (BENCHMARK_AGGREGATE, EVAL_AGGREGATE):
            _remove(self.path / aggregate)
        (self.path / SET_ASIDE).mkdir(exist_ok=True)
        for name in sorted({*receipt.artifacts} & {entry.name for entry in self.path.iterdir()}):
            _remove(self.path / SET_ASIDE / name)
            (self.path / name).rename(self.path / SET_ASIDE / name)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        if not (self.path.is_dir() and any(self.path.iterdir())):
            self.path.mkdir(parents=True, exist_ok=True)
            (self.path / ".gitignore").write_text("*\n")
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            message = f"Another sweep is writing to {self.path}."
            raise CannotCheck(message, fix="Wait for it, or name another folder.") from None
        with lock:
            if self._scratch.exists():
                stop_abandoned(self._scratch)
                _remove(self._scratch)
            try:
                yield
            finally:
                _remove(self._scratch)

    def snapshot(self, tree: Revision) -> None:
        """Jobs run in copies of the working tree: they write where they run, and may wait for hours."""
        for path in tree.entries:
            source = self._repository / path
            if not (path.startswith(OUTSIDE) or source.is_relative_to(self._scratch.parent)):
                with suppress(FileNotFoundError):  # as in a sparse checkout
                    _copy(source, self._scratch / "tree" / path)

    def workspace(self, job: NodeJob) -> Path:
        return self._scratch / job.id / "workspace"

    def staging(self, job: NodeJob) -> Path:
        return self._scratch / job.id / "artifacts"

    def log(self, job: NodeJob) -> Path:
        return self.path / job.logs_artifact / "job.log"

    def prepare(self, job: NodeJob) -> None:
        shutil.copytree(self._scratch / "tree", self.workspace(job), symlinks=True)
        _remove(self.log(job).parent)
        self.log(job).parent.mkdir()

    def publish(self, job: NodeJob, receipt: Receipt | None) -> None:
        """Move the staged artifacts in, over any earlier ones. Without a receipt the job will run again."""
        earlier = self.receipts().get(job.id)
        staged = sorted(self.staging(job).iterdir())  # so the receipt moves in after the raw output
        replaced = {*(earlier.artifacts if earlier else ()), *(artifact.name for artifact in staged)}
        for name in replaced & {entry.name for entry in self.path.iterdir()}:
            _remove(self.path / name)
        if receipt:
            (self.staging(job) / job.result_artifact / RECEIPT_FILE).write_bytes(msgspec.json.encode(receipt))
        for artifact in staged:
            artifact.rename(self.path / artifact.name)

    def keep_rejected(self, job: NodeJob) -> None:
        """What a failed job measured, in a subfolder of its logs, where no task takes it for a result."""
        raw = [f"{folder}/**/*" for folder in RAW_FOLDERS]
        self._keep(job, (job.result_pattern, EVAL_METADATA_FILE, *raw), self.log(job).parent / "left")

    def keep_logs(self, job: NodeJob) -> None:
        """And drop the rest of the workspace."""
        logs = ("**/*.log", "**/*.out", "*logs.tar.gz")
        power = ("gpu_metrics*", "power_validation*.json", "LOGS/power/**/*")
        self._keep(job, (*logs, *power), self.log(job).parent)
        _remove(self.workspace(job).parent)

    def _keep(self, job: NodeJob, patterns: Sequence[str], folder: Path) -> None:
        workspace = self.workspace(job)
        for file in [file for pattern in patterns for file in workspace.glob(pattern)]:
            copy = folder / file.relative_to(workspace)
            with suppress(OSError):  # a log that cannot be read must not cost the result
                if file.is_file() and not copy.exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)


def _copy(source: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        copy.symlink_to(source.readlink())
    elif source.is_dir():  # a submodule
        shutil.copytree(source, copy, symlinks=True)
    elif source.suffix == ".sh":  # bash cannot run a script as Windows saves it
        copy.write_text(decode_leniently(source.read_bytes()), "utf-8")
        shutil.copymode(source, copy)
    else:
        shutil.copy2(source, copy)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
