"""Taking the tensors and the logits of a live nn.Module."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from maxk_core.arrays import Ints
from maxk_core.checkpoints.files.contents import Contents, flatten, from_memory, quote
from maxk_core.checkpoints.live.fitting import Observed
from maxk_core.errors import MaxKError

_BATCH = 128
# What pruning, weight norm and spectral norm keep in the place of the weight that they compute.
_PARTS_OF_A_WEIGHT = ("orig", "mask", "g", "v", "u")
_PLAIN = (bool, int, float, str)


@contextmanager
def left_as_found(module: torch.nn.Module) -> Iterator[None]:
    """Evaluate without gradients. Afterwards, undo whatever a forward pass has set or counted."""
    attributes = {part: dict(vars(part)) for part in module.modules()}
    buffers = {part: dict(part._buffers) for part in module.modules()}
    try:
        for part, own in buffers.items():
            part._buffers.update(
                {name: old.clone() for name, old in own.items() if old is not None}
            )
        module.eval()
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            yield
    finally:
        for part, own_attributes in attributes.items():
            vars(part).clear()
            vars(part).update(own_attributes)
            part._buffers.update(buffers[part])


def contents_of(module: torch.nn.Module) -> Contents:
    """Its state dict, with each weight as it is really used, and its settings."""
    state: dict[str, Any] = {
        name: tensor
        for name, tensor in module.state_dict().items()
        if "parametrizations." not in name
    }
    for path, part in module.named_modules(remove_duplicate=False):
        if "parametrizations" in path.split("."):
            continue
        prefix = f"{path}." if path else ""
        held = {
            **vars(part),
            **{name: part._buffers[name] for name in part._non_persistent_buffers_set},
        }
        held |= {name: getattr(part, name) for name in part._modules.get("parametrizations") or ()}
        for name, value in held.items():
            if isinstance(value, torch.Tensor):
                state[prefix + name] = value
                for suffix in _PARTS_OF_A_WEIGHT:
                    state.pop(f"{prefix}{name}_{suffix}", None)
            elif isinstance(value, _PLAIN) or (not path and name in ("cfg", "config")):
                state[prefix + name] = value
    return flatten("a live module", state, from_memory)


def norms_in(module: torch.nn.Module) -> list[str]:
    """The names of its normalising layers, which need have no weights."""
    return [quote(path) for path, part in module.named_modules() if "Norm" in type(part).__name__]


def logits_of(module: torch.nn.Module, tokens: Ints, n: int) -> Observed:
    """Its logits at the last position of (S, k) tokens."""
    held = [tensor for tensor in module.state_dict().values() if isinstance(tensor, torch.Tensor)]
    batches = torch.as_tensor(tokens, device=held[0].device).split(_BATCH)
    logits = torch.cat([_last_logits(module, batch, n) for batch in batches])
    values = logits.double().cpu().numpy()
    if not np.isfinite(values).all():
        raise MaxKError("Some of its logits are NaN or infinite. Give a module whose are finite.")
    floats = [tensor for tensor in (logits, *held) if tensor.is_floating_point()]
    return Observed(tokens, values, eps=max(torch.finfo(tensor.dtype).eps for tensor in floats))


def _last_logits(module: torch.nn.Module, batch: torch.Tensor, n: int) -> torch.Tensor:
    B, k = batch.shape
    try:
        output = module(batch)
    except Exception as error:
        raise MaxKError(
            f"It failed on a batch of tokens of shape {B, k}: {type(error).__name__}: {error}. "
            "Give a module whose forward pass takes only that."
        ) from error
    logits = getattr(output, "logits", output)
    if isinstance(logits, dict | tuple | list) and logits:  # with a loss, or the attention
        logits = logits.get("logits") if isinstance(logits, dict) else logits[0]
    is_tensor = isinstance(logits, torch.Tensor) and logits.is_floating_point()
    if not is_tensor or tuple(logits.shape) not in ((B, n), (B, 1, n), (B, k, n)):
        returned = f"floats of shape {tuple(logits.shape)}" if is_tensor else "no tensor of floats"
        raise MaxKError(
            f"For tokens of shape {B, k} it returns {returned}. It must return logits of shape "
            f"{B, n} or {B, k, n}."
        )
    return logits.reshape(B, -1, n)[:, -1]
