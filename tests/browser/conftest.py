"""A real browser, which fails a test on a console error or a request to another host."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]
OWN_HOSTS = {"localhost", "127.0.0.1"}
POLL_CUT_SHORT = ("htmx:sendAbort, [object HTMLDivElement]", "htmx:afterRequest, [object HTMLDivElement]")
"""What htmx logs on a page that is left while it polls."""


@pytest.fixture(scope="module")
def browser():
    """One per module: Playwright keeps an asyncio loop running in this thread, which later tests must not inherit."""
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Django takes that loop for async code, and refuses queries
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def new_page(browser):
    """Opens a page with cookies of its own. Other keywords, such as `viewport`, go to Playwright's `new_context`."""
    contexts, problems = [], []

    def refuse(route):
        problems.append(f"A request to another host: {route.request.url}")
        route.abort()

    def note(message):
        if message.type == "error" and not message.text.startswith(POLL_CUT_SHORT):
            problems.append(f"A console error: {message.text}")

    def open_page(*, allow_console_errors=False, **options):
        contexts.append(context := browser.new_context(**options))
        context.set_default_timeout(15_000)
        context.route(lambda url: urlsplit(url).hostname not in OWN_HOSTS, refuse)
        context.on("weberror", lambda error: problems.append(f"An uncaught exception: {error.error}"))
        if not allow_console_errors:
            context.on("console", note)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not problems
