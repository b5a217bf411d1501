import pytest

from tests.support import samples
from tests.support.repos import Repo
from tests.support.review import POLICY


@pytest.fixture(scope="session")
def _policy_template(tmp_path_factory, sealed_environment):
    return Repo.create(tmp_path_factory.mktemp("policy"), samples.FILES | POLICY)


@pytest.fixture
def repo(_policy_template, tmp_path):
    """The sample repository, with MODELS.md and a golden curve."""
    return _policy_template.copy(tmp_path / "repo")
