"""Everything that a picture can depend on. A field's name is its URL parameter and its flag.

Links leave out most fields that are at their default, so names and defaults never change.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from maxk_core import limits
from maxk_core.analysis.sandbox import OPERATIONS, STAGES
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import METHODS, PAPER, check_method
from maxk_core.estimators.note.argument import PREFIXES, SUMS, Argument
from maxk_core.estimators.note.nodes import NODES
from maxk_core.estimators.proof import MAX_CELLS, METRICS
from maxk_core.model import phrases
from maxk_core.model.circuits import CIRCUITS
from maxk_core.model.inputs import KINDS, check_kind
from maxk_core.model.training import MAX_STEPS
from maxk_core.model.variant import VARIANT, Edit, Variant
from maxk_core.model.weights import MATRICES, Model
from maxk_core.model.zoo import ZOO
from maxk_core.scene.kinds import (
    captioned,
    choice,
    flag,
    integer,
    names,
    number,
    override,
    pin,
    real,
    setting,
    several,
    spelled,
    text,
    whole,
)

MODEL = ("model", *VARIANT)  # what decides the model on show
CHOICES = ("patch", "prefixes", "sums")  # within the note's argument
METHOD = ("bins", "method", *CHOICES)  # what decides its estimate
SHARED = ("model", "sigma", "seed", "bins", "method", "samples")  # always written in a link
# Each setting of the pinned side, and the one that it stands in for.
PINS = {f"pin_{name}": name for name in (*MODEL, *METHOD)}
NOTES_SIGMA = 0.1  # the noise of the note's figures, at which the dashboard opens a zoo model
MAX_DRAWS = 1000
MAX_COPIES = 64
TOUR_STEPS = (*map(str, range(1, 11)), "sandbox")

Spelling = Callable[[str], str]  # from a setting's name to what a message calls it


def _weights(given: list[str]) -> tuple[str, ...]:
    if not given:
        raise MaxKError(f"Name at least one weight matrix of {', '.join(MATRICES)}.")
    return limits.some_of("A weight matrix", given, MATRICES)


def _edits(texts: list[str]) -> list[Edit]:
    edits = sorted(map(Edit.read, texts), key=lambda edit: CIRCUITS.index(edit.matrix))
    if len({edit.matrix for edit in edits}) < len(edits):
        raise MaxKError("A matrix can have only one edit.")
    return edits


@dataclass(frozen=True)
class Settings:
    """Valid however it is built. A value may be given as itself or as text.

    A choice that its method lacks goes back to its default. `parse` reports that.
    """

    model: str = text("overtrained", "a zoo name or a checkpoint's path")
    sigma: float = number(
        NOTES_SIGMA, limits.check_sigma, "standard deviation of the noise on each weight"
    )
    seed: int = integer(0, limits.check_seed, "which draw of the noise, and of the sampled inputs")
    scale: float | None = number(None, limits.check_scale, "overrides the attention scale")
    noise_on: tuple[str, ...] = several(MATRICES, _weights, "the weight matrices that get noise")
    edit: tuple[Edit, ...] = several(
        (), _edits, "changes to circuits: EU:zero,PVOU:mean,EQKE:rank1"
    )
    inputs: str | None = setting(
        None,
        check_kind,
        "whether tokens may repeat; by default as the model says",
        KINDS,
    )
    bins: int = captioned("b = {}", integer(10, limits.check_bins, "the number of bins b"))
    method: Estimator = setting(PAPER, check_method, "the estimator", METHODS)
    patch: tuple[str, ...] = several(
        (), lambda names: limits.some_of("A node", names, NODES), "nodes replaced by the truth"
    )
    prefixes: str | None = override(PREFIXES, "how the tokens below v are binned")
    sums: str | None = override(SUMS, "how copies of a distribution are added")
    rare: bool = captioned(
        lambda on: "truth by importance sampling" if on else "",
        flag(False, "1 measures the truth by importance sampling, for a tiny loss"),
    )
    samples: int = captioned(
        "{:,} samples", integer(10_000, limits.check_samples, "inputs run for the truth")
    )
    v: int | None = captioned(
        "maximum v = {}", whole(None, 0, limits.MAX_N - 1, "the maximum; by default n - 3")
    )
    last: int | None = captioned(
        "last token {}",
        whole(None, 0, limits.MAX_N - 1, "the last token; by default all are mixed"),
    )
    logit: int | None = captioned(
        "logit {}", whole(None, 0, limits.MAX_N - 1, "which logit; by default the correct one")
    )
    axis: str = captioned("", choice(("auto", "linear", "log-odds"), "the axis for probabilities"))
    style: str = captioned("", choice(("histogram", "cdf"), "how a distribution is drawn"))

    sweep: str = choice(
        ("scatter", "bins", "sigma", "cost", "scoreboard"), "which chart /truth shows"
    )
    against: str = captioned(
        "", choice(("family", "sigma", "step", "k"), "what the scoreboard's errors are set against")
    )
    draws: int = captioned(
        "{:,} draws of the noise", whole(100, 1, MAX_DRAWS, "noise draws in the scatter")
    )
    beside: bool = captioned("", flag(True, "1 puts a second method on the scatter, 0 does not"))

    view: str = choice(
        ("graph", "blame", "breakdown", "ladder", "compare"), "which part of /debugger shows"
    )
    node: str = captioned(
        lambda name: f"step “{NODES[name].label}”",
        choice(NODES, "a quantity in the argument", default="output"),
    )
    scope: str = captioned(
        "", choice(("overall", "v"), "the overall error, or that of one v, as when v is given")
    )
    pin_model: str | None = pin(model, "model")
    pin_sigma: float | None = pin(sigma, "σ")
    pin_seed: int | None = pin(seed, "seed")
    pin_scale: float | None = pin(scale, "attention scale")
    pin_noise_on: tuple[str, ...] | None = pin(noise_on, "noised matrices")
    pin_edit: tuple[Edit, ...] | None = pin(edit, "edits")
    pin_inputs: str | None = pin(inputs, "inputs")
    pin_bins: int | None = pin(bins, "b")
    pin_method: Estimator | None = pin(method, "method")
    pin_patch: tuple[str, ...] | None = pin(patch, "patches")
    pin_prefixes: str | None = pin(prefixes, "prefixes")
    pin_sums: str | None = pin(sums, "sums")

    cells: int = captioned(
        "a budget of {:,} cells", whole(1_000_000, 1, MAX_CELLS, "the proof's budget of cells")
    )
    metric: str = captioned(
        METRICS.__getitem__, choice(("soft", "argmax"), "the accuracy that is proved")
    )

    accuracy: float | None = captioned(
        "claimed accuracy {}", real(None, 0, 1, "the claimed soft accuracy; by default a high one")
    )
    bits: float = captioned(
        "{:g} bits a number", real(2.0, 0, 16, "bits read of each number in a blurred matrix")
    )

    tokens: str | None = captioned("input {}", text(None, "one input; by default a close call"))
    part: str = choice(("chain", "anomaly", "trigger", "detect"), "which part of /input shows")
    token: int | None = captioned(
        "suspect token {}", whole(None, 0, limits.MAX_N - 1, "the suspect token to detect")
    )
    suspects: str | None = captioned(
        lambda text: f"suspect inputs: {len(text.strip().splitlines())}",
        text(None, "suspect inputs to detect, one on each line"),
    )

    step: str = choice(TOUR_STEPS, "the step of the tour")
    x: str = captioned(
        "X = {}", text("normal", "X: normal, skewed, two-humped, or a list of numbers")
    )
    y: str = captioned("Y = {}", text("skewed", "Y: likewise"))
    op: str = captioned(OPERATIONS.__getitem__, choice(OPERATIONS, "the sandbox's operation"))
    stage: str = captioned("the {} stage", choice(STAGES, "the stage that the sandbox shows first"))
    rho: float = captioned("correlation {:g}", real(0.0, -1, 1, "correlation of X and Y"))
    copies: int = captioned("c = {}", whole(9, 2, MAX_COPIES, "copies of X in the sandbox's sum"))

    tab: str = choice(
        ("zoo", "circuits", "change", "upload", "train", "series"), "which part of /models shows"
    )
    matrix: str = captioned("matrix {}", choice(CIRCUITS, "a circuit matrix"))
    series: tuple[str, ...] = names(
        ("untrained", "undertrained", "overtrained"), "the checkpoints of one run"
    )
    k: int = whole(10, 2, limits.MAX_K, "training: tokens in an input")
    n: int = whole(64, 2, limits.MAX_N, "training: tokens in the vocabulary")
    d: int = whole(32, 1, limits.MAX_D, "training: the model's width")
    steps: int = captioned(
        "{:,} training steps", whole(2000, 0, MAX_STEPS, "training: steps of Adam")
    )
    train_seed: int = captioned(
        "training seed {}", integer(0, limits.check_seed, "training: the seed")
    )

    present: bool = flag(False, "large type, with the sidebar folded away")

    def __post_init__(self) -> None:
        for name, about in FIELDS.items():
            value = getattr(self, name)
            if value is not about.default:
                object.__setattr__(self, name, read(name, value))
        for name in _inapplicable(vars(self)):
            object.__setattr__(self, name, FIELDS[name].default)

    @property
    def variant(self) -> Variant:
        return Variant(**{name: getattr(self, name) for name in VARIANT})

    @property
    def choices(self) -> dict[str, Any]:
        """The choices within the note's argument that are set here. The rest are the method's."""
        return {name: getattr(self, name) for name in CHOICES if getattr(self, name)}

    @property
    def estimator(self) -> Estimator:
        """The method, with the choices applied."""
        return self.method.changed(**self.choices)

    @property
    def argument(self) -> Argument:
        """The choices in force. A method without the note's steps has the usual ones."""
        return self.estimator.argument or Argument()

    def departures(self) -> list[str]:
        """A phrase for each thing that changes the model or the note's argument."""
        return phrases.changes(self.variant) + self.choices_in_words()

    def choices_in_words(self) -> list[str]:
        """A phrase for each change to the note's argument."""
        words = [f"{NODES[name].label} patched" for name in self.patch]
        for name in "prefixes", "sums":
            if getattr(self.argument, name) != getattr(self.method.argument or Argument(), name):
                words.append(f"{getattr(self, name)} {name}")
        return words

    def as_text(self, names: Collection[str]) -> dict[str, str]:
        """The named fields that have a value, spelled so that `parse` reads them back exactly."""
        values = {name: getattr(self, name) for name in names}
        return {name: spelled(value) for name, value in values.items() if value is not None}

    def changed(self) -> list[str]:
        """The names of the fields that are not at their default."""
        return [name for name, about in FIELDS.items() if getattr(self, name) != about.default]

    def pinned(self) -> "Settings | None":
        """The settings to compare with. Whatever is not pinned is as here."""
        pins = {name: getattr(self, pin) for pin, name in PINS.items()}
        given = {name: value for name, value in pins.items() if value is not None}
        if "model" in given:
            given.setdefault("scale", None)  # an override belongs to the model it was made for
        return replace(self, **given) if given else None

    def input_kind(self, model: Model) -> str:
        """The kind of inputs that the model is judged on: as asked for here, or else its own."""
        return self.inputs or model.input_kind

    def fitted(self, model: Model, spell: Spelling = str) -> tuple["Settings", list[str]]:
        """These settings without the tokens that the model lacks, and why."""
        inputs = KINDS[self.input_kind(model)](model.n, model.k)
        fitted = self
        problems = []
        highest = inputs.n - 1
        for name, lowest in ("v", inputs.lowest_max), ("logit", 0):
            value = getattr(self, name)
            if value is not None and not lowest <= value <= highest:
                problems.append(
                    f"{spell(name)} = {value} does not fit this model, which has {lowest} to "
                    f"{highest}."
                )
                fitted = replace(fitted, **defaults(name))
        v = inputs.typical_max if fitted.v is None else fitted.v
        if self.last is not None and self.last > v:
            problems.append(f"{spell('last')} = {self.last} is above the maximum, {v}.")
            fitted = replace(fitted, last=None)
        return fitted, problems


FIELDS = {about.name: about for about in fields(Settings)}


def defaults(*names: str) -> dict[str, Any]:
    return {name: FIELDS[name].default for name in names}


def opening_sigma(*models: str | None) -> float:
    """The noise that a page starts with, given the models on show. A user's own model gets none."""
    return NOTES_SIGMA if all(model in ZOO for model in models if model) else 0.0


def read(name: str, value: object) -> Any:
    """One setting's value, checked. The error names the setting."""
    try:
        if name not in FIELDS:
            raise MaxKError("There is no such setting.")
        return FIELDS[name].metadata["parse"](value)
    except MaxKError as error:
        text = str(value)
        shown = text if len(text) <= 40 else f"{text[:40]}…"
        raise MaxKError(f"{name[:40]}={shown}: {error}") from error


def _inapplicable(values: Mapping[str, Any]) -> dict[str, Estimator]:
    """The choices within the note's argument that were made for a method without its steps."""
    method = values.get("method", PAPER)
    methods = {"": method, "pin_": values.get("pin_method") or method}
    inapplicable = {}
    for prefix, estimator in methods.items():
        for name in CHOICES:
            is_made = values.get(prefix + name) not in (None, getattr(Argument, name))
            if is_made and not estimator.has_steps:
                inapplicable[prefix + name] = estimator
    return inapplicable


def dropped_choices(values: Mapping[str, Any], spell: Spelling = str) -> list[str]:
    """A sentence on each choice that `Settings` would drop from these checked values."""
    return [
        f"{spell(name)} does not apply to {method}, which has no binned steps."
        for name, method in _inapplicable(values).items()
    ]


def parse(texts: Mapping[str, object], spell: Spelling = str) -> tuple[Settings, list[str]]:
    """Settings from text, with a message for each value that had to be left at its default."""
    values = {}
    problems = []
    for name, given in texts.items():
        try:
            values[name] = read(name, given)
        except MaxKError as error:
            problems.append(str(error))
    return Settings(**values), problems + dropped_choices(values, spell)
