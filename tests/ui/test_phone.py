"""The dashboard on a 390 px touch screen, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from maxk_core.drawing import narrow, theme
from maxk_core.drawing.panels import side_by_side
from maxk_core.ui.browser.routes import LIBRARY
from tests.ui.faults import FAULTS

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def test_a_swipe_on_a_chart_scrolls_the_page_and_a_tap_opens_its_column(visitor):
    one = visitor("/logits", **PHONE)
    assert one.page.evaluate(FAULTS) == []
    plot = one.plot("logits")
    axes = "({_fullLayout: {xaxis, yaxis}}) => [xaxis.range, yaxis.range]"
    place = "(plot, x) => plot._fullLayout.xaxis._offset + plot._fullLayout.xaxis.l2p(x)"
    for column in 49, 62:  # each lies beside a column of markers
        one.plot_to_click("logits").tap(position={"x": plot.evaluate(place, column), "y": 150})
        one.page.wait_for_url(re.compile(f"logit={column}"))
        assert one.wait().query["logit"] == str(column)

    before, box = plot.evaluate(axes), plot.bounding_box()
    touch = one.page.context.new_cdp_session(one.page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 6]):
        point = {"x": 200 + 3 * step, "y": box["y"] + 230 - 25 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert plot.bounding_box()["y"] < box["y"] - 80
    assert plot.evaluate(axes) == before


def test_the_sandbox_shows_its_values_at_each_stage_that_a_button_reaches(visitor):
    one = visitor("/tour?step=sandbox&x=1001+1002+1003&y=1+2+3&bins=3", **PHONE)
    plot = one.plot("sandbox-steps")
    sums = [str(x + y) for x in (1001, 1002, 1003) for y in (1, 2, 3)]
    for button, title, values in (
        ("Sort", "The 9 values, sorted", sums),
        ("Average", "The 3 bin means", ["1002.67", "1004", "1005.33"]),
    ):
        plot.get_by_text(button, exact=True).tap(force=True)
        expect(plot.locator(".xtitle")).to_have_text(title, timeout=30_000)
        expect(plot.locator(".textpoint text")).to_have_text(values, timeout=30_000)
    assert one.page.evaluate(FAULTS) == []


def test_a_page_that_inlines_the_script_lays_a_figure_out_as_python_does(visitor, server):
    line = theme.line("A long name " * 4, [0, 1], [0, 1], theme.TRUTH)
    figure = side_by_side([theme.figure([line], xaxis=theme.axis("x"), yaxis=theme.axis("y"))] * 2)
    page = visitor(None).page
    page.goto(f"{server.url}/_stcore/health")
    page.set_content(
        '<!doctype html><body style="margin: 0"><div><div id="plot"></div></div>'
        f'<script src="/{LIBRARY}"></script><script>{narrow.script()}</script>'
    )
    draw = """async ([figure, width]) => {
        await Plotly.newPlot(plot, {...fitted(figure, width), config: {displayModeBar: false}});
        return plot.layout;
    }"""
    for width in 390, 900:
        drawn = page.evaluate(draw, [narrow.with_narrow_form(figure), width])
        meant = narrow.fitted(figure, width)["layout"]
        assert drawn["height"] == meant["height"]
        assert drawn["yaxis2"]["domain"] == pytest.approx(meant["yaxis2"]["domain"])
        assert page.evaluate(FAULTS) == []
    # Squeezed without its narrow form, it has the faults that these tests look for.
    squeezed = {"width": 200, "xaxis.title.text": "x" * 30}
    page.evaluate("changes => Plotly.relayout(plot, changes).then(() => null)", squeezed)
    found = " ".join(page.evaluate(FAULTS))
    assert ("lies on" in found, "px wide" in found) == (True, True)
