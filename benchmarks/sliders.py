"""In a real browser: from releasing a slider to redrawn charts, beside a bare Streamlit page.

Each time is a median over several moves, with nothing fetched ahead.
"""

import statistics
import sys
from collections.abc import Sequence

from playwright.sync_api import Page

from tests.harness import BARE, chromium, open_page, serve, settle, thumb_centre

MOVES = 11
PAGES = {"/": 1, "/attention": 5, "/logits": 4}  # and how many charts each has
_NOTHING_AHEAD = "Object.defineProperty(navigator.connection, 'saveData', {value: true})"

# Notes what every frame shows, and when the mouse is released.
_WATCH = """() => {
    const log = window.log = {frames: []};
    addEventListener('pointerup', () => log.release ??= performance.now(), true);
    const look = () => {
        const plots = [...document.querySelectorAll('.js-plotly-plot')].filter(p => p._fullData);
        log.frames.push({at: performance.now(), shown: plots.map(p => p.data)});
        if (window.log === log) requestAnimationFrame(look);
    };
    look();
}"""
# Charts count as redrawn in the frame after the one from which they all hold their final figure.
_READ = """async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    const {frames, release} = window.log;
    const shown = frames.map(frame => JSON.stringify(frame.shown));
    window.log = null;
    if (shown[0] === shown.at(-1)) throw new Error('The charts were not redrawn.');
    const firstFinal = shown.findLastIndex(one => one !== shown.at(-1)) + 1;
    return Math.max(frames[firstFinal + 1].at - release, 0);
}"""


def nudge(page: Page) -> float:
    """Milliseconds after a drag to a new σ. It is released at once, sooner than a hand would."""
    x, y = thumb_centre(page, "sidebar-sigma")
    page.evaluate(_WATCH)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 4, y)
    page.mouse.up()
    page.wait_for_timeout(200)  # polling sooner would take time from the redrawing
    settle(page)
    return page.evaluate(_READ)


def main(paths: Sequence[str]) -> None:
    with chromium() as browser, serve() as ours, serve(BARE) as bare:
        for seed, path in enumerate(paths or PAGES):  # a seed each, so that no cache has the answer
            with (
                open_page(browser, f"{ours.url}{path}?seed={seed}") as page,
                open_page(browser, f"{bare.url}/?charts={PAGES[path]}") as other,
            ):
                page.evaluate(_NOTHING_AHEAD)
                in_turn = [(nudge(page), nudge(other)) for _ in range(MOVES)]
            own, baseline = map(statistics.median, zip(*in_turn, strict=True))
            print(f"{path:<12}{own:4.0f} ms, bare {baseline:4.0f} ms, {own / baseline:.2f} x")


if __name__ == "__main__":
    main(sys.argv[1:])
