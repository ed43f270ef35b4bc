"""In a real browser: first charts, and the scatter filling in."""

import statistics
import time
from collections.abc import Sequence

from playwright.sync_api import Browser

from tests.harness import BARE, DASHBOARD, chromium, open_page, serve

_POINTS = """(document.querySelector('.js-plotly-plot')?._fullData ?? [])
    .flatMap(trace => trace.customdata ?? []).length"""
# Times a press of Enter within the page, which leaves out the delays of driving the browser.
_WATCH = f"""() => {{
    const times = window.times = {{}};
    addEventListener('keydown', () => times.pressed = performance.now(), true);
    const look = () => {{
        if ({_POINTS} > 2) times.firstPoints = performance.now();
        else requestAnimationFrame(look);
    }};
    look();
}}"""
LATER_SCATTERS = 3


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
    """Seconds from asking for 100 draws, in place of one, to three points and to all of them."""
    with open_page(browser, f"{url}/truth?draws=1&{query}") as page:
        field = page.locator(".st-key-page-draws input")
        field.fill("100")
        page.evaluate(_WATCH)
        start = time.perf_counter()
        field.press("Enter")
        page.wait_for_function(f"{_POINTS} == {points}", polling=100, timeout=120_000)
        total = time.perf_counter() - start
        return page.evaluate("times.firstPoints - times.pressed") / 1000, total


def report(name: str, runs: Sequence[tuple[float, float]]) -> None:
    firsts, totals = zip(*runs, strict=True)
    print(
        f"{name}: first points {statistics.median(firsts):.2f} s "
        f"({min(firsts):.2f} to {max(firsts):.2f}), all {statistics.median(totals):.1f} s"
    )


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
            report("the default scatter", [scatter(browser, ours.url, "sigma=0.1", 200)])
            # Each has a σ of its own, so that no cache has the answer.
            sigmas = [0.101 + i / 1000 for i in range(LATER_SCATTERS)]
            report("later ones", [scatter(browser, ours.url, f"sigma={s}", 200) for s in sigmas])
            report("paper alone", [scatter(browser, ours.url, "sigma=0.12&beside=0", 100)])


if __name__ == "__main__":
    main()
