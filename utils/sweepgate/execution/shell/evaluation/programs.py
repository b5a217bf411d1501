"""External programs: which scripts they start, and how much of the environment reaches those."""

import re
from functools import lru_cache, partial

from sweepgate.execution.shell.evaluation import functions, named_files
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.evaluation.named_files import locate
from sweepgate.execution.shell.evaluation.python_output import python_output
from sweepgate.execution.shell.state import OUTPUT, OUTSIDE, ShellState, Variable, Variables, blurred
from sweepgate.execution.shell.trace import Doubt, TracedCall
from sweepgate.execution.shell.values import (
    ANY_FIELDS,
    EITHER,
    FOREIGN,
    ROOT,
    UNKNOWN,
    UNSET,
    Field,
    Fields,
    Value,
    any_of,
    is_known,
    one,
)

_PASS_ALL = frozenset(
    "exec env nohup setsid timeout time nice ionice stdbuf taskset numactl flock srun sbatch salloc".split()  # noqa: SIM905
)
_CONTAINERS = frozenset({"docker", "podman", "nerdctl"})
_WRAPPERS = _PASS_ALL | _CONTAINERS
_PASS_SOME = frozenset(
    "sudo su ssh runuser enroot apptainer singularity mpirun xargs -i -u --unset".split()  # noqa: SIM905
)
_MOVES = re.compile(r"--container-(?:workdir|image)|--chdir|-[CD]$")
_SETTING = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL | re.ASCII)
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


class EnvironmentRoute:
    """A variable is trusted only where every program before the word is known to hand it on."""

    def __init__(self, state: ShellState, words: Fields, *, seals: bool) -> None:
        """With `seals`, the image is taken to set none of the host's variables."""
        self._state, self._words = state, words
        self._seals = seals

    @property
    def is_wrapped(self) -> bool:
        return not _WRAPPERS.isdisjoint(_names(self._words[0].values))

    def at(self, index: int) -> ShellState:
        variables = self._state.exports()
        host: Variables | None = None  # set once a container is being described
        if index and not self._opens_with_wrapper():
            variables = blurred(variables)
        for place, word in enumerate(self._words[:index]):
            names, before = _names(word.values), self._words[place - 1].values if place else frozenset()
            if host is None and names & _PASS_SOME:
                variables = blurred(variables)
            if host is None and names & _CONTAINERS:
                host, variables = variables, blurred(variables)
                if self._seals and not any(text.startswith("--env-file") for text in any_of(self._words)):
                    variables |= dict.fromkeys(host.keys() - {"PWD"}, Variable(one(UNSET)))
            elif host is not None:
                _container_option(word, bool(before & {"-e", "--env"}), host, variables)
            else:
                variables = _wrapper_option(word, "--export" in before, variables)
        return ShellState(variables, {})

    def _opens_with_wrapper(self) -> bool:
        for word in self._words:
            if not _names(word.values) <= _WRAPPERS | _PASS_SOME:
                return False
            if word.sure:
                return True
        return False


@lru_cache(maxsize=4096)
def _names(value: Value) -> set[str]:
    return {text.rpartition("/")[2] for text in value}


def _container_option(word: Field, follows_flag: bool, host: Variables, variables: Variables) -> None:
    given = word.values if follows_flag else {t[6:] for t in word.values if t.startswith("--env=")}
    if word.only in host and follows_flag and word.only:
        variables[word.only] = host[word.only]
    elif given:
        _set(frozenset(given), word.sure and len(given) == len(word.values), variables)


def _wrapper_option(word: Field, follows_export: bool, variables: Variables) -> Variables:
    for text in word.values:
        if follows_export or text.startswith("--export="):
            items = text.removeprefix("--export=").split(",")
            variables = variables if "ALL" in items else blurred(variables)
            for item in items:
                # Slurm lets the caller's own value win over one that is listed beside ALL.
                _set(frozenset({item}), False, variables)
        elif _MOVES.match(text):
            variables["PWD"] = Variable(variables.get("PWD", OUTSIDE).values | {FOREIGN}, exported=True)
    _set(word.values, word.sure, variables)
    return variables


def _set(settings: Value, sure: bool, variables: Variables) -> None:
    found = [match for text in settings if (match := _SETTING.fullmatch(text))]
    for name in {match[1] for match in found}:
        values = frozenset(match[2] for match in found if match[1] == name)
        new = Variable(values, exported=True)
        certain = sure and len(values) == len(settings)
        variables[name] = new if certain else new.join(variables.get(name, OUTSIDE))


def run_program(shell: Shell, call: TracedCall, state: ShellState) -> int:
    fed_by = shell.trace.calls[-1] if shell.trace.calls else None
    shell.record(call, state)
    name = call.name if len(call.words[0].values) == 1 else ""
    if name in _WRITE:
        _note_copy(shell, call, state)
    if name in ("rm", "mv"):
        for text in any_of(call.words[1:]):
            shell.trace.removed.update(shell.find(text, state))
    if len(call.words) == 3 and call.texts == ["git", "rev-parse", "--show-toplevel"]:
        shell.print(state, frozenset({ROOT + "\n", FOREIGN}))
        return EITHER
    if OUTPUT in state.variables:
        shell.print(state, python_output(shell, call, state))
    if name in _ONLY_READ:
        named_files.note(shell, _values(call.words[1:], call.stdin), call, state)
    elif name not in _IGNORE_CONTENTS:
        _follow(shell, call, state, fed_by)
    return EITHER


def _follow(shell: Shell, call: TracedCall, state: ShellState, fed_by: TracedCall | None) -> None:
    """Read along the words for a shell or a script, as `srun`, `docker run` and the like are given one."""
    route = EnvironmentRoute(state, call.words, seals=bool(shell.focus and shell.focus.to_nodes))
    for index, word in enumerate(call.words):
        if index and _is_bare(word.values) and "-m" not in call.words[index - 1].values:  # as most words are
            named_files.note_written(shell, word.values, state)
            functions.call_blindly(shell, word.values, state)
        elif _is_shell(word.values) and (index == 0 or call.words[index - 1].only != "--entrypoint"):
            _run_shell(shell, call, call.words[index + 1 :], route.at(index), fed_by)
            if word.sure:
                return
        elif scripts := _scripts(shell, word, state):
            for path in scripts:
                named_files.start_script(shell, path, call.words[index + 1 :], route.at(index).snapshot())
        elif index == 0 or (route.is_wrapped and min(word.values).endswith(".sh")):
            if all(text.endswith(".sh") for text in word.values):
                locate(shell, word.values, call, state)
            named_files.note(shell, [word.values], call, state)
        else:
            _note_argument(shell, call, index, state)
    named_files.note(shell, _values((), call.stdin), call, state, as_code=True)


def _note_argument(shell: Shell, call: TracedCall, index: int, state: ShellState) -> None:
    value = call.words[index].values
    named_files.note_written(shell, value, state)
    if "-m" in (previous := call.words[index - 1]).values and previous.only:  # a Python module
        modules = [text.replace(".", "/") for text in value if is_known(text)]
        named_files.note(
            shell, [one(f"{path}{end}") for path in modules for end in (".py", "/__main__.py")], call, state
        )
    named_files.note(shell, [value], call, state, as_code=" " in "".join(value))


def _run_shell(
    shell: Shell, call: TracedCall, words: Fields, child: ShellState, fed_by: TracedCall | None
) -> None:
    takes_code = False
    while words and (option := words[0].only or "").startswith(("-", "+")):
        takes_code |= bool(_TAKES_CODE.fullmatch(option))
        words = () if option == "-s" else words[2 if _TAKES_VALUE.fullmatch(option) else 1 :]
    if not words and call.stdin is None:
        downloaded = fed_by and fed_by.name in ("curl", "wget")
        doubts = shell.trace.external if downloaded else shell.trace.unresolved
        doubts[Doubt(call.at, f"runs code that is {'downloaded' if downloaded else 'piped in'}")] = None
    elif takes_code or not words:
        code = words[0].values if words else call.stdin or UNKNOWN
        run = partial(named_files.evaluate, shell, code, call)
        with shell.using(program=min(words[1].values) if len(words) > 1 else FOREIGN):
            named_files.start(
                shell, (code, call.at), run, words[2:] if words else ANY_FIELDS, child.snapshot()
            )
    else:
        last = next((index for index, word in enumerate(words) if word.sure), len(words) - 1)
        names = any_of(words[: last + 1])
        for path in locate(shell, names, call, child)[0]:
            arguments = words[1:] if last == 0 else ANY_FIELDS
            named_files.start_script(shell, path, arguments, child.snapshot())


@lru_cache(maxsize=8192)
def _is_bare(value: Value) -> bool:
    """Whether it can be neither a shell nor the name of one of the repository's files."""
    return not (_is_shell(value) or any("/" in text or "." in text for text in value))


@lru_cache(maxsize=4096)
def _is_shell(value: Value) -> bool:
    return any(text.rpartition("/")[2] in _SHELLS and not text.startswith("-") for text in value)


def _scripts(shell: Shell, word: Field, state: ShellState) -> list[str]:
    if not (names := _file_names(word.values)):
        return []
    paths = {path for name in names for path in shell.find(name, state)}
    return sorted(filter(shell.files.is_script, paths))


@lru_cache(maxsize=4096)
def _file_names(value: Value) -> list[str]:
    return [text for text in value if ("/" in text or "." in text) and not re.search(r"[=:\s]", text)]


def _note_copy(shell: Shell, call: TracedCall, state: ShellState) -> None:
    operands = [word.values for word in call.words[1:] if word.sure and not min(word.values).startswith("-")]
    for value in operands[-1:]:
        named_files.note_written(shell, value, state)
    for source in (text for value in operands[:-1] for text in value):
        for path in shell.find(source, state):
            shell.trace.copies.update((path, target) for target in operands[-1])


def _values(words: Fields, stdin: Value | None) -> list[Value]:
    return [word.values for word in words] + ([stdin] if stdin else [])
