"""The numbers that the tour's sentences quote. assets/tour.toml words them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import agreement
from maxk_core.analysis.failures import given
from maxk_core.analysis.failures.planted import PLANTED
from maxk_core.analysis.one_input.anomaly import random_input
from maxk_core.analysis.truth.intervals import Z95, interval_of
from maxk_core.charts import findings
from maxk_core.charts.steps import step_bins
from maxk_core.charts.surprise import claims
from maxk_core.charts.truth.scatter import DRAW_COUNT, scatter_scale
from maxk_core.estimators.refined.counting import outscored
from maxk_core.numerals import one_in
from maxk_core.scene.scene import Scene

Facts = dict[str, object]

_ROUNDING = 1e-12


def of_settings(scene: Scene) -> Facts:
    """What is known before any chart is computed."""
    e = scene.experiment
    model = e.base
    return {
        "k": model.k,
        "n": model.n,
        "v": scene.v,
        "b": e.bins,
        "sigma": e.sigma,
        "draws": scene[DRAW_COUNT],
        "example": random_input(model, 0).tolist(),
        "inputs": model.inputs.count(),
    }


def of_chart(name: str, table: pd.DataFrame, scene: Scene) -> Facts:
    return _MEASURES[name](table, scene) if name in _MEASURES else {}


def _maxima(table: pd.DataFrame, scene: Scene) -> Facts:
    """The fewest of the largest maxima that make up half of the inputs."""
    from_top = table["probability"].to_numpy()[::-1].cumsum()
    count = int(np.searchsorted(from_top, 0.5 - _ROUNDING)) + 1
    return {"lowest": int(table["v"].iloc[-count]), "share": from_top[count - 1]}


def _eqke(table: pd.DataFrame, scene: Scene) -> Facts:
    """The share of all inputs in which, by EQKE alone, a token outscores the maximum."""
    c = scene.experiment.shown.circuits
    by_token_alone = replace(c, EQKP=np.zeros_like(c.EQKP))
    given_v = outscored(by_token_alone, c.maxima, margin=0).sum(axis=1)
    return {"outscored": c.inputs.overall(given_v)}


def _histogram_marks(table: pd.DataFrame, scene: Scene) -> Facts:
    """Which marks a histogram has, and on what axis."""
    series = set(table["series"])
    return {
        "boxes": "bar" in series,
        "stems": "stem" in series,
        "red": "mistakes" in series,
        "band": "loss" in series,
        "log_odds": table["axis"].iloc[0] == "log-odds",
    }


def _probability(step: str) -> Callable[[pd.DataFrame, Scene], Facts]:
    """For the histogram of a step that is a probability."""

    def measure(table: pd.DataFrame, scene: Scene) -> Facts:
        means, values = scene.means(step), scene.samples(step)
        return {
            **_histogram_marks(table, scene),
            "estimate": means.mean(),
            "truth": interval_of(values),
            "mistakes": findings.of_mistakes(scene, step, step_bins(step, scene)),
        }

    return measure


def _scatter(table: pd.DataFrame, scene: Scene) -> Facts:
    return {
        "log_odds": not scatter_scale(table, scene).linear,
        "error": agreement(table).mean_abs_error,
        "noise": table["truth_error"].mean(),
        "above": int((table["estimate"] > table["high"] + _ROUNDING).sum()),
        "below": int((table["estimate"] < table["low"] - _ROUNDING).sum()),
    }


def _two_errors(table: pd.DataFrame, scene: Scene) -> Facts:
    _, independence, binning, refined = table["change"]
    return {
        "independence": independence,
        "binning": binning,
        "refined": refined,
        "margin": Z95 * table["stderr"].iloc[:2].sum(),  # holds however the two are correlated
    }


def _failure_modes(table: pd.DataFrame, scene: Scene) -> Facts:
    inputs, samples = scene.experiment.shown.inputs, scene.experiment.samples
    planted = PLANTED[scene.experiment.model.name]
    probability = given.probability(inputs, planted)
    return {
        "planted": planted.in_words(inputs),
        "found": planted.in_words(inputs) in set(table["description"]),
        "rarity": one_in(probability),
        "samples": samples,
        "missed": (1 - probability) ** samples,
    }


def _surprise(table: pd.DataFrame, scene: Scene) -> Facts:
    return {"verdict": claims.accounts(scene).verdict, "left_out": claims.left_out(scene)}


# By a chart's name: the facts that its step quotes.
_MEASURES: dict[str, Callable[[pd.DataFrame, Scene], Facts]] = {
    "maxima": _maxima,
    "eqke": _eqke,
    "score-other": _histogram_marks,
    "attention-max": _probability("attn_prob_max_given_last"),
    "output": _probability("output"),
    "scatter": _scatter,
    "two-errors": _two_errors,
    "failure-modes": _failure_modes,
    "surprise": _surprise,
}
