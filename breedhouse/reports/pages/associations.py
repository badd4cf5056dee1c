"""The association scans."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import genome_order
from breedhouse.reports import charts
from breedhouse.reports.charts import BLUE, GREY, RED, colours, number
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text
from breedhouse.wording import first_few

INFLATED = 1.15
STRONGEST = 20
MAX_LABELS = 30
MAX_UNTHINNED = 3000
N_ALWAYS_DRAWN = 300
CELLS_ACROSS = 220
CELLS_UP = 40


def build(tables: Tables) -> Iterator[Block]:
    scans = tables.read("association_scans")
    if scans.empty:
        return
    yield Text(
        "Which markers are associated with a trait? Each marker is tested in a mixed model that corrects for structure "
        "and kinship. A dot above the dashed line (Bonferroni's threshold) is significant. It marks a region of the "
        "genome, and not a single gene."
    )
    if len(inflated := scans[scans["inflation"] > INFLATED]):
        names = first_few(inflated["trait"] + " in " + inflated["training"])
        yield Text(
            f"The p-values are inflated for {names}: do not trust peaks that are only just above the line.",
            caution=True,
        )
    options, strongest = {}, []
    for trait, own in scans.groupby("trait"):
        plots, quantiles = [], []
        for scan in own.itertuples():
            tests = tables.read("associations", trait=trait, training=scan.training).dropna(subset="p_value")
            order = np.argsort(tests["p_value"].to_numpy(), kind="stable")
            strongest.append(tests.iloc[order[:STRONGEST]])
            plots.append(manhattan(tests, scan.training, scan.threshold))
            quantiles.append(_quantiles(tests, order).assign(scan=f"{scan.training}, λ = {scan.inflation:.2f}"))
        options[trait] = [*plots, _qq_plot(pd.concat(quantiles))]
    yield Choice("trait", options)
    rows = scans[["trait", "training", "n_significant", "inflation", "threshold", "n_clones", "n_markers"]]
    rows = rows.rename(columns={"n_significant": "significant_markers", "threshold": "threshold_p"})
    yield Listing("association_scans", rows, title="The scans, by trait")
    yield Heading("The strongest markers")
    rows = pd.concat(strongest).astype({"pos": "Int64"})
    caption = "The table `associations` has them all."
    yield Listing("associations", rows, ["trait", "training"], caption, title=f"The {STRONGEST} strongest markers")


def _strength(p_values: Any) -> np.ndarray:
    """−log₁₀ p, also of a p too small for a float."""
    return -np.log10(np.maximum(np.asarray(p_values, float), 1e-300))


def manhattan(tests: pd.DataFrame, training: str, threshold: float) -> Block:
    """Markers without a position stand at the end, in the order of their names."""
    tests = tests[["marker", "chrom", "pos", "effect", "p_value", "is_significant"]].iloc[genome_order(tests)]
    is_placed = tests["chrom"].notna() & tests["pos"].notna()
    gaps = tests["pos"].astype(float).diff()[is_placed]
    gaps = gaps[gaps >= 0]
    along = gaps.reindex(tests.index).fillna(gaps.mean() if gaps.any() else 1).cumsum().to_numpy()
    along = np.round(10_000 * along / (along[-1] or 1))
    chromosome, names = tests["chrom"].where(is_placed, "unplaced").factorize()
    strength = _strength(tests["p_value"])
    line = float(_strength(threshold))
    top = 1.1 * max(line, strength.max())
    drawn = _visible(along / 10_000, strength / top)
    rows = tests.iloc[drawn].astype({"pos": "Int64"}).assign(_x=along[drawn], _y=strength[drawn].round(2))
    rows["_colour"] = np.where(rows.pop("is_significant"), RED, np.where(chromosome[drawn] % 2, GREY, BLUE))
    x = number("_x", "chromosome", domain=[-50, 10_050], nice=False)
    y = number("_y", "−log₁₀ p", domain=[0, top], nice=False)
    layers = [
        charts.points(rows, x, y, size=22, opacity=0.9).also(color=charts.literal("_colour")),
        charts.rule("y", line, color=RED, strokeDash=[5, 4]),
    ]
    if tests["is_significant"].any():
        peak = rows.nlargest(1, "_y")
        side = {"align": "right", "dx": -6} if peak["_x"].item() > 8000 else {"align": "left", "dx": 6}
        layers.append(charts.labels(peak, x, y, "marker", dy=-7, **side))
    ends = pd.Series(along).groupby(chromosome).agg(["min", "max"])
    labelled = ends[ends["max"] - ends["min"] >= 10_000 / MAX_LABELS / 2]
    caption = ""
    if len(rows) < len(tests):
        caption = (
            f"Of {len(tests):,} markers, {len(rows):,} are drawn: the {N_ALWAYS_DRAWN} strongest, and the strongest "
            "one wherever other dots would overlap."
        )
    if not is_placed.all():
        caption += " Markers without a position (unplaced) are in the order of their names."
    ticks = dict(zip(labelled.mean(axis=1), names[labelled.index], strict=True))
    return charts.layered(
        f"Manhattan plot on {training}", layers, caption.strip(), wide=True, height=190, x_labels=ticks
    )


def _visible(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The highest points, and the highest in each cell of a grid as fine as a dot. `x` and `y` run from 0 to 1."""
    if len(x) <= MAX_UNTHINNED:
        return np.arange(len(x))
    order = np.argsort(-y, kind="stable")
    cells = (x * CELLS_ACROSS).astype(int) * (CELLS_UP + 1) + (y * CELLS_UP).astype(int)
    firsts = np.unique(cells[order], return_index=True)[1]
    return np.union1d(order[:N_ALWAYS_DRAWN], order[firsts])


def _quantiles(tests: pd.DataFrame, order: np.ndarray) -> pd.DataFrame:
    """The strongest tests, and ever fewer of the weaker ones. `order` sorts the tests by their p-values."""
    ranks = np.unique(np.geomspace(1, len(tests), 250).round().astype(int)) - 1
    drawn = tests[["marker", "p_value"]].iloc[order[ranks]]
    return drawn.assign(_x=_strength((ranks + 0.5) / len(tests)), _y=_strength(drawn["p_value"]))


def _qq_plot(rows: pd.DataFrame) -> Block:
    x, y = number("_x", "−log₁₀ p by chance", zero=True), number("_y", "−log₁₀ p observed", zero=True)
    layers = [charts.diagonal(rows["_x"]), charts.points(rows, x, y, colours("scan", rows["scan"], on_top=True))]
    caption = (
        "Markers without an effect follow the line, and λ is then near 1. All strong markers are drawn, and a sample "
        "of the weak ones."
    )
    return charts.layered("Q-Q plot", layers, caption)


PAGE = Page("associations", "Associations", 26, ("association_scans", "associations"), build)
