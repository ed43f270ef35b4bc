"""Taking the seven matrices out of a file's tensors, in the note's shapes."""

import numpy as np

from maxk_core import limits
from maxk_core.checkpoints.files import names
from maxk_core.checkpoints.files.architecture import spare_matrices
from maxk_core.checkpoints.files.contents import quote, quote_some
from maxk_core.checkpoints.files.names import HOW_TO_ASSIGN, UnclearNames
from maxk_core.checkpoints.files.selection import Found, same
from maxk_core.errors import MaxKError
from maxk_core.model.weights import MATRICES, shapes

_FEWEST_TENSORS = 4  # if one holds Q, K and V, and U is tied to E


def take(found: Found) -> dict[str, np.ndarray]:
    """The seven matrices by letter. P has all its rows, which may be more than k."""
    weights = {letter: _matrix(letter, found) for letter in found.sources}
    _check_one_each(found)
    _check_none_missing(found)
    d_head = len(weights["O"])
    # One tensor may hold Q, K and V side by side, with shape (d, 3 × d_head).
    is_packed = len({found.sources[letter].name for letter in "QKV"}) == 1
    for third, letter in enumerate("QKV"):
        if is_packed and weights[letter].shape[1] == 3 * d_head:
            weights[letter] = np.split(weights[letter], 3, axis=1)[third]
    _check_shapes(weights, found)
    return weights


def numbers(name: str, found: Found) -> np.ndarray:
    """The values of a matrix or a bias, if they are of a type that can be read."""
    tensor = found.tensors[name]
    values = tensor.values
    # Whole numbers are fine in a model written by hand. Narrow ones are codes that need a scale.
    by_hand = found.has_note_names and tensor.dtype in ("int32", "int64")
    if values is None or not (values.dtype.kind == "f" or by_hand):
        raise MaxKError(
            f"{quote(name)} holds {tensor.dtype} values. Quantised, integer, complex, sparse and "
            "meta tensors cannot be read: save the weights as dense float32."
        )
    return values


def _matrix(letter: str, found: Found) -> np.ndarray:
    source = found.sources[letter]
    name = quote(source.name)
    values = numbers(source.name, found)
    if values.ndim == 3 and len(values) == 1:  # the one head's axis, or a batch axis
        values = values[0]
    if values.ndim != 2:
        raise MaxKError(
            f"{name} has {values.ndim} axes, so it is not a matrix. Check what was saved "
            "under that name."
        )
    return values.T if source.transposed else values


def _check_one_each(found: Found) -> None:
    """Equal tensors are one weight that is known by two names."""
    for letter, sources in found.candidates.items():
        tensors = [found.tensors[source.name] for source in sources]
        if not all(same(tensors[0], other) for other in tensors[1:]):
            cause = "more than one head or layer" if letter in "QKVO" else "more than one model"
            raise UnclearNames(
                f"Each of {quote_some([source.name for source in sources])} could be {letter}, so "
                f"it may hold {cause}. If it does not, assign the tensors {HOW_TO_ASSIGN}."
            )


def _check_none_missing(found: Found) -> None:
    missing = [letter for letter in MATRICES if letter not in found.sources]
    if not missing:
        return
    spare = spare_matrices(found)
    held = len({source.name for source in found.sources.values()}) + len(spare)
    if spare and held < _FEWEST_TENSORS:
        raise MaxKError(
            f"It is not such a model, which needs matrices for {', '.join(MATRICES)}. It holds "
            f"only {names.listing(found.tensors)}."
        )
    if spare:
        raise UnclearNames(
            f"It holds {names.listing(spare)}, but no weights under known names for "
            f"{', '.join(missing)}. Assign the tensors {HOW_TO_ASSIGN}."
        )
    wanted = [names.LENS[letter] if found.has_lens_names else letter for letter in missing]
    problem = f"Matrices are missing: {', '.join(wanted)}. Save the whole model's state_dict."
    if missing == ["U"]:
        tied = quote(f"{found.sources['E'].name}.T")
        raise UnclearNames(f'{problem} If U is tied to E, say so: names={{"U": {tied}}}.')
    raise MaxKError(problem)


def _check_shapes(weights: dict[str, np.ndarray], found: Found) -> None:
    n, d = weights["E"].shape
    d_head = len(weights["O"])
    if max(n, d, d_head, weights["Q"].shape[1]) > max(
        limits.MAX_N, limits.MAX_D
    ):  # before anything is copied as float64
        raise MaxKError(
            f"It has n={n:,}, d={d:,} and d_head={d_head:,}, past the limits of "
            f"n ≤ {limits.MAX_N:,} and d ≤ {limits.MAX_D:,}. Use a smaller model."
        )
    # Whichever of Q, K, V and O is misread, the others still show the head's width.
    widths = [weights[letter].shape[1] for letter in "QKV"] + [d_head]
    d_head = max(widths, key=widths.count)
    for letter, expected in shapes(n, len(weights["P"]), d, d_head).items():
        shape = weights[letter].shape
        if shape != expected:
            raise UnclearNames(
                f"Mismatched shapes: {letter}, read from {quote(str(found.sources[letter]))}, has "
                f"shape {shape} but must have {expected}, since E has shape {n, d}. If a matrix is "
                f"transposed or misnamed, assign the tensors {HOW_TO_ASSIGN}."
            )
