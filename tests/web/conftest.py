import pytest
from playwright.sync_api import expect

from tests.web.browsing import chromium, url_of

PATIENCE = 60_000  # milliseconds; the first model loads torch


@pytest.fixture(scope="module")
def url(server):
    return url_of(server)


@pytest.fixture(scope="module")
def browser():
    """For one module only, as Playwright keeps an event loop running in this thread."""
    expect.set_options(timeout=PATIENCE)
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, url):
    """A tablet's page. It must raise no error, open no dialog and load nothing from elsewhere."""
    faults = []
    with browser.new_context(viewport={"width": 820, "height": 1180}, has_touch=True) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url))
        yield page
    assert not faults
