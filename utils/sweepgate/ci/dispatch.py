"""Hands a finished run to the ingest."""

from sweepgate.github.client import GitHub
from sweepgate.settings.reuse import ReuseSettings

INGEST_EVENT, AGENTIC_INGEST_EVENT = "ingest-results", "ingest-agentic-results"


def receiver_of(repository: str, policy: ReuseSettings) -> str:
    return policy.ingest.repository.replace("{repository}", repository)


def request_ingest(github: GitHub, policy: ReuseSettings, source: int, merge: int, *, agentic: bool) -> str:
    """Send the dispatch once, and return the repository that got it."""
    payload = {"source-run-id": str(source), "merge-run-id": str(merge)}
    receiver = github.at(receiver_of(github.repository, policy))
    if agentic:
        receiver.dispatch(AGENTIC_INGEST_EVENT, payload | {"database-target": "production"})
    else:
        receiver.dispatch(INGEST_EVENT, payload)
    return receiver.repository
