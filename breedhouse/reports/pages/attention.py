"""Every warning, grouped by what it costs."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports.attention import NAMES, NOTE_COLUMNS, Group, grouped_notes
from breedhouse.reports.page import Block, Links, Listing, Page, Tables, address, index_traits
from breedhouse.wording import counted

EVIDENCE = {
    "files": "All files",
    "since_release": "What moved",
    "trials": "All trials, worst first",
    "identity": "Names and pedigrees",
}


def build(tables: Tables) -> Iterator[Block]:
    for concern, lines in groups_of(tables):
        rows = pd.DataFrame(lines)
        if not rows["where"].any():
            rows = rows.drop(columns="where")
        yield Listing(f"notes_{concern.name}", rows, caption=concern.cost, title=concern.title)
        if concern.page:
            yield Links({EVIDENCE[concern.page]: address(concern.page)})


def groups_of(tables: Tables) -> list[Group]:
    """The notes, with one more if some names of DNA samples look like aliases."""
    notes = tables.read("notes", *NOTE_COLUMNS).to_numpy().tolist()
    unmatched = tables.read("unmatched_names", "clone", "suggestion").dropna()
    if len(unmatched):
        message = f"Samples without plots that may be a clone of the trials: {counted(unmatched['clone'], 3)}."
        notes.append(["warning", "", NAMES.checks[0], "{}", "aliases", message])
    return grouped_notes(notes, index_traits(tables.read("index_terms", "trait", "weight")))


PAGE = Page("attention", "Needs attention", 1, ("notes", "unmatched_names", "index_terms"), build, section="season")
