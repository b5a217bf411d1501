"""Checks 1 and 2, on the run that a merge would reuse. No other run vouches for the PR, however green."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.signoff.case import SignoffCase
from sweepgate.checks.signoff.eval_scores import eval_evidence
from sweepgate.core.errors import Refused
from sweepgate.core.findings import error, human
from sweepgate.core.github.records import WorkflowRun
from sweepgate.core.wording import listing
from sweepgate.plan.build import build_plan
from sweepgate.plan.rows import lane
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.decision import Cause
from sweepgate.reuse.messages import explain
from sweepgate.reuse.sweep import RunJobs

Lanes = Mapping[str, Sequence[str]]  # a lane's name, and patterns for its jobs' names


def sweep_evidence(case: SignoffCase, authorization: Authorization) -> tuple[list[Evidence], list[Evidence]]:
    """The evidence on the run's jobs, for Check 1, and on its results, for Check 2."""
    try:
        plan = build_plan(case.change)
    except Refused as refusal:
        return [*refusal.findings], [
            human("eval-score", "The PR cannot be planned, so its evals are unknown.")
        ]
    lanes = {name: case.policy.lanes.get(name, ()) for name in map(lane, plan.rows)}
    no_evals: list[Evidence] = [] if _plans_evals(lanes) else [human("eval-score", "The PR plans no evals.")]
    if not lanes:
        return [human("green-sweep", "The PR plans no jobs, so no sweep can vouch for it.")], no_evals

    decision = case.workspace.sweeps(case.pull).decide(authorization)
    if (sweep := decision.sweep) and sweep.in_pull:
        results = no_evals or eval_evidence(
            case.workspace.github, sweep.run.id, plan.rows, load_thresholds(case.workspace.main)
        )
        return [_jobs_evidence(case, sweep.run, lanes)], list(results)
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
    ran = [
        job
        for job in RunJobs.of(case.workspace.github, run, case.workspace.policy.jobs).all
        if not job.skipped
    ]
    tallies, all_green = [], True
    for name, patterns in lanes.items():
        jobs = [job for job in ran if any(fnmatchcase(job.name, pattern) for pattern in patterns)]
        green = sum(job.succeeded for job in jobs)
        tallies.append(f"{green}/{len(jobs)} `{name}`" if jobs else f"no `{name}`")
        all_green = all_green and 0 < green == len(jobs)
    said = f"Run {run.id} on {run.head_sha[:9]} has {listing(tallies)} jobs green"
    if not all_green:
        return error("green-sweep", f"{said}.", fix="Run its failed jobs again, or sweep the PR again.")
    return (
        Passed(f"{said}.")
        if _plans_evals(lanes)
        else human("green-sweep", f"{said}, but the PR plans no evals.")
    )
