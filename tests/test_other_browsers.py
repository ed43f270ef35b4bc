"""Firefox, and WebKit in place of Safari: each page draws, and a slider changes its charts.

Playwright drives only its own builds of these browsers, so Selenium drives the system's.
"""

import os
import shutil
from contextlib import contextmanager

import pytest
from pyvirtualdisplay import Display
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from maxk_core.charts.pages import PAGES
from maxk_core.exports.web.site import page_name
from maxk_core.tour.steps import tour_steps
from maxk_core.ui.navigation import HOME
from tests.conftest import without_browser
from tests.exports.web.reading import tiny_site
from tests.harness import ROOT
from tests.helpers import wait_for

pytestmark = pytest.mark.slow

PATIENCE_SECONDS = 90
QUERIES = {
    # These two open on a tab with no chart that a slider changes.
    "tour": "step=2",
    "models": "tab=circuits",
    # These are slow at their defaults.
    "truth": "draws=3",
    "proof": "model=k2",
    "surprise": "model=k2",
}
FIREFOX_OFFLINE = {
    "app.update.disabledForTesting": True,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
    "network.dns.disabled": True,  # which stops all its other services; our server has no name
}

# WebKit has no `scheduler`. The stand-in is local, so that the page itself still goes without.
SETTLE = f"""
    const scheduler = {{postTask: (_, {{delay}}) => new Promise(done => setTimeout(done, delay))}};
    const settle = {(ROOT / "tests" / "settling.js").read_text(encoding="utf-8")}
    return settle(arguments[0]);"""
# Each chart's data, and how many of its bars, points, lines and heatmaps take up room.
CHARTS = """
    const takesRoom = mark => mark.getBoundingClientRect().width > 0;
    return Array.from(document.querySelectorAll('.js-plotly-plot'), plot => ({
        data: JSON.stringify(plot.data),
        marks: [...plot.querySelectorAll('.cartesianlayer :is(.trace path, .hm image)')]
            .filter(takesRoom).length,
    }));"""


def program(name):
    return shutil.which(name) or without_browser(f"{name} is not on PATH")


@contextmanager
def firefox(environment):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or program("firefox")
    options.add_argument("-headless")
    for name, value in FIREFOX_OFFLINE.items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(program("geckodriver"), env=environment)
    with webdriver.Firefox(options, service) as driver:
        yield driver


@contextmanager
def webkit(environment):
    """Its driver starts MiniBrowser, which has no headless mode and so needs a screen."""
    driver_path = program("WebKitWebDriver")
    program("Xvfb")
    with Display(size=(1920, 1080), manage_global_env=False) as screen:
        on_screen = {**environment, "DISPLAY": screen.new_display_var, "GDK_BACKEND": "x11"}
        service = webdriver.WebKitGTKService(driver_path, env=on_screen)
        with webdriver.WebKitGTK(service=service) as driver:
            yield driver


@pytest.fixture(scope="module", params=[firefox, webkit])
def driver(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SE_OFFLINE", "true")
        patch.setenv("SE_AVOID_STATS", "true")
        # Both browsers leave caches in their home folder.
        environment = {**os.environ, "HOME": str(tmp_path_factory.mktemp("home"))}
        with request.param(environment) as launched:
            launched.set_window_size(1280, 800)
            launched.set_script_timeout(PATIENCE_SECONDS + 10)  # so that settling reports first
            yield launched


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return tiny_site(tmp_path_factory.mktemp("site"))


def elements(driver, selector):
    return driver.find_elements(By.CSS_SELECTOR, selector)


def drawn_data(driver):
    """The data of the page's charts. There must be a chart, and each must have marks."""
    charts = driver.execute_script(CHARTS)
    marks = [chart["marks"] for chart in charts]
    assert marks and all(marks), f"the charts have {marks} marks"
    return [chart["data"] for chart in charts]


def dashboard_data(driver):
    """Taken at rest, so that a chart which is still filling in does not pass for a changed one."""
    assert driver.execute_script(SETTLE, 1000 * PATIENCE_SECONDS) == []
    faults = elements(driver, '[data-testid="stException"], [data-testid="stAlertContentError"]')
    assert [fault.text for fault in faults] == []
    return drawn_data(driver)


def site_data(driver):
    wait_for(lambda: elements(driver, '#chart[aria-busy="false"]'))
    return drawn_data(driver)


def nudge(slider):
    """By keyboard, since WebKit's driver refuses a drag."""
    before = slider.get_property("value")
    slider.send_keys(Keys.LEFT if before == slider.get_property("max") else Keys.RIGHT)
    wait_for(lambda: slider.get_property("value") != before)


@pytest.mark.parametrize("name", PAGES)
def test_a_page_draws_its_charts_and_a_slider_changes_them(driver, server, name):
    path = "" if name == HOME else name
    driver.get(f"{server.url}/{path}?{QUERIES.get(name, '')}")
    before = dashboard_data(driver)
    address = driver.current_url
    nudge(driver.find_element(By.CSS_SELECTOR, ".stSlider input"))
    wait_for(lambda: driver.current_url != address)  # which shows that the server has answered
    after = dashboard_data(driver)
    assert len(after) == len(before)
    assert after != before


def test_the_static_site_draws_each_step_and_a_slider_changes_it(driver, site):
    changed = {}
    for step in tour_steps().values():
        driver.get((site / page_name(step)).as_uri())
        before = site_data(driver)
        # Some steps have only a menu, or for so poor a model a slider with one stop.
        if sliders := elements(driver, 'input[type="range"]:not([max="0"])'):
            nudge(sliders[0])
            changed[step.address] = site_data(driver) != before
    assert changed and all(changed.values()), changed
