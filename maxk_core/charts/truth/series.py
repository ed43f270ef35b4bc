"""A sweep's rows as series that can be told apart: by colour for a method, and by style within."""

import html
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from maxk_core.charts.colours import method_colours
from maxk_core.drawing import theme
from maxk_core.drawing.theme import PlotlyTrace
from maxk_core.errors import MaxKError

MOST_SERIES = 12
_SYMBOLS = {"sigma": "σ", "bins": "b"}
DASHES = "solid", "dash", "dot", "dashdot", "longdash"
_FILLS = "", "-open", "-open-dot"
_SPARE_SHAPES = "triangle-left", "triangle-right", "hexagram"  # which no method has


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    colour: str
    rows: pd.DataFrame
    place: int = 0  # among the series of its colour

    @property
    def dash(self) -> str:
        return DASHES[self.place % len(DASHES)]

    @property
    def marker(self) -> dict[str, Any]:
        """The colour's own shape, filled and then open, and after that other shapes."""
        if self.place == 0:
            return {}
        shapes = theme.SYMBOLS.get(self.colour, "circle"), *_SPARE_SHAPES
        shape, fill = divmod(self.place, len(_FILLS))
        symbol = shapes[shape % len(shapes)] + _FILLS[fill]
        return {"symbol": symbol, "line": {"width": 1, "color": self.colour}}

    def line(self, column: str, y: ArrayLike, width: float = 2, **style: Any) -> PlotlyTrace:
        """Its rows as joined markers, against one of their columns."""
        stroke = {"color": self.colour, "width": width, "dash": self.dash}
        joined = {"mode": "lines+markers", "line": stroke, "marker": self.marker}
        return theme.markers(self.name, self.rows[column], y, self.colour, **joined, **style)


def split(name: str, colour: str, rows: pd.DataFrame, by: str, values: list[float]) -> list[Series]:
    """A series for each of the `values` in the column `by`. A lone value goes unnamed."""
    series = []
    for place, value in enumerate(values):
        matching = rows[rows[by] == value]
        label = f"{name}, {_SYMBOLS[by]} = {value:g}" if len(values) > 1 else name
        if len(matching):
            series.append(Series(label, colour, matching, place))
    return series


def by_method(table: pd.DataFrame, by: str, colours: dict[str, str] | None = None) -> list[Series]:
    """A series for each method and each value in the column `by`."""
    colours = colours or method_colours(table["method"].unique())
    values = sorted(table[by].unique())
    series = []
    for method, rows in table.groupby("method", sort=False):
        name = html.escape(str(method))
        series += split(name, colours[str(method)], rows, by, values)
    if len(series) > MOST_SERIES:
        raise MaxKError(
            f"This would draw {len(series)} series, and {MOST_SERIES} are the most that can be "
            f"told apart. Choose one {by} or one method."
        )
    return series
