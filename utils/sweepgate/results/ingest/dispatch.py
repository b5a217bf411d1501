"""The dispatch that asks for an ingest: sending it, and reading its payload."""

import re
from typing import NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.github.client import GitHub
from sweepgate.core.scalars import as_text, mapping_at
from sweepgate.core.settings.sections import ReuseSettings
from sweepgate.results.artifacts.json_files import read_object

PRODUCTION = "production"
INGEST_EVENT, AGENTIC_INGEST_EVENT = "ingest-results", "ingest-agentic-results"


class Dispatch(NamedTuple):
    source_run: str | None = None
    merge_run: str | None = None
    target: str = PRODUCTION


def request_ingest(github: GitHub, policy: ReuseSettings, source: int, merge: int, *, agentic: bool) -> str:
    """Send the dispatch once, and return the repository that got it."""
    payload = {"source-run-id": str(source), "merge-run-id": str(merge)}
    receiver = github.at(policy.ingest.receiver(github.repository))
    if agentic:
        receiver.dispatch(AGENTIC_INGEST_EVENT, payload | {"database-target": PRODUCTION})
    else:
        receiver.dispatch(INGEST_EVENT, payload)
    return receiver.repository


def read_dispatch(path: str) -> Dispatch:
    """From a whole event or a bare `client_payload`. An old payload has one `run-id` for both runs."""
    event = read_object(path)
    payload = mapping_at(event, "client_payload") or event

    def field(name: str, pattern: str, otherwise: object) -> str:
        value = as_text(payload.get(name) or otherwise).strip()
        if not re.fullmatch(pattern, value):
            cause = f"is `{value[:80]}`, which cannot be used" if value else "is missing"
            fix = 'A payload is like `{"source-run-id": "123", "merge-run-id": "456"}`.'
            raise BadFile(
                f"The payload's `{name}` {cause}.", Location(path), fix=fix, rule="dispatch-payload"
            )
        return value

    source = field("source-run-id", r"[1-9][0-9]{0,17}", payload.get("run-id"))
    merge = field("merge-run-id", r"[1-9][0-9]{0,17}", source)
    return Dispatch(source, merge, field("database-target", r"[a-z][a-z0-9-]*", PRODUCTION))
