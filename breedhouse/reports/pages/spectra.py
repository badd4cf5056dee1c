"""The scans themselves: what was landed, what was set aside, and what they show before any model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.reports import charts
from breedhouse.reports.charts import Layer, colours, number
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles
from breedhouse.reports.wavelengths import in_runs, wavelength_axis
from breedhouse.spectra.placing import SAMPLE

TRIAL = SAMPLE[:-1]
MAX_TRIALS = 40
MAX_NAMED = 10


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
    seasons = plots.groupby(["instrument", "institute", "season"], as_index=False).agg(**totals)
    yield Listing("scans", seasons, title="Scans by instrument and season")
    shares = tables.read("nirs_class_shares")
    finest = shares.groupby("target")["class"].nunique().loc[lambda classes: classes <= MAX_NAMED]
    target = None if finest.empty else finest.idxmax()
    if target:
        yield Heading("Measured classes")
        yield _shares(target, shares[shares["target"] == target])
    classes = tables.read("nirs_references", *SAMPLE, "class", target=target or "")
    if instruments := list(used["instrument"].value_counts().index):
        yield Heading("Spectra")
        yield Choice("instrument", {name: list(_instrument(tables, name, classes)) for name in instruments})
    odd = scans.assign(problem=scans["problem"].mask(scans["is_outlier"], "it is an outlier")).dropna(subset="problem")
    if len(odd):
        yield Heading("Scans that are set aside or unusual")
        yield Listing("odd_scans", odd[["file", "line", "trial", "sample", "problem"]], title="Scans to look at")


def _instrument(tables: Tables, instrument: str, classes: pd.DataFrame) -> Iterator[Block]:
    if len(bands := tables.read("spectral_bands", instrument=instrument)):
        yield _spread(bands)
    if len(h2 := tables.read("spectral_heritability", instrument=instrument)):
        yield _heritability(h2)
        by_trial = h2.groupby(TRIAL, as_index=False)["h2"].agg(mean="mean", lowest="min", highest="max")
        yield Listing("spectral_heritability", by_trial, title="Heritability over all bands, by trial")
    else:
        yield Text("Heritability needs a trial whose scans have clones, several of them on more than one plot.")
    pca = tables.read("spectral_pca", instrument=instrument)
    pca = pca.merge(classes, "left", on=SAMPLE) if len(classes) else pca.assign(**{"class": None})
    for _, own in pca.groupby("from_nm"):
        yield _components(own, sorted(classes["class"].dropna().unique()))


def _label(rows: pd.DataFrame) -> pd.Series:
    """The trial, with its institute and season where its name is not enough."""
    if rows["trial"].nunique() == len(rows.drop_duplicates(TRIAL)):
        return rows["trial"]
    return rows["trial"] + " (" + rows["institute"] + ", " + rows["season"] + ")"


def _shares(target: str, shares: pd.DataFrame) -> Block:
    rows = shares[["class"]].assign(trial=_label(shares), plots=shares["n_plots"], percent=100 * shares["share"])
    trials = np.unique(rows["trial"])
    caption = f"The last {MAX_TRIALS} of {len(trials)} trials by name." if len(trials) > MAX_TRIALS else ""
    rows = rows[rows["trial"].isin(trials[-MAX_TRIALS:])].sort_values("trial", kind="stable")
    classes = colours("class", sorted(rows["class"]), on_top=True)
    return charts.shares(f"The classes of {target} in each trial", rows, "trial", classes, caption)


def _spread(bands: pd.DataFrame) -> Block:
    rows, x = wavelength_axis(bands[["nm", "low", "median", "high"]])
    band = Layer(rows, {"type": "area", "opacity": 0.25}, {"x": x, "y": number("low"), "y2": {"field": "high"}})
    median = charts.lines(rows, x, number("median", "reading"), strokeWidth=1)
    caption = "The line is the median. The shaded band holds 90 % of the plots."
    return charts.layered("The spectra", [band, median], caption, wide=True, height=200)


def _heritability(h2: pd.DataFrame) -> Block:
    rows, note = in_runs(h2.assign(trial=_label(h2)), "trial", "h2")
    rows, x = wavelength_axis(rows)
    y = number("h2", "heritability", domain=[0, 1])
    trials = np.unique(rows["trial"])
    if len(trials) <= MAX_NAMED:
        layers = [charts.lines(rows, x, y, colours("trial", trials), strokeWidth=1)]
    else:
        drawn = rows[rows["trial"].isin(trials[-MAX_TRIALS:])]
        median = rows.groupby("_x", as_index=False)[["nm", "h2"]].median()
        each = charts.lines(drawn, x, y, charts.GREY, strokeWidth=0.5).also(detail={"field": "trial"})
        layers = [each, charts.lines(median, x, y)]
        note += f" Blue is the median of all {len(trials)} trials, of which {drawn['trial'].nunique()} are drawn."
    return charts.layered(
        "Heritability of each band",
        layers,
        f"Broad-sense heritability, with a line for each trial.{note}",
        wide=True,
        height=220,
    )


def _components(pca: pd.DataFrame, classes: list[str]) -> Block:
    first = pca.iloc[0]
    return charts.scatter(
        f"Principal components of {first['from_nm']:.0f}–{first['to_nm']:.0f} nm",
        pca[["institute", "trial", "sample", "class"]].assign(_x=pca["pc1"], _y=pca["pc2"]),
        number("_x", f"PC1 ({first['pc1_share']:.0%})"),
        number("_y", f"PC2 ({first['pc2_share']:.0%})"),
        colours("class", classes),
        "Each dot is a plot. Dots that are close together have similar spectra. Grey plots have no measured class.",
    )


PAGE = Page(
    "spectra",
    "Spectra",
    60,
    ("spectra", "spectral_bands", "spectral_heritability", "spectral_pca", "nirs_class_shares", "nirs_references"),
    build,
)
