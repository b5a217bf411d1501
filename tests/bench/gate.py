"""Measures `validate` and the full matrix against the yardstick, and their growth with size."""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.bench.generated import generated_repository
from tests.bench.measure import measure
from tests.support import PROJECT
from tests.support.repos import Repo

SWEEPGATE = Path(sys.executable).with_name("sweepgate")
VALIDATE = [SWEEPGATE, "validate", "--base", "HEAD~1", "--head", "HEAD"]
GENERATE = "utils/matrix_logic/generate_sweep_configs.py"
YARDSTICK = "import sys, yaml\nfor name in sys.argv[1:]: yaml.safe_load(open(name, encoding='utf-8'))"


def subject(peer, scratch):
    """The repository to measure on, and what to call it."""
    if peer:
        return peer, f"the checkout at {Repo(peer).git('rev-parse', '--short', 'HEAD')}"
    bundle = Path(os.environ.get("SWEEPGATE_CORPUS", PROJECT.parent / "shared/corpus")) / "history.bundle"
    if not bundle.is_file():
        return generated_repository(scratch / "subject", 1), "a generated repository of InferenceX's size"
    Repo(scratch).git("clone", "--quiet", str(bundle), "subject")
    return scratch / "subject", "the corpus's history, whose scripts are stand-ins"


def ratios(folder, scratch, repeats, with_peer):
    """Each command is timed straight after the yardstick, and the median of those ratios counts."""
    masters = sorted(str(path.relative_to(folder)) for path in folder.glob("configs/*-master.yaml"))
    full_sweep = ["full-sweep", "--config-files", *masters]
    warm = {"SWEEPGATE_CACHE_DIR": str(scratch / "warm")}
    measure(VALIDATE, folder, warm)
    commands = [
        ("validate, empty cache", VALIDATE, None, 0.75),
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


def _cold(scratch):
    return {"SWEEPGATE_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}


def _peer_environment():
    """The peer's gate starts `python3` itself."""
    return {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
