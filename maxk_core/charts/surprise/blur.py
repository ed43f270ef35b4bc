"""Blurred models: one matrix at a time to play with, and what the estimators say of whole ones.

To blur a matrix is to keep only so many bits of each entry, and to fill the rest with noise. A
reading (see `totals`) blurs the whole model as far as a claim about its accuracy allows.
"""

import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.surprise import blurring
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import method_colours
from maxk_core.charts.models.circuits import HEATMAPS, MATRIX
from maxk_core.charts.surprise import claims
from maxk_core.charts.surprise.totals import LABELS
from maxk_core.charts.uses import SHOWN, WEIGHTS, Uses, is_sampled, only_if
from maxk_core.drawing import theme
from maxk_core.drawing.theme import TRUTH, Figure
from maxk_core.estimators.methods import PAPER, REFINED
from maxk_core.running import ticks
from maxk_core.running.cache import remembered
from maxk_core.scene import forecasts, kinds
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import BINS, SAMPLES, SEED

MOST_BITS, BITS_STEP = 8.0, 0.25  # of the slider
_SLIDER = tuple(BITS_STEP * i for i in range(int(MOST_BITS / BITS_STEP) + 1))
BITS = kinds.real(
    "bits",
    2.0,
    0,
    16,
    "bits read of each number in a blurred matrix",
    label="Bits read of each entry",
    caption="{:g} bits a number",
)
_METHODS = PAPER, REFINED
_DRAWS = 4  # blurred models for each reading


def _blur_table(scene: Scene) -> pd.DataFrame:
    e = scene.experiment
    matrix = blurring.blurred_matrix(e.shown, scene[MATRIX], scene[BITS], e.seed)
    table = pd.DataFrame(matrix).reset_index(names="row")
    return (
        table.tail(1) if scene[MATRIX] == "PU" else table
    )  # no other row of PU is read, or paid for


def _accuracy_table(scene: Scene) -> pd.DataFrame:
    bits = tuple(sorted({*_SLIDER, scene[BITS]}))
    return remembered(blurring.accuracies)(
        scene.experiment.shown, scene[MATRIX], bits, scene.experiment.seed
    )


def _accuracy_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    x = table["bits_each"]
    here = table[x == scene[BITS]].iloc[0]
    span = numerals.between(here["low"], here["high"], 3)
    name = f"{span}, for {here['bits']:,.0f} bits in all"
    traces = [
        theme.band(x, table["low"], table["high"], TRUTH),
        theme.line(None, x, table["accuracy"], TRUTH),
        theme.markers(name, [scene[BITS]], [here["accuracy"]], TRUTH, size=14, cliponaxis=False),
    ]
    return theme.figure(
        traces,
        320,
        xaxis=theme.axis(f"Bits read of each entry of {scene[MATRIX]}", range=[0, x.max()]),
        yaxis=theme.axis("True accuracy", range=[0, 1.03]),
        showlegend=True,
    )


def _estimates_table(scene: Scene) -> Growing:
    """The truth and each method's estimate, filling in a reading at a time."""
    e = scene.experiment
    surprise = claims.accounts(scene)
    readings = list(surprise.accounts)
    parts = []
    for done, reading in enumerate(readings, 1):
        draws = [surprise.blurred(reading, seed) for seed in range(_DRAWS)]
        with ticks.part(done - 1, len(readings)):
            opinions = blurring.accuracy_by_method(draws, _METHODS, e.bins, e.samples)
        parts.append(opinions.assign(reading=reading))
        table = pd.concat(parts, ignore_index=True)[["reading", *opinions.columns]]
        warnings = [
            f"{name} warns that {count} of these {done * _DRAWS} models break its presumptions."
            for name, count in table.groupby("by")["warned"].sum().items()
            if count
        ]
        yield Result(table, warnings, done / len(readings))


def _estimates_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    readings = list(dict.fromkeys(table["reading"]))
    claim = claims.claim_of(scene)
    low = min(table["low"].min(), claim)
    high = max(table["high"].max(), claim)
    middle = (low + high) / 2
    traces = [theme.rule("The claim", claim, len(readings))]
    colours = {"truth": TRUTH, **method_colours(_METHODS)}
    for i, (name, colour) in enumerate(colours.items()):
        rows = table[table["by"] == name]
        y = rows["reading"].map(readings.index) + 0.25 * (i - 1)  # three marks share each row
        value = rows["accuracy"]
        whiskers = theme.whiskers(value, rows["low"], rows["high"], colour)
        hover = [numerals.probability(p) for p in value]
        label = "Truth" if name == "truth" else name
        marks = theme.markers(label, value, y, colour, size=11, error_x=whiskers, hover=hover)
        if name != "truth":  # errors of either sign cancel in the mean that the mark shows
            marks["mode"] = "markers+text"
            marks["text"] = [numerals.points(error, signed=False) for error in rows["error"]]
            marks["textposition"] = ["middle left" if p > middle else "middle right" for p in value]
        traces.append(marks)
    pad = max(0.08 * (high - low), 1e-4)
    span = [low - pad, high + pad]
    across = theme.axis(f"Mean accuracy of {_DRAWS} blurred models", range=span)
    down = theme.rows_axis("Reading", [LABELS[reading] for reading in readings])
    return theme.figure(traces, 330, xaxis=across, yaxis=down)


BLUR = register(
    Chart(
        "blur",
        "One matrix, as a reader knows it",
        "The fewer bits are read of each entry, the more of it is noise.",
        page="surprise",
        table=_blur_table,
        figure=lambda table, scene: HEATMAPS[scene[MATRIX]].figure(table, scene),
        uses=Uses(WEIGHTS, SEED, MATRIX, BITS),
        seconds=lambda scene: HEATMAPS[scene[MATRIX]].seconds(scene),
        follows=True,
    )
)
ACCURACY = register(
    Chart(
        "blur-accuracy",
        "The accuracy that is left",
        "Only this matrix is blurred. The line is the mean over draws of the noise, in its 95% "
        "band.",
        page="surprise",
        table=_accuracy_table,
        figure=_accuracy_figure,
        uses=Uses(SHOWN, SEED, MATRIX, BITS),
        seconds=lambda scene: (
            forecasts.work(scene.experiment, samples=len(_SLIDER) * blurring.SAMPLES) / 2
        ),
        follows=True,
    )
)
ESTIMATES = register(
    Chart(
        "blur-estimates",
        "What the estimators say of the blurred models",
        "Each mark is a mean over a few models, and the number beside it is the mean absolute "
        "error. Their truth may fall short of the claim, which is about the mean of all draws.",
        page="surprise",
        table=_estimates_table,
        figure=_estimates_figure,
        uses=Uses(claims.SEARCH, BINS, only_if(is_sampled, SAMPLES)),
        seconds=lambda scene: (
            3 * _DRAWS * forecasts.work(scene.experiment, _METHODS, scene.experiment.samples)
        ),
    )
)
