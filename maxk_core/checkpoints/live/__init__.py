"""Reading a live nn.Module, and checking the reading against the module's own forward pass.

`module` takes its tensors and its logits. Names say which tensor is which matrix, as in a file. All
that names cannot say is settled in `fitting`, by which reading gives the same logits.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from maxk_core import limits
from maxk_core.arrays import Ints
from maxk_core.checkpoints.files import (
    Names,
    architecture,
    biases,
    config,
    leftovers,
    matrices,
    reading,
    refusing,
    special_tokens,
)
from maxk_core.checkpoints.files.contents import Contents
from maxk_core.checkpoints.files.selection import Found
from maxk_core.checkpoints.live import fitting
from maxk_core.checkpoints.live.module import (
    BATCH,
    RunError,
    contents_of,
    left_as_found,
    logits_of,
    norms_in,
)
from maxk_core.errors import MaxKError
from maxk_core.model.weights import Model

_LEAST_INPUTS = 512


def read_module(module: Any, attn_scale: float | None = None, names: Names = None) -> Model:
    """The model that gives this module's logits. The module is run, and left as it was found."""
    name = type(module).__name__
    scale = None if attn_scale is None else limits.check_scale(attn_scale)
    with refusing(f"the module {name}", "Its tensors cannot be listed."):
        try:
            model = _read(module, scale, names, widened=True)
        except RunError:  # which it is if it casts to half precision by name
            model = _read(module, scale, names, widened=False)
    return replace(model, name=name)


def _read(module: Any, scale: float | None, names: Names, *, widened: bool) -> Model:
    with left_as_found(module, widened=widened):
        found, _ = reading.locate(contents_of(module), names)
        shape = next(_layouts(found))[1]
        observed = logits_of(module, _telling_inputs(shape.n, shape.k), shape.n)
        # Only now does a pruned layer hold its latest weight.
        return _fitted(contents_of(module), names, scale, observed, norms_in(module))


def _telling_inputs(n: int, k: int) -> Ints:
    """(S, k): every other one has tokens that lie close together, and so share the attention."""
    rng = np.random.default_rng(0)
    count = 2 * BATCH * math.ceil(max(_LEAST_INPUTS, 4 * n) / (2 * BATCH))
    tokens = rng.integers(n, size=(count, k))
    width = min(n, 4)
    tokens[::2] = rng.integers(n - width + 1, size=(count // 2, 1)) + tokens[::2] % width
    return tokens


def _layouts(found: Found) -> Iterator[tuple[Found, Model]]:
    """A model for each way round that the matrices fit, starting from what their names say."""
    configs = config.find_configs(found)
    tensors = list(dict.fromkeys((x == "U", source.name) for x, source in found.sources.items()))
    errors: list[MaxKError] = []
    fits = False
    for count in range(len(tensors) + 1):
        for turned in itertools.combinations(tensors, count):
            candidates = {
                letter: [
                    replace(one, transposed=one.transposed != ((letter == "U", one.name) in turned))
                    for one in sources
                ]
                for letter, sources in found.candidates.items()
            }
            layout = replace(found, candidates=candidates)
            try:
                model = _model_of(layout, configs)
            except MaxKError as error:
                errors.append(error)
            else:
                fits = True
                yield layout, model
    if not fits:
        foreign = architecture.obstacles(found, configs)
        raise MaxKError(" ".join(foreign)) if foreign else errors[0]


def _model_of(layout: Found, configs: config.Configs) -> Model:
    weights: dict[str, Any] = matrices.take(layout)
    n, rows = len(weights["E"]), len(weights["P"])
    k, notes = config.input_length(configs, layout, rows=rows, n=n)
    weights["P"] = weights["P"][:k]
    model_biases = biases.that_matter(biases.take(layout, weights))
    return Model(**weights, biases=model_biases, notes=tuple(notes))


def _fitted(
    contents: Contents,
    names: Names,
    scale: float | None,
    observed: fitting.Observed,
    norms: list[str],
) -> Model:
    found, given = reading.locate(contents, names)
    shape = observed.logits.shape[1], observed.tokens.shape[1]
    layouts = {model: layout for layout, model in _layouts(found) if (model.n, model.k) == shape}
    named = next(iter(layouts))
    # Logits cannot show this: the module runs as well on inputs that it was never trained on.
    if other_task := special_tokens.obstacles(found, n=named.n, positions=named.k):
        raise MaxKError(" ".join(other_task))
    fit = fitting.best_fit(layouts, observed)
    cause = fitting.other_architecture([fit.model, named], observed, fit)
    if cause or not fit.matches:
        raise MaxKError(_mismatch(fit, cause, found, norms))
    if scale and not fitting.fit_at(fit.model, fit.design, observed, scale).matches:
        raise MaxKError(
            f"Its logits show an attention scale of {fit.scale:.6g}, not {scale:g}. Leave out "
            "attn_scale."
        )
    model = fit.model
    source = reading.description(layouts[model], given, model.biases)
    if fit.design.embedding != 1:
        model = replace(model, E=model.E * math.sqrt(model.d))
        source += ", E times √d"
    precision = "" if observed.is_precise else ", as nearly as half precision shows it"
    return replace(
        model,
        attn_scale=scale or fit.scale,
        source=f"a live module, {source}",
        scale_source=f"found from the module's logits{precision}",
        notes=(*model.notes, *special_tokens.warnings(found, model.n, model.k)),
        checked=True,
    )


def _mismatch(fit: fitting.Fit, cause: str | None, found: Found, norms: list[str]) -> str:
    size = (
        "No reading of its weights gives its logits. The nearest is off by up to "
        f"{fit.difference:.2g}, where they span {fit.span:.3g}."
    )
    if cause:
        return f"{size} {cause}, and the estimator would be wrong about that."
    configs = config.find_configs(found)
    shown = architecture.obstacles(found, configs) or leftovers.obstacles(found, configs)
    if norms and not shown:
        shown = [f"It has a normalisation ({', '.join(norms)})."]
    unknown = (
        "The cause was not found. Check that it adds one head of attention to the sum of two "
        "embeddings, and nothing else; that it returns the logits unscaled, and not probabilities; "
        "that eval() turns off its dropout; and the names."
    )
    return " ".join([size, *(shown or [unknown])])
