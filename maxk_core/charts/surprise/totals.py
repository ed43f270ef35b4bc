"""The bits that each reading takes: against the claim, and block by block.

A reading is a way to describe the model just closely enough to support a claimed accuracy: by its
weights, by its circuit matrices' entries, or by low-rank factors of those. The weights' reading is
the budget for the other two. A block is one matrix or bias of a reading.
"""

from typing import Any

import pandas as pd

from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.surprise.readings import BUDGET
from maxk_core.analysis.surprise.result import CAUTION, surprise
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.surprise import claims
from maxk_core.drawing import panels, theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ACCENT, NEUTRAL, SECOND_ACCENT, Figure, PlotlyTrace, faded
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene

LABELS = {
    "weights": "Weights (the budget)",
    "entries": "Entries (the note)",
    "low-rank": "Low rank",
}
_COLOURS = {"weights": NEUTRAL, "entries": ACCENT, "low-rank": SECOND_ACCENT}
_LOG_ODDS = Scale("log-odds")


def _drawn_claim(scene: Scene) -> float:
    """A claim below chance takes as many bits as chance, and 0 has no place on a log-odds axis."""
    return max(claims.claim_of(scene), claims.usual_claims(scene.experiment.shown)[0])


def curve(scene: Scene) -> Growing:
    """Each reading's bits, filling in a claim at a time from the chosen one."""
    e = scene.experiment
    wanted = dict.fromkeys([_drawn_claim(scene), *claims.usual_claims(e.shown)])
    totals: dict[float, pd.DataFrame] = {}
    for claim in wanted:
        with ticks.part(len(totals), len(wanted)):
            totals[claim] = surprise(e.shown, claim, e.seed).totals
        rising = dict(sorted(totals.items()))
        table = pd.concat(rising, names=["claim"]).reset_index("claim")
        yield Result(table.reset_index(drop=True), done=len(totals) / len(wanted))


def _reading_line(reading: str, rows: pd.DataFrame) -> PlotlyTrace:
    hover = [
        f"{row['bits']:,.0f} bits to claim {row['claim']:.10g}<br>"
        f"Blurred models reach {row['low']:.5g} to {row['high']:.5g}"
        for row in rows.to_dict("records")
    ]
    style: dict[str, Any] = {"size": 10, "mode": "lines+markers", "hover": hover}
    if reading == BUDGET:
        style |= {"fill": "tozeroy", "fillcolor": faded(NEUTRAL, 0.15)}
    x = _LOG_ODDS(rows["claim"])
    return theme.markers(LABELS[reading], x, rows["bits"], _COLOURS[reading], **style)


def _claims_axis(scene: Scene) -> dict[str, Any]:
    """A tick for each claim, except one whose label would touch the chosen claim's."""
    chosen = _drawn_claim(scene)
    shown = sorted({chosen, *claims.usual_claims(scene.experiment.shown)})
    left, right = _LOG_ODDS(shown)[[0, -1]]
    label_width = 0.07 * (right - left)
    named = [
        claim
        for claim in shown
        if claim == chosen or abs(_LOG_ODDS(claim) - _LOG_ODDS(chosen)) > label_width
    ]
    chance = 1 / scene.experiment.shown.n
    return theme.axis(
        "Claimed accuracy (log-odds axis)",
        tickvals=theme.as_list(_LOG_ODDS(named)),
        ticktext=[f"{claim:.10g}" if claim > chance else f"{claim:.2g}" for claim in named],
        range=[left - 0.4, right + 0.4],
        tickangle=0,
    )


def _curve_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    traces = [_reading_line(str(name), rows) for name, rows in table.groupby("reading", sort=False)]
    x = float(_LOG_ODDS(_drawn_claim(scene)))
    stroke = {"color": NEUTRAL, "dash": "dot", "width": 1}
    rule = {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": stroke}
    return theme.figure(
        traces,
        360,
        xaxis=_claims_axis(scene),
        yaxis=theme.axis("Bits read", range=[0, 1.08 * table["bits"].max()], tickformat=","),
        shapes=[rule],
    )


def _block_label(bits: float, rank: int) -> str:
    return f"{bits:,.0f}, rank {rank}" if rank else f"{bits:,.0f}"


def _blocks_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    figures: dict[str, Figure] = {}
    reach = 1.6 * table["bits"].max()
    for name, rows in table.groupby("reading", sort=False):
        texts = [_block_label(row["bits"], row["rank"]) for row in rows.to_dict("records")]
        hover = [
            f"{row['numbers']:,} numbers at {row['bits_each']:.2f} bits each"
            for row in rows.to_dict("records")
        ]
        style = {"orientation": "h", "text": texts, "hover": hover, **theme.OUTSIDE}
        bars = theme.bars(
            None, rows["bits"], rows["block"], _COLOURS[str(name)], cliponaxis=False, **style
        )
        title = f"Bits, to claim {claims.claim_of(scene):.6g}"
        y_title = "" if figures else "Matrix"  # only the first panel has one
        figures[LABELS[str(name)]] = theme.figure(
            [bars],
            xaxis=theme.axis(title, range=[0, reach], nticks=3, tickformat=",", tickangle=0),
            yaxis=theme.axis(y_title, autorange="reversed", showgrid=False, dtick=1),
        )
    most_bars = int(table["reading"].value_counts().max())
    height = max(300, 125 + 25 * most_bars)  # biases add bars
    return panels.side_by_side(list(figures.values()), height, titles=list(figures))


SURPRISE = register(
    Chart(
        "surprise",
        "Bits needed to support a claim",
        f"A reading is within budget where it lies below the weights. {CAUTION}",
        page="surprise",
        table=curve,
        figure=_curve_figure,
        uses=claims.SEARCH,
        seconds=lambda scene: 2 * claims.seconds(scene),
    )
)
BLOCKS = register(
    Chart(
        "surprise-blocks",
        "Where the bits go",
        "Each bar is the total for one matrix or bias. A total of 8 pays for its overall size "
        "alone, so the claim needs none of its entries. Of the weights, E and P embed a token and "
        "a position, Q and K make attention scores, V and O carry a vote, and U turns it into "
        "logits. Their products are the circuit matrices: EQKE and EQKP hold the score of a token "
        "and of a position, EVOU and PVOU their votes, and EU and PU the votes that skip "
        "attention.",
        page="surprise",
        table=lambda scene: claims.accounts(scene).blocks,
        figure=_blocks_figure,
        uses=claims.SEARCH,
        seconds=claims.seconds,
    )
)
