"""The association scans."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import genome_order
from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, pictured_traits

INFLATED = 1.15
STRONGEST = 20
MAX_LABELS = 30


def build(tables: Tables) -> Iterator[Block]:
    scans = tables.read("association_scans")
    if scans.empty:
        return
    yield Text(
        "Each marker is tested as a fixed effect in a mixed model, which allows for structure and kinship. "
        "A peak above the dashed line, Bonferroni's threshold, marks a region and not a gene."
    )
    if len(inflated := scans[scans["inflation"] > INFLATED]):
        names = ", ".join(inflated["trait"] + " in " + inflated["training"])
        yield Text(f"The p-values are inflated for {names}: distrust peaks that only just pass.", caution=True)
    options, strongest = {}, []
    pictured = pictured_traits(scans, "n_clones")
    for trait, own in scans.groupby("trait"):
        tests = tables.read("associations", trait=trait)
        strongest.append(tests.sort_values(["training", "p_value"]).groupby("training").head(STRONGEST))
        if trait in pictured:
            draw = partial(_scans, scans=own, tests=tests)
            grid = {"nrows": len(own), "ncols": 2, "width_ratios": [4, 1], "sharey": "row", "squeeze": False}
            options[trait] = [picture(draw, "Manhattan and Q-Q plots.", size=(10.8, 2.3 * len(own)), **grid)]
    yield Choice("trait", options)
    yield Listing("association_scans", scans.drop(columns=["var_environment", "var_residual"]))
    yield Heading("The strongest markers")
    rows = pd.concat(strongest).astype({"pos": "Int64"})
    yield Listing("associations", rows, choose=["trait", "training"], caption="The table `associations` has them all.")


def _scans(grid: Any, scans: pd.DataFrame, tests: pd.DataFrame) -> None:
    for (wide, square), scan in zip(grid, scans.itertuples(), strict=True):
        own = tests[tests["training"] == scan.training]
        _manhattan(wide, own.iloc[genome_order(own)])
        wide.axhline(-np.log10(scan.threshold), color=colour(3), lw=1, ls="--")
        wide.set(title=f"trained on {scan.training}", ylabel="−log₁₀ p")
        wide.set_ylim(0, 1.15 * -np.log10(min(scan.threshold, own["p_value"].min())))
        expected = -np.log10((np.arange(len(own)) + 0.5) / len(own))
        square.axline((0, 0), slope=1, color=GREY, lw=1)
        square.plot(expected, -np.log10(np.sort(own["p_value"])), ".", ms=3, color=colour(0))
        square.set(title=f"λ = {scan.inflation:.2f}", xlabel="expected")


def _manhattan(axes: Any, tests: pd.DataFrame) -> None:
    """Markers without a position stand at the end, in the order of their names."""
    is_placed = tests["chrom"].notna() & tests["pos"].notna()
    gaps = tests["pos"].astype(float).diff()[is_placed]
    gaps = gaps[gaps >= 0]
    x = gaps.reindex(tests.index).fillna(gaps.mean() if gaps.any() else 1).cumsum()
    chromosome, names = tests["chrom"].where(is_placed, "unplaced").factorize()
    y = -np.log10(tests["p_value"])
    for parity, shade in enumerate((colour(0), GREY)):
        axes.plot(x[chromosome % 2 == parity], y[chromosome % 2 == parity], ".", ms=2.5, color=shade)
    axes.plot(x[tests["is_significant"]], y[tests["is_significant"]], ".", ms=6, color=colour(1))
    ends = x.groupby(chromosome).agg(["min", "max"])
    labelled = ends[ends["max"] - ends["min"] >= x.max() / MAX_LABELS / 2]
    axes.set_xticks(labelled.mean(axis=1), names[labelled.index])
    axes.set(xlabel="chromosome", xmargin=0.01)
    if tests["is_significant"].any():
        peak, side = y.idxmax(), -1 if x[y.idxmax()] > 0.8 * x.max() else 1
        style = {"textcoords": "offset points", "fontsize": 8, "ha": "left" if side > 0 else "right"}
        axes.annotate(tests["marker"][peak], (x[peak], y[peak]), (5 * side, 1), **style)


PAGE = Page("associations", "Associations", 26, ("association_scans", "associations"), build)
