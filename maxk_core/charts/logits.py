"""The Logits page: all the logits, one logit's terms, and the final probability.

These are the distributions of the note's section 3.4. A rival is one of the two wrong answers
that take the most probability.
"""

import numpy as np
import pandas as pd

from maxk_core.arrays import Floats, Ints
from maxk_core.charts import findings
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.steps import OVERLAY, look_of, step_bins, step_chart, step_table
from maxk_core.charts.uses import TRACE, Uses
from maxk_core.drawing import theme
from maxk_core.drawing.distribution import Sampled, Weighted, distribution_table
from maxk_core.drawing.histogram import distribution_figure
from maxk_core.drawing.panels import side_by_side
from maxk_core.drawing.theme import ACCENT, TRUTH, Figure, PlotlyTrace, faded
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import LOGIT, STYLE

_ADDED = "The estimator adds these four as if they were independent."
_TERMS = {
    "max_term": "The maximum's term",
    "others_term": "The other tokens' term",
    "EU_term": "The last token's term, EU",
    "PU": "The constant, PU",
}


def _logits_table(scene: Scene) -> pd.DataFrame:
    means = scene.trace["logits"]  # (n, b)
    true = scene.true_logits
    role = np.full(len(means), "other", dtype=object)
    role[true.rivals] = "rival"
    role[scene.v] = "correct"
    spans = dict(zip(("truth_low", "truth_mean", "truth_high"), true.spans, strict=True))
    bins = {f"bin_{i + 1}": column for i, column in enumerate(means.T)}
    return pd.DataFrame({"logit": np.arange(len(means)), "role": role, **spans, **bins})


def _combs(logits: Ints, means: Floats, colour: str) -> PlotlyTrace:
    """A path for each logit, with a tooth at each bin mean: hundreds of markers draw slowly."""
    tooth = [0, -0.3, 0.3, 0]  # from the spine to the left, to the right, and back
    x = logits[:, None] + np.tile(tooth, means.shape[1])
    y = means.repeat(len(tooth), axis=1)
    return theme.line("Bin means", theme.segments(*x.T), theme.segments(*y.T), colour, width=1.3)


def _logits_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    logit, role = table["logit"].to_numpy(), table["role"].to_numpy()
    low, high = table["truth_low"], table["truth_high"]
    means = table.loc[:, "bin_1":].to_numpy()  # (n, b)
    span = theme.bars(
        "Truth, full range",
        logit,
        high - low,
        faded(TRUTH, 0.45),
        base=theme.as_list(low),
        customdata=theme.as_list(np.c_[table["truth_mean"], means @ scene.trace.masses]),
        hovertemplate="mean %{customdata[0]:.2f}, estimated %{customdata[1]:.2f}<extra></extra>",
    )
    # A logit that never varies has a bar of no height, which only its outline can show.
    outlines = np.where(np.isclose(low, high), 3, 0)
    span["marker"]["line"] = {"color": TRUTH, "width": outlines.tolist()}
    estimated = estimate_colour(scene)
    traces = [span, _combs(logit[role == "other"], means[role == "other"], estimated)]
    rivals = ", ".join(map(str, logit[role == "rival"]))
    for which, name, colour, marker in (
        ("rival", f"Rivals: {rivals}", ACCENT, {"size": 8}),
        ("correct", f"Correct: {scene.v}", estimated, {"size": 11}),
    ):
        x = logit[role == which].repeat(means.shape[1])
        y = means[role == which].ravel()
        # Only the bars answer the pointer, as a marker would claim the columns beside its own.
        traces.append(theme.markers(name, x, y, colour, marker=marker, hoverinfo="skip"))
    return theme.figure(
        traces,
        xaxis=theme.axis("Answer ℓ", showgrid=False, range=[-1, len(table)]),
        yaxis=theme.axis("Logit"),
        shapes=[theme.highlight(scene.logit)],
        hovermode="x",  # so that a click anywhere in a column counts
    )


def _terms_table(scene: Scene) -> pd.DataFrame:
    *varying, constant = _TERMS
    tables = [step_table(name, scene).assign(term=name) for name in varying]
    PU = np.full(scene.experiment.bins, scene.experiment.shown.circuits.PU[-1, scene.logit])
    bins, wrong = Weighted(PU, scene.trace.masses), scene.observed().wrong
    truth = Sampled(np.full(len(wrong), PU[0]), wrong)
    tables.append(distribution_table(bins, truth, look_of(scene)).assign(term=constant))
    return pd.concat(tables, ignore_index=True)


def _terms_reading(table: pd.DataFrame, scene: Scene) -> str:
    """With a sentence on the term whose shaded stretch holds the most loss."""
    shaded = table[table["series"] == "loss"]
    name = shaded["term"].iloc[shaded["mass"].argmax()] if len(shaded) else "max_term"
    found = findings.of_mistakes(scene, name, step_bins(name, scene))
    return f"{_ADDED} {_TERMS[name]}: {found[0].lower()}{found[1:]}"


def _terms_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    colour = estimate_colour(scene)
    panels = [
        distribution_figure(table[table["term"] == name], title, colour=colour, subject=name)
        for name, title in _TERMS.items()
    ]
    return side_by_side(panels, 450, columns=2)


ONE_LOGIT = register(step_chart("logit", "One logit", OVERLAY, page="logits", step="logits"))
OUTPUT = register(
    step_chart(
        "output",
        step="output",
        title="Probability of the right answer",
        reading="Its mean is the soft accuracy for this v.",
        predicted="output",
        page="logits",
    )
)
LOGITS = register(
    Chart(
        "logits",
        "All the logits",
        "Each column is one answer's logit, and the model is right when the correct one is on top.",
        page="logits",
        table=_logits_table,
        figure=_logits_figure,
        uses=Uses(TRACE, LOGIT),
        follows=True,
        seconds=lambda scene: forecasts.trace(scene.experiment),
    )
)
TERMS = register(
    Chart(
        "logit-terms",
        "The logit's four terms",
        _ADDED,
        page="logits",
        table=_terms_table,
        figure=_terms_figure,
        reading_of_view=_terms_reading,
        uses=Uses(TRACE, LOGIT, STYLE),
        follows=True,
        seconds=lambda scene: forecasts.trace(scene.experiment),
    )
)
