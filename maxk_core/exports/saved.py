"""What the charts of saved sweeps and of saved scores share."""

import os
from collections.abc import Callable

import pandas as pd

from maxk_core.analysis.saved.formats import Format
from maxk_core.analysis.saved.reading import read_saved
from maxk_core.atomic import as_path
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import METHODS


def plottable(
    data: str | os.PathLike[str] | pd.DataFrame,
    form: Format,
    check: Callable[[pd.DataFrame], None],
) -> pd.DataFrame:
    """The rows in a CSV file or a DataFrame, each once. `check` refuses with a clause."""
    try:
        table = read_saved(data if isinstance(data, pd.DataFrame) else as_path(data), form).table
        is_named_once = ~table.columns.duplicated() & (table.columns.str.strip() != "")
        table = table.loc[:, is_named_once].drop_duplicates()
        if table.empty:
            raise MaxKError("it has no rows")
        check(table)
    except (MaxKError, OSError) as error:
        source = "these rows" if isinstance(data, pd.DataFrame) else data
        reason = getattr(error, "strerror", error)
        raise MaxKError(f"Cannot use {source}: {reason}.") from error
    return table.reset_index(drop=True)


def revisions_apart(table: pd.DataFrame) -> pd.DataFrame:
    """Where a method has several revisions, each but today's is named, so that none are pooled."""
    has_several = table.groupby("method")["revision"].transform("nunique") > 1
    todays = {name: method.revision for name, method in METHODS.items()}
    is_other = table["revision"] != table["method"].map(todays)
    labels = table["method"] + " (" + table["revision"] + ")"
    return table.assign(method=table["method"].mask(has_several & is_other, labels))
