"""Everything that decides whether an open PR's results will land, and the repair of an orphaned sweep."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Location, error, errors_in, warning
from sweepgate.core.git import Commit
from sweepgate.core.github import clock
from sweepgate.core.github.records import Pull
from sweepgate.core.output.console import progress
from sweepgate.core.repository_name import CHANGELOG_PATH
from sweepgate.core.wording import listing
from sweepgate.execution.compare import compare_execution
from sweepgate.execution.verdicts import ExecutionComparison, ExecutionVerdict
from sweepgate.plan.changelog.diff import added_entries
from sweepgate.plan.changelog.entries import PLACEHOLDER, Entry
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.model import selected_keys
from sweepgate.reuse.authorization import authorize
from sweepgate.reuse.commits import MERGE_SUBJECT, TrialMerge, tree_of, write_carrier, write_commit
from sweepgate.reuse.decision import Cause, Rules, decide
from sweepgate.reuse.evidence import ARTIFACTS_REJECTED, Results, check_results
from sweepgate.reuse.merges import skip_marker
from sweepgate.reuse.obstacles import SWEEP_AGAIN, explain
from sweepgate.reuse.sweep import SweepRun
from sweepgate.reuse.workspace import Workspace, pushed

EXECUTION_CHANGED, BAD_CHANGELOG = "execution-changed", "bad-changelog"
CONFLICT, CHANGELOG_CONFLICT, SKIP_MARKER = "conflict", "changelog-conflict", "skip-marker"


def skip_marker_findings(pull: Pull, trial: TrialMerge, rules: Rules) -> Iterator[Finding]:
    """The default squash message quotes the PR's title and the messages of its commits."""
    log = trial.checkout.git(
        "log", "-z", "--no-show-signature", "--format=%h %B", f"{trial.main.sha}..{trial.head.sha}"
    )
    commits = (record.partition(" ") for record in log.split("\0") if record)
    texts = {"The PR's title": pull.title} | {f"Commit {sha}": message for sha, _, message in commits}
    fix = f"Merge with {_merge_command(pull)}, which writes its own message, or edit the squash message."
    for place, text in texts.items():
        if marker := skip_marker(text):
            message = (
                f"{place} holds `{marker}`. In the squash message it would stop the push run and the ingest."
            )
            yield error("skip-marker", message, fix=fix)
        elif rules.skip_sweep_marker in text:
            message = (
                f"{place} holds `{rules.skip_sweep_marker}`, which older sweep workflows obey on main too."
            )
            yield warning("skip-marker", message, fix=fix)


def conflict_findings(pull: Pull, trial: TrialMerge) -> Iterator[Finding]:
    if trial.hard_conflicts:
        fix = "Merge main into the branch and resolve them. Do not rebase: that orphans the sweep."
        yield error("conflict", f"The PR conflicts with main in {listing(trial.hard_conflicts)}.", fix=fix)
    elif trial.conflicts:
        fix = f"{_merge_command(pull)} resolves it. Do not rebase: that orphans the sweep."
        yield error("conflict", "The PR's entries conflict with main's.", Location(CHANGELOG_PATH), fix=fix)


def link_findings(pull: Pull, entries: Sequence[Entry]) -> Iterator[Finding]:
    for entry in entries:
        if (entry.link or "").endswith(PLACEHOLDER):
            fix = f"{_merge_command(pull)} fills it in."
            yield warning("changelog-link", "This link is still a placeholder.", entry.at("pr-link"), fix=fix)


def _merge_command(pull: Pull) -> str:
    return f"`sweepgate merge --pr {pull.number} --publish`"


@dataclass
class Assessment:
    pull: Pull
    trial: TrialMerge
    entries: list[Entry]
    checks: dict[str, list[Finding]] = field(default_factory=dict)  # by the cause that an error would be
    sweep: SweepRun | None = None  # the source, or the orphaned sweep that could become it
    authorized: bool = False  # for that very sweep
    tree: str | None = None  # what would be merged, if it can be worked out
    execution: ExecutionComparison | None = None
    results: Results | None = None

    @property
    def causes(self) -> list[str]:
        return [cause for cause, findings in self.checks.items() if errors_in(findings)]

    @property
    def findings(self) -> list[Finding]:
        return [finding for findings in self.checks.values() for finding in findings]

    def evidence_json(self) -> dict[str, object]:
        return {
            "source": self.sweep and self.sweep.to_json(),
            "execution": self.execution and self.execution.to_json(),
            "rows": self.results and self.results.rows,
        }

    def report(self, cause: str, *findings: Finding) -> None:
        self.checks.setdefault(cause, []).extend(findings)


def assess(
    workspace: Workspace, pull: Pull, pinned: int | None = None, earlier: Assessment | None = None
) -> Assessment:
    """Judge the PR as if it were squashed onto main now.

    `pinned` overrides the run that it authorizes. An `earlier` assessment saves a second download.
    """
    _require_open(workspace, pull)
    trial = TrialMerge.of(workspace.checkout, workspace.head_of(pull), workspace.main)
    found = Assessment(pull, trial, added_entries(trial.base, trial.head))
    if not found.entries:
        return found
    _check_reuse(workspace, found, pinned)
    try:
        found.tree = None if trial.hard_conflicts else trial.settled_tree(workspace.pull_url(pull.number))
    except Refused as refusal:
        found.report(BAD_CHANGELOG, *refusal.findings)
    if found.sweep:
        if earlier and earlier.sweep and earlier.sweep.run == found.sweep.run:
            found.results = earlier.results
        _check_sweep(workspace, found, found.sweep)
    found.report(SKIP_MARKER, *skip_marker_findings(pull, trial, workspace.rules))
    found.report(CONFLICT if trial.hard_conflicts else CHANGELOG_CONFLICT, *conflict_findings(pull, trial))
    found.report(BAD_CHANGELOG, *link_findings(pull, found.entries))
    return found


def _require_open(workspace: Workspace, pull: Pull) -> None:
    if pull.merged:
        fix = f"If its results did not land, run `sweepgate recover --pr {pull.number}`."
        raise Refused(f"PR {pull.number} is already merged.", fix=fix)
    if pull.state != "open":
        raise Refused(f"PR {pull.number} is closed.", fix="Reopen it first.")
    if pull.base.ref != workspace.policy.branch:
        message = f"PR {pull.number} targets `{pull.base.ref}`; only `{workspace.policy.branch}` is ingested."
        raise Refused(message, fix="Change its base branch.")
    if pull.from_fork:
        message = f"PR {pull.number} comes from a fork, and forks are not swept."
        raise Refused(message, fix="Push its commits to a branch of this repository and open a PR from that.")


def _check_reuse(workspace: Workspace, found: Assessment, pinned: int | None) -> None:
    authorization = workspace.authorization(found.pull.number)
    decision = decide(workspace.sweeps(found.pull).facts(authorization, pinned), workspace.rules)
    for obstacle in decision.obstacles:
        found.report(obstacle.cause.value, explain(obstacle, decision, workspace.rules))
    found.report(Cause.NOT_AUTHORIZED.value, *authorization.remarks)
    if ignored := workspace.ignored_by_workflow(authorization):
        found.report(Cause.NOT_AUTHORIZED.value, ignored.as_severity(warning))
    orphan = decision.obstacle(Cause.ORPHANED_SOURCE)
    found.sweep = orphan.sweep if orphan else decision.source
    found.authorized = bool(authorization) and pinned in (None, authorization.pinned)


def _check_sweep(workspace: Workspace, found: Assessment, sweep: SweepRun) -> None:
    pull = found.pull
    if not sweep.in_pull and not workspace.origin.find_commit(sweep.run.head_sha):
        _cannot_attach(found, "`origin` no longer serves that commit")
        return
    source, merged = workspace.swept_commit(sweep, pull), _squashed(workspace, found)
    keys = selected_keys(found.entries, load_configs(merged))
    found.execution = compare_execution(workspace.checkout, source, merged, keys)
    found.report(EXECUTION_CHANGED, *found.execution.findings())
    if found.execution.verdict is ExecutionVerdict.CHANGED:
        _cannot_attach(found, "The PR has changed what runs since then")
        return
    found.results = found.results or check_results(workspace, sweep, source, found.entries)
    found.report(ARTIFACTS_REJECTED, *found.results.findings)
    found.report(ARTIFACTS_REJECTED, *sweep.expiry_warning(pull, clock.now(), workspace.policy))


def _cannot_attach(found: Assessment, why: str) -> None:
    if orphaned := found.checks.get(Cause.ORPHANED_SOURCE):
        orphaned[0] = replace(orphaned[0], fix=f"{why}. {SWEEP_AGAIN}")


def _squashed(workspace: Workspace, found: Assessment) -> Commit:
    """The commit that a merge would make; while there are conflicts, the PR's change on its own base."""
    checkout, trial = workspace.checkout, found.trial
    tree, parent = (found.tree, trial.main) if found.tree else (tree_of(checkout, trial.head), trial.base)
    return write_commit(checkout, tree, [parent], f"Trial merge of PR {found.pull.number}")


def build_attachment(workspace: Workspace, found: Assessment, sweep: SweepRun) -> Commit:
    """A carrier on the PR's head."""
    if not found.execution or found.execution.verdict is ExecutionVerdict.CHANGED:
        raise Refused(
            f"Run {sweep.run.id} is not attached: it is not shown to have run what the PR now runs."
        )
    if found.results and found.results.failure:
        raise found.results.failure
    if ARTIFACTS_REJECTED in found.causes:
        raise Refused(f"Run {sweep.run.id} is not attached: its results are not valid.")
    checkout, trial = workspace.checkout, found.trial
    source, tip = workspace.swept_commit(sweep, found.pull), trial.head
    # If the orphan holds more of main than the head does, the carrier alone would read as reverting that.
    if not checkout.is_ancestor(checkout.merge_base(trial.main, source), tip):
        if found.tree is None:
            raise Refused(f"Run {sweep.run.id} is not attached: main must be merged into the branch first.")
        tip = write_commit(checkout, found.tree, [tip, trial.main], MERGE_SUBJECT)
    return write_carrier(checkout, tip, source, sweep.run.id)


def push_attachment(workspace: Workspace, found: Assessment, sweep: SweepRun, carrier: Commit) -> Assessment:
    """Pin the run, push the carrier, and assess the PR anew."""
    pull = found.pull
    authorize(workspace.github, pull.number, sweep.run.id, workspace.policy)
    workspace.require_no_sweep_on_push(pull.number)
    progress(f"Pushing the carrier to `{pull.head.ref}`.")
    workspace.origin.push(carrier, pull.head.ref, onto=found.trial.head)
    return assess(workspace, pushed(pull, carrier), earlier=found)
