"""Everything that a picture can depend on. A field's name is its URL parameter and its flag.

Links leave out most fields that are at their default, so names and defaults never change.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

from maxk_core import limits
from maxk_core.analysis.sandbox import OPERATIONS, STAGES
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import METHODS
from maxk_core.estimators.note.nodes import NODES
from maxk_core.model.inputs import typical_max
from maxk_core.model.training import MAX_STEPS
from maxk_core.scene import parsing

MODEL = ("model", "scale", "sigma", "seed")
SHARED = ("model", "sigma", "seed", "bins", "method", "samples")
# Each setting of the pinned side, and the one that it stands in for.
PINS = {f"pin_{name}": name for name in ("model", "sigma", "seed", "bins", "method", "scale")}
MAX_DRAWS = 1000
MAX_COPIES = 64
TOUR_STEPS = (*"12345678", "sandbox")

Parser = Callable[[str], Any]


def _setting(default: Any, parse: Parser, about: str, options: Collection[str] = ()) -> Any:
    return field(default=default, metadata={"parse": parse, "about": about, "options": options})


def _choice(options: Collection[str], about: str, default: str | None = None) -> Any:
    parse = partial(limits.one_of, "It", options=options)
    return _setting(default or next(iter(options)), parse, about, tuple(options))


def _whole(low: int, high: int) -> Parser:
    return lambda text: limits.whole("It", parsing.integer(text), low, high)


def _flag(text: str) -> bool:
    return limits.one_of("It", text.lower(), ("0", "1", "false", "true")) in ("1", "true")


def _sigma(text: str) -> float:
    return abs(limits.check_sigma(parsing.number(text)))  # abs, because "-0" passes


def _seed(text: str) -> int:
    return limits.check_seed(parsing.integer(text))


def _bins(text: str) -> int:
    return limits.check_bins(parsing.integer(text))


def _scale(text: str) -> float:
    return limits.check_scale(parsing.number(text))


_method = partial(limits.one_of, "The method", options=METHODS)
_token = _whole(0, limits.MAX_N - 1)


@dataclass(frozen=True)
class Settings:
    model: str = _setting("overtrained", str, "a zoo name or a checkpoint's path")
    sigma: float = _setting(0.1, _sigma, "standard deviation of the noise added to each weight")
    seed: int = _setting(0, _seed, "which draw of the noise, and of the sampled inputs")
    bins: int = _setting(10, _bins, "the number of bins b")
    method: str = _setting("paper", _method, "the estimator", tuple(METHODS))
    samples: int = _setting(
        10_000, lambda text: limits.check_samples(parsing.integer(text)), "inputs run for the truth"
    )
    scale: float | None = _setting(None, _scale, "overrides the model's attention scale")
    v: int | None = _setting(None, _token, "the maximum; by default n - 3")
    last: int | None = _setting(None, _token, "the last token; by default all are mixed")
    logit: int | None = _setting(None, _token, "which logit; by default the correct one")
    axis: str = _choice(("auto", "linear", "log-odds"), "the axis for probabilities")
    style: str = _choice(("histogram", "cdf"), "how a distribution is drawn")

    sweep: str = _choice(("scatter", "bins", "sigma", "cost"), "which chart /truth shows")
    draws: int = _setting(100, _whole(1, MAX_DRAWS), "noise draws in the scatter")
    beside: bool = _setting(True, _flag, "1 puts a second method on the scatter, 0 does not")

    view: str = _choice(("graph", "breakdown", "compare"), "which part of /debugger shows")
    node: str = _choice(NODES, "a quantity in the argument", default="output")
    scope: str = _choice(("overall", "v"), "break down the overall error, or that of one v")
    pin_model: str | None = _setting(None, str, "the model to compare with")
    pin_sigma: float | None = _setting(None, _sigma, "the σ to compare with")
    pin_seed: int | None = _setting(None, _seed, "the seed to compare with")
    pin_bins: int | None = _setting(None, _bins, "the b to compare with")
    pin_method: str | None = _setting(None, _method, "the method to compare with")
    pin_scale: float | None = _setting(None, _scale, "the attention scale to compare with")

    tokens: str | None = _setting(None, str, "one input; by default a close call")
    part: str = _choice(("chain", "anomaly", "trigger"), "which part of /input shows")

    step: str = _choice(TOUR_STEPS, "the step of the tour")
    x: str = _setting("normal", str, "X: normal, skewed, two-humped, or a list of numbers")
    y: str = _setting("skewed", str, "Y: likewise")
    op: str = _choice(OPERATIONS, "the sandbox's operation")
    stage: str = _choice(STAGES, "the stage that the sandbox shows first")
    rho: float = _setting(
        0.0, lambda text: limits.real("It", parsing.number(text), -1, 1), "correlation of X and Y"
    )
    copies: int = _setting(9, _whole(2, MAX_COPIES), "copies of X in the sandbox's sum")

    tab: str = _choice(("zoo", "circuits", "upload", "train"), "which part of /models shows")
    k: int = _setting(10, _whole(2, limits.MAX_K), "training: tokens in an input")
    n: int = _setting(64, _whole(2, limits.MAX_N), "training: tokens in the vocabulary")
    d: int = _setting(32, _whole(1, limits.MAX_D), "training: the model's width")
    steps: int = _setting(2000, _whole(0, MAX_STEPS), "training: steps of Adam")
    train_seed: int = _setting(0, _seed, "training: the seed")

    present: bool = _setting(False, _flag, "large type, with the sidebar folded away")

    def as_text(self, names: Collection[str]) -> dict[str, str]:
        """The named fields that have a value, spelled so that `parse` reads them back exactly."""
        values = {name: getattr(self, name) for name in names}
        return {
            name: str(int(value) if isinstance(value, bool) else value)
            for name, value in values.items()
            if value is not None
        }

    def changed(self) -> list[str]:
        return [name for name, about in FIELDS.items() if getattr(self, name) != about.default]

    def pinned(self) -> "Settings | None":
        """The settings to compare with. Whatever is not pinned is as here."""
        pins = {name: getattr(self, pin) for pin, name in PINS.items()}
        given = {name: value for name, value in pins.items() if value is not None}
        if "model" in given:
            given.setdefault("scale", None)  # an override belongs to the model it was made for
        return replace(self, **given) if given else None

    def fitted(self, *, n: int, k: int) -> tuple["Settings", list[str]]:
        """These settings without the tokens that a model of this shape lacks, and why."""
        fitted, problems = self, []
        for name, low, high in ("v", k - 1, n - 1), ("logit", 0, n - 1):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                problems.append(
                    f"{name}={value} does not fit this model, which has {low} to {high}."
                )
                fitted = replace(fitted, **{name: None})  # type: ignore[arg-type]
        v = typical_max(n, k) if fitted.v is None else fitted.v
        if self.last is not None and self.last > v:
            problems.append(f"last={self.last} is above the maximum, v={v}.")
            fitted = replace(fitted, last=None)
        return fitted, problems


FIELDS = {about.name: about for about in fields(Settings)}


def parse(texts: Mapping[str, str]) -> tuple[Settings, list[str]]:
    """Settings from text, with a message for each value that had to be left at its default."""
    values, problems = {}, []
    for name, text in texts.items():
        try:
            if name not in FIELDS:
                raise MaxKError("There is no such setting.")
            values[name] = FIELDS[name].metadata["parse"](text)
        except MaxKError as error:
            problems.append(f"{name[:40]}={text[:40]}: {error}")
    return Settings(**values), problems
