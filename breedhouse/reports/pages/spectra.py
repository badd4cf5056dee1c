"""The scans themselves: what was landed, what was set aside, and what they show before any model."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.nirs_figures import wavelength_axis
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles
from breedhouse.spectra.placing import SAMPLE

TRIAL = SAMPLE[:-1]
MAX_INSTRUMENTS, MAX_TRIALS, MAX_NAMED = 8, 40, 10


def build(tables: Tables) -> Iterator[Block]:
    scans = tables.read("spectra", "instrument", *SAMPLE, "file", "line", "problem", "is_outlier", "has_reference")
    if scans.empty:
        return
    used = scans[scans["problem"].isna()]
    counts = {"scans": len(scans), "plots": len(used.drop_duplicates(SAMPLE)), "set aside": len(scans) - len(used)}
    yield Tiles(counts | {"outliers": int(scans["is_outlier"].sum())})
    plots = used.groupby(["instrument", *SAMPLE], as_index=False).agg(
        scans=("file", "size"), known=("has_reference", "any")
    )
    totals = {"scans": ("scans", "sum"), "plots": ("scans", "size"), "plots_with_references": ("known", "sum")}
    yield Listing("scans", plots.groupby(["instrument", "institute", "season"], as_index=False).agg(**totals))
    shares = tables.read("nirs_class_shares")
    finest = shares.groupby("target")["class"].nunique().loc[lambda classes: classes <= MAX_NAMED]
    target = None if finest.empty else finest.idxmax()
    if target:
        yield Heading("Measured classes")
        own = shares[shares["target"] == target]
        size = (10.8, 1.1 + 0.26 * min(len(own.drop_duplicates(TRIAL)), MAX_TRIALS))
        yield picture(partial(_shares, shares=own), f"Each trial's scanned plots by `{target}`.", size=size)
    classes = tables.read("nirs_references", *SAMPLE, "class", target=target or "")
    if instruments := list(used["instrument"].value_counts().index[:MAX_INSTRUMENTS]):
        yield Heading("Spectra")
        yield Choice("instrument", {name: list(_instrument(tables, name, classes)) for name in instruments})
    odd = scans.assign(problem=scans["problem"].mask(scans["is_outlier"], "it is an outlier")).dropna(subset="problem")
    if len(odd):
        yield Heading("Scans that are set aside or outlying")
        yield Listing("odd_scans", odd[["file", "line", "trial", "sample", "problem"]])


def _instrument(tables: Tables, instrument: str, classes: pd.DataFrame) -> Iterator[Block]:
    bands = tables.read("spectral_bands", instrument=instrument)
    if len(bands):
        caption = "The median plot, and the range of 90 % of the plots."
        yield picture(partial(_spread, bands=bands), caption, size=(10.8, 2.6))
    h2 = tables.read("spectral_heritability", instrument=instrument)
    if len(h2):
        yield picture(partial(_heritability, h2=h2), "Broad-sense heritability of each band, by trial.", size=(10.8, 3))
        yield Listing("spectral_heritability", h2.groupby(TRIAL, as_index=False)["h2"].agg(["mean", "min", "max"]))
    else:
        yield Text("Heritability needs a trial whose scans have clones, several of them on more than one plot.")
    pca = tables.read("spectral_pca", instrument=instrument)
    if len(pca):
        count = pca["from_nm"].nunique()
        yield picture(
            partial(
                _components,
                pca=pca.merge(classes, "left", on=SAMPLE) if len(classes) else pca.assign(**{"class": None}),
            ),
            "Principal components of the standardised plot means, by range. Grey plots have no measured class.",
            size=(min(10.8, 5.2 * count), 3.2),
            ncols=count,
            squeeze=False,
        )


def _label(rows: pd.DataFrame) -> pd.Series:
    """The trial, with its institute and season where its name is not enough."""
    if rows["trial"].nunique() == len(rows.drop_duplicates(TRIAL)):
        return rows["trial"]
    return rows["trial"] + " (" + rows["institute"] + ", " + rows["season"] + ")"


def _shares(axes: Any, shares: pd.DataFrame) -> None:
    table = shares.assign(label=_label(shares)).pivot(index="label", columns="class", values="share")
    table = table.fillna(0).tail(MAX_TRIALS)
    lefts = table.cumsum(axis=1) - table
    for index, name in enumerate(table):
        bars = axes.barh(table.index, table[name], left=lefts[name], color=colour(index), label=name)
        axes.bar_label(bars, [f"{s:.0%}" * (s > 0.04) for s in table[name]], label_type="center", color="white", size=8)
    axes.set(xlim=(0, 1), xticks=[], ylim=(len(table) - 0.5, -0.5))
    axes.spines["bottom"].set_visible(False)
    axes.figure.legend(loc="outside upper right", ncols=MAX_NAMED)


def _spread(axes: Any, bands: pd.DataFrame) -> None:
    x = wavelength_axis(axes, bands["nm"].to_numpy())
    axes.fill_between(x, bands["low"], bands["high"], color=colour(0), alpha=0.25, lw=0)
    axes.plot(x, bands["median"], color=colour(0), lw=1)
    axes.set_ylabel("reading")


def _heritability(axes: Any, h2: pd.DataFrame) -> None:
    table = h2.assign(label=_label(h2)).pivot(index="nm", columns="label", values="h2")
    x = wavelength_axis(axes, table.index.to_numpy())
    if table.shape[1] <= MAX_NAMED:
        axes.figure.legend(axes.plot(x, table, lw=0.9), table.columns, loc="outside right upper")
    else:
        axes.plot(x, table, lw=0.5, color=GREY)
        axes.figure.legend(axes.plot(x, table.median(axis=1)), ["median of trials"], loc="outside right upper")
    axes.set(ylim=(0, 1), ylabel="H²")


def _components(grid: Any, pca: pd.DataFrame) -> None:
    for axes, (_, own) in zip(grid[0], pca.groupby("from_nm"), strict=True):
        first, unknown = own.iloc[0], own[own["class"].isna()]
        axes.plot(unknown["pc1"], unknown["pc2"], ".", ms=3, color=GREY, alpha=0.6)
        for index, (name, some) in enumerate(own.groupby("class")):
            axes.plot(some["pc1"], some["pc2"], ".", ms=4, color=colour(index), alpha=0.7, label=name)
        axes.set_title(f"{first['from_nm']:.0f}–{first['to_nm']:.0f} nm")
        axes.set(xlabel=f"PC1 ({first['pc1_share']:.0%})", ylabel=f"PC2 ({first['pc2_share']:.0%})")
    if pca["class"].notna().any():
        legend = grid[0, 0].get_legend_handles_labels()
        grid[0, 0].figure.legend(*legend, loc="outside upper right", ncols=MAX_NAMED, markerscale=2)


PAGE = Page(
    "spectra",
    "Spectra",
    60,
    ("spectra", "spectral_bands", "spectral_heritability", "spectral_pca", "nirs_class_shares", "nirs_references"),
    build,
)
