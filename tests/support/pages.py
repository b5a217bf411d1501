"""Follows a page of the manual: types its commands, and holds what they print against what the page shows.

A `sh` block has only commands. In a `console` block they follow `$ `, each with lines of its output.
"""

import re
import shlex
import subprocess
from dataclasses import dataclass

from tests.support import PROJECT
from tests.support.running import Result

_TASK = re.compile(r"(?:\w+=\S+ )*(?:invoke|sweepgate|\./dev) (?!nox|python|--)([^|>&]*)")
# What differs from one run to the next: SHAs, dates, ids and measured figures.
_VARYING = re.compile(r"\b[0-9a-f]{9,}\b|\d{4}-\d\d-\d\d|\b\d{4,}\b|\b\d+\.\d+\b")


@dataclass
class Command:
    line: str
    shown: list[str]

    @property
    def task_arguments(self):
        """The words after `sweepgate`, or None for another program."""
        call = _TASK.match(self.line)
        return call and shlex.split(call[1], comments=True)

    def run(self, repo, env=None):
        if not (call := _TASK.match(self.line)):
            return _bash(self.line, repo)
        words = _bash(f"printf '%s\\0' {call[1]}", repo).out.split("\0")[:-1]
        return repo.run(*words, env=env)


class Page:
    def __init__(self, name):
        self.text = (PROJECT / name).read_text("utf-8")

    def section(self, heading):
        """The text under the one `##` heading that starts so."""
        [found] = [part for part in self.text.split("\n## ")[1:] if part.startswith(heading)]
        return found

    def blocks(self, language, heading=None):
        text = self.section(heading) if heading else self.text
        return re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.DOTALL | re.MULTILINE)

    def commands(self, heading=None):
        commands = []
        for block in self.blocks("sh|console", heading):
            is_console = block.startswith("$ ")
            for line in block.replace("\\\n", " ").splitlines():
                if line.startswith("$ ") or not is_console:
                    commands.append(Command(line.removeprefix("$ "), []))
                else:
                    commands[-1].shown.append(line)
        return commands

    def follow(self, repo, *headings, env=None, code=0):
        """Run the commands of these sections. Each must exit with `code` and print what the page shows."""
        results = []
        for command in [command for heading in headings for command in self.commands(heading)]:
            results.append(command.run(repo, env))
            assert results[-1].code == code, f"$ {command.line}\n{results[-1].text}"
            assert_shows(command.shown, results[-1].out)
        assert results, f"no command under {headings}"
        return results


def assert_shows(shown, printed):
    """The shown lines are among the printed ones, in their order."""
    remaining = iter(map(_steady, printed.splitlines()))
    for line in shown:
        if line not in ("", "..."):
            assert _steady(line) in remaining, f"The page shows\n{line}\nbut the output is\n{printed}"


def _steady(line):
    return re.sub("--+", "--", _VARYING.sub("#", line)).split()


def _bash(line, repo):
    done = subprocess.run(["bash", "-c", line], cwd=repo.path, capture_output=True, encoding="utf-8")
    return Result(done.returncode, done.stdout, done.stderr)
