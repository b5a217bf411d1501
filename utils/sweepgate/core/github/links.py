"""Web addresses of runs."""

import re

from sweepgate.core.errors import CannotCheck
from sweepgate.core.repository_name import server_url

_RUN = re.compile(r"(?:https?://[^/]+/([^/]+/[^/]+)/actions/runs/)?([1-9][0-9]{0,17})(?(1)(?:[/?#].*)?)")


def run_url(repository: str, run_id: int | str) -> str:
    return f"{server_url()}/{repository}/actions/runs/{run_id}"


def parse_run(text: str, repository: str) -> int:
    """A run's id, given as a number or as the address of the run, one of its attempts or one of its jobs."""
    found = _RUN.fullmatch(text.strip())
    if not found:
        raise CannotCheck(f"`{text}` is neither the id nor the URL of a workflow run.")
    if found[1] and found[1].casefold() != repository.casefold():
        raise CannotCheck(f"That run belongs to {found[1]}, not to {repository}.", fix="Check `--repo`.")
    return int(found[2])
