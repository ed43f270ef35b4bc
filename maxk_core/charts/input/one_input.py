"""One input: its forward pass, its chain of estimates, and how unexpected it is.

The chain is the estimate as more and more facts about the input are revealed. The "place" charts
show where the input falls among the bins that are predicted for all inputs with its maximum.
"""

import numpy as np
import pandas as pd

from maxk_core.analysis.one_input import anomaly
from maxk_core.analysis.one_input.chain import explain_input, folded, forward
from maxk_core.arrays import Ints
from maxk_core.charts.chart import Chart, as_traced, idle_without_noise
from maxk_core.charts.intermediates import node_table
from maxk_core.drawing import numerals, theme
from maxk_core.drawing.histogram import distribution_figure
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ACCENT, NEUTRAL, PAPER_COLOUR, TRUTH, Figure, faded
from maxk_core.drawing.waterfall import end_marker, waterfall
from maxk_core.errors import MaxKError
from maxk_core.scene import parsing
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import CHOICES, MODEL, defaults

_INPUT = (*MODEL, "tokens")
_TOP_OUTPUTS = 5
_LABELLED = 12  # up to this many tokens, each has a label on the axis


def tokens_of(scene: Scene) -> Ints:
    if scene.settings.tokens is None:
        return anomaly.close_call(scene.clean)
    return parsing.tokens(scene.settings.tokens, n=scene.clean.n, k=scene.clean.k)


def spelled(tokens: Ints) -> str:
    return " ".join(map(str, tokens))


def predicted_max(scene: Scene) -> int:
    v = int(tokens_of(scene).max())
    if v < scene.clean.inputs.lowest_max:
        raise MaxKError(
            f"No input of {scene.clean.k} distinct tokens has maximum {v}, so nothing is "
            f"predicted. {anomaly.TO_ALLOW_REPEATS}"
        )
    return v


def _with_tokens(scene: Scene) -> dict[str, object]:
    return {"tokens": spelled(tokens_of(scene))}


def _with_paper(scene: Scene) -> dict[str, object]:
    return {**as_traced(scene), **_with_tokens(scene), "method": "paper", **defaults(*CHOICES)}


def _attention_table(scene: Scene) -> pd.DataFrame:
    tokens = tokens_of(scene)
    attention, _ = forward(scene.model, tokens)
    return pd.DataFrame({"token": tokens, "probability": attention})


def _outputs_table(scene: Scene) -> pd.DataFrame:
    tokens = tokens_of(scene)
    _, output = forward(scene.model, tokens)
    likeliest = np.argsort(-output, kind="stable")[:_TOP_OUTPUTS]
    top = list(dict.fromkeys([*likeliest, tokens.max()]))  # the right answer is always shown
    return pd.DataFrame({"token": top, "probability": output[top]})


def _token_bars(table: pd.DataFrame, scene: Scene, x_title: str, y_title: str) -> Figure:
    is_max = table["token"] == tokens_of(scene).max()
    p = table["probability"]
    colours = [TRUTH if top else faded(NEUTRAL, 0.7) for top in is_max]
    hover = [f"{t}: {numerals.probability(p[i])}" for i, t in enumerate(table["token"])]
    is_written = is_max | (p >= 1e-3)
    text = [numerals.probability(p[i], 3) if is_written[i] else "" for i in table.index]
    bars = theme.bars(None, table.index, p, colours, text=text, hover=hover, **theme.OUTSIDE)
    # An outline shows the maximum's bar even where it has no height.
    bars["marker"]["line"] = {"color": TRUTH, "width": theme.listed(np.where(is_max, 3, 0))}
    bars["cliponaxis"] = False
    ticks = [f"<b>{t}</b><br>max" if is_max[i] else str(t) for i, t in enumerate(table["token"])]
    # A long input labels only the tokens that matter; the rest are in the hover text.
    labelled = table.index[is_max | (p >= 0.05) | (len(table) <= _LABELLED)]
    marks = {"tickvals": theme.listed(labelled), "ticktext": [ticks[i] for i in labelled]}
    return theme.figure(
        [bars],
        230,
        xaxis=theme.axis(x_title, tickangle=0, **marks),
        yaxis=theme.axis(y_title, range=[0, 1.2], tickvals=[0, 0.5, 1]),
        margin={"l": 10, "r": 10, "t": 6, "b": 10},
    )


def _chain_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    first = end_marker("Overall estimate", table, 0, PAPER_COLOUR)
    ends = [first, end_marker("Real output", table, len(table) - 1, TRUTH)]
    figure = waterfall(table, "Probability of the right answer", ends)
    figure["layout"]["yaxis"]["title"]["text"] = "Revealed"
    return figure


def _attention_place_table(scene: Scene) -> pd.DataFrame:
    table = node_table("attn_prob_max", scene.but(v=predicted_max(scene)))
    axis = table["axis"].iloc[0]
    tokens = tokens_of(scene)[None]  # (1, k)
    x = Scale(axis)(anomaly.attention_on(scene.model, tokens, tokens.max(axis=1)))
    this = pd.DataFrame(dict(series="this input", x=x, width=0.0, y=0.0, mass=0.0, axis=axis))
    return pd.concat([table, this], ignore_index=True)


def _attention_place_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    figure = distribution_figure(table, "Attention on the max", 320)
    x = table["x"].iloc[-1]  # the last row is this input
    height = figure["layout"]["yaxis"]["range"]
    figure["data"].append(theme.line("This input", [x, x], height, ACCENT, width=3, dash="dash"))
    return figure


def _logits_place_table(scene: Scene) -> pd.DataFrame:
    means = scene.but(v=predicted_max(scene)).trace["logits"]  # (n, b)
    logits = scene.model.logits(tokens_of(scene))
    centre = means.mean(axis=1)
    return pd.DataFrame(
        {
            "logit": np.arange(len(means)),
            "predicted_mean": centre,
            "lowest_bin": means[:, 0] - centre,
            "highest_bin": means[:, -1] - centre,
            "this_input": logits - centre,
        }
    )


def _logits_place_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    x, low, high = table["logit"], table["lowest_bin"], table["highest_bin"]
    bars = theme.bars("Predicted bins", x, high - low, faded(PAPER_COLOUR, 0.45), hoverinfo="skip")
    this = theme.markers("This input", x, table["this_input"], ACCENT, size=7)
    across = theme.axis("Answer ℓ", showgrid=False)
    up = theme.axis("Logit − predicted mean")
    return theme.figure([bars | {"base": theme.listed(low)}, this], 320, xaxis=across, yaxis=up)


ATTENTION = Chart(
    "input-attention",
    "Where the model looks",
    "Each bar is the share of attention that one token gets.",
    table=_attention_table,
    figure=lambda table, scene: _token_bars(
        table, scene, "Tokens, in order from position 0", "Attention"
    ),
    uses=_INPUT,
    overrides=_with_tokens,
    idle=idle_without_noise,
)
OUTPUTS = Chart(
    "input-outputs",
    "What it answers",
    "Its most probable answers, with the right one in blue.",
    table=_outputs_table,
    figure=lambda table, scene: _token_bars(table, scene, "Answer", "Probability"),
    uses=_INPUT,
    overrides=_with_tokens,
    idle=idle_without_noise,
)
CHAIN = Chart(
    "chain",
    "The estimate as the input is revealed",
    "Read downwards: each row tells the estimator one more fact about this input, and a long "
    "bar is a fact that mattered. Positions count from 0.",
    table=lambda scene: folded(
        explain_input(scene.model, tokens_of(scene), scene.settings.bins).chain
    ),
    figure=_chain_figure,
    uses=(*_INPUT, "bins", "method"),
    seconds=lambda scene: 2 * scene.estimate_seconds,
    overrides=_with_paper,
    idle=idle_without_noise,
)
ATTENTION_PLACE = Chart(
    "input-attention-bins",
    "Its attention, among the predicted bins",
    "The dashed line is this input, over all inputs with the same maximum. Only the line adds up "
    "any copies of the maximum.",
    table=_attention_place_table,
    figure=_attention_place_figure,
    uses=(*_INPUT, "bins", "method", "samples", "axis", "style"),
    seconds=lambda scene: scene.trace_seconds,
    overrides=_with_paper,
)
LOGITS_PLACE = Chart(
    "input-logit-bins",
    "Its logits, among the predicted bins",
    "Each bar spans one logit's outer bin means; triangles far outside them are unexpected.",
    table=_logits_place_table,
    figure=_logits_place_figure,
    uses=(*_INPUT, "bins", "method"),
    seconds=lambda scene: scene.trace_seconds,
    overrides=_with_paper,
    idle=idle_without_noise,
)
