"""A real browser, with no window."""

import os
import shutil

import pytest
from selenium import webdriver

from maasflow.report.page import page

QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)


def chromium(profile):
    """Chromium from PATH. Both programs are named, so that Selenium downloads nothing."""
    program, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("the HTML report's tests need chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (*QUIET.split(), f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def show(browser, path, width=1280, scheme="light", scripts=True):
    """Open a file on a screen of this width."""
    screen = {"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    )
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
    browser.get(path.as_uri())


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as started:
        yield started


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's page. A script error, or anything that the page's policy had to block, fails the test."""

    def visit(result, **screen):
        path = tmp_path / "report.html"
        path.write_text(page(result), encoding="utf-8")
        show(browser, path, **screen)
        return browser

    yield visit
    assert browser.get_log("browser") == []
