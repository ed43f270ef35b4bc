"""The factor that multiplies the attention scores, which every library states in its own way."""

import math
from typing import NamedTuple

from maxk_core import limits
from maxk_core.checkpoints.files.config import Configs
from maxk_core.checkpoints.files.contents import METADATA, quote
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
        elif "attn_scale" in config:  # a plain factor goes ahead of TransformerLens's settings
            factor = _positive(place, config["attn_scale"])
            stated.insert(0, AttentionScale(factor, "the file's attn_scale"))
    if stated:
        _check_agreement(stated)
        return stated[0]
    if has_lens_config:
        return AttentionScale(usual, "the TransformerLens config: 1/√d_head")
    if found.has_note_names:
        return AttentionScale(1.0, "assumed 1: the note's names with no attn_scale")
    return AttentionScale(usual, "assumed 1/√d_head: the file states no scale")


def _is_lens_config(place: str, config: dict[str, object], found: Found) -> bool:
    """It matters because TransformerLens divides by its attn_scale, where others multiply."""
    if config.get("use_attn_scale") is not None:
        return True
    is_beside_weights = found.prefix.startswith(place) or place == f"{METADATA}."
    return found.has_lens_names and not is_beside_weights


def _lens_scale(
    place: str, config: dict[str, object], found: Found, usual: float
) -> AttentionScale | None:
    """The scale in a TransformerLens config, or None if it leaves that to the default."""
    use_scale = config.get("use_attn_scale")
    if use_scale not in (None, True, False):
        raise _bad_scale(f"{quote(place + 'use_attn_scale')} is {quote(use_scale)}")
    if use_scale is not None and not use_scale:
        if _is_lens_4(config, found):
            return AttentionScale(
                usual, "1/√d_head: TransformerLens 4 scales even without use_attn_scale"
            )
        return AttentionScale(1.0, "the TransformerLens config: use_attn_scale is false")
    divisor = config.get("attn_scale")
    if divisor in (None, -1):  # -1 means "work it out"
        return None
    return AttentionScale(
        1 / _positive(place, divisor), "the TransformerLens config: 1 over its attn_scale"
    )


def _is_lens_4(config: dict[str, object], found: Found) -> bool:
    has_its_names = found.sources["Q"].name.endswith("blocks.0.attn.q.weight")
    return has_its_names or config.get("architecture") == "TransformerLensNative"


def _check_agreement(stated: list[AttentionScale]) -> None:
    first, *others = stated
    for other in others:
        if not math.isclose(other.value, first.value, rel_tol=0.01):  # one may be in half precision
            raise _bad_scale(f"it gives both {first.value:g} and {other.value:g}")


def _positive(place: str, value: object) -> float:
    try:
        return limits.check_scale(value if isinstance(value, int | float) else None)
    except (ValueError, OverflowError) as error:
        raise _bad_scale(f"{quote(place + 'attn_scale')} is {quote(value)}") from error


def _bad_scale(reason: str) -> MaxKError:
    return MaxKError(
        f"The file's attention scale is unusable: {reason}. Store one positive number, or set "
        "the scale yourself."
    )
