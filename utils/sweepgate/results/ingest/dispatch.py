"""The payload of the dispatch that asks for an ingest."""

import re
from typing import NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_text, mapping_at
from sweepgate.results.artifacts.json_files import read_object

PRODUCTION = "production"


class Dispatch(NamedTuple):
    source_run: str | None = None
    merge_run: str | None = None
    target: str = PRODUCTION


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
