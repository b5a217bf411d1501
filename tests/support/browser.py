"""Reports in the system's Chromium, opened from disk with the network off."""

import shutil
from contextlib import contextmanager

import pytest

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SCREENS = {
    "desktop": {"viewport": {"width": 1360, "height": 900}},
    "phone": {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True},
}


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "Install Chromium (Debian: chromium)."
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_QUIET) as browser,
    ):
        yield browser


@pytest.fixture(scope="module")
def tabs():
    """One tab for each screen, which the tests share because a new one is slow."""
    with chromium() as browser:
        yield {name: browser.new_page(offline=True, **screen) for name, screen in SCREENS.items()}


@pytest.fixture
def screen():
    """Tests that matter on every screen give this name as a parameter."""
    return "desktop"


@pytest.fixture
def visit(tabs, screen):
    """The test fails if the page logs an error, uses the network, or is wider than the screen."""
    faults, page = [], tabs[screen]
    page.set_default_timeout(10_000)
    listeners = {
        "pageerror": lambda fault: faults.append(fault),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "request": lambda request: request.url.startswith("http") and faults.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_page(address):
        page.goto(address)
        page.wait_for_selector("main")
        return page

    yield open_page
    width = page.evaluate("document.documentElement.scrollWidth")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert (faults, width) == ([], SCREENS[screen]["viewport"]["width"])
