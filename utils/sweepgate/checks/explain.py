"""Shows what the points of one config run, with the place of everything that is shown."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from sweepgate.checks.jobs.faults import ArmFault, grouped, judge_arm
from sweepgate.checks.jobs.verdict import JUDGES
from sweepgate.core.cores import map_on_two_cores
from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Location, note
from sweepgate.core.grouping import group_by
from sweepgate.core.output import Block, Outcome, Table, Verbatim
from sweepgate.core.revision import Revision, require_tree
from sweepgate.core.wording import count, did_you_mean, listing
from sweepgate.execution.digest import point_inputs
from sweepgate.execution.facts import ServerFacts
from sweepgate.execution.job import ResolvedJob, arm_job
from sweepgate.execution.pools import job_nodes, recipe_pools
from sweepgate.execution.recipes import AGGREGATED, Recipe, RecipeFile
from sweepgate.execution.resources import job_gpus
from sweepgate.execution.servers import SPECULATIVE, Server, field_text
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.check import has_sound_shape, require_sound
from sweepgate.plan.configs.config import Arm
from sweepgate.plan.engine_flags import Fact
from sweepgate.plan.expand import Expander
from sweepgate.plan.query import Query, planned_jobs
from sweepgate.plan.rows import Job, gpus, is_eval, measured_concurrencies, workload

_OPENS_A_LINE = re.compile(r"[\[{]*(?:--|-[a-z]{2})")  # a flag, other than the `-m` of Python and its like
_FEW_ARMS = 3
_LEGEND = "`…` is not known before the job runs, `{a | b}` is one of several, and `[a]` may be absent."


class ExplainedJob(NamedTuple):
    job: Job
    resolved: ResolvedJob
    concs: list[int]
    servers: list[Server]

    @property
    def recipes(self) -> list[Recipe]:
        return self.resolved.recipes_of(self.job.row, as_eval=is_eval(self.job.row))


class ExplainedArm(NamedTuple):
    blocks: list[Block]
    is_resolved: bool
    faults: dict[str, list[ArmFault]]  # by rule
    points: list[list[dict[str, Any]]]  # of each job


def explain_config(revision: Revision, key: str, conc: int | None, *, as_data: bool) -> Outcome:
    """Only `as_data` lists each point's files, which takes a far longer evaluation."""
    selected = _selected(revision, key, conc)
    groups = list(group_by(selected, lambda job: job.arm.keys).values())
    arms = map_on_two_cores(lambda jobs: _explained_arm(revision, jobs, conc, as_data=as_data), groups)
    blocks = [block for arm in arms for block in arm.blocks]
    if not all(arm.is_resolved for arm in arms):
        blocks.append(_LEGEND)
    faults = (fault for rule in JUDGES for arm in arms for fault in arm.faults[rule])
    findings = [finding.as_severity(note) for finding in grouped(faults)]
    by_job = {
        id(job): points
        for jobs, arm in zip(groups, arms, strict=True)
        for job, points in zip(jobs, arm.points, strict=True)
    }
    points = [point for job in selected for point in by_job[id(job)]]
    points = map_on_two_cores(partial(_with_digest, revision), points, at_once=len(groups) > _FEW_ARMS)
    return Outcome(findings, blocks, {"points": points})


def _explained_arm(revision: Revision, jobs: list[Job], conc: int | None, *, as_data: bool) -> ExplainedArm:
    resolved = arm_job(revision, jobs[0].arm)
    # Each job of a multi-node script takes long to follow.
    followed = jobs[:1] if resolved.multinode and not (resolved.uses_recipe or as_data) else jobs
    explained = [_explained(revision, job, conc) for job in followed]
    concs = {each for job in jobs for each in measured_concurrencies(job.row) if conc in (None, each)}
    verdicts = {rule: judge_arm(revision, jobs[0].arm, judge) for rule, judge in JUDGES.items()}
    return ExplainedArm(
        list(_arm_blocks(explained, sorted(concs))),
        all(server.is_resolved for job in explained for server in job.servers),
        {
            rule: [item for item in verdict if isinstance(item, ArmFault)]
            for rule, verdict in verdicts.items()
        },
        [[_point(job, each) for each in job.concs] for job in explained] if as_data else [[] for _ in jobs],
    )


def _selected(revision: Revision, key: str, conc: int | None) -> list[Job]:
    require_tree(revision)
    catalog = load_configs(revision)
    if key not in catalog:
        fix = did_you_mean(key, catalog.keys, "Run `matrix` to list the configs.")
        raise CannotCheck(f"There is no config `{key}` in {revision.name}.", fix=fix)
    if not has_sound_shape(catalog[key], catalog):
        require_sound(catalog, [key])
    jobs = [job for job in planned_jobs(Query(patterns=[key]), Expander.at(revision)) if job.key == key]
    if not jobs:
        raise CannotCheck(f"`{key}` has no text benchmark, and video jobs cannot be shown.")
    concs = sorted({each for job in jobs for each in measured_concurrencies(job.row)})
    if conc is not None and conc not in concs:
        raise CannotCheck(f"`{key}` has no point at concurrency {conc}.", fix=f"It has {listing(concs, 40)}.")
    return [job for job in jobs if conc is None or conc in measured_concurrencies(job.row)]


def _explained(revision: Revision, job: Job, conc: int | None) -> ExplainedJob:
    resolved = arm_job(revision, job.arm)
    runs = resolved.serving_runs(job.row, as_eval=is_eval(job.row))
    servers = {(server.role, *_lines(server)): server for run in runs for server in run.servers}
    concs = [each for each in measured_concurrencies(job.row) if conc in (None, each)]
    return ExplainedJob(job, resolved, concs, list(servers.values()))


def _arm_blocks(jobs: list[ExplainedJob], concs: list[int]) -> Iterator[Block]:
    first, arm = jobs[0], jobs[0].job.arm
    title = f"{workload(first.job.row)}, {first.job.points[0].setup}, concurrency {listing(concs, 40)}"
    yield Table(["part", "what", "where"], list(_start_rows(first, arm)), title)
    shown, *variants = _by_launcher(first)
    for server in shown:
        facts = _facts(first.resolved.facts(server))
        rows = [[name, _fact_text(fact), _place(fact, server)] for name, fact in facts.items()]
        yield Table(["fact", "value", "where"], rows, f"{_name(server)} ({_purpose(first)})")
        yield Verbatim(_listing(server))
    others = [
        (
            f"{_purpose(first)}, by another route",
            [each for each in shown if each.role == servers[0].role],
            servers,
        )
        for servers in variants
    ]
    others += [(_purpose(job), shown, _by_launcher(job)[0]) for job in jobs[1:]]
    differing = dict.fromkeys((name, _differences(*sides)) for name, *sides in others)
    if changes := [[name, text] for name, text in differing if text]:
        yield Table(["job", "arguments that differ"], changes, "The other jobs of this arm")
    if set(concs).difference(*(job.concs for job in jobs)):
        yield "Add `--conc` to see another job of this arm."
    if not first.servers and any(not file.path for file in first.resolved.recipe_files):
        yield "To see this arm's servers, name a clone of the recipe's repository in SWEEPGATE_CLONES."
    elif not first.servers:
        yield "No command that starts vLLM, SGLang, TensorRT-LLM or ATOM can be read for this arm."


def _by_launcher(job: ExplainedJob) -> list[list[Server]]:
    """One server for each role or place that starts one, and then its forms on other routes."""
    first: dict[object, Server] = {}
    variants = [
        [server]
        for server in job.servers
        if first.setdefault(server.at if server.role == AGGREGATED else server.role, server) is not server
    ]
    return [list(first.values()), *variants]


def _place(fact: Fact[Any] | None, server: Server) -> str:
    if fact is None:
        return ""
    return f"line {fact.at.line}" if fact.at.path == server.at.path else str(fact.at)


def _start_rows(explained: ExplainedJob, arm: Arm) -> Iterator[list[object]]:
    job, resolved = explained.job, explained.resolved
    yield ["arm", job.key, str(arm.at())]
    yield ["image", job.row["image"], str(arm.config.at("image"))]
    for start in resolved.starts:
        outcome = f", which fails at line {start.failure.line}" if start.failure else ""
        yield ["launcher", start.launcher.path + outcome, str(arm.config.at("runner"))]
        for script in start.scripts:
            yield ["script", script, str(start.place_of(script) or "")]
        for found in start.trace.missing:
            yield ["script", f"{found.name}, which does not exist", str(found.at)]
    for file in resolved.recipe_files:
        name = file.path or _outside(resolved, file)
        place = str(arm.setting_at(file.setting))
        yield [
            "eval recipe" if "eval" in file.setting.lower() else "recipe",
            _with_selector(name, file.selector),
            place,
        ]
    for pool in (pool for recipe in explained.recipes for pool in recipe_pools(recipe)):
        if pool.workers and pool.gpus_each:
            size = f"{pool.workers.value}, with {count(pool.gpus_each.value, 'GPU')} each"
            yield [f"{pool.role} workers", size, f"line {pool.workers.at.line} of the recipe"]
    taken, nodes = _gpus(explained), job_nodes(explained.recipes, job.row)
    reported = "" if taken == gpus(job.row) else f", though the row reports {gpus(job.row)}"
    unread = "" if resolved.gpus(job.row) else " (by the row; the job's own count cannot be read)"
    yield ["GPUs", f"{taken}{reported}{unread}", ""]
    yield ["nodes", nodes or "unknown", ""]


def _outside(resolved: ResolvedJob, file: RecipeFile) -> str:
    clone = resolved.clone_with(file)
    return clone.shown(file.name) if clone else f"{file.name}, which is not in this repository"


def _gpus(explained: ExplainedJob) -> int:
    return explained.resolved.gpus(explained.job.row) or job_gpus(explained.resolved.revision, explained.job)


def _with_selector(name: str, selector: str | None) -> str:
    return f"{name}:{selector}" if selector else name


def _name(server: Server) -> str:
    role = "" if server.role == AGGREGATED else server.role
    return " ".join(filter(None, ("The", server.engine, role, "server")))


def _purpose(job: ExplainedJob) -> str:
    return f"{'eval' if is_eval(job.job.row) else 'benchmark'} at {listing(job.concs)}"


def _facts(facts: ServerFacts) -> dict[str, Fact[Any] | None]:
    always = {
        "gpus": facts.gpus,
        "tp": facts.tp,
        "pp": facts.pp,
        "dp": facts.dp,
        "ep": facts.ep,
        "dp_attention": facts.dp_attention,
        "speculation": facts.speculation,
        "kv_offload": facts.offload,
    }
    transfer = facts.transfer if facts.server.role != AGGREGATED else None
    stated = {"model": facts.model, "quantization": facts.quantization, "max_length": facts.length}
    return {**always, **{name: fact for name, fact in {**stated, "kv_transfer": transfer}.items() if fact}}


def _fact_text(fact: Fact[Any] | None) -> str:
    if fact is None:
        return "unknown"
    return str(fact.value).lower() if isinstance(fact.value, bool) else str(fact.value or "none")


def _lines(server: Server) -> list[tuple[str, Location]]:
    """A command, one flag to a line, and then the options that come from a YAML file."""
    lines: list[tuple[str, Location]] = []
    for word in server.words:
        text = field_text(word)
        if lines and not _OPENS_A_LINE.match(text):
            lines[-1] = (f"{lines[-1][0]} {text}", lines[-1][1])
        else:
            lines.append((f"  {text}" if lines else text, word.at or server.at))
    on_command = {word.at for word in server.words}
    for name, option in server.arguments.items():
        repeats = name.startswith(f"{SPECULATIVE}.") and SPECULATIVE in server.arguments
        if option.at not in on_command and not repeats:
            lines.append((f"{name}: {option.text}", option.at))
    return lines


def _listing(server: Server) -> str:
    """The file is named once for the lines that follow it."""
    shown, path = [], None
    for text, at in _lines(server):
        if at.path != path:
            shown.append(f"{(path := at.path)}:")
        shown.append(f"{at.line or '':>5}  {text}")
    return "\n".join(shown)


def _differences(first: list[Server], other: list[Server]) -> str:
    before, after = ([text.strip() for each in side for text, _ in _lines(each)] for side in (first, other))
    added = [line for line in dict.fromkeys(after) if line not in before]
    names = {_flag_of(line) for line in added}
    dropped = [f"no {_flag_of(line)}" for line in dict.fromkeys(before) if line not in after]
    return "; ".join([*added, *(text for text in dropped if text.removeprefix("no ") not in names)])


def _flag_of(line: str) -> str:
    return line.replace("=", " ").partition(" ")[0].removesuffix(":")


def _point(explained: ExplainedJob, conc: int) -> dict[str, object]:
    job, resolved = explained.job, explained.resolved
    recipes = explained.recipes
    return {
        "key": job.key,
        "conc": conc,
        "eval": is_eval(job.row),
        "row": job.row,
        "gpus": _gpus(explained),
        "nodes": job_nodes(explained.recipes, job.row),
        "launchers": resolved.launchers,
        "script": next(iter(resolved.scripts), None),
        "recipe": recipes[0].path if recipes else None,
        "servers": [_server(resolved.facts(server)) for server in explained.servers],
    }


def _with_digest(revision: Revision, point: dict[str, Any]) -> dict[str, Any]:
    inputs = point_inputs(revision, point["row"], point["conc"])
    return point | {"files": inputs.files, "digest": inputs.digest}


def _server(facts: ServerFacts) -> dict[str, object]:
    server = facts.server
    return {
        "role": server.role,
        "engine": server.engine or None,
        **server.at._asdict(),
        "command": [field_text(word) for word in server.words] or None,
        "arguments": {name: option.text for name, option in server.arguments.items()},
        "complete": server.complete,
        "resolved": server.is_resolved,
        "facts": {
            name: fact and {"value": fact.value, **fact.at._asdict()} for name, fact in _facts(facts).items()
        },
    }
