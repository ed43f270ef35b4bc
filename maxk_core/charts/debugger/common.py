"""What the charts of errors share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import NEUTRAL, Figure, Trace
from maxk_core.scene.scene import Scene

_LEAST_SPAN = 1e-4  # pt: any less would magnify rounding into bars


def errors_figure(
    traces: Sequence[Trace], points: ArrayLike, margins: ArrayLike, title: str, **layout: Any
) -> Figure:
    """Rows of errors in percentage points, on an axis that holds 0 and every interval."""
    ends = np.r_[0, np.subtract(points, margins), np.add(points, margins)]
    pad = max(0.04 * float(np.ptp(ends)), _LEAST_SPAN / 2)
    span = [float(ends.min() - pad), float(ends.max() + pad)]
    across = theme.axis(title, range=span, nticks=7, zeroline=True, zerolinecolor=NEUTRAL)
    figure = theme.figure(traces, xaxis=across, **layout)
    # On a phone the rows' labels lie over the plot, where the line at 0 would cross them.
    return narrow.when_narrow(figure, layout={"xaxis": {"zeroline": False}})


def idle_overall(scene: Scene) -> tuple[str, ...]:
    """A chart about all inputs does not depend on the chosen v."""
    return () if scene.settings.scope == "v" else ("v",)
