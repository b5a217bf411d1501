"""The `open_report` fixture: a database's report in the system's Chromium."""

import shutil

import pytest

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "Install Chromium (Debian: chromium)."
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_QUIET) as browser,
    ):
        yield browser


@pytest.fixture
def open_report(browser):
    """The test fails if the page logs an error or asks the network for anything."""
    faults, page = [], browser.new_page(offline=True, viewport={"width": 1360, "height": 900})
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))

    def open_page(db, *flags):
        assert db.run("report", "--out", "site", *flags).code == 0
        page.goto((db.folder / "site/index.html").as_uri())
        return page

    yield open_page
    page.close()
    assert faults == []
