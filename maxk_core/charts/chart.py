"""What a chart is. Pages, exports and the command line all go through this.

A chart turns a scene (settings joined to their model) into a table, and that table into a Plotly
figure. A setting is idle when the chart uses it in general, but it makes no difference at present.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import pandas as pd

from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.truth.ground_truth import ENUMERATE_UP_TO
from maxk_core.drawing.theme import Figure
from maxk_core.estimators.note.nodes import NODES
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import METHOD, MODEL

CORE = (*MODEL, *METHOD, "samples")  # the settings that an estimate and its truth depend on
Computed = pd.DataFrame | Result | Growing  # a plain table, one with warnings, or one that fills in


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    reading: str  # one plain sentence on how to read it, true at every setting
    table: Callable[[Scene], Computed]
    figure: Callable[[pd.DataFrame, Scene], Figure]
    uses: tuple[str, ...]  # the settings that it depends on
    seconds: Callable[[Scene], float] = lambda scene: 0.0  # a crude forecast of its time
    # Settings that it sets for itself, so that its caption and command state what was drawn.
    overrides: Callable[[Scene], Mapping[str, object]] = lambda scene: {}
    follows: bool = False  # whether a page redraws it while a slider is still moving
    formula: str = ""  # LaTeX, for a page to set under it
    # A reading of this very view, where one sentence cannot fit them all.
    reading_of_view: Callable[[pd.DataFrame, Scene], str] | None = None
    # Those of `uses` that make no difference to this view, which its caption leaves out.
    idle: Callable[[Scene], Iterable[str]] = lambda scene: ()
    facts: tuple[str, ...] = ()  # for the caption, where its data does not come from the settings
    # Whether its subject is draws of the noise, so that it has the note's σ unless it is given one.
    of_draws: bool = False

    def scene(self, given: Scene) -> Scene:
        return given.but(**self.overrides(given))

    def used(self, scene: Scene) -> tuple[str, ...]:
        """The settings that this view depends on."""
        idle = set(self.idle(scene))
        return tuple(name for name in self.uses if name not in idle)

    def whole_result(self, scene: Scene) -> Result:
        with closing(growing(self.table(scene))) as results:
            for result in results:
                if result.done < 1:
                    ticks.tick(result.done)
        return result

    def whole_table(self, scene: Scene) -> pd.DataFrame:
        return self.whole_result(scene).table


def growing(computed: Computed) -> Growing:
    """Whatever a chart's `table` returns, as results of which the last is whole."""
    if isinstance(computed, pd.DataFrame):
        yield Result(computed)
    elif isinstance(computed, Result):
        yield computed
    else:
        yield from computed


def idle_without_noise(scene: Scene) -> tuple[str, ...]:
    """For a chart that samples nothing: the seed only draws the noise."""
    return () if scene.settings.sigma else ("seed",)


def idle_if_exact(scene: Scene) -> tuple[str, ...]:
    """For a chart whose only sampling is `ground_truth`'s, which is exact for a small model."""
    exact = scene.loaded.inputs.count() <= ENUMERATE_UP_TO
    return ("samples", "rare", *idle_without_noise(scene)) if exact else ()


def idle_for_node(scene: Scene) -> tuple[str, ...]:
    """For a chart of one node, which is by last token, by logit or by neither."""
    return tuple(name for name in ("last", "logit") if name != NODES[scene.settings.node].per)


def as_traced(scene: Scene) -> dict[str, object]:
    """`paper` stands in for a method without intermediates, and a histogram caps its samples."""
    return {"method": scene.traced_method, "samples": scene.histogram_samples}


# A chart of the note's intermediates.
traced_chart = partial(Chart, seconds=lambda scene: scene.trace_seconds, overrides=as_traced)
