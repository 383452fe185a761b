import shutil
import threading
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import sync_playwright

from runbook_core.web import Server


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "These tests need Chromium. On Debian: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """Fails the test if the page breaks its own policy, or opens a dialog."""
    complaints = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(20_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        yield page
    assert complaints == []


@pytest.fixture
def serve():
    """Serves a ledger, or an app around its pages, and returns the address."""

    @contextmanager
    def running(server):
        thread = threading.Thread(target=server.serve_until_stopped)
        thread.start()
        try:
            yield server.url
        finally:
            server.should_exit = True
            thread.join()

    def serve(ledger, wrap=lambda app: app):
        server = Server(ledger)
        server.config.app = wrap(server.config.app)
        return stack.enter_context(running(server))

    with ExitStack() as stack:
        yield serve
