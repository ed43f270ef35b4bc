"""Our proof against those of Gross et al. (2024): accuracy proved, for the operations spent.

`python -m benchmarks.race` trains 20 models by their recipe. It prints the figures of "The race" in
docs/methods/proof.md and of "Counting operations" in docs/derivations/proof.md, and draws
assets/pictures/race.png.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import maxk_core as mk
from benchmarks import operations
from benchmarks.certificates import SearchTree
from benchmarks.counting import counted
from benchmarks.verifier import Certificate, disjoint_cells, verify
from maxk_core.drawing import panels, theme
from maxk_core.exports.files import export
from maxk_core.model.training import published_recipe, snapshots
from maxk_core.paths import ASSETS
from maxk_core.proof.repeats.cells import RepeatsSplitter
from maxk_core.running.threads import one_blas_thread


@dataclass(frozen=True)
class Published:
    share: float  # of the true arg-max accuracy, that the proof certifies
    operations: float  # to verify it


# The shares are means over 151 seeds, from the figure data of "Compact Proofs of Model Performance
# via Mechanistic Interpretability": commits 0db8fcc9, 5e0db79e, 3e87aa6b and ae322dd1 of
# github.com/JasonGross/guarantees-based-mechanistic-interpretability-data. Subcubic's operations
# are its usual count there, but for k = 5, where they are from one run of their counter.
PUBLISHED = {
    4: {"cubic": Published(0.954, 3.51e7), "subcubic": Published(0.700, 2.54e6)},
    5: {"cubic": Published(0.942, 5.24e7), "subcubic": Published(0.702, 2.95e6)},
    10: {"cubic": Published(0.915, 1.94e8), "subcubic": Published(0.673, 6.15e6)},
    20: {"cubic": Published(0.888, 7.52e8), "subcubic": Published(0.563, 1.82e7)},
}
SEEDS = range(5)
FREE_SEARCH = 300_000  # the cells of the search that a verification is not charged for
VERIFICATION, WITH_SEARCH = "verification only", "search included"
_CURVE = np.geomspace(3e5, 1e9, 16)  # the picture's budgets, beyond the cost before any cell
_SAMPLES = 10**6
_THEIR_COLOURS = {"cubic": theme.ACCENT, "subcubic": theme.NEUTRAL}
_OUR_STROKES = {VERIFICATION: (theme.PROVED, "solid"), WITH_SEARCH: (theme.SECOND_ACCENT, "dot")}


def trained_with_repeats(k: int, seed: int) -> mk.Model:
    *_, last = snapshots(published_recipe(k, seed))
    return last.model


def certificate_within(model: mk.Model, tree: SearchTree, budget: float) -> Certificate:
    return tree.heaviest(partial(operations.verification, model), budget)


def raced(model: mk.Model, tree: SearchTree) -> pd.DataFrame:
    """A row for each way to count and each budget: the published proofs', and the picture's."""
    truth = mk.ground_truth(model, samples=_SAMPLES).argmax.value
    budgets = {name: theirs.operations for name, theirs in PUBLISHED[model.k].items()}
    budgets |= {f"+{extra:.1e}": operations.with_search(model, 0) + extra for extra in _CURVE}
    rows = []
    for name, budget in budgets.items():
        proof = mk.prove(model, operations.cells_within(model, budget), "argmax")
        spent = operations.with_search(model, proof.cells)
        rows.append((name, budget, WITH_SEARCH, spent, proof.low))
        verified = verify(model.circuits, certificate_within(model, tree, budget))
        spent = operations.verification(model, verified.work)
        rows.append((name, budget, VERIFICATION, spent, verified.low))
    table = pd.DataFrame(rows, columns=["rival", "budget", "count", "spent", "proved"])
    return table.assign(k=model.k, share=table["proved"] / truth)


def formulas_checked(model: mk.Model, tree: SearchTree) -> pd.DataFrame:
    """At each published proof's budget: what we charge, over the steps that the code takes."""
    rows = []
    for name, theirs in PUBLISHED[model.k].items():
        with counted(model) as (copy, searching):
            proof = mk.prove(copy, operations.cells_within(model, theirs.operations), "argmax")
        certificate = certificate_within(model, tree, theirs.operations)
        with counted(model) as (copy, verifying):
            work = verify(copy.circuits, certificate).work
        for_search = operations.with_search(model, proof.cells)
        for_verification = operations.verification(model, work)
        for_disjointness = operations.disjointness(model, work)
        ratios = {
            "search / its steps on floats": for_search / searching.on_floats,
            "search / all its steps": for_search / searching.total,
            "verification / its steps on floats": for_verification / verifying.on_floats,
            "verification / all its steps": for_verification / verifying.total,
            "disjointness / all its steps": for_disjointness / steps_to_check(model, certificate),
            "disjointness / verification": for_disjointness / for_verification,
        }
        rows += [(name, what, ratio) for what, ratio in ratios.items()]
    return pd.DataFrame(rows, columns=["rival", "what", "ratio"])


def steps_to_check(model: mk.Model, certificate: Certificate) -> float:
    """All the steps of the check that the cells are disjoint, and no others."""
    with counted(model) as (copy, tally):
        splitter = RepeatsSplitter(copy.circuits)
        before = tally.total
        disjoint_cells(copy.circuits, splitter, certificate)
    return tally.total - before


def _panel(k: int, rows: pd.DataFrame) -> theme.Figure:
    bands, lines, points = [], [], []
    for count, (colour, dash) in _OUR_STROKES.items():
        by_budget = rows[rows["count"] == count].groupby("budget")
        shares = by_budget["share"].agg(["mean", "min", "max"])
        bands.append(theme.band(shares.index, shares["min"], shares["max"], colour))
        lines.append(theme.line(f"Ours, {count}", shares.index, shares["mean"], colour, dash=dash))
    for name, theirs in PUBLISHED[k].items():
        point = [theirs.operations], [theirs.share]
        points.append(theme.markers(f"Gross et al., {name}", *point, _THEIR_COLOURS[name], size=11))
    return theme.figure(
        [*bands, *lines, *points],
        xaxis=theme.axis("Operations allowed", type="log", range=[6.2, 9.05], dtick=1),
        yaxis=theme.axis("Share of accuracy proved", range=[0, 1.04]),
    )


def draw(results: pd.DataFrame) -> None:
    figures = [_panel(k, results[results["k"] == k]) for k in PUBLISHED]
    key = f"Lines: mean of {len(SEEDS)} models<br>Bands: lowest to highest"
    corner = {"xref": "paper", "yref": "paper", "xanchor": "right", "yanchor": "bottom"}
    figures[0]["layout"]["annotations"] = [theme.note(key, 1, 0.03, align="left", **corner)]
    titles = [f"k = {k}" for k in PUBLISHED]
    figure = panels.side_by_side(figures, 700, columns=2, titles=titles, share_y=True)
    # Ours in one row of the legend, and theirs in the next.
    figure["layout"]["legend"] |= {"entrywidth": 0.45, "entrywidthmode": "fraction"}
    (ASSETS / "pictures" / "race.png").write_bytes(export(results, figure, "png", "full"))


def main() -> None:
    races, checks = [], []
    with one_blas_thread():
        for model in (trained_with_repeats(k, seed) for k in PUBLISHED for seed in SEEDS):
            tree = SearchTree(model.circuits, FREE_SEARCH)
            races.append(raced(model, tree))
            checks.append(formulas_checked(model, tree))
    results = pd.concat(races)

    against_theirs = results[results["rival"].isin(["subcubic", "cubic"])]
    summary = against_theirs.groupby(["rival", "k", "count"]).agg(
        budget=("budget", "first"),
        most_spent=("spent", "max"),
        mean_share=("share", "mean"),
        least_share=("share", "min"),
    )
    print(summary.to_string())
    print(pd.concat(checks).groupby(["what", "rival"])["ratio"].agg(["min", "max"]).to_string())
    draw(results)


if __name__ == "__main__":
    main()
