"""The values that a page's sliders stop at, and the scene for each combination of them."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from maxk_core.charts.chart import Chart
from maxk_core.charts.surprise.claims import usual_claims
from maxk_core.errors import MaxKError
from maxk_core.scene.scene import Scene

MOST_VIEWS = 2500
_MOST_MAXIMA = 16


def _maxima(scene: Scene) -> list[int]:
    """Every one near the top, where most inputs are, and then ever fewer."""
    top = scene.loaded.n - 1
    span = top - scene.loaded.inputs.lowest_max
    drops = [max(i, round(span * (i / (_MOST_MAXIMA - 1)) ** 3)) for i in range(_MOST_MAXIMA)]
    return [top - drop for drop in drops if drop <= span]


# A setting's label, and the values that it usually stops at.
_OFFERED: dict[str, tuple[str, Callable[[Scene], Sequence[Any]]]] = {
    "sigma": ("Noise σ", lambda _: (0, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.15, 0.2, 0.3, 0.5)),
    "bins": ("Bins b", lambda _: (1, 2, 3, 4, 5, 7, 10, 15, 20, 30)),
    "v": ("Maximum v", _maxima),
    "seed": ("Seed", lambda _: range(10)),
    "rho": ("Correlation", lambda _: [tenths / 10 for tenths in range(-10, 11)]),
    "copies": ("Copies c", lambda _: (2, 3, 4, 6, 9, 16, 32, 64)),
    "accuracy": ("Claim", lambda scene: usual_claims(scene.model)),
    "bits": ("Bits", lambda _: [halves / 2 for halves in range(17)]),
}


@dataclass(frozen=True)
class Slider:
    name: str  # of its setting
    label: str
    stops: Sequence[Any]
    start: int  # an index into `stops`

    @property
    def is_menu(self) -> bool:
        return isinstance(self.stops[0], str)

    @property
    def texts(self) -> list[str]:
        return [f"{stop:.4g}" if isinstance(stop, float) else str(stop) for stop in self.stops]


def live_sliders(chart: Chart) -> list[str]:
    """The settings that a live page of this chart can offer."""
    return [name for name in _OFFERED if name in chart.uses]


def slider(name: str, scene: Scene, stops: Sequence[Any] | None = None) -> Slider:
    """It starts at the scene's own value, which is always one of its stops."""
    here = scene.v if name == "v" else getattr(scene.settings, name)
    label, usual = _OFFERED.get(name, (name.capitalize(), lambda _: ()))
    values = list(dict.fromkeys([here, *map(type(here), stops or usual(scene))]))
    if not isinstance(here, str):
        values.sort()
    return Slider(name, label, values, values.index(here))


def size(sliders: Sequence[Slider]) -> int:
    return math.prod(len(one.stops) for one in sliders)


def described(sliders: Sequence[Slider]) -> str:
    sides = " × ".join(f"{len(one.stops)} of {one.name}" for one in sliders)
    return f"{size(sliders):,} figures ({sides})" if sliders else "one figure"


def scenes(scene: Scene, sliders: Sequence[Slider]) -> Iterator[Scene]:
    """The last slider moves fastest. Each is made from the one before, to share its model."""
    if size(sliders) > MOST_VIEWS:
        raise MaxKError(
            f"These sliders make {described(sliders)}, and a page holds at most {MOST_VIEWS:,}. "
            "Leave a slider out."
        )
    given = vars(scene.settings)
    for values in itertools.product(*(one.stops for one in sliders)):
        moved = {one.name: value for one, value in zip(sliders, values, strict=True)}
        yield (scene := scene.but(**{**given, **moved}))
