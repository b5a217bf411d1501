"""Turns the tree paths of an outcome into the paths that an editor and GitHub's annotations need."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sweepgate.core.findings import Finding
from sweepgate.core.output import Outcome
from sweepgate.core.revision import Revision

# JSON fields that hold a path or a list of them. A matrix row keeps InferenceX's own form.
_PATH_FIELDS = frozenset({"path", "files", "script", "recipe", "launchers", "orphans"})


def with_repository_paths(outcome: Outcome, revisions: Sequence[Revision]) -> Outcome:
    """Each path goes by the first revision that has it. A path that none has, such as a result's, stays."""
    # A revision that nobody listed gave no path, and listing it now would be wasted time.
    revisions = [revision for revision in revisions if "layout" in vars(revision)]
    if not any(revision.layout.folder for revision in revisions):
        return outcome
    findings = [_located_in(finding, revisions) for finding in outcome.findings]
    return replace(outcome, findings=findings, fields=_fields(dict(outcome.fields), revisions))


def _located_in(finding: Finding, revisions: Sequence[Revision]) -> Finding:
    related = tuple(place._replace(path=_shown(place.path, revisions)) for place in finding.related)
    return replace(finding, path=finding.path and _shown(finding.path, revisions), related=related)


def _shown(path: str, revisions: Sequence[Revision]) -> str:
    owner = next((revision for revision in revisions if revision.exists(path)), None)
    if owner is None and revisions[0].under(path.partition("/")[0]):  # a file that the tree lacks
        owner = revisions[0]
    return owner.repository_path(path) if owner else path


def _fields(value: Any, revisions: Sequence[Revision], *, is_path: bool = False) -> Any:
    if isinstance(value, dict):
        return {name: _fields(item, revisions, is_path=name in _PATH_FIELDS) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_fields(item, revisions, is_path=is_path) for item in value]
    return _shown(value, revisions) if is_path and isinstance(value, str) else value
