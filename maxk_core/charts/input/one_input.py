"""One input: its forward pass, its chain of estimates, and how unexpected it is.

The chain is the estimate as more and more facts about the input are revealed. The "place" charts
show where the input falls among the bins that are predicted for all inputs with its maximum.
"""

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.one_input import anomaly
from maxk_core.analysis.one_input.chain import explain_input, folded, forward
from maxk_core.arrays import Ints
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.steps import step_table
from maxk_core.charts.uses import HISTOGRAM_SAMPLES, SHOWN, Uses, adjusted, fixed
from maxk_core.drawing import theme
from maxk_core.drawing.histogram import distribution_figure
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ACCENT, NEUTRAL, PAPER_COLOUR, TRUTH, Figure, faded
from maxk_core.drawing.waterfall import end_marker, waterfall
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import PAPER
from maxk_core.scene import forecasts, kinds, parsing
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, BINS, METHOD, STYLE, V

TOKENS = kinds.text("tokens", None, "one input; by default a close call", caption="input {}")
_TOP_OUTPUTS = 5
_LABELLED = 12  # up to this many tokens, each has a label on the axis


def tokens_of(scene: Scene) -> Ints:
    e = scene.experiment
    if scene[TOKENS] is None:
        return anomaly.close_call(e.clean)
    return parsing.tokens(scene[TOKENS], n=e.clean.n, k=e.clean.k)


def spelled(tokens: Ints) -> str:
    return " ".join(map(str, tokens))


def predicted_max(scene: Scene) -> int:
    v = int(tokens_of(scene).max())
    if v < scene.experiment.clean.inputs.lowest_max:
        raise MaxKError(
            f"No input of {scene.experiment.clean.k} distinct tokens has maximum {v}, so nothing "
            f"is predicted. {anomaly.TO_ALLOW_REPEATS}"
        )
    return v


# The usual input is one of the model's own kind.
_INPUT = Uses(SHOWN, adjusted(TOKENS, lambda scene: spelled(tokens_of(scene))))
_BY_PAPER = Uses(_INPUT, BINS, fixed(METHOD, PAPER))


def _attention_table(scene: Scene) -> pd.DataFrame:
    tokens = tokens_of(scene)
    attention, _ = forward(scene.experiment.shown, tokens)
    return pd.DataFrame({"token": tokens, "probability": attention})


def _outputs_table(scene: Scene) -> pd.DataFrame:
    tokens = tokens_of(scene)
    _, output = forward(scene.experiment.shown, tokens)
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
    bars["marker"]["line"] = {"color": TRUTH, "width": theme.as_list(np.where(is_max, 3, 0))}
    bars["cliponaxis"] = False
    ticks = [f"<b>{t}</b><br>max" if is_max[i] else str(t) for i, t in enumerate(table["token"])]
    # A long input labels only the tokens that matter; the rest are in the hover text.
    labelled = table.index[is_max | (p >= 0.05) | (len(table) <= _LABELLED)]
    marks = {"tickvals": theme.as_list(labelled), "ticktext": [ticks[i] for i in labelled]}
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
    table = step_table("attn_prob_max", scene.at({V: predicted_max(scene)}))
    axis = table["axis"].iloc[0]
    tokens = tokens_of(scene)[None]  # (1, k)
    x = Scale(axis)(anomaly.attention_on(scene.experiment.shown, tokens, tokens.max(axis=1)))
    this = pd.DataFrame(dict(series="this input", x=x, width=0.0, y=0.0, mass=0.0, axis=axis))
    return pd.concat([table, this], ignore_index=True)


def _attention_place_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    figure = distribution_figure(table, "Attention on the max", 320)
    x = table["x"].iloc[-1]  # the last row is this input
    height = figure["layout"]["yaxis"]["range"]
    figure["data"].append(theme.line("This input", [x, x], height, ACCENT, width=3, dash="dash"))
    return figure


def _logits_place_table(scene: Scene) -> pd.DataFrame:
    means = scene.at({V: predicted_max(scene)}).trace["logits"]  # (n, b)
    logits = scene.experiment.shown.logits(tokens_of(scene))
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
    return theme.figure([bars | {"base": theme.as_list(low)}, this], 320, xaxis=across, yaxis=up)


ATTENTION = register(
    Chart(
        "input-attention",
        "Where the model looks",
        "Each bar is the share of attention that one token gets.",
        page="input",
        table=_attention_table,
        figure=lambda table, scene: _token_bars(
            table, scene, "Tokens, in order from position 0", "Attention"
        ),
        uses=_INPUT,
    )
)
OUTPUTS = register(
    Chart(
        "input-outputs",
        "What it answers",
        "Its most probable answers, with the right one in blue.",
        page="input",
        table=_outputs_table,
        figure=lambda table, scene: _token_bars(table, scene, "Answer", "Probability"),
        uses=_INPUT,
    )
)
CHAIN = register(
    Chart(
        "chain",
        "The estimate as the input is revealed",
        "Read downwards: each row tells the estimator one more fact about this input, and a long "
        "bar is a fact that mattered. Positions count from 0.",
        page="input",
        table=lambda scene: folded(
            explain_input(scene.experiment.shown, tokens_of(scene), scene.experiment.bins).chain
        ),
        figure=_chain_figure,
        uses=_BY_PAPER,
        seconds=lambda scene: 2 * forecasts.estimate(scene.experiment),
    )
)
ATTENTION_PLACE = register(
    Chart(
        "input-attention-bins",
        "Its attention, among the predicted bins",
        "The dashed line is this input, over all inputs with the same maximum. Only the line adds "
        "up any copies of the maximum.",
        page="input",
        table=_attention_place_table,
        figure=_attention_place_figure,
        uses=Uses(_BY_PAPER, HISTOGRAM_SAMPLES, AXIS, STYLE),
        seconds=lambda scene: forecasts.trace(scene.experiment),
    )
)
LOGITS_PLACE = register(
    Chart(
        "input-logit-bins",
        "Its logits, among the predicted bins",
        "Each bar spans one logit's outer bin means; triangles far outside them are unexpected.",
        page="input",
        table=_logits_place_table,
        figure=_logits_place_figure,
        uses=_BY_PAPER,
        seconds=lambda scene: forecasts.trace(scene.experiment),
    )
)
