"""Measures `validate`, `explain` and the full matrix against the yardstick, and their growth with size."""

import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from sweepgate.core.git import Checkout
from sweepgate.plan.expand import Expander
from sweepgate.plan.rows import is_agentic, is_multinode
from tests.bench.generated import generated_repository
from tests.bench.measure import measure
from tests.support import CORPUS, PROJECT
from tests.support.repos import Repo

SWEEPGATE = Path(sys.executable).with_name("sweepgate")
VALIDATE = [SWEEPGATE, "validate", "--base", "HEAD~1", "--head", "HEAD"]
GENERATE = "utils/matrix_logic/generate_sweep_configs.py"
YARDSTICK = "import sys, yaml\nfor name in sys.argv[1:]: yaml.safe_load(open(name, encoding='utf-8'))"
_MERGES = 100
_SLOWEST = 5


def subject(peer, scratch):
    """The repository to measure on, and what to call it."""
    if peer:
        return peer, f"the checkout at {Repo(peer).git('rev-parse', '--short', 'HEAD')}"
    bundle = CORPUS / "history.bundle"
    if not bundle.is_file():
        return generated_repository(scratch / "subject", 1), "a generated repository of InferenceX's size"
    Repo(scratch).git("clone", "--quiet", str(bundle), "subject")
    return scratch / "subject", "the corpus's history, whose scripts are stand-ins"


def ratios(folder, scratch, repeats, with_peer):
    """Each command is timed straight after the yardstick, and the median of those ratios counts."""
    masters = _masters(folder)
    full_sweep = ["full-sweep", "--config-files", *masters]
    warm = {"SWEEPGATE_CACHE_DIR": str(scratch / "warm")}
    measure(VALIDATE, folder, warm)
    commands = [
        ("validate, empty cache", VALIDATE, None, 0.48),
        ("validate, warm cache", VALIDATE, warm, 0.40),
        ("full matrix, script", [sys.executable, PROJECT / GENERATE, *full_sweep], None, 0.5),
        ("full matrix, task", [SWEEPGATE, "matrix", "--format", "json"], None, 0.5),
    ]
    if with_peer:
        gate = ["utils/validate_perf_changelog.py", "--base-ref", "HEAD~1", "--head-ref", "HEAD"]
        commands += [
            ("the peer's gate", [sys.executable, "-B", *gate], _peer_environment(), None),
            (
                "the peer's full matrix",
                [sys.executable, "-B", GENERATE, *full_sweep],
                _peer_environment(),
                None,
            ),
        ]
    yardstick = [sys.executable, "-c", YARDSTICK, *masters]
    for name, command, env, most in commands:
        pairs = [
            (measure(yardstick, folder), measure(command, folder, env or _cold(scratch)))
            for _ in range(repeats)
        ]
        yield f"{name}: yardsticks", median(ours.seconds / stick.seconds for stick, ours in pairs), most
        if name.startswith("validate"):
            yield f"{name}: peak MB", max(ours.megabytes for _, ours in pairs), 100
    yield "the yardstick: seconds", median(stick.seconds for stick, _ in pairs), None


def growth(scratch, repeats):
    small, large = (generated_repository(scratch / f"scale-{scale}", scale) for scale in (1, 10))
    pairs = [[measure(VALIDATE, folder, _cold(scratch)) for folder in (small, large)] for _ in range(repeats)]
    for field, name in (("seconds", "time"), ("megabytes", "memory")):
        ratio = median(getattr(ten, field) / getattr(one, field) for one, ten in pairs)
        yield f"validate at ten times the size: times the {name}", ratio, 10


def merges(folder, scratch, repeats):
    """`validate` of each of the last merges, which needs the real scripts and their history."""
    commits = (
        Repo(folder).git("log", "--first-parent", "--min-parents=1", f"-{_MERGES}", "--format=%h").split()
    )
    commands = {
        commit: [SWEEPGATE, "validate", "--base", f"{commit}^", "--head", commit] for commit in commits
    }
    yield from _worst(f"validate of {len(commits)} merges", commands, folder, scratch, repeats)


def notes(folder, scratch, repeats):
    command, warm = [*VALIDATE, "--notes"], _cold(scratch)
    measure(command, folder, warm, may_refuse=True)
    for name, cache, most in (("empty", None, 10), ("warm", warm, 1)):
        times = (_yardsticks(command, folder, cache or _cold(scratch)) for _ in range(repeats))
        yield f"validate --notes, {name} cache: yardsticks", median(times), most


def explain(folder, scratch, repeats):
    """Of the configs that share a runner label and a kind of job, the one with the most jobs."""
    checkout = Checkout(folder)
    expander, kinds = Expander.at(checkout.commit("HEAD")), defaultdict(list)
    for job in expander.jobs(expander.catalog.keys):
        kinds[job.row["runner"], is_multinode(job.row), is_agentic(job.row)].append(job.key)
    checkout.close()
    keys = sorted({max(keys, key=keys.count) for keys in kinds.values()})
    commands = {key: [SWEEPGATE, "explain", "--key", key, "--format", "json"] for key in keys}
    yield from _worst(f"explain of {len(keys)} large configs", commands, folder, scratch, repeats)


def _worst(title, commands, folder, scratch, repeats):
    """Each runs once with an empty cache. The slowest are then timed again, as one run may be unlucky."""
    once = {name: _yardsticks(command, folder, _cold(scratch)) for name, command in commands.items()}
    yield f"{title}: median yardsticks", median(once.values()), None
    yield f"{title}: how many took over 2", sum(ratio > 2 for ratio in once.values()), None
    for name in sorted(once, key=once.get, reverse=True)[:_SLOWEST]:
        times = (_yardsticks(commands[name], folder, _cold(scratch)) for _ in range(repeats))
        yield f"{title}, {name}: yardsticks", median(times), 2


def _yardsticks(command, folder, env):
    stick = measure([sys.executable, "-c", YARDSTICK, *_masters(folder)], folder)
    return measure(command, folder, env, may_refuse=True).seconds / stick.seconds


def _masters(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.glob("configs/*-master.yaml"))


def _cold(scratch):
    return {"SWEEPGATE_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}


def _peer_environment():
    """The peer's gate starts `python3` itself."""
    return {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
