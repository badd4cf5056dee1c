"""A chart of the report: a Vega-Lite spec and its rows, which the browser draws when they are shown."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from breedhouse.reports.page import Block

FIELD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Chart(Block):
    """Charts that follow each other share a row where they fit. `charts.py` makes the common kinds.

    Hovering over a mark shows its row, less the columns that begin with `_`. A row with a `clone`, or with a `trial`
    and its `institute`, links to that page.

    Vega reads dots, brackets and quotes in a field's name as syntax. So users' names belong in the rows, in titles and
    in a scale's `domain`, and never in a column's name or an expression.
    """

    title: str
    """The values of the menus around the chart, such as its trait, are added to it."""
    spec: Mapping[str, Any]
    """One view or layers, without a width. With `{"usermeta": {"aspect": 1}}` the height follows the width."""
    data: pd.DataFrame | Mapping[str, pd.DataFrame]
    """The rows, or several sets of them for layers that say `"data": {"name": …}`."""
    caption: str = ""
    wide: bool = False
    """Takes a row for itself."""

    def __post_init__(self) -> None:
        frames = [self.data] if isinstance(self.data, pd.DataFrame) else self.data.values()
        for name in (name for rows in frames for name in rows.columns):
            if not FIELD.fullmatch(str(name)):
                raise ValueError(f"A chart's column must be a plain word, not {name!r}. Put names in the rows.")
