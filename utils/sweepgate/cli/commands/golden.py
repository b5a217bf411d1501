"""Golden acceptance lengths."""

from typing import Annotated

from invoke import Collection

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome


@command
def show(
    call: Call,
    model: Annotated[
        Text, "The model prefix, such as dsv4. Without it, every curve is checked and listed."
    ] = None,
    length: Annotated[Text, "The draft length: how many tokens are drafted in each round."] = None,
    method: Annotated[str, "The draft method: mtp, eagle3 or dspark (default: the model's usual one)."] = "",
    thinking: Annotated[str, "on (default) or off."] = "on",
    head: Annotated[str, "The draft head's name, where a model has a curve for each head."] = "",
    sampling: Annotated[
        str, "vLLM's draft_sample_method, such as probabilistic, if the config sets it."
    ] = "",
    engine: Annotated[Text, "Print only this engine's setting: vllm, sglang, trt or atom."] = None,
    value: Annotated[bool, "Print only the number, for a shell script."] = False,
) -> Outcome:
    """Look up a golden acceptance length and print it as each engine's setting."""
    from sweepgate.checks.golden.lookup import Draft, look_up, rival_flags
    from sweepgate.checks.golden.overview import all_curves, one_value
    from sweepgate.core.scalars import as_boolean

    tree = call.checkout.benchmark_tree()
    if not any((model, length, method, head, sampling, engine, value)):
        return all_curves(tree)
    if (mode := as_boolean(thinking)) is None:
        raise CannotCheck(f"`--thinking` takes on or off, not `{thinking}`.")
    prefix, tokens = flags.required("model", model), flags.required_number("length", length)
    point = look_up(tree, prefix, Draft(method, None, head, sampling), tokens, thinking=mode)
    return one_value(point, engine, rival_flags(tree, prefix, point), bare=value)


@command
def inject(
    call: Call,
    recipe: Annotated[Text, "The job's copy of the recipe. It is rewritten in place."] = None,
    framework: Annotated[Text, "dynamo-vllm or dynamo-sglang."] = None,
) -> Outcome:
    """Pin SYNTHETIC_ACCEPTANCE_LENGTH in a recipe if SYNTHETIC_ACCEPTANCE is true, except for evals."""
    import os
    from pathlib import Path

    from sweepgate.checks.golden.inject import inject_file

    path = Path(flags.required("recipe", recipe))
    done = inject_file(path, flags.required("framework", framework), os.environ, dry=call.dry)
    return Outcome(blocks=[done], fields={"done": done})


golden = Collection("golden")
golden.add_task(show, default=True)
golden.add_task(inject)
