"""What the shell steps of a job's template do to the job: which launcher they start, and with what variables.

The steps are searched as text and not evaluated, so whatever looks like an assignment is taken for one.
"""

import re
from collections.abc import Iterator, Mapping
from math import prod

from sweepgate.core.revision import Revision
from sweepgate.execution.python_files import run_as_modules
from sweepgate.execution.recipes import files_named_in
from sweepgate.execution.shell.values import HOLE, INHERITED, NUMBER, UNSET, Value, one
from sweepgate.execution.source_text import code_text, files_called, is_shell, without_comments

EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.DOTALL)
_ASSIGNMENT = re.compile(r"""\b([A-Za-z_]\w*)=("[^"\n]*"(?!\S)|\$\(\([^()\n]*\)\)"?(?!\S)|\S*)""", re.ASCII)
_OTHERWISE_SET = re.compile(
    r"\b(\w+)(?:\+=|:=|<<)|\b(?:unset|read|mapfile|readarray|let|export -n)[ \t]+([^;&|<\n]*)"
    r"|\b(?:for|printf -v)[ \t]+(\w+)|(?<!\$)\(\(([^\n]*?)\)\)"
)
_REFERENCE = re.compile(r"\$\{[^{}]*\}|\$\w+")
_PRODUCT = re.compile(r"\$\(\((\w+(?:\*\w+)*)\)\)")
_COMMAND = r"(?m)(?:^|[;&|({]|\b(?:then|do|else)\b)[ \t]*"
_SOURCED = re.compile(_COMMAND + r"(?:source|\.)[ \t]+([^;&|\n]*)")
_EVAL = re.compile(_COMMAND + r"""(?:eval\b|export[ \t]+"?(?:\$\(|`))""")
_TO_LATER_STEPS = re.compile(r"""(?m)^(.*)(?:>|tee -a)[ \t]*"?\$\{?GITHUB_ENV\b""")
_WRITES_ITS_WORDS = re.compile(r"""\b(?:echo|printf)[ \t]+["']?(?:\w+(?:=|<<)|EOF)|\bcat <<""")
_GROUP = re.compile(r"(?m)^\{\s([^\0]*?)[;\n] *\}(?= *>>.*GITHUB_ENV)")
_COMPUTED_EXPORT = re.compile(_COMMAND + rf"""(?:export|declare -x)(?: --)?[ \t]+"?[${HOLE}]""")
_OTHER_ENVIRONMENT = re.compile(r"\b(?:sudo|su|ssh|docker|podman|env[ \t]+-)[^\n]*runners/launch_")
_UNNAMED = "a step sets variables whose names cannot be worked out"
_LAUNCHER = re.compile(
    r"""(\S*)runners/launch_\$\{RUNNER_NAME%%_\*\}\.sh"?(?=[ \t]*(?:$|[;&|#>\]]|2>))""", re.M
)
_COMPUTED_SCRIPT = re.compile(
    rf"(?:\}}|\$\w+|[*{HOLE}])[\w.-]*\.sh\b|\blaunch_\S*\.sh\b|\bbash[ \t]+\"?\$\w+\"?(?!\S)"
)


class TemplateSteps:
    """`runs` is the shell code of each step. `moves` says whether one has a working directory of its own."""

    def __init__(self, revision: Revision, runs: list[str], *, moves: bool) -> None:
        self._revision, self._moves = revision, moves
        steps = [without_comments(EXPRESSION.sub(HOLE, run)).replace("\\\n", " ") for run in runs]
        starting = [index for index, step in enumerate(steps, 1) if _LAUNCHER.search(step)]
        self.starts_launcher = bool(starting)
        self._code = "\n".join(steps)
        before = "\n".join(steps[: max(starting, default=None)])  # later steps cannot change its variables
        self.doubts = list(self._launch_doubts())
        pairs = zip(runs, steps[: max(starting, default=None)], strict=False)
        # The names of a row's additional settings are known.
        if any(
            _COMPUTED_EXPORT.search(step) and not re.search("(?i)additional.settings", run)
            for run, step in pairs
        ):
            self.doubts.append(_UNNAMED)
        launching = "\n".join(runs[index - 1] for index in starting)
        self._always_set = set(re.findall(r"(?m)^export (\w+)=", launching))
        self._assigned: list[tuple[str, str]] = _ASSIGNMENT.findall(before)
        self._unknown = set(self._set_unseen(before, set()))

    def applied_to(self, environment: Mapping[str, Value]) -> dict[str, Value]:
        """The values of the `env` blocks, and any that a step may put in their place."""
        found = dict(environment)
        for name in self._unknown:
            found[name] = found.get(name, INHERITED) | INHERITED
        for name, written in self._assigned:
            otherwise = frozenset[str]() if name in self._always_set else INHERITED
            found[name] = found.get(name, otherwise) | self._value(name, written.strip('"'), found)
        return found

    def _value(self, name: str, text: str, found: Mapping[str, Value]) -> Value:
        def known(other: str) -> str | None:
            """What runs first is not known, so no value is taken from a variable that is assigned."""
            values = found.get(other, INHERITED)
            is_assigned = any(other == each for each, _ in self._assigned)
            return None if is_assigned or len(values) > 1 or UNSET in values else min(values)

        if text in (f"${name}", f"${{{name}}}"):
            return found.get(name, INHERITED)
        if product := _PRODUCT.fullmatch(text.replace(" ", "")):
            factors = [each if each.isdigit() else known(each) or "" for each in product[1].split("*")]
            is_plain = all(re.fullmatch("[1-9][0-9]{0,8}", factor) for factor in factors)
            return one(str(prod(map(int, factors))) if is_plain else NUMBER)
        if not re.fullmatch(rf"[\w./:,@+{HOLE}-]*", _REFERENCE.sub("", text)):
            return one(HOLE)
        if text.startswith(f"${{{name}}}") and name in found:  # it adds to its own value
            return frozenset(each.replace(UNSET, "") + HOLE for each in found[name])
        return one(_REFERENCE.sub(lambda reference: known(reference[0].strip("${}")) or HOLE, text))

    def _set_unseen(self, code: str, seen: set[str]) -> Iterator[str]:
        """The variables to which the code, or a file that it takes them from, may give any value."""
        for found in _OTHERWISE_SET.findall(code):
            yield from re.findall(r"(?<![$\w{])\w+", " ".join(found))
        if not seen and _EVAL.search(code):
            self.doubts.append(_UNNAMED)
        lines = _TO_LATER_STEPS.findall(_GROUP.sub("echo EOF", code))
        lines += (line for group in _GROUP.findall(code) for line in re.split("[;\n]", group))
        fed = (line for line in lines if not _WRITES_ITS_WORDS.search(line))
        named = files_named_in(self._revision, code)
        writers = (path for path in named if "GITHUB_ENV" in code_text(self._revision, path))
        for text in (*_SOURCED.findall(code), *fed, *writers):
            names = re.findall(r"[\w.-]+\.\w+", text)
            namesakes = [path for name in names for path in files_called(self._revision, name)]
            paths = files_named_in(self._revision, text) or namesakes
            if not (seen or names or "/bin/" in text):
                self.doubts.append(_UNNAMED)
            for path in set(paths) - seen:
                seen.add(path)
                inner = code_text(self._revision, path)
                if is_shell(path):
                    yield from (name for name, _ in _ASSIGNMENT.findall(inner))
                    yield from self._set_unseen(inner, seen)
                else:
                    yield from re.findall(r"\w+", inner)

    def _launch_doubts(self) -> Iterator[str]:
        code, revision = self._code, self._revision
        folders = {folder.strip('"') for folder in _LAUNCHER.findall(code)} - {"", "./"}
        is_elsewhere = self._moves or folders or re.search(_COMMAND + r"(?:cd|pushd)\b", code)
        if (
            _COMPUTED_SCRIPT.search(_LAUNCHER.sub("", code))
            or _OTHER_ENVIRONMENT.search(code)
            or any("launch" in path for path in run_as_modules(revision, code))
            or (is_elsewhere and any("/runners/launch_" in path for path in revision.entries))
        ):
            yield "the template may start the job otherwise than by a plain `bash runners/launch_<node>.sh`"
        elif code and not self.starts_launcher and not re.search(r"\bsweep\b.*--row\b", code):
            yield "the template is not seen to start `runners/launch_<node>.sh`"


def with_holes(written: str) -> Value:
    """What is left of a value of `env` whose expressions cannot be worked out."""
    text = EXPRESSION.sub(HOLE, written)
    return INHERITED if text.strip() == HOLE else one(text)
