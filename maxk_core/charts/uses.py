"""What a chart depends on, which it says once.

Its sidebar, heading, flags, caption and exported command all follow from that. It is drawn with
every other setting at its default, so none of those can change it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from maxk_core.analysis.truth.ground_truth import ENUMERATE_UP_TO
from maxk_core.checkpoints.zoo import zoo_model
from maxk_core.scene import settings
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import METHOD, MODEL, OF_THE_EXPERIMENT, SAMPLES, SEED, V


@dataclass(frozen=True)
class Use:
    """How a chart depends on one setting."""

    setting: Setting[Any]
    matters: Callable[[Scene], object] = lambda scene: True
    value: Callable[[Scene], Any] | None = None  # what it is drawn at, if not what was chosen
    is_fixed: bool = False  # whether what was chosen plays no part in that


class Uses:
    """Settings, and other `Uses`. Of two that name one setting, the later counts."""

    def __init__(self, *parts: "Setting[Any] | Use | Uses") -> None:
        self._uses: dict[Setting[Any], Use] = {}
        for part in parts:
            if isinstance(part, Uses):
                self._uses |= part._uses
            else:
                use = part if isinstance(part, Use) else Use(part)
                self._uses[use.setting] = use

    def __iter__(self) -> Iterator[Setting[Any]]:
        return iter(self._uses)

    def __contains__(self, setting: object) -> bool:
        return setting in self._uses

    def without(self, *left_out: Setting[Any]) -> "Uses":
        return Uses(*(use for setting, use in self._uses.items() if setting not in left_out))

    def only_if(self, matters: Callable[[Scene], object]) -> "Uses":
        """These, which make a difference only in some scenes. The test must be quick."""

        def narrowed(use: Use) -> Use:
            return replace(use, matters=lambda scene: matters(scene) and use.matters(scene))

        return Uses(*map(narrowed, self._uses.values()))

    def fixing(self, values: Mapping[Setting[Any], Any]) -> "Uses":
        """These, with some settings fixed. Each still matters only where it did."""

        def now_fixed(setting: Setting[Any]) -> Use:
            matters = self._uses.get(setting, Use(setting)).matters
            return replace(fixed(setting, values[setting]), matters=matters)

        return Uses(self, *map(now_fixed, values))

    @property
    def unfixed(self) -> list[Setting[Any]]:
        """Those that are not fixed, and so have a flag."""
        return [setting for setting, use in self._uses.items() if not use.is_fixed]

    def restricted(self, given: Scene) -> Scene:
        """Only what these take from the given scene, with what they fix. It is quick to make."""
        unused = {s: s.default for s in OF_THE_EXPERIMENT if s not in self}
        if MODEL in unused:
            unused[MODEL] = zoo_model(MODEL.default)
        options = {s: value for s, value in given.options.items() if s in self}
        return Scene(given.experiment, options).at(unused | self._values(given, is_fixed=True))

    def scene(self, given: Scene) -> Scene:
        """The scene as it is drawn, which captions and commands state."""
        chosen = self.restricted(given)
        return chosen.at(self._values(chosen, is_fixed=False))

    def _values(self, scene: Scene, *, is_fixed: bool) -> dict[Setting[Any], Any]:
        uses = [use for use in self._uses.values() if use.is_fixed == is_fixed]
        return {use.setting: use.value(scene) for use in uses if use.value}

    def used(self, scene: Scene) -> list[Setting[Any]]:
        """Those that make a difference in this scene."""
        return [setting for setting, use in self._uses.items() if use.matters(scene)]

    def offered(self, given: Scene) -> list[Setting[Any]]:
        """Those by which a visitor can change the view."""
        return [s for s in self.used(self.restricted(given)) if not self._uses[s].is_fixed]


def only_if(matters: Callable[[Scene], object], *parts: Setting[Any] | Use | Uses) -> Uses:
    return Uses(*parts).only_if(matters)


def fixed(setting: Setting[Any], value: object) -> Use:
    """The chart sets it for itself, so it is stated and not offered."""
    return Use(setting, value=lambda scene: value, is_fixed=True)


def adjusted(setting: Setting[Any], value: Callable[[Scene], Any]) -> Use:
    """The chart makes its own value from what was chosen, as by filling in a default."""
    return Use(setting, value=value)


def is_noised(scene: Scene) -> bool:
    return scene.experiment.sigma > 0


def is_sampled(scene: Scene) -> bool:
    """`ground_truth` runs every input of a small model."""
    return scene.experiment.base.inputs.count() > ENUMERATE_UP_TO


# The weights on show, and so their circuit matrices.
WEIGHTS = Uses(
    MODEL,
    settings.SIGMA,
    only_if(is_noised, SEED),
    settings.SCALE,
    only_if(is_noised, settings.NOISE_ON),
    settings.EDIT,
)
# Those, and the inputs that they are judged on.
SHOWN = Uses(WEIGHTS, settings.INPUTS)
ESTIMATOR = Uses(
    settings.BINS,
    METHOD,
    only_if(lambda scene: scene.experiment.method.has_steps, *settings.CHOICES),
)
# A truth from `ground_truth`, without `rare`.
PLAIN_TRUTH = Uses(
    only_if(is_sampled, SAMPLES), only_if(lambda scene: is_sampled(scene) or is_noised(scene), SEED)
)
RARE_TRUTH = Uses(PLAIN_TRUTH, only_if(is_sampled, settings.RARE))
# An estimate by the method whose steps are shown.
TRACED = Uses(ESTIMATOR, adjusted(METHOD, lambda scene: scene.experiment.traced.method))
HISTOGRAM_SAMPLES = Uses(SEED, adjusted(SAMPLES, lambda scene: scene.histogram_samples))
# The steps given one maximum, estimated and sampled.
TRACE = Uses(SHOWN, TRACED, HISTOGRAM_SAMPLES, V)
