"""A figure as a browser gets it."""

from typing import NamedTuple

from plotly.io.json import to_json_plotly

from maxk_core.drawing import narrow
from maxk_core.drawing.theme import Figure

PRESENTING_FONT = 18


class OnScreen(NamedTuple):
    json: str
    height: int


def on_screen(figure: Figure, presenting: bool) -> OnScreen:
    layout = dict(narrow.carrying(figure)["layout"])
    if presenting:
        layout.update(font={"size": PRESENTING_FONT}, height=round(1.15 * layout["height"]))
    return OnScreen(to_json_plotly({**figure, "layout": layout}), layout["height"])
