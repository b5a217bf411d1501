"""An entry's `pr-link`."""

import re
from typing import NamedTuple

from sweepgate.core.repository_name import server_url

PLACEHOLDER = "XXX"


class Link(NamedTuple):
    repository: str | None  # None for the bare placeholder
    number: int | None  # None for a placeholder

    def is_in(self, repository: str) -> bool:
        return self.repository is None or self.repository.lower() == repository.lower()


def parse_link(text: str | None) -> Link | None:
    """None if the text is neither a canonical PR URL nor a placeholder."""
    if text == PLACEHOLDER:
        return Link(None, None)
    servers = "|".join(map(re.escape, {server_url(), "https://github.com"}))
    pattern = rf"(?:{servers})/([\w.-]+/[\w.-]+)/pull/(?:([1-9][0-9]{{0,17}})|{PLACEHOLDER})"
    found = re.fullmatch(pattern, text or "", re.ASCII)
    return Link(found[1], int(found[2]) if found[2] else None) if found else None
