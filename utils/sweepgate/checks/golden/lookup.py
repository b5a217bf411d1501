"""Finds the curve, and the value on it, for a model and its way of drafting."""

import re
from posixpath import basename
from typing import NamedTuple

from sweepgate.checks.golden.curves import CurveValue, read_curve
from sweepgate.core.errors import Refused
from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.settings.sections import CurveChoice
from sweepgate.core.wording import did_you_mean, listing
from sweepgate.execution.golden_files import curve_choices, curve_folder

# SGLang calls a model's own MTP head EAGLE or NEXTN; vLLM once had a method name per model.
_NATIVE_MTP = re.compile(r"eagle|nextn|\w*mtp")


class Draft(NamedTuple):
    """How a server drafts. None stands for a detail that is not known, and "" for one that is not set."""

    method: str
    checkpoint: str | None = None
    head: str | None = None
    sampling: str | None = None
    verify: str | None = ""


def method_name(written: str) -> str:
    return "mtp" if _NATIVE_MTP.fullmatch(written.lower()) else written.lower()


def curve_files(revision: Revision, prefix: str, draft: Draft) -> list[str]:
    """The paths of the curves that may apply: more than one if a deciding detail is not known."""
    method, files = method_name(draft.method), []
    for choice in curve_choices(revision).get(prefix, ()):
        held = _conditions(choice, draft)
        if choice.method == method and False not in held:
            files.append(f"{curve_folder(revision)}/{choice.file}")
            if None not in held:
                break
    return files


def _conditions(choice: CurveChoice, draft: Draft) -> list[bool | None]:
    pairs = (
        (choice.checkpoint_ends, draft.checkpoint),
        (choice.head_ends, draft.head),
        (choice.sampling, "greedy" if draft.sampling == "" else draft.sampling),
        (choice.verify, draft.verify),
    )
    return [
        None if found is None else found.lower().rstrip("/").endswith(wanted.lower())
        for wanted, found in pairs
        if wanted
    ]


def known_methods(revision: Revision) -> dict[str, list[str]]:
    """By model prefix, the draft methods that have a curve. One that needs no further detail comes first."""
    return {
        prefix: list(dict.fromkeys(choice.method for choice in sorted(choices, key=_has_conditions)))
        for prefix, choices in curve_choices(revision).items()
    }


def _has_conditions(choice: CurveChoice) -> bool:
    return choice != CurveChoice(choice.file, choice.method)


def look_up(revision: Revision, prefix: str, draft: Draft, length: int, *, thinking: bool) -> CurveValue:
    """An empty `draft.method` stands for the model's usual one."""
    methods = known_methods(revision)
    if prefix not in methods:
        fix = did_you_mean(prefix, methods, f"Models with a curve: {listing(sorted(methods), 20) or 'none'}.")
        raise Refused(f"`{prefix}` has no golden curve.", fix=fix, rule="golden-al")
    draft = draft._replace(method=draft.method or methods[prefix][0])
    path = next(iter(curve_files(revision, prefix, draft)), None)
    if path is None:
        fix = f"Its curves are for {listing(methods[prefix])}; `golden` without flags lists them."
        raise Refused(f"`{prefix}` has no curve for `{draft.method}` as given.", fix=fix, rule="golden-al")
    if point := read_curve(revision, path).points.get((thinking, length)):
        return point
    message = f"The curve has no value for draft length {length} with thinking {'on' if thinking else 'off'}."
    raise Refused(message, Location(path), fix="Choose a measured length and mode.", rule="golden-al")


def rival_flags(revision: Revision, prefix: str, chosen: CurveValue) -> list[str]:
    """The flags that would pick another of the model's curves. They are easy to forget."""
    flags = (
        f"--head NAME{choice.head_ends}" if choice.head_ends else f"--sampling {choice.sampling}"
        for choice in curve_choices(revision).get(prefix, ())
        if (choice.head_ends or choice.sampling) and choice.file != basename(chosen.at.path)
    )
    return list(dict.fromkeys(flags))
