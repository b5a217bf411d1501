"""Check 2: the green sweep's evals reach their thresholds, on the images that the PR now pins."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.core.findings import error, human, note, warning
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import Artifact
from sweepgate.core.wording import count, listing
from sweepgate.plan.rows import Row
from sweepgate.results.artifacts.download import fetch_all, newest_uploads
from sweepgate.results.artifacts.evals import read_evals
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.layout import ArtifactKind, artifact_kind
from sweepgate.results.artifacts.planned import PlannedJob
from sweepgate.results.artifacts.rows import Point
from sweepgate.results.artifacts.scores import score_findings
from sweepgate.results.artifacts.summary import score_ranges
from sweepgate.results.artifacts.thresholds import Thresholds
from sweepgate.results.artifacts.validator import relative_to

_ABOUT_JOBS_NOT_FETCHED = ("aggregate-mismatch", "missing-artifact")


def eval_evidence(
    github: GitHub, run_id: int, rows: Sequence[Row], thresholds: Thresholds
) -> Iterator[Evidence]:
    uploads = newest_uploads(github.artifacts(run_id))
    evals = _of(uploads, ArtifactKind.AGGREGATED_EVALS) or _of(uploads, ArtifactKind.EVAL_JOB)
    benchmarks = _of(uploads, ArtifactKind.AGGREGATED_ROWS) or _of(uploads, ArtifactKind.JOB_ROWS)
    with TemporaryDirectory(prefix="artifacts-") as temporary:
        path = Path(temporary)
        gone = any(artifact.expired for artifact in evals) or fetch_all(github, evals, path)
        if gone:
            yield human("artifacts-expired", f"The eval artifacts of run {run_id} have expired.")
            return
        fetch_all(github, [artifact for artifact in benchmarks if not artifact.expired], path)
        folder = ArtifactFolder(path)
        yield from _scores(folder, run_id, thresholds)
        yield from _images(folder, run_id, rows)


def _of(uploads: list[Artifact], contents: ArtifactKind) -> list[Artifact]:
    return [artifact for artifact in uploads if artifact_kind(artifact.name) is contents]


def _scores(folder: ArtifactFolder, run_id: int, thresholds: Thresholds) -> Iterator[Evidence]:
    evals = read_evals(folder)
    faults = [finding for finding in evals.findings if finding.rule not in _ABOUT_JOBS_NOT_FETCHED]
    for finding in relative_to(folder.path, [*folder.findings, *score_findings(evals, thresholds), *faults]):
        if (
            finding.severity is warning
        ):  # a partial run wants a person; a fallback minimum or a rerun does not
            finding = finding.as_severity(human if finding.rule == "eval-partial" else note)
        yield finding
    if not evals.current:
        yield error("eval-score", f"Run {run_id} has no eval scores.", fix="Run its eval jobs again.")
    ranges = (
        f"{count(number, f'{task} eval')} at {scores}, against {minimum:g}"
        for _, task, number, scores, minimum in score_ranges(evals.rows, thresholds)
    )
    yield Passed(f"Run {run_id} has {'; '.join(ranges)}, on the pinned images.")


def _images(folder: ArtifactFolder, run_id: int, rows: Sequence[Row]) -> Iterator[Evidence]:
    """Evals record no image, so the run's benchmark rows speak for them."""
    ran, pinned = defaultdict(set), defaultdict(set)
    for row in (*folder.aggregated_rows(), *folder.job_rows(), *folder.aggregated_evals()):
        if image := row.data.get("image"):
            ran[_family(row.point)].add(str(image).replace("#", "/"))
    for planned in rows:
        pinned[_family(PlannedJob(planned, False).points[0])].add(planned["image"].replace("#", "/"))
    for family, images in pinned.items():
        for image in sorted(images - ran[family]):
            if others := listing(f"`{other}`" for other in sorted(ran[family] - images)):
                message = f"Run {run_id} used {others}, but the PR pins `{image}`."
                yield error("eval-image", message, fix="Sweep the PR again.")
            else:
                yield human("eval-image", f"No row of run {run_id} records that it used `{image}`.")


def _family(point: Point) -> tuple[str, ...]:
    return point.model_prefix, point.hw, point.framework, point.precision
