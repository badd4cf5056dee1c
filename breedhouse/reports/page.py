"""What a page of the report is made of. All text in a block is plain text, and is never read as HTML."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from breedhouse.discovery import declared_in
from breedhouse.selection.starting_index import PROPOSED

SECTIONS = {
    "season": "",
    "clones": "How good is each clone?",
    "trust": "How far can I trust that?",
    "trials": "Which trials were sound?",
    "advance": "Which clones advance?",
    "cross": "What do I cross?",
    "plant": "What do I plant where?",
    "analyses": "Further analyses",
    "data": "The data",
}
"""The menu's headings."""
SIGN_COLUMNS = ["same_as", "caution"]
"""They become the signs = and ! beside a clone's name."""
DIGITS = 7
FOR_EVERY_PAGE = ("traits",)
"""Tables that a page may read without naming them."""


class Tables(Protocol):
    """The warehouse by table name. A keyword is a filter: a value, a list of values, or None for NULL."""

    def read(self, table: str, /, *columns: str, **where: Any) -> pd.DataFrame: ...

    def distinct(self, table: str, /, *columns: str, **where: Any) -> pd.DataFrame: ...

    def matrix(self, table: str, column: str, /, **where: Any) -> np.ndarray: ...


class Block:
    """A frozen dataclass, which the script that calls `block("ClassName", …)` under `static/` draws."""

    def payload(self) -> Mapping[str, Any]:
        """What that script is given. It may hold numbers, text, bytes, arrays, frames and other blocks."""
        return vars(self)


@dataclass(frozen=True)
class Heading(Block):
    text: str


@dataclass(frozen=True)
class Text(Block):
    text: str
    """Words between backticks are set as code."""
    caution: bool = False


@dataclass(frozen=True)
class Tiles(Block):
    values: Mapping[str, str | int]


@dataclass(frozen=True)
class Links(Block):
    targets: Mapping[str, str]
    """Each link's text and its `address`."""


@dataclass(frozen=True)
class Download(Block):
    """A button that saves a file."""

    label: str
    filename: str
    content: bytes


@dataclass(frozen=True)
class Offer(Block):
    """A place for an edit, which `static/editing/start.js` fills when `breedhouse up` serves the report."""

    place: str
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Rows(Block):
    """One list of a `Listing`. As a block of its own, a long one is unpacked only when it is chosen."""

    rows: pd.DataFrame


@dataclass(frozen=True)
class Listing(Block):
    """A table that can be sorted, filtered and downloaded as CSV or Excel."""

    name: str
    """The downloads' file name."""
    rows: pd.DataFrame
    choose: Sequence[str] = ()
    """Columns that get a menu, of which one value is shown at a time, the first row's to begin with."""
    caption: str = ""
    title: str = ""
    """By default, from `name`. What is chosen in its menus, and in those around it, is added."""

    def payload(self) -> Mapping[str, Any]:
        menus = list(self.choose)
        shown, keys = self.rows.drop(columns=menus), [self.rows[menu] for menu in menus]
        groups = shown.groupby(keys, sort=False, dropna=False, observed=True) if menus else [((), shown)]
        lists = [{"chosen": chosen, "content": Rows(rows)} for chosen, rows in groups]
        return {"name": self.name, "choose": menus, "caption": self.caption, "title": self.title, "lists": lists}


@dataclass(frozen=True)
class Choice(Block):
    """A menu that shows one group of blocks at a time."""

    label: str
    options: Mapping[str, Sequence[Block]]

    def payload(self) -> Mapping[str, Any]:
        """As pairs, since JavaScript puts an object's numeric keys first."""
        return {"label": self.label, "options": [(str(name), blocks) for name, blocks in self.options.items()]}


@dataclass(frozen=True)
class Data(Block):
    """Not drawn: any script of the report gets `value` from `data(name)`."""

    name: str
    value: Any
    digits: int | None = DIGITS
    """Significant digits of the numbers in frames and arrays; None keeps them exact."""


@dataclass(frozen=True)
class Page:
    name: str
    title: str
    position: int
    """Its place within its section."""
    tables: tuple[str, ...]
    """Every table and view that `build` reads."""
    build: Callable[[Tables], Iterable[Block]]
    """Yields nothing if the site has nothing for this page."""
    section: str | None = "analyses"
    """One of `SECTIONS`; None keeps it out of the menu."""


def all_pages() -> list[Page]:
    return sorted(declared_in("breedhouse.reports.pages", Page), key=lambda page: (page.position, page.name))


def address(page: str, /, **menus: str | Sequence[str]) -> str:
    """A link to a page, with what its menus are to show. `at` names a `Listing` to scroll to."""
    return f"#{page}?{urlencode(menus, doseq=True)}" if menus else f"#{page}"


def goals_first(terms: pd.DataFrame, traits: pd.DataFrame) -> list[str]:
    """From rows of `index_terms` and `traits`: those of the user's indices by weight, and then all by `position`."""
    by_position = traits.sort_values("position")["trait"]
    own = terms[terms["index_name"] != PROPOSED]
    weights = own["weight"].astype(float).abs().groupby(own["trait"]).max()
    return list(dict.fromkeys([*weights.sort_values(ascending=False, kind="stable").index, *by_position]))


def ordered_traits(tables: Tables, traits: Iterable[str] | None = None) -> list[str]:
    """Each of some traits once, or all of them, in the order of `goals_first`."""
    terms = tables.read("index_terms", "index_name", "trait", "weight")
    order = goals_first(terms, tables.read("traits", "trait", "position"))
    given = dict.fromkeys(order if traits is None else traits)
    return list(dict.fromkeys([*(trait for trait in order if trait in given), *given]))


def most_measured(tables: Tables) -> pd.Index:
    """The traits of `merit`, those with most plots first."""
    merit = tables.read("merit", "trait", "n_plots", is_recommended=True)
    return merit.groupby("trait")["n_plots"].sum().sort_values(ascending=False, kind="stable").index
