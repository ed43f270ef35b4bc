"""Settings joined to their model, with the results that charts ask for, each computed once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from maxk_core.analysis.truth import observed, rare
from maxk_core.analysis.truth.ground_truth import Truth, ground_truth
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import Estimate, estimate, trace, with_steps
from maxk_core.estimators.note.nodes import NODES
from maxk_core.estimators.note.tracing import Trace
from maxk_core.model import phrases
from maxk_core.model.forward import sampling_seconds
from maxk_core.model.variant import Variant
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered
from maxk_core.scene.settings import MODEL, Settings

_SAMPLES_PER_CELL = 1.5  # that take as long as one cell of a proof


@dataclass(frozen=True, eq=False)
class Scene:
    settings: Settings
    load: Callable[[str], Model]  # from a model's name; only the command line's opens paths
    origin: "Scene | None" = None  # a scene of the same model, which holds it for both

    def but(self, **changes: Any) -> "Scene":
        """This scene with other settings. It shares the model, if that is still the same."""
        settings = replace(self.settings, **changes)
        if any(getattr(settings, name) != getattr(self.settings, name) for name in MODEL):
            return Scene(settings, self.load)
        return Scene(settings, self.load, origin=self.origin or self)

    def checked(self) -> "Scene":
        """Refuses settings that the model lacks."""
        _, problems = self.settings.fitted(self.loaded)
        if problems:
            raise MaxKError(" ".join(problems))
        return self

    @cached_property
    def loaded(self) -> Model:
        """The model on the inputs that were asked for, before the rest of its variant."""
        if self.origin:
            return self.origin.loaded
        return Variant(inputs=self.settings.inputs).of(self.load(self.settings.model))

    @cached_property
    def model(self) -> Model:
        """The model on show, with its noise and edits."""
        return self.origin.model if self.origin else self.settings.variant.of(self.loaded)

    @cached_property
    def clean(self) -> Model:
        """The model without its noise."""
        if self.origin:
            return self.origin.clean
        return replace(self.settings.variant, sigma=0).of(self.loaded)

    @cached_property
    def pinned(self) -> "Scene":
        settings = self.settings.pinned()
        if settings is None:
            raise MaxKError(
                "Nothing is pinned to compare with. Pin something, such as --pin-bins 3."
            )
        return Scene(replace(settings, v=self.v, logit=self.logit), self.load)

    @property
    def departures(self) -> list[str]:
        """Phrases for what was done to the model, before or after loading, and to the method."""
        return phrases.history(self.loaded) + self.settings.departures()

    @property
    def v(self) -> int:
        chosen = self.settings.v
        return self.loaded.inputs.typical_max if chosen is None else chosen

    @property
    def logit(self) -> int:
        return self.v if self.settings.logit is None else self.settings.logit

    @property
    def estimate(self) -> Estimate:
        return remembered(estimate)(self.model, self.settings.bins, self.settings.estimator)

    @property
    def truth(self) -> Truth:
        s = self.settings
        return remembered(ground_truth)(self.model, s.samples, s.seed, rare=s.rare)

    @property
    def traced_method(self) -> Estimator:
        """Where the method has no intermediates, charts of them show `paper` in its place."""
        return with_steps(self.settings.method)

    @property
    def trace(self) -> Trace:
        s = self.but(method=self.traced_method).settings
        return remembered(trace, bulky=True)(self.model, self.v, s.bins, s.estimator)

    def means(self, name: str) -> Floats:
        """(b,) a node's estimated bin means, for the last token or the logit on show."""
        return self.trace.one(name, last=self.settings.last, logit=self.logit)

    @property
    def histogram_samples(self) -> int:
        return observed.histogram_samples(self.loaded, self.settings.samples)

    def _given(self, last: int | None = None) -> observed.Given:
        size = self.histogram_samples
        return observed.Given(self.loaded.inputs, self.v, last, size, self.settings.seed)

    def samples(self, name: str, *, second: bool = False) -> Floats:
        """A node's true samples; with `second`, for a second token of the same inputs."""
        per = NODES[name].per
        given = self._given(self.settings.last if per == "last" else None)
        logit = self.logit if per == "logit" else 0  # so that other nodes are cached only once
        return observed.observe(self.model, given, per, logit, second)[name]

    @property
    def true_logits(self) -> observed.TrueLogits:
        return observed.true_logits(self.model, self._given())

    # Forecasts only decide whether a page asks before it starts. Heavy charts count their work
    # crudely, as so many estimates and so many samples.

    def seconds(self, methods: Iterable[Estimator] = (), samples: float = 0) -> float:
        """Roughly how long these estimates take on one core, with so many samples for a truth."""
        n, k, kind = self.loaded.n, self.loaded.k, self.loaded.input_kind
        estimates = sum(method.seconds(n, k, self.settings.bins, kind) for method in methods)
        return estimates + sampling_seconds(n, samples)

    def proof_seconds(self, cells: int) -> float:
        """A proof of a small model ends early, with a few cells for each input."""
        bounded = min(cells, 3 * self.loaded.inputs.count())
        return self.seconds(samples=_SAMPLES_PER_CELL * bounded)

    @property
    def estimate_seconds(self) -> float:
        return self.seconds([self.settings.estimator])

    @property
    def overview_seconds(self) -> float:
        """For the estimate and the truth. A rare truth starts with a proof for each metric."""
        s = self.settings
        proofs = 2 * self.proof_seconds(rare.CELLS) if s.rare else 0
        return self.seconds([s.estimator], s.samples) + proofs

    @property
    def trace_seconds(self) -> float:
        traced = self.but(method=self.traced_method)
        return traced.estimate_seconds / len(self.loaded.inputs.maxima)
