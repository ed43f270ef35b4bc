"""A node's box in the graph: a part with its name, which patches it, and a part that opens it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import log_odds
from maxk_core.charts.debugger.graph_layout import HALF_HEIGHT, HALF_WIDTH, PLACES
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import ACCENT, CLEAR, ESTIMATE, NEUTRAL, TRUTH, Trace, faded
from maxk_core.estimators.note.nodes import NODES, SOURCES
from maxk_core.scene.settings import Settings

FAR = 0.5  # the distance that gets the full colour
PATCH, OPEN = "patch", "open"  # what a click asks for; its customdata is the node and one of these


class Part(NamedTuple):
    """A rectangle in a box, as shares of the box from its top left corner."""

    left: float
    right: float
    top: float = 0
    bottom: float = 1

    def point(self, name: str, across: Any, down: Any) -> tuple[Any, Any]:
        """The place in the graph that lies these shares across and down this part of a box."""
        x, y = PLACES[name]
        return (
            x + HALF_WIDTH * (2 * (self.left + across * (self.right - self.left)) - 1),
            y + HALF_HEIGHT * (2 * (self.top + down * (self.bottom - self.top)) - 1),
        )


class Look(NamedTuple):
    name: Part
    detail: Part
    lane: int  # pixels, to which text is wrapped


WIDE = Look(Part(0, 0.67), Part(0.67, 1), 260)
NARROW = Look(Part(0, 1, 0, 0.7), Part(0, 1, 0.7, 1), 92)


def small(text: str) -> str:
    """Text that is smaller than the figure's, and still grows in present mode."""
    return f'<span style="font-size:84%">{text}</span>'


def _bars(part: Part, action: str, hover: Sequence[str], marker: dict[str, Any]) -> Trace:
    """Bars, since shapes cannot be clicked."""
    (x0, y0), (x1, y1) = (np.transpose([part.point(one, t, t) for one in NODES]) for t in (0, 1))
    place = {"base": theme.listed(x0), "width": theme.listed(y1 - y0), "orientation": "h"}
    clicks = {"customdata": [[name, action] for name in NODES], "hover": list(hover)}
    return theme.bars(None, x1 - x0, (y0 + y1) / 2, CLEAR, marker=marker, **place, **clicks)


def _miniatures(table: pd.DataFrame, column: str, part: Part) -> tuple[list[Any], list[Any]]:
    """Each node's step CDF, on an axis that holds both its truth and its estimate."""
    xs: list[Any] = []
    ys: list[Any] = []
    pairs = table[["truth", "estimate"]].to_numpy().reshape(len(NODES), -1, 2)
    for (name, node), pair in zip(NODES.items(), pairs, strict=True):
        both = log_odds(pair) if node.kind == "probability" else pair
        varies = np.ptp(both) > 1e-9 * (1 + np.abs(both).max())
        unit = (both - both.min()) / np.ptp(both) if varies else np.full(both.shape, 0.5)
        across = np.r_[-0.04, unit[:, int(column == "estimate")].repeat(2), 1.04]
        up = np.linspace(0, 1, len(both) + 1).repeat(2)
        x, y = part.point(name, 0.09 + 0.66 * across, 0.82 - 0.64 * up)
        xs += [*x.round(4), None]
        ys += [*y.round(4), None]
    return xs, ys


def traces(table: pd.DataFrame, s: Settings, look: Look) -> list[Trace]:
    apart = table.groupby("node", sort=False)["distance"].first().tolist()
    patched = np.isin(list(NODES), s.patch)
    shades = [faded(ACCENT, 0.6 * min(far / FAR, 1)) for far in apart]
    border = {
        "color": np.where(patched, TRUTH, NEUTRAL).tolist(),
        "width": (1 + 2 * patched).tolist(),
    }
    names = {"color": np.where(patched, faded(TRUTH, 0.3), shades).tolist(), "line": border}
    fills = [faded(NEUTRAL, 0.3) if name == s.node else CLEAR for name in NODES]
    details = {"color": fills, "line": {"color": NEUTRAL, "width": 1}}
    patching = np.where(patched, "Patched: click to undo", "Click to replace by the truth")
    opening = [f"Distance from the truth {far:.2f}: click for the detail" for far in apart]
    truth, estimate = (_miniatures(table, side, look.detail) for side in ("truth", "estimate"))
    return [
        theme.line(small("Truth"), *truth, faded(TRUTH, 0.65), width=4),
        theme.line(small("Estimate"), *estimate, ESTIMATE, width=1.5),
        _key("Far from the truth", faded(ACCENT, 0.6), NEUTRAL),
        _key("Patched", faded(TRUTH, 0.3), TRUTH),
        _bars(look.detail, OPEN, opening, details),
        _bars(look.name, PATCH, patching.tolist(), names),
    ]


def _key(name: str, fill: str, border: str) -> Trace:
    """A box for the legend alone: it lies outside the graph."""
    box = {"symbol": "square", "line": {"color": border, "width": 2}}
    return theme.markers(small(name), [-9], [0], fill, marker=box, hoverinfo="skip")


def labels(look: Look) -> list[dict[str, Any]]:
    texts = {name: f"<b>{name}</b>: {line}" for name, line in SOURCES.items()}
    texts |= {name: node.label for name, node in NODES.items()}
    left = {"xanchor": "left", "align": "left"}
    return [
        theme.note(
            small(narrow.wrapped(text, look.lane)), *look.name.point(name, 0.01, 0.5), **left
        )
        for name, text in texts.items()
    ] + [theme.note("›", *look.detail.point(name, 0.9, 0.5)) for name in NODES]
