"""A table with its warnings, which may still be growing."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Result:
    table: pd.DataFrame
    warnings: Sequence[str] = ()  # shown wherever the table is
    done: float = 1.0  # the fraction of the work that it holds


Growing = Generator[Result, None, None]  # the result so far, again and again until it is whole
