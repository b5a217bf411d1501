"""The code of a path's scripts that can have an effect. If it is equal in two versions, they run the same."""

import hashlib
import json
import re
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from sweepgate.execution.path import ExecutionPath
from sweepgate.execution.shell.pruning import Routes, dead_spans, routes_of
from sweepgate.execution.shell.script import Script, bash_rejects
from sweepgate.execution.shell.syntax import Unreadable, walk
from sweepgate.execution.shell.tokens import Edit, Token, header, token_texts, tokens
from sweepgate.execution.shell.values import is_known

_USED_NAME = re.compile(r"\b[A-Za-z_]\w*\b(?!\+?=)", re.ASCII)
_CONC_LIST = re.compile(r"\$\{?CONC_LIST\b")
# A machine or an image often exports these already, so a plain assignment reaches every program.
_OFTEN_EXPORTED = re.compile(
    r"\w*PATH|HOME|IFS|LANG|TZ|TMPDIR|PYTHON\w*|(?:LD|LC|BASH|CUDA|NVIDIA|NCCL|UCX|HIP|HSA|ROCR|OMP|HF|SLURM)_\w*"
)


class Code(NamedTuple):
    digest: str
    text: str
    uses_conc_list: bool  # in any other way than to loop over it


class LiveCode:
    def __init__(self, path: ExecutionPath) -> None:
        self._path, self._trace = path, path.trace

    def digest(self, name: str) -> str:
        return self._code(name).digest

    def tokens(self, name: str) -> list[Token]:
        return tokens(self._trace.scripts[name], self._dead_spans(name))

    @property
    def uses_conc_list(self) -> bool:
        """Whether the job may size its server, or anything else, by all of its concurrencies."""
        scripts = [name for name, script in self._trace.scripts.items() if "CONC_LIST" in script.text]
        return any(script_fault(self._trace.scripts[n]) or self._code(n).uses_conc_list for n in scripts)

    def _code(self, name: str) -> Code:
        return _code(self._trace.scripts[name], self._dead_spans(name))

    def _dead_spans(self, name: str) -> tuple[Edit, ...]:
        return dead_spans(self._trace.scripts[name], self._routes, self._unread)

    @cached_property
    def _routes(self) -> Routes:
        return routes_of(self._trace)

    @cached_property
    def _unread(self) -> frozenset[str]:
        """Variables that only dead code reads. One that is read nowhere is meant for a program."""
        trace, scripts = self._trace, self._trace.scripts.values()
        if self._path.focus or trace.unresolved or not all(map(is_known, trace.reads)):
            return frozenset()
        return _unread(
            self._routes, tuple(scripts), self._routes.assigned - trace.reads - self._path.variables
        )


@lru_cache(maxsize=32)
def _unread(routes: Routes, scripts: tuple[Script, ...], names: frozenset[str]) -> frozenset[str]:
    names = frozenset(name for name in names if not _OFTEN_EXPORTED.fullmatch(name))
    users = [script for script in scripts if any(name in script.text for name in names)]
    if any(map(script_fault, users)):
        return frozenset()
    names &= {name for script in users for name in _used_names(script)}
    live = [_code(script, dead_spans(script, routes, names)).text for script in users] if names else []
    return frozenset(name for name in names if not any(name in text for text in live))


@lru_cache(maxsize=512)
def script_fault(script: Script) -> str | None:
    """Why the script cannot be read. Nothing is then known to be a comment, or to be dead."""
    try:
        list(walk(script.body))
        written_code(script)
    except Unreadable as fault:
        return f"at line {script.line(fault.offset)}, {fault}"
    except RecursionError:
        return "the script nests too deeply"
    return None


def written_code(script: Script) -> Code:
    return _code(script, ())


@lru_cache(maxsize=512)
def _code(script: Script, dead: tuple[Edit, ...]) -> Code:
    texts = token_texts(script, dead)
    # Bash reads code that it does not run, so an error there still stops it.
    text = json.dumps([header(script), texts, bash_rejects(script)])
    uses_conc_list = "CONC_LIST" in text and any(
        _CONC_LIST.search(token) and (before, token.strip("${}")) != ("in", "CONC_LIST")
        for before, token in pairwise(["", *texts])
    )
    return Code(hashlib.sha256(text.encode()).hexdigest(), "\n".join(texts), uses_conc_list)


@lru_cache(maxsize=512)
def _used_names(script: Script) -> set[str]:
    return set(_USED_NAME.findall(written_code(script).text))
