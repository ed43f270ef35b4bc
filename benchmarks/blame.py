"""How often Blame names the step in which a fault was planted.

A fault shifts one step's bins, up or down, until the estimate is far from where it was.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

import maxk_core as mk
from maxk_core.algebra.distribution import Distribution
from maxk_core.algebra.exponentials import Exp
from maxk_core.analysis.debugging.blame import ENOUGH, blame_given
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.steps import Keep, keep_nothing
from maxk_core.model.circuits import Circuits

BINS = 10
# With their noise. On the last, the argument has a large error of its own.
MODELS = [("overtrained", 0.0), ("k5", 0.0), ("k4-repeats", 0.0), ("k5", 0.05), ("k2", 0.1)]
MODELS += [("overtrained", 0.1)]
_SHIFTS = [sign * 2 ** (power / 2) for power in range(-2, 17) for sign in (1, -1)]
_LEAST_FAULT = 0.1  # by which it moves A_v


@dataclass(frozen=True)
class Faulty(mk.Argument):
    step: str = "output"
    shift: float = 0.0

    def _shifted(self, value: Any, v: int) -> Any:
        if isinstance(value, Exp):
            return Exp(value.log() + self.shift, None)
        means = value.values.copy()
        if STEPS[self.step].kind == "probability":
            means = expit(logit(means.clip(1e-300, 1 - 1e-16)) + self.shift)
        elif STEPS[self.step].per == "logit":
            means[:, v] += self.shift  # a shift of all the logits would change nothing
        else:
            means += self.shift
        return Distribution(means, value.algebra)

    def given(self, c: Circuits, bins: int, v: int, keep: Keep = keep_nothing) -> float:
        def faulty(name: str, value: Any, /) -> Any:
            return keep(name, self._shifted(value, v) if name == self.step else value)

        return super().given(c, bins, v, faulty)


def planted(model: mk.Model, v: int, step: str) -> mk.Estimator | None:
    """With the least shift that is a fault, if any is."""
    sound = mk.Argument().given(model.circuits, BINS, v)
    for shift in _SHIFTS:
        argument = Faulty(step=step, shift=shift)
        if abs(argument.given(model.circuits, BINS, v) - sound) > _LEAST_FAULT:
            return mk.Estimator("faulty", argument)
    return None


def main() -> None:
    for name, sigma in MODELS:
        tally: Counter[str] = Counter()
        model = mk.load_model(name).with_noise(sigma)
        v = model.inputs.typical_max
        for step in STEPS:
            method = planted(model, v, step)
            if method is None:
                continue
            table = blame_given(model, BINS, method, v).set_index("node")
            named = table.index[table["role"] == "cause"].tolist()
            # The rule that counts only how much closer a patch lands.
            error = abs(table["estimate"] - table["truth"])
            closer = error - np.abs(table["patched"] - table["truth"])
            by_closeness = table.index[(closer > ENOUGH * error) & (closer > table["margin"])]
            tally["planted"] += 1
            tally["named"] += named == [step]
            tally["named by closeness"] += by_closeness[:1].tolist() == [step]
            if named != [step]:
                print(f"  {step} was taken for {named or 'no fault'}")
        print(f"{name}, σ = {sigma}: {dict(tally)}")


if __name__ == "__main__":
    main()
