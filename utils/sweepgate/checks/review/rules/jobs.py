"""Rules that hold each point to the job that it runs. `validate` applies them in checks/validate/jobs.py."""

from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.scope import Scope
from sweepgate.core.findings import error, human, warning


@review_rule(
    "missing-script",
    error,
    warning,
    human,
    reason="The job cannot start: its launcher, script, recipe or a file that it sources does not exist, or "
    "its launcher or script always fails for it. It warns if one label's launchers run different scripts.",
    remedy="Add the file, correct the name, or give the launcher a branch for the config.",
    nothing_to_check="No changed job is seen to start a script or a recipe of this repository.",
    only_in_review=True,
)
def missing_script(scope: Scope) -> Iterator[Evidence]:
    return _evidence(scope, "missing-script", None)


@review_rule(
    "workers",
    error,
    human,
    reason="Throughput per GPU is divided by the worker counts that the arm reports, so they must be those"
    " that run.",
    remedy="Make `num-worker` and the recipe agree.",
    nothing_to_check="No changed config runs a recipe.",
    only_in_review=True,
)
def workers(scope: Scope) -> Iterator[Evidence]:
    return _evidence(scope, "workers", "worker counts")


@review_rule(
    "gpu-count",
    error,
    warning,
    human,
    reason="The recipe or script takes other GPUs than the row reports, so throughput per GPU would be "
    "wrong. It only warns for a multi-node fixed-sequence job, which counts its own GPUs.",
    remedy="Report `tp` as the GPUs of one worker, with data parallelism in it, or correct what runs.",
    nothing_to_check="No changed job has a GPU count that can be read.",
    only_in_review=True,
)
def gpu_count(scope: Scope) -> Iterator[Evidence]:
    return _evidence(scope, "gpu-count", "GPU count")


@review_rule(
    "label-mismatch",
    error,
    warning,
    human,
    reason="The job contradicts a field of its row: engine, parallelism, speculation, KV offloading or "
    "transfer, lengths, model, precision or GPU type.",
    remedy="Correct the field, or make the job do what it says.",
    nothing_to_check="No changed job has a server whose arguments can be read.",
    only_in_review=True,
)
def label_mismatch(scope: Scope) -> Iterator[Evidence]:
    return _evidence(scope, "label-mismatch", "labels")


def _evidence(scope: Scope, rule: str, in_recipe: str | None) -> Iterator[Evidence]:
    """`in_recipe` is what a person must look up if the recipe is in another repository."""
    from sweepgate.checks.jobs.faults import grouped
    from sweepgate.checks.jobs.scope import touched_arms
    from sweepgate.checks.jobs.verdict import judge_arms

    yield from scope.unreadable_configs()
    verdict = judge_arms(scope.change, touched_arms(scope), rule, with_base=not scope.is_of_configs)
    # What nobody could read before is still not a pass, if the change is about that very config.
    own = {subject.name for subject in scope.subjects}
    doubts = [fault for fault in verdict.old if fault.finding.severity is human and fault.key in own]
    yield from grouped(verdict.new + doubts)
    yield from (finding.as_severity(human) for finding in verdict.unreadable)
    if in_recipe:
        yield from scope.each(scope.subjects, lambda _, subject: subject.unreadable_recipe(rule, in_recipe))
    if inherited := grouped(fault for fault in verdict.old if fault.finding.severity is not human):
        yield from (finding.inherited() for finding in inherited)
        yield Passed("The change brings no such fault, but the base has one; see the notes.")
    else:
        yield from verdict.passed
