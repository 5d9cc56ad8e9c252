import os

import pytest

from browser import CHROMIUM, DESKTOP, chromium


@pytest.fixture(scope="session")
def chromium_found():
    if not CHROMIUM:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("No browser: install Chromium, or set CHROMIUM to the path of Chrome")


@pytest.fixture(scope="module")
def browser(chromium_found):
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport=DESKTOP, has_touch=True)
    page.set_default_timeout(120_000)
    yield page
    page.close()
