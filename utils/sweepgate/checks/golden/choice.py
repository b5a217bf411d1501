"""Chooses the curve file for a model and its way of drafting."""

import re
from typing import NamedTuple

from sweepgate.core.settings.golden import CurveChoice, GoldenSettings

# SGLang calls a model's own MTP head EAGLE or NEXTN; vLLM once had a method name per model.
_NATIVE_MTP = re.compile(r"eagle|nextn|\w*mtp")


class Draft(NamedTuple):
    """How a server drafts. None stands for a detail that is not known, and "" for one that is not set."""

    method: str
    checkpoint: str | None = None
    head: str | None = None
    sampling: str | None = None


def method_name(written: str) -> str:
    return "mtp" if _NATIVE_MTP.fullmatch(written.lower()) else written.lower()


def curve_files(settings: GoldenSettings, prefix: str, draft: Draft) -> list[str]:
    """The paths of the curves that may apply: more than one if a deciding detail is not known."""
    method, files = method_name(draft.method), []
    for choice in (*settings.curves.get(prefix, ()), CurveChoice(f"{prefix}_{method}.yaml", method)):
        held = _conditions(choice, draft)
        if choice.method == method and False not in held:
            files.append(f"{settings.folder}/{choice.file}")
            if None not in held:
                break
    return files


def _conditions(choice: CurveChoice, draft: Draft) -> list[bool | None]:
    pairs = (
        (choice.checkpoint_ends, draft.checkpoint),
        (choice.head_ends, draft.head),
        (choice.sampling, draft.sampling),
    )
    return [
        None if found is None else found.lower().rstrip("/").endswith(wanted.lower())
        for wanted, found in pairs
        if wanted
    ]
