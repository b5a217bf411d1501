"""Whether a replay may be published, by aiperf's own output."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.scalars import as_boolean, as_fraction, as_text, mapping_at
from sweepgate.core.wording import listing, quoted
from sweepgate.results.agentic.records import SUMMARY_FILE, Replay
from sweepgate.results.agentic.row import is_comparable
from sweepgate.results.artifacts.job_fields import Environment, bad_environment
from sweepgate.results.artifacts.json_files import read_object

_THRESHOLD_VARIABLE, _USUAL_THRESHOLD = "AIPERF_FAILED_REQUEST_THRESHOLD", "0.10"


def job_faults(replay: Replay, row: Mapping[str, Any], env: Environment) -> Iterator[Finding]:
    """Why the job that has just made this row fails. aiperf exits 0 in all of these cases."""
    threshold = as_fraction(env.get(_THRESHOLD_VARIABLE) or _USUAL_THRESHOLD)
    if threshold is None:
        raise bad_environment(f"{_THRESHOLD_VARIABLE} must be from 0 to 1, not `{env[_THRESHOLD_VARIABLE]}`.")
    yield from _failed_requests(replay, threshold)
    if replay.summary_file.exists():
        yield from invalid_submission(replay.summary_file, row)
    else:
        message = f"The replay did not finish: aiperf wrote no {SUMMARY_FILE}."
        yield error("invalid-submission", message, Location(str(replay.file)))


def _failed_requests(replay: Replay, threshold: float) -> Iterator[Finding]:
    measured = replay.failed + len(replay.requests)
    if replay.requests and replay.failed <= threshold * measured:
        return
    causes = listing((f"{name} ({times:,})" for name, times in replay.errors.most_common()), 3)
    message = f"{replay.failed:,} of {measured:,} requests failed: {causes}."
    if not measured:
        message = "No request was measured."
    fix = "Look in the server's log for the cause, and run the job again."
    yield error("failed-requests", message, Location(str(replay.file)), fix=fix)


def invalid_submission(summary_file: Path, row: Mapping[str, Any]) -> Iterator[Finding]:
    summary, at = read_object(str(summary_file)), Location(str(summary_file))
    metadata = mapping_at(summary, "metadata")
    if as_boolean(summary.get("was_cancelled")):
        yield error("invalid-submission", "The replay was cancelled.", at, fix="Run the job again.")
    elif as_boolean(metadata.get("submission_valid")) is False and is_comparable(row):
        given = metadata.get("submission_invalid_reasons")
        reasons = quoted(map(as_text, given)) if isinstance(given, list) else ""
        message = f"aiperf marks the replay as no valid AgentX submission: {reasons or 'it gives no reason'}."
        fix = "Remove the cause and run the job again, or give the config `agentx-comparable: false`."
        yield error("invalid-submission", message, at, fix=fix)
