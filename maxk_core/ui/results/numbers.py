"""Headline numbers."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core import numerals
from maxk_core.analysis.compare import agreement
from maxk_core.analysis.truth.measured import Measured
from maxk_core.charts.uses import ESTIMATOR, RARE_TRUTH, SHOWN, Uses
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import RARE
from maxk_core.ui import controls, waiting

SOFT_ACCURACY = (
    "Soft accuracy is the probability that the model gives to the right answer, on average."
)
ESTIMATE_AND_TRUTH = Uses(SHOWN, ESTIMATOR, RARE_TRUTH)  # what these numbers depend on
NEARLY_PERFECT = 0.995  # from here on, 10,000 plain samples meet few failures


def _card(label: str, value: str, detail: str, about: str) -> None:
    st.metric(label, value, delta_description=detail, help=about, border=True)


def computed(name: str, scenes: Sequence[Scene]) -> bool:
    """Work out each scene's estimate and truth, unless that awaits a button."""
    job = waiting.Job.of(name, scenes[-1], ESTIMATE_AND_TRUTH)
    seconds = sum(forecasts.estimate_and_truth(scene.experiment) for scene in scenes)
    if not waiting.allowed(name, scenes[-1], seconds) or waiting.stopped(job):
        return False
    with waiting.working(st.empty(), job):
        for scene in scenes:
            _ = scene.experiment.estimate, scene.experiment.truth  # which are cached
    return True


def headline(scene: Scene) -> None:
    """Estimate, truth and their difference."""
    e = scene.experiment
    estimate = e.estimate.value
    truth = e.truth
    decimals = numerals.digits(truth.value)
    basis = "patched with the truth" if e.patch else "from the weights alone"
    difference, difference_span = difference_with_interval(estimate, truth)
    how = (
        "They were drawn where proved bounds leave doubt, and weighted to match."
        if e.rare and not truth.exact
        else "Improbable maxima get extra ones, and the interval allows for rare failures that "
        "the samples missed."
    )
    span = numerals.between(truth.low, truth.high, decimals)
    detail = "exact, from every input" if truth.exact else f"95% sure to be {span}"
    with st.container(horizontal=True, key="headline"):
        _card(
            "Estimate",
            numerals.probability(estimate, max(decimals, numerals.digits(estimate))),
            basis,
            f"{SOFT_ACCURACY} This is the estimator's prediction of it.",
        )
        _card(
            "Truth, from running it",
            numerals.probability(truth.value, decimals),
            detail,
            f"Measured by running the model on {truth.samples:,} inputs. {how} Arg-max accuracy is "
            f"how often the model's top answer is right: {truth_with_interval(truth.argmax)}.",
        )
        _card(
            "Difference, in percentage points",
            difference,
            difference_span if truth.exact else f"95% sure to be {difference_span}",
            "Estimate minus truth. Other pages write pt for percentage points.",
        )


def _rare_switch() -> None:
    about = (
        "Plain sampling seldom meets a nearly perfect model's failures. This draws inputs where "
        "proved bounds leave doubt, which narrows the interval and takes longer."
    )
    controls.bound(st.toggle, RARE, help=about)


def rare_row(scene: Scene) -> DeltaGenerator:
    """For the switch to importance sampling. If that is on, it is drawn before the wait."""
    row = st.container(horizontal=True, vertical_alignment="center")
    if scene.experiment.rare and controls.is_offered(RARE):
        with row:
            _rare_switch()
    return row


def offer_rare(row: DeltaGenerator, scene: Scene) -> None:
    """Once the truth is known: the switch for a nearly perfect model, or the loss that it found."""
    truth = scene.experiment.truth
    if truth.exact:
        return
    with row:
        if scene.experiment.rare:
            loss, least, most = numerals.distinct([1 - truth.value, 1 - truth.high, 1 - truth.low])
            st.caption(f"The loss, 1 − truth, is {loss} (95%: {least} to {most}).", width="content")
        elif truth.value >= NEARLY_PERFECT:
            _rare_switch()


def scatter_summary(table: pd.DataFrame) -> None:
    rows = {}
    for method, draws in table.groupby("method", sort=False):
        summary = agreement(draws)
        bias = numerals.points(summary.bias)
        r = summary.correlation
        if summary.bias_margin is not None:
            bias = (
                f"{bias.removesuffix(' pt')} ± {numerals.points(summary.bias_margin, signed=False)}"
            )
        rows[method] = {
            "Bias (95%)": bias,
            "Mean absolute error": _beside_own(summary.mean_abs_error, draws["truth_error"]),
            "Error for each v": _beside_own(
                draws["error_per_v"].mean(), draws["truth_error_per_v"]
            ),
            "Correlation": "– (the draws do not differ)" if r is None else f"{r:.3f}",
        }
    st.table(pd.DataFrame(rows))
    truths = (
        "In brackets is the truth's own error: what a perfect method would show. A figure near "
        "it is mostly that noise, which more samples lower."
    )
    st.caption(f"pt is percentage points. {truths if table['stderr'].any() else ''}")


def _beside_own(error: float, truths_errors: pd.Series) -> str:
    own = truths_errors.mean()
    text = numerals.points(error, signed=False)
    return f"{text} ({numerals.points(own, signed=False).removesuffix(' pt')})" if own else text


def difference_with_interval(estimate: float, truth: Measured) -> tuple[str, str]:
    """Estimate minus truth, and the span that the truth's interval leaves it, in points."""
    difference, least, most = (
        numerals.points(estimate - value).removesuffix(" pt")
        for value in (truth.value, truth.high, truth.low)
    )
    return difference, "exact" if truth.exact else f"{least} to {most}"


def truth_with_interval(truth: Measured) -> str:
    span = numerals.between(truth.low, truth.high, numerals.digits(truth.value))
    return f"{numerals.probability(truth.value)} ({'exact' if truth.exact else span})"
