"""Diversity, differentiation and haplotypes along the genome, under the association peaks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.diversity.genome_windows.grid import Grid
from breedhouse.genotypes.matrix import genome_order
from breedhouse.reports import charts
from breedhouse.reports.charts import BLUE, GREY, INK, ORANGE, RED, Layer, colours, number
from breedhouse.reports.page import Block, Choice, Listing, Page, Tables, Text

N_MARKED = 5
"""The windows of the highest ranks that get a band through every chart."""
MAX_LABELS = 30
MAX_WINDOWS = 2000
PLACE = ["chrom", "start_bp"]
LEGEND = {"legend": {"orient": "top"}}
"""At the side, it would make a chart narrower than the others."""
ASCERTAINMENT = (
    "Compare a window only with the other windows of this panel. Markers were chosen because they are common, so rare "
    "alleles are missing. This raises diversity and Tajima's D everywhere, and changes F_ST. A D above 0 is therefore "
    "not a sign of balancing selection. Drift and a few much-used parents can look like selection, so a high rank is a "
    "reason to look closer. It is not proof."
)


@dataclass(frozen=True)
class Track:
    title: str
    axis: str
    columns: tuple[str, ...]
    """One for the comparison, or one for each group."""
    caption: str


TRACKS = (
    Track("Differentiation", "F_ST", ("fst",), "High where the groups have different alleles."),
    Track("Diversity", "π per marker", ("pi_a", "pi_b"), "Low where little variation is left."),
    Track("Tajima's D", "D", ("tajima_d_a", "tajima_d_b"), "Low where most alleles are rare, as after a sweep."),
    Track("Long haplotypes within a group", "mean |iHS|", ("ihs_a", "ihs_b"), "High where a sweep has begun."),
    Track(
        "Long haplotypes between the groups",
        "XP-EHH",
        ("xpehh",),
        "Above 0, the first group has the longer haplotypes.",
    ),
)


def build(tables: Tables) -> Iterator[Block]:
    comparisons = tables.read("genome_comparisons")
    if comparisons.empty:
        return
    yield Text(
        "This page shows where two groups differ, and where selection has reduced diversity (a selective sweep). A "
        "sweep has high F_ST, and in one group low diversity and long haplotypes. An association peak at the same "
        "place suggests which trait was selected."
    )
    yield Text(ASCERTAINMENT, caution=True)
    tests = tables.read("associations", "trait", "training", "chrom", "pos", "p_value", "is_significant")
    tests = tests.dropna(subset="p_value")
    options = {}
    for comparison in comparisons.sort_values("group_b", key=pd.isna, kind="stable").itertuples():
        windows = tables.read("genome_windows", panel=comparison.panel, comparison=comparison.comparison)
        windows = windows.iloc[genome_order(windows.assign(pos=windows["start_bp"], marker=""))].reset_index(drop=True)
        # A trait that only one institute measures has no joint scan, so the joint panel shows every scan.
        own = tests if comparison.panel == "joint" else tests[tests["training"] == comparison.panel]
        windows = windows.join(_peaks(Grid(windows[PLACE], comparison.window_bp), own))
        options[f"{comparison.panel}: {comparison.comparison}"] = list(_blocks(comparison, windows))
    yield Choice("comparison", options)


def _peaks(grid: Grid, tests: pd.DataFrame) -> pd.DataFrame:
    """By window, its strongest association with any trait. Thresholds differ, so a significant one comes first."""
    weakness = tests["p_value"] + ~tests["is_significant"].astype(bool)
    rows = weakness.groupby(grid.locate(tests)).idxmin().drop(-1, errors="ignore")
    best = tests.loc[rows, ["trait", "training", "p_value", "is_significant"]].set_axis(rows.index)
    return best.rename(columns={"trait": "peak_trait", "training": "peak_training", "p_value": "peak_p"})


def _blocks(comparison: Any, windows: pd.DataFrame) -> Iterator[Block]:
    groups = [name for name in (comparison.group_a, comparison.group_b) if pd.notna(name)]
    yield Text(_described(comparison, groups, windows))
    placed = windows.assign(_x=_along(windows, comparison.window_bp))
    frame = _Frame(placed)
    extremes = placed[["fst", "pi_a", "sweep_score", "peak_p"]].dropna(axis="columns", how="all")
    drawn, note = charts.thinned(placed, *extremes, most=MAX_WINDOWS)
    if placed["peak_p"].notna().any():
        is_drawn = placed.index.isin(drawn.index) | placed["is_significant"].eq(True)
        yield _associations(frame, placed[is_drawn], note)
    for track in TRACKS:
        names = groups if len(track.columns) > 1 else [" vs ".join(groups)]
        rows = pd.concat(
            drawn[[*PLACE, "n_markers", "_x"]].assign(value=drawn[column], group=name)
            for name, column in zip(names, track.columns, strict=False)
        ).dropna(subset="value")
        if len(rows):
            colour = colours("group", groups, range=[BLUE, ORANGE]) | LEGEND if len(names) > 1 else INK
            dots = charts.points(rows, frame.x, _y("value", track.axis), colour, size=20, opacity=0.85)
            yield frame.chart(track.title, dots, track.caption + note)
    shown = windows.drop(columns=["panel", "comparison", "is_significant", "end_bp"]).dropna(axis="columns", how="all")
    first = [
        column
        for column in ("sweep_rank", *PLACE, "swept_in", "peak_trait", "peak_training", "peak_p")
        if column in shown
    ]
    shown = shown[[*first, *shown.columns.drop(first)]]
    if "sweep_rank" in shown:
        shown = shown.sort_values("sweep_rank", kind="stable").astype({"sweep_rank": "Int64"})
    sides = " ".join(
        f"Columns that end in `{side}` describe “{name}”." for side, name in zip("ab", groups, strict=False)
    )
    yield Listing("genome_windows", shown, title="The windows", caption=sides)


def _described(comparison: Any, groups: list[str], windows: pd.DataFrame) -> str:
    sizes = zip(groups, (comparison.n_clones_a, comparison.n_clones_b), strict=False)
    text = " and ".join(f"“{name}” ({int(size):,} clones)" for name, size in sizes)
    text = (
        f"{'The groups are' if len(groups) > 1 else 'The group is'} {text}. {comparison.n_markers:,} markers lie in "
        f"{len(windows):,} windows"
    )
    text += f" of {comparison.window_bp / 1e6:g} Mb. "
    if windows[["ihs_a", "ihs_b"]].isna().all(axis=None):
        text += "There are no haplotype scans: `breedhouse status` gives the reason, unless they are turned off."
    else:
        n_phased = int(np.nanmax([comparison.n_phased_a, comparison.n_phased_b]))
        text += (
            f"The haplotype scans use up to {n_phased} clones per group, and {comparison.n_phased_markers:,} markers."
        )
    if windows["sweep_rank"].notna().any():
        text += f" Red bands mark the {N_MARKED} windows that look most like a sweep."
    return text


def _along(windows: pd.DataFrame, width: int) -> pd.Series:
    """Each window's middle, counted in windows, with the chromosomes end to end."""
    within = windows["start_bp"] // width
    lengths = within.groupby(windows["chrom"], sort=False).max() + 1
    return within + 0.5 + windows["chrom"].map(lengths.cumsum() - lengths)


class _Frame:
    """What a comparison's charts share, so that one place lies at one x in all of them."""

    def __init__(self, windows: pd.DataFrame) -> None:
        ends = windows.groupby("chrom", sort=False)["_x"].max() + 0.5
        starts = ends.shift(fill_value=0)
        is_broad = ends - starts >= ends.max() / MAX_LABELS / 2
        self.x = number("_x", "chromosome", domain=[0, float(ends.max())], nice=False)
        self._labels: Mapping[float, str] = dict(
            zip(((starts + ends) / 2)[is_broad], ends.index[is_broad], strict=True)
        )
        borders = pd.DataFrame({"_x": ends[is_broad]})
        marked = windows.loc[windows["sweep_rank"] <= N_MARKED, ["sweep_rank", *PLACE, "swept_in", "_x"]]
        self._under = [
            Layer(borders, {"type": "rule", "color": GREY, "strokeWidth": 0.6}, {"x": self.x}),
            Layer(marked, {"type": "rule", "color": RED, "strokeWidth": 5, "opacity": 0.25}, {"x": self.x}),
        ]

    def chart(self, title: str, dots: Layer, caption: str) -> Block:
        return charts.layered(title, [*self._under, dots], caption, wide=True, height=120, x_labels=self._labels)


def _y(field: str, title: str) -> charts.Encoding:
    """All axes are equally broad, or the charts would not line up."""
    return number(field, title, axis={"minExtent": 40, "maxExtent": 40}, zero=False)


def _associations(frame: _Frame, windows: pd.DataFrame, note: str) -> Block:
    tested = windows.dropna(subset="peak_p")
    rows = tested[[*PLACE, "peak_trait", "peak_training", "peak_p", "_x"]].assign(
        _y=-np.log10(np.maximum(tested["peak_p"], 1e-300)),
        _colour=np.where(tested["is_significant"].astype(bool), RED, GREY),
    )
    dots = charts.points(rows, frame.x, _y("_y", "−log₁₀ p"), size=24, opacity=0.9)
    caption = "The strongest marker of each window, in any trait. A red dot is significant."
    return frame.chart("Association peaks", dots.also(color=charts.literal("_colour")), caption + note)


PAGE = Page("genome_windows", "Along the genome", 27, ("genome_windows", "genome_comparisons", "associations"), build)
