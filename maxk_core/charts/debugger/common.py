"""What the charts of errors share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import NEUTRAL, Figure
from maxk_core.scene.scene import Scene

_LEAST_SPAN = 1e-4  # pt: any less would magnify rounding into bars


def points_axis(title: str, points: ArrayLike, margins: ArrayLike) -> dict[str, Any]:
    """An axis in percentage points that holds 0 and every interval."""
    ends = np.r_[0, np.subtract(points, margins), np.add(points, margins)]
    pad = max(0.04 * float(np.ptp(ends)), _LEAST_SPAN / 2)
    span = [float(ends.min() - pad), float(ends.max() + pad)]
    return theme.axis(title, range=span, nticks=7, zeroline=True, zerolinecolor=NEUTRAL)


def uncrossed(figure: Figure) -> Figure:
    """On a phone the rows' labels lie over the plot, where the line at 0 would cross them."""
    return narrow.when_narrow(figure, layout={"xaxis": {"zeroline": False}})


def rows_axis(title: str, labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """Rows 0, 1, 2, … from the top."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(labels)}
    return theme.axis(title, range=[len(labels) - 0.5, -0.5], showgrid=False, **ticks, **options)


def idle_overall(scene: Scene) -> tuple[str, ...]:
    return () if scene.settings.scope == "v" else ("v",)
