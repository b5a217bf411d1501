"""Rules between the fields of a well-shaped config, and between it and its runner."""

from collections.abc import Iterator

from sweepgate.plan.configs.config import Arm, Config, gpu_count
from sweepgate.plan.configs.offloading import offloading_gpus
from sweepgate.plan.configs.runners import Runners
from sweepgate.plan.configs.schema import AGENTIC, ROLES
from sweepgate.plan.configs.shapes import Fault

_TRANSFER = "kv-p2p-transfer"


def constraint_faults(config: Config, runners: Runners) -> Iterator[Fault]:
    """Key paths start below the config's key."""
    yield from _scenario_faults(config)
    yield from _component_faults(config)
    for arm in config.arms:
        faults = [*_worker_faults(arm), *_node_faults(arm, runners)]
        if arm.scenario == AGENTIC:
            faults += _offloading_faults(arm, runners)
        yield from (fault._replace(keys=(*arm.keys, *fault.keys)) for fault in faults)


def _scenario_faults(config: Config) -> Iterator[Fault]:
    scenarios = config.data.get("scenarios") or {}
    if not scenarios:
        yield Fault(("scenarios",), "There is no scenario.", "Add `fixed-seq-len` or `agentic-coding`.")
    for name in (name for name, items in scenarios.items() if items is None):
        yield Fault(("scenarios", name), f"`{name}` is empty.", "Give it an item, or remove the line.")
    if scenarios.get(AGENTIC) and not config.data["runner"].startswith("cluster:"):
        message = f"An agentic config must run on a `cluster:` label, not on `{config.data['runner']}`."
        yield Fault(("runner",), message, "Name the cluster, so that every point runs on the same hardware.")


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
    multinode = arm.config.data.get("multinode")
    for keys, worker in [((role,), arm.data[role]) for role in ROLES] if multinode else [((), arm.data)]:
        if worker["tp"] % (dcp := worker.get("dcp-size") or 1):
            message = f"`dcp-size` {dcp} does not divide `tp` {worker['tp']}."
            yield Fault((*keys, "dcp-size"), message, "Choose a divisor of `tp`.")
    if multinode and len({arm.data[role].get("hardware") is None for role in ROLES}) > 1:
        yield Fault((), "Only one worker names its `hardware`.", "Give it on both workers or on neither.")


def _node_faults(arm: Arm, runners: Runners) -> Iterator[Fault]:
    label = arm.config.data["runner"]
    if arm.config.data.get("multinode") or gpu_count(arm.data) == 1:
        return
    if (node_gpus := runners.node_gpus(label)) and gpu_count(arm.data) > node_gpus:
        message = f"The arm takes {gpu_count(arm.data)} GPUs, but a `{label}` node has {node_gpus}."
        yield Fault(("tp",), message, "Lower `tp`, `pp` or `pcp-size`, or go multi-node.")


def _offloading_faults(arm: Arm, runners: Runners) -> Iterator[Fault]:
    offloads, label = arm.data.get("kv-offloading") == "dram", arm.config.data["runner"]
    if offloads != bool(arm.data.get("kv-offload-backend")):
        message = "`kv-offload-backend` must be given exactly when `kv-offloading` is `dram`."
        yield Fault((), message, "Add the backend." if offloads else "Remove it, or offload to `dram`.")
    if not offloads:
        return
    if arm.item.get("dram-utilization") is None:
        yield Fault((), "Offloading needs `dram-utilization`.", "Set it beside `search-space`.")
    if (node := runners.hardware(label)) is None:
        yield Fault(
            (), f"Offloading needs the memory of `{label}`.", f"Add it to `hardware` in {runners.path}."
        )
    elif arm.config.data.get("multinode") and offloading_gpus(arm, node) is None:
        message = (
            f"A prefill worker of {gpu_count(arm.data['prefill'])} GPUs does not tile nodes of {node.gpus}."
        )
        yield Fault(("prefill",), message, "Size it to divide a node, or to fill whole nodes.")
