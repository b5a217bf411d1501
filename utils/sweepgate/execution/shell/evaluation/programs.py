"""External programs: which scripts they start, and how much of the environment reaches those."""

import re
from functools import partial

from sweepgate.execution.shell.evaluation import mentions, processes, sourcing
from sweepgate.execution.shell.evaluation.locating import locate
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.evaluation.routes import Route
from sweepgate.execution.shell.state import State
from sweepgate.execution.shell.trace import Call, Doubt
from sweepgate.execution.shell.values import (
    ANY_FIELDS,
    EITHER,
    FOREIGN,
    ROOT,
    UNKNOWN,
    Field,
    Fields,
    Value,
    any_of,
    is_known,
    one,
)

_SHELLS = frozenset({"bash", "sh", "dash", "zsh", "ksh"})
_IGNORE_CONTENTS = frozenset(
    "ls stat rm rmdir mkdir chmod chown touch sleep kill date du which".split()  # noqa: SIM905
)
_ONLY_READ = frozenset(
    "grep head tail wc cp mv ln rsync install tar diff sed cut tr sort tee jq git".split()  # noqa: SIM905
)
_WRITE = frozenset({"cp", "mv", "ln", "rsync", "install", "touch", "tee", "curl", "wget"})
_TAKES_CODE = re.compile(r"-[a-z]*c[a-z]*")
_TAKES_VALUE = re.compile(r"[-+][a-z]*[oO]")


def run_program(shell: Shell, call: Call, state: State) -> int:
    fed_by = shell.trace.calls[-1].name if shell.trace.calls else ""
    shell.record(call, state)
    name = call.name if call.words[0].only or len(call.words[0].values) == 1 else ""
    if name in _WRITE:
        _note_copy(shell, call, state)
    if name in ("rm", "mv"):
        for text in any_of(call.words[1:]):
            shell.trace.removed.update(shell.find(text, state))
    if call.texts == ["git", "rev-parse", "--show-toplevel"]:
        shell.print(state, frozenset({ROOT + "\n", FOREIGN}))
        return EITHER
    shell.print(state, UNKNOWN)
    if name in _ONLY_READ:
        mentions.note(shell, _values(call.words[1:], call.stdin), call, state)
    elif name not in _IGNORE_CONTENTS and shell.follow:
        _follow(shell, call, state, fed_by)
    return EITHER


def _follow(shell: Shell, call: Call, state: State, fed_by: str) -> None:
    """Read along the words for a shell or a script, as `srun`, `docker run` and the like are given one."""
    route = Route(state, call.words)
    for index, word in enumerate(call.words):
        rest = call.words[index + 1 :]
        if _is_shell(word) and (index == 0 or call.words[index - 1].only != "--entrypoint"):
            _run_shell(shell, call, rest, route.at(index), fed_by)
            if word.sure:
                return
        elif scripts := _scripts(shell, word, state):
            for path in scripts:
                processes.start_script(shell, path, rest, route.at(index).variables)
        elif index == 0 or (route.is_wrapped and min(word.values).endswith(".sh")):
            if all(text.endswith(".sh") for text in word.values):
                locate(shell, word.values, call, state)
            mentions.note(shell, [word.values], call, state)
        else:
            _note_argument(shell, call, index, state)
    mentions.note(shell, _values((), call.stdin), call, state, as_code=True)


def _note_argument(shell: Shell, call: Call, index: int, state: State) -> None:
    value = call.words[index].values
    mentions.note_written(shell, value, state)
    if call.words[index - 1].only == "-m":  # a Python module
        modules = [text.replace(".", "/") for text in value if is_known(text)]
        mentions.note(
            shell, [one(f"{path}{end}") for path in modules for end in (".py", "/__main__.py")], call, state
        )
    mentions.note(shell, [value], call, state, as_code=any(" " in text for text in value))


def _run_shell(shell: Shell, call: Call, words: Fields, child: State, fed_by: str) -> None:
    takes_code = False
    while words and (option := words[0].only or "").startswith(("-", "+")):
        takes_code |= bool(_TAKES_CODE.fullmatch(option))
        words = () if option == "-s" else words[2 if _TAKES_VALUE.fullmatch(option) else 1 :]
    if not words and call.stdin is None:
        downloaded = fed_by in ("curl", "wget")
        doubts = shell.trace.external if downloaded else shell.trace.unresolved
        doubts[Doubt(call.at, f"runs code that is {'downloaded' if downloaded else 'piped in'}")] = None
    elif takes_code or not words:
        code = words[0].values if words else call.stdin or UNKNOWN
        run = partial(sourcing.evaluate, shell, code, call)
        with shell.using(program=min(words[1].values) if len(words) > 1 else FOREIGN):
            processes.start(shell, (code, call.at), run, words[2:] if words else ANY_FIELDS, child.variables)
    else:
        last = next((index for index, word in enumerate(words) if word.sure), len(words) - 1)
        names = any_of(words[: last + 1])
        for path in locate(shell, names, call, child)[0]:
            arguments = words[1:] if last == 0 else ANY_FIELDS
            processes.start_script(shell, path, arguments, child.variables)


def _is_shell(word: Field) -> bool:
    return any(text.rpartition("/")[2] in _SHELLS and not text.startswith("-") for text in word.values)


def _scripts(shell: Shell, word: Field, state: State) -> list[str]:
    names = [text for text in word.values if ("/" in text or "." in text) and not re.search(r"[=:\s]", text)]
    paths = {path for name in names for path in shell.find(name, state)}
    return sorted(path for path in paths if shell.files.is_script(path))


def _note_copy(shell: Shell, call: Call, state: State) -> None:
    operands = [word.values for word in call.words[1:] if word.sure and not min(word.values).startswith("-")]
    for value in operands[-1:]:
        mentions.note_written(shell, value, state)
    for source in (text for value in operands[:-1] for text in value):
        for path in shell.find(source, state):
            shell.trace.copies.update((path, target) for target in operands[-1])


def _values(words: Fields, stdin: Value | None) -> list[Value]:
    return [word.values for word in words] + ([stdin] if stdin else [])
