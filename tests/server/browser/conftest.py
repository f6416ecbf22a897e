import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")  # Playwright keeps an event loop, which other tests must not meet
def browser(unavailable):
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not path:
        unavailable("needs chromium on the PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """A page that must raise no error, run no user's script, and ask only this machine."""
    page = browser.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    local = ("http://127.0.0.1:", "data:")
    page.on("request", lambda asked: asked.url.startswith(local) or faults.append(asked.url))
    yield page
    assert page.evaluate("window.ran") is None
    page.close()
    assert not faults
