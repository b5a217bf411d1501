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
    base: Annotated[Text, "In place of --key: show the configs that a change since this ref reaches."] = None,
    head: flags.Head = None,
) -> Outcome:
    """Show what a config's points run (launcher, script, servers, GPUs), or what a change reaches."""
    if (key is None) == (base is None) or (base is not None and conc is not None):
        fix = "Give `--key KEY [--conc N]`, or `--base REF [--head REF]`."
        raise CannotCheck("`explain` needs either a config or a change.", fix=fix)
    if key is None:
        from sweepgate.checks.explain_change import explain_change
        from sweepgate.core.change import resolve_change

        return explain_change(resolve_change(call.checkout, base, head))
    from sweepgate.checks.explain import explain_config

    revision = call.checkout.benchmark_tree(head)
    return explain_config(revision, key, flags.number("conc", conc), as_data=call.format == "json")
