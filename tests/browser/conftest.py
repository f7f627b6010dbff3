"""Headless Chromium, for the tests that read a page as people do."""

import shutil

import pytest

_OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


@pytest.fixture(scope="module")
def browser():
    """The `chromium` on PATH, which resolves no name but this machine's."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A fresh tab of 1,280 × 800 px."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    yield context.new_page()
    context.close()
