"""The bits that each reading takes: against the claim, and block by block."""

import pandas as pd

from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.surprise import surprise
from maxk_core.analysis.surprise.readings import BUDGET
from maxk_core.analysis.surprise.result import CAUTION
from maxk_core.charts.chart import Chart
from maxk_core.charts.surprise import claims
from maxk_core.drawing import panels, theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ACCENT, ESTIMATE, NEUTRAL, Figure, faded
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene

LABELS = {
    "weights": "Weights (the budget)",
    "entries": "Entries (the note)",
    "low-rank": "Low rank",
}
_COLOURS = {"weights": NEUTRAL, "entries": ESTIMATE, "low-rank": ACCENT}


def curve(scene: Scene) -> Growing:
    """The chosen claim comes first."""
    wanted = dict.fromkeys([claims.claim_of(scene), *claims.usual_claims(scene.model)])
    found: dict[float, pd.DataFrame] = {}
    for claim in wanted:
        with ticks.part(len(found), len(wanted)):
            found[claim] = surprise(scene.model, claim, scene.settings.seed).totals
        table = pd.concat(dict(sorted(found.items())), names=["claim"]).reset_index("claim")
        yield Result(table.reset_index(drop=True), done=len(found) / len(wanted))


def _curve_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale, chosen, traces = Scale("log-odds"), claims.claim_of(scene), []
    for name, rows in table.groupby("reading", sort=False):
        hover = [
            f"{row['bits']:,.0f} bits to claim {row['claim']:.10g}<br>"
            f"Blurred models reach {row['low']:.5g} to {row['high']:.5g}"
            for row in rows.to_dict("records")
        ]
        under = {"fill": "tozeroy", "fillcolor": faded(NEUTRAL, 0.15)} if name == BUDGET else {}
        style = {"mode": "lines+markers", "hover": hover, **under}
        x, colour = scale(rows["claim"]), _COLOURS[str(name)]
        traces.append(theme.markers(LABELS[str(name)], x, rows["bits"], colour, size=10, **style))
    shown = sorted({chosen, *claims.usual_claims(scene.model)})
    places, at = scale(shown), float(scale(chosen))
    # The chosen claim's label wins over one that it would touch.
    named = [
        t for t in shown if t == chosen or abs(scale(t) - at) > 0.07 * (places[-1] - places[0])
    ]
    stroke = {"color": NEUTRAL, "dash": "dot", "width": 1}
    return theme.figure(
        traces,
        360,
        xaxis=theme.axis(
            "Claimed accuracy (log-odds axis)",
            tickvals=theme.listed(scale(named)),
            ticktext=[f"{t:.10g}" if t > 1 / scene.model.n else f"{t:.2g}" for t in named],
            range=[places[0] - 0.4, places[-1] + 0.4],
            tickangle=0,
        ),
        yaxis=theme.axis("Bits read", range=[0, 1.08 * table["bits"].max()], tickformat=","),
        shapes=[
            {"type": "line", "x0": at, "x1": at, "y0": 0, "y1": 1, "yref": "paper", "line": stroke}
        ],
    )


def _blocks_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    figures: dict[str, Figure] = {}
    reach = 1.6 * table["bits"].max()
    for name, rows in table.groupby("reading", sort=False):
        texts = [
            f"{row['bits']:,.0f}" + (f", rank {row['rank']}" if row["rank"] else "")
            for row in rows.to_dict("records")
        ]
        hover = [
            f"{row['numbers']:,} numbers at {row['bits_each']:.2f} bits each"
            for row in rows.to_dict("records")
        ]
        style = {"orientation": "h", "text": texts, "hover": hover, **theme.OUTSIDE}
        bars = theme.bars(
            None, rows["bits"], rows["block"], _COLOURS[str(name)], cliponaxis=False, **style
        )
        title = f"Bits, to claim {claims.claim_of(scene):.6g}"
        figures[LABELS[str(name)]] = theme.figure(
            [bars],
            xaxis=theme.axis(title, range=[0, reach], nticks=4, tickformat=",", tickangle=0),
            yaxis=theme.axis(
                "" if figures else "Matrix", autorange="reversed", showgrid=False, dtick=1
            ),
        )
    return panels.side_by_side(list(figures.values()), 300, titles=list(figures))


SURPRISE = Chart(
    "surprise",
    "Bits needed to support a claim",
    f"A reading is within budget where it lies below the weights. {CAUTION}",
    table=curve,
    figure=_curve_figure,
    uses=claims.CLAIM,
    seconds=lambda scene: 2 * claims.seconds(scene),
    overrides=claims.with_claim,
)
BLOCKS = Chart(
    "surprise-blocks",
    "Where the bits go",
    "Each bar is what one matrix costs; at 8 bits, nothing is read of it but its size.",
    table=lambda scene: claims.accounts(scene).blocks,
    figure=_blocks_figure,
    uses=claims.CLAIM,
    seconds=claims.seconds,
    overrides=claims.with_claim,
)
