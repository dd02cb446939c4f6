"""The verdict and fault channels that the flags and words in a recording's column give."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firedamp.domain.channels import Role, role_of
from firedamp.domain.verdicts import own_reports

_MOST_WORDS = 100


def reports_in(cells: pl.Series, channel: str) -> dict[str, NDArray[np.float64]]:
    """The channels that a column's words give.

    A column of readings gives none, since a word there is a cell that cannot be read.
    """
    first = cells.drop_nulls().head(1).to_list()
    is_report = role_of(channel) in {Role.VERDICT, Role.FAULT}
    if not first or not (is_report or first[0][:1].isalpha()):
        return {}
    numbers = cells.cast(pl.Float64, strict=False)
    if not is_report and cells.str.contains(r"^\W*\d").any():
        return {}
    found: dict[str, NDArray[np.float64]] = {}
    for word in cells.drop_nulls().unique(maintain_order=True).head(_MOST_WORDS):
        for name, value in own_reports(channel, word, beside_gas=True).items():
            start = numbers.to_numpy(writable=True) if name == channel else np.nan
            values = found.setdefault(name, np.full(len(cells), start))
            values[(cells == word).fill_null(False).to_numpy()] = value
    return found
