"""The story. The stand-in's users play their parts; everything else is the product's real work."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from git import Repo

from sweepgate.cli.standin.actions.simulation import Simulation
from sweepgate.cli.standin.server import StandIn
from sweepgate.cli.standin.state import ADMIN, MAIN
from sweepgate.core.errors import Refused
from sweepgate.core.findings import note
from sweepgate.core.git import Checkout
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.output import Block, Outcome, Table, Verbatim, render
from sweepgate.core.repository_name import pull_url
from sweepgate.core.wording import count, quoted
from sweepgate.results.database.connection import Database
from sweepgate.results.report.site import write_report
from sweepgate.reuse.audit import audit_repository
from sweepgate.reuse.landing import MergeOptions
from sweepgate.reuse.recover.task import RecoveryRequest, recover_pull
from sweepgate.reuse.workspace import FOR_MERGES, open_workspace, require_git
from sweepgate.sweep.ci.carrying import COMMENT_MARKER

_MONOREPO = Path(__file__).parent / "monorepo"
_HIDDEN_VARIABLES = ("GH_", "GITHUB_", "GIT_", "SLACK_", "SWEEPGATE_", "UNMAPPED_")
_MASTER, _BRANCH, _TITLE = "configs/demo-master.yaml", "newer-vllm", "Update vLLM"
_SCRIPT = "benchmarks/single_node/fixed_seq_len/sample_fp8_h200.sh"
_FAILING = "single-node 1k1k / * gpus4 conc64"
_FIX = """\
if [[ $ISL == 1024 && $TP == 4 && $CONC == 64 ]]; then export PYTORCH_ALLOC_CONF=expandable_segments:True; fi
vllm serve"""
_TIMEOUT = 600  # simulated seconds
_ENTRY = """
- config-keys:
    - sample-fp8-h200-vllm
  description:
    - "Update vLLM to v0.11.0"
  pr-link: {link}
"""


@contextmanager
def _sample_repository() -> Iterator[tuple[StandIn, Checkout]]:
    """The demo's monorepo on a stand-in, and a clone of it."""
    with (
        TemporaryDirectory(prefix="sweepgate-stage-") as scratch,
        mock.patch.dict(os.environ, _isolated_environment(Path(scratch)), clear=True),
    ):
        clone = Path(shutil.copytree(_MONOREPO, Path(scratch, "clone"), copy_function=shutil.copyfile))
        Repo.init(clone).close()
        with closing(Checkout(clone)) as checkout:
            require_git(checkout, FOR_MERGES)
            checkout.git("symbolic-ref", "HEAD", f"refs/heads/{MAIN}")
            checkout.git("add", "--all")
            checkout.git("commit", "--message", "Start")
            with StandIn(Path(scratch, "origin.git"), clone) as hub:
                os.environ.update(hub.environment())
                checkout.git("remote", "add", "--fetch", "origin", str(hub.remote.path))
                yield hub, checkout


def _isolated_environment(scratch: Path) -> dict[str, str]:
    """Without the user's tokens, database and git settings."""
    (scratch / "gitconfig").write_text(f"[user]\nname = {ADMIN}\nemail = {ADMIN}@example.invalid\n")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_HIDDEN_VARIABLES)}
    own = {"GIT_CONFIG_GLOBAL": str(scratch / "gitconfig"), "SWEEPGATE_CACHE_DIR": str(scratch / "cache")}
    return kept | own | {"GIT_CONFIG_NOSYSTEM": "1"}


def run_demo(folder: Path) -> Outcome:
    """Leaves the database and the report in `folder`."""
    with _sample_repository() as (hub, clone), redirect_stderr(StringIO()):
        actions = Simulation(hub, folder / "results.db")
        actions.forced = {_FAILING: "failure"}
        number = _open_and_sweep(hub)
        first = len(actions.gpu_jobs)
        actions.forced = {}
        _push_a_fix(hub)
        swept = len(actions.gpu_jobs)
        blocks: list[Block] = [_introduction(number, first), _comment_on(hub, number)]

        _rebase_and_merge(hub, number)
        blocks.append(_loss(actions))

        audit = audit_repository(open_workspace(clone), last=10)
        blocks.append(_transcript("audit", [block for block in audit.blocks if isinstance(block, Table)]))

        recovery = recover_pull(
            open_workspace(clone), RecoveryRequest(number, publish=MergeOptions(_TIMEOUT))
        )
        if recovery.status:
            raise Refused.of(recovery.findings)
        blocks.append(_transcript(f"recover --pr {number} --publish", recovery.blocks))

        report = write_report(Database(str(actions.database)), folder / "report", clone.commit("HEAD"))
        again = len(actions.gpu_jobs) - swept
        blocks.append(f"The rows are in {actions.database}, and {count(again, 'GPU job')} ran again.")
    places = {"database": str(actions.database), "report": str(folder / "report" / "index.html")}
    fields = {
        **recovery.fields,
        **places,
        "gpu_jobs": {"sweep": first, "fix": swept - first, "recovery": again},
    }
    remarks = [finding for finding in recovery.findings if finding.severity is not note]
    return Outcome([*remarks, *report.findings], [*blocks, *report.blocks], fields)


def _open_and_sweep(hub: StandIn) -> int:
    hub.push(_BRANCH, {_MASTER: hub.read(_MASTER).replace("v0.10.0", "v0.11.0")}, _TITLE)
    number = hub.open_pull(_BRANCH, _TITLE).number
    entry = _ENTRY.format(link=pull_url(hub.name, number))
    hub.push(_BRANCH, {CHANGELOG_PATH: hub.read(CHANGELOG_PATH) + entry}, "Ask for a sweep")
    hub.label(number, "full-sweep-enabled")
    hub.clock.advance(hours=3)
    return number


def _push_a_fix(hub: StandIn) -> None:
    hub.push(_BRANCH, {_SCRIPT: hub.read(_SCRIPT).replace("vllm serve", _FIX)}, "Fix the failed point")
    hub.clock.advance(hours=1)


def _rebase_and_merge(hub: StandIn, number: int) -> None:
    hub.comment(number, "/reuse-sweep-run")
    hub.push(MAIN, {"README.md": "Benchmarks\n"}, "Add a README")
    # The PR's files are laid over the new main, because a three-way merge would need git 2.38.
    files = {path: hub.read(path, _BRANCH) for path in (_MASTER, _SCRIPT, CHANGELOG_PATH)}
    hub.push(_BRANCH, files, _TITLE, onto=MAIN)
    hub.merge(number)
    hub.clock.advance(hours=1)


def _introduction(number: int, jobs: int) -> str:
    return (
        "GitHub is a local stand-in here, and the results are samples.\n"
        f"PR {number} is swept by {count(jobs, 'GPU job')}, and one fails. After a fix, its comment says:"
    )


def _comment_on(hub: StandIn, number: int) -> Verbatim:
    """Its totals, without the tables."""
    body = next(c.body for c in hub.pulls[number].comments if c.body.startswith(COMMENT_MARKER))
    totals = body.split("\n\n")[1].replace("\\", "")
    return Verbatim("\n".join(f"> {line.rstrip()}" for line in totals.splitlines()))


def _loss(actions: Simulation) -> str:
    failed = quoted(job for job, end in actions.sweeps[-1].outcome.items() if end == "failure")
    ingests = count(len(actions.ingests), "ingest")
    return f"The PR is force-pushed and merged. On main, {failed} fails: {ingests}."


def _transcript(command: str, blocks: Sequence[Block]) -> Verbatim:
    return Verbatim(f"$ sweepgate {command}\n{render.as_text(Outcome(blocks=blocks))}")
