"""Follows a multi-node job from its launcher, through `sbatch` and `docker run`, to its servers."""

import re
from functools import lru_cache

from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.launch import Launcher
from sweepgate.execution.recipes import AGGREGATED, DECODE, PREFILL
from sweepgate.execution.runs import EVAL, SET_BY_MACHINE, THROUGHPUT, JobRun, functions_that_matter
from sweepgate.execution.servers import CONNECTORS, Server, script_servers
from sweepgate.execution.shell.focus import Focus
from sweepgate.execution.shell.run import Evaluator, exported
from sweepgate.execution.shell.values import UNSET, one
from sweepgate.execution.source_text import code_text
from sweepgate.plan.environment import job_environment
from sweepgate.plan.rows import Row, workers

_OPTIONAL = re.compile(r"\$\{(\w+):?[-=+]|\b([A-Za-z_]\w*)=")
_KV_ROLE = re.compile(r"kv_role\W+(\w+)")
_ROLES = {("kv_producer",): PREFILL, ("kv_consumer",): DECODE}


def run_on_nodes(
    revision: Revision, launcher: Launcher, scripts: list[str], row: Row, *, as_eval: bool
) -> JobRun:
    """As on one node, a variable that the scripts set or give a default is not set by the machine."""
    job = job_environment(row, launcher.node) | (EVAL if as_eval else THROUGHPUT)
    optional = {name for script in scripts for name in _optional(code_text(revision, script))}
    variables = frozenset((dict.fromkeys(optional, UNSET) | job).items())
    return _evaluate(revision, (launcher.path, *scripts), variables)


def server_roles(row: Row) -> tuple[str, str]:
    """The roles of the servers that a row reports as its prefill and its decode workers."""
    return PREFILL if workers(row)[1].num_workers else AGGREGATED, DECODE


@lru_cache(maxsize=128)
def _optional(code: str) -> set[str]:
    names = {name for pair in _OPTIONAL.findall(code) for name in pair}
    return {name for name in names if name and not SET_BY_MACHINE.match(name)}


@lru_cache(maxsize=256)
def _evaluate(revision: Revision, scripts: tuple[str, ...], job: frozenset[tuple[str, str]]) -> JobRun:
    """The first script is the launcher."""
    library = load_settings(revision)[ExecutionSettings].library
    matters = functions_that_matter(frozenset())
    focus = Focus(
        lambda _: True, library, matters, as_written=True, to_nodes=True, starts=scripts.__contains__
    )
    evaluator = Evaluator(revision, harmless=["*"], focus=focus)
    evaluator.start(scripts[0], exported({name: one(value) for name, value in job}))
    evaluator.run()
    trace = evaluator.trace
    servers = [] if trace.cut_short else script_servers(revision, trace.calls)
    # A command in a string is seen twice: as the string, and as what the shell then makes of it.
    strings = {server.words for server in servers if any(word.only == "-c" for word in server.words[:4])}
    opened = {server.at for server in servers if server.words not in strings}
    servers = [server for server in servers if server.words not in strings or server.at not in opened]
    servers = list(map(_with_role, servers))
    if dict(job).get("DISAGG") == "true":  # one command for both roles has the flags of neither for certain
        servers = [each._replace(complete=False) if each.role == AGGREGATED else each for each in servers]
    return JobRun(servers, [])


def _with_role(server: Server) -> Server:
    """An engine without a flag for its role tells it to its connector."""
    if server.role != AGGREGATED or not (connector := server.arguments.get(CONNECTORS)):
        return server
    stated = {tuple(_KV_ROLE.findall(text)[:1]) for text in connector.values}
    return server._replace(role=_ROLES.get(stated.pop(), AGGREGATED)) if len(stated) == 1 else server
