import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import CORPUS
from tests.support.repos import Repo, sample_repo

pytest_plugins = [
    "tests.support.browser",
    "tests.support.databases",
    "tests.support.github",
    "tests.support.results",
]

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def sealed_environment(tmp_path_factory):
    """No test sees the caller's tokens, git settings or cache, and none can reach GitHub."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GH_", "GITHUB_", "GIT_", "SWEEPGATE_CLONES")) and name != "GIT_SSL_CAINFO":
                patch.delenv(name)
        home = tmp_path_factory.mktemp("home")
        (home / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n[gc]\nauto = 0\n")
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("GH_CONFIG_DIR", str(home / "gh"))
        patch.setenv("SWEEPGATE_API_URL", "http://127.0.0.1:9")
        patch.setenv("SWEEPGATE_CACHE_DIR", str(home / "cache"))
        patch.setenv("SWEEPGATE_TRACEBACK", "1")
        yield


@pytest.fixture(scope="session")
def _sample_template(tmp_path_factory, sealed_environment):
    return sample_repo(tmp_path_factory.mktemp("sample"))


@pytest.fixture
def repo(_sample_template, tmp_path):
    """A small benchmark monorepo with one commit on `main`; see `tests/support/samples.py`."""
    return _sample_template.copy(tmp_path / "repo")


@pytest.fixture(scope="session")
def corpus():
    assert CORPUS.is_dir(), f"No corpus at {CORPUS}; set SWEEPGATE_CORPUS."
    return CORPUS


@pytest.fixture(scope="session")
def history(corpus, tmp_path_factory, sealed_environment):
    """A bare clone of the corpus's history bundle. Read it; clone it to write."""
    clone = Repo(tmp_path_factory.mktemp("history"))
    clone.git("clone", "--quiet", "--mirror", str(corpus / "history.bundle"), ".")
    return clone
