"""How results are ingested, compared and shown."""

from typing import Annotated

from msgspec import Meta

from sweepgate.core.settings import Section


class ResultSettings(Section, frozen=True):
    overrides_file: str
    wait_seconds: Annotated[float, Meta(ge=0)]
    tolerance_percent: Annotated[float, Meta(ge=0)]
    title: str
