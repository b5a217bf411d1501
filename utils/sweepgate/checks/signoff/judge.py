"""Runs Checks 0 to 12 on one sign-off."""

from collections.abc import Iterable, Iterator

from sweepgate.checks.review.checks import Check, Evidence, Passed, Result, Review, conclude
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.task import review_change
from sweepgate.checks.signoff.case import SignoffCase
from sweepgate.checks.signoff.form import Signoff, argues_exception, checklist_evidence
from sweepgate.checks.signoff.green_sweep import sweep_evidence
from sweepgate.checks.signoff.ownership import ownership, read_codeowners
from sweepgate.checks.signoff.upstream_recipe import recipe_evidence
from sweepgate.checks.signoff.verdict import SignoffVerdict, numbered
from sweepgate.core.findings import Finding, Location, error, human, note, warning
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.procedure import ReusePolicy

_IDS = ("codeowner", "green-sweep", "eval-scores", "upstream-recipe", "reuse-command", "checklist")


def judge(case: SignoffCase, candidates: list[Signoff]) -> tuple[SignoffVerdict, list[Finding]]:
    """The verdict, and all findings. Without a sign-off, the checks that need none still run."""
    signoff, owner = _choose(case, candidates)
    detail = signoff.form.detail if signoff else ""
    pull = case.pull
    review = review_change(case.change, pr=pull.number, title=pull.title, day=case.day)
    # Through `each`, so that a file that cannot be read leaves Check 3 to a person.
    recipe = Scope(case.change).each(
        [detail],
        lambda scope, text: recipe_evidence(case.workspace.github, text, scope.subjects, case.policy),
    )
    authorization = case.workspace.read_authorization(pull.number)
    on_jobs, on_results = sweep_evidence(case, authorization)
    checks = [
        owner,
        _check(1, on_jobs),
        _check(2, on_results),
        _check(3, recipe, "No single-node vLLM or SGLang config changes."),
        _check(4, _reuse_command(authorization, case.workspace.policy)),
    ]
    tree_checks = [_with_signoff(check, review, detail, case) for check in review.checks]
    moot = [line.number for line in numbered(checks + tree_checks) if line.result is Result.NOT_APPLICABLE]
    boxes = (
        checklist_evidence(signoff.form, case.workspace.main, moot, case.policy)
        if signoff
        else [_unsigned(case)]
    )
    checks += [_check(5, boxes), *tree_checks]
    judged = {finding for check in review.checks for finding in check.findings}
    findings = [finding for check in checks for finding in check.findings]
    findings += (_advisory(finding) for finding in review.findings if finding not in judged)
    return SignoffVerdict(pull, signoff.signer if signoff else None, checks), list(dict.fromkeys(findings))


def _check(number: int, evidence: Iterable[Evidence], nothing_to_check: str = "") -> Check:
    return Check(_IDS[number], *conclude(evidence, nothing_to_check), number)


def _choose(case: SignoffCase, candidates: list[Signoff]) -> tuple[Signoff | None, Check]:
    """The newest sign-off of the best-placed signer, so that a stranger's cannot displace an owner's."""
    if not candidates:
        return None, _check(0, [_unsigned(case)])
    codeowners, checks = read_codeowners(case.workspace.main), {}
    paths = case.change.repository_paths
    for signer in dict.fromkeys(signoff.signer for signoff in candidates):
        checks[signer] = _check(0, ownership(case.workspace.github, signer, codeowners, paths))
        if checks[signer].result is Result.PASS:
            break
    rank = [Result.PASS, Result.HUMAN, Result.FAIL]
    signer = min(checks, key=lambda signer: rank.index(checks[signer].result))
    return next(signoff for signoff in candidates if signoff.signer == signer), checks[signer]


def _unsigned(case: SignoffCase) -> Finding:
    fix = f"Ask a code owner to post the template in {case.policy.checklist}."
    return error("no-signoff", f"PR {case.pull.number} has no sign-off.", fix=fix)


def _reuse_command(authorization: Authorization, policy: ReusePolicy) -> Iterator[Evidence]:
    if authorization.command and authorization.comment:
        yield Passed(f"{authorization.comment.author} posted `{policy.command_for(authorization.pinned)}`.")
    else:
        fix = f"Have someone with write access post `{policy.usual_command}` on a line of its own."
        yield error(
            "reuse-command", f"Nobody with write access has posted `{policy.usual_command}`.", fix=fix
        )
    yield from (remark.as_severity(note) for remark in authorization.remarks)


def _with_signoff(check: Check, review: Review, detail: str, case: SignoffCase) -> Check:
    """A tree-only check, in the light of the detail section."""
    if check.number is None:
        return check._replace(findings=tuple(map(_advisory, check.findings)))
    if (
        check.result is Result.FAIL
        and check.excusable
        and argues_exception(detail, check.number, case.policy)
    ):
        findings = tuple(f if f.severity is note else f.as_severity(human) for f in check.findings)
        reason = f"The sign-off argues an exception to this: {check.reason}"
        check = check._replace(result=Result.HUMAN, reason=reason, findings=findings)
    unlinked = [path for path in review.waivers if path not in detail] if check.id == "engine-patch" else []
    if unlinked:
        faults = (
            error("engine-patch", f"The detail section does not link {p}.", Location(p)) for p in unlinked
        )
        result, reason, findings = conclude([*check.findings, *faults], "")
        check = check._replace(result=result, reason=reason, findings=findings)
    return check


def _advisory(finding: Finding) -> Finding:
    """The gate enforces the review rules that are not among the numbered checks."""
    return finding.as_severity(warning) if finding.severity in (error, human) else finding
