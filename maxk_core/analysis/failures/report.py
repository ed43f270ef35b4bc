"""A model's failure modes as a table and a sentence."""

from dataclasses import dataclass, replace

import pandas as pd

from maxk_core import limits
from maxk_core.analysis.failures import given
from maxk_core.analysis.failures.mistakes import Mistakes, find_mistakes
from maxk_core.analysis.failures.modes import NEARLY_ALL, Mode, modes_among
from maxk_core.analysis.failures.traits import Traits, with_position_key
from maxk_core.analysis.truth.ground_truth import input_rng
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Inputs
from maxk_core.model.weights import Model, check_model
from maxk_core.numerals import one_in, rough_percent
from maxk_core.running import ticks
from maxk_core.running.threads import one_blas_thread

USUAL_COUNT = 5
MOST_MODES = 20
_COLUMNS = ["description", "probability", "error_rate", "low", "high", "share"]
_EXAMPLE_COLUMNS = ["example", "answer", "output"]


@dataclass(frozen=True, eq=False)
class Report:
    table: pd.DataFrame
    unexplained: float  # the share of all mistakes that no mode holds
    summary: str


def described(traits: Traits, inputs: Inputs) -> str:
    """In words, which name the maximum if a bound or a position leaves it only one value."""
    possible = inputs.maxima[given.chance_by_max(inputs, traits) > 0].tolist()
    if len(possible) > 1 or (traits.highest is None and traits.position is None):
        return traits.in_words(inputs)
    (v,) = possible
    if traits.last == v and traits.position in (None, inputs.k - 1):  # so as to say v only once
        traits = replace(traits, last=None, position=inputs.k - 1)
    return replace(traits, lowest=v, highest=v).in_words(inputs)


def _row(c: Circuits, mode: Mode, all_mistakes: float) -> list[object]:
    (output,), (answer,) = c.outcomes(mode.example[None])
    rate = [mode.error_rate, mode.low, mode.high]
    description = described(mode.traits, c.inputs)
    share = mode.mistakes / all_mistakes
    return [description, mode.probability, *rate, share, mode.example.tolist(), answer, output]


def _no_mistakes(left: Mistakes) -> str:
    if left.at_most == 0:
        return "The model makes no mistakes: its top answer is right on every input."
    return f"No mistake was found. The proof leaves room for them on about {one_in(left.at_most)}."


def _summary(modes: list[Mode], all_mistakes: float, unexplained: float) -> str:
    how_often = f"The model's top answer is wrong on about {one_in(min(all_mistakes, 1))}"
    if modes:
        return f"{how_often}. These modes leave {rough_percent(unexplained)} of that unexplained."
    if all_mistakes >= NEARLY_ALL:
        return f"{how_often}. It fails nearly everywhere, so no kind of input stands out."
    return f"{how_often}. No kind of input that was tried stands out among those mistakes."


def find_modes(model: Model, count: int = USUAL_COUNT, seed: int = 0) -> Report:
    c = model.circuits
    rng = input_rng(seed)
    with one_blas_thread():
        with ticks.part(0, 2):
            mistakes = find_mistakes(c, rng)
        with ticks.part(1, 2):
            modes, left = modes_among(c, mistakes, count, rng)
    all_mistakes = left.total + sum(mode.mistakes for mode in modes)
    rows = [_row(c, mode, all_mistakes) for mode in modes]
    table = pd.DataFrame(rows, columns=_COLUMNS + _EXAMPLE_COLUMNS)
    if all_mistakes == 0:
        return Report(table, unexplained=0.0, summary=_no_mistakes(left))
    unexplained = left.total / all_mistakes
    summary = _summary(modes, all_mistakes, unexplained)
    return Report(table, unexplained, with_position_key(summary, table["description"]))


def failure_modes(model: Model, count: int = USUAL_COUNT, seed: int = 0) -> pd.DataFrame:
    """Up to `count` kinds of input on which the top answer is wrong, with most mistakes first.

    Columns: `description`; the `probability` of such an input; the `error_rate` on fresh ones, with
    its 95% interval from `low` to `high`; the mode's `share` of all mistakes; and an `example`,
    with the model's wrong `answer` and its `output`, the probability on the maximum.
    `.attrs["unexplained"]` is the share that no mode holds, and `.attrs["summary"]` is a sentence.
    """
    count = limits.whole("The number of modes (count)", count, 1, MOST_MODES)
    found = find_modes(check_model(model), count, limits.check_seed(seed))
    found.table.attrs.update(unexplained=found.unexplained, summary=found.summary)
    return found.table
