"""The settings that many charts share. One that belongs to a chart is in that chart's module."""

from typing import Any

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import METHODS, PAPER, check_method
from maxk_core.estimators.note import argument
from maxk_core.estimators.note.graph import STEPS
from maxk_core.model.circuits import CIRCUITS
from maxk_core.model.inputs import KINDS
from maxk_core.model.variant import Edit
from maxk_core.model.weights import MATRICES, Model
from maxk_core.scene import kinds
from maxk_core.scene.kinds import Setting

NOTES_SIGMA = 0.1  # the noise of the note's figures, at which the dashboard opens a zoo model
_HIGHEST_TOKEN = limits.MAX_N - 1


def _weights(given: list[str]) -> tuple[str, ...]:
    if not given:
        raise MaxKError(f"Name at least one weight matrix of {', '.join(MATRICES)}.")
    return limits.some_of("A weight matrix", given, MATRICES)


def _edits(texts: list[str]) -> list[Edit]:
    edits = sorted(map(Edit.read, texts), key=lambda edit: CIRCUITS.index(edit.matrix))
    if len({edit.matrix for edit in edits}) < len(edits):
        raise MaxKError("A matrix can have only one edit.")
    return edits


# The fields of an `Experiment`.
MODEL: Setting[Model] = Setting(
    "model",
    "overtrained",
    lambda model: model,
    "a zoo name or a checkpoint's path",
    label="Model",
    holds_models=True,
)
SCALE = kinds.number(
    "scale",
    None,
    limits.check_scale,
    "overrides the attention scale",
    label="Override the attention scale",
)
INPUTS = kinds.choice(
    "inputs",
    None,
    list(KINDS),
    "whether tokens may repeat; by default as the model says",
    label="Inputs",
)
SIGMA = kinds.number(
    "sigma",
    0.0,
    limits.check_sigma,
    "standard deviation of the noise on each weight",
    label="Noise σ on the weights",
)
SEED = kinds.integer(
    "seed", 0, limits.check_seed, "which draw of the noise, and of the sampled inputs", label="Seed"
)
NOISE_ON = kinds.several(
    "noise_on", MATRICES, _weights, "the weight matrices that get noise", label="Noise only on"
)
EDIT = kinds.several(
    "edit", (), _edits, "changes to circuits: EU:zero,PVOU:mean,EQKE:rank1", label="Change"
)
BINS = kinds.integer(
    "bins", 10, limits.check_bins, "the number of bins b", label="Bins b", caption="b = {}"
)
_METHODS: Any = METHODS  # only their names are read, and a plugin adds to them
METHOD: Setting[Any] = Setting(
    "method", PAPER, check_method, "the estimator", label="Method", options=_METHODS
)
PATCH = kinds.several(
    "patch",
    (),
    lambda names: limits.some_of("A step", names, STEPS),
    "steps that are replaced by the truth",
    label="Replace by the truth",
)
PREFIXES = kinds.choice(
    "prefixes",
    None,
    list(argument.PREFIXES),
    "how the tokens below v are binned; by default as the method has it",
    label="Tokens below v",
)
SUMS = kinds.choice(
    "sums",
    None,
    list(argument.SUMS),
    "how copies of a distribution are added; by default as the method has it",
    label="Sums of copies",
)
RARE = kinds.boolean(
    "rare",
    False,
    "1 measures the truth by importance sampling, for a tiny loss",
    label="Seek out rare failures",
    caption=lambda is_on: "truth by importance sampling" if is_on else "",
)
SAMPLES = kinds.integer(
    "samples",
    10_000,
    limits.check_samples,
    "inputs run for the truth",
    label="Samples for the truth",
    caption="{:,} samples",
)
OF_THE_MODEL = (MODEL, SIGMA, SEED, SCALE, NOISE_ON, EDIT, INPUTS)  # what decides the one on show
CHOICES = (PATCH, PREFIXES, SUMS)  # within the note's argument
OF_THE_METHOD = (BINS, METHOD, *CHOICES)
OF_THE_EXPERIMENT = (*OF_THE_MODEL, *OF_THE_METHOD, RARE, SAMPLES)

# Options that charts on several pages have, and that follow a visitor from page to page.
V = kinds.whole(
    "v",
    None,
    0,
    _HIGHEST_TOKEN,
    "the maximum; by default n - 3",
    label="Maximum v",
    caption="maximum v = {}",
)
LAST = kinds.whole(
    "last",
    None,
    0,
    _HIGHEST_TOKEN,
    "the last token; by default all are mixed",
    label="Last token xₖ",
    caption="last token {}",
)
LOGIT = kinds.whole(
    "logit",
    None,
    0,
    _HIGHEST_TOKEN,
    "which logit; by default the correct one",
    label="Logit ℓ",
    caption="logit {}",
)
BIN = kinds.whole(
    "bin",
    None,
    -limits.MAX_BINS,
    limits.MAX_BINS - 1,
    "which bin to open: 0 is the lowest and -1 the highest; by default that nearest the loss",
    label="Bin",
    caption="",
)
AXIS = kinds.choice(
    "axis",
    "auto",
    ("auto", "linear", "log-odds"),
    "the axis for probabilities",
    label="Probability axis",
    caption="",
)
STYLE = kinds.choice(
    "style",
    "histogram",
    {"histogram": "Histogram", "cdf": "CDF"},
    "how a distribution is drawn",
    label="Draw as",
    caption="",
)
