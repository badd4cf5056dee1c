"""The causes of the warnings, the costliest first, and on a page of their own all warnings and remarks."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports.attention import NAMES, NOTE_COLUMNS, Group, grouped_notes
from breedhouse.reports.causes import by_cause
from breedhouse.reports.page import Block, Links, Listing, Page, Tables, Text, address, ordered_traits
from breedhouse.reports.season import Card, Cards
from breedhouse.wording import counted

EVIDENCE = {
    "files": "All files",
    "traits": "All traits",
    "since_release": "What moved",
    "trials": "All trials, worst first",
    "identity": "Names and pedigrees",
}


def build(tables: Tables) -> Iterator[Block]:
    groups = groups_of(tables)
    if len(causes := by_cause(groups)):
        caption = "One line for each cause, the most important first."
        rows = causes[["cause", "warnings", "remedy", "example"]]
        yield Cards([Card("Causes", caption, address("notes"), rows.join(causes[["_link", "_tone"]]), is_wide=True)])
    elif groups:
        yield Text("Nothing. No file was refused, and no check gave a warning.")
        yield Links({"Skipped results, and remarks": address("notes")})


def build_notes(tables: Tables) -> Iterator[Block]:
    for concern, lines in groups_of(tables):
        rows = pd.DataFrame(lines).drop(columns="check")
        if not rows["where"].any():
            rows = rows.drop(columns="where")
        yield Listing(f"notes_{concern.name}", rows, caption=concern.cost, title=concern.title)
        if concern.page:
            yield Links({EVIDENCE[concern.page]: address(concern.page)})


def groups_of(tables: Tables) -> list[Group]:
    """The notes, with one more if some names look like aliases."""
    notes = tables.read("notes", *NOTE_COLUMNS).to_numpy().tolist()
    unmatched = tables.read("unmatched_names", "clone", "suggestion").dropna()
    if len(unmatched):
        message = f"Names that may be another spelling of a known clone: {counted(unmatched['clone'], 3)}."
        notes.append(["warning", "", NAMES.checks[0], "{}", "aliases", message])
    return grouped_notes(notes, ordered_traits(tables))


TABLES = ("notes", "unmatched_names", "index_terms")
PAGE = Page("attention", "Needs attention", 1, TABLES, build, section="season")
NOTES = Page("notes", "All warnings and remarks", 99, TABLES, build_notes, section="data")
