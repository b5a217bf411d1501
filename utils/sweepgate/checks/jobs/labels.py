"""Whether a job's servers are what its row says: engine, parallelism, speculation and the rest."""

import re
from collections.abc import Iterator
from itertools import pairwise
from posixpath import basename
from typing import NamedTuple

from sweepgate.checks.jobs.faults import ArmFault, JudgedArm
from sweepgate.checks.jobs.sizes import has_size_finding, script_gpus, takes_fewer
from sweepgate.checks.review.checks import Passed
from sweepgate.core.findings import Location, error, warning
from sweepgate.core.revision import Revision
from sweepgate.core.scalars import as_positive, as_whole
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import NameSettings, ReviewSettings
from sweepgate.core.wording import count
from sweepgate.execution.facts import ServerFacts
from sweepgate.execution.node_servers import server_roles
from sweepgate.execution.pools import recipe_pools
from sweepgate.execution.recipes import DECODE, Recipe
from sweepgate.execution.runs import DRAFT_SETTING, JobRun
from sweepgate.execution.source_text import code_text
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.engine_flags import Fact, engine_of
from sweepgate.plan.rows import gpus, is_agentic

RULE = "label-mismatch"
_NUMBER_FORMAT = re.compile(r"(fp|bf|int)(\d+)")
_HUB_NAME = re.compile(r"[A-Za-z][\w-]*/[\w.-]+")
_MODEL_FIELD = re.compile(r"(?m)^ +(model|model-prefix): *[\"']?([\w./-]+)")


class Mismatch(NamedTuple):
    field: str
    reported: object
    instead: str  # what the job does, as a clause
    at: Location
    other: Location


def judge_labels(judged: JudgedArm) -> Iterator[ArmFault | Passed]:
    found = [mismatch for run in judged.runs for mismatch in _run_mismatches(judged, run)]
    found += [mismatch for recipe in judged.recipes for mismatch in _recipe_mismatches(judged, recipe)]
    if not any(mismatch.field == "spec-decoding" for mismatch in found):
        found += _draft_setting(judged)
    for field, reported, instead, at, other in found:
        predicate = f"reports `{field}: {str(reported).lower() if isinstance(reported, bool) else reported}`"
        fix = f"Correct `{field}`, or make the job do what it says."
        severity = judged.proof
        if field == "spec-decoding" and reported != "none" and severity is error and _drafts_at_times(judged):
            # Scripts stop drafting under heavy load on purpose, as an operator would.
            where = (
                "on some of its nodes"
                if len(judged.job.started_scripts) > 1
                else "at some of its concurrencies"
            )
            severity, instead = warning, f"{instead} {where}"
        yield judged.fault(severity, RULE, f"{predicate}, but {instead}", at, other, fix=fix)
    if not found and any(server.complete for run in judged.runs for server in _serving(judged, run).servers):
        yield Passed(f"The servers of `{judged.key}` do not contradict its rows.")


def _draft_setting(judged: JudgedArm) -> Iterator[Mismatch]:
    """Where the servers of a multi-node script cannot be read, the arm still tells them what to draft."""
    job, reported = judged.job, judged.row.get("spec-decoding", "none")
    tokens = as_whole(job.settings.get(DRAFT_SETTING))
    if job.uses_recipe or tokens is None or (tokens == 0) == (reported == "none"):
        return
    if any(DRAFT_SETTING in code_text(judged.revision, script) for script in job.scripts):
        at, other = judged.field_at("spec-decoding"), judged.arm.setting_at(DRAFT_SETTING)
        yield Mismatch("spec-decoding", reported, f"it sets `{DRAFT_SETTING}={tokens}`", at, other)


def _drafts_at_times(judged: JudgedArm) -> bool:
    return any(run.speculations for run in judged.runs)


def _run_mismatches(judged: JudgedArm, run: JobRun) -> Iterator[Mismatch]:
    servers = [judged.job.facts(server) for server in _serving(judged, run).servers]
    if not servers:
        return
    if wrong_engine := list(_engine(judged, servers)):
        yield from wrong_engine  # all else follows from that
        return
    by_role: dict[str, list[ServerFacts]] = {}
    for facts in servers:
        by_role.setdefault(facts.server.role if judged.job.multinode else "", []).append(facts)
    for alike in by_role.values():
        yield from _server_mismatches(judged, run, alike)
    yield from _speculation(judged, servers)
    yield from _offloading(judged, servers)
    yield from _transfer(judged, servers)
    yield from _client_lengths(judged, run)


def _server_mismatches(judged: JudgedArm, run: JobRun, servers: list[ServerFacts]) -> list[Mismatch]:
    each = [
        [*_parallelism(judged, run, facts), *_model(judged, facts), *_length(judged, facts)]
        for facts in servers
    ]
    if all(facts.server.certain for facts in servers):
        return [mismatch for found in each for mismatch in found]
    # Only what holds whichever of them starts.
    return [found for found in each[0] if all(found.field in (m.field for m in other) for other in each)]


def _serving(judged: JudgedArm, run: JobRun) -> JobRun:
    """A recipe or a script may keep the settings of a role that it starts no worker for."""
    if judged.job.uses_recipe:
        roles = {pool.role for recipe in judged.recipes for pool in recipe_pools(recipe)}
    elif judged.job.multinode:
        roles = {role for at, role in enumerate(server_roles(judged.row)) if judged.worker(at).num_workers}
    else:
        return run
    return run._replace(servers=[server for server in run.servers if server.role in roles])


def _engine(judged: JudgedArm, servers: list[ServerFacts]) -> Iterator[Mismatch]:
    framework, engines = judged.row["framework"], {facts.server.engine for facts in servers}
    if engine_of(framework) and all(engines) and engine_of(framework) not in engines:
        server = servers[0].server
        instead = f"it runs `{server.at.path}`, which starts {server.engine}"
        yield Mismatch("framework", framework, instead, judged.field_at("framework"), server.at)


def _parallelism(judged: JudgedArm, run: JobRun, facts: ServerFacts) -> Iterator[Mismatch]:
    job, role = judged.job, facts.server.role
    index = 1 if job.multinode and role == DECODE else 0
    worker, its = judged.worker(index), _its(facts)
    if worker.dwdp_size > 1:
        return  # its row gives every other size as 1, whatever the engine calls the ranks

    def mismatch(field: str, reported: object, instead: str, at: Location) -> Mismatch:
        return Mismatch(field, reported, f"{its} {instead}", judged.worker_at(index, field), at)

    size = facts.gpus
    if size and size.value != worker.gpus_each:
        if (job.uses_recipe or job.multinode) and not has_size_finding(judged):
            yield mismatch("tp", worker.tp, f"takes {count(size.value, 'GPU')}", size.at)
        elif not (job.uses_recipe or job.multinode) and takes_fewer(judged, run):
            instead = f"takes {count(size.value, 'GPU')}, and throughput is divided by {gpus(judged.row)}"
            yield mismatch("tp", worker.tp, instead, script_gpus(judged, run)[0].at)
    sized = size is not None and size.value == worker.gpus_each  # else the other sizes differ for that reason
    for field, reported, found in (("pp", worker.pp, facts.pp), ("dcp-size", worker.dcp_size, facts.dcp)):
        if sized and found and found.value != reported:
            yield mismatch(field, reported, f"runs with {found.value}", found.at)
    if (ep := facts.ep) and ep.value != worker.ep and (sized or ep.value == 1):
        instead = (
            f"spreads its experts over {ep.value} GPUs" if ep.value > 1 else "gets no expert parallelism"
        )
        yield mismatch("ep", worker.ep, instead, ep.at)
    attention = facts.dp_attention
    if attention and attention.value != worker.dp_attention and (size is None or size.value > 1):
        instead = "uses data-parallel attention" if attention.value else "gets no data-parallel attention"
        yield mismatch("dp-attn", worker.dp_attention, instead, attention.at)


def _its(facts: ServerFacts) -> str:
    return f"its {facts.server.role} server" if facts.server.role in ("prefill", DECODE) else "its server"


def _speculation(judged: JudgedArm, servers: list[ServerFacts]) -> Iterator[Mismatch]:
    reported, at = judged.row.get("spec-decoding", "none"), judged.field_at("spec-decoding")
    decoding = [facts.speculation for facts in servers if not facts.server.prefills]
    found = [fact for fact in decoding if fact and bool(fact.value) == (reported == "none")]
    if found and len(found) == len(decoding):
        instead = f"its server speculates ({found[0].value})" if found[0].value else "no server speculates"
        yield Mismatch("spec-decoding", reported, instead, at, found[0].at)


def _offloading(judged: JudgedArm, servers: list[ServerFacts]) -> Iterator[Mismatch]:
    """Only agentic rows have the field."""
    if not is_agentic(judged.row):
        return
    reported, at = judged.row["kv-offloading"], judged.field_at("kv-offloading")
    offloading = [(facts, fact) for facts in servers if (fact := facts.offload) and fact.value]
    # The roles of a job on several nodes all start, though it cannot be said which one a node takes.
    others = {facts.server.role for facts in servers if not (facts.offload and facts.offload.value)}
    proved = [fact for facts, fact in offloading if facts.server.certain or facts.server.role not in others]
    if reported == "none" and proved:
        instead = f"`{proved[0].value}` keeps KV cache in host memory"
        yield Mismatch("kv-offloading", reported, instead, at, proved[0].at)
    elif reported != "none" and not offloading and all(facts.offload for facts in servers):
        yield Mismatch("kv-offloading", reported, "no server is told to offload", at, servers[0].server.at)


def _transfer(judged: JudgedArm, servers: list[ServerFacts]) -> Iterator[Mismatch]:
    component = judged.row.get("kv-p2p-transfer")
    reported = str(component.get("name") if isinstance(component, dict) else component or "")

    def differs(facts: ServerFacts) -> bool:
        name = _plain(facts.transfer.value) if facts.transfer else ""
        return _plain(reported) not in name and name not in _plain(reported)

    for facts in (facts for facts in servers if facts.server.role in ("prefill", DECODE)):
        alike = (
            [facts] if facts.server.certain else [o for o in servers if o.server.role == facts.server.role]
        )
        if (fact := facts.transfer) and all(map(differs, alike)):
            instead = f"its servers transfer KV cache with {fact.value}"
            yield Mismatch("kv-p2p-transfer", reported, instead, judged.field_at("kv-p2p-transfer"), fact.at)
            return


def _model(judged: JudgedArm, facts: ServerFacts) -> Iterator[Mismatch]:
    if (model := facts.model) and _is_other_model(judged, model.value, exact=True):
        instead = f"its server loads `{model.value}`"
        yield Mismatch("model", judged.row["model"], instead, judged.field_at("model"), model.at)
    # Weights may mix formats, so only a server that goes below the reported one contradicts it.
    reported, quantization = judged.row["precision"], facts.quantization
    formats = [
        _NUMBER_FORMAT.search(text.lower()) for text in (reported, quantization.value if quantization else "")
    ]
    if quantization and formats[0] and formats[1] and int(formats[1][2]) < int(formats[0][2]):
        instead = f"its server quantizes with `{quantization.value}`"
        yield Mismatch("precision", reported, instead, judged.field_at("precision"), quantization.at)


def _length(judged: JudgedArm, facts: ServerFacts) -> Iterator[Mismatch]:
    if (length := facts.length) and length.value < judged.row.get("isl", 0):
        instead = f"{_its(facts)} takes at most {length.value} tokens"
        yield Mismatch("isl", judged.row["isl"], instead, _length_at(judged, "isl"), length.at)


def _client_lengths(judged: JudgedArm, run: JobRun) -> Iterator[Mismatch]:
    """A script may warm up with other lengths, so one call with the row's is enough."""
    settings = load_settings(judged.revision)[ReviewSettings]
    calls = [call for call in run.commands if call.name in settings.client_calls]
    for field, flags in settings.client_lengths.items():
        given = [value for call in calls for flag, value in pairwise(call.words) if flag.only in flags]
        lengths = [as_positive(value.only) for value in given]
        all_known = bool(given) and len(given) == len(calls) and all(lengths)
        if field in judged.row and all_known and judged.row[field] not in lengths:
            instead, other = f"its client is given {lengths[0]}", given[0].at or calls[0].at
            yield Mismatch(field, judged.row[field], instead, _length_at(judged, field), other)


def _length_at(judged: JudgedArm, field: str) -> Location:
    return judged.arm.config.at(*judged.arm.keys[:-2], field)


def _recipe_mismatches(judged: JudgedArm, recipe: Recipe) -> Iterator[Mismatch]:
    row, names = judged.row, load_settings(judged.revision)[NameSettings]
    for field in ("isl", "osl"):
        value = recipe.get("benchmark", field) or recipe.get("benchmark", "env", field.upper())
        if value and field in row and as_positive(value.data) not in (None, row[field]):
            instead = f"its recipe measures {value.text}"
            yield Mismatch(field, row[field], instead, _length_at(judged, field), value.at)
    if value := recipe.get("model", "precision"):
        formats = [_NUMBER_FORMAT.search(text.lower()) for text in (row["precision"], value.text)]
        if formats[0] and formats[1] and formats[0][0] != formats[1][0]:
            instead = f"its recipe is for {value.text}"
            yield Mismatch("precision", row["precision"], instead, judged.field_at("precision"), value.at)
    hardware = names.hardware_of(row["runner"])
    value = recipe.get("resources", "gpu_type")
    # A label without a digit names no GPU, and a role may have hardware of its own.
    named = re.search(r"\d", hardware) and not any(
        "hardware" in row.get(role, {}) for role in ("prefill", DECODE)
    )
    if value and value.text and named and names.hardware_of(value.text) != hardware:
        yield Mismatch(
            "runner", row["runner"], f"its recipe is for {value.text}", judged.field_at("runner"), value.at
        )
    for weights in _recipe_models(judged, recipe):
        instead = f"its recipe loads `{weights.value}`"
        yield Mismatch("model", row["model"], instead, judged.field_at("model"), weights.at)
        break


def _recipe_models(judged: JudgedArm, recipe: Recipe) -> Iterator[Fact[str]]:
    """The names of other weights than the row's. An alias that a launcher defines may stand for any."""
    if path := recipe.get("model", "path"):
        name = path.text.removeprefix("hf:")
        aliased = any(
            start.mentions(f'"{name}":') or start.mentions(f" {name}:") for start in judged.job.starts
        )
        if not aliased and _is_other_model(judged, name, exact=name != path.text):
            yield Fact(name, path.at)
    if (repo := recipe.get("identity", "model", "repo")) and _is_other_model(judged, repo.text, exact=True):
        yield Fact(repo.text, repo.at)


def _is_other_model(judged: JudgedArm, name: str, *, exact: bool) -> bool:
    """A name on the Hub must be the row's. A folder or alias is wrong if named after another model."""
    if exact and _HUB_NAME.fullmatch(name):
        return name.lower() != str(judged.row["model"]).lower()
    own = {_plain(basename(judged.row["model"])), _plain(judged.row["model-prefix"])}
    written = _plain(basename(name.rstrip("/")))

    def is_named_after(known: set[str]) -> bool:
        return any(written.startswith(word) or word.startswith(written) for word in known)

    if len(written) < 4 or is_named_after(own):
        return False
    models = judged.revision.once(_names_by_model)
    return not is_named_after(models.get(judged.row["model-prefix"], set())) and any(
        map(is_named_after, models.values())
    )


def _names_by_model(revision: Revision) -> dict[str, set[str]]:
    """Each model prefix with the names that its configs give it. Searching the text spares parsing them."""
    catalog, names = load_configs(revision), dict[str, set[str]]()
    for key in catalog.keys:
        fields = dict(_MODEL_FIELD.findall(catalog[key].block.text))
        if len(fields) == 2:
            names.setdefault(fields["model-prefix"], set()).update(
                _plain(basename(n)) for n in fields.values()
            )
    return names


def _plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())
