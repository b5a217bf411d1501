"""Answers a person's question: which value must this model pin?"""

from posixpath import basename

from sweepgate.checks.golden.choice import Draft, curve_files
from sweepgate.checks.golden.curves import Point, curve_paths, read_curve
from sweepgate.core.errors import Refused
from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.golden import GoldenSettings
from sweepgate.core.wording import did_you_mean, listing


def known_methods(revision: Revision) -> dict[str, list[str]]:
    """By model prefix, the draft methods that have a curve. One that needs no further detail comes first."""
    settings = load_settings(revision)[GoldenSettings]
    listed = {c.file: (prefix, c.method) for prefix, choices in settings.curves.items() for c in choices}
    methods: dict[str, list[str]] = {}
    for name in sorted(map(basename, curve_paths(revision)), key=listed.__contains__):
        prefix, method = listed.get(name) or name.removesuffix(".yaml").rpartition("_")[::2]
        if method not in methods.setdefault(prefix, []):
            methods[prefix].append(method)
    return methods


def look_up(revision: Revision, prefix: str, draft: Draft, length: int, *, thinking: bool) -> Point:
    """An empty `draft.method` stands for the model's usual one."""
    methods = known_methods(revision)
    if prefix not in methods:
        fix = did_you_mean(prefix, methods, f"Models with a curve: {listing(sorted(methods), 20) or 'none'}.")
        raise Refused(f"`{prefix}` has no golden curve.", fix=fix, rule="golden-al")
    draft = draft._replace(method=draft.method or methods[prefix][0])
    paths = curve_files(load_settings(revision)[GoldenSettings], prefix, draft)
    path = next(filter(revision.exists, paths), None)
    if path is None:
        fix = f"Its curves are for {listing(methods[prefix])}; `golden` without flags lists them."
        raise Refused(f"`{prefix}` has no curve for `{draft.method}` as given.", fix=fix, rule="golden-al")
    if point := read_curve(revision, path).points.get((thinking, length)):
        return point
    message = f"The curve has no value for draft length {length} with thinking {'on' if thinking else 'off'}."
    raise Refused(message, Location(path), fix="Choose a measured length and mode.", rule="golden-al")


def rival_flags(revision: Revision, prefix: str, chosen: Point) -> list[str]:
    """The flags that would pick another of the model's curves. They are easy to forget."""
    settings = load_settings(revision)[GoldenSettings]
    return [
        f"--head NAME{choice.head_ends}" if choice.head_ends else f"--sampling {choice.sampling}"
        for choice in settings.curves.get(prefix, ())
        if (choice.head_ends or choice.sampling) and choice.file != basename(chosen.at.path)
    ]
