import pytest

from sweepgate.sweep import attempt, launch, local
from tests.support.slurm import running_slurm
from tests.support.sweeps import Bench, own_repo


@pytest.fixture(scope="session")
def _own_template(tmp_path_factory, sealed_environment):
    return own_repo(tmp_path_factory.mktemp("own"))


@pytest.fixture
def own(_own_template, tmp_path):
    """A copy of this project's configs, scripts and launchers, with a space in its path."""
    return _own_template.copy(tmp_path / "own repo")


@pytest.fixture
def bench(own, tmp_path, monkeypatch):
    monkeypatch.setattr(attempt, "RESULT_WAIT_SECONDS", 0)
    monkeypatch.setattr(launch, "STRAGGLER_GRACE_SECONDS", 0.1)
    monkeypatch.setattr(local, "POLL_SECONDS", 0.01)
    return Bench(own, tmp_path)


@pytest.fixture(scope="session")
def slurm(sealed_environment):
    with running_slurm() as running:
        yield running
