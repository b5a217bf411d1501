"""The lanes of a sweep. CI names its jobs after them, and a sign-off looks for those names."""

from sweepgate.plan.matrix.rows import Row, is_agentic, is_eval, is_multinode


def lane(row: Row) -> str:
    traits = {"multi-node": is_multinode(row), "agentic": is_agentic(row), "eval": is_eval(row)}
    return " ".join(name for name, holds in traits.items() if holds) or "single-node"
