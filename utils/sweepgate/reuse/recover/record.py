"""What a recovery says: on the terminal, in its PR, in the squash commit and in the audit comment."""

import re
from collections.abc import Iterable

from sweepgate.core.findings import Finding, Severity
from sweepgate.core.github.records import Pull
from sweepgate.core.output import Outcome, markdown
from sweepgate.core.output.safety import printable
from sweepgate.core.wording import listing
from sweepgate.execution.verdicts import ExecutionVerdict
from sweepgate.reuse.commits import CARRIER_SUBJECT
from sweepgate.reuse.evidence import execution_blocks, execution_text, sweep_text
from sweepgate.reuse.landing import BYPASS, Merged
from sweepgate.reuse.merges import without_skip_markers
from sweepgate.reuse.recover.case import Investigation
from sweepgate.reuse.recover.verify import Verification

SIGNATURE = "Made by sweepgate recover."
AUDIT_MARKER = "<!-- sweepgate:recovery-audit -->"
COMPLETE = "Ingest recovery complete"
DRIFT = "Accepted-drift"
_MOST_CHARACTERS = 60_000  # GitHub takes 65,536


def title(case: Investigation) -> str:
    return f"fix: recover PR {case.pull.number} ingest via sweep reuse"


def summary(case: Investigation) -> str:
    lines = [
        f"PR {case.pull.number}, merged as {case.merge.sha[:9]}: {listing(case.keys)}",
        f"Cause: {case.diagnosis.title}",
        *(f"  {observation}" for observation in case.diagnosis.observed),
        f"Source: {sweep_text(case.sweep)}",
        f"Execution: {execution_text(case.execution)}",
    ]
    return "\n".join(lines)


def description(case: Investigation, drift_reason: str | None) -> str:
    lead = f"Recovers the results of #{case.pull.number} from its sweep. No GPU job runs."
    return _document(lead, case, _case_rows(case, drift_reason), [])


def squash_message(case: Investigation, drift_reason: str | None) -> str:
    """Our own, because GitHub's default would quote the source's commits, skip markers included."""
    reason = without_skip_markers(drift_reason or "", case.workspace.rules.skip_sweep_marker)
    lines = [f"Reuses {sweep_text(case.sweep)}.", SIGNATURE, "", f"Cause: {case.diagnosis.title}"]
    return "\n".join([*lines, f"{DRIFT}: {reason}"] if reason else lines)


def trailer(message: str, name: str) -> str | None:
    found = re.search(rf"^{name}: (.+)", message, re.MULTILINE)
    return found[1] if found else None


def audit(
    case: Investigation, pull: Pull, merged: Merged, verified: Verification, drift_reason: str | None
) -> str:
    heading = (
        COMPLETE
        if verified.ingest and verified.ingest.succeeded
        else "Recovery merged; its ingest is not verified"
    )
    push, ingest = verified.push, verified.ingest
    bypass = trailer(merged.message, BYPASS)
    rows = [
        *_case_rows(case, trailer(merged.message, DRIFT) or drift_reason),
        ("Carrier", _carrier_text(case, pull)),
        ("Merge commit", merged.sha + (f"; merged with `--admin`: {bypass}" if bypass else "")),
        (
            "Push run",
            f"{push.id}, {push.conclusion}, no GPU job seen {push.html_url}" if push else "not seen",
        ),
        ("Ingest run", f"{ingest.id}, {ingest.conclusion} {ingest.html_url}" if ingest else "not seen"),
    ]
    lead = f"### {heading}\n\nThe results of #{case.pull.number} were handed over again from its sweep."
    return _document(lead, case, rows, verified.gaps)


def _case_rows(case: Investigation, drift_reason: str | None) -> list[tuple[str, str]]:
    diagnosis, run, job = case.diagnosis, case.diagnosis.target.run, case.diagnosis.job
    target = (
        f"{run.id}, {run.conclusion}" + (f", job `{job.name}` {job.id}" if job else "") if run else "none"
    )
    rows = [
        ("Configs", listing((f"`{key}`" for key in case.keys), 50)),
        ("Original merge", case.merge.sha),
        ("Cause", f"`{diagnosis.title}`. {' '.join(diagnosis.observed)}"),
        ("Target run", target),
        ("Source", f"{sweep_text(case.sweep)} {case.sweep.run.html_url}"),
        ("Same execution", execution_text(case.execution)),
        ("Rows", case.results.summary),
    ]
    drifted = case.execution.verdict is ExecutionVerdict.DRIFT
    return [*rows, ("Drift accepted", drift_reason or "see the description")] if drifted else rows


def _carrier_text(case: Investigation, pull: Pull) -> str:
    workspace = case.workspace
    if head := workspace.find_head(pull):
        flags = (
            "-1",
            "--first-parent",
            "--no-show-signature",
            f"--grep=^{CARRIER_SUBJECT}",
            "--format=%H %P",
        )
        if found := workspace.checkout.git("log", *flags, head.sha, "--").split():
            return f"{found[0]}; parents {' and '.join(found[1:])}; its tree is the first parent's"
    return f"see the PR's head, {pull.head.sha}"


def _document(lead: str, case: Investigation, rows: list[tuple[str, str]], gaps: Iterable[str]) -> str:
    findings: list[Finding] = [*case.cautions, *case.execution.findings(), *case.results.findings]
    shown = [finding for finding in findings if finding.severity is not Severity.HUMAN][:30]
    facts = [*rows, *(("Not verified", gap) for gap in gaps)]
    listed = "\n".join(f"- **{name}:** {markdown.prose(text)}" for name, text in facts)
    parts = [lead, listed, *(["**Remarks**", markdown.render(Outcome(shown))] if shown else [])]
    room = _MOST_CHARACTERS - sum(map(len, parts))
    for text in map(markdown.block_markdown, execution_blocks(case.execution)):
        if (room := room - len(text)) < 0:
            parts.append("The other changes are too long to show here.")
            break
        parts.append(text)
    return printable("\n\n".join([*parts, SIGNATURE]))
