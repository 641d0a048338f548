"""Ways to use the page in headless Chromium."""

import re
import shutil
import threading
from contextlib import contextmanager
from socket import create_server

import pytest
import uvicorn
from playwright.sync_api import expect

from idiomsearch.report.results import Options
from idiomsearch.report.server.app import DashboardApp

NEEDS_A_BROWSER = [
    pytest.mark.cluster,
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH"),
]
PATIENCE_SECONDS = 180


@contextmanager
def opened(browser, url, *, outlives_its_server=False, **options):
    """A page that may log no error, and ask for nothing outside `url`."""
    problems, requests = [], []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        expect.set_options(timeout=PATIENCE_SECONDS * 1000)
        page.goto(url)
        page.wait_for_selector("main[data-route]", timeout=PATIENCE_SECONDS * 1000)
        yield page
    # A search's page goes on asking for its server, and Serve answers 404 as it starts.
    lost = "^Failed to load resource" if outlives_its_server else "^$"
    assert [text for text in problems if not re.search(lost, text)] == [], problems
    home = url.split("#")[0].split("?")[0]
    assert [request for request in requests if not request.startswith((home, "blob:"))] == []


@contextmanager
def served(*experiments, **options):
    """The address of the dashboard's application on a loopback port, without Ray."""
    app = DashboardApp(
        [str(experiment.root) for experiment in experiments], options=Options(**options)
    )
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None))
    with create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def visit(page, tab):
    link = page.locator("nav").get_by_text(tab)
    route = link.get_attribute("href")[1:]
    link.click()
    expect(page.locator("main")).to_have_attribute("data-route", route)


def refresh(page):
    """What the page does by itself every three seconds."""
    page.evaluate("update()")


def column(page, table, number):
    return page.locator(f"#table-{table} tbody td:nth-child({number})").all_text_contents()
