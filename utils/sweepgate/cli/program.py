"""The task namespace, and the `sweepgate` command that offers it outside this repository."""

import re
import sys
from functools import partialmethod
from importlib import import_module
from itertools import pairwise

from invoke import Collection, Config, ParseError, Program, Task

from sweepgate import __version__
from sweepgate.cli import commands
from sweepgate.core.errors import ExitCode
from sweepgate.core.output.console import drop_stdout

_PASSWORD = re.compile(r"(?!-).*(?:password=|://[^/]*:.*@)", re.IGNORECASE)


def _collect() -> Collection:
    import pkgutil

    tasks = Collection()
    for found in pkgutil.iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        groups = [value for value in vars(module).values() if isinstance(value, Collection)]
        grouped = {id(task) for group in groups for task in group.tasks.values()}
        for group in groups:
            tasks.add_collection(group)
        for value in vars(module).values():
            if isinstance(value, Task) and id(value) not in grouped:
                tasks.add_task(value)
    return tasks


namespace = _collect()


class _ConfigWithoutFiles(Config):
    """The settings that a user keeps for invoke are not ours, and their home may be unreadable."""

    __init__ = partialmethod(Config.__init__, lazy=True)


def refuse_stray_password(words: list[str]) -> None:
    """invoke repeats a word that it cannot place, such as a part of an address that the shell has split."""
    for before, word in pairwise(words):
        if _PASSWORD.match(word) and not before.startswith("--"):
            print("error: A database's address goes after `--db`, in quotes.", file=sys.stderr)
            raise SystemExit(ExitCode.COULD_NOT_CHECK)


def main(argv: list[str] | None = None) -> None:
    try:
        try:
            _run(sys.argv[1:] if argv is None else argv)
        finally:
            sys.stdout.flush()  # invoke's help is still in the buffer
    except BrokenPipeError:
        drop_stdout()


def _run(words: list[str]) -> None:
    refuse_stray_password(words)
    program = Program(
        namespace=_narrowed(words),
        version=__version__,
        name="sweepgate",
        binary="sweepgate",
        config_class=_ConfigWithoutFiles,
    )
    try:
        program.run(["sweepgate", *words])
    except SystemExit as stop:
        # invoke exits 1 for wrong usage, which here would mean "problems found".
        if isinstance(stop.__context__, ParseError):
            raise SystemExit(ExitCode.COULD_NOT_CHECK) from None
        raise


def _narrowed(words: list[str]) -> Collection:
    """invoke copies the flags of every task as it parses, so it is given only the task that is called."""
    named = [word for word in words if word.partition(".")[0] in (*namespace.tasks, *namespace.collections)]
    if len(named) == 1 and words[0] in namespace.tasks:
        return Collection(namespace.tasks[words[0]])
    return namespace
