"""Hands a finished run to the ingest."""

from sweepgate.core.github.client import GitHub
from sweepgate.core.settings.reuse import ReuseSettings

INGEST_EVENT, AGENTIC_INGEST_EVENT = "ingest-results", "ingest-agentic-results"


def request_ingest(github: GitHub, policy: ReuseSettings, source: int, merge: int, *, agentic: bool) -> str:
    """Send the dispatch once, and return the repository that got it."""
    payload = {"source-run-id": str(source), "merge-run-id": str(merge)}
    receiver = github.at(policy.ingest.receiver(github.repository))
    if agentic:
        receiver.dispatch(AGENTIC_INGEST_EVENT, payload | {"database-target": "production"})
    else:
        receiver.dispatch(INGEST_EVENT, payload)
    return receiver.repository
