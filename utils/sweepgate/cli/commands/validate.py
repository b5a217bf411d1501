"""The tasks that judge a change offline."""

from typing import Annotated

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.costs import Ledger, known_seconds
from sweepgate.cli.commands.flags import Text, Texts
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome

LinkedPr = Annotated[Text, "The PR's number, which new changelog links must name."]
LinkedRepo = Annotated[Text, "owner/name that new changelog links must name (default: GITHUB_REPOSITORY)."]


@command
def validate(
    call: Call,
    base: flags.Base = None,
    head: flags.Head = None,
    pr: LinkedPr = None,
    repo: LinkedRepo = None,
    fix: Annotated[bool, "Repair the changelog's layout in the working tree first."] = False,
    notes: flags.Notes = False,
    since: flags.Since = None,
    db: Ledger = None,
) -> Outcome:
    """Check a change against every offline rule, and show the jobs it would start."""
    from sweepgate.checks.validate.task import validate_change
    from sweepgate.checks.validate.validation import Validation
    from sweepgate.core.change import resolve_change
    from sweepgate.core.repository_name import stated_name
    from sweepgate.plan.changelog.rules import PullContext

    pull = PullContext(flags.number("pr", pr), stated_name(repo))
    fixed = fix and _fix(call, base, head)
    change = resolve_change(call.checkout, base, head)
    earlier = None if since is None else resolve_change(call.checkout, change.base_ref, since)
    validation = Validation(change, pull, notes=notes)
    known = known_seconds(db, or_usual=False)
    outcome = validate_change(validation, known)
    if earlier:
        from sweepgate.execution.resources import meter_at
        from sweepgate.execution.since import decide_since, with_decisions

        plan, _ = validation.planned
        decisions = decide_since(change, plan.jobs if plan else [], earlier)
        outcome = with_decisions(outcome, decisions, earlier.head_ref, meter_at(change.head, known))
    repairs = [f"{'Would repair' if call.dry else 'Repaired'} the changelog's layout."] if fixed else []
    fields = {**outcome.fields, "fixed": fixed and not call.dry}
    return Outcome(outcome.findings, [*repairs, *outcome.blocks], fields)


@command
def gate(
    call: Call,
    base: flags.Base = None,
    head: flags.Head = None,
    pr: LinkedPr = None,
    label: Annotated[Texts, "A label of the PR."] = None,
    repo: LinkedRepo = None,
    notes: flags.Notes = False,
) -> Outcome:
    """Validate for CI, with refs, PR number and labels from the Actions event unless flags give them."""
    from sweepgate.checks.gate import run_gate
    from sweepgate.core.github.event import read_trigger
    from sweepgate.core.output.actions import in_actions
    from sweepgate.core.repository_name import stated_name

    if call.format == "text" and in_actions():
        call.format = "github"
    event = read_trigger(call.checkout)
    trigger = event._replace(
        base=base or event.base,
        head=head or event.head,
        pull=flags.number("pr", pr) or event.pull,
        labels=tuple(label or event.labels),
    )
    return run_gate(call.checkout, trigger, stated_name(repo), notes=notes)


def _fix(call: Call, base: str | None, head: str | None) -> bool:
    from sweepgate.checks.edits import fix_layout
    from sweepgate.core.change import resolve_change

    if head is not None:
        raise CannotCheck(
            "`--fix` edits the working tree, so it cannot go with `--head`.", fix="Drop one of them."
        )
    call.lock_checkout()
    return fix_layout(resolve_change(call.checkout, base), call.checkout.root, write=not call.dry)
