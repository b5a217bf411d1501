"""How much host memory an agentic arm may use for its KV cache."""

from fractions import Fraction

from sweepgate.plan.configs.config import Arm, gpu_count
from sweepgate.plan.configs.runners import Hardware


def offloading_gpus(arm: Arm, node: Hardware) -> int | None:
    """The GPUs of one node whose share of memory the arm gets; None if it does not fit the node."""
    if not arm.config.data.get("multinode"):
        return gpu_count(arm.data) if gpu_count(arm.data) <= node.gpus else None
    gpus = gpu_count(arm.data["prefill"])
    return min(gpus, node.gpus) if node.gpus % gpus == 0 or gpus % node.gpus == 0 else None


def dram_gb(arm: Arm, node: Hardware | None, most_mib: int) -> int:
    """0 without offloading, and for older configs, which do not say."""
    utilization = arm.item.get("dram-utilization")
    if arm.data.get("kv-offloading") != "dram" or node is None or utilization is None:
        return 0
    share = Fraction(str(utilization)) * Fraction(offloading_gpus(arm, node) or 0, node.gpus)
    return int(min(node.dram_mib, most_mib) * 2**20 * share / 10**9)
