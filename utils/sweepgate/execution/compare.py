"""Whether some configs run the same code at the commit that was swept and at the one that was merged."""

from collections.abc import Sequence

from sweepgate.core.errors import SweepgateError
from sweepgate.core.findings import Location
from sweepgate.core.git import Checkout, Commit
from sweepgate.core.revision import Revision, changed_paths
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.attribution import History
from sweepgate.execution.config_changes import judge_configs, judge_runners, master_doubts
from sweepgate.execution.file_changes import judge_file
from sweepgate.execution.path import ExecutionPath, arm_groups
from sweepgate.execution.shell.trace import Doubt
from sweepgate.execution.verdicts import ExecutionComparison, FileVerdict
from sweepgate.plan.configs.catalog import load_configs


def compare_execution(
    checkout: Checkout, source: Commit, merged: Commit, keys: Sequence[str], base: Commit | None = None
) -> ExecutionComparison:
    """`base` is main as `merged` holds it.

    It defaults to the first parent, which suits a squash or a trial merge. For the head of an open PR,
    give its merge base with main.
    """
    main = base or checkout.find_commit(f"{merged.sha}^") or merged
    history = History(checkout, checkout.merge_base(source, main), source, main, merged)
    # The PR under judgement does not get to say what counts.
    settings = load_settings(main)[ExecutionSettings]
    keys = _expanded(keys, [source, merged])
    before, after = (_path(revision, keys, settings) for revision in (source, merged))
    files = [*judge_configs(history, keys), judge_runners(history, keys)]
    changed = changed_paths(source, merged)
    judged = {file.path for file in files}
    for path in sorted({*changed, *before.files, *after.files} - judged):
        hunks = judge_file(path, before, after) if path in changed else []
        if hunks is not None:
            files.append(FileVerdict(path, tuple(history.attribute(path, hunks) if hunks else ())))
    doubts = [*before.unresolved, *after.unresolved, *master_doubts(history, keys)]
    listed = {file.path for file in files}
    return ExecutionComparison(
        files,
        unverified=list(dict.fromkeys(before.unverified + after.unverified)),
        # Equal trees run the same code, however little of it can be followed.
        unresolved=list(dict.fromkeys(doubts)) if changed else [],
        off_path=[path for path in changed if path not in listed],
        notes=list(dict.fromkeys(before.notes + after.notes)),
    )


def _expanded(patterns: Sequence[str], revisions: list[Revision]) -> list[str]:
    def matches(pattern: str) -> list[str]:
        return [key for revision in revisions for key in load_configs(revision).matching(pattern)] or [
            pattern
        ]

    return list(dict.fromkeys(key for pattern in patterns for key in matches(pattern)))


def _path(revision: Revision, keys: list[str], settings: ExecutionSettings) -> ExecutionPath:
    catalog = load_configs(revision)
    here = Location(catalog.masters[0] if catalog.masters else catalog.runners_path)
    try:
        path = ExecutionPath(revision, arm_groups(revision, keys), settings)
        doubts = [
            Doubt(here, f"`{key}` is not a config of {revision.name}") for key in keys if key not in catalog
        ]
    except SweepgateError as fault:
        path, first = ExecutionPath(revision, [], settings), fault.findings[0]
        doubts = [Doubt(first.location or here, first.message.rstrip("."))]
    path.trace.unresolved |= dict.fromkeys(doubts if keys else [Doubt(here, "no config is named")])
    return path
