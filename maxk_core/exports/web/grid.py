"""The values that a page's sliders stop at, and the scene for each combination of them."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from maxk_core.charts.chart import Chart
from maxk_core.charts.debugger.sides import PINNED
from maxk_core.charts.surprise.claims import usual_claims
from maxk_core.checkpoints.zoo import zoo_model
from maxk_core.errors import MaxKError
from maxk_core.parameters import PARAMETERS
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import V

MOST_VIEWS = 2500
_MOST_MAXIMA = 16


def _maxima(scene: Scene) -> list[int]:
    """Some values of v: every one near the top, where most inputs are, and then ever fewer."""
    from_top = scene.experiment.base.inputs.maxima[::-1].tolist()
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
    "accuracy": _Offer("Claim", lambda scene: usual_claims(scene.experiment.shown)),
    "bits": _Offer("Bits", lambda _: [halves / 2 for halves in range(17)]),
}


@dataclass(frozen=True)
class Slider:
    setting: Setting[Any]
    label: str
    stops: Sequence[Any]
    start: int  # an index into `stops`
    moves_pinned: bool = False  # whether it moves both sides of a comparison

    @property
    def name(self) -> str:
        return self.setting.name

    @property
    def is_menu(self) -> bool:
        return self.setting.holds_models

    @property
    def texts(self) -> list[str]:
        if self.is_menu:  # a checkpoint's path is no business of the page's readers
            return [model.name for model in self.stops]
        return [f"{stop:.4g}" if isinstance(stop, float) else f"{stop:,}" for stop in self.stops]


def live_sliders(chart: Chart) -> list[str]:
    """The settings that a live page of this chart can offer."""
    return [name for name in _OFFERED if PARAMETERS[name] in chart.uses.unfixed]


def slider(name: str, scene: Scene, stops: Sequence[Any] | None = None) -> Slider:
    """A setting's slider. It starts at the scene's own value, which is always one of its stops."""
    setting = PARAMETERS[name]
    current = scene.v if setting is V else scene[setting]
    offer = _OFFERED.get(name, _Offer(name.capitalize(), lambda _: ()))
    read = zoo_model if setting.holds_models else setting.read
    values = list(dict.fromkeys([current, *map(read, stops or offer.usual_stops(scene))]))
    if not setting.holds_models:
        values.sort()
    return Slider(setting, offer.label, stops=values, start=values.index(current))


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
    for stops in itertools.product(*(slider.stops for slider in sliders)):
        moved = {slider.setting: stop for slider, stop in zip(sliders, stops, strict=True)}
        position = scene.at(moved)
        if pinned := scene[PINNED]:
            both = {slider.name: moved[slider.setting] for slider in sliders if slider.moves_pinned}
            position = position.at({PINNED: pinned.but(**both)})
        yield position
