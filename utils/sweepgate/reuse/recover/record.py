"""What a recovery says: on the terminal, in its PR, in the squash commit and in the audit comment."""

import re
from collections.abc import Iterable

from sweepgate.core.findings import Severity
from sweepgate.core.github.records import Pull
from sweepgate.core.output import Outcome, render
from sweepgate.core.output.safety import printable
from sweepgate.core.wording import listing, quoted
from sweepgate.reuse.commits import CARRIER_SUBJECT, without_skip_markers
from sweepgate.reuse.landing import BYPASS, Merged
from sweepgate.reuse.messages import execution_blocks, execution_text, sweep_text
from sweepgate.reuse.recover.case import Investigation
from sweepgate.reuse.recover.verify import Verification

# A later run reads the markers, the signature and the trailers back. All other words may change.
SIGNATURE = "Made by sweepgate recover."  # in the squash commit, which can hide nothing
DESCRIPTION_MARKER = "<!-- sweepgate:recovery -->"
AUDIT_MARKER = "<!-- sweepgate:recovery-audit -->"
_VERIFIED_MARKER = "<!-- sweepgate:ingest-verified -->"
DRIFT = "Accepted-drift"
_DISCLOSURE = (
    "## AI model disclosure\n\n"
    "`sweepgate recover` wrote this PR, and it uses no AI model. If a model ran that command, name it here."
)
_MOST_CHARACTERS = 60_000  # GitHub takes 65,536


def title(case: Investigation) -> str:
    number = case.lost.number
    english = f"fix: recover PR {number} ingest via sweep reuse"
    # With the pin procedure came the rules that titles are bilingual and that a PR discloses its use of AI.
    return f"{english} / 复用已有测试结果以恢复 PR {number} 的数据入库" if _by_pin(case) else english


def _by_pin(case: Investigation) -> bool:
    return case.workspace.policy.procedure.by_pin


def summary(case: Investigation) -> str:
    lines = [
        f"PR {case.lost.number}, merged as {case.merge.sha[:9]}: {listing(case.evidence.keys)}",
        f"Cause: {case.diagnosis.title}",
        *(f"  {observation}" for observation in case.diagnosis.observed),
        f"Source: {sweep_text(case.evidence.sweep)}",
        f"Execution: {execution_text(case.evidence.execution)}",
        f"Results: {case.evidence.results.summary}",
    ]
    return "\n".join(lines)


def description(case: Investigation, drift_reason: str | None) -> str:
    lead = (
        f"{DESCRIPTION_MARKER}\nRecovers the results of #{case.lost.number} from its sweep. No GPU job runs."
    )
    document = _document(lead, case, _case_rows(case, drift_reason), [])
    return f"{document}\n\n{_DISCLOSURE}" if _by_pin(case) else document


def squash_message(case: Investigation, drift_reason: str | None) -> str:
    """Our own, because GitHub's default would quote the source's commits, skip markers included."""
    reason = without_skip_markers(drift_reason or "", case.workspace.policy.skip_sweep_marker)
    lines = [f"Reuses {sweep_text(case.evidence.sweep)}.", SIGNATURE, "", f"Cause: {case.diagnosis.title}"]
    return "\n".join([*lines, f"{DRIFT}: {reason}"] if reason else lines)


def _trailer(message: str, name: str) -> str | None:
    found = re.search(rf"^{name}: (.+)", message, re.MULTILINE)
    return found[1] if found else None


def audit(
    case: Investigation, recovery: Pull, merged: Merged, verified: Verification, drift_reason: str | None
) -> str:
    push, ingest = verified.push, verified.ingest
    if ingest:
        heading = f"{_VERIFIED_MARKER}\n### Ingest recovery complete"
    else:
        heading = "### Recovery merged; its ingest is not verified"
    bypass = _trailer(merged.message, BYPASS)
    rows = [
        *_case_rows(case, _trailer(merged.message, DRIFT) or drift_reason),
        ("Carrier", _carrier_text(case, recovery)),
        ("Merge commit", merged.sha + (f"; merged with `--admin`: {bypass}" if bypass else "")),
        ("Push run", f"{push.id}, {push.conclusion}, no GPU job seen {push.html_url}"),
        ("Ingest run", f"{ingest.id}, {ingest.conclusion} {ingest.html_url}" if ingest else "not seen"),
    ]
    lead = f"{heading}\n\nThe results of #{case.lost.number} were handed over again from its sweep."
    return _document(lead, case, rows, verified.gaps)


def is_verified(audit_text: str) -> bool:
    """The marker counts only in its own place: further down, a quoted hunk could spell it."""
    return audit_text.splitlines()[:2] == [AUDIT_MARKER, _VERIFIED_MARKER]


def _case_rows(case: Investigation, drift_reason: str | None) -> list[tuple[str, str]]:
    diagnosis, run, job = case.diagnosis, case.diagnosis.push_run.run, case.diagnosis.job
    where = f", job `{job.name}` {job.id}" if job else ""
    rows = [
        ("Configs", quoted(case.evidence.keys, 50)),
        ("Original merge", case.merge.sha),
        ("Cause", f"`{diagnosis.title}`. {' '.join(diagnosis.observed)}"),
        ("Target run", f"{run.id}, {run.conclusion}{where}" if run else "none"),
        ("Source", f"{sweep_text(case.evidence.sweep)} {case.evidence.sweep.run.html_url}"),
        ("Same execution", execution_text(case.evidence.execution)),
        ("Rows", case.evidence.results.summary),
    ]
    if case.needs_reason:
        rows.append(("Drift accepted", drift_reason or "see the description"))
    return rows


def _carrier_text(case: Investigation, recovery: Pull) -> str:
    workspace = case.workspace
    if not case.branch.needs_carrier:
        return "none, because a pinned run need not be in the PR"
    if head := workspace.find_head(recovery):
        newest = ("-1", "--first-parent", f"--grep=^{CARRIER_SUBJECT}")
        if found := workspace.checkout.log("%H %P", *newest, head.sha, "--"):
            sha, *parents = found[0].split()
            return f"{sha}; parents {' and '.join(parents)}; its tree is the first parent's"
    return f"see the PR's head, {recovery.head.sha}"


def _document(lead: str, case: Investigation, rows: list[tuple[str, str]], gaps: Iterable[str]) -> str:
    shown = [finding for finding in case.findings if finding.severity is not Severity.HUMAN][:30]
    facts = [*rows, *(("Not verified", gap) for gap in gaps)]
    listed = "\n".join(f"- **{name}:** {render.prose(text)}" for name, text in facts)
    parts = [lead, listed, *(["**Remarks**", render.as_markdown(Outcome(shown))] if shown else [])]
    room = _MOST_CHARACTERS - sum(map(len, parts))
    for text in map(render.block_markdown, execution_blocks(case.evidence.execution)):
        if (room := room - len(text)) < 0:
            parts.append("The other changes are too long to show here.")
            break
        parts.append(text)
    return printable("\n\n".join([*parts, SIGNATURE]))
