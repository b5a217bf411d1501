"""The task namespace, and the `sweepgate` command that offers it outside this repository."""

import sys
from importlib import import_module

from invoke import Collection, ParseError, Program, Task

from sweepgate import __version__
from sweepgate.cli import commands
from sweepgate.core.errors import ExitCode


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


def main(argv: list[str] | None = None) -> None:
    words = sys.argv[1:] if argv is None else argv
    program = Program(namespace=_narrowed(words), version=__version__, name="sweepgate", binary="sweepgate")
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
