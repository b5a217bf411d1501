"""The environment that reaches a program at the end of a line of wrappers."""

import re

from sweepgate.execution.shell.state import OUTSIDE, State, Variable, Variables, blurred
from sweepgate.execution.shell.values import FOREIGN, Field, Fields, Value

_PASS_ALL = frozenset(
    "exec env nohup setsid timeout time nice ionice stdbuf taskset numactl flock srun sbatch salloc".split()  # noqa: SIM905
)
_CONTAINERS = frozenset({"docker", "podman", "nerdctl"})
_PASS_SOME = frozenset(
    "sudo su ssh runuser enroot apptainer singularity mpirun xargs -i -u --unset".split()  # noqa: SIM905
)
_MOVES = re.compile(r"--container-(?:workdir|image)|--chdir|-[CD]$")
_SETTING = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL | re.ASCII)


class Route:
    """A variable is trusted only where every program before the word is known to hand it on."""

    def __init__(self, state: State, words: Fields) -> None:
        self._state, self._words = state, words

    @property
    def is_wrapped(self) -> bool:
        return bool(_names(self._words[0]) & (_PASS_ALL | _CONTAINERS))

    def at(self, index: int) -> State:
        variables = self._state.exports()
        host: Variables | None = None  # set once a container is being described
        if index and not self._opens_with_wrapper():
            variables = blurred(variables)
        for place, word in enumerate(self._words[:index]):
            names, before = _names(word), self._words[place - 1].values if place else frozenset()
            if host is None and names & _PASS_SOME:
                variables = blurred(variables)
            if host is None and names & _CONTAINERS:
                host, variables = variables, blurred(variables)
            elif host is not None:
                _container_option(word, bool(before & {"-e", "--env"}), host, variables)
            else:
                variables = _wrapper_option(word, "--export" in before, variables)
        return State(variables, {})

    def _opens_with_wrapper(self) -> bool:
        for word in self._words:
            if not _names(word) <= _PASS_ALL | _CONTAINERS | _PASS_SOME:
                return False
            if word.sure:
                return True
        return False


def _names(word: Field) -> set[str]:
    return {text.rpartition("/")[2] for text in word.values}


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
