"""What was done to a model, in words. Headings, captions, commands and files all use these."""

from collections.abc import Collection, Iterable

from maxk_core.errors import MaxKError
from maxk_core.model.variant import Edit, Variant
from maxk_core.model.weights import MATRICES, Model


def name(model: Model, among: Iterable[Model]) -> str:
    """Of different models that have one name, all but the first `among` these are marked."""
    namesakes = [other.fingerprint for other in among if other.name == model.name]
    place = list(dict.fromkeys([*namesakes, model.fingerprint])).index(model.fingerprint)
    if place == 0:
        return model.name
    return f"{model.name} (another)" if place == 1 else f"{model.name} (another, no. {place + 1})"


def scale(model: Model, override: float | None, digits: int = 5) -> str:
    if override is None:
        return f"attention scale {model.attn_scale:.{digits}g}"
    return _scale_set(override)


def noise(sigma: str, noise_on: Collection[str] = MATRICES) -> str:
    """`sigma` is text, so that it can list several values."""
    if set(noise_on) == set(MATRICES):
        return f"noise σ = {sigma}"
    return f"noise σ = {sigma} on {', '.join(noise_on)}"


def no_noise(model: Model) -> str:
    return "no further noise" if held_noise(model) else "no noise"


def edits(made: Iterable[Edit]) -> list[str]:
    phrases = []
    for edit in made:
        if edit.change == "zero":
            phrases.append(f"{edit.matrix} zeroed")
        elif edit.change == "mean":
            phrases.append(f"{edit.matrix} set to its mean row")
        else:
            phrases.append(f"{edit.matrix} cut to rank {edit.rank}")
    return phrases


def how_to_switch(kind: str) -> str:
    """Completes "To allow repeats, ..."."""
    return f'set the inputs to {kind} (in Python, model.with_inputs("{kind}"))'


def changes(variant: Variant) -> list[str]:
    """A phrase for each thing that a variant does to the weights and circuits of a model."""
    phrases = []
    if variant.scale is not None:
        phrases.append(_scale_set(variant.scale))
    if variant.sigma:
        phrases.append(noise(f"{variant.sigma:g}", variant.noise_on))
    return phrases + edits(variant.edit)


def changes_in_every_draw(variant: Variant) -> list[str]:
    """For a sweep, whose rows each state their own σ and seed."""
    phrases = changes(Variant(scale=variant.scale, edit=variant.edit))
    if variant.noise_on != MATRICES:
        phrases.append(f"noise only on {' '.join(variant.noise_on)}")
    return phrases


def held_noise(model: Model) -> list[str]:
    """The noise that was added before the model was saved or handed over, the latest first."""
    phrases = []
    record = model.metadata.get("noise")
    while isinstance(record, dict):
        only = record.get("only")
        noise_on = [str(name) for name in only] if isinstance(only, list) and only else MATRICES
        added = noise(str(record.get("sigma")), noise_on)
        phrases.append(f"holding {added} of seed {record.get('seed')}")
        record = record.get("after")
    return phrases


def own_circuits(model: Model) -> list[str]:
    """The circuit matrices that were edited before the model was saved or handed over."""
    phrases = []
    for name in model.edited:
        try:
            phrases += edits([Edit.read(model.edits.get(name))])
        except MaxKError:  # it was set to a matrix of the user's
            phrases.append(f"its own {name}")
    return phrases


def history(model: Model) -> list[str]:
    """All that had been done to a model before it was loaded."""
    return held_noise(model) + own_circuits(model)


def noise_misses_edits(model: Model) -> str:
    """Why an edited model's numbers under noise are not those from before it was saved."""
    return (
        f"Noise does not reach this model's own {', '.join(model.edited)}, which was edited before "
        "the model was saved. So its numbers can differ from those of the same edit made here, "
        "which comes after the noise."
    )


def _scale_set(override: float) -> str:
    return f"attention scale set to {override:g}"
