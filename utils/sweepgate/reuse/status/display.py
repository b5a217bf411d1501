"""What `status`, `merge` and `recover` all show."""

from collections.abc import Iterator
from contextlib import contextmanager

from sweepgate.core.errors import SweepgateError
from sweepgate.core.findings import Location
from sweepgate.core.output import Block, Outcome, Table, Verbatim
from sweepgate.core.wording import count
from sweepgate.execution.verdicts import Comparison, Kind
from sweepgate.reuse.sweep import Sweep

_MOST_LINES = 40  # of one hunk


@contextmanager
def keeping(outcome: Outcome) -> Iterator[None]:
    """A failure joins the outcome, so that what was learnt or done before it is still shown."""
    try:
        yield
    except SweepgateError as failure:
        outcome.findings += failure.findings
        outcome.exit_code = failure.exit_code


def sweep_text(sweep: Sweep) -> str:
    run, orphaned = sweep.run, "" if sweep.in_pull else ", orphaned"
    return f"run {run.id}, attempt {run.run_attempt}, {run.conclusion}, on {run.head_sha}{orphaned}"


def execution_text(comparison: Comparison) -> str:
    identical = sum(file.verdict is Kind.IDENTICAL for file in comparison.files)
    return (
        f"{comparison.verdict}: {identical} of {count(len(comparison.files), 'file')} on the path identical; "
        f"{count(len(comparison.off_path), 'changed file')} off it"
    )


def execution_blocks(comparison: Comparison) -> list[Block]:
    """The files on the path that differ, then each hunk that a person must judge."""
    differing = [file for file in comparison.files if file.verdict is not Kind.IDENTICAL]
    if not differing:
        return []
    rows = [(file.path, file.verdict, file.origin, file.reason) for file in differing]
    blocks: list[Block] = [Table(("File", "Verdict", "Changed by", "Why"), rows, "Changed since the sweep")]
    for path, hunk in comparison.for_a_person:
        if hunk.text:
            blocks += [f"`{Location(path, hunk.line)}`:", Verbatim(_abridged(hunk.text))]
    return blocks


def _abridged(text: str) -> str:
    lines = text.split("\n")
    if len(lines) <= _MOST_LINES:
        return text
    return "\n".join(
        [*lines[:_MOST_LINES], f"({count(len(lines) - _MOST_LINES, 'more line')} in `--format json`)"]
    )
