"""The verdict on a sign-off, as a PR comment and as a commit status."""

from dataclasses import dataclass
from typing import NamedTuple

from sweepgate.checks.review.checks import Check, Result
from sweepgate.core.errors import CannotCheck, ExitCode
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import Pull
from sweepgate.core.output.render import escape, prose
from sweepgate.core.wording import listing

NAMES = (
    "CODEOWNER",
    "sweep on in-PR commit",
    "evals pass",
    "recipe linked & merged",
    "reuse command",
    "latest checklist",
    "upstream image & engine order",
    "nothing deprecated",
    "no architecture hacks",
    "spec-decode chat template",
    "no engine patches",
    "agentic golden AL",
    "append-only",
)
_WORST_FIRST = (Result.FAIL, Result.HUMAN, Result.PASS, Result.NOT_APPLICABLE)
_ICONS = {Result.PASS: "✅", Result.NOT_APPLICABLE: "➖", Result.FAIL: "❌", Result.HUMAN: "❌"}
_STATES = {Result.PASS: "success", Result.FAIL: "failure", Result.HUMAN: "pending"}
_EXIT_CODES = {Result.PASS: ExitCode.OK, Result.FAIL: ExitCode.PROBLEMS, Result.HUMAN: ExitCode.NEEDS_PERSON}
_PASS = "Verdict: PASS"
_LONGEST_REASON = 1500


class VerdictLine(NamedTuple):
    """One numbered check. Several of a review's checks may make it up."""

    number: int
    result: Result
    reason: str

    @property
    def title(self) -> str:
        return f"Check {self.number} ({NAMES[self.number]})"


def numbered(checks: list[Check]) -> list[VerdictLine]:
    lines = []
    for number in sorted({check.number for check in checks if check.number is not None}):
        parts = [check for check in checks if check.number == number]
        worst = min((check.result for check in parts), key=_WORST_FIRST.index)
        reasons = dict.fromkeys(_cited(check) for check in parts if check.result is worst)
        lines.append(VerdictLine(number, worst, " ".join(reasons)[:_LONGEST_REASON]))
    return lines


@dataclass(frozen=True)
class SignoffVerdict:
    pull: Pull
    signer: str | None
    checks: list[Check]

    @property
    def lines(self) -> list[VerdictLine]:
        return numbered(self.checks)

    @property
    def result(self) -> Result:
        return min((Result.PASS, *(line.result for line in self.lines)), key=_WORST_FIRST.index)

    @property
    def exit_code(self) -> ExitCode:
        return _EXIT_CODES[self.result]

    @property
    def summary(self) -> str:
        numbers = listing((line.number for line in self.lines if line.result is self.result), len(NAMES))
        return {
            Result.PASS: "Every check passed or does not apply.",
            Result.FAIL: f"Failed: Check {numbers}.",
            Result.HUMAN: f"Nothing failed, but a maintainer must decide Check {numbers}.",
        }[self.result]

    def comment(self) -> str:
        rows = "\n".join(
            f"{_ICONS[line.result]} {line.title}: {line.result.upper()} — {_safe(line.reason)}"
            for line in self.lines
        )
        if self.result is Result.PASS:
            return f"## ✅✅✅ **{_PASS}** ✅✅✅\n\n{rows}"
        blocking = "\n".join(
            f"- Check {line.number}: {_safe(line.reason)}"
            for line in self.lines
            if line.result is self.result
        )
        mention = f"@{escape(self.signer)} " if self.signer else ""
        return f"## ❌❌❌ **REJECTED** ❌❌❌\n\n{mention}{self.summary}\n{blocking}\n\n{rows}"


def publish_verdict(github: GitHub, verdict: SignoffVerdict, context: str) -> None:
    """One comment for each head. The status follows our own verdict, never a comment's text."""
    number, sha = verdict.pull.number, verdict.pull.head.sha
    if github.pull(number).head.sha != sha:
        raise CannotCheck(f"PR {number} got a new head while it was being checked.", fix="Run this again.")
    comment = github.keep_comment(number, f"<!-- codeowner-signoff-verify sha={sha} -->", verdict.comment())
    state, current = _STATES[verdict.result], github.statuses(sha)
    if not any((s.context, s.state, s.description) == (context, state, verdict.summary) for s in current):
        github.set_status(
            sha, context=context, state=state, description=verdict.summary, url=comment.html_url
        )


def _cited(check: Check) -> str:
    places = (finding.location for finding in check.findings if finding.message in check.reason)
    place = next(filter(None, places), None)
    return f"{check.reason} (`{place}`)" if place else check.reason


def _safe(reason: str) -> str:
    """Other tools search the comment for the passing words, so a file name must not spell them."""
    return prose(reason).replace(_PASS, _PASS.lower())
