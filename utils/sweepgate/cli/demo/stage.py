"""Sets the scene: a small monorepo on a stand-in, a maintainer's clone, and none of the user's settings."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from git import Repo

from sweepgate.cli.standin.server import StandIn
from sweepgate.cli.standin.state import ADMIN, MAIN
from sweepgate.core.checkout import Checkout
from sweepgate.reuse.carrier.git_version import FOR_MERGES, require_git

_MONOREPO = Path(__file__).parent / "monorepo"
_USERS_OWN = ("GH_", "GITHUB_", "GIT_", "SLACK_", "SWEEPGATE_", "UNMAPPED_")


@contextmanager
def staged() -> Iterator[tuple[StandIn, Checkout]]:
    with TemporaryDirectory(prefix="sweepgate-stage-") as scratch, _environment(_sealed(Path(scratch))):
        clone = Path(shutil.copytree(_MONOREPO, Path(scratch, "clone"), copy_function=shutil.copyfile))
        Repo.init(clone).close()
        with closing(Checkout(clone)) as checkout:
            require_git(checkout, FOR_MERGES)
            checkout.git("symbolic-ref", "HEAD", f"refs/heads/{MAIN}")
            checkout.git("add", "--all")
            checkout.git("commit", "--message", "Start")
            with (
                StandIn(Path(scratch, "origin.git"), clone) as hub,
                _environment(os.environ | hub.environment()),
            ):
                checkout.git("remote", "add", "--fetch", "origin", str(hub.remote.path))
                yield hub, checkout


def _sealed(scratch: Path) -> dict[str, str]:
    (scratch / "gitconfig").write_text(f"[user]\nname = {ADMIN}\nemail = {ADMIN}@example.invalid\n")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_USERS_OWN)}
    own = {"GIT_CONFIG_GLOBAL": str(scratch / "gitconfig"), "SWEEPGATE_CACHE_DIR": str(scratch / "cache")}
    return kept | own | {"GIT_CONFIG_NOSYSTEM": "1"}


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    try:
        os.environ.clear()
        os.environ.update(variables)
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
