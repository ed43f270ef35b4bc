"""Estimate beside truth, from a table with the columns estimate, truth, low and high.

`low` and `high` are the ends of the truth's interval.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from maxk_core import numerals
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import NEUTRAL, TRUTH, Figure, PlotlyTrace


class AccuracyScale(Scale):
    """Calling it turns probabilities into positions. Its methods take the probabilities."""

    def spanning(self, table: pd.DataFrame, title: str = "Soft accuracy", **options: Any) -> Any:
        return self.axis(title, self(table[["estimate", "low", "high"]]), **options)

    def band(self, x: ArrayLike, table: pd.DataFrame, colour: str = TRUTH) -> PlotlyTrace:
        return theme.band(x, self(table["low"]), self(table["high"]), colour)

    def whiskers(self, table: pd.DataFrame, colour: str, **style: float) -> dict[str, Any]:
        truth, low, high = self(table[["truth", "low", "high"]]).T
        return theme.whiskers(truth, low, high, colour, **style)

    def marks(
        self, name: str | None, x: ArrayLike, p: pd.Series, colour: str, **style: Any
    ) -> PlotlyTrace:
        """Markers that show their probability when they are pointed at."""
        hover = [numerals.probability(value) for value in p]
        return theme.markers(name, x, self(p), colour, hover=hover, **style)

    def dots(self, name: str, table: pd.DataFrame, colour: str, **style: Any) -> PlotlyTrace:
        """For `scatter`: the estimate against the truth, with the truth's interval."""
        x, y = self(table[["truth", "estimate"]]).T
        whiskers = self.whiskers(table, theme.faded(NEUTRAL, 0.5))
        return theme.markers(name, x, y, colour, error_x=whiskers, **style)

    def scatter(self, table: pd.DataFrame, traces: Sequence[PlotlyTrace]) -> Figure:
        drawn = self(table[["estimate", "low", "high"]])
        ends = [drawn.min(), drawn.max()]
        x_axis = self.spanning(table, "True soft accuracy")
        y_axis = self.spanning(table, "Estimated soft accuracy")
        # Good estimates crowd along it, so it lies on top.
        diagonal = theme.line("Estimate = truth", ends, ends, TRUTH, width=1.5, legendrank=0)
        figure = theme.figure([*traces, diagonal], height=430, xaxis=x_axis, yaxis=y_axis)
        return narrow.when_narrow(figure, layout={"height": 380})
