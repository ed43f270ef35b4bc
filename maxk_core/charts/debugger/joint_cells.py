"""The opened bin of a sum or a product: its cells in the grid of all pairs of its inputs' bins.

That grid presumes independence, so it is drawn over the truth, which is a cloud with a point for
each sampled input.
"""

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import correlation
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.debugger import trail
from maxk_core.charts.steps import bin_mean, bin_name, scale_of, step_title, written
from maxk_core.drawing import theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import MISTAKES, TRUTH, Figure
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.sources import Bin, Cells, Operand
from maxk_core.scene.scene import Scene

READING = (
    "The grid of pairs presumes independence, which is false if the true cloud leans or leaves "
    "part of the grid empty; r is the correlation."
)
_CLOUD_POINTS = 1500
_LEAST_MISTAKES = 50  # that are drawn if the sample has them, however rare they are
_GRID_LINES = 40


def table_of(scene: Scene, at: Bin, cells: Cells) -> pd.DataFrame:
    """The cloud's points and then the grid's. The correlation is of all samples, as drawn."""
    true_x, true_y = trail.true_pairs(scene, at, cells)
    x_scale = scale_of(cells.x.upstream.step, scene, true_x)
    y_scale = scale_of(cells.y.upstream.step, scene, true_y)
    wrong = scene.observed(at.step).wrong
    is_shown = np.arange(len(wrong)) < _CLOUD_POINTS
    is_shown |= wrong & (wrong.cumsum() <= _LEAST_MISTAKES)
    # A very fine grid is thinned evenly, or it would hide the cloud.
    b = len(cells.shares)
    is_kept = np.isin(np.arange(b), np.linspace(0, b - 1, min(b, _GRID_LINES)).round())
    across, up = np.nonzero(np.outer(is_kept, is_kept) | (cells.shares > 0))
    shares = cells.shares[across, up]
    r = correlation(x_scale(true_x), y_scale(true_y))
    in_cloud = np.where(wrong[is_shown], "mistakes", "truth")
    return pd.DataFrame(
        {
            "series": np.r_[in_cloud, np.where(shares > 0, "bin", "grid")],
            "x": x_scale(np.r_[true_x[is_shown], cells.x.means[across]]),
            "x_axis": x_scale.name,
            "y": y_scale(np.r_[true_y[is_shown], cells.y.means[up]]),
            "y_axis": y_scale.name,
            "share": np.r_[np.zeros(len(in_cloud)), shares],
            "correlation": "" if r is None else r,
        }
    )


def _operand_title(operand: Operand, scene: Scene, at: Bin) -> str:
    name = operand.upstream.step
    if operand.copies == 1:
        return step_title(name, scene)
    total = "log Σ exp" if STEPS[at.step].kind == "log" else "Sum"
    return f"{total} of {operand.copies} other {'terms' if name == 'other_term' else 'scores'}"


def figure_of(table: pd.DataFrame, scene: Scene, at: Bin, cells: Cells) -> Figure:
    r = table["correlation"].iloc[0]
    r_text = "– (one side is constant)" if r == "" else f"<b>{r:+.2f}</b>"
    colour, size = estimate_colour(scene), 3 if len(cells.shares) > 20 else 5
    looks = {
        "truth": (f"Truth, r = {r_text}", TRUTH, {"size": 4, "opacity": 0.35}),
        "mistakes": ("Mistakes", MISTAKES, {"size": 5, "opacity": 0.7}),
        "grid": ("Other pairs", colour, {"size": size, "opacity": 0.6}),
        "bin": (
            bin_name(at.number, scene).capitalize(),
            colour,
            {"size": size + 5, "line": {"color": "#262730", "width": 1}},
        ),
    }
    traces = []
    for series, (name, shade, marker) in looks.items():
        rows = table[table["series"] == series]
        if len(rows):
            marks = theme.markers(name, rows["x"], rows["y"], shade, marker=marker)
            traces.append(marks | {"hoverinfo": "skip"})
    x_axis = Scale(table["x_axis"].iloc[0]).axis(_operand_title(cells.x, scene, at), table["x"])
    y_axis = Scale(table["y_axis"].iloc[0]).axis(_operand_title(cells.y, scene, at), table["y"])
    y_axis["title"]["text"] = y_axis["title"]["text"].replace(" (", "<br>(")
    return theme.figure(traces, xaxis=x_axis, yaxis=y_axis)


def finding(scene: Scene, at: Bin, cells: Cells) -> str:
    values = cells.values[cells.shares > 0]
    low, high, held = written(at, values.min(), values.max(), bin_mean(scene, at))
    if len(values) == 1:
        return f"The bin is one pair of its inputs' bins, which gives {held}."
    return f"The bin averages {len(values)} pairs, from {low} to {high}, into {held}."
