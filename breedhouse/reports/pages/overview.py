"""What has landed, and what needs attention."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.reports.figures import picture
from breedhouse.reports.page import Block, Heading, Listing, Page, Tables, Text, Tiles


def build(tables: Tables) -> Iterator[Block]:
    files = tables.read("files", "path", "kind", "status", "rows_read", "message")
    if files.empty:
        yield Text("No file has landed yet. Put files under `landing/<institute>/` and run `breedhouse refresh`.")
        return
    clones = tables.read("clones")
    plots = tables.distinct("observations", "institute", "season", "trial", "plot_id")
    yield Tiles(
        {
            "files loaded": int((files["status"] == "loaded").sum()),
            "trials": len(plots.drop_duplicates(["institute", "season", "trial"])),
            "plots": len(plots),
            "clones": len(clones),
            "genotyped": int(clones["is_genotyped"].sum()),
            "models": len(tables.read("models", "trait")),
        }
    )
    for message in files.loc[files["status"] == "refused", "message"].head(10):
        yield Text(f"Refused: {message}", caution=True)

    yield Heading("Data landed")
    if len(plots):
        by_season = pd.crosstab(plots["season"], plots["institute"])
        yield picture(lambda axes: _stacked(axes, by_season, "plots"), "Plots with at least one value, by season.")
    if len(clones):
        has = np.where(
            clones["is_genotyped"], np.where(clones["is_phenotyped"], "DNA and plots", "DNA only"), "plots only"
        )
        by_data = pd.crosstab(clones["institute"], has)
        caption = "Clones with DNA and plots train the models. Those with DNA only are predicted."
        yield picture(lambda axes: _stacked(axes, by_data, "clones"), caption)
    yield Listing("files", files.sort_values("status", ascending=False, kind="stable"))

    aside = tables.read("set_aside", "institute", "reason").value_counts().reset_index()
    if len(aside):
        yield Heading("Set aside")
        yield Listing("set_aside", aside, caption="The table `set_aside` has each with its file and line.")
    notes = tables.read("notes", "level", "step", "part", "subject", "message")
    if len(notes):
        yield Heading("Warnings and skipped results")
        notes["part"] = [" ".join(json.loads(part).values()) for part in notes["part"]]
        yield Listing("notes", notes.sort_values("level", ascending=False, kind="stable"))


def _stacked(axes: Any, counts: pd.DataFrame, unit: str) -> None:
    bottoms = counts.cumsum(axis=1) - counts
    for name in counts:
        axes.bar(counts.index, counts[name], 0.7, bottom=bottoms[name], label=name)
    axes.tick_params(axis="x", rotation=45 if len(counts) > 6 else 0)
    axes.set_ylabel(unit)
    axes.figure.legend(loc="outside upper right", ncols=4)


PAGE = Page(
    "overview",
    "Overview",
    0,
    ("files", "clones", "observations", "models", "set_aside", "notes"),
    build,
    section="season",
)
