"""In a real browser: first charts, and the scatter filling in."""

import statistics
import time
from collections.abc import Sequence

from playwright.sync_api import Browser

from tests.harness import BARE, DASHBOARD, chromium, open_page, serve

_POINTS = """(document.querySelector('.js-plotly-plot')?._fullData ?? [])
    .flatMap(trace => trace.customdata ?? []).length"""
_SCATTERS = (  # a name, a link's query, and the number of points
    ("the default scatter", "sigma=0.1", 200),
    ("a second one", "sigma=0.11", 200),
    ("paper alone", "sigma=0.12&beside=0", 100),
)


def first_chart(browser: Browser, command: Sequence[str], link: str) -> float:
    """Seconds from starting a server, for a browser that has nothing cached."""
    with browser.new_context() as context:
        page = context.new_page()
        start = time.perf_counter()
        with serve(command) as server:
            page.goto(server.url + link)
            page.wait_for_function("document.querySelector('.js-plotly-plot .point')")
            return time.perf_counter() - start


def scatter(browser: Browser, url: str, query: str, points: int) -> tuple[float, float]:
    """Seconds from asking for 100 draws to the first new points, and to all of them."""
    page = open_page(browser, f"{url}/truth?draws=1&{query}")
    field = page.locator(".st-key-page-draws input")
    field.fill("100")
    start = time.perf_counter()
    field.press("Enter")
    page.wait_for_function(f"{_POINTS} > 2", polling=50)
    first = time.perf_counter() - start
    page.wait_for_function(f"{_POINTS} == {points}", polling=100)
    total = time.perf_counter() - start
    page.close()
    return first, total


def compare_first_charts(browser: Browser) -> None:
    our_times, bare_times = [], []
    for _ in range(3):
        our_times.append(first_chart(browser, DASHBOARD, "/"))
        bare_times.append(first_chart(browser, BARE, "/?charts=1"))
    ours = statistics.median(our_times)
    bare = statistics.median(bare_times)
    print(f"first chart: {ours:.3g} s, bare {bare:.3g} s, {ours / bare:.2f} x")


def main() -> None:
    with chromium() as browser:
        compare_first_charts(browser)
        with serve() as ours:
            for name, query, points in _SCATTERS:
                first, total = scatter(browser, ours.url, query, points)
                print(f"{name}: first points {first:.2f} s, all {total:.1f} s")


if __name__ == "__main__":
    main()
