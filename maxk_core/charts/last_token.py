"""The attention on the maximum for each last token, over that token's share of the mistakes."""

import numpy as np
import pandas as pd

from maxk_core.analysis.debugging.last_tokens import by_last_token
from maxk_core.charts import findings
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.steps import of_one_copy
from maxk_core.charts.uses import TRACE, Uses
from maxk_core.drawing import theme
from maxk_core.drawing.theme import ACCENT, MISTAKES, NEUTRAL, TRUTH, Figure, faded
from maxk_core.model.inputs import Repeats
from maxk_core.numerals import rough_percent
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import LAST

_READING = (
    "Where the estimate lies above the truth, the bins miss attention that the maximum loses; "
    "whiskers are 95% intervals."
)
_MOST_NAMED = 3  # redrawn last tokens
_MANY = 100  # last tokens, beyond which the marks are small


def _worst(table: pd.DataFrame) -> pd.Series | None:
    """The last token with the most mistakes, if there are any."""
    return table.iloc[int(table["mistakes"].argmax())] if table["mistakes"].any() else None


def _redrawn(table: pd.DataFrame) -> pd.DataFrame:
    """Those in which the shortcut shows most."""
    rows = table[table["redrawn"]]
    return rows.assign(gap=rows["estimate"] - rows["truth"]).nlargest(_MOST_NAMED, "gap")


def _reading(table: pd.DataFrame, scene: Scene) -> str:
    sentences = [_READING]
    if (worst := _worst(table)) is not None:
        share, low, high = map(rough_percent, worst[["mistakes", "mistakes_low", "mistakes_high"]])
        sentences.append(
            f"Last token {worst['last']} has the most sampled mistakes: {share} of them ({low} to "
            f"{high})."
        )
    if tokens := sorted(_redrawn(table)["last"]):
        sentences.append(findings.of_redrawn(tokens))
    return " ".join(filter(None, [*sentences, findings.of_ties(scene, "attn_prob_max")]))


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    last, size = table["last"], 7 if len(table) <= _MANY else 4
    hover = [
        f"last token {row.last}: estimate {row.estimate:.3f}, truth {row.truth:.3f}, "
        f"{rough_percent(float(table['mistakes'][i]))} of the mistakes"
        for i, row in enumerate(table.itertuples())
    ]
    spans = theme.whiskers(table["truth"], table["low"], table["high"], faded(TRUTH, 0.6))
    unseen = {"size": size, "hoverinfo": "skip"}
    traces = [
        theme.markers("Truth", last, table["truth"], TRUTH, size=size, error_y=spans, hover=hover),
        theme.markers("Estimate", last, table["estimate"], estimate_colour(scene), **unseen),
    ]
    if isinstance(scene.experiment.shown.inputs, Repeats):
        ring = {"symbol": "circle-open", "line": {"width": 1.5}}
        copies = table["all_copies"]
        traces.append(
            theme.markers("Truth, all copies", last, copies, TRUTH, marker=ring, **unseen)
        )
    if len(redrawn := _redrawn(table)):
        gaps = theme.segments(redrawn["truth"], redrawn["estimate"])
        at = theme.segments(redrawn["last"], redrawn["last"])
        traces.insert(0, theme.line("Drawn afresh", at, gaps, ACCENT, dash="dot"))
    shares = table["mistakes"]
    spans = theme.whiskers(shares, table["mistakes_low"], table["mistakes_high"], NEUTRAL)
    traces.append(
        theme.bars("Mistakes", last, shares, MISTAKES, yaxis="y2", error_y=spans, hover=hover)
    )
    notes = []
    if (worst := _worst(table)) is not None:
        above = {"yref": "y2", "yanchor": "bottom", "font": {"size": 12}}
        text = rough_percent(worst["mistakes"])
        notes.append(theme.note(text, worst["last"], worst["mistakes_high"], **above))
    tallest = table["mistakes_high"].max() or 1
    ticks = {"tickvals": theme.as_list(last)} if len(table) <= 10 else {}
    return theme.figure(
        traces,
        380,
        xaxis=theme.axis(
            "Last token xₖ", showgrid=False, anchor="y2", range=[-0.8, scene.v + 0.8], **ticks
        ),
        yaxis=theme.axis(
            of_one_copy("Mean attention<br>on the max", scene),
            range=[-0.05, 1.05],
            domain=[0.38, 1],
            tickvals=np.linspace(0, 1, 3).tolist(),
        ),
        yaxis2=theme.axis(
            "Share of<br>mistakes",
            range=[0, 1.4 * tallest],
            domain=[0, 0.3],
            tickformat=theme.PERCENT,
            nticks=3,
        ),
        shapes=[] if scene[LAST] is None else [theme.highlight(scene[LAST])],
        annotations=notes,
        hovermode="x",  # so that a click anywhere in a column counts
    )


BY_LAST_TOKEN = register(
    Chart(
        "last-token",
        "Attention and mistakes, by last token",
        _READING,
        page="attention",
        table=lambda scene: by_last_token(scene.trace, scene.observed()),
        figure=_figure,
        uses=Uses(TRACE, LAST),
        seconds=lambda scene: forecasts.trace(scene.experiment),
        follows=True,
        reading_of_view=_reading,
    )
)
