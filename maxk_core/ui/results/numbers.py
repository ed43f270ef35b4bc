"""Headline numbers."""

import pandas as pd
import streamlit as st

from maxk_core.analysis.compare import agreement
from maxk_core.analysis.truth.measured import Measured
from maxk_core.drawing import numerals
from maxk_core.scene.scene import Scene
from maxk_core.ui import controls, waiting
from maxk_core.ui.text import plain

SOFT_ACCURACY = (
    "Soft accuracy is the probability that the model gives to the right answer, on average."
)
NEARLY_PERFECT = 0.995  # from here on, 10,000 plain samples meet few failures


def _card(label: str, value: str, detail: str, about: str) -> None:
    st.metric(label, value, delta_description=detail, help=about, border=True)


def headline(scene: Scene) -> None:
    """Estimate, truth and their difference."""
    slot = st.empty()
    with waiting.working(slot):
        estimate = scene.estimate.value
        truth = scene.truth
    decimals = numerals.digits(truth.value)
    basis = "patched with the truth" if scene.settings.patch else "from the weights alone"
    gaps = numerals.points(estimate - truth.high), numerals.points(estimate - truth.low)
    how = (
        "They were drawn where proved bounds leave doubt, and weighted to match."
        if scene.settings.rare and not truth.exact
        else "Improbable maxima get extra ones, and the interval allows for rare failures that "
        "the samples missed."
    )
    span = numerals.between(truth.low, truth.high, decimals)
    detail = "exact, from every input" if truth.exact else f"95%: {span}"
    detail += f" · arg-max {numerals.probability(truth.argmax.value)}"
    with slot.container(horizontal=True, key="headline"):
        _card(
            "Estimate",
            numerals.probability(estimate, max(decimals, numerals.digits(estimate))),
            plain(f"{scene.settings.method}, {basis}"),
            f"{SOFT_ACCURACY} This is the estimator's prediction of it.",
        )
        _card(
            "Truth",
            numerals.probability(truth.value, decimals),
            detail,
            f"Measured by running the model on {truth.samples:,} inputs. {how} Arg-max accuracy is "
            f"how often the model's top answer is right: {truth_with_interval(truth.argmax)}.",
        )
        _card(
            "Difference",
            numerals.points(estimate - truth.value),
            "exact" if truth.exact else f"95%: {gaps[0]} to {gaps[1]}",
            "Estimate minus truth, in percentage points (pt).",
        )


def offer_rare(scene: Scene) -> None:
    """For a nearly perfect model, a switch to importance sampling, and the loss that it finds."""
    truth = scene.truth
    rare = scene.settings.rare
    if truth.exact or not (rare or truth.value >= NEARLY_PERFECT):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        about = (
            "Plain sampling seldom meets a nearly perfect model's failures. This draws inputs "
            "where proved bounds leave doubt, which narrows the interval and takes longer."
        )
        controls.bound(st.toggle, "rare", "Seek out rare failures", help=about)
        if rare:
            loss, least, most = numerals.distinct([1 - truth.value, 1 - truth.high, 1 - truth.low])
            st.caption(f"The loss, 1 − truth, is {loss} (95%: {least} to {most}).", width="content")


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
            "Mean absolute error": numerals.points(summary.mean_abs_error, signed=False),
            "Correlation": "– (the draws do not differ)" if r is None else f"{r:.3f}",
        }
    st.table(pd.DataFrame(rows))
    noise = numerals.points(table["stderr"].mean(), signed=False)
    truths = f"Each truth has a standard error of about {noise}, which blurs smaller errors."
    st.caption(f"pt is percentage points. {truths if table['stderr'].any() else ''}")


def truth_with_interval(truth: Measured) -> str:
    span = numerals.between(truth.low, truth.high, numerals.digits(truth.value))
    return f"{numerals.probability(truth.value)} ({'exact' if truth.exact else span})"
