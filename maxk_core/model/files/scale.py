"""The factor that multiplies the attention scores, which every library states in its own way."""

import math

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.model.files.config import Configs
from maxk_core.model.files.contents import METADATA, quote
from maxk_core.model.files.selection import Found


def attention_scale(configs: Configs, found: Found, d_head: int) -> tuple[float, str]:
    """The scale, and where it came from."""
    usual = 1 / math.sqrt(max(d_head, 1))
    stated: list[tuple[float, str]] = []
    implied = False
    for place, config in configs.items():
        value, use = config.get("attn_scale"), config.get("use_attn_scale")
        beside_weights = found.prefix.startswith(place) or place == f"{METADATA}."
        lens = use is not None or (found.has_lens_names and not beside_weights)
        if use not in (None, True, False):
            raise _bad_scale(f"{quote(place + 'use_attn_scale')} is {quote(use)}")
        if value is not None and not lens:
            stated.insert(0, (_positive(place, value), "the file's attn_scale"))
        elif use is not None and not use and _is_lens_4(config, found):
            stated.append(
                (usual, "1/√d_head: TransformerLens 4 scales even without use_attn_scale")
            )
        elif use is not None and not use:
            stated.append((1.0, "the TransformerLens config: use_attn_scale is false"))
        elif value not in (None, -1):  # theirs divides
            source = "the TransformerLens config: 1 over its attn_scale"
            stated.append((1 / _positive(place, value), source))
        elif lens:
            implied = True
    for other, _ in stated[1:]:
        if not math.isclose(other, stated[0][0], rel_tol=0.01):  # one may be in half precision
            raise _bad_scale(f"it gives both {stated[0][0]:g} and {other:g}")
    if stated:
        return stated[0]
    if implied:
        return usual, "the TransformerLens config: 1/√d_head"
    if found.has_note_names:
        return 1.0, "assumed 1: the note's names with no attn_scale"
    return usual, "assumed 1/√d_head: the file states no scale"


def _is_lens_4(config: dict[str, object], found: Found) -> bool:
    its_names = found.sources["Q"].name.endswith("blocks.0.attn.q.weight")
    return its_names or config.get("architecture") == "TransformerLensNative"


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
