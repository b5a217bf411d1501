"""The acceptance length that a throughput job pins, however it is spelled, beside the golden curve."""

import re
from collections.abc import Iterator
from itertools import pairwise
from posixpath import basename
from typing import NamedTuple

from sweepgate.checks.golden.curves import CurveValue, read_curve
from sweepgate.checks.golden.lookup import Draft, curve_files, known_methods, method_name
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import field
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import Finding, Location, error, human
from sweepgate.core.scalars import as_boolean, as_number
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import GoldenSettings
from sweepgate.core.wording import count
from sweepgate.execution import engines
from sweepgate.execution.engines import written_value
from sweepgate.execution.golden_files import curve_paths, identities_path
from sweepgate.execution.runs import JobRun
from sweepgate.execution.servers import SPECULATIVE, Option
from sweepgate.execution.source_text import code_text
from sweepgate.execution.speculation import Speculation

# The one calculation that scripts make: a rate, as (length - 1) / drafted tokens.
_RATE = re.compile(r"\(\s*([\d.]+)\s*-\s*1(?:\.0)?\s*\)\s*/\s*([1-9]\d*)(?!\s*[-+*/\d])")


class Pin(NamedTuple):
    length: float | None  # None if it cannot be resolved
    setting: str
    at: Location


def injects(subject: Subject) -> bool:
    return bool(as_boolean(subject.settings.get(engines.INJECT, "").strip("\"' ")))


def injection_faults(subject: Subject, speculation: Speculation) -> Iterator[str]:
    """Why the launcher's injection would refuse this arm."""
    framework = subject.arm.config.data["framework"] if subject.arm else ""
    if framework not in engines.INJECTED_FRAMEWORKS:
        yield f"acceptance cannot be injected for {framework}"
    if engines.INJECT_LENGTH not in subject.settings:
        yield f"it gives no {engines.INJECT_LENGTH}"
    if speculation.dialect.engine == "sglang" and speculation.knob:
        yield f"its recipe already sets {engines.SGLANG_LENGTH}"


def launchers_without_injector(subject: Subject) -> list[str]:
    return [
        path
        for path in subject.job.launchers
        if not engines.INJECTOR.search(code_text(subject.revision, path))
    ]


def pin_of(subject: Subject, run: JobRun, speculation: Speculation, tokens: int | None) -> Pin | None:
    """None if nothing that pins acceptance reaches the server."""
    if subject.arm and subject.job.uses_recipe and injects(subject):
        length = as_number(subject.settings[engines.INJECT_LENGTH].strip("\"' "))
        return Pin(length, engines.INJECT_LENGTH, subject.arm.setting_at(engines.INJECT_LENGTH))
    if not speculation.knob:
        return None
    name, option = speculation.knob
    value = as_number(option.only)
    if speculation.dialect.engine == "vllm":
        method = speculation.server.first(f"{SPECULATIVE}.{engines.VLLM_METHOD}")
        if not method or "synthetic" not in method.values:
            return None
        value = value if method.only and name.endswith(engines.VLLM_LENGTH) else None
    elif name == engines.ATOM_RATE:
        rate = _calculated_rate(subject, run, option) if value is None else value
        value = None if rate is None or tokens is None else 1 + rate * tokens
    elif name == engines.TRT_DRAFTED and value is not None:
        value += 1
    return Pin(value, name.rpartition(".")[2], option.at)


def _calculated_rate(subject: Subject, run: JobRun, option: Option) -> float | None:
    """For `RATE=$(awk ...)`, where the flag's line passes `$RATE`."""

    def line_at(at: Location) -> str:
        return subject.revision.search_text(at.path).split("\n")[(at.line or 1) - 1]

    passed = re.findall(r"\$\{?(\w+)", line_at(option.at))
    rates = {
        (length - 1) / int(found[2])
        for call in run.commands
        if (found := _RATE.search(_program(call.texts)))
        and any(f"{name}=" in line_at(call.at) for name in passed)
        and (length := as_number(found[1]))
    }
    return rates.pop() if len(rates) == 1 and option.sure else None


def _program(words: list[str]) -> str:
    """A command's text, with the values of awk's `-v name=value` in place of the names."""
    given = dict(value.partition("=")[::2] for flag, value in pairwise(words) if flag == "-v")
    return re.sub(r"\w+", lambda name: given.get(name[0], name[0]), " ".join(words))


def match_curve(scope: Scope, subject: Subject, speculation: Speculation, pin: Pin, tokens: int) -> Evidence:
    settings, draft = load_settings(scope.policy)[GoldenSettings], _draft(scope, subject, speculation)
    pins = (
        f"`{subject.name}` pins an acceptance length of {round(pin.length or 0, 3)} at draft length {tokens}"
    )
    paths = curve_files(scope.policy, subject.prefix, draft)
    if edited := _edited_curve(scope, subject, draft, pins, pin.at):
        return edited
    curves = [read_curve(scope.policy, path) for path in paths]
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


def match_injected(scope: Scope, subject: Subject, speculation: Speculation, tokens: int) -> Evidence:
    """For a launcher that reads the length from the curve, and fails if that has none."""
    draft, at = _draft(scope, subject, speculation), (speculation.length or speculation.switch).at
    drafts = f"`{subject.name}` drafts {count(tokens, 'token')} with {draft.method}"
    if edited := _edited_curve(scope, subject, draft, drafts, at):
        return edited
    curves = [read_curve(scope.policy, path) for path in curve_files(scope.policy, subject.prefix, draft)]
    measured = [curve for curve in curves if any(length == tokens for _, length in curve.points)]
    if measured and len(measured) == len(curves):
        return Passed(f"{drafts}, and its launcher pins the golden acceptance length.")
    if measured:
        message = f"{drafts}, which only some of the curves that may apply have measured."
        return human("golden-al", message, at, fix="State the draft head and its sampling in the recipe.")
    message = (
        f"{drafts}, but no golden curve for {subject.prefix} has that point, so its launcher would fail."
    )
    return error("golden-al", message, at, fix="Choose a measured draft length, or merge a curve first.")


def _edited_curve(scope: Scope, subject: Subject, draft: Draft, claim: str, at: Location) -> Finding | None:
    head, paths = scope.change.head, scope.change.paths
    was, now = (curve_files(side, subject.prefix, draft) for side in (scope.policy, head))
    # A model's first curve may have a name that the base's settings do not know yet.
    changed = [path for path in ([*was, *now] if was else curve_paths(head)) if path in paths]
    if identities_path(head) in paths and now != was:
        changed = now or was
    if not changed:
        return None
    message = f"{claim}, and this change also edits the curve {basename(changed[0])}."
    return human("golden-al", message, at, fix="Check the curve's source, or merge it first.")


def _draft(scope: Scope, subject: Subject, speculation: Speculation) -> Draft:
    method = speculation.method.only if speculation.method else None
    usual = next(iter(known_methods(scope.policy).get(subject.prefix, ["mtp"])))
    # Only vLLM has the sampling switch; for the others either curve is accepted.
    sampling = speculation.server.first(f"{SPECULATIVE}.draft_sample_method")
    sampled = _last_name(sampling) if speculation.dialect.engine == "vllm" else None
    checkpoint = field(subject.arm.config, "model") if subject.arm else None
    verify = _last_name(speculation.server.first(f"{SPECULATIVE}.{engines.VLLM_METHOD}"))
    return Draft(method_name(method or usual), checkpoint, _last_name(speculation.head), sampled, verify)


def _last_name(option: Option | None) -> str | None:
    """Empty if the option is not set, and None if it is not known."""
    return option.last_name if option else ""
