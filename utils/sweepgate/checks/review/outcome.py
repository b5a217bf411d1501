"""A review as a task's result."""

from collections import Counter

from sweepgate.checks.review.checks import Check, Result, Review
from sweepgate.core.errors import ExitCode
from sweepgate.core.findings import errors_in, human
from sweepgate.core.output import Outcome, Table


def review_outcome(review: Review) -> Outcome:
    results = Counter(check.result for check in review.checks)
    rows = [(check.id, check.result.value, _remark(check)) for check in review.checks]
    tally = ", ".join(f"{results[result]} {result.value}" for result in Result if results[result])
    undecided = any(f.severity is human for f in review.findings) and not errors_in(review.findings)
    return Outcome(
        review.findings,
        [Table(["check", "result", "reason"], rows), f"{tally}."],
        {"checks": [check.to_json() for check in review.checks], "waivers": review.waivers},
        ExitCode.NEEDS_PERSON if undecided else None,
    )


def _remark(check: Check) -> str:
    return "See above." if check.result in (Result.FAIL, Result.HUMAN) else check.reason
