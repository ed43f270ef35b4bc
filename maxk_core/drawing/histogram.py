"""Drawing b bin means over true samples, as a histogram or as a step CDF."""

from typing import Any, Protocol

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import bin_samples
from maxk_core.arrays import Floats
from maxk_core.drawing import theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ESTIMATE, TRUTH, Figure, Trace, faded

TRUTH_BARS = 51  # odd, so that a constant sits in the middle of a bar
_COINCIDE = 0.003  # means closer than this share of the axis are drawn as one stem
_LABEL_GAP = 0.13  # the share of the axis that a stem's label needs

Part = dict[str, Any]


class Look(Protocol):
    """The settings that say how a distribution is drawn."""

    @property
    def axis(self) -> str: ...

    @property
    def style(self) -> str: ...


def distribution_table(
    means: Floats, samples: Floats, settings: Look, kind: str = "number"
) -> pd.DataFrame:
    """Columns series, x, width, y and mass, in the units of the column `axis`."""
    scale = Scale.choose(settings.axis, samples) if kind == "probability" else Scale()
    if settings.style == "cdf":
        quantiles = np.linspace(0, 1, 201)
        parts = [
            _part("truth", np.quantile(scale(samples), quantiles), quantiles),
            _steps("binned truth", scale(bin_samples(samples, len(means), kind))),
            _steps("estimate", scale(means)),
        ]
    else:
        bounded = kind == "probability" and scale.linear
        parts = _densities(scale(means), scale(samples), (0, 1) if bounded else (-np.inf, np.inf))
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame({**columns, "axis": scale.name})


def _part(series: str, x: Floats, y: Any, width: Any = 0.0, mass: Any = 0.0) -> Part:
    numbers = np.broadcast_arrays(x, width, y, mass)
    names = "x", "width", "y", "mass"
    return {"series": np.full(len(x), series), **dict(zip(names, numbers, strict=True))}


def _steps(series: str, means: Floats) -> Part:
    return _part(series, means, np.arange(1, len(means) + 1) / len(means), mass=1 / len(means))


def _densities(means: Floats, samples: Floats, bounds: tuple[float, float]) -> list[Part]:
    low, high = min(means[0], samples.min()), max(means[-1], samples.max())
    if high - low <= 1e-9 * max(abs(low), abs(high), 1e-100):
        low, high = np.add(low, np.array([-0.5, 0.5]) * max(1, 1e-6 * abs(low)))
    counts, edges = np.histogram(samples, TRUTH_BARS, (low, high))
    step, b = (high - low) / TRUTH_BARS, len(means)
    mass = counts / len(samples)

    # Runs of equal means become stems. Fine bins lie close anyway, so "equal" narrows with b.
    apart = np.diff(means, prepend=-np.inf) > _COINCIDE * min(1, 10 / b) * (high - low)
    group = np.cumsum(apart) - 1
    sizes = np.bincount(group)
    centres = np.bincount(group, means) / sizes
    stem = (sizes > 1) | (b == 1)
    inner = (centres[:-1] + centres[1:]) / 2
    outer = 2 * centres[[0, -1]] - (inner[[0, -1]] if len(inner) else centres)
    cuts = np.clip(np.r_[outer[0], inner, outer[1]], *bounds)
    widths, middles = np.diff(cuts)[~stem], ((cuts[:-1] + cuts[1:]) / 2)[~stem]
    return [
        _part("truth", edges[:-1] + step / 2, mass / step, step, mass),
        _part("bar", middles, 1 / (b * widths), widths, 1 / b),
        # As tall as the true bar that the same mass would make.
        _part("stem", centres[stem], sizes[stem] / (b * step), mass=sizes[stem] / b),
        _part("mean", means, 0.0, mass=1 / b),
    ]


def _by_series(table: pd.DataFrame) -> dict[str, dict[str, Floats]]:
    series = table["series"].to_numpy()
    columns = {name: table[name].to_numpy() for name in ("x", "width", "y", "mass")}
    return {
        name: {column: values[series == name] for column, values in columns.items()}
        for name in dict.fromkeys(series)
    }


def step_line(name: str | None, x: Floats, y: Floats, colour: str, **stroke: Any) -> Trace:
    return theme.line(name, np.r_[x[0], x], np.r_[0, y], colour, line={"shape": "hv", **stroke})


def distribution_traces(table: pd.DataFrame) -> list[Trace]:
    parts = _by_series(table)
    truth = parts["truth"]
    if "estimate" in parts:
        binned, estimate = parts["binned truth"], parts["estimate"]
        return [
            theme.line("Truth", truth["x"], truth["y"], faded(TRUTH, 0.45), line={"width": 5}),
            step_line("Truth in b bins", binned["x"], binned["y"], TRUTH, dash="dot"),
            step_line("Estimate", estimate["x"], estimate["y"], ESTIMATE, width=2.5),
        ]

    def filled(name: str, part: dict[str, Floats], fill: str, **stroke: Any) -> Trace:
        return theme.blocks(name, part["x"], part["width"], part["y"], fill, line=stroke)

    # The outline keeps a tail visible where its bars are thinner than a pixel.
    traces = [filled("Truth", truth, faded(TRUTH, 0.5), color=faded(TRUTH, 0.7), width=0.6)]
    if bar := parts.get("bar"):
        width = 2 if len(bar["x"]) <= 30 else 1
        traces.append(filled("Estimate", bar, faded(ESTIMATE, 0.12), color=ESTIMATE, width=width))
    if stem := parts.get("stem"):
        x, y = stem["x"], stem["y"]
        ends = theme.segments(x, x), theme.segments(0 * y, y)
        traces.append(theme.line(None if bar else "Estimate", *ends, ESTIMATE, line={"width": 3}))
        labelled: list[int] = []
        for i in np.argsort(-y, kind="stable"):
            if (np.abs(x[labelled] - x[i]) > _LABEL_GAP * np.ptp(truth["x"])).all():
                labelled.append(i)
        text = [f"{m:.0%}" if i in labelled else "" for i, m in enumerate(stem["mass"])]
        labels = {"mode": "markers+text", "text": text, "textposition": "top center"}
        traces.append(
            theme.markers(None, x, y, ESTIMATE, cliponaxis=False, hoverinfo="text", **labels)
        )
    mean = parts["mean"]
    size = {"size": 8 if len(mean["x"]) <= 30 else 4}
    traces.append(
        theme.markers(
            "Bin mean",
            mean["x"],
            mean["y"],
            ESTIMATE,
            marker=size,
            cliponaxis=False,
            hoverinfo="name",
        )
    )
    return traces


def distribution_axes(table: pd.DataFrame, title: str) -> tuple[dict[str, Any], dict[str, Any]]:
    x, reach = table["x"].to_numpy(), table["width"].to_numpy() / 2
    x_axis = Scale(table["axis"].iloc[0]).axis(title, np.r_[x - reach, x + reach], showgrid=False)
    if (table["series"] == "estimate").any():
        return x_axis, theme.axis("Cumulative probability", range=[0, 1.03])
    return x_axis, theme.axis("Density", range=[0, 1.15 * table["y"].max()], nticks=5)


def distribution_figure(table: pd.DataFrame, title: str, height: int = 305) -> Figure:
    x_axis, y_axis = distribution_axes(table, title)
    notes = []
    if "≈ 1" in x_axis.get("ticktext", ()):
        # Without this, the pile at the end of the axis would pass for a real peak.
        where = {
            "xref": "paper",
            "yref": "paper",
            "xanchor": "right",
            "yanchor": "top",
            "yshift": 6,
        }
        notes.append(
            theme.note("≈ 1 gathers all above 1−10<sup>−14</sup>", 1, 1, font={"size": 12}, **where)
        )
        y_axis["range"][1] *= 1.12
    traces = distribution_traces(table)
    return theme.figure(traces, height, xaxis=x_axis, yaxis=y_axis, annotations=notes)
