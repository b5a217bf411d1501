"""Which machines may run a row."""

from collections.abc import Sequence

from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.wording import listing
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.environment import launcher_path


def nodes_for(label: str, named: Sequence[str], tree: Revision, *, assigned: bool) -> list[str]:
    """The named nodes that carry the label, or else its first. An `assigned` node needs no listing."""
    runners = load_configs(tree).runners
    listed, at = runners.nodes(label), Location(runners.path)
    if not listed and not named:
        return _namesake(label, tree, at)
    nodes = [node for node in named if assigned or not listed or node in listed] if named else listed[:1]
    if not nodes:
        # The rows would claim hardware that they were not measured on.
        message = f"No node given with `--node` has the label `{label}`."
        raise CannotCheck(message, at, fix=f"Add it to the label, or use one of: {listing(listed)}.")
    for node in nodes:
        if not tree.exists(launcher_path(node)):
            kinds = [path for path in tree.under("runners") if path.startswith("runners/launch_")]
            fix = f"Write it, or start the node's name like one of these: {listing(kinds) or 'none'}."
            message = f"The node `{node}` needs {launcher_path(node)}, which does not exist."
            raise Refused(message, at, fix=fix, rule="sweep-launcher")
    return nodes


def _namesake(label: str, tree: Revision, at: Location) -> list[str]:
    """GitHub finds runners by their own labels, so a sound config's label may be unlisted."""
    from sweepgate.execution.jobs import launchers

    found = [launcher for launcher in launchers(tree, label) if tree.exists(launcher.path)]
    if len(found) != 1:
        fix = "Add the label with a node such as `local_0`, or name a node with `--node`."
        raise Refused(f"The label `{label}` has no node.", at, fix=fix, rule="unknown-runner")
    return [f"{found[0].node.partition('_')[0]}_0"]
