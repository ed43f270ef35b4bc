"""Our proof against those of Gross et al. (2024): accuracy proved, for the operations spent.

`python -m benchmarks.race` trains 20 models by their recipe. It prints the table of "The race" in
docs/methods/proof.md, and draws assets/pictures/race.png.
"""

from dataclasses import dataclass

import pandas as pd

import maxk_core as mk
from benchmarks.operations import cells_within, counted, operations
from maxk_core.drawing import panels, theme
from maxk_core.exports.files import export
from maxk_core.model.training import published_recipe, snapshots
from maxk_core.paths import ASSETS


@dataclass(frozen=True)
class Published:
    share: float  # of the true arg-max accuracy, that the proof certifies
    operations: float


# Means over 151 seeds, from the figure data of "Compact Proofs of Model Performance via Mechanistic
# Interpretability", in github.com/JasonGross/guarantees-based-mechanistic-interpretability-data.
# Subcubic's operations are approximate, and we have none for k = 5.
PUBLISHED = {
    4: {"cubic": Published(0.954, 3.51e7), "subcubic": Published(0.70, 3e6)},
    5: {"cubic": Published(0.942, 5.24e7)},
    10: {"cubic": Published(0.915, 1.94e8), "subcubic": Published(0.67, 7e6)},
    20: {"cubic": Published(0.888, 7.52e8), "subcubic": Published(0.56, 1.9e7)},
}
SEEDS = range(5)
CELLS = (100, 200, 400, 800, 1500, 2500, 4000, 6000, 10_000, 20_000, 40_000, 100_000, 300_000)
_SAMPLES = 10**6
_COLOURS = {"cubic": theme.ACCENT, "subcubic": theme.NEUTRAL}


def trained_with_repeats(k: int, seed: int) -> mk.Model:
    *_, last = snapshots(published_recipe(k, seed))
    return last.model


def raced(model: mk.Model) -> pd.DataFrame:
    """A row for each budget: those of `CELLS`, and the operations of each published proof."""
    truth = mk.ground_truth(model, samples=_SAMPLES).argmax.value
    budgets = {f"{cells:,} cells": cells for cells in CELLS}
    for name, theirs in PUBLISHED[model.k].items():
        budgets[name] = cells_within(model, theirs.operations)
    rows = []
    for name, cells in budgets.items():
        proof = mk.prove(model, cells, "argmax")
        spent = operations(model, proof.cells)
        rows.append((name, spent, proof.low, proof.low / truth))
    table = pd.DataFrame(rows, columns=["budget", "operations", "proved", "share"])
    return table.assign(k=model.k, truth=truth)


def _panel(k: int, rows: pd.DataFrame) -> theme.Figure:
    by_budget = rows.groupby("budget")
    x = by_budget["operations"].mean().sort_values()
    shares = by_budget["share"].agg(["mean", "min", "max"]).loc[x.index]
    traces = [
        theme.band(x, shares["min"], shares["max"], theme.PROVED),
        theme.line("Ours: mean and range of 5 seeds", x, shares["mean"], theme.PROVED),
    ]
    for name, theirs in PUBLISHED[k].items():
        point = [theirs.operations], [theirs.share]
        traces.append(theme.markers(f"Gross et al., {name}", *point, _COLOURS[name], size=11))
    return theme.figure(
        traces,
        xaxis=theme.axis("Floating-point operations", type="log", range=[6.2, 9.2], dtick=1),
        yaxis=theme.axis("Share of accuracy proved", range=[0, 1.04]),
    )


def draw(results: pd.DataFrame) -> None:
    figures = [_panel(k, results[results["k"] == k]) for k in PUBLISHED]
    titles = [f"k = {k}" for k in PUBLISHED]
    figure = panels.side_by_side(figures, 620, columns=2, titles=titles, share_y=True)
    (ASSETS / "pictures" / "race.png").write_bytes(export(results, figure, "png", "full"))


def check_the_formula(model: mk.Model) -> None:
    """At the budgets of the published proofs."""
    for name, theirs in PUBLISHED[model.k].items():
        proof, seen = counted(model, cells_within(model, theirs.operations))
        excess = operations(model, proof.cells) / seen - 1
        print(f"k={model.k}, {name}'s budget: the formula is {excess:.0%} above the count")


def main() -> None:
    models = [trained_with_repeats(k, seed) for k in PUBLISHED for seed in SEEDS]
    for model in models[:: len(SEEDS)]:
        check_the_formula(model)
    results = pd.concat(map(raced, models))
    shown = results[results["budget"].isin(["subcubic", "cubic", "40,000 cells", "300,000 cells"])]
    summary = shown.groupby(["k", "budget"]).agg(
        truth=("truth", "mean"),
        operations=("operations", "mean"),
        mean_share=("share", "mean"),
        least_share=("share", "min"),
        least_proved=("proved", "min"),
    )
    print(summary.to_string())
    draw(results)


if __name__ == "__main__":
    main()
