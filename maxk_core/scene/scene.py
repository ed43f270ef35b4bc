"""Settings joined to their model, with the results that charts ask for, each computed once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from maxk_core.analysis import cost
from maxk_core.analysis.truth import observed
from maxk_core.analysis.truth.ground_truth import Truth, ground_truth
from maxk_core.analysis.truth.rare import rare_seconds
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import PAPER, Estimate, estimate, trace
from maxk_core.estimators.note.nodes import NODES
from maxk_core.estimators.note.tracing import Trace
from maxk_core.model.inputs import typical_max
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered
from maxk_core.scene.settings import CHOICES, MODEL, Settings, defaults


@dataclass(frozen=True, eq=False)
class Scene:
    settings: Settings
    load: Callable[[str], Model]  # the command line opens paths; the web app must not
    origin: "Scene | None" = None  # a scene of the same model, which holds it for both

    def but(self, **changes: Any) -> "Scene":
        settings = replace(self.settings, **changes)
        if "method" in changes and not settings.method.argument:
            settings = replace(settings, **defaults(*CHOICES))
        same = all(getattr(settings, name) == getattr(self.settings, name) for name in MODEL)
        return Scene(settings, self.load, (self.origin or self) if same else None)

    def checked(self) -> "Scene":
        """Refuses settings that the model or the method lacks."""
        if problems := self.settings.fitted(n=self.loaded.n, k=self.loaded.k)[1]:
            raise MaxKError(" ".join(problems))
        return self

    @cached_property
    def loaded(self) -> Model:
        """The model before its variant is applied."""
        return self.origin.loaded if self.origin else self.load(self.settings.model)

    @cached_property
    def model(self) -> Model:
        return self.origin.model if self.origin else self.settings.variant.of(self.loaded)

    @cached_property
    def clean(self) -> Model:
        """The model without its noise."""
        if self.origin:
            return self.origin.clean
        return replace(self.settings.variant, sigma=0).of(self.loaded)

    @cached_property
    def pinned(self) -> "Scene":
        if (settings := self.settings.pinned()) is None:
            raise MaxKError(
                "Nothing is pinned to compare with. Pin something, such as --pin-bins 3."
            )
        return Scene(replace(settings, v=self.v, logit=self.logit), self.load)

    @property
    def v(self) -> int:
        chosen = self.settings.v
        return typical_max(self.loaded.n, self.loaded.k) if chosen is None else chosen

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
        return self.settings.method if self.settings.method.argument else PAPER

    @property
    def trace(self) -> Trace:
        s = self.but(method=self.traced_method).settings
        return remembered(trace, bulky=True)(self.model, self.v, s.bins, s.estimator)

    def means(self, name: str) -> Floats:
        return self.trace.one(name, last=self.settings.last, logit=self.logit)

    @property
    def histogram_samples(self) -> int:
        return observed.histogram_samples(self.loaded, self.settings.samples)

    def _given(self, last: int | None = None) -> observed.Given:
        k, seed = self.loaded.k, self.settings.seed
        return observed.Given(k, self.v, last, self.histogram_samples, seed)

    def samples(self, name: str, *, second: bool = False) -> Floats:
        """A node's true samples; with `second`, for a second token of the same inputs."""
        per = NODES[name].per
        given = self._given(self.settings.last if per == "last" else None)
        return observed.observe(self.model, given, per, self.logit * (per == "logit"), second)[name]

    @property
    def true_logits(self) -> observed.TrueLogits:
        return observed.true_logits(self.model, self._given())

    def seconds(self, methods: Iterable[Estimator] = (), samples: int = 0) -> float:
        """Roughly how long these estimates take, with a truth of so many samples."""
        n, k, b = self.loaded.n, self.loaded.k, self.settings.bins
        return sum(one.seconds(n, k, b) for one in methods) + cost.truth_seconds(n, samples)

    @property
    def estimate_seconds(self) -> float:
        return self.seconds([self.settings.estimator])

    @property
    def overview_seconds(self) -> float:
        s = self.settings
        return self.seconds([s.estimator], s.samples) + s.rare * rare_seconds(self.loaded)

    @property
    def trace_seconds(self) -> float:
        maxima = self.loaded.n - self.loaded.k + 1
        return self.but(method=self.traced_method).estimate_seconds / maxima
