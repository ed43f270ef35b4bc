import pytest

from tests.conftest import launched_browser
from tests.visitor import Gate, Visitor

pytest.register_assert_rewrite("tests.ui.faults")  # so that a failure lists the faults

DESKTOP = {"width": 1280, "height": 720}
# Without a graphics card, each frame of an animation takes time from the tests.
STILL = """const sheet = new CSSStyleSheet();
    sheet.replaceSync(`* { animation: none !important; transition: none !important }
        [data-testid="stStatusWidget"] { display: none !important }`);
    document.adoptedStyleSheets.push(sheet);"""


@pytest.fixture(scope="package")
def browser():
    yield from launched_browser()


@pytest.fixture(scope="package")
def idle_tabs():
    """By their options. A used tab has compiled the scripts, and opens a page in half the time."""
    return {}


def new_tab(browser, options):
    page = browser.new_context(**options).new_page()
    page.add_init_script(STILL)
    return page


@pytest.fixture(scope="package")
def gated_tab(browser):
    """A gate cannot be taken off its tab, so this tab is kept apart from the others."""
    page = new_tab(browser, {"viewport": DESKTOP})
    return page, Gate(page)


@pytest.fixture
def gated_visitor(gated_tab, server):
    """A visitor who has not come to the dashboard yet, and the open gate on their connection."""
    page, gate = gated_tab
    one = Visitor(page, server.url)
    yield one, gate
    gate.open()
    one.leave()
    assert one.outside_requests == []


@pytest.fixture
def visitor(browser, server, idle_tabs):
    """Makes visitors, each with a session and a browser profile that nobody else is using.

    One without a link has not come to the dashboard yet.
    """
    visitors = []

    def arrive(link="/", *, viewport=DESKTOP, color_scheme="light", **options):
        idle = idle_tabs.setdefault(str(options), [])
        page = idle.pop() if idle else new_tab(browser, options)
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=color_scheme)
        visitors.append((Visitor(page, server.url), idle))
        return visitors[-1][0].open(link) if link else visitors[-1][0]

    yield arrive
    for one, idle in visitors:
        one.leave()
        idle.append(one.page)
    assert [url for one, _ in visitors for url in one.outside_requests] == []
