"""How a row's job starts: its launchers, their environment, and the script that its name suggests."""

import re
from typing import NamedTuple

from sweepgate.core.revision import Revision
from sweepgate.core.settings.sections import gpu_family
from sweepgate.execution.shell.files import Files
from sweepgate.execution.shell.values import FOREIGN, HOLE, INHERITED, UNSET, Value, one, union
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.environment import additional_settings, job_environment, launcher_path
from sweepgate.plan.rows import Row, is_agentic, is_multinode

Environment = dict[str, Value]
EVAL_SWITCHES = ("RUN_EVAL", "EVAL_ONLY")
_EITHER = frozenset({"true", "false"})
# A label, the kind of sweep or the machine decides these; any row may also be run as an eval.
_OPEN: Environment = {
    **dict.fromkeys(EVAL_SWITCHES, _EITHER),
    **dict.fromkeys(("REQUIRE_POWER", "AIPERF_EXPERIMENTAL_FAST"), frozenset({"0", "1"})),
    **dict.fromkeys(("EVAL_LIMIT", "SWEBENCH_GEN_MODE", "RECIPE_FINGERPRINT", "SALLOC_EXCLUDE"), INHERITED),
    **dict.fromkeys(("EVAL_CONC", "POWER_PRODUCER_SHA", "PYTHONPYCACHEPREFIX", "HF_HUB_CACHE"), INHERITED),
    # Constants of the workflow, which is not read for them.
    **dict.fromkeys(("RANDOM_RANGE_RATIO", "AIPERF_FAILED_REQUEST_THRESHOLD"), one(FOREIGN)),
    "SWEBENCH_USE_MODAL": _EITHER,
    **dict.fromkeys(("RESULT_DIR", "ROUTER_METADATA", "KV_OFFLOAD_BACKEND_METADATA"), one(FOREIGN)),
}
# <model prefix>_<precision>_<gpu>[_<framework>][_mtp].sh
BENCHMARK_SCRIPT = re.compile(
    r"(?P<prefix>[^_/]+)_(?P<precision>[a-z]*[0-9]+[a-z]*)_(?P<gpu>[^_/]+)[^/]*\.sh"
)


class Launcher(NamedTuple):
    path: str
    node: str  # the part of the machine's name that all its nodes share
    guessed: bool = False  # the label is not in the runners file, and is taken for the start of a node's name


def launchers(revision: Revision, label: str) -> list[Launcher]:
    nodes = load_configs(revision).runners.nodes(label)
    names = {re.sub("_.*", f"_{HOLE}", node) for node in nodes}
    if not nodes:
        paths = _guessed(revision, label.removeprefix("cluster:"))
        return [Launcher(path, f"{path.partition('_')[2][:-3]}_{HOLE}", guessed=True) for path in paths]
    return [Launcher(launcher_path(name), name) for name in sorted(names)]


def _guessed(revision: Revision, name: str) -> list[str]:
    """The launcher of that name; else those whose names start with it, or with its first word."""
    if revision.exists(exact := launcher_path(name)):
        return [exact]
    for start in (name, name.partition("-")[0]):
        if found := [path for path in revision.entries if path.startswith(f"runners/launch_{start}-")]:
            return found
    return [exact]


def open_environment(
    revision: Revision, rows: list[Row], node: str, *, as_planned: bool = False
) -> Environment:
    """One environment that covers the job of each row. What varies from run to run is left open."""
    jobs = [job_environment(row, node) for row in rows]
    environment = {name: _values(jobs, name) for name in {name for job in jobs for name in job}}
    stated = {name: environment[name] for row in rows for name in additional_settings(row)}
    left_open = _OPEN | {"RESULT_FILENAME": one(f"{HOLE}_conc{HOLE}")}
    if as_planned:
        left_open |= {name: environment[name] for name in EVAL_SWITCHES}
    if "CONC_LIST" in environment:  # a sweep may be trimmed, and an eval may merge rows
        left_open["CONC_LIST"] = union(environment["CONC_LIST"], one(HOLE))
    else:
        left_open["IS_MULTINODE"] = frozenset({UNSET})
    if "benchmarks/single_node/fixed_seq_len" not in revision.once(Files).folders:
        # Fixed-sequence scripts once had no folder of their own.
        left_open["SCENARIO_SUBDIR"] = frozenset(
            text.replace("fixed_seq_len/", "") for text in environment["SCENARIO_SUBDIR"]
        )
    return environment | {name: value | stated.get(name, value) for name, value in left_open.items()}


def with_template(environment: Environment, by_template: Environment) -> Environment:
    """A job that a workflow's template starts gets the template's values, which need not be ours."""
    widened = {
        name: union(value, by_template[name]) for name, value in environment.items() if name in by_template
    }
    if all("_conc" in text for text in by_template.get("RESULT_FILENAME", ())):
        widened.pop("RESULT_FILENAME", None)  # ours is open enough to cover them
    return environment | widened


def unlike_ours(row: Row, by_template: Environment) -> Environment:
    """Where a template starts the launcher: what it leaves unset, and the settings that its shell alters.

    It pastes additional settings after `export`, so they are split, unquoted and expanded.
    """
    settings = additional_settings(row)
    unset = job_environment(row, "").keys() - {*by_template, *settings, "RUNNER_NAME"}
    altered = {name: text for name, text in settings.items() if re.search(r"""[\s"'\\$`;~]""", text)}
    names = [*altered, *re.findall(r"\s(\w+)=", " ".join(altered.values()))]
    return dict.fromkeys(unset, one(UNSET)) | dict.fromkeys(names, one(HOLE))


def _values(jobs: list[dict[str, str]], name: str) -> Value:
    given = frozenset(job[name] for job in jobs if name in job)
    return union(given, frozenset() if all(name in job for job in jobs) else INHERITED)


def conventional_scripts(revision: Revision, row: Row, node: str) -> list[str]:
    """Both the name with the framework and the one without, as it is not known which is preferred."""
    gpus = {gpu_family(node), gpu_family(row["runner"])}
    stems = [f"{row['model-prefix']}_{row['precision']}_{gpu}" for gpu in sorted(gpus)]
    ending = "_mtp.sh" if row.get("spec-decoding") == "mtp" else ".sh"
    if is_multinode(row):
        folder = "benchmarks/multi_node/agentic/" if is_agentic(row) else "benchmarks/multi_node/"
        paths = [f"{folder}{stem}_{row['framework']}{end}" for stem in stems for end in (".sh", "-disagg.sh")]
    else:
        folders = ["agentic/"] if is_agentic(row) else ["fixed_seq_len/", ""]
        names = [stem + engine + ending for stem in stems for engine in (f"_{row['framework']}", "")]
        paths = [f"benchmarks/single_node/{folder}{name}" for folder in folders for name in names]
    return list(filter(revision.exists, paths))
