"""The `signoff` task: find the sign-off, judge it, and publish the verdict if asked."""

from sweepgate.checks.signoff.case import SignoffCase, default_branch_workspace, fetch_change
from sweepgate.checks.signoff.form import find_signoffs
from sweepgate.checks.signoff.judge import judge
from sweepgate.checks.signoff.verdict import publish_verdict
from sweepgate.core.errors import CannotCheck
from sweepgate.core.git import Checkout
from sweepgate.core.github.client import GitHub
from sweepgate.core.output import Outcome, Verbatim
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import SignoffSettings


def verify_signoff(
    github: GitHub, checkout: Checkout, number: int, *, anchor: str | None, if_signed: bool, publish: bool
) -> Outcome:
    """`anchor` picks one comment. With `if_signed`, a PR that awaits no verdict is left alone."""
    pull = github.pull(number)
    if if_signed and (pull.draft or pull.state != "open"):
        return _nothing_to_verify(f"PR {number} is {'a draft' if pull.draft else 'closed'}.")
    workspace = default_branch_workspace(github, checkout, pull)
    policy = load_settings(workspace.main)[SignoffSettings]
    candidates = [s for s in find_signoffs(github, number, policy.phrase) if anchor in (None, s.anchor)]
    if if_signed and not candidates:
        return _nothing_to_verify(f"PR {number} has no such sign-off.")
    if anchor and not candidates:
        fix = f"A sign-off has the phrase `{policy.phrase}` and then the checklist's boxes."
        raise CannotCheck(f"PR {number} has no sign-off at #{anchor}.", fix=fix)
    case = SignoffCase(workspace, pull, policy, fetch_change(workspace, pull))
    verdict, findings = judge(case, candidates)
    published = publish and bool(candidates)
    if published:
        publish_verdict(github, verdict, policy.status_context)
    closing = "Posted, with the commit status." if published else "Nothing was posted."
    fields = {
        "checks": [check.to_json() for check in verdict.checks],
        "verdict": verdict.result.value,
        "signer": verdict.signer,
        "head": pull.head.sha,
        "published": published,
    }
    return Outcome(findings, [Verbatim(verdict.comment()), closing], fields, verdict.exit_code)


def _nothing_to_verify(reason: str) -> Outcome:
    fields = dict.fromkeys(("verdict", "signer", "head")) | {"checks": [], "published": False}
    return Outcome(blocks=[f"Nothing to verify: {reason}"], fields=fields)
