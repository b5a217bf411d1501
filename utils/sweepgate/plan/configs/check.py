"""Everything that is wrong with a config: its shape, and the rules between its fields and with its runner."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, error, errors_in, warning
from sweepgate.core.wording import did_you_mean
from sweepgate.plan.configs.catalog import Catalog
from sweepgate.plan.configs.config import Arm, Config, gpu_count
from sweepgate.plan.configs.references import reference_findings
from sweepgate.plan.configs.runners import CLUSTER, Runners, dram_share, offloading_gpus, offloads_decode
from sweepgate.plan.configs.schema import (
    AGENTIC,
    COMPARABLE,
    EVAL_RECIPE,
    RECIPE,
    RECIPE_FOLDER,
    VIDEO,
    WORKER_GPUS,
    Fault,
    shape_faults,
)
from sweepgate.plan.configs.spelling import spelling_findings

_TRANSFER = "kv-p2p-transfer"


def _constraint_faults(config: Config, runners: Runners) -> Iterator[Fault]:
    """Key paths start below the config's key."""
    yield from _scenario_faults(config)
    yield from _component_faults(config)
    for arm in config.all_arms:
        faults = [*_recipe_faults(arm), *_node_faults(arm, runners)]
        if arm.scenario != VIDEO:
            faults += (*_worker_faults(arm), *_role_faults(arm))
        if arm.scenario == AGENTIC:
            faults += _offloading_faults(arm, runners)
        yield from (fault._replace(keys=(*arm.keys, *fault.keys)) for fault in faults)
        if arm.item.get("require-power") and (arm.item.get("isl"), arm.item.get("osl")) != (8192, 1024):
            message = "`require-power` is only for isl 8192 with osl 1024."
            yield Fault((*arm.keys[:-2], "require-power"), message, "Remove it.")


def _scenario_faults(config: Config) -> Iterator[Fault]:
    scenarios = config.data.get("scenarios") or {}
    if not scenarios:
        yield Fault(("scenarios",), "There is no scenario.", "Add `fixed-seq-len` or `agentic-coding`.")
    for name in (name for name, items in scenarios.items() if items is None):
        yield Fault(("scenarios", name), f"`{name}` is empty.", "Give it an item, or remove the line.")
    if scenarios.get(VIDEO) and config.data.get("multinode"):
        yield Fault(("multinode",), "A video config runs on a single node.", "Set `multinode: false`.")
    if (scenarios.get(AGENTIC) or scenarios.get(VIDEO)) and not config.data["runner"].startswith(CLUSTER):
        kind = "An agentic" if scenarios.get(AGENTIC) else "A video"
        message = f"{kind} config must run on a `cluster:` label, not on `{config.data['runner']}`."
        yield Fault(("runner",), message, "Name the cluster, so that every point runs on the same hardware.")
    for index, item in enumerate(scenarios.get(AGENTIC) or ()):
        if item.get("duration") and item.get(COMPARABLE) is not False:
            fix = f"Remove `duration`, or add `{COMPARABLE}: false`."
            yield Fault(("scenarios", AGENTIC, index, "duration"), "AgentX fixes a replay's `duration`.", fix)


def _component_faults(config: Config) -> Iterator[Fault]:
    data = config.data
    for name in ("disagg", _TRANSFER):
        if data.get(name) and not data.get("multinode"):
            yield Fault((name,), f"`{name}` needs `multinode: true`.", f"Remove `{name}`, or go multi-node.")
    for name in ("router", _TRANSFER):
        for arm in config.arms:
            if data.get(name) and arm.data.get(name):
                yield Fault(
                    (*arm.keys, name), f"`{name}` is on both the config and an arm.", "Keep one of them."
                )
    lacking = [arm for arm in config.arms if not (data.get(_TRANSFER) or arm.data.get(_TRANSFER))]
    if data.get("disagg") and data.get("multinode") and lacking:
        keys = ("disagg",) if len(lacking) == len(config.arms) else lacking[0].keys
        yield Fault(keys, f"`disagg: true` needs `{_TRANSFER}`.", "Set it on the config or on every arm.")


def _worker_faults(arm: Arm) -> Iterator[Fault]:
    written = {arm.role_keys(role): worker for role, worker in arm.roles.items()} or {(): arm.data}
    for keys, worker in written.items():
        if worker["tp"] % (dcp := worker.get("dcp-size") or 1):
            message = f"`dcp-size` {dcp} does not divide `tp` {worker['tp']}."
            yield Fault((*keys, "dcp-size"), message, "Choose a divisor of `tp`.")
        if (stated := worker.get(WORKER_GPUS)) and stated != gpu_count(worker):
            message = f"`{WORKER_GPUS}` is {stated}, but `tp` and the other sizes take {gpu_count(worker)}."
            yield Fault(
                (*keys, WORKER_GPUS), message, "Correct one of them: throughput is published per GPU."
            )
        sizes = (worker.get(name) or 1 for name in ("tp", "ep", "pp", "dcp-size", "pcp-size"))
        if (worker.get("dwdp-size") or 1) > 1 and (max(sizes) > 1 or worker.get("dp-attn")):
            message = "`dwdp-size` above 1 goes with no other kind of parallelism."
            yield Fault((*keys, "dwdp-size"), message, "Set the other sizes to 1, and `dp-attn` to false.")
    if len({worker.get("hardware") is None for worker in arm.roles.values()}) > 1:
        yield Fault((), "Only one worker names its `hardware`.", "Give it on both workers or on neither.")


def _role_faults(arm: Arm) -> Iterator[Fault]:
    config = arm.config.data
    if "worker" in arm.data and config.get("disagg"):
        fix = "Give `prefill` and `decode` in place of `worker` and `num-nodes`, or drop `disagg`."
        yield Fault(("worker",), "A disaggregated arm has no single `worker`.", fix)
    elif "prefill" in arm.data and config.get(RECIPE_FOLDER) and not config.get("disagg"):
        fix = "Give `worker` and `num-nodes` in their place, or set `disagg: true`."
        yield Fault(("prefill",), "Only a disaggregated arm has `prefill` and `decode`.", fix)
    if "worker" in arm.data and not (arm.data.get("num-nodes") or arm.data["worker"].get(WORKER_GPUS)):
        yield Fault((), "The arm lacks `num-nodes`.", f"Add it, or give the worker `{WORKER_GPUS}`.")
    if arm.roles and arm.data.get("cpu-power") and not arm.data.get("power"):
        yield Fault(("cpu-power",), "`cpu-power` needs `power: true`.", "Set it, or remove `cpu-power`.")


def _recipe_faults(arm: Arm) -> Iterator[Fault]:
    if not arm.data.get(RECIPE):
        if arm.config.data.get(RECIPE_FOLDER) or arm.data.get(EVAL_RECIPE):
            yield Fault((), f"The arm lacks `{RECIPE}`.", f"Name its recipe, a file in `{RECIPE_FOLDER}`.")
        return
    for name, field in {"CONFIG_FILE": RECIPE, "EVAL_CONFIG_FILE": EVAL_RECIPE}.items():
        if name in arm.settings:
            message = f"`{name}` cannot stand beside `{RECIPE}`."
            yield Fault(arm.setting_keys(name), message, f"Name the recipe with `{field}` alone.")
    concs = arm.data.get("conc-list") or []
    if len(set(concs)) < len(concs):
        yield Fault(("conc-list",), "`conc-list` repeats a value.", "Keep each concurrency once.")


def _node_faults(arm: Arm, runners: Runners) -> Iterator[Fault]:
    if arm.config.data.get("multinode"):
        return
    label, is_video = arm.config.data["runner"], arm.scenario == VIDEO
    gpus = arm.data["gpus"] if is_video else gpu_count(arm.data)
    if gpus > 1 and (node_gpus := runners.node_gpus(label)) and gpus > node_gpus:
        message = f"The arm takes {gpus} GPUs, but a `{label}` node has {node_gpus}."
        fix = "Lower `gpus`." if is_video else "Lower `tp`, `pp` or `pcp-size`, or go multi-node."
        yield Fault(("gpus" if is_video else "tp",), message, fix)


def _offloading_faults(arm: Arm, runners: Runners) -> Iterator[Fault]:
    offloads, label = arm.data.get("kv-offloading") == "dram", arm.config.data["runner"]
    if offloads != bool(arm.data.get("kv-offload-backend")):
        message = "`kv-offload-backend` must be given exactly when `kv-offloading` is `dram`."
        yield Fault((), message, "Add the backend." if offloads else "Remove it, or offload to `dram`.")
    if not offloads:
        return
    if dram_share(arm) is None:
        yield Fault((), "Offloading needs `dram-utilization`.", "Set it beside `search-space`.")
    if arm.data.get(RECIPE) and any(worker.get("hardware") for worker in arm.roles.values()):
        message = "Offloading takes the memory of the config's own cluster, so no worker may name `hardware`."
        yield Fault((), message, "Remove `hardware`.")
    if (node := runners.hardware(label)) is None or node.dram_mib is None:
        place = "its record under `clusters`" if runners.clusters else "`hardware`"
        yield Fault((), f"Offloading needs the memory of `{label}`.", f"Add it to {place} in {runners.path}.")
        return
    for role in ("prefill", "decode") if offloads_decode(arm) else list(arm.roles)[:1]:
        if offloading_gpus(arm, node, role) is None:
            message = (
                f"A {role} worker of {gpu_count(arm.roles[role])} GPUs does not tile nodes of {node.gpus}."
            )
            yield Fault(arm.role_keys(role), message, "Size it to divide a node, or to fill whole nodes.")


def config_findings(
    config: Config, catalog: Catalog, allowed: Collection[str] | None = None
) -> list[Finding]:
    """Of the revision's own extra fields, only those in `allowed` count, if that is given."""
    extra = tuple(name for name in catalog.extra_fields if allowed is None or name in allowed)
    try:
        faults = _shape_faults(config, catalog, extra)
    except BadFile as fault:
        return fault.findings
    if faults and _only_holds_anchors(config):
        message = f"`{config.key}` only holds anchors, but every top-level key is read as a config."
        return [
            error("config-schema", message, config.at(), fix="Define each anchor where it is first used.")
        ]
    found = [*_text_findings(config), *map(config.finding, faults)]
    if not faults or not shape_faults(config.key, config.block.data, strict=False):
        found += _relation_findings(config, catalog)
    return found


def has_sound_shape(config: Config, catalog: Catalog) -> bool:
    """Whether every field is read as it was meant. The rules between the fields may still be broken."""
    try:
        faults = _shape_faults(config, catalog, catalog.extra_fields)
    except BadFile:
        return False
    return not (faults or errors_in(_text_findings(config)))


def require_sound(
    catalog: Catalog, keys: Iterable[str], allowed: Collection[str] | None = None
) -> list[Finding]:
    """Raise `BadFile` with every error of these configs; return the warnings."""
    configs = [catalog[key] for key in keys]
    places = {config.at() for config in configs}
    found = [fault for fault in catalog.faults if fault in catalog.unreadable or fault.location in places]
    found += runner_findings(catalog)
    found += (finding for config in configs for finding in config_findings(config, catalog, allowed))
    if errors := errors_in(dict.fromkeys(found)):
        raise BadFile.of(errors)
    return found


def runner_findings(catalog: Catalog) -> list[Finding]:
    try:
        return catalog.runners.findings()
    except BadFile as fault:
        return fault.findings


@lru_cache(maxsize=1024)
def _shape_faults(config: Config, catalog: Catalog, extra_fields: tuple[str, ...]) -> list[Fault]:
    # A revision from before the move to `configs/` predates the strict schema as well.
    return shape_faults(
        config.key, config.block.data, strict=not catalog.old_layout, extra_fields=extra_fields
    )


@lru_cache(maxsize=1024)
def _text_findings(config: Config) -> list[Finding]:
    document = config.block.document
    first = config.block.at.line or 1
    last = first + config.block.text.count("\n")
    repeats = (*document.duplicates, *document.repeats)
    found = [repeat for repeat in repeats if first < (repeat.line or 0) <= last]
    if "*" in config.key:
        found.append(config.finding(Fault((config.key,), f"The key `{config.key}` holds `*`.", "Rename it.")))
    return [*found, *spelling_findings(document, config.key)]


def _only_holds_anchors(config: Config) -> bool:
    data = config.block.data
    return "&" in config.block.text and not (isinstance(data, dict) and "scenarios" in data)


def _relation_findings(config: Config, catalog: Catalog) -> list[Finding]:
    try:
        runners = catalog.runners
    except BadFile as fault:
        return fault.findings
    faults = () if catalog.old_layout else _constraint_faults(config, runners)
    found = [
        config.finding(fault._replace(keys=(config.key, *fault.keys))) for fault in dict.fromkeys(faults)
    ]
    found += reference_findings(config, catalog)
    if (label := config.data["runner"]) not in runners.labels:
        message = (
            f"{config.key}: the runner label `{label}` is not in {runners.path}; its jobs may never start."
        )
        fix = did_you_mean(label, runners.labels, f"Add the label to {runners.path}.")
        found.append(warning("unknown-runner", message, config.at("runner"), fix=fix))
    return found
