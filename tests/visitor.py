"""What a person does on a page."""

from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.harness import settle, thumb_centre

# A point's place on the screen, from its data coordinates.
_PLACE = """(plot, [x, y]) => {
    const box = plot.getBoundingClientRect(), {xaxis, yaxis} = plot._fullLayout;
    return [box.left + xaxis._offset + xaxis.l2p(x), box.top + yaxis._offset + yaxis.l2p(y)];
}"""
# Plotly takes a click that comes soon after another for a double click.
_TAKES_A_SINGLE_CLICK = """plot =>
    Date.now() - (plot._mouseDownTime ?? 0) > plot._context.doubleClickDelay"""

# The text of any exception or Stop button, neither of which a page at rest should have.
_LEFT_OVER = """Array.from(
    document.querySelectorAll('[data-testid="stException"], [class*="st-key-stop-"]'),
    element => element.textContent)"""


class Visitor:
    def __init__(self, page, url):
        self.page = page
        self.url = url
        self.outside_requests = []
        self.last_download_url = None
        self._downloading = set()  # the scripts and styles that Streamlit fetches on first use
        self.main = page.get_by_test_id("stMain")
        self.sidebar = page.get_by_test_id("stSidebar")
        self._listeners = {
            "request": self._note_request,
            "requestfinished": self._note_request_end,
            "requestfailed": self._note_request_end,
        }
        for event, listener in self._listeners.items():
            page.on(event, listener)

    def _note_request(self, request):
        if not request.url.startswith((self.url, "data:", "blob:")):
            self.outside_requests.append(request.url)
        if request.is_navigation_request():
            self._downloading.clear()
        elif request.resource_type in ("script", "stylesheet"):
            self._downloading.add(request)

    def _note_request_end(self, request):
        self._downloading.discard(request)

    def open(self, link):
        self.page.goto(link if link.startswith("http") else self.url + link)
        return self.wait()

    def leave(self):
        """End the session, and leave the tab as a new visitor needs it."""
        self.page.mouse.up()
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.evaluate("onbeforeunload = null; localStorage.clear(); sessionStorage.clear()")
        self.page.goto(f"{self.url}/_stcore/health")
        for event, listener in self._listeners.items():
            self.page.remove_listener(event, listener)

    def wait(self):
        settle(self.page)
        while self._downloading:
            if response := self._downloading.pop().response():
                response.finished()
            settle(self.page)
        assert self.page.evaluate(_LEFT_OVER) == []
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
        self.page.locator(f".st-key-{key} input").fill(option)  # a long list draws only a few
        self.page.get_by_role("option", name=option, exact=True).click()
        return self.wait()

    def upload(self, path):
        chooser = self.page.locator("input[type=file]").element_handle()
        chooser.set_input_files(path)
        self.page.wait_for_function("chooser => !chooser.isConnected", arg=chooser)
        return self.wait()

    def plot(self, name):
        return self.page.locator(f".st-key-frame-{name} .js-plotly-plot")

    def bottom_of_first_chart(self):
        box = self.main.locator(".js-plotly-plot").first.bounding_box()
        return box["y"] + box["height"]

    def traces(self, name):
        return self.plot(name).evaluate("plot => plot.data")

    def plot_to_click(self, name):
        """The plot, once it will take a click as a single one."""
        plot = self.plot(name)
        self.page.wait_for_function(_TAKES_A_SINGLE_CLICK, arg=plot.element_handle())
        return plot

    def point(self, name, x, y):
        """Move the pointer to a chart's point, and return its place on the screen."""
        plot = self.plot_to_click(name)
        plot.scroll_into_view_if_needed()
        place = plot.evaluate(_PLACE, [x, y])
        self.page.mouse.move(*place)
        self.wait()  # Plotly clicks what it has found under the pointer, and it looks on a timer
        return place

    def click_point(self, name, x, y):
        self.page.mouse.click(*self.point(name, x, y))
        return self.wait()

    def download(self, label, suffix=""):
        """`suffix` tells this file from one that was asked for earlier and is still to come."""
        with self.page.expect_download(
            lambda file: file.suggested_filename.endswith(suffix), timeout=90_000
        ) as started:
            self.page.get_by_role("button", name=label).first.click()
        self.last_download_url = started.value.url
        data = started.value.path().read_bytes()
        self.wait()
        return data

    def export_text(self, tab):
        body = self.page.get_by_test_id("stPopoverBody")
        body.get_by_role("tab", name=tab).click()
        return body.locator("code").filter(visible=True).inner_text()


class Gate:
    """Stands between a tab and its server, so that a test decides when the server is heard."""

    def __init__(self, page):
        self._socket = None
        self._held = None  # the waiting messages, or None while the gate is open
        self._closing_text = None
        self.finished_runs = 0  # on the server, whether or not the tab has heard
        page.route_web_socket("**/stream", self._connect)

    def _connect(self, socket):
        self._socket = socket
        socket.connect_to_server().on_message(self._receive)

    def _receive(self, message):
        sent = ForwardMsg.FromString(message)
        if sent.WhichOneof("type") == "script_finished":
            self.finished_runs += sent.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY
        if self._held is not None:
            self._held.append(message)
            return
        self._socket.send(message)
        if self._closing_text and self._closing_text.encode() in message:
            self.close()

    def close(self):
        self._held = []

    def has_more_runs_than(self, count, page):
        page.evaluate("0")  # which lets Playwright hand over the messages
        return self.finished_runs > count

    def close_after(self, text):
        """Close behind the next message that holds this text."""
        self._closing_text = text

    def pass_one(self):
        """Let the oldest waiting message through, if there is one."""
        if self._held:
            self._socket.send(self._held.pop(0))

    def open(self):
        self._closing_text = None
        while self._held:
            self.pass_one()
        self._held = None
