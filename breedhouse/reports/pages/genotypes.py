"""Quality control of the genotypes."""

from collections.abc import Iterator

import numpy as np

from breedhouse.genotypes.matrix import stored_ploidy
from breedhouse.reports.charts import histogram
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles

MATCHES = ["conflict", "confirmed", "name_only"]


def build(tables: Tables) -> Iterator[Block]:
    panels = tables.distinct("panel_clones", "panel")["panel"]
    if panels.empty:
        return
    yield Text("Quality control leaves out poor markers and samples. The original calls stay in the warehouse.")
    yield Choice("panel", {panel: list(_panel(tables, panel)) for panel in panels})
    imputation = tables.read("imputation")
    if imputation["n_imputed"].any():
        yield Heading("Imputation")
        caption = (
            "As a test, some known genotypes were hidden and then imputed. More should be correct than with the "
            "marker's mean."
        )
        names = {
            "n_masked": "hidden_for_the_test",
            "concordance": "share_correct",
            "concordance_of_mean": "share_correct_with_the_mean",
        }
        yield Listing("imputation", imputation.rename(columns=names), caption=caption, title="How well gaps are filled")
    matches = tables.read("clone_matches")
    if len(matches):
        yield Heading("Names that institutes share")
        caption = (
            "One name is assumed to be one clone. In a conflict, the DNA differs: check those clones. `name_only` "
            "means that the DNA could not be compared."
        )
        matches = matches.sort_values("status", key=lambda status: status.map(MATCHES.index), kind="stable")
        yield Listing("clone_matches", matches, caption=caption, title="The DNA under each shared name")


def _panel(tables: Tables, panel: str) -> Iterator[Block]:
    clones = tables.read("panel_clones", "clone", "call_rate", "left_out", "ploidy", panel=panel)
    markers = tables.read("markers", "maf", "call_rate", panel=panel)
    imputed = tables.read("imputed_calls", "is_common", panel=panel)
    yield Tiles(
        {
            "clones": len(clones),
            "clones kept": int(clones["left_out"].isna().sum()),
            "ploidy": stored_ploidy(clones),
            "markers": len(markers),
            "markers kept": len(imputed),
            "common enough for models": int(imputed["is_common"].sum()),
        }
    )
    shares = np.linspace(0, 1, 26)
    yield histogram("Allele frequencies as observed", markers["maf"], shares / 2, "minor allele frequency", "markers")
    yield histogram("Call rates of the markers", markers["call_rate"], shares, "call rate", "markers")
    caption = "A clone's call rate counts only the markers of the files that have this clone."
    yield histogram("Call rates of the clones", clones["call_rate"], shares, "call rate", "clones", caption)
    steps = tables.read("qc_steps", "unit", "reason", "n_left_out", panel=panel)
    yield Listing(
        "qc_steps",
        steps.rename(columns={"unit": "what", "n_left_out": "number_left_out"}),
        title="What quality control left out",
    )
    yield Listing("clones_left_out", clones.dropna(subset="left_out").drop(columns="ploidy"), title="Clones left out")


TABLES = ("panel_clones", "markers", "imputed_calls", "imputation", "qc_steps", "clone_matches")
PAGE = Page("genotypes", "Genotype quality", 70, TABLES, build, section="data")
