"""Check 11: agentic speculation is pinned to the golden curve, and nothing else is pinned."""

import re
from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review import acceptance
from sweepgate.checks.review.acceptance import match_curve
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import Finding, Location, error, human
from sweepgate.execution import engines
from sweepgate.execution.runs import JobRun
from sweepgate.execution.source_text import code_text
from sweepgate.execution.speculation import Speculation, knobs_of

_KNOBS = (engines.SGLANG_LENGTH, engines.TRT_DRAFTED)
_VLLM_KNOB = re.compile(r"synthetic_acceptance_\w+")
_LOOK = "Compare it with what `golden --model {} --length N` prints."


@review_rule(
    "golden-al",
    error,
    human,
    reason="Agentic speculation is comparable only at the golden acceptance length. Evals and other configs"
    " use real acceptance.",
    remedy="Set the value that `golden` prints, or remove the setting.",
    nothing_to_check="No changed agentic config speculates.",
    number=11,
    excusable=True,
    of_subjects=True,
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_subject(_judge)


def _judge(scope: Scope, subject: Subject) -> Iterator[Evidence]:
    runs = subject.job.speculative_runs
    if not subject.agentic:
        yield from _misplaced_knobs(subject, runs)
        return
    yield from subject.unreadable_recipe("golden-al", "acceptance length")
    drafting = [(run, speculation) for run in runs for speculation in run.speculations]
    if subject.job.is_direct or (subject.job.uses_recipe and subject.revision.exists(engines.CURVE_INJECTOR)):
        yield from _hard_coded_knobs(subject, runs)
        yield from (_judge_injected(scope, subject, speculation) for _, speculation in drafting)
        return
    for run, speculation in drafting:
        yield _judge_speculation(scope, subject, run, speculation)
    if subject.arm and not subject.job.uses_recipe and any(found.knob for _, found in drafting):
        yield from _pinned_evals(subject)
    seen_not_to_draft = subject.job.uses_recipe or any(run.servers for run in runs)
    if subject.declares_speculation and not seen_not_to_draft:
        yield _doubt(subject, "declares speculation, but no server that drafts is found", subject.at)


def _hard_coded_knobs(subject: Subject, runs: list[JobRun]) -> Iterator[Finding]:
    for name, at, _ in _knobs(subject, runs):
        message = f"`{subject.name}` sets `{name}`, but its launcher pins acceptance itself."
        yield error("golden-al", message, at, fix="Remove it.")


def _judge_injected(scope: Scope, subject: Subject, speculation: Speculation) -> Evidence:
    if (tokens := _draft_length(speculation)) is None:
        return _doubt(subject, "has a draft length that cannot be resolved", speculation.switch.at)
    if not subject.arm:
        return Passed(f"No config selects `{subject.name}`; its launcher would pin its acceptance.")
    return acceptance.match_injected(scope, subject, speculation, tokens)


def _pinned_evals(subject: Subject) -> Iterator[Finding]:
    """Simulated acceptance keeps wrong tokens, so an eval's score would say nothing of the model."""
    for run in subject.job.serving_runs(as_eval=True):
        for speculation in run.speculations:
            if speculation.knob and (pin := acceptance.pin_of(subject, run, speculation, None)):
                yield (error if speculation.knob[1].sure else human)(
                    "golden-al",
                    f"`{subject.name}` sets `{pin.setting}` in its evals too, which need real acceptance.",
                    pin.at,
                    fix="Set it only when EVAL_ONLY is not true.",
                )


def _knobs(subject: Subject, runs: list[JobRun]) -> list[tuple[str, Location, bool]]:
    """Each setting that simulates acceptance, its place, and whether it surely reaches a server."""
    places = [(n, o.at, o.sure) for run in runs for server in run.servers for n, o in knobs_of(server)]
    if arm := subject.arm:
        names = [name for name in _KNOBS if name in subject.settings]
        if acceptance.injects(subject):
            names.append(engines.INJECT)
        places += ((name, arm.setting_at(name), True) for name in names)
    for speculation in (speculation for run in runs for speculation in run.speculations):
        at = speculation.switch.at
        if speculation.is_hidden and (knob := _VLLM_KNOB.search(code_text(subject.revision, at.path))):
            places.append((knob[0], at, False))
    return places


def _misplaced_knobs(subject: Subject, runs: list[JobRun]) -> Iterator[Finding]:
    for name, at, sure in _knobs(subject, runs):
        yield (error if sure else human)(
            "golden-al",
            f"`{subject.name}` sets `{name}`, but only agentic configs may simulate acceptance.",
            at,
            fix="Remove it, or argue the exception in the sign-off.",
        )


def _judge_speculation(scope: Scope, subject: Subject, run: JobRun, speculation: Speculation) -> Evidence:
    if subject.arm and subject.job.uses_recipe and acceptance.injects(subject):
        at = subject.arm.setting_at(engines.INJECT)
        for fault in acceptance.injection_faults(subject, speculation):
            fix = f"Give {engines.INJECT_LENGTH}, or pin acceptance in the recipe alone."
            return error("golden-al", f"`{subject.name}` asks for injection, but {fault}.", at, fix=fix)
    tokens = _draft_length(speculation)
    pin = acceptance.pin_of(subject, run, speculation, tokens)
    if pin is None:
        return _unpinned(subject, speculation)
    if pin.length is None or tokens is None:
        unknown = f"a `{pin.setting}`" if pin.length is None else "a draft length"
        return _doubt(subject, f"has {unknown} that cannot be resolved", pin.at)
    verdict = match_curve(scope, subject, speculation, pin, tokens)
    if pin.setting == engines.INJECT_LENGTH and not isinstance(verdict, Finding):
        for launcher in acceptance.launchers_without_injector(subject):
            return _doubt(subject, f"asks for injection, which {launcher} is not seen to do", pin.at)
    return verdict


def _draft_length(speculation: Speculation) -> int | None:
    written = (speculation.length.only if speculation.length else None) or ""
    return int(written) if written.isdecimal() and len(written) < 9 else None


def _unpinned(subject: Subject, speculation: Speculation) -> Finding:
    at, knob = speculation.switch.at, speculation.dialect.knobs[0].rpartition(".")[2]
    may_get_it = knob in subject.settings or (subject.job.uses_recipe and not subject.arm)
    if speculation.is_hidden or may_get_it or not speculation.switch.sure:
        return _doubt(subject, f"may speculate with no `{knob}` that is seen to reach the server", at)
    if speculation.dialect.engine == "vllm":
        knob += f"` with `{engines.VLLM_METHOD}: synthetic"
    message = f"`{subject.name}` speculates in throughput jobs, and no `{knob}` reaches the server."
    fix = f"Set what `golden --model {subject.prefix} --length N` prints, except under EVAL_ONLY."
    return error("golden-al", message, at, fix=fix)


def _doubt(subject: Subject, predicate: str, at: Location) -> Finding:
    return human("golden-al", f"`{subject.name}` {predicate}.", at, fix=_LOOK.format(subject.prefix or "M"))
