"""Makes an invoke task of a plain function, with the flags and the error boundary that all tasks share."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, get_args

from invoke import Argument, Context, Exit, Task

from sweepgate.cli.commands.flags import Texts
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome
from sweepgate.core.startup import keep_bytecode, tune_gc

if TYPE_CHECKING:
    from sweepgate.core.git import Checkout
    from sweepgate.core.github.client import GitHub
    from sweepgate.core.revision import Revision

SHARED_HELP = {
    "checkout": "The repository to work on (default: the one around the current folder).",
    "format": "text (default), json, markdown or github.",
}


class Call:
    """One run of a task."""

    def __init__(self, folder: str | None, output_format: str, *, dry: bool) -> None:
        self._folder = folder
        self.format = output_format
        # invoke's own `--dry`. It turns `--publish` off, and a task that writes files must honour it.
        self.dry = dry

    @cached_property
    def checkout(self) -> Checkout:
        from sweepgate.core.git import Checkout

        return Checkout(self._folder or ".")

    @property
    def subjects(self) -> list[Revision]:
        return self.checkout.subjects if "checkout" in vars(self) else []

    def tree_if_any(self) -> Revision | None:
        """The working tree, for tasks that also run outside a repository."""
        from sweepgate.core.git import NotARepository

        try:
            tree = self.checkout.working_tree()
        except NotARepository:
            if self._folder:
                raise
            return None
        self.checkout.subjects.append(tree)
        return tree

    def github(self, repo: str | None) -> GitHub:
        """A client, for tasks that also run outside a repository."""
        from sweepgate.core.github.client import connect
        from sweepgate.core.repository_name import repository_name

        return connect(repository_name(self.checkout if self.tree_if_any() else None, repo))

    def lock_checkout(self) -> None:
        """For a task that edits the working tree, before it reads any of it."""
        if not self.dry:
            self.checkout.lock()

    def close(self) -> None:
        if "checkout" in vars(self):
            self.checkout.close()


class _HelpfulTask(Task[Any]):
    """invoke uses up a task's help on first reading, and hides that a list flag takes a value."""

    def get_arguments(self, ignore_unknown_help: bool | None = None) -> list[Argument]:
        kept = dict(self.help)
        arguments = super().get_arguments(ignore_unknown_help)
        self.help = kept
        for argument in arguments:
            if argument.kind is list:
                argument.help = f"(=STRING, repeatable) {argument.help}"
        return arguments


def command(function: Callable[..., Outcome]) -> Task[Any]:
    """Decorate `def name(call: Call, flag: Annotated[Text, "Its help."] = None, ...) -> Outcome`.

    invoke takes a flag's type from its default and fails badly on numbers, so flags are strings or booleans.
    """

    @wraps(function)
    def body(context: Context, checkout: str | None = None, format: str = "text", **flags: Any) -> None:
        call = Call(checkout, format, dry=context.config.run.dry)
        if call.dry and "publish" in flags:
            flags["publish"] = False
        if status := _run(lambda: function(call, **flags), call):
            raise Exit(code=status)

    context, *own = inspect.signature(function, eval_str=True).parameters.values()
    shared = list(inspect.signature(body, follow_wrapped=False).parameters.values())[1:3]
    body.__signature__ = inspect.Signature([context, *own, *shared])  # type: ignore[attr-defined]
    declared = {flag.name: get_args(flag.annotation) for flag in own}
    return _HelpfulTask(
        body,
        help={name: text for name, (_, text) in declared.items()} | SHARED_HELP,
        iterable=[name for name, (kind, _) in declared.items() if kind == Texts],
        auto_shortflags=False,
    )


def _run(work: Callable[[], Outcome], call: Call) -> int:
    keep_bytecode()
    tune_gc()
    from sweepgate.core.output import console
    from sweepgate.core.output.console import guarded
    from sweepgate.core.output.paths import with_repository_paths

    def checked() -> Outcome:
        if call.format not in console.FORMATS:
            unknown, call.format = call.format, "text"
            raise CannotCheck(f"`--format {unknown}` is unknown.", fix=f"Use {', '.join(console.FORMATS)}.")
        return work()

    def shown() -> Outcome:
        only_a_failure = outcome.exit_code and not outcome.blocks
        console.show(outcome, call.format, sys.stderr if only_a_failure else sys.stdout)
        return Outcome()

    console.use_utf8()
    outcome = guarded(checked)
    if call.subjects:
        outcome = with_repository_paths(outcome, call.subjects)
    call.close()
    failure = guarded(shown)
    console.show(failure, "text", sys.stderr)
    return int(outcome.status or failure.status)
