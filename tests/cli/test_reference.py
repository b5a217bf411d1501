import pytest

from sweepgate.cli.reference import GENERATED, current_page
from tests.support import PROJECT


@pytest.mark.parametrize("name", GENERATED)
def test_the_generated_pages_are_current(name):
    page = PROJECT / "docs" / name
    assert page.read_text("utf-8") == current_page(page), "Run `./dev nox -s docs`."
