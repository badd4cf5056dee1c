"""What has landed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.reports.chart import Chart
from breedhouse.reports.charts import Layer, category, colours, layered, number
from breedhouse.reports.page import Block, Listing, Page, Tables

STATUSES = ["refused", "ignored", "loaded"]


def build(tables: Tables) -> Iterator[Block]:
    files = tables.read("files", "path", "kind", "status", "rows_read", "message")
    if files.empty:
        return
    ordered = files.sort_values("status", key=lambda statuses: statuses.map(STATUSES.index), kind="stable")
    yield Listing("files", ordered, title="Files (refused ones first)")
    aside = tables.read("set_aside", "institute", "reason").value_counts().reset_index()
    yield Listing(
        "set_aside", aside, caption="These values are not used. The table `set_aside` gives the file and line of each."
    )

    plots = tables.distinct("observations", "institute", "season", "trial", "plot_id")
    if len(plots):
        yield _stacked(
            "Plots by season", plots, "season", "institute", "plots", "Only plots with at least one value are counted."
        )
    clones = tables.read("clones", "institute", "is_genotyped", "is_phenotyped")
    if len(clones):
        with_dna = np.where(clones["is_phenotyped"], "DNA and plots", "DNA only")
        without_dna = np.where(clones["is_phenotyped"], "plots only", "neither")
        clones["has"] = np.where(clones["is_genotyped"], with_dna, without_dna)
        caption = "Clones with DNA and plots train the genomic model. Those with DNA only are predicted."
        yield _stacked("Clones with and without DNA and plots", clones, "institute", "has", "clones", caption)


def _stacked(title: str, rows: pd.DataFrame, bar: str, part: str, unit: str, caption: str) -> Chart:
    counts = rows.groupby([bar, part]).size().rename(unit).reset_index()
    encoding = {
        "x": category(bar, counts[bar], labelAngle=0, labelOverlap=True, labelSeparation=6),
        "y": number(unit, unit),
        "color": colours(part, sorted(counts[part])),
    }
    return layered(title, [Layer(counts, {"type": "bar", "stroke": "white"}, encoding)], caption)


PAGE = Page("files", "Files", 69, ("files", "set_aside", "clones", "observations"), build, section="data")
