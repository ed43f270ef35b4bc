"""What a person does on a page."""

from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from tests.harness import settle, thumb_centre

# A point's place on the screen, from its data coordinates.
_PLACE = """(plot, [x, y]) => {
    const box = plot.getBoundingClientRect(), {xaxis, yaxis} = plot._fullLayout;
    return [box.left + xaxis._offset + xaxis.l2p(x), box.top + yaxis._offset + yaxis.l2p(y)];
}"""


class Visitor:
    def __init__(self, page, url):
        self.page, self.url, self.outside_requests = page, url, []
        self.main = page.get_by_test_id("stMain")
        self.sidebar = page.get_by_test_id("stSidebar")
        page.on("request", self._note)

    def _note(self, request):
        if not request.url.startswith((self.url, "data:", "blob:")):
            self.outside_requests.append(request.url)

    def open(self, link):
        self.page.goto(link if link.startswith("http") else self.url + link)
        return self.wait()

    def leave(self):
        """End the session, and leave the tab as a new visitor needs it."""
        self.page.mouse.up()
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.evaluate("onbeforeunload = null; localStorage.clear(); sessionStorage.clear()")
        self.page.goto(f"{self.url}/_stcore/health")
        self.page.remove_listener("request", self._note)

    def wait(self):
        self.page.wait_for_timeout(200)
        settle(self.page)
        assert self.page.get_by_test_id("stException").count() == 0
        return self

    @property
    def text(self):
        return self.main.inner_text().replace("\u2060", "")

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.page.url).query))

    @property
    def numbers(self):
        return self.page.get_by_test_id("stMetricValue").all_inner_texts()

    @property
    def errors(self):
        return self.page.get_by_test_id("stAlertContentError").all_inner_texts()

    @property
    def selected(self):
        """What each row of buttons has chosen."""
        return self.main.locator(
            '[data-testid="stButtonGroup"] [aria-checked="true"]'
        ).all_inner_texts()

    def back(self):
        self.page.go_back()
        return self.wait()

    def click(self, text, *, wait=True):
        self.page.get_by_text(text, exact=True).filter(visible=True).first.click()
        return self.wait() if wait else self

    def go_to(self, title, *, wait=True):
        links = self.page.get_by_test_id("stTopNavLinkContainer")
        link = links.filter(has_text=title, visible=True)
        if not link.count():
            self.page.get_by_test_id("stTopNavSection").filter(visible=True).first.click()
        link.first.click()
        return self.wait() if wait else self

    def nudge(self, key, press="ArrowRight", *, wait=True):
        self.page.locator(f".st-key-{key}").get_by_role("slider").press(press)
        self.page.wait_for_timeout(300)  # a slider waits for more keys before it reports
        return self.wait() if wait else self

    def hold(self, key, pixels):
        """Drag a slider without letting go, and return the value under the thumb."""
        thumb = self.page.locator(f".st-key-{key}").get_by_test_id("stSliderThumbValue")
        (x, y), before = thumb_centre(self.page, key), thumb.inner_text()
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + pixels, y)
        if pixels:
            expect(thumb).not_to_have_text(before)
        return float(thumb.inner_text())

    def type(self, key, text):
        field = self.page.locator(f".st-key-{key} input")
        field.fill(text)
        field.press("Enter")
        return self.wait()

    def choose(self, key, option):
        self.page.locator(f".st-key-{key} input").click()
        self.page.get_by_role("option", name=option, exact=True).click()
        return self.wait()

    def upload(self, path):
        chooser = self.page.locator("input[type=file]").element_handle()
        chooser.set_input_files(path)
        self.page.wait_for_function("chooser => !chooser.isConnected", arg=chooser)
        return self.wait()

    def plot(self, name):
        return self.page.locator(f".st-key-frame-{name} .js-plotly-plot")

    def traces(self, name):
        return self.plot(name).evaluate("plot => plot.data")

    def click_point(self, name, x, y):
        self.plot(name).scroll_into_view_if_needed()
        place = self.plot(name).evaluate(_PLACE, [x, y])
        self.page.mouse.move(*place)
        self.page.wait_for_timeout(200)
        self.page.mouse.click(*place, delay=30)
        self.page.wait_for_timeout(400)
        return self.wait()

    def download(self, label):
        with self.page.expect_download(timeout=90_000) as started:
            self.page.get_by_role("button", name=label).first.click()
        data = started.value.path().read_bytes()
        self.wait()
        return data

    def export_text(self, tab):
        body = self.page.get_by_test_id("stPopoverBody")
        body.get_by_role("tab", name=tab).click()
        return body.locator("code").filter(visible=True).inner_text()
