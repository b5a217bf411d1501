import pytest

from tests.support.signoff import Submission


@pytest.fixture
def pr(repo, github):
    return Submission(repo, github)
