"""What a chart is drawn from: an experiment, and the options that say what to look at."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from maxk_core.analysis.truth import observed
from maxk_core.analysis.truth.observed import Given, Observed, TrueLogits
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.tracing import Trace
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.kinds import Setting
from maxk_core.scene.settings import BIN, LAST, LOGIT, OF_THE_EXPERIMENT, V

T = TypeVar("T")
Naming = Callable[[Setting[Any]], str]  # what a message calls a setting


def by_name(setting: Setting[Any]) -> str:
    return setting.name


@dataclass(frozen=True, eq=False)
class Scene:
    experiment: Experiment
    options: Mapping[Setting[Any], Any] = field(default_factory=dict)  # the rest are at default

    def __getitem__(self, setting: Setting[T]) -> T:
        if setting in OF_THE_EXPERIMENT:
            return getattr(self.experiment, setting.name)
        return self.options.get(setting, setting.default)

    def at(self, values: Mapping[Setting[Any], Any]) -> "Scene":
        """With other values of these settings, be they the experiment's or options."""
        fields = {s.name: value for s, value in values.items() if s in OF_THE_EXPERIMENT}
        options = {s: value for s, value in values.items() if s not in OF_THE_EXPERIMENT}
        experiment = self.experiment.but(**fields) if fields else self.experiment
        return Scene(experiment, {**self.options, **options})

    def misfits(self, call: Naming = by_name) -> dict[Setting[Any], str]:
        """A sentence on each chosen token that the model lacks, and on a bin that there is not."""
        inputs = self.experiment.base.inputs
        highest = inputs.n - 1
        misfits = {}
        for setting, lowest in (V, inputs.lowest_max), (LOGIT, 0):
            value = self[setting]
            if value is not None and not lowest <= value <= highest:
                misfits[setting] = (
                    f"{call(setting)} = {value} does not fit this model, which has {lowest} to "
                    f"{highest}."
                )
        v = inputs.typical_max if V in misfits else self.v
        if self[LAST] is not None and self[LAST] > v:
            misfits[LAST] = f"{call(LAST)} = {self[LAST]} is above the maximum, {v}."
        b = self.experiment.bins
        if self[BIN] is not None and not -b <= self[BIN] < b:
            misfits[BIN] = f"{call(BIN)} = {self[BIN]} is not one of the {b} bins, 0 to {b - 1}."
        return misfits

    def fitted(self) -> "Scene":
        """With each misfit back at its default."""
        return self.at(dict.fromkeys(self.misfits()))

    def checked(self) -> "Scene":
        """Refuses any misfit."""
        if misfits := self.misfits():
            raise MaxKError(" ".join(misfits.values()))
        return self

    @property
    def v(self) -> int:
        return self.experiment.base.inputs.typical_max if self[V] is None else self[V]

    @property
    def logit(self) -> int:
        return self.v if self[LOGIT] is None else self[LOGIT]

    @property
    def trace(self) -> Trace:
        return self.experiment.trace(self.v)

    def means(self, step: str) -> Floats:
        """(b,) a step's estimated bin means, for the last token or the logit on show."""
        return self.trace.one(step, last=self[LAST], logit=self.logit)

    @property
    def histogram_samples(self) -> int:
        return observed.histogram_samples(self.experiment.base, self.experiment.samples)

    def given(self, step: str = "output") -> Given:
        """The inputs on which a step is observed. Only some steps are about one last token."""
        e = self.experiment
        last = self[LAST] if STEPS[step].per == "last" else None
        return Given(e.base.inputs, self.v, last, self.histogram_samples, e.seed)

    def observed(self, step: str = "output") -> Observed:
        logit = self.logit if STEPS[step].per == "logit" else self.v  # so the rest share a result
        return observed.observed_given(self.experiment.shown, self.given(step), logit)

    def samples(self, step: str) -> Floats:
        return self.observed(step).steps[step]

    @property
    def true_logits(self) -> TrueLogits:
        return observed.true_logits(self.experiment.shown, self.given())
