"""Checks 1 and 2, on the run that a merge would reuse. No other run vouches for the PR, however green."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.signoff.case import SignoffCase
from sweepgate.core.errors import Refused
from sweepgate.core.findings import error, errors_in, human, note, warning
from sweepgate.core.github.records import WorkflowRun
from sweepgate.core.wording import count, listing, quoted
from sweepgate.plan.build import build_plan
from sweepgate.plan.changelog.diff import added_entries
from sweepgate.plan.point import Point
from sweepgate.plan.rows import lane
from sweepgate.results.artifacts.scores import score_ranges
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.decision import Cause
from sweepgate.reuse.evidence import gather_evidence
from sweepgate.reuse.messages import explain
from sweepgate.reuse.sweep import RunJobs, SweepRun

Lanes = Mapping[str, Sequence[str]]  # a lane's name, and patterns for its jobs' names


def sweep_evidence(case: SignoffCase, authorization: Authorization) -> tuple[list[Evidence], list[Evidence]]:
    """The evidence on the run's jobs, for Check 1, and on its results, for Check 2."""
    try:
        plan = build_plan(case.change)
    except Refused as refusal:
        unknown = human("eval-score", "The PR cannot be planned, so its evals are unknown.")
        return [*refusal.findings], [unknown]
    lanes = {name: case.policy.lanes.get(name, ()) for name in map(lane, plan.rows)}
    no_evals: list[Evidence] = [] if _plans_evals(lanes) else [human("eval-score", "The PR plans no evals.")]
    if not lanes:
        return [human("green-sweep", "The PR plans no jobs, so no sweep can vouch for it.")], no_evals

    decision = case.workspace.sweeps(case.pull).decide(authorization)
    if sweep := decision.source:
        on_results = list(_results_evidence(case, sweep, plan.points, with_evals=_plans_evals(lanes)))
        return [_jobs_evidence(case, sweep.run, lanes)], on_results + no_evals
    obstacle = decision.obstacles[-1]
    finding = explain(obstacle, decision, case.workspace.policy)
    if obstacle.cause is Cause.ARTIFACTS_EXPIRED and obstacle.closest and obstacle.closest.in_pull:
        return [_jobs_evidence(case, obstacle.closest.run, lanes)], [finding.as_severity(human)]
    no_sweep = error("eval-score", "There is no sweep to take scores from.")
    return [replace(finding, rule="green-sweep")], no_evals or [no_sweep]


def _plans_evals(lanes: Lanes) -> bool:
    return any(name.endswith("eval") for name in lanes)


def _jobs_evidence(case: SignoffCase, run: WorkflowRun, lanes: Lanes) -> Evidence:
    """A green run proves little by itself: it is green too when a whole lane was skipped."""
    workspace = case.workspace
    ran = [job for job in RunJobs.of(workspace.github, run, workspace.policy.jobs).all if not job.skipped]
    tallies, all_green = [], True
    for name, patterns in lanes.items():
        jobs = [job for job in ran if any(fnmatchcase(job.name, pattern) for pattern in patterns)]
        green = sum(job.succeeded for job in jobs)
        tallies.append(f"{green}/{len(jobs)} `{name}`" if jobs else f"no `{name}`")
        all_green = all_green and 0 < green == len(jobs)
    said = f"Run {run.id} on {run.head_sha[:9]} has {listing(tallies)} jobs green"
    if not all_green:
        return error("green-sweep", f"{said}.", fix="Run its failed jobs again, or sweep the PR again.")
    if not _plans_evals(lanes):
        return human("green-sweep", f"{said}, but the PR plans no evals.")
    return Passed(f"{said}.")


def _results_evidence(
    case: SignoffCase, sweep: SweepRun, planned: Sequence[Point], *, with_evals: bool
) -> Iterator[Evidence]:
    """The evidence on which `status` and `merge` would refuse the run fails the sign-off too."""
    workspace, run_id = case.workspace, sweep.run.id
    base, head = case.change.before, workspace.head_of(case.pull)
    entries = added_entries(base, head)
    evidence = gather_evidence(workspace, case.pull, sweep, entries, head, base=base, even_if_changed=True)
    results = evidence.results
    if results.failure:
        raise results.failure
    if expired := [finding for finding in results.findings if finding.rule == Cause.ARTIFACTS_EXPIRED]:
        yield expired[0].as_severity(human)
        return
    for finding in results.findings:
        # In a check, a warning fails. Of these, only a score on part of the samples needs a person.
        if finding.severity is warning:
            finding = finding.as_severity(human if finding.rule == "eval-partial" else note)
        yield finding
    if run := results.run:
        yield from _image_evidence(run_id, run.points, planned)
        if with_evals and not run.verdicts:
            yield error("eval-score", f"Run {run_id} has no eval scores.", fix="Run its eval jobs again.")
        ranges = (
            f"{count(number, f'{task} eval')} at {scores}, against {minimum:g}"
            for _, task, number, scores, minimum in score_ranges(run.verdicts)
        )
        yield Passed(f"Run {run_id} has {'; '.join(ranges)}, on the pinned images.")
    yield from errors_in(evidence.execution.findings())


def _image_evidence(run_id: int, measured: Sequence[Point], planned: Sequence[Point]) -> Iterator[Evidence]:
    """Evals record no image, so the benchmark rows of the same model, hardware and engine speak for them."""
    ran = _images_by_family(measured)
    for family, pinned in _images_by_family(planned).items():
        for image in sorted(pinned - ran[family]):
            if others := quoted(sorted(ran[family] - pinned)):
                message = f"Run {run_id} used {others}, but the PR pins `{image}`."
                yield error("eval-image", message, fix="Sweep the PR again.")
            else:
                yield human("eval-image", f"No row of run {run_id} records that it used `{image}`.")


def _images_by_family(points: Sequence[Point]) -> defaultdict[tuple[str, ...], set[str]]:
    images: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for point in points:
        if point.image:
            images[point.family].add(point.pulled_image)
    return images
