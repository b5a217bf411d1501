"""The bulky files beside the rows: server logs, agentic traces and eval samples."""

import gzip
import io
import re
import shutil
from collections.abc import Collection, Container, Iterator
from pathlib import Path
from typing import Any

import msgspec

from sweepgate.core.findings import Finding, Location, warning
from sweepgate.core.scalars import as_whole, mapping_at
from sweepgate.core.text import decode_leniently
from sweepgate.core.wording import count
from sweepgate.plan.point import Kind
from sweepgate.results.artifacts.evals import timestamp
from sweepgate.results.artifacts.layout import ArtifactKind
from sweepgate.results.database.writing import RunWriter
from sweepgate.results.measurements import Measurement, Score
from sweepgate.results.run import Run

LARGEST_FILE_BYTES = 256 * 2**20

_RULE = "attachment"
_KINDS = {"server_logs_": "log", "multinode_server_logs_": "log", "agentic_": "trace"}
_CONC_ENDING = re.compile(r"_conc(\d+)(?:_\d+)?$")


def attached_to(artifact: str, jobs: Container[str]) -> tuple[str, str] | None:
    """The job whose name an artifact ends in, and whether it holds that job's logs or its trace."""
    for prefix, kind in _KINDS.items():
        if artifact.startswith(prefix) and (job := artifact.removeprefix(prefix)) in jobs:
            return job, kind
    return None


def store_attachments(writer: RunWriter, run: Run, stored: Collection[Measurement]) -> list[Finding]:
    folder, findings = run.folder, list[Finding]()
    jobs = {item.job for item in stored}
    traces = folder.names(ArtifactKind.AGENTIC_TRACES)
    for artifact in (*folder.names(ArtifactKind.NO_RESULTS), *traces):
        if owner := attached_to(artifact, jobs):
            root = folder.path / artifact
            for file in _storable(sorted(root.rglob("*")), root, findings):
                writer.store_attachment(*owner, str(file.relative_to(root)), _compressed(file))
    traced = {name.removeprefix("agentic_") for name in traces}
    if bare := sum(item.point.kind is Kind.AGENTIC and item.job not in traced for item in stored):
        findings.append(warning(_RULE, f"No raw trace was found for {count(bare, 'agentic row')}."))
    return findings


def store_samples(writer: RunWriter, run: Run) -> list[Finding]:
    findings: list[Finding] = []
    for eval_id, score in list(writer.stored(Score)):
        if result := run.contents.score_files.get(score.identity):
            for file in _storable(_sample_files(result, score), result.parent, findings):
                writer.store_samples(eval_id, _samples(file, findings))
    return findings


def _sample_files(result: Path, score: Score) -> list[Path]:
    """Those of this task and concurrency, and if several were made, those made with this result."""
    own_task = re.compile(rf"samples_{re.escape(score.point.task)}_(?:conc)?\d.*\.jsonl", re.IGNORECASE)
    files = [
        file
        for file in sorted(result.parent.iterdir(), reverse=True)
        if own_task.fullmatch(file.name)
        and (not (ending := _CONC_ENDING.search(file.stem)) or int(ending[1]) == score.point.conc)
    ]
    return [file for file in files if timestamp(file.name) == timestamp(result.name)] or files


def _samples(file: Path, findings: list[Finding]) -> Iterator[tuple[int, Any]]:
    unreadable = []
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                record = msgspec.json.decode(decode_leniently(line))
            except (ValueError, RecursionError):
                record = None
            doc_id = as_whole(mapping_at(record).get("doc_id"))
            if doc_id is not None and 0 <= doc_id < 2**63:
                yield doc_id, record
            elif line.strip():
                unreadable.append(number)
    if unreadable:
        message = f"Left out {count(len(unreadable), 'line')} that is not JSON with a `doc_id`."
        findings.append(warning(_RULE, message, Location(str(file), unreadable[0])))


def _storable(files: list[Path], root: Path, findings: list[Finding]) -> Iterator[Path]:
    """Never through a link, which could lead to any file of this machine."""
    for file in files:
        if root.is_symlink() or file.is_symlink() or not file.is_file():
            continue
        if file.stat().st_size <= LARGEST_FILE_BYTES:
            yield file
        else:
            message = f"The file is larger than {LARGEST_FILE_BYTES // 2**20} MiB, and is not stored."
            findings.append(warning(_RULE, message, Location(str(file))))


def _compressed(file: Path) -> bytes:
    packed = io.BytesIO()
    with (
        file.open("rb") as source,
        gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=3, mtime=0) as sink,
    ):
        shutil.copyfileobj(source, sink)
    return packed.getvalue()
