"""Everything that decides whether an open PR's results will land, for `status` and `merge`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Location, error, errors_in, warning
from sweepgate.core.github.records import Pull
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.revision import misplaced_findings, require_one_changelog
from sweepgate.core.wording import listing, quoted
from sweepgate.plan.changelog.diff import added_entries
from sweepgate.plan.changelog.entries import Entry, parse_link
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.model import selected_keys
from sweepgate.reuse.answers import find_objection
from sweepgate.reuse.commits import TrialMerge, is_our_head, skip_marker, write_commit
from sweepgate.reuse.decision import Cause, ReuseDecision
from sweepgate.reuse.evidence import SweepEvidence, gather_evidence
from sweepgate.reuse.history import RECOVERY_BRANCH_PREFIX, with_results
from sweepgate.reuse.messages import SWEEP_AGAIN, expiry_warning, explain, merge_command
from sweepgate.reuse.procedure import ReusePolicy
from sweepgate.reuse.sweep import SweepRun
from sweepgate.reuse.verdicts import VerdictMemory
from sweepgate.reuse.workspace import Workspace


@dataclass(frozen=True)
class Assessment:
    pull: Pull
    trial: TrialMerge
    entries: list[Entry]  # those with results
    checks: Sequence[tuple[Cause, Sequence[Finding]]] = ()  # findings, by the cause that an error would be
    sweep: SweepRun | None = None  # the source, or the orphaned sweep that could become it
    authorized: bool = False  # for that very sweep
    tree: str | None = None  # what would be merged, if it can be worked out
    evidence: SweepEvidence | None = None

    @property
    def why_no_results(self) -> str:
        """For a PR without `entries`; finishes the sentence "It ..."."""
        retires = added_entries(self.trial.base, self.trial.head)
        return "only retires configs" if retires else "adds no changelog entry"

    @property
    def causes(self) -> list[Cause]:
        return list(dict.fromkeys(cause for cause, findings in self.checks if errors_in(findings)))

    def findings(self, without: Sequence[Cause] = ()) -> list[Finding]:
        return [finding for cause, findings in self.checks if cause not in without for finding in findings]

    def to_json(self) -> dict[str, object]:
        if self.evidence:
            return self.evidence.to_json()
        return {"source": self.sweep and self.sweep.to_json(), "execution": None, "rows": None}


def assess(
    workspace: Workspace,
    pull: Pull,
    pinned: int | None = None,
    earlier: SweepEvidence | None = None,
    memory: VerdictMemory | None = None,
) -> Assessment:
    """Judge the PR as if it were squashed onto main now. `pinned` overrides the run that it authorizes."""
    _require_open(workspace, pull)
    trial = TrialMerge.of(workspace.checkout, workspace.head_of(pull), workspace.main)
    require_one_changelog(trial.head.entries)
    entries = with_results(added_entries(trial.base, trial.head))
    misplaced = Cause.BAD_CHANGELOG, misplaced_findings(trial.base, trial.head)
    if not entries:
        return Assessment(pull, trial, entries, [misplaced])
    authorization = workspace.read_authorization(pull.number)
    decision = workspace.sweeps(pull).decide(authorization, pinned)
    tree, changelog_faults = _tree_to_merge(workspace, pull, trial)

    sweep, evidence = decision.sweep, None
    if sweep and (decision.source or workspace.origin.find_commit(sweep.sha)):
        # While there are conflicts, the PR's change is judged on its own base.
        merged, base = trial.head, trial.base
        if tree:
            base = trial.main
            merged = write_commit(workspace.checkout, tree, [base], f"Trial merge of PR {pull.number}")
        evidence = gather_evidence(
            workspace, pull, sweep, entries, merged, base=base, earlier=earlier, memory=memory
        )

    checks = [*_decision_checks(workspace, decision, evidence), (Cause.BAD_CHANGELOG, changelog_faults)]
    checks.append(misplaced)
    if evidence:
        expiry = expiry_warning(evidence.sweep, pull, workspace.policy)
        checks.append((Cause.EXECUTION_CHANGED, evidence.execution.findings()))
        checks.append((Cause.EXECUTION_CHANGED, list(_outside_findings(pull, evidence))))
        checks.append((Cause.EXECUTION_CHANGED, list(_unswept_findings(workspace, evidence))))
        checks.append((Cause.ARTIFACTS_REJECTED, [*evidence.results.findings, *expiry]))
    conflict = Cause.CONFLICT if trial.hard_conflicts else Cause.CHANGELOG_CONFLICT
    checks.append((Cause.SKIP_MARKER, list(_skip_marker_findings(pull, trial, workspace.policy))))
    checks.append((conflict, list(_conflict_findings(pull, trial))))
    checks.append((Cause.BAD_CHANGELOG, list(_link_findings(pull, entries))))
    authorized = bool(authorization) and pinned in (None, authorization.pinned)
    if workspace.policy.procedure.by_pin and not decision.source:
        authorized = False  # a bare command does not reach it, but a pin will
    return Assessment(pull, trial, entries, checks, sweep, authorized, tree, evidence)


def _require_open(workspace: Workspace, pull: Pull) -> None:
    if pull.merged:
        fix = f"If its results did not land, run `sweepgate recover --pr {pull.number}`."
        raise Refused(f"PR {pull.number} is already merged.", fix=fix)
    if pull.state != "open":
        raise Refused(f"PR {pull.number} is closed.", fix="Reopen it first.")
    if pull.base.ref != workspace.policy.branch:
        message = f"PR {pull.number} targets `{pull.base.ref}`; only `{workspace.policy.branch}` is ingested."
        raise Refused(message, fix="Change its base branch.")
    if pull.from_fork and not workspace.policy.procedure.by_pin:
        message = f"PR {pull.number} comes from a fork, and forks are not swept."
        raise Refused(message, fix="Push its commits to a branch of this repository and open a PR from that.")


def _tree_to_merge(workspace: Workspace, pull: Pull, trial: TrialMerge) -> tuple[str | None, list[Finding]]:
    """The tree, or the faults of the changelog that keep it from being worked out."""
    if trial.hard_conflicts:
        return None, []
    try:
        return trial.settled_tree(workspace.pull_url(pull.number)), []
    except Refused as refusal:
        return None, refusal.findings


def _decision_checks(
    workspace: Workspace, decision: ReuseDecision, evidence: SweepEvidence | None
) -> Iterator[tuple[Cause, list[Finding]]]:
    for obstacle in decision.obstacles:
        finding = explain(obstacle, decision, workspace.policy)
        # The usual remedy for an orphan is to attach it, which is no help in these two cases.
        if obstacle.cause is Cause.ORPHANED_SOURCE and evidence is None:
            finding = replace(finding, fix=f"`origin` no longer serves that commit. {SWEEP_AGAIN}")
        elif obstacle.cause is Cause.ORPHANED_SOURCE and evidence and evidence.changed:
            finding = replace(finding, fix=f"The PR has changed what runs since then. {SWEEP_AGAIN}")
        yield obstacle.cause, [finding]
    yield Cause.NOT_AUTHORIZED, list(decision.authorization.remarks)
    comment = decision.authorization.comment
    if comment and not workspace.policy.procedure.own_resolver:
        objection = find_objection(workspace, decision.pull.head.sha, comment)
        yield Cause.NOT_AUTHORIZED, [objection] if objection else []


def _outside_findings(pull: Pull, evidence: SweepEvidence) -> Iterator[Finding]:
    """The pin procedure takes any PR's run with only a warning, so this is the only guard."""
    sweep, run_id = evidence.sweep, evidence.sweep.run.id
    if sweep.in_pull or sweep.foreign is None:
        return
    yield warning("outside-source", f"Run {run_id} is not this PR's own: it {sweep.foreign}.")
    # `recover` compares the run with the lost merge, not with today's main, and then names it in its PR.
    proved = pull.head.ref.startswith(RECOVERY_BRANCH_PREFIX) and f"run {run_id}, attempt " in pull.text
    if evidence.drifted and not proved:
        message = f"It is not proved that run {run_id} ran what PR {pull.number} would merge."
        fix = "Sweep this PR itself, and pin that run. For a lost merge, use `sweepgate recover`."
        yield error("outside-source", message, fix=fix)


def _unswept_findings(workspace: Workspace, evidence: SweepEvidence) -> Iterator[Finding]:
    """Once reuse is authorized no push starts a sweep, so a config that an entry gains later never runs."""
    sweep, swept = evidence.sweep, evidence.swept
    if evidence.changed or sweep.foreign:  # other findings say more of those
        return
    asked = added_entries(workspace.checkout.merge_base(workspace.main, swept), swept)
    ran = selected_keys(with_results(asked), load_configs(swept))
    if ran and (late := [key for key in evidence.keys if key not in ran]):
        message = f"The entries have gained {quoted(late)} since run {sweep.run.id}, which did not run that."
        yield error("execution-changed", message, fix=f"{SWEEP_AGAIN} Or take that out of the entries.")


def _skip_marker_findings(pull: Pull, trial: TrialMerge, policy: ReusePolicy) -> Iterator[Finding]:
    """The default squash message quotes the PR's title and the messages of its commits."""
    log = trial.checkout.log("%h %B", f"{trial.main.sha}..{trial.head.sha}")
    commits = (record.partition(" ") for record in log)
    texts = {"The PR's title": pull.title} | {f"Commit {sha}": message for sha, _, message in commits}
    fix = f"Merge with {merge_command(pull)}, which writes its own message, or edit the squash message."
    for place, text in texts.items():
        if marker := skip_marker(text):
            message = (
                f"{place} holds `{marker}`. In the squash message it would stop the push run and the ingest."
            )
            yield error("skip-marker", message, fix=fix)
        elif policy.skip_sweep_marker in text and not is_our_head(text):
            message = (
                f"{place} holds `{policy.skip_sweep_marker}`, which older sweep workflows obey on main too."
            )
            yield warning("skip-marker", message, fix=fix)


def _conflict_findings(pull: Pull, trial: TrialMerge) -> Iterator[Finding]:
    if trial.hard_conflicts:
        fix = "Merge main into the branch and resolve them. Do not rebase: that orphans the sweep."
        yield error("conflict", f"The PR conflicts with main in {listing(trial.hard_conflicts)}.", fix=fix)
    elif trial.conflicts:
        fix = f"{merge_command(pull)} resolves it. Do not rebase: that orphans the sweep."
        yield error("conflict", "The PR's entries conflict with main's.", Location(CHANGELOG_PATH), fix=fix)


def _link_findings(pull: Pull, entries: Sequence[Entry]) -> Iterator[Finding]:
    for entry in entries:
        link = parse_link(entry.link)
        if link and link.number is None:
            fix = f"{merge_command(pull)} fills it in."
            yield warning("changelog-link", "This link is still a placeholder.", entry.at("pr-link"), fix=fix)
