"""Fetches a run's artifacts into a folder, one subfolder each. A PR's jobs made them, so none is trusted."""

import hashlib
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, TYPE_CHECKING, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from sweepgate.core.errors import CannotCheck, Refused, SweepgateError
from sweepgate.core.findings import Finding, Location, error, note, warning
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.records import Artifact
from sweepgate.core.output.console import progress
from sweepgate.core.wording import count, listing
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.results.artifacts.layout import (
    BENCHMARK_AGGREGATE,
    UPLOAD_ORDER_FILE,
    ArtifactKind,
    artifact_kind,
)

if TYPE_CHECKING:  # a folder is checked without loading an HTTP library
    from sweepgate.core.github.client import GitHub

ARCHIVE_BYTES = 2 * 2**30  # of one artifact, packed or unpacked
ARCHIVE_ENTRIES = 100_000
RUN_BYTES = 16 * 2**30  # unpacked, in all
_MOST_COPIES = 100  # each costs a request, and a workflow's token has 1,000 an hour
_TRIES = 3
_NEVER_READ = (ArtifactKind.VIDEO, ArtifactKind.NO_RESULTS)


def unpack(
    archive: IO[bytes], name: str, folder: Path, most_bytes: int = ARCHIVE_BYTES, only: Collection[str] = ()
) -> int:
    """Write the artifact, or `only` its files of these names, as a subfolder and return its size.

    All that is to be written is checked first.
    """
    try:
        with ZipFile(archive) as packed:
            entries = [e for e in packed.infolist() if not only or PurePosixPath(e.filename).name in only]
            size = _checked_size(entries, name, most_bytes)
            (folder / name).mkdir(exist_ok=True)
            for entry in (entry for entry in entries if not entry.is_dir()):
                target = folder / name / entry.filename
                target.parent.mkdir(parents=True, exist_ok=True)
                # zipfile gives no more bytes than an entry declares, so the size check holds.
                with packed.open(entry) as source, target.open("xb") as sink:
                    shutil.copyfileobj(source, sink)
    except (FileExistsError, NotADirectoryError):
        raise refused(name, "two of its entries have the same path") from None
    except (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error) as fault:
        raise refused(name, f"it is not a readable zip file ({fault})") from None
    return size


def _stays_inside(path: str) -> bool:
    parts = PurePosixPath(path.replace("\\", "/")).parts
    return bool(parts) and ".." not in parts and not PureWindowsPath(path).anchor and "\0" not in path


def refused(name: str, cause: str) -> Refused:
    return Refused(f"The artifact `{name}` is refused: {cause}.", rule="bad-archive")


def _checked_size(entries: list[ZipInfo], name: str, most_bytes: int) -> int:
    if len(entries) > ARCHIVE_ENTRIES:
        raise refused(name, f"it has more than {ARCHIVE_ENTRIES:,} entries")
    for entry in entries:
        if entry.filename != "./" and not _stays_inside(entry.filename):
            raise refused(name, f"its entry `{entry.filename}` would leave the folder")
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise refused(name, f"its entry `{entry.filename}` is a symbolic link")
        # zipfile unpacks the other methods without a bound.
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise refused(name, f"its entry `{entry.filename}` is not packed as GitHub packs them")
    size = sum(entry.file_size for entry in entries)
    if size > most_bytes:
        raise refused(name, f"it would unpack to {size:,} bytes, past the limit of {most_bytes:,}")
    return size


class Download(NamedTuple):
    path: Path
    fetched: list[str]
    findings: list[Finding]
    uploads: list[Artifact]  # the newest of each name, fetched or not


@contextmanager
def downloaded(github: "GitHub", run_id: int, raw_files: Collection[str] = ()) -> Iterator[Download]:
    """A run in a folder that lasts as long as the block. A failure in the block does not name the folder."""
    with tempfile.TemporaryDirectory(prefix=f"run-{run_id}-") as name:
        try:
            yield download_run(github, run_id, Path(name), raw_files)
        except SweepgateError as failure:
            failure.findings = relative_to(Path(name), failure.findings)
            raise


def relative_to(folder: Path, findings: Iterable[Finding]) -> list[Finding]:
    """With paths that start at the artifact's name, for a folder that is gone when they are read."""

    def short(text: str) -> str:
        return text.replace(f"{folder}/", "").replace(str(folder), "the run")

    return [
        replace(
            finding,
            message=short(finding.message),
            path=short(finding.path) if finding.path and finding.path != str(folder) else None,
            related=tuple(Location(short(place.path), place.line) for place in finding.related),
        )
        for finding in findings
    ]


def download_run(github: "GitHub", run_id: int, folder: Path, raw_files: Collection[str] = ()) -> Download:
    """Fetch what a verdict on the run rests on, into a new or empty folder.

    Videos and raw agentic output can run to gigabytes, so each becomes an empty subfolder, unless
    `raw_files` are wanted of the latter.
    """
    if folder.exists() and any(folder.iterdir()):
        raise CannotCheck(f"{folder} is not empty.", fix="Name a new folder, so that two runs cannot mix.")
    uploads = newest_uploads(github.artifacts(run_id))
    videos = [artifact for artifact in uploads if artifact_kind(artifact.name) is ArtifactKind.VIDEO]
    needed = [artifact for artifact in uploads if artifact_kind(artifact.name) not in _NEVER_READ]
    expired = [artifact.name for artifact in needed if artifact.expired]
    live = [artifact for artifact in needed if not artifact.expired]
    copies = _copies_of_aggregate(live)
    folder.mkdir(parents=True, exist_ok=True)
    traces = [artifact for artifact in live if artifact_kind(artifact.name) is ArtifactKind.AGENTIC_TRACES]
    for artifact in (*traces, *videos):
        (folder / _folder_name(artifact)).mkdir()
    chosen = [a for a in live if a not in copies and artifact_kind(a.name) is not ArtifactKind.AGENTIC_TRACES]
    expired += fetch_all(github, chosen, folder)
    too_large = [a.name for a in traces if raw_files and a.size_in_bytes > ARCHIVE_BYTES]
    if raw_files:
        expired += fetch_all(github, [a for a in traces if a.name not in too_large], folder, raw_files)
    write_json(folder / UPLOAD_ORDER_FILE, [artifact.name for artifact in chosen])
    findings = []
    if expired:
        message = f"{count(len(expired), 'artifact')} of run {run_id} expired: {listing(expired, 3)}."
        findings.append(error("artifacts-expired", message, fix="Run the sweep again."))
    if copies:
        message = (
            f"{len(copies):,} `bmk_*` artifacts were not fetched; their rows were read from the aggregate."
        )
        findings.append(note("artifacts-skipped", message))
    if too_large:
        message = f"Raw output is too large to fetch, so its rows were not checked: {listing(too_large, 3)}."
        findings.append(warning("artifacts-skipped", message, fix="Download the run, and use `--dir`."))
    fetched = [artifact.name for artifact in chosen if artifact.name not in expired]
    return Download(folder, fetched, findings, uploads)


def newest_uploads(artifacts: Iterable[Artifact]) -> list[Artifact]:
    """One for each name, given and returned oldest first. A re-run uploads a name again."""
    newest: dict[str, Artifact] = {}
    for artifact in artifacts:
        if not artifact.expired or newest.get(artifact.name, artifact).expired:
            newest.pop(artifact.name, None)
            newest[artifact.name] = artifact
    return list(newest.values())


def live_uploads(artifacts: Iterable[Artifact], name: str | None = None) -> list[Artifact]:
    """The newest of each name, or of just this one, unless it has expired."""
    return [one for one in newest_uploads(artifacts) if not one.expired and name in (None, one.name)]


def fetch_all(
    github: "GitHub", artifacts: list[Artifact], folder: Path, only: Collection[str] = ()
) -> list[str]:
    """Download, verify and unpack each. Returns the names of those that expired meanwhile."""
    from tqdm import tqdm

    total, room, gone = sum(artifact.size_in_bytes for artifact in artifacts), RUN_BYTES, []
    if artifacts:
        progress(f"Downloading {count(len(artifacts), 'artifact')} ({tqdm.format_sizeof(total, 'B')}).")
    with tqdm(total=total, unit="B", unit_scale=True, leave=False, disable=not sys.stderr.isatty()) as bar:
        for artifact in artifacts:
            try:
                room -= _fetch(github, artifact, folder, min(room, ARCHIVE_BYTES), bar.update, only)
            except NotFound:
                gone.append(artifact.name)
    return gone


def _fetch(
    github: "GitHub",
    artifact: Artifact,
    folder: Path,
    room: int,
    advance: Callable[[int], object],
    only: Collection[str],
) -> int:
    name = _folder_name(artifact)
    if artifact.size_in_bytes > ARCHIVE_BYTES:
        raise refused(name, f"it has {artifact.size_in_bytes:,} bytes, past the limit of {ARCHIVE_BYTES:,}")
    with tempfile.TemporaryFile() as archive:
        for _ in range(_TRIES):
            github.download_artifact(artifact, archive, most_bytes=ARCHIVE_BYTES, progress=advance)
            digest = f"sha256:{hashlib.file_digest(archive, 'sha256').hexdigest()}"
            if digest == (artifact.digest or digest).lower():  # old uploads have none
                return unpack(archive, name, folder, room, only)
    raise refused(name, f"its digest is {digest}, but GitHub lists {artifact.digest}")


def _folder_name(artifact: Artifact) -> str:
    if not _stays_inside(artifact.name) or {"/", "\\"} & set(artifact.name):
        raise refused(artifact.name, "its name would leave the folder")
    return artifact.name


def _copies_of_aggregate(artifacts: list[Artifact]) -> set[Artifact]:
    """In a large run, the fixed-sequence jobs' uploads that came before the aggregate, which repeats them."""
    names = [artifact.name for artifact in artifacts]
    earlier = artifacts[: names.index(BENCHMARK_AGGREGATE)] if BENCHMARK_AGGREGATE in names else []
    copies = {
        a
        for a in earlier
        if artifact_kind(a.name) is ArtifactKind.JOB_ROWS and not a.name.startswith("bmk_agentic_")
    }
    return copies if len(copies) > _MOST_COPIES else set()
