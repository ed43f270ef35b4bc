"""The tour: its text from assets/tour.toml, with the numbers, chart and controls of each step."""

import math
import tomllib
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import pandas as pd
import streamlit as st

from maxk_core.analysis.anomaly import random_input
from maxk_core.analysis.breakdown import SAMPLED_STEPS
from maxk_core.analysis.compare import agreement
from maxk_core.analysis.intervals import Z95, interval
from maxk_core.charts.catalogue import CHARTS
from maxk_core.drawing import numerals
from maxk_core.paths import ASSETS
from maxk_core.scene.scene import Scene
from maxk_core.ui import controls, frame, sandbox, shell, state

Facts = dict[str, object]

_CONTROLS: dict[str, Callable[[], None]] = {
    "model": controls.model,
    "sigma": controls.sigma,
    "bins": partial(controls.bins, most=sandbox.SLIDER_BINS),
    "v": controls.maximum,
    "stage": sandbox.stage,
}


@cache
def steps() -> list[dict[str, Any]]:
    return tomllib.loads((ASSETS / "tour.toml").read_text(encoding="utf-8"))["step"]


def _general(scene: Scene) -> Facts:
    model, b = scene.clean, scene.settings.bins
    example, inputs = random_input(model, 0), math.perm(model.n, model.k)
    return {
        "k": model.k,
        "others": model.k - 1,
        "n": model.n,
        "top": model.n - 1,
        "v": scene.v,
        "b": b,
        "pairs": f"{b * b:,}",
        "sigma": f"{scene.settings.sigma:g}",
        "example": ", ".join(map(str, example)),
        "answer": example.max(),
        "inputs": numerals.count(float(inputs)),
        "time": numerals.duration(inputs / 1e6),
        "draws": scene.settings.draws,
    }


def _attention(scene: Scene, table: pd.DataFrame) -> Facts:
    name = "attn_prob_max"
    return {"estimate": f"{scene.means(name).mean():.1%}", "truth": _sampled(scene, name, ".1%")}


def _output(scene: Scene, table: pd.DataFrame) -> Facts:
    return {"estimate": f"{scene.trace.value:.2%}", "truth": _sampled(scene, "output", ".2%")}


def _sampled(scene: Scene, name: str, style: str) -> str:
    values = scene.samples(name)
    low, high = interval(values.mean(), values.var() / len(values), 1 / (len(values) + 1))
    return f"{float(low):{style}} to {float(high):{style}}"


def _scatter(scene: Scene, table: pd.DataFrame) -> Facts:
    found = agreement(table)
    return {
        "error": numerals.points(found.mean_abs_error, signed=False),
        "above": int((table["estimate"] > table["truth"]).sum()),
    }


def _breakdown(scene: Scene, table: pd.DataFrame) -> Facts:
    value = table["value"].tolist()
    truth, limit, paper, refined = value[0], value[len(SAMPLED_STEPS) - 1], value[-2], value[-1]
    changes = {
        "independence": limit - truth,
        "binning": paper - limit,
        "paper": paper - truth,
        "refined": refined - truth,
    }
    margin = numerals.points(Z95 * table["change_stderr"].max(), signed=False)
    return {
        "margin": margin,
        **{name: numerals.points(change) for name, change in changes.items()},
    }


_MEASURED = {
    "attention-max": _attention,
    "output": _output,
    "scatter": _scatter,
    "breakdown": _breakdown,
}


def draw(number: int) -> None:
    step = steps()[number - 1]
    chart = CHARTS[step["chart"]]
    scene = chart.scene(state.scene().but(last=None, **step.get("with", {})))
    facts = _general(scene)
    words_side, chart_side = st.columns(2 if scene.settings.present else [9, 11], gap="medium")
    with words_side:
        st.markdown(step["text"].format(**facts))
        st.latex(step["formula"])
        finding = st.empty()
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**Try it.** {step['try']}")
            for column, name in zip(
                st.columns(len(step["controls"])), step["controls"], strict=True
            ):
                with column:
                    _CONTROLS[name]()
    with chart_side:
        table = frame.show(chart, scene, fills_in=chart.name == "scatter")
        shell.link(
            step["page"],
            step["link"],
            replace(state.settings(), last=None, **step.get("opens", {})),
        )
    if table is not None and "finding" in step:
        finding.markdown(step["finding"].format(**facts, **_MEASURED[chart.name](scene, table)))
