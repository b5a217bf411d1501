"""What `matrix`, `plan` and `validate` share to show GPU hours."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sweepgate.cli.commands.flags import Text
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output.console import progress
from sweepgate.results.database import DEFAULT_FILE, URL_VARIABLE

if TYPE_CHECKING:
    from sweepgate.plan.cost import KnownSeconds

Ledger = Annotated[Text, "A results database, to take GPU hours from how long its jobs took."]


def known_seconds(address: str | None, *, or_usual: bool) -> "KnownSeconds":
    """With `or_usual`, the usual database is asked if there is one. Its faults then only cost precision."""
    if address is None and not (or_usual and (os.environ.get(URL_VARIABLE) or Path(DEFAULT_FILE).is_file())):
        return {}
    from sweepgate.results.database.connection import Database
    from sweepgate.results.database.reading import job_seconds

    try:
        with Database(address).reading() as connection:
            return job_seconds(connection)
    except CannotCheck as failure:
        if address is not None:
            raise
        progress(f"GPU hours are estimated, because the database cannot be read. {failure}")
        return {}
