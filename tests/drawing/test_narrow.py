import copy

import pandas as pd
import plotly.graph_objects as go
import pytest

from maxk_core.drawing import narrow, theme
from maxk_core.drawing.panels import side_by_side
from maxk_core.drawing.waterfall import waterfall

PHONE, DESKTOP = 364, 900


def plain(*names, **layout):
    traces = [theme.line(name, [0, 1], [0, 1], theme.TRUTH) for name in names]
    return theme.figure(traces, **{"xaxis": theme.axis("x"), "yaxis": theme.axis("y"), **layout})


def plot_height(figure):
    layout = figure["layout"]
    return layout["height"] - layout["margin"]["t"] - layout["margin"]["b"]


def test_a_long_legend_wraps_without_taking_room_from_the_plot():
    figure = plain("Truth", "Estimate, now (" + "a setting, " * 6 + "and <b>one more</b>)")
    before = copy.deepcopy(figure)
    small = narrow.fitted(figure, PHONE)
    assert narrow.fitted(figure, DESKTOP) == figure == before
    name = small["data"][1]["name"]
    assert name.replace("<br>", " ") == figure["data"][1]["name"]
    assert narrow.letters(name) <= 42
    assert small["layout"]["height"] > figure["layout"]["height"]
    assert plot_height(small) == plot_height(figure)


def test_a_charts_own_changes_win_and_merge_by_position():
    changes = {"layout": {"margin": {"l": 99}}, "data": [{}, {"line": {"width": 1}}]}
    figure = narrow.when_narrow(plain("a", "b", "c"), below=700, **changes)
    small = narrow.fitted(figure, 699)
    assert small["layout"]["margin"]["l"] == 99
    assert [trace["line"]["width"] for trace in small["data"]] == [2, 1, 2]
    assert narrow.fitted(figure, 700) == figure


@pytest.mark.parametrize("share_y", [False, True])
def test_panels_lie_in_a_row_and_stack_in_order(share_y):
    note = theme.note("here", 1, 0.5, xref="paper")
    figures = [plain("Truth"), plain("Truth", "Estimate"), plain("Truth", annotations=[note])]
    figure = side_by_side(figures, titles="abc", share_y=share_y)
    assert [trace["showlegend"] for trace in figure["data"]] == [True, False, True, False]
    wide, small = (go.Figure(narrow.fitted(figure, width)).layout for width in (DESKTOP, PHONE))
    assert (wide.annotations[2].xref, wide.annotations[2].yref) == ("x3 domain", "y3")
    across = [end for axis in (wide.xaxis, wide.xaxis2, wide.xaxis3) for end in axis.domain]
    up = [end for axis in (small.yaxis3, small.yaxis2, small.yaxis) for end in axis.domain]
    assert (across, up) == (sorted(across), sorted(up))
    assert wide.yaxis.domain == wide.yaxis3.domain
    assert (small.xaxis3.domain, small.yaxis3.title.text) == ((0, 1), "y")


def test_a_waterfalls_labels_go_above_their_bars():
    steps = ["Truth", "A logit's terms independent"]
    table = pd.DataFrame({"step": steps, "value": [0.9, 0.8], "change": [0, -0.1]})
    small = go.Figure(narrow.fitted(waterfall(table, "Accuracy", []), PHONE))
    label, bar = small.layout.annotations[1], small.data[1]
    assert label.text.startswith(steps[1])
    assert small.layout.yaxis.range[0] > bar.y[0] > small.layout.yaxis.range[1]  # downwards
    assert (label.yanchor, label.y) == ("bottom", bar.y[0] - bar.width / 2)
    assert small.layout.yaxis.showticklabels is False
