"""The factor that multiplies the attention scores, which every library states in its own way."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from maxk_core import limits
from maxk_core.checkpoints.files.config import (
    SCALE_FACTORS,
    SCALE_SWITCHES,
    UNCLEAR_SCALES,
    Configs,
)
from maxk_core.checkpoints.files.contents import METADATA, quote
from maxk_core.checkpoints.files.names import UnclearNames
from maxk_core.checkpoints.files.selection import Found
from maxk_core.errors import MaxKError


class AttentionScale(NamedTuple):
    value: float
    source: str  # a phrase on where it came from


def attention_scale(configs: Configs, found: Found, d_head: int) -> AttentionScale:
    """The first scale that the file states, or else the usual one for its names."""
    usual = 1 / math.sqrt(max(d_head, 1))
    stated: list[AttentionScale] = []
    has_lens_config = False
    for place, config in configs.items():
        if _is_lens_config(place, config, found):
            has_lens_config = True
            if scale := _lens_scale(place, config, found, usual):
                stated.append(scale)
            config = {key: value for key, value in config.items() if key != "attn_scale"}
        # A plain factor goes ahead of TransformerLens's settings.
        stated[:0] = _plain_scales(place, config, usual)
    if stated:
        _check_agreement(stated)
        return stated[0]
    if has_lens_config:
        return AttentionScale(usual, "the TransformerLens config: 1/√d_head")
    if found.has_note_names:
        return AttentionScale(1.0, "assumed 1: the note's names with no attn_scale")
    return AttentionScale(usual, "assumed 1/√d_head: the file states no scale")


def _plain_scales(place: str, config: dict[str, object], usual: float) -> Iterator[AttentionScale]:
    for key, value in config.items():
        if key in SCALE_FACTORS:
            factor = _positive(place + key, value)
        elif key == "query_pre_attn_scalar":
            factor = _positive(place + key, value) ** -0.5
        elif key in SCALE_SWITCHES and isinstance(value, bool):
            factor = usual if value else 1.0
        elif key in UNCLEAR_SCALES:
            factor = _either_way(place + key, value, usual)
        else:
            continue
        yield AttentionScale(factor, f"the file's {key}")


def _either_way(name: str, value: object, usual: float) -> float:
    """Some modules multiply by their `scale` and some divide, so only the usual ones are clear."""
    number = _positive(name, value)
    for factor in 1.0, usual:
        if any(math.isclose(one, factor, rel_tol=0.01) for one in (number, 1 / number)):
            return factor
    raise _bad_scale(
        f"{quote(name)} is {quote(value)}, which may multiply the scores or divide them"
    )


def _is_lens_config(place: str, config: dict[str, object], found: Found) -> bool:
    """It matters because TransformerLens divides by its attn_scale, where others multiply."""
    if config.get("use_attn_scale") is not None:
        return True
    is_beside_weights = found.prefix.startswith(place) or place == f"{METADATA}."
    return (found.has_lens_names or found.has_lens_4_names) and not is_beside_weights


def _lens_scale(
    place: str, config: dict[str, object], found: Found, usual: float
) -> AttentionScale | None:
    """The scale in a TransformerLens config, or None if it leaves that to the default."""
    use_scale = config.get("use_attn_scale")
    if use_scale not in (None, True, False):
        raise _bad_scale(f"{quote(place + 'use_attn_scale')} is {quote(use_scale)}")
    if use_scale is not None and not use_scale:
        if found.has_lens_4_names or config.get("architecture") == "TransformerLensNative":
            return AttentionScale(
                usual, "1/√d_head: TransformerLens 4 scales even without use_attn_scale"
            )
        return AttentionScale(1.0, "the TransformerLens config: use_attn_scale is false")
    divisor = config.get("attn_scale")
    if divisor in (None, -1):  # -1 means "work it out"
        return None
    return AttentionScale(
        1 / _positive(place + "attn_scale", divisor),
        "the TransformerLens config: 1 over its attn_scale",
    )


def _check_agreement(stated: list[AttentionScale]) -> None:
    first, *others = stated
    for other in others:
        if not math.isclose(other.value, first.value, rel_tol=0.01):  # one may be in half precision
            raise _bad_scale(f"it gives both {first.value:g} and {other.value:g}")


def _positive(name: str, value: object) -> float:
    try:
        return limits.check_scale(value if isinstance(value, int | float) else None)
    except (ValueError, OverflowError) as error:
        raise _bad_scale(f"{quote(name)} is {quote(value)}") from error


def _bad_scale(reason: str) -> MaxKError:
    return UnclearNames(
        f"The file's attention scale is unusable: {reason}. Store the factor that multiplies the "
        "scores as attn_scale, or set the scale yourself."
    )
