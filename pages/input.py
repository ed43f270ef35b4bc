"""One input: the note's second open question."""

import secrets
from collections.abc import Callable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core import limits, numerals
from maxk_core.analysis.one_input import anomaly
from maxk_core.analysis.one_input.chain import check_allowed
from maxk_core.analysis.one_input.detection import (
    FEWEST,
    INPUTS,
    MISTAKES,
    ON_THE_LIST,
    fewest_suspects,
)
from maxk_core.arrays import Ints
from maxk_core.charts.chart import Chart
from maxk_core.charts.input import detection, one_input
from maxk_core.errors import MaxKError
from maxk_core.model.constructed import TRIGGER_TOKEN
from maxk_core.model.inputs import Distinct, Repeats
from maxk_core.scene import forecasts
from maxk_core.ui import controls, long_values, shell, state, waiting
from maxk_core.ui.results import frame
from maxk_core.ui.text import errors_shown, plain

ABOUT_Z = (
    "z is the distance from the mean of the predicted bins, in their standard deviations. "
    "Attention is compared as log-odds."
)
ABOUT_UNUSUAL = (
    f"A score is unusual if under {anomaly.UNUSUAL:.0%} of ordinary inputs reach it. Those are the "
    f"ones that the model answers rightly, of {anomaly.ORDINARY:,} random inputs with the same "
    f"maximum, or all of them if it gets under {anomaly.FEWEST_RIGHT} right."
)

scene = state.scene()
e = scene.experiment
# By a button's label: from a seed to an input.
PICKERS: dict[str, Callable[[int], Ints]] = {
    "Random": lambda seed: anomaly.random_input(e.shown, seed),
    "One it gets wrong": lambda seed: anomaly.wrong_input(e.shown, seed),
    "An unusual one": lambda seed: anomaly.unusual_input(e.shown, e.bins, seed),
}


def none_if_blank(text: str) -> str | None:
    return text if text.strip() else None


def choose_input() -> None:
    text = (
        one_input.spelled(one_input.tokens_of(scene))
        if scene[one_input.TOKENS] is None
        else scene[one_input.TOKENS]
    )
    with controls.row():
        label = f"An input: {e.clean.k} tokens from 0 to {e.clean.n - 1}"
        controls.bound(
            st.text_input,
            one_input.TOKENS,
            label,
            shown=" ".join(text.split()),
            store=none_if_blank,
        )
        pressed = [pick for label, pick in PICKERS.items() if st.button(label)]
    for pick in pressed:
        seed = secrets.randbelow(limits.MAX_SEED)  # another at each press, also after a reload
        with errors_shown(), waiting.working(st.empty()):
            state.change(tokens=one_input.spelled(pick(seed)))
            st.rerun()


def explain_repeats(reason: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(plain(reason.removesuffix(anomaly.TO_ALLOW_REPEATS)))  # the button does that
        st.button("Allow repeats", on_click=state.change, kwargs={"inputs": Repeats.name})


def chain(tokens: Ints) -> None:
    try:
        check_allowed(e.base.inputs, tokens)
    except MaxKError as reason:
        explain_repeats(str(reason))
    else:
        answer, v = e.shown.logits(tokens).argmax(), tokens.max()
        verdict = "which is right" if answer == v else f"but the maximum is {v}"
        frame.show(one_input.CHAIN, hint=f"The model answers {answer}, {verdict}.")


def scores(tokens: Ints) -> None:
    v = one_input.predicted_max(scene)
    repeats = anomaly.repeats_in_words(tokens)
    if repeats and isinstance(e.base.inputs, Distinct):
        explain_repeats(repeats)
    if not waiting.allowed("anomaly", scene, forecasts.trace(e)):
        return
    with st.container(horizontal=True), errors_shown():
        ranked = anomaly.rank_among_ordinary(e.shown, tokens, e.bins, e.seed)
        for i, name in enumerate(anomaly.SCORES):
            st.metric(
                f"{name} = {numerals.written(ranked.scores[0, i])}",
                "Unusual" if ranked.is_unusual[0, i] else "Ordinary",
                delta_description=f"{ranked.in_words(0, i)} ordinary inputs with maximum {v} score "
                "as high",
                help=f"{ABOUT_Z} {ABOUT_UNUSUAL}",
                border=True,
            )
    frame.side_by_side(one_input.ATTENTION_PLACE, one_input.LOGITS_PLACE, asked=True)


def each_suspect(answer: DeltaGenerator) -> None:
    with waiting.working(st.empty()):
        table = detection.suspects_table(scene)
    unusual = (table["Verdict"] == "Unusual").sum()
    answer.markdown(
        f"**Unusual suspects: {unusual:,} of {len(table):,}.** Each one's scores are under the "
        "chart."
    )
    scores = dict.fromkeys(anomaly.SCORES, st.column_config.NumberColumn(format="%.2f"))
    st.dataframe(table, hide_index=True, column_config=scores)
    caption = (
        f"“As high” counts the ordinary inputs that reach that score. {ABOUT_UNUSUAL} To judge the "
        f"list as a whole takes at least {fewest_suspects()} suspects, even if every one stands "
        "out."
    )
    if long_values.is_long(scene[detection.SUSPECTS]):
        caption += f" {long_values.ABOUT}"
    st.caption(caption)


def detection_results(chart: Chart) -> None:
    answer = st.container(key="answers", gap="medium")
    table = frame.show(chart)
    if table is None:
        return
    if ON_THE_LIST in set(table["task"]):
        each_suspect(answer)
    if not table.empty:
        answer.markdown(detection.findings(table))
    caption = (
        "A real detector knows only the model's answer: the true maximum gives a mistake away. "
        "Our scores need only the weights. Mahalanobis distance needs trusted inputs, and low "
        "confidence is one minus the probability of the token that it is told."
    )
    if MISTAKES not in set(table["task"]):
        caption += (
            f" Wrong answers are left out, as fewer than {FEWEST} of {INPUTS:,} ordinary inputs "
            "were answered wrongly, or rightly."
        )
    st.caption(caption)


def detect() -> None:
    with controls.row():
        about = "Inputs that hold this token are set against inputs that do not."
        controls.typed(detection.TOKEN, help=about, width=170)
        controls.bound(
            st.text_area,
            detection.SUSPECTS,
            f"Suspect inputs: {e.base.k} tokens on each line",
            shown=scene[detection.SUSPECTS] or "",
            store=none_if_blank,
            height=68,
            help="They are set against random inputs. A Python list of lists works too.",
        )
    detection_results(detection.DETECT)


def trigger() -> None:
    st.markdown(
        f"In the zoo model **trigger**, token {TRIGGER_TOKEN} was edited to take the attention and "
        "spoil the answer. This tab is always about that model."
    )
    detection_results(detection.DETECTION)
    example = {"model": "trigger", "part": "anomaly", "tokens": detection.trigger_example(scene)}
    st.button("Look at an input with the trigger", on_click=state.change, kwargs=example)


FORWARD_PASS = one_input.ATTENTION, one_input.OUTPUTS
# Each tab's label, and its charts.
TABS = {
    "chain": ("Chain of estimates", [one_input.CHAIN, *FORWARD_PASS]),
    "anomaly": (
        "Anomaly scores",
        [one_input.ATTENTION_PLACE, one_input.LOGITS_PLACE, *FORWARD_PASS],
    ),
    "trigger": ("A planted trigger", [detection.DETECTION]),
    "detect": ("Detect on this model", [detection.DETECT]),
}
part = shell.chosen_tab(TABS)
with shell.begin("One input", *TABS[part][1]):
    shell.tabs({name: label for name, (label, _) in TABS.items()})
if part == "trigger":
    trigger()
elif part == "detect":
    detect()
else:
    choose_input()
    tokens = one_input.tokens_of(scene)
    if part == "chain":
        chain(tokens)
    else:
        scores(tokens)
    frame.side_by_side(*FORWARD_PASS)
st.caption(
    "The note asks what its estimator means for a single input. This construction is our answer, "
    "not the note's, and it always uses the method **paper**."
)
