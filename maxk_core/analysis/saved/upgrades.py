"""From the cells of an older format to those of today's. No other module knows those formats.

Rows of several formats can share a file, so each row is judged by what it has.

- A sweep of format 2 lacks `revision`, `inputs` and the truth's own errors. Its `weights` may end
  in a hyphen and a mark, which is a plugin's hash or "built_in".
- A sweep of format 1 also lacks `error_per_v` and `warnings`. Its `refined` is the first revision.
- Scores of format 1 lack `revision`, `parent` and `inputs`. A user's model is named after its
  file, which is the nearest thing to a parent. Each method has a baseline that got the same time.
"""

import pandas as pd

UNKNOWN = "unknown"  # the revision of a method whose rows do not say
_NOTES_METHODS = r"(?:paper|as-published)(?: \(.*\))?"  # with any changes to the argument
_LATER_VALUES = {"revision": r"v\d+|code-\w{8}|unknown", "inputs": "distinct|repeats"}
_MARKED_HASH = r"^(\w+)-(built_in|[0-9a-f]{8})$"


def sweep(cells: pd.DataFrame) -> pd.DataFrame:
    if "truth_error_per_v" not in cells:
        cells = _without_namesakes(cells)
    weights = _column(cells, "weights")
    model_hash, mark = (part for _, part in weights.str.extract(_MARKED_HASH).fillna("").items())
    is_format_1 = _column(cells, "error_per_v") == ""
    is_old = _column(cells, "truth_error_per_v") == ""
    revision = _revision_in_0_3(cells["method"])
    revision = revision.mask(is_format_1 & (cells["method"] == "refined"), "v1")
    revision = revision.mask(~mark.isin(["", "built_in"]), "code-" + mark)
    has_repeats = weights.str.startswith("r")
    has_repeats |= _column(cells, "model").str.endswith("; with repeats")  # if the hash has gone
    inputs = has_repeats.map({True: "repeats", False: "distinct"})

    cells = _filled(cells, "revision", revision.where(is_old, UNKNOWN), after="method")
    cells = _filled(cells, "inputs", inputs, after="revision")
    cells = _filled(cells, "error_per_v", "", after="high")
    cells = _filled(cells, "truth_error", "", after="error_per_v")
    cells = _filled(cells, "truth_error_per_v", "", after="truth_error")
    cells = _filled(cells, "warnings", "", after="truth_error_per_v")
    if "weights" in cells:
        cells["weights"] = weights.mask(mark != "", model_hash)
    return cells


def scores(cells: pd.DataFrame) -> pd.DataFrame:
    is_old = cells["package"] == "maxk 0.3.0"
    if is_old.all():
        cells = _without_namesakes(cells)
    revision = _revision_in_0_3(cells["method"].str.removeprefix("sampling: time of "))
    files = cells["model"].str.replace(r"(, | \(model ).*", "", regex=True)
    cells = _filled(
        cells, "parent", files.where(is_old & (cells["suite"] == "own"), ""), after="model"
    )
    return _filled(cells, "revision", revision.where(is_old, UNKNOWN), after="method")


def _without_namesakes(cells: pd.DataFrame) -> pd.DataFrame:
    """A user's own column is renamed if a later format has taken its name."""
    for name, ours in _LATER_VALUES.items():
        if not _column(cells, name).str.fullmatch(f"(?:{ours})?", case=False).all():
            cells = cells.rename(columns={name: f"my {name}"})
    return cells


def _revision_in_0_3(methods: pd.Series) -> pd.Series:
    """By a method's name, its revision in version 0.3 of the package."""
    revision = pd.Series(UNKNOWN, methods.index, dtype=str)
    revision = revision.mask(methods.str.fullmatch(_NOTES_METHODS), "v1")
    return revision.mask(methods == "refined", "v2")


def _column(cells: pd.DataFrame, name: str) -> pd.Series:
    return cells[name] if name in cells else pd.Series("", cells.index, dtype=str)


def _filled(cells: pd.DataFrame, name: str, values: pd.Series | str, *, after: str) -> pd.DataFrame:
    """With these values wherever the column is empty or missing."""
    cells = cells.copy()
    if name not in cells:
        cells.insert(list(cells.columns).index(after) + 1, name, "")
    cells[name] = cells[name].mask(cells[name] == "", values).astype(str)
    return cells
