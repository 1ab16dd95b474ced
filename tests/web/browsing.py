"""Chromium, and where a test's server has its pages."""

import json
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "Chromium is not on PATH; run `make test-tools`"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=_OFFLINE) as browser:
        yield browser


def url_of(server):
    return next(json.loads(line)["web"] for line in server.log.read_text().splitlines() if '"listening"' in line)
