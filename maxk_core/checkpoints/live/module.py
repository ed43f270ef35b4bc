"""Taking the tensors and the logits of a live nn.Module."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from maxk_core.arrays import Ints
from maxk_core.checkpoints.files.contents import Contents, flatten, from_memory, quote
from maxk_core.checkpoints.live.fitting import Observed
from maxk_core.errors import MaxKError

BATCH = 127  # which no weight is likely to have as its number of rows
_HALVES = (torch.bfloat16, torch.float16)  # the coarser first
# What pruning, weight norm and spectral norm keep in the place of the weight that they compute.
_PARTS_OF_A_WEIGHT = ("orig", "mask", "g", "v", "u")
_PLAIN = (bool, int, float, str)


class RunError(MaxKError):
    """The module's forward pass raised an exception."""


@contextmanager
def left_as_found(module: torch.nn.Module, *, widened: bool) -> Iterator[None]:
    """Evaluate on copies of its tensors. Afterwards, undo whatever a forward pass set or kept.

    If `widened`, the copies have at least single precision, whose rounding hides far less.
    """
    attributes = [vars(part) for part in module.modules()]
    held = [value for own in attributes for value in own.values()]
    tensors = {*module.parameters(), *module.buffers(), *filter(torch.is_tensor, held)}
    data = [(tensor, tensor.data) for tensor in tensors]
    dicts = [(one, dict(one)) for one in (*attributes, *held) if type(one) in (dict, OrderedDict)]
    lists = [(one, list(one)) for one in held if type(one) is list]
    modes = [(part, part.training) for part in module.modules()]  # a script's is no attribute
    try:
        for tensor, original in data:
            is_widened = widened and original.dtype in _HALVES
            tensor.data = original.float() if is_widened else original.clone()
        module.eval()
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            yield
    finally:
        for tensor, original in data:
            tensor.data = original
        for mapping, entries in dicts:
            mapping.clear()
            mapping.update(entries)
        for sequence, items in lists:
            sequence[:] = items
        for part, was_training in modes:
            part.training = was_training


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
        held = {name: value for name, value in vars(part).items() if not _is_activation(value)}
        held |= dict(part.named_buffers(recurse=False))
        held |= {name: getattr(part, name) for name in getattr(part, "parametrizations", ())}
        for name, value in held.items():
            if isinstance(value, torch.Tensor):
                state[prefix + name] = value
                for suffix in _PARTS_OF_A_WEIGHT:
                    state.pop(f"{prefix}{name}_{suffix}", None)
            elif isinstance(value, _PLAIN) or (not path and name in ("cfg", "config")):
                state[prefix + name] = value
    return flatten("a live module", state, from_memory)


def _is_activation(value: object) -> bool:
    """A forward pass may keep its queries, say, which are a batch of matrices or of rows."""
    if not isinstance(value, torch.Tensor) or value.ndim < 2:
        return False
    return len(value) > 1 if value.ndim > 2 else len(value) == BATCH


def norms_in(module: torch.nn.Module) -> list[str]:
    """The names of its normalising layers, which need have no weights."""
    return [quote(path) for path, part in module.named_modules() if "Norm" in type(part).__name__]


def logits_of(module: torch.nn.Module, tokens: Ints, n: int) -> Observed:
    """Its logits at the last position of (S, k) tokens."""
    held = [tensor for tensor in module.state_dict().values() if isinstance(tensor, torch.Tensor)]
    batches = torch.as_tensor(tokens, device=held[0].device).split(BATCH)
    logits = torch.cat([_last_logits(module, batch, n) for batch in batches])
    values = logits.double().cpu().numpy()
    if not np.isfinite(values).all():
        raise MaxKError("Some of its logits are NaN or infinite. Give a module whose are finite.")
    # Under autocast, or after `.float()`, only the values show that they were rounded to a half.
    types = [half for half in _HALVES if (logits.to(half) == logits).all()]
    types += [one.dtype for one in (logits, *module.parameters()) if one.is_floating_point()]
    return Observed(tokens, values, eps=max(torch.finfo(dtype).eps for dtype in types))


def _last_logits(module: torch.nn.Module, batch: torch.Tensor, n: int) -> torch.Tensor:
    B, k = batch.shape
    try:
        output = module(batch)
    except Exception as error:
        raise RunError(
            f"It failed on a batch of tokens of shape {B, k}: {type(error).__name__}: {error}. "
            "Give a module whose forward pass takes only that. For shorter inputs, name the rows "
            "of P to use, as in names={'P': 'pos.weight[:4]'}."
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
