"""Reading results that were made already, from a CSV file or a DataFrame."""

import os
from collections.abc import Callable

import pandas as pd

from maxk_core.analysis.sweeps.sweep_rows import text_of
from maxk_core.atomic import as_path
from maxk_core.errors import MaxKError


def read_saved(
    data: str | os.PathLike[str] | pd.DataFrame, parse: Callable[[str], pd.DataFrame]
) -> pd.DataFrame:
    """Both are parsed as CSV text, and so are checked alike. `parse` refuses with a clause."""
    try:
        if isinstance(data, pd.DataFrame):
            return parse(data.to_csv(index=False))
        return parse(text_of(as_path(data)))
    except (MaxKError, OSError) as error:
        source = "these rows" if isinstance(data, pd.DataFrame) else data
        reason = getattr(error, "strerror", error)
        raise MaxKError(f"Cannot plot {source}: {reason}.") from error
