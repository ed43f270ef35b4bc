"""The chart component, plot.js, in a real browser."""

import itertools

from maxk_core.ui.browser import scripts
from maxk_core.ui.browser.routes import LIBRARY
from tests.ui.faults import assert_opens_on

# Calls a fresh copy of the script as Streamlit would, and gives the height of what it draws.
# Figure 0 is of a run that was overtaken, figure 1 mounts the chart, and figure 2 is relayed.
DELIVER = """async ([script, library, order]) => {
    const {default: mount} = await import(URL.createObjectURL(
        new Blob([script], {type: 'text/javascript'})));
    const parentElement = document.body.appendChild(document.createElement('div'));
    for (const number of order) {
        const figure = JSON.stringify({data: [{y: [number]}], layout: {}});
        const data = {name: 'a', height: 200, server: 's', library, number, figure};
        const cleanUp = await mount({data: {...data, relayed: number == 2}, parentElement});
        while (document.querySelector('[aria-busy=true]')) await new Promise(requestAnimationFrame);
        if (number == 0) cleanUp();
    }
    const y = parentElement.querySelector('.js-plotly-plot')?.data?.[0].y[0];
    parentElement.remove();
    return y;
}"""


def test_a_chart_ends_on_its_newest_figure_in_whatever_order_they_arrive(visitor, server):
    script, page = scripts.script("plot"), visitor(None).page
    page.goto(f"{server.url}/_stcore/health")
    for order in itertools.permutations(range(3)):
        assert page.evaluate(DELIVER, [script, f"/{LIBRARY}", order]) == 2, order


def test_resetting_the_axes_goes_back_to_those_of_the_figure_on_show(visitor):
    def height():
        return one.wait().plot("score-max").evaluate("plot => plot._fullLayout.yaxis.range[1]")

    def zoom():
        one.plot("score-max").evaluate("plot => { Plotly.relayout(plot, {'yaxis.range': [0, 9]}) }")

    one = visitor("/attention?sigma=1")
    first = height()
    one.nudge("sidebar-sigma", "Home")
    own = height()
    assert own > 2 * first
    zoom()
    one.plot("score-max").dblclick()
    assert height() == own
    zoom()
    one.plot("score-max").get_by_label("Reset axes").click()
    assert height() == own


def test_a_library_that_cannot_be_downloaded_is_reported_in_words(visitor, server):
    page = visitor(None).page
    page.route("**/plotly-*.js", lambda route: route.abort())
    page.goto(server.url)
    page.get_by_text("This chart could not be downloaded").wait_for()
    assert "Error" not in page.inner_text("body")


def test_a_chart_fits_its_place_and_the_full_screen(visitor):
    def wait_for_width(test):
        one.page.wait_for_function(f"document.querySelector('.main-svg').clientWidth {test}")

    one = visitor("/attention")
    assert_opens_on(one, "attention-max")
    one.plot("attention-max").hover()
    one.plot("attention-max").get_by_label("Full screen").click()
    wait_for_width("> 1000")
    one.plot("attention-max").get_by_label("Full screen").click()
    wait_for_width("< 500")
    one.page.set_viewport_size({"width": 1700, "height": 720})
    wait_for_width("> 600")
    assert "Attention on the maximum" in one.main.get_by_role("figure").first.aria_snapshot()
