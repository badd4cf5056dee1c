"""The ranking."""

from collections.abc import Iterator

from breedhouse.prediction.protocol import MODEL
from breedhouse.reports.html import MAX_ROWS
from breedhouse.reports.page import Block, Listing, Page, Tables, Text


def build(tables: Tables) -> Iterator[Block]:
    shown = ["rank", "clone", "institute", "gebv", "predicted", "reliability", "class", "is_phenotyped"]
    gebv = tables.read("gebv", *MODEL, *shown).sort_values([*MODEL, "rank"]).astype({"rank": "Int64"})
    if gebv.empty:
        return
    yield Text(
        "Rank 1 is the best `gebv` in the trait's direction. `predicted` puts it on the scale of the clone's own "
        "institute's trials. `reliability` runs from 0 (the data say nothing of this clone) to 1."
    )
    per_model = MAX_ROWS // gebv.groupby(MODEL).ngroups
    best = gebv.groupby(MODEL).head(per_model).rename(columns={"is_phenotyped": "has_plots"})
    caption = (
        f"The best {per_model:,} of each model. The table `gebv` has every clone." if len(best) < len(gebv) else ""
    )
    yield Listing("best_clones", best, choose=MODEL, caption=caption)


PAGE = Page("best", "Best clones", 10, ("gebv",), build)
