"""In a real browser: from releasing a slider to redrawn charts, beside a bare Streamlit page."""

import random
import statistics
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import psutil
from playwright.sync_api import Page

from tests.harness import BARE, Server, chromium, open_page, serve, settle, thumb_centre

MOVES = 15
PREPARED_MOVES = 7  # fewer, since each waits for the page to fetch ahead
_PIXELS_A_STEP = 2.28  # of σ, whose slider has 100
PAGES = {"/": 1, "/attention": 4, "/logits": 4}  # and how many charts each has
SLIDERS = {"sigma": 1, "bins": 1, "v": -1}  # and which way to move it

# Notes what every frame shows, and when the mouse is released and the page's run ends.
_WATCH = """() => {
    const log = window.log = {frames: [], running: false};
    addEventListener('pointerup', () => log.release ??= performance.now(), true);
    const look = () => {
        const plots = [...document.querySelectorAll('.js-plotly-plot')].filter(p => p._fullData);
        const running = !document.querySelector('[data-test-script-state="notRunning"]');
        log.frames.push({at: performance.now(), shown: plots.map(p => [p.data, p.layout.shapes])});
        if (log.running && !running) log.ended = performance.now();
        log.running = running;
        if (window.log === log) requestAnimationFrame(look);
    };
    look();
}"""
# Charts count as redrawn in the frame after the one from which they all hold their final figure.
_READ = """() => {
    const {frames, release, ended} = window.log, shown = frames.map(f => JSON.stringify(f.shown));
    window.log = null;
    if (shown[0] === shown.at(-1)) throw new Error('The charts were not redrawn.');
    const redrawn = frames[shown.findLastIndex(one => one !== shown.at(-1)) + 2].at;
    return [redrawn, Math.max(redrawn, ended ?? 0)].map(at => Math.max(at - release, 0));
}"""


class Times(NamedTuple):
    charts: float
    page: float  # until its numbers and words are also up to date


class Subject(NamedTuple):
    page: Page
    server: Server
    slider: str
    way: int

    def rest(self) -> None:
        """Wait out any fetching ahead, so that it cannot slow the page that is timed next."""
        settle(self.page)
        while psutil.Process(self.server.pid).cpu_percent(0.4) > 5:
            pass

    def new_draw(self) -> None:
        """Leave the slider, for noise that no cache has seen."""
        self.page.mouse.move(700, 10)
        if (button := self.page.get_by_role("button", name="New draw")).count():
            button.click()
            self.page.wait_for_timeout(200)
            self.rest()

    def drag(self, pixels: int, hold_ms: int = 0) -> Times:
        """Unless held, it is released at once, which gives less notice than a hand does."""
        x, y = thumb_centre(self.page, f"sidebar-{self.slider}")
        self.page.evaluate(_WATCH)
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + self.way * pixels, y)
        if hold_ms:
            self.page.wait_for_timeout(hold_ms)
        self.page.mouse.up()
        self.page.wait_for_timeout(200)
        settle(self.page)
        return Times(*self.page.evaluate(_READ))


def nudge(subject: Subject, number: int) -> Times:
    """A step or two onward, to a value that has not been shown."""
    return subject.drag(4)


def jump(subject: Subject, number: int) -> Times:
    """The first move on a new draw, of a dozen steps."""
    subject.new_draw()
    return subject.drag(27 * (-1) ** number)


def unprepared(subject: Subject, number: int, hold_ms: int = 0) -> Times:
    """A nudge with nothing fetched ahead, as just after another change or far from the thumb."""
    subject.page.evaluate("Object.defineProperty(navigator.connection, 'saveData', {value: true})")
    if number == 0:
        subject.new_draw()
    return subject.drag(4, hold_ms)


def held(subject: Subject, number: int) -> Times:
    """The same, released after 100 ms, about as long as a click lasts."""
    return unprepared(subject, number, hold_ms=100)


def in_turn(move: Callable[[Subject, int], Times], *subjects: Subject) -> list[list[Times]]:
    times: list[list[Times]] = [[] for _ in subjects]
    for number in range(MOVES if move in (held, unprepared) else PREPARED_MOVES):
        for subject, own in zip(subjects, times, strict=True):
            own.append(move(subject, number))
            subject.rest()
    return times


def roam(subject: Subject) -> list[Times]:
    """Jumps of σ to anywhere, about one a second, from the moment that the page is drawn."""
    times, at = [], 10
    for to in random.Random(1).sample([i for i in range(3, 98) if abs(i - at) > 2], MOVES):
        if abs(to - at) >= 2:
            times.append(subject.drag(round((to - at) * _PIXELS_A_STEP)))
            subject.page.wait_for_timeout(400)
            at = to
    return times


def report(label: str, ours: list[Times], bare: list[Times]) -> None:
    charts, page = map(statistics.median, zip(*ours, strict=True))
    yardstick = statistics.median(times.charts for times in bare)
    slow = sum(times.charts > 1.5 * yardstick for times in ours)
    print(
        f"{label:<28} charts {charts:4.0f} ms, bare {yardstick:4.0f} ms, "
        f"{charts / yardstick:.2f} x, {slow} of {len(ours)} over 1.5 x; whole page {page:4.0f} ms",
        flush=True,
    )


def main(paths: Sequence[str]) -> None:
    cases = [(slider, nudge) for slider in SLIDERS] + [
        ("sigma", move) for move in (jump, held, unprepared)
    ]
    with chromium() as browser, serve() as ours, serve(BARE) as bare:
        for path in paths or PAGES:
            bare_url = f"{bare.url}/?charts={PAGES[path]}"
            for seed, (slider, move) in enumerate(cases, 10 * len(path)):
                with (
                    open_page(browser, f"{ours.url}{path}?seed={100 * seed}") as page,
                    open_page(browser, bare_url) as other,
                ):
                    one = Subject(page, ours, slider, SLIDERS[slider])
                    one.rest()
                    times = in_turn(move, one, Subject(other, bare, "sigma", 1))
                report(f"{path} {slider} {move.__name__}", *times)
            # One after the other, since taking turns would give our page time to fetch ahead.
            times = []
            for server, url in (ours, f"{ours.url}{path}?seed={len(path)}"), (bare, bare_url):
                with open_page(browser, url) as page:
                    times.append(roam(Subject(page, server, "sigma", 1)))
            report(f"{path} sigma roam", *times)


if __name__ == "__main__":
    main(sys.argv[1:])
