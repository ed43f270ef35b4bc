"""The values that a page's sliders stop at, and the scene for each combination of them."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from maxk_core.charts.chart import Chart
from maxk_core.charts.surprise.claims import usual_claims
from maxk_core.errors import MaxKError
from maxk_core.scene.scene import Scene

MOST_VIEWS = 2500
_MOST_MAXIMA = 16


def _maxima(scene: Scene) -> list[int]:
    """Some values of v: every one near the top, where most inputs are, and then ever fewer."""
    from_top = scene.loaded.inputs.maxima[::-1].tolist()
    last = len(from_top) - 1
    stops = []
    for i in range(_MOST_MAXIMA):
        share_of_range = (i / (_MOST_MAXIMA - 1)) ** 3
        index = max(i, round(last * share_of_range))
        if index <= last:
            stops.append(from_top[index])
    return stops


class _Offer(NamedTuple):
    label: str
    usual_stops: Callable[[Scene], Sequence[Any]]


_SIGMAS = (0, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.15, 0.2, 0.3, 0.5)
_OFFERED = {  # by the name of the setting
    "sigma": _Offer("Noise σ", lambda _: _SIGMAS),
    "bins": _Offer("Bins b", lambda _: (1, 2, 3, 4, 5, 7, 10, 15, 20, 30)),
    "v": _Offer("Maximum v", _maxima),
    "seed": _Offer("Seed", lambda _: range(10)),
    "rho": _Offer("Correlation", lambda _: [tenths / 10 for tenths in range(-10, 11)]),
    "copies": _Offer("Copies c", lambda _: (2, 3, 4, 6, 9, 16, 32, 64)),
    "accuracy": _Offer("Claim", lambda scene: usual_claims(scene.model)),
    "bits": _Offer("Bits", lambda _: [halves / 2 for halves in range(17)]),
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
    """A setting's slider. It starts at the scene's own value, which is always one of its stops."""
    current = scene.v if name == "v" else getattr(scene.settings, name)
    offer = _OFFERED.get(name, _Offer(name.capitalize(), lambda _: ()))
    setting_type = type(current)  # so that a stop of 0 for σ becomes 0.0
    others = [setting_type(stop) for stop in stops or offer.usual_stops(scene)]
    values = list(dict.fromkeys([current, *others]))
    if not isinstance(current, str):
        values.sort()
    return Slider(name, offer.label, stops=values, start=values.index(current))


def size(sliders: Sequence[Slider]) -> int:
    """How many combinations of stops there are."""
    return math.prod(len(slider.stops) for slider in sliders)


def described(sliders: Sequence[Slider]) -> str:
    if not sliders:
        return "one figure"
    sides = " × ".join(f"{len(slider.stops)} of {slider.name}" for slider in sliders)
    return f"{size(sliders):,} figures ({sides})"


def scenes(scene: Scene, sliders: Sequence[Slider]) -> Iterator[Scene]:
    """The scene for each combination of stops. The last slider moves fastest."""
    if size(sliders) > MOST_VIEWS:
        raise MaxKError(
            f"These sliders make {described(sliders)}, and a page holds at most {MOST_VIEWS:,}. "
            "Leave a slider out."
        )
    starting_settings = vars(scene.settings)
    for stops in itertools.product(*(slider.stops for slider in sliders)):
        moved = {slider.name: stop for slider, stop in zip(sliders, stops, strict=True)}
        # Each scene is made from the one before, so that they share a model.
        scene = scene.but(**(starting_settings | moved))
        yield scene
