"""Commands whose output is modelled, because scripts build names and arguments from it."""

import re
from collections.abc import Callable

from sweepgate.execution.shell.evaluation import named_files
from sweepgate.execution.shell.evaluation.arithmetic import integer
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.files import absolute
from sweepgate.execution.shell.state import OUTPUT, ShellState
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import (
    EITHER,
    EMPTY,
    FOREIGN,
    HOLE,
    TRUE,
    UNKNOWN,
    Fields,
    Value,
    concatenate,
    is_known,
    one,
)

_NEWLINE = one("\n")
_DIRECTIVE = re.compile(r"(%[-+ #0-9.*]*.|\\.)", re.DOTALL)
_ESCAPES = {"%%": "%", r"\n": "\n", r"\t": "\t", "\\\\": "\\"}


def joined(words: Fields) -> Value:
    """The words with a blank between each two."""
    pieces: list[Value] = []
    for word in words:
        gap = " " if pieces else ""
        value = frozenset(gap + text for text in word.values)
        pieces.append(value if word.sure else value | ({""} if pieces else {HOLE}))
    return concatenate(pieces) if pieces else EMPTY


def _echo(shell: Shell, call: TracedCall, state: ShellState) -> int:
    if OUTPUT in state.variables:
        _note(shell, call, state)
        has_options = any(re.fullmatch("-[neE]+", text) for word in call.words[1:2] for text in word.values)
        plain = not has_options and all(word.sure or not is_known(min(word.values)) for word in call.words)
        shell.print(state, concatenate([joined(call.words[1:]), _NEWLINE]) if plain else UNKNOWN)
    return TRUE


def _printf(shell: Shell, call: TracedCall, state: ShellState) -> int:
    if len(call.words) > 2 and call.words[1].only == "-v":
        _note(shell, call, state)
        if (name := call.words[2].only or "").isidentifier():
            shell.assign(state, name, _formatted(call.words[3:]), call.at)
        else:
            state.blur()
    elif OUTPUT in state.variables:
        _note(shell, call, state)
        shell.print(state, _formatted(call.words[1:]))
    return TRUE if len(call.words) == 2 or "%d" not in "".join(call.texts[:4]) else EITHER


def _formatted(words: Fields) -> Value:
    if not words or (layout := words[0].only) in (None, "--") or not all(word.sure for word in words):
        return UNKNOWN
    arguments = [word.values for word in words[1:]]
    pieces = []
    for index, piece in enumerate(_DIRECTIVE.split(layout or "")):
        if index % 2 == 0 or piece in _ESCAPES:
            pieces.append(one(_ESCAPES[piece] if index % 2 else piece))
        elif piece[0] == "\\" or "*" in piece or "(" in piece:
            return UNKNOWN
        else:
            value = arguments.pop(0) if arguments else EMPTY
            pieces.append(frozenset(_directive(piece, text) for text in value))
    if arguments:  # printf starts its format again for those that are left
        pieces.append(UNKNOWN)
    return concatenate(pieces)


def _directive(directive: str, text: str) -> str:
    if directive == "%s" or (directive == "%d" and integer(text) is not None):
        return text
    # Only padding: bash rounds in another precision than Python does.
    digits = re.fullmatch(r"%\.([1-9])f", directive)
    number = re.fullmatch(r"(0|[1-9][0-9]{0,8})(?:\.|$)([0-9]*)", text)
    if digits and number and len(number[2].rstrip("0")) <= int(digits[1]):
        return f"{number[1]}.{number[2].rstrip('0').ljust(int(digits[1]), '0')}"
    return HOLE


def _cat(shell: Shell, call: TracedCall, state: ShellState) -> int:
    _note(shell, call, state)
    shell.print(state, call.stdin if call.stdin and len(call.words) == 1 else UNKNOWN)
    return EITHER


def _path_printer(transform: Callable[[str, str], str]) -> Callable[[Shell, TracedCall, ShellState], int]:
    def run(shell: Shell, call: TracedCall, state: ShellState) -> int:
        words = [word for word in call.words[1:] if word.only not in ("--", "-f", "-P", "-L")]
        names = words[0].values if words else EMPTY
        if any(word.sure for word in words[1:]) or any(name.startswith("-") for name in names):
            shell.print(state, UNKNOWN)
        else:
            places = state.get("PWD").values
            shell.print(state, frozenset(transform(name, cwd) + "\n" for name in names for cwd in places))
        return EITHER

    return run


def _dirname(path: str, _: str) -> str:
    folder, slash, name = path.rstrip("/").rpartition("/")
    if not is_known(name):
        return FOREIGN if name == FOREIGN else HOLE
    return folder.rstrip("/") or ("/" if slash or path.startswith("/") else ".")


def _basename(path: str, _: str) -> str:
    name = path.rstrip("/").rpartition("/")[2]
    return name if name and is_known(name) else HOLE


def _mktemp(shell: Shell, call: TracedCall, state: ShellState) -> int:
    shell.print(state, one(f"{FOREIGN}/tmp.{HOLE}\n"))
    return EITHER


def _note(shell: Shell, call: TracedCall, state: ShellState) -> None:
    shell.record(call, state)
    named_files.note(shell, [*(word.values for word in call.words[1:]), call.stdin or EMPTY], call, state)


PRINTERS: dict[str, Callable[[Shell, TracedCall, ShellState], int]] = {
    "echo": _echo,
    "printf": _printf,
    "cat": _cat,
    "mktemp": _mktemp,
    "dirname": _path_printer(_dirname),
    "basename": _path_printer(_basename),
    **dict.fromkeys(("pwd", "realpath", "readlink"), _path_printer(absolute)),
}
