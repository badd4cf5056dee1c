"""Names that do not match, parents that do not fit, and trials on another scale."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.reports import charts
from breedhouse.reports.page import Block, Heading, Listing, Page, Tables, Text, Tiles


def build(tables: Tables) -> Iterator[Block]:
    clones = tables.read("clones", "clone")
    if clones.empty:
        return
    unmatched = tables.read("unmatched_names")
    suggested = unmatched.dropna(subset="suggestion")
    yield Tiles(
        {
            "clones with DNA and plots": len(clones) - len(unmatched),
            "with plots but no DNA": int((unmatched["lacks"] == "dna").sum()),
            "with DNA but no plots": int((unmatched["lacks"] == "plots").sum()),
            "suggested aliases": len(suggested),
        }
    )
    if len(suggested):
        yield Heading("Suggested aliases")
        yield Text(
            "These names are not joined yet. To join them, download the table, delete the wrong rows, and put the "
            "file in `germplasm/`."
        )
        names = {"clone": "alias", "suggestion": "clone"}
        rows = suggested[["clone", "suggestion", "institute", "reason"]].rename(columns=names)
        yield Listing("aliases", rows, title="Names that may be one clone")
    yield from _parents(tables.read("pedigree_checks"))
    if len(odd := tables.read("odd_units")):
        yield Heading("Trials that may use another unit")
        yield Text("These values are still used. Set a `range` for the trait to keep them out.", caution=True)
        yield Listing("odd_units", odd, title="Trials on another scale, by trait")
    if len(unmatched):
        yield Heading("Plots without DNA, and DNA without plots")
        rows = unmatched.sort_values("n_plots", ascending=False, kind="stable")
        rows = rows.drop(columns=["suggestion", "reason"]).replace({"lacks": {"dna": "no DNA", "plots": "no plots"}})
        yield Listing("unmatched_names", rows.rename(columns={"lacks": "clones_with"}), ["clones_with"], title="Clones")


def _parents(checks: pd.DataFrame) -> Iterator[Block]:
    if checks.empty:
        return
    yield Heading("Recorded parents")
    counts = checks["status"].value_counts()
    yield Tiles({status: int(counts.get(status, 0)) for status in ("confirmed", "rejected", "untested")})
    if "untested" in counts:
        yield Text(
            "A parent can be tested only if it and its progeny are both genotyped and diploid. It also stays untested "
            "if the calls cannot tell, as when sequencing has missed many heterozygotes."
        )
    if len(tested := checks[checks["status"] != "untested"]):
        yield _histogram(tested)
        shown = tested.sort_values("status", ascending=False, kind="stable")
        yield Listing(
            "pedigree_checks", shown.drop(columns="likelier_opposing"), choose=["status"], title="Recorded parents"
        )


def _histogram(tested: pd.DataFrame) -> Block:
    ratio = (tested["opposing"] / tested["opposing_unrelated"]).replace(np.inf, np.nan)
    return charts.histogram(
        "Recorded parents against the DNA",
        {status: ratio[tested["status"] == status] for status in ("confirmed", "rejected")},
        np.linspace(0, max(1.5, ratio.max()), 46),
        "opposing homozygotes (unrelated = 1)",
        "recorded parents",
        "A true parent is near 0, because it shares an allele with its progeny at every marker. The vertical axis has "
        "a square-root scale, so that small counts are visible.",
        type="sqrt",
    )


PAGE = Page(
    "identity",
    "Names and pedigrees",
    72,
    ("clones", "unmatched_names", "pedigree_checks", "odd_units"),
    build,
    section="data",
)
