"""A tour for newcomers."""

from pathlib import Path
from typing import Annotated

from sweepgate.cli.commands.flags import Text
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome


@command
def demo(
    call: Call,
    out: Annotated[Text, "A new folder for the database and the report (default: a temporary one)."] = None,
) -> Outcome:
    """Watch a sweep get lost at merge and be recovered. It runs offline, on sample results."""
    from tempfile import mkdtemp

    from sweepgate.cli.demo.story import run_demo

    folder = Path(out or mkdtemp(prefix="sweepgate-demo-")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise CannotCheck(
            f"{folder} is not empty.", fix="Name a new folder: samples must not mix with results."
        )
    return run_demo(folder)
