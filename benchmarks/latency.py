"""In a real browser: first charts, slider to redrawn charts, and the scatter filling in."""

import statistics
import time

from playwright.sync_api import Browser, Page

from benchmarks.harness import DASHBOARD, ROOT, chromium, serve, settle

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
    return page


def main() -> None:
    with chromium() as browser:
        start = time.perf_counter()
        with serve() as ours:
            page = _open(browser, ours.url)
            page.locator(".js-plotly-plot .point").first.wait_for(state="attached")
            print(f"first chart {time.perf_counter() - start:.1f} s after starting the server")
            settle(page)

            for label, query in (
                ("paper", "beside=0&sigma=0.11"),
                ("paper and refined", "sigma=0.12"),
            ):
                page.goto(f"{ours.url}/truth?sweep=scatter&{query}&draws=1")
                settle(page)
                field = page.locator(".st-key-page-draws input")
                field.fill("100")
                start = time.perf_counter()
                field.press("Enter")
                page.wait_for_function(f"{_POINTS} > 2", polling=50)
                first = time.perf_counter() - start
                page.wait_for_function(
                    f"{_POINTS} == {100 if label == 'paper' else 200}", polling=100
                )
                total = time.perf_counter() - start
                print(f"scatter of {label}: first points {first:.1f} s, all {total:.1f} s")
            page.close()

            with serve([*DASHBOARD[:-1], str(ROOT / "benchmarks" / "bare_app.py")]) as bare:
                for seed, (path, charts) in enumerate(PAGES.items(), 200):
                    urls = f"{ours.url}{path}?seed={seed}", f"{bare.url}/?charts={charts}"
                    pages = [_open(browser, url) for url in urls]
                    for page in pages:
                        settle(page)
                    taken = zip(
                        *([drag_slider(page) for page in pages] for _ in range(MOVES)), strict=True
                    )
                    real, trivial = map(statistics.median, taken)
                    print(
                        f"{path:<11} {real:.0f} ms, bare {trivial:.0f} ms, {real / trivial:.2f} x"
                    )
                    for page in pages:
                        page.close()


if __name__ == "__main__":
    main()
