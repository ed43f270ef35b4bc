"""A model, what is done to it, and how its accuracy is estimated and measured."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

from maxk_core.analysis.truth.ground_truth import Truth, ground_truth
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import Estimate, estimate, trace, with_steps
from maxk_core.estimators.note.argument import Argument
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.tracing import Trace
from maxk_core.model import phrases
from maxk_core.model.variant import VARIANT, Edit, Variant
from maxk_core.model.weights import Model, check_model
from maxk_core.running.cache import remembered
from maxk_core.scene import settings

_MOST_VARIANTS = 4  # of one model, that a family of experiments keeps


@dataclass(frozen=True)
class Experiment:
    """Valid however it is built. A choice that its method lacks goes back to its default.

    Each field is the setting of that name, and but for the model may be given as text.
    """

    model: Model  # as it was loaded
    scale: float | None = None
    inputs: str | None = None
    sigma: float = settings.SIGMA.default
    seed: int = settings.SEED.default
    noise_on: tuple[str, ...] = settings.NOISE_ON.default
    edit: tuple[Edit, ...] = ()
    method: Estimator = settings.METHOD.default
    bins: int = settings.BINS.default
    patch: tuple[str, ...] = ()
    prefixes: str | None = None
    sums: str | None = None
    samples: int = settings.SAMPLES.default
    rare: bool = False

    def __post_init__(self) -> None:
        check_model(self.model)
        for setting in settings.OF_THE_EXPERIMENT:
            value = getattr(self, setting.name)
            if value is not setting.default:
                object.__setattr__(self, setting.name, setting.read(value))
        if not self.method.has_steps:
            for setting in settings.CHOICES:
                object.__setattr__(self, setting.name, setting.default)

    def but(self, **changes: Any) -> "Experiment":
        """With other fields. While the model is the same, the two share its variants."""
        other = replace(self, **changes)
        if other.model is self.model:
            vars(other)["_varied"] = self._varied
        return other

    @cached_property
    def _varied(self) -> Callable[[Variant], Model]:
        """Noising a large model and multiplying out its circuits takes a second."""
        return lru_cache(_MOST_VARIANTS)(partial(Variant.of, model=self.model))

    @property
    def variant(self) -> Variant:
        return Variant(**{name: getattr(self, name) for name in VARIANT})

    @property
    def base(self) -> Model:
        """The model on the chosen inputs, with nothing else done to it."""
        return self._varied(Variant(inputs=self.inputs))

    @property
    def clean(self) -> Model:
        """The model on show, but without its noise."""
        return self._varied(Variant(scale=self.scale, edit=self.edit, inputs=self.inputs))

    @property
    def shown(self) -> Model:
        """The model on show, with its noise and edits."""
        return self._varied(self.variant) if self.sigma else self.clean

    @property
    def choices(self) -> dict[str, Any]:
        """The choices within the note's argument that are made here. The rest are the method's."""
        made = {setting.name: getattr(self, setting.name) for setting in settings.CHOICES}
        return {name: value for name, value in made.items() if value}

    @property
    def estimator(self) -> Estimator:
        """The method, with the choices applied."""
        return self.method.changed(**self.choices)

    @property
    def argument(self) -> Argument:
        """The choices in force. A method without the note's steps has the usual ones."""
        return self.estimator.argument or Argument()

    @property
    def traced(self) -> "Experiment":
        """Where the method has no steps, charts of them show `paper` in its place."""
        return self if self.method.has_steps else self.but(method=with_steps(self.method))

    @property
    def estimate(self) -> Estimate:
        return remembered(estimate)(self.shown, self.bins, self.estimator)

    @property
    def truth(self) -> Truth:
        return remembered(ground_truth)(self.shown, self.samples, self.seed, rare=self.rare)

    def trace(self, v: int) -> Trace:
        return remembered(trace, bulky=True)(self.shown, v, self.bins, self.traced.estimator)

    @property
    def departures(self) -> list[str]:
        """Phrases for what was done to the model, before or after loading, and to the method."""
        of_model = phrases.history(self.model) + phrases.changes(self.variant)
        return of_model + self.choices_in_words

    @property
    def choices_in_words(self) -> list[str]:
        """A phrase for each change to the note's argument."""
        words = [f"{STEPS[name].label} patched" for name in self.patch]
        for name in "prefixes", "sums":
            if getattr(self.argument, name) != getattr(self.method.argument or Argument(), name):
                words.append(f"{getattr(self, name)} {name}")
        return words
