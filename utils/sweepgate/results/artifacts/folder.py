"""A downloaded run: one subfolder for each artifact. It is only ever read."""

import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, starmap
from pathlib import Path
from typing import Any

from sweepgate.core.errors import BadFile, CannotCheck
from sweepgate.core.findings import Finding, Location, error
from sweepgate.results.artifacts.json_files import read_items, read_object, read_value
from sweepgate.results.artifacts.layout import (
    CHANGELOG,
    RUN_STATS,
    UPLOAD_ORDER_FILE,
    ArtifactKind,
    artifact_kind,
)
from sweepgate.results.artifacts.rows import ResultRow, benchmark_row, eval_row

_ROWLESS = (ArtifactKind.METADATA, ArtifactKind.NO_RESULTS)


class ArtifactFolder:
    """Reading goes on past a bad file or item, which is named in `findings`. Rows are not judged here."""

    def __init__(self, path: Path) -> None:
        self.path = require_folder(path)
        self.findings: list[Finding] = []
        self._left_out: dict[ArtifactKind, list[ResultRow]] = defaultdict(list)
        self._artifacts: dict[ArtifactKind, list[str]] = defaultdict(list)
        with os.scandir(path) as entries:
            for name in sorted(entry.name for entry in entries if entry.is_dir()):
                self._artifacts[artifact_kind(name)].append(name)

    def names(self, kind: ArtifactKind) -> list[str]:
        return self._artifacts[kind]

    def files(self, kind: ArtifactKind) -> Iterator[str]:
        """The JSON files of every artifact of one kind."""
        root = "" if self.path == Path() else f"{self.path}/"
        for name in self.names(kind):
            yield from json_files(root + name)

    def aggregated_rows(self) -> Iterator[ResultRow]:
        """The benchmark rows that the collector gathered."""
        return starmap(benchmark_row, self.items(ArtifactKind.AGGREGATED_ROWS))

    def job_rows(self) -> Iterator[ResultRow]:
        """The benchmark rows that jobs uploaded. Most are in the aggregate too."""
        return starmap(benchmark_row, self.items(ArtifactKind.JOB_ROWS))

    def aggregated_evals(self) -> Iterator[ResultRow]:
        return starmap(eval_row, self.items(ArtifactKind.AGGREGATED_EVALS))

    def run_stats(self) -> list[tuple[dict[str, Any], Location]]:
        return self._objects(RUN_STATS)

    def changelog_metadata(self) -> list[tuple[dict[str, Any], Location]]:
        return self._objects(CHANGELOG)

    def upload_order(self) -> dict[str, int]:
        """The rank of each job's artifact, if the folder was downloaded by us."""
        try:
            names = read_value(str(self.path / UPLOAD_ORDER_FILE))
        except BadFile:
            return {}
        ranks = {str(name): rank for rank, name in enumerate(names if isinstance(names, list) else [])}
        return {name: ranks[name] for name in self.names(ArtifactKind.JOB_ROWS) if name in ranks}

    def leave_out(self, row: ResultRow, *, of_aggregate_too: bool) -> None:
        """From now on, read the folder as if this row had not been uploaded."""
        self._left_out[ArtifactKind.JOB_ROWS].append(row)
        if of_aggregate_too:
            self._left_out[ArtifactKind.AGGREGATED_ROWS].append(row)

    def _is_left_out(self, kind: ArtifactKind, item: dict[str, Any], at: Location) -> bool:
        anywhere = kind is ArtifactKind.AGGREGATED_ROWS
        return any((anywhere or row.at == at) and row.data == item for row in self._left_out[kind])

    def items(self, kind: ArtifactKind) -> Iterator[tuple[dict[str, Any], Location]]:
        """The objects in every artifact of one kind, whether a file holds one or an array."""
        for file in self.files(kind):
            try:
                for item, at in read_items(file):
                    if not isinstance(item, dict):
                        self.findings.append(error("result-row", "A row must be a JSON object.", at))
                    elif not (self._left_out and self._is_left_out(kind, item, at)):
                        yield item, at
            except BadFile as fault:
                self.findings += fault.findings

    def _objects(self, artifact: str) -> list[tuple[dict[str, Any], Location]]:
        if artifact not in self.names(ArtifactKind.METADATA):
            return []
        found = []
        for file in json_files(str(self.path / artifact)):
            try:
                found.append((read_object(file), Location(file)))
            except BadFile as fault:
                self.findings += fault.findings
        return found


def require_folder(path: Path) -> Path:
    if not path.is_dir():
        cause = "is not a folder" if path.exists() else "does not exist"
        raise CannotCheck(
            f"{path} {cause}.", fix="Name the folder that holds one subfolder for each artifact."
        )
    return path


def json_files(folder: str) -> list[str]:
    """At any depth, in name order. Links to folders are not followed, and hidden files are left out."""
    found, pending = [], [folder]
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.name.startswith("."):  # such as the `._name.json` that macOS adds to archives
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                elif entry.name.lower().endswith(".json"):
                    found.append(entry.path)
    return sorted(found)


def no_rows(path: Path) -> Finding:
    """Say what the folder holds instead, as far as its first files show."""
    files = list(islice(path.rglob("[!.]*"), 2000))
    nested = [file.parent for file in files if file.is_dir() and artifact_kind(file.name) not in _ROWLESS]
    if not files:
        cause = "It is empty."
    elif any(artifact_kind(file.name) is ArtifactKind.VIDEO for file in files):
        cause = "It has video results, which sweepgate does not check."
    elif path in nested:
        cause = "Its result artifacts hold no usable row."
    elif nested:
        cause = f"The artifacts are deeper down, in {nested[0]}."
    elif any(file.suffix == ".zip" for file in files):
        cause = "Unpack each zip file into a folder named after its artifact."
    elif any(
        file.suffix.lower() == ".json" and artifact_kind(file.parent.name) is not ArtifactKind.METADATA
        for file in files
    ):
        cause = (
            "Its JSON files are in no `bmk_*`, `results_*` or `eval_*` subfolder. "
            "Raw benchmark output becomes a row through utils/process_result.py."
        )
    else:
        cause = "It has no `bmk_*`, `results_*` or `eval_*` subfolder, as when every job failed."
    message = f"The folder has no fixed-sequence, agentic or eval rows. {cause}"
    return error("no-results", message, Location(str(path)))
