"""Writes the parts of the manual that come from the code: `nox -s docs` runs it."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from textwrap import indent
from typing import Any

from invoke import Argument, Task

from sweepgate.checks.rules_page import rules_text
from sweepgate.cli.commands.task import SHARED_HELP
from sweepgate.cli.program import namespace
from sweepgate.core.settings import DEFAULTS

MARKER = "<!-- `./dev nox -s docs` writes the rest of this page from the code. Do not edit it. -->\n"


def _commands_text() -> str:
    names = sorted(namespace.task_names, key=lambda name: ("." in name, name))
    index = [f"| [`{name}`](#{name.replace('.', '')}) | {_summary(namespace[name])} |" for name in names]
    lines = ["## Tasks", "", "| Task | What it does |", "| --- | --- |", *index, ""]
    for name in names:
        task = namespace[name]
        flags = [_flag_row(task, flag) for flag in task.get_arguments() if flag.name not in SHARED_HELP]
        lines += [f"### {name}", "", inspect.cleandoc(task.__doc__ or ""), ""]
        if flags:
            lines += ["| Flag | Meaning |", "| --- | --- |", *flags, ""]
    return "\n".join(lines)


def _summary(task: Task[Any]) -> str:
    return _cell((task.__doc__ or "").splitlines()[0])


def _flag_row(task: Task[Any], flag: Argument) -> str:
    value = {bool: "", list: " VALUE ..."}.get(flag.kind, " VALUE")
    return f"| `--{flag.names[0]}{value}` | {_cell(task.help[str(flag.name)])} |"


def _cell(text: str) -> str:
    return text.replace("|", "\\|").replace("<", "&lt;")


def _settings_text() -> str:
    lines = ["## The sections and their defaults", ""]
    for path in sorted(DEFAULTS.glob("*.yaml")):
        defaults = indent(path.read_text("utf-8"), "  ")
        lines += [f"### {path.stem}", "", f"```yaml\n{path.stem}:\n{defaults}```", ""]
    return "\n".join(lines)


GENERATED: dict[str, Callable[[], str]] = {
    "commands.md": _commands_text,
    "rules.md": rules_text,
    "settings.md": _settings_text,
}


def current_page(page: Path) -> str:
    """The page's own opening, then what the code says today."""
    opening = page.read_text("utf-8").partition(MARKER)[0]
    return f"{opening}{MARKER}\n{GENERATED[page.name]()}"


if __name__ == "__main__":
    for file in (Path(sys.argv[1], name) for name in GENERATED):
        file.write_text(current_page(file), "utf-8")
