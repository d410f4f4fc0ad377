"""Headless Chromium, and a workbench run by the real command line."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from mhl.workbench.links import read_links
from tests.test_store.helpers import start_mhl, wait_until

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PAGES = ("/", "/posts", "/posts/1", "/label/audit", "/label/improve", "/agreement", "/sql", "/models")


@contextmanager
def open_page(**options):
    """A page that fails on leaving if a script failed, the policy refused something, or it left its host."""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 860}, "locale": "en"} | options)
        page.set_default_timeout(90_000)
        faults = []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on(
            "request",
            lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(sent.url),
        )
        yield page
        assert not faults, faults


@contextmanager
def running(*arguments, home, env):
    """Run a command that serves, and give the process with its one-time `link` and its `url`."""
    with start_mhl(*arguments, env=env) as process:
        try:
            wait_until(lambda: read_links(home) or process.poll() is not None)
            assert process.poll() is None, process.stderr.read()
            [process.link] = read_links(home)
            process.url = process.link.partition("/enter")[0]
            yield process
        finally:
            process.terminate()
            process.log = "".join(process.communicate(timeout=120))
    assert process.returncode == 0, process.log


def enter(page, link):
    page.goto(link)
    assert page.url.endswith("/warning")
    page.click("main button")
    page.wait_for_url(link.partition("enter")[0])
