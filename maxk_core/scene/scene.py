"""Settings joined to their model, with the results that charts ask for, each computed once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from maxk_core.analysis import cost, observed
from maxk_core.analysis.truth import Truth, ground_truth
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import Estimate, estimate
from maxk_core.estimators.note.nodes import NODES
from maxk_core.estimators.note.tracing import Trace, trace
from maxk_core.model.inputs import typical_max
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered
from maxk_core.scene.settings import MODEL, Settings


@dataclass(frozen=True, eq=False)
class Scene:
    settings: Settings
    load: Callable[[str], Model]  # the command line opens paths; the web app must not
    origin: "Scene | None" = None  # a scene of the same model, which holds it for both

    def but(self, **changes: object) -> "Scene":
        settings = replace(self.settings, **changes)  # type: ignore[arg-type]
        same = all(getattr(settings, name) == getattr(self.settings, name) for name in MODEL)
        return Scene(settings, self.load, self if same else None)

    @cached_property
    def clean(self) -> Model:
        if self.origin:
            return self.origin.clean
        model, scale = self.load(self.settings.model), self.settings.scale
        return model if scale is None else model.with_scale(scale)

    @cached_property
    def model(self) -> Model:
        if self.origin:
            return self.origin.model
        return self.clean.with_noise(self.settings.sigma, self.settings.seed)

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
        return typical_max(self.clean.n, self.clean.k) if chosen is None else chosen

    @property
    def logit(self) -> int:
        return self.v if self.settings.logit is None else self.settings.logit

    @property
    def estimate(self) -> Estimate:
        return remembered(estimate)(self.model, self.settings.bins, self.settings.method)

    @property
    def truth(self) -> Truth:
        return remembered(ground_truth)(self.model, self.settings.samples, self.settings.seed)

    @property
    def traced_method(self) -> str:
        """`refined` has no bins, so charts of intermediates show `paper` in its place."""
        return "paper" if self.settings.method == "refined" else self.settings.method

    @property
    def trace(self) -> Trace:
        return remembered(trace)(self.model, self.v, self.settings.bins, self.traced_method)

    def means(self, name: str) -> Floats:
        return self.trace.one(name, last=self.settings.last, logit=self.logit)

    @property
    def histogram_samples(self) -> int:
        return observed.histogram_samples(self.clean, self.settings.samples)

    def _given(self, last: int | None = None) -> observed.Given:
        return observed.Given(
            self.clean.k, self.v, last, self.histogram_samples, self.settings.seed
        )

    def observation(self, name: str) -> observed.Observed:
        """The true samples of a node and of its inputs."""
        per = NODES[name].per
        if per == "last":
            return observed.observe_attention(self.model, self._given(self.settings.last))
        if per == "logit":
            return observed.observe_logit(self.model, self._given(), self.logit)
        if name.startswith("attn_prob"):
            return observed.observe_attention(self.model, self._given())
        return observed.observe_output(self.model, self._given())

    def samples(self, name: str) -> Floats:
        return self.observation(name).samples[name]

    @property
    def true_logits(self) -> observed.ObservedOutput:
        return observed.observe_output(self.model, self._given())

    @property
    def estimate_seconds(self) -> float:
        return cost.estimate_seconds(self.clean, self.settings.bins, self.settings.method)

    @property
    def overview_seconds(self) -> float:
        s = self.settings
        return cost.row_seconds(self.clean, s.bins, s.method, s.samples)

    @property
    def trace_seconds(self) -> float:
        return cost.trace_seconds(self.clean, self.settings.bins)
