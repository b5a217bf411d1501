"""The scripts that a row would run by the naming convention, for launchers that are not seen to run any."""

import re

from sweepgate.core.revision import Revision
from sweepgate.plan.matrix.rows import Row, is_agentic, is_multinode

# <model prefix>_<precision>_<gpu>[_<framework>][_mtp].sh
ENTRY_SCRIPT = re.compile(r"(?P<prefix>[^_/]+)_(?P<precision>[a-z]*[0-9]+[a-z]*)_(?P<gpu>[^_/]+)[^/]*\.sh")


def conventional_scripts(revision: Revision, row: Row, node: str) -> list[str]:
    """Both the name with the framework and the one without, as it is not known which is preferred."""
    gpus = {re.split("[-_]", name.removeprefix("cluster:"))[0] for name in (node, row["runner"])}
    stems = [f"{row['model-prefix']}_{row['precision']}_{gpu}" for gpu in sorted(gpus)]
    ending = "_mtp.sh" if row.get("spec-decoding") == "mtp" else ".sh"
    if is_multinode(row):
        folder = "benchmarks/multi_node/" + "agentic/" * is_agentic(row)
        paths = [f"{folder}{stem}_{row['framework']}{end}" for stem in stems for end in (".sh", "-disagg.sh")]
    else:
        folders = ["agentic/"] if is_agentic(row) else ["fixed_seq_len/", ""]
        names = [stem + engine + ending for stem in stems for engine in (f"_{row['framework']}", "")]
        paths = [f"benchmarks/single_node/{folder}{name}" for folder in folders for name in names]
    return list(filter(revision.exists, paths))
