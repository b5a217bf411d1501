"""The task that shows what a config runs."""

from typing import Annotated

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome


@command
def explain(
    call: Call,
    key: Annotated[Text, "The config whose jobs to show."] = None,
    conc: Annotated[Text, "With --key, only the points of this concurrency."] = None,
    head: flags.Head = None,
) -> Outcome:
    """Show what a config's points run: launcher, script or recipe, servers and GPUs."""
    if key is None:
        raise CannotCheck("`explain` needs a config.", fix="Give `--key KEY`.")
    from sweepgate.checks.explain import explain_config

    revision = call.checkout.benchmark_tree(head)
    return explain_config(revision, key, flags.number("conc", conc), as_data=call.format == "json")
