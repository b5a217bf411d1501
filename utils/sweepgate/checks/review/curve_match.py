"""Compares a pinned acceptance length with the golden curve for that model and way of drafting."""

from posixpath import basename

from sweepgate.checks.golden.curves import CurveValue, curve_paths, read_curve
from sweepgate.checks.golden.lookup import Draft, curve_files, known_methods, method_name
from sweepgate.checks.review.acceptance import Pin
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import field
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import error, human
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import GoldenSettings
from sweepgate.execution.engines import written_value
from sweepgate.execution.servers import SPECULATIVE, Option
from sweepgate.execution.speculation import Speculation


def match_curve(scope: Scope, subject: Subject, speculation: Speculation, pin: Pin, tokens: int) -> Evidence:
    settings, draft = load_settings(scope.policy)[GoldenSettings], _draft(scope, subject, speculation)
    pins = (
        f"`{subject.name}` pins an acceptance length of {round(pin.length or 0, 3)} at draft length {tokens}"
    )
    paths = curve_files(settings, subject.prefix, draft)
    # A model's first curve may have a name that the base's settings do not know yet.
    deciding = paths if any(map(scope.policy.exists, paths)) else curve_paths(scope.change.head)
    if changed := [path for path in deciding if path in scope.change.paths]:
        message = f"{pins}, and this change also edits the curve {basename(changed[0])}."
        return human("golden-al", message, pin.at, fix="Check the curve's source, or merge it first.")
    curves = [read_curve(scope.policy, path) for path in paths if scope.policy.exists(path)]
    off = speculation.thinking_off()
    wanted, other_mode = (
        [curve.points[thinking, tokens] for curve in curves if (thinking, tokens) in curve.points]
        for thinking in (not off, bool(off))
    )

    def is_pinned(point: CurveValue) -> bool:
        return abs(point.value - (pin.length or 0)) <= settings.tolerance + 1e-9

    if any(map(is_pinned, wanted)):
        if len(curves) == 1 or draft.head is not None:
            return Passed(f"{pins}, as the curve does.")
        message = f"{pins}, which is right for only one draft head, and its head is not known."
        return human("golden-al", message, pin.at, fix="Write the head's name in the script.")
    if off and any(map(is_pinned, other_mode)):
        message = f"{pins}, the value with thinking on, but it seems to turn thinking off."
        return human("golden-al", message, pin.at, fix="Check which mode the prompts use.", related=[off.at])
    if not wanted:
        message = (
            f"{pins}, but no golden curve for {subject.prefix or 'it'} with {draft.method} has that point."
        )
        fix = "Merge a measured curve first, or give the value's source in the sign-off."
        return (error if subject.prefix else human)("golden-al", message, pin.at, fix=fix)
    value = written_value(pin.setting, wanted[0].value, tokens)
    message = f"{pins}, but the golden curve has {wanted[0].value:.2f}."
    return error("golden-al", message, pin.at, fix=f"Set `{pin.setting}` to {value}.", related=[wanted[0].at])


def _draft(scope: Scope, subject: Subject, speculation: Speculation) -> Draft:
    method = speculation.method.only if speculation.method else None
    usual = next(iter(known_methods(scope.policy).get(subject.prefix, ["mtp"])))
    # Only vLLM has the sampling switch; for the others either curve is accepted.
    sampling = speculation.server.first(f"{SPECULATIVE}.draft_sample_method")
    sampled = _last_name(sampling) if speculation.dialect.engine == "vllm" else None
    checkpoint = field(subject.arm.config, "model") if subject.arm else None
    return Draft(method_name(method or usual), checkpoint, _last_name(speculation.head), sampled)


def _last_name(option: Option | None) -> str | None:
    """Empty if the option is not set, and None if it is not known."""
    return option.last_name if option else ""
