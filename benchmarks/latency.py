"""In a real browser: first charts, slider to redrawn charts, and the scatter filling in."""

import statistics
import time
from collections.abc import Iterable, Sequence

from playwright.sync_api import Browser, Page

from benchmarks.harness import DASHBOARD, ROOT, chromium, serve, settle

BARE = (*DASHBOARD[:-1], str(ROOT / "benchmarks" / "bare_app.py"))
MOVES = 15
PAGES = {"/": 1, "/attention": 4, "/logits": 4}  # and how many charts each has

# Milliseconds from the release of the mouse to the frame in which every chart has new data.
_WATCH = """() => {
    const plots = () => [...document.querySelectorAll('.js-plotly-plot')].filter(p => p._fullData);
    const before = new Set(plots().map(p => JSON.stringify(p.data))), count = plots().length;
    window.redrawn = new Promise(resolve => addEventListener('pointerup', () => {
        const start = performance.now();
        const fresh = p => !before.has(JSON.stringify(p.data));
        setTimeout(() => resolve(null), 10000);
        const poll = () => plots().length == count && plots().every(fresh)
            ? requestAnimationFrame(() => resolve(performance.now() - start))
            : requestAnimationFrame(poll);
        poll();
    }, {once: true, capture: true}));
}"""
_POINTS = """(document.querySelector('.js-plotly-plot')?._fullData ?? [])
    .flatMap(trace => trace.customdata ?? []).length"""


def drag_slider(page: Page) -> float:
    """Drag σ to a value that no cache has seen."""
    box = page.locator(".st-key-sidebar-sigma").get_by_test_id("stSliderThumbValue").bounding_box()
    assert box is not None
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.evaluate(_WATCH)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 4, y)
    page.mouse.up()
    milliseconds = page.evaluate("window.redrawn")
    if milliseconds is None:
        raise RuntimeError("The charts were not redrawn.")
    settle(page)
    return milliseconds


def _open(browser: Browser, url: str) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(url)
    settle(page)
    return page


def first_chart(browser: Browser, command: Sequence[str], link: str) -> float:
    """Seconds from starting a server, for a browser that has nothing cached."""
    with browser.new_context() as context:
        page, start = context.new_page(), time.perf_counter()
        with serve(command) as server:
            page.goto(server.url + link)
            page.wait_for_function("document.querySelector('.js-plotly-plot .point')")
            return time.perf_counter() - start


def scatter(browser: Browser, url: str, query: str, points: int) -> tuple[float, float]:
    """Seconds from asking for 100 draws to the first new points, and to all of them."""
    page = _open(browser, f"{url}/truth?draws=1&{query}")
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


def compare(label: str, pairs: Iterable[Sequence[float]], unit: str) -> None:
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    print(f"{label:<12} {ours:.3g} {unit}, bare {bare:.3g} {unit}, {ours / bare:.2f} x")


def main() -> None:
    with chromium() as browser:
        starts = (DASHBOARD, "/"), (BARE, "/?charts=1")
        compare("first chart", ([first_chart(browser, *s) for s in starts] for _ in range(3)), "s")
        with serve() as ours, serve(BARE) as bare:
            for query, points in ("beside=0&sigma=0.11", 100), ("beside=1&sigma=0.12", 200):
                first, total = scatter(browser, ours.url, query, points)
                print(f"scatter of {points}: first points {first:.1f} s, all {total:.1f} s")
            for seed, (path, charts) in enumerate(PAGES.items(), 200):
                urls = f"{ours.url}{path}?seed={seed}", f"{bare.url}/?charts={charts}"
                pages = [_open(browser, url) for url in urls]
                compare(path, ([drag_slider(page) for page in pages] for _ in range(MOVES)), "ms")
                for page in pages:
                    page.close()


if __name__ == "__main__":
    main()
