"""Which files hold the golden curves, and which of them a model's jobs may be given."""

from collections.abc import Iterable
from typing import Any

from sweepgate.core.errors import BadFile
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import CurveChoice, GoldenSettings
from sweepgate.core.yaml import read_yaml
from sweepgate.execution.engines import CURVE_INJECTOR
from sweepgate.execution.source_text import is_yaml
from sweepgate.plan.rows import Row, is_replay
from sweepgate.plan.variants import dig

_IDENTITIES = "identities.yaml"  # beside the curves: for each, the servers that it is for


def curve_folder(revision: Revision) -> str:
    return revision.place(load_settings(revision)[GoldenSettings].folder)


def identities_path(revision: Revision) -> str:
    return f"{curve_folder(revision)}/{_IDENTITIES}"


def curve_paths(revision: Revision) -> list[str]:
    found = (path for path in revision.under(curve_folder(revision)) if is_yaml(path))
    return [path for path in found if path != identities_path(revision)]


def is_injected(revision: Revision, path: str) -> bool:
    """Whether it is a file from which a launcher may pin acceptance, although no script names it."""
    return revision.exists(CURVE_INJECTOR) and path in (*curve_paths(revision), identities_path(revision))


def curve_choices(revision: Revision) -> dict[str, list[CurveChoice]]:
    """By model prefix, the curves that exist. Of those whose conditions hold, the first is used."""
    return revision.once(_choices)


def pinned_choices(revision: Revision, rows: Iterable[Row]) -> list[CurveChoice]:
    """Those from which a launcher pins the acceptance of the agentic benchmarks that speculate."""
    replays = filter(is_replay, rows)
    prefixes = sorted({row["model-prefix"] for row in replays if row["spec-decoding"] != "none"})
    return [choice for prefix in prefixes for choice in curve_choices(revision).get(prefix, ())]


def pinned_files(revision: Revision, rows: Iterable[Row]) -> list[str]:
    paths = [f"{curve_folder(revision)}/{choice.file}" for choice in pinned_choices(revision, rows)]
    return list(filter(revision.exists, [*paths, identities_path(revision)])) if paths else []


def _choices(revision: Revision) -> dict[str, list[CurveChoice]]:
    names = [path.removeprefix(f"{curve_folder(revision)}/") for path in curve_paths(revision)]
    settings = load_settings(revision)[GoldenSettings]
    listed = _identified(revision)
    identified = {choice.file for _, choice in listed}
    for prefix, choices in settings.curves.items():
        listed += ((prefix, choice) for choice in choices if choice.file not in identified)
    for name in sorted(set(names) - {choice.file for _, choice in listed}):
        prefix, _, method = name.removesuffix(".yaml").rpartition("_")
        if prefix and "__" not in name:  # such a name has the checkpoint, which is no prefix
            listed.append((prefix, CurveChoice(name, method)))
    found: dict[str, list[CurveChoice]] = {}
    for prefix, choice in listed:
        if choice.file in names:
            found.setdefault(prefix, []).append(choice)
    return found


def _identified(revision: Revision) -> list[tuple[str, CurveChoice]]:
    """Those with more conditions come first."""
    document = read_yaml(revision, identities_path(revision))
    if document is None:
        return []
    found = []
    for name, identity in document.data.items() if isinstance(document.data, dict) else [("", None)]:
        select = dig(identity, "select")
        if select is None and isinstance(identity, dict):
            continue  # it is kept for the record
        if not (isinstance(dig(select, "model_prefixes"), list) and dig(select, "method")):
            message = "Each curve's name needs `select`, with a list `model_prefixes` and a `method`."
            raise BadFile(message, document.at(name), fix="Add what is missing.", rule="golden-format")
        found += [(str(prefix), _choice(name, select)) for prefix in select["model_prefixes"]]
    return sorted(
        found, key=lambda pair: -sum(map(bool, (pair[1].head_ends, pair[1].sampling, pair[1].verify)))
    )


def _choice(name: str, select: dict[str, Any]) -> CurveChoice:
    family = select.get("draft_family") or "default"
    return CurveChoice(
        f"{name}.yaml",
        str(select["method"]),
        head_ends="" if family == "default" else f"-{family}".upper(),
        sampling=str(select.get("draft_sample") or ""),
        verify=str(select.get("verify") or ""),
    )
