"""What a page of the report is made of. All text in a block is plain text, and is escaped when it is rendered."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from breedhouse.discovery import declared_in


class Tables(Protocol):
    """The warehouse by table name. A keyword is a filter: a value, a list of values, or None for NULL."""

    def read(self, table: str, /, *columns: str, **where: Any) -> pd.DataFrame: ...

    def distinct(self, table: str, /, *columns: str, **where: Any) -> pd.DataFrame: ...

    def matrix(self, table: str, column: str, /, **where: Any) -> np.ndarray: ...


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    """Words between backticks are set as code."""
    caution: bool = False


@dataclass(frozen=True)
class Tiles:
    values: Mapping[str, str | int]


@dataclass(frozen=True)
class Picture:
    """Made by `figures.picture`. Pictures that follow each other share a row where they fit."""

    png: bytes
    caption: str
    width: int


@dataclass(frozen=True)
class Listing:
    """A table that can be sorted, searched and downloaded as CSV or Excel."""

    name: str
    """The downloads' file name."""
    rows: pd.DataFrame
    choose: Sequence[str] = ()
    """Columns that get a menu, of which one value is shown at a time, the first row's to begin with."""
    caption: str = ""


@dataclass(frozen=True)
class Choice:
    """A menu that shows one group of blocks at a time."""

    label: str
    options: Mapping[str, Sequence["Block"]]


Block = Heading | Text | Tiles | Picture | Listing | Choice


@dataclass(frozen=True)
class Page:
    name: str
    title: str
    position: int
    tables: tuple[str, ...]
    """Every table and view that `build` reads."""
    build: Callable[[Tables], Iterable[Block]]
    """Yields nothing if the site has nothing for this page."""


def all_pages() -> list[Page]:
    return sorted(declared_in("breedhouse.reports.pages", Page), key=lambda page: (page.position, page.name))


def plain_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """With `clones` for `n_clones`, and so on: narrower headers for a `Listing`."""
    return rows.rename(columns=lambda name: name.removeprefix("n_"))


def pictured_traits(rows: pd.DataFrame, size: str = "n_observations", *, most: int = 12) -> pd.Index:
    """The traits that get figures: those with the largest `size`, by name."""
    return rows.groupby("trait")[size].max().nlargest(most).index.sort_values()
