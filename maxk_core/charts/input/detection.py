"""How well each score finds odd inputs: the zoo's planted trigger, or a user's own suspects.

A score rates how unexpected one input is. Ours come from the estimator's predictions, and the
baselines do not. A task is one kind of odd input, and AUROC is the chance that such an input
outscores an ordinary one. The column `knows` says what every score took for the maximum.
"""

import re
import textwrap
from dataclasses import replace

import numpy as np
import pandas as pd

from maxk_core import limits
from maxk_core.analysis.one_input import anomaly
from maxk_core.analysis.one_input.detection import BASELINES, KNOWLEDGE, detection_table
from maxk_core.analysis.one_input.detection import INPUTS as INPUT_COUNT
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.input.one_input import spelled
from maxk_core.charts.uses import SHOWN, Uses, fixed
from maxk_core.checkpoints.zoo import zoo_model
from maxk_core.drawing import panels, theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, SECOND_ACCENT, Figure
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import PAPER
from maxk_core.model.constructed import TRIGGER_TOKEN
from maxk_core.running.cache import remembered
from maxk_core.scene import forecasts, kinds, parsing
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import BINS, EDIT, INPUTS, METHOD, MODEL, SAMPLES, SCALE, SEED

TOKEN = kinds.whole(
    "token",
    None,
    0,
    limits.MAX_N - 1,
    "the suspect token to detect",
    label="A suspect token",
    caption="suspect token {}",
)
SUSPECTS = kinds.text(
    "suspects",
    None,
    "suspect inputs to detect, one on each line",
    caption=lambda text: f"suspect inputs: {len(text.strip().splitlines())}",
)
_USEFUL = 0.6  # an AUROC below this is too near a coin flip to catch anything
_SURE = 0.9  # from this AUROC on, a score catches them
_COLOURS = dict(
    zip(anomaly.SCORES + BASELINES, (ACCENT, SECOND_ACCENT, NEUTRAL, NEUTRAL), strict=True)
)
_HOLLOW = {"symbol": "circle-open", "line": {"width": 1.5}}  # which tells the baselines apart
# What torch and NumPy print around tokens. Group 2 is the 3 of np.int64(3), which is kept.
_WRAPPING = re.compile(r"[\w.]*(tensor|array)\(|np\.int\d+\((\d+)\)|\b(dtype|device)=[^,)]+")
# A pair of brackets, square or round, with none inside it.
_INNERMOST = re.compile(r"\[[^][()]*\]|\([^][()]*\)")
# What is left of a list of lists, once the inner ones are on lines of their own.
_ONLY_PUNCTUATION = re.compile(r"""[][(){},;'"\s\ufeff\u200b]*""")


def trigger_example(scene: Scene) -> str:
    tokens = anomaly.random_input(zoo_model("trigger"), scene.experiment.seed)
    if TRIGGER_TOKEN not in tokens:
        tokens[tokens.argmin()] = TRIGGER_TOKEN
    return spelled(tokens)


def _on_its_own_line(brackets: re.Match[str]) -> str:
    one_line = " ".join(brackets[0].split())
    return f"\n{one_line}\n"


def suspects_of(scene: Scene) -> tuple[tuple[int, ...], ...] | None:
    """Inputs typed one on a line, or each in brackets of its own as Python prints them."""
    bare = _WRAPPING.sub(r" \2", scene[SUSPECTS] or "")
    apart = _INNERMOST.sub(_on_its_own_line, bare)
    lines = [line for line in apart.splitlines() if not _ONLY_PUNCTUATION.fullmatch(line)]
    inputs = []
    for i, line in enumerate(lines, 1):
        try:
            tokens = parsing.tokens(line, n=scene.experiment.base.n, k=scene.experiment.base.k)
        except MaxKError as error:
            raise MaxKError(f"Suspect input {i}: {error}") from error
        inputs.append(tuple(tokens.tolist()))
    return tuple(inputs) or None


def _finding(rows: pd.DataFrame) -> str:
    """Whether our better score catches these inputs, and then how the better baseline does."""
    rows = rows.sort_values("auroc", kind="stable")
    is_baseline = rows["score"].isin(BASELINES)
    ours, theirs = rows[~is_baseline].iloc[-1], rows[is_baseline].iloc[-1]
    if ours["low"] > 0.5 and ours["auroc"] >= _USEFUL:
        answer = "Yes" if ours["auroc"] >= _SURE else "Partly"
    elif ours["high"] < _SURE and ours["auroc"] < _USEFUL:
        answer = "No"
    else:
        return "**Too few inputs to tell.**"
    if ours["low"] > theirs["high"]:
        compared = "is behind"
    elif theirs["low"] > ours["high"]:
        compared = "is ahead"
    else:
        compared = "is not clearly ahead or behind"
    return (
        f"**{answer}**, with an AUROC of {ours['auroc']:.2f}. The better baseline "
        f"({theirs['auroc']:.2f}) {compared}."
    )


def findings(table: pd.DataFrame) -> str:
    """A Markdown list, with an answer for each task."""
    tasks = table[table["knows"] == KNOWLEDGE[0]].groupby("task", sort=False)
    lines = [f"- …{str(task).lower()}? {_finding(rows)}" for task, rows in tasks]
    heading = f"Told only {KNOWLEDGE[0]}, does the better of our scores catch an input that…"
    return "\n".join([heading, *lines])


def suspects_table(scene: Scene) -> pd.DataFrame:
    """Each suspect's scores, given its true maximum. Some must have been typed."""
    e, suspects = scene.experiment, suspects_of(scene) or ()
    ranked = remembered(anomaly.rank_among_ordinary)(e.shown, suspects, e.bins, e.seed)
    table = pd.DataFrame(
        {
            "Input": [" ".join(map(str, tokens)) for tokens in suspects],
            "Verdict": np.where(ranked.is_unusual.any(axis=1), "Unusual", "Ordinary"),
        }
    )
    for i, name in enumerate(anomaly.SCORES):
        table[name] = ranked.scores[:, i]
        table[f"As high in {name.split()[0].lower()}"] = [
            ranked.in_words(row, i) for row in table.index
        ]
    return table


def _table(scene: Scene) -> pd.DataFrame:
    e = scene.experiment
    return remembered(detection_table)(e.shown, scene[TOKEN], suspects_of(scene), e.bins, e.seed)


def _panel(table: pd.DataFrame, lowest: float) -> Figure:
    tasks = list(dict.fromkeys(table["task"]))
    traces = [theme.rule(None, 0.5, len(tasks))]
    for i, (name, colour) in enumerate(_COLOURS.items()):
        rows = table[table["score"] == name]
        x = rows["auroc"]
        y = np.arange(len(tasks)) + 0.2 * (i - 1.5)  # four scores share each row
        whiskers = theme.whiskers(x, rows["low"], rows["high"], colour)
        style = {"error_x": whiskers, "hovertemplate": f"{name}: %{{x:.3f}}<extra></extra>"}
        if name == BASELINES[-1]:
            style["marker"] = _HOLLOW
        label = f"{name} (baseline)" if name in BASELINES else name
        traces.append(theme.markers(label, x, y, colour, size=10, **style))
    names = ["<br>".join(textwrap.wrap(task, 15)) for task in tasks]
    across = theme.axis("AUROC (0.5 is a coin flip)", range=[lowest, 1.03])
    return theme.figure(traces, xaxis=across, yaxis=theme.rows_axis("An odd input…", names))


def _nothing_to_detect() -> Figure:
    text = (
        "Nothing to detect: repeats are ordinary here,<br>and too few answers are wrong, or too "
        "few right.<br>Give a suspect token or suspect inputs."
    )
    hidden = {"visible": False, "range": [-1, 1]}
    return theme.figure([], 170, xaxis=hidden, yaxis=hidden, annotations=[theme.note(text, 0, 0)])


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    if table.empty:
        return _nothing_to_detect()
    lowest = min(0.4, table["low"].min() - 0.03)
    figures = [_panel(table[table["knows"] == knows], lowest) for knows in KNOWLEDGE]
    height = 160 + 60 * table["task"].nunique()
    titles = [f"All are told {knows}" for knows in KNOWLEDGE]
    return panels.side_by_side(figures, height, titles=titles, share_y=True)


def _seconds(scene: Scene) -> float:
    e = scene.experiment
    return forecasts.work(e, [e.estimator], samples=1500 * len(e.base.inputs.maxima))


DETECT = register(
    Chart(
        "detect",
        "Telling odd inputs from ordinary ones",
        "AUROC is the chance that an odd input scores higher than an ordinary one; whiskers are "
        "95% intervals. Within a panel, scores and baselines take the same token for the maximum.",
        page="input",
        table=_table,
        figure=_figure,
        uses=Uses(
            SHOWN, SEED, BINS, fixed(METHOD, PAPER), fixed(SAMPLES, INPUT_COUNT), TOKEN, SUSPECTS
        ),
        seconds=_seconds,
    )
)
_ON_TRIGGER = Uses(
    DETECT.uses,
    fixed(SUSPECTS, None),
    fixed(MODEL, zoo_model("trigger")),
    # These describe the visitor's own model.
    fixed(SCALE, None),
    fixed(EDIT, ()),
    fixed(INPUTS, None),
    fixed(TOKEN, TRIGGER_TOKEN),
)
DETECTION = register(replace(DETECT, name="detection", uses=_ON_TRIGGER))
