"""How well each score finds the planted trigger, and other odd inputs."""

import numpy as np
import pandas as pd

from maxk_core.analysis import anomaly
from maxk_core.analysis.detection import BASELINES, INPUTS, KNOWLEDGE, detection_table
from maxk_core.charts.chart import Chart
from maxk_core.charts.input.one_input import spelled
from maxk_core.drawing import theme
from maxk_core.drawing.theme import ACCENT, ESTIMATE, NEUTRAL, REFINED, Figure
from maxk_core.model.constructed import TRIGGER_TOKEN
from maxk_core.running.cache import remembered
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL

_USEFUL = 0.6  # an AUROC below this is too near a coin flip to call a win


def trigger_example(scene: Scene) -> str:
    tokens = anomaly.random_input(scene.load("trigger"), scene.settings.seed)
    if TRIGGER_TOKEN not in tokens:
        tokens[tokens.argmin()] = TRIGGER_TOKEN
    return spelled(tokens)


def wins_and_losses(table: pd.DataFrame) -> str:
    """A Markdown list: for each task, our better score against the better baseline."""
    lines = []
    for task, rows in table.sort_values("auroc", kind="stable").groupby("task"):
        is_baseline = rows["score"].isin(BASELINES)
        ours, theirs = rows[~is_baseline].iloc[-1], rows[is_baseline].iloc[-1]
        if rows["auroc"].max() < _USEFUL:
            verdict = "nothing catches it"
        elif ours["low"] > theirs["high"]:
            verdict = "our score wins"
        else:
            verdict = "the baseline wins" if theirs["low"] > ours["high"] else "a tie"
        scores = ", ".join(f"{best['score']} {best['auroc']:.2f}" for best in (ours, theirs))
        lines.append(f"- **{task}**: {verdict} ({scores}).")
    return "\n".join(lines)


def _detection_table(scene: Scene) -> pd.DataFrame:
    s = scene.settings
    table = remembered(detection_table)(scene.model, TRIGGER_TOKEN, None, s.bins, s.seed)
    return table[table["knows"] == KNOWLEDGE[0]]


def _detection_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    tasks = list(dict.fromkeys(table["task"]))
    traces = [
        theme.line(
            None, [0.5, 0.5], [-0.5, len(tasks) - 0.5], NEUTRAL, line={"dash": "dot", "width": 1}
        )
    ]
    colours = ESTIMATE, ACCENT, REFINED, NEUTRAL
    for i, (name, colour) in enumerate(zip(anomaly.SCORES + BASELINES, colours, strict=True)):
        rows = table[table["score"] == name]
        y = np.arange(len(tasks)) + 0.2 * (i - 1.5)
        traces.append(
            theme.markers(
                f"{name} (baseline)" if name in BASELINES else name,
                rows["auroc"],
                y,
                colour,
                marker={"size": 10},
                error_x=theme.whiskers(rows["auroc"], rows["low"], rows["high"], colour),
            )
        )
        labels = {
            "mode": "text",
            "text": [f" {a:.2f}" for a in rows["auroc"]],
            "textposition": "middle right",
        }
        traces.append(
            theme.markers(None, rows["high"] + 0.008, y, colour, hoverinfo="skip", **labels)
        )
    by_task = {
        "tickvals": list(range(len(tasks))),
        "ticktext": tasks,
        "range": [len(tasks) - 0.5, -0.5],
    }
    span = [min(0.35, table["low"].min() - 0.03), 1.08]
    return theme.figure(
        traces,
        380,
        xaxis=theme.axis("AUROC (0.5 is a coin flip, 1 is perfect)", range=span),
        yaxis=theme.axis("Odd input", showgrid=False, **by_task),
        meta={"min_width": 560},
    )


DETECTION = Chart(
    "detection",
    "Telling odd inputs from ordinary ones",
    "AUROC is the chance that an odd input scores higher than an ordinary one; "
    "whiskers are 95% intervals.",
    _detection_table,
    _detection_figure,
    (*MODEL, "bins", "method", "samples"),
    lambda scene: scene.estimate_seconds,
    lambda scene: {"model": "trigger", "scale": None, "method": "paper", "samples": INPUTS},
)
