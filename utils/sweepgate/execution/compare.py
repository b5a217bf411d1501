"""Whether some configs run the same code at the commit that was swept and at the one that was merged.

They do if each of their points has the same digest at both. The rest says where they differ, and who did it.
"""

from collections.abc import Iterable, Sequence

from sweepgate.core.errors import SweepgateError
from sweepgate.core.findings import Location
from sweepgate.core.git import Checkout, Commit
from sweepgate.core.revision import Revision, changed_paths
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.attribution import History
from sweepgate.execution.config_changes import judge_rows, master_doubts
from sweepgate.execution.digest import PointInputs, point_inputs
from sweepgate.execution.file_changes import harmless_hunks, is_named_by, judge_file
from sweepgate.execution.shell.trace import Doubt
from sweepgate.execution.verdicts import ChangeKind, ExecutionComparison, FileVerdict, Hunk
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.evals import select_evals
from sweepgate.plan.expand import Expander
from sweepgate.plan.rows import Row, canonical

Pair = tuple[PointInputs, PointInputs]  # one job, as it was swept and as it is merged


def compare_execution(
    checkout: Checkout,
    source: Commit,
    merged: Commit,
    keys: Sequence[str],
    base: Commit | None = None,
    *,
    evals: bool = True,
) -> ExecutionComparison:
    """`base` is main as `merged` holds it. Without `evals`, the sweep is known to have run none.

    `base` defaults to the first parent, which suits a squash or a trial merge. For the head of an open PR,
    give its merge base with main.
    """
    main = base or checkout.find_commit(f"{merged.sha}^") or merged
    history = History(checkout, checkout.merge_base(source, main), source, main, merged)
    # The PR under judgement does not get to say what counts.
    settings = load_settings(main)[ExecutionSettings]
    keys = _expanded(keys, [source, merged])
    rows, doubts = _possible_rows([source, merged], keys, evals=evals)
    pairs = [
        (point_inputs(source, row, None, settings), point_inputs(merged, row, None, settings)) for row in rows
    ]
    jobs = [side.job for pair in pairs for side in pair]
    changed = changed_paths(source, merged)
    files = _joined([*judge_rows(history, keys), *_judge_files(history, pairs, changed)])
    doubts += [*(doubt for job in jobs for doubt in job.doubts), *master_doubts(history, keys)]
    listed = {file.path for file in files}
    comparison = ExecutionComparison(
        files,
        unverified=list(dict.fromkeys(item for job in jobs for item in job.unverified)),
        # Equal trees run the same code, however little of it can be followed.
        unresolved=list(dict.fromkeys(doubts)) if changed else [],
        off_path=[path for path in changed if path not in listed],
        notes=list(dict.fromkeys(note for job in jobs for note in job.notes)),
    )
    if not comparison.for_a_person:
        reason = "the job uses this file differently, for a cause that was not found"
        names = sorted({name for before, after in pairs for name in before.differing_files(after)})
        comparison.unresolved.extend(Doubt(Location(name), reason) for name in names)
    return comparison


def _expanded(patterns: Sequence[str], revisions: list[Revision]) -> list[str]:
    def matches(pattern: str) -> list[str]:
        return [key for revision in revisions for key in load_configs(revision).matching(pattern)] or [
            pattern
        ]

    return list(dict.fromkeys(key for pattern in patterns for key in matches(pattern)))


def _possible_rows(
    revisions: list[Revision], keys: list[str], *, evals: bool
) -> tuple[list[Row], list[Doubt]]:
    """Every job that a sweep of the configs could hold at either revision, whatever its labels."""
    rows: list[Row] = []
    doubts = []
    for revision in revisions:
        catalog = load_configs(revision)
        here = Location(catalog.masters[0] if catalog.masters else catalog.runners_path)
        absent = [f"`{key}` is not a config of {revision.name}" for key in keys if key not in catalog]
        doubts += [Doubt(here, reason) for reason in (absent if keys else ["no config is named"])]
        try:
            expander = Expander.at(revision)
            jobs = expander.jobs(key for key in keys if key in catalog)
            jobs += select_evals(jobs, expander.settings, all_evals=True) if evals else []
            rows += (job.row for job in jobs)
        except SweepgateError as fault:
            doubts.append(Doubt.of(fault.findings[0], here))
    return list({canonical(row): row for row in rows}.values()), doubts


def _judge_files(history: History, pairs: list[Pair], changed: list[str]) -> Iterable[FileVerdict]:
    used = {name for pair in pairs for side in pair for name in side.files}
    # Many jobs see the same two versions of a file, and one of them can speak for all.
    differing: dict[str, dict[object, Pair]] = {}
    for before, after in pairs:
        for name in before.differing_files(after):
            versions = before.job.files.get(name), after.job.files.get(name)
            differing.setdefault(name, {}).setdefault(versions, (before, after))
    for name in sorted({*used, *changed}):
        if name not in changed:
            yield FileVerdict(name)
            continue
        if name in differing:
            found = (
                judge_file(name, old.evaluate(), new.evaluate()) for old, new in differing[name].values()
            )
            hunks = _gravest(hunk for each in found for hunk in each)
        elif name in used:
            hunks = harmless_hunks(name, history.source, history.merged)
        elif any(is_named_by(name, revision, used) for revision in (history.source, history.merged)):
            hunks = [Hunk(ChangeKind.UNREACHABLE, "only code that cannot run for the config names it")]
        else:
            continue
        yield FileVerdict(name, tuple(history.attribute(name, hunks)))


def _gravest(hunks: Iterable[Hunk]) -> list[Hunk]:
    """Each hunk once, with the gravest verdict that any job gave it."""
    kept: dict[object, Hunk] = {}
    for hunk in sorted(hunks, key=lambda hunk: list(ChangeKind).index(hunk.verdict)):
        kept[hunk.line, hunk.removed, hunk.added] = hunk
    return sorted(kept.values(), key=lambda hunk: hunk.line or 0)


def _joined(verdicts: Iterable[FileVerdict]) -> list[FileVerdict]:
    """One verdict for each file, though a file that gives rows may be read by a script too."""
    hunks: dict[str, tuple[Hunk, ...]] = {}
    for verdict in verdicts:
        hunks[verdict.path] = hunks.get(verdict.path, ()) + verdict.hunks
    return [FileVerdict(path, found) for path, found in hunks.items()]
