"""The sequencing libraries, and the SNPs that were found in them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.reports import charts
from breedhouse.reports.charts import BLUE, GREY, INK, RED, Layer, category, colours, number
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles

FATES = {
    ("paired", None): "SNP alleles",
    ("single", None): "no second allele",
    ("error", None): "sequencing errors",
    ("network", None): "networks of paralogues or repeats",
    ("paired", "paralogues"): "pairs of paralogues, alike in all samples",
    ("paired", "too_few_calls"): "pairs with too few calls",
    ("paired", "one_allele"): "pairs with one allele in the calls",
}
MARKS = {
    "failed": ("failed, set aside", RED, "cross"),
    "blank": ("blank", INK, "circle"),
    "blank_with_reads": ("blank with reads", RED, "diamond"),
}
"""A well's status in words, and its mark's colour and shape."""


def build(tables: Tables) -> Iterator[Block]:
    institutes = tables.distinct("gbs_lanes", "institute")["institute"]
    if len(institutes):
        yield Text("SNPs from raw GBS reads, without a reference genome. They join the institute's panel.")
        yield Choice("institute", {name: [*_library(tables, name), *_snps(tables, name)] for name in institutes})


def _library(tables: Tables, institute: str) -> Iterator[Block]:
    lanes, plates, wells = (
        tables.read(table, institute=institute).drop(columns="institute")
        for table in ("gbs_lanes", "gbs_plates", "gbs_wells")
    )
    yield Tiles(
        {
            "reads": int(lanes["reads"].sum()),
            "good reads": f"{lanes['good_reads'].sum() / lanes['reads'].sum():.1%}",
            "samples called": len(tables.read("gbs_samples", "position", institute=institute)),
            "failed wells": int(lanes["n_failed"].sum()),
            "SNPs": len(tables.read("gbs_markers", "position", institute=institute)),
            "SNPs on a map": len(tables.distinct("gbs_map", "marker", institute=institute)),
        }
    )
    if n := (wells["status"] == "blank_with_reads").sum():
        found = f"Blanks that hold reads: {n} of {wells['status'].str.startswith('blank').sum()}."
        yield Text(f"{found} Look for contamination, or a plate that was turned round.", caution=True)
    yield Heading("Lanes and plates")
    caption = "A good read has a barcode, the cut site and a whole tag without an N."
    yield Listing("gbs_lanes", lanes, caption=caption, title="Reads by lane")
    if len(plates):
        yield Listing("gbs_plates", plates, title="Reads by plate")
    yield from _plate_maps(wells)
    yield Heading("Samples and blanks")
    shown = wells.drop(columns=["reads_with_n", "short_reads"]).sort_values("share_of_average")
    shown = shown.sort_values("status", key=lambda status: status.isin(["passed", "blank"]), kind="stable")
    yield Listing("gbs_wells", shown, caption="Wells with a problem come first.", title="Reads by well")


def _plate_maps(wells: pd.DataFrame) -> Iterator[Block]:
    placed = wells.dropna(subset=["plate_row", "plate_column"]).fillna({"plate": ""})
    maps: dict[str, list[Block]] = {}
    for (lane, plate), own in placed.groupby(["lane", "plate"]):
        maps.setdefault(lane, []).append(_plate(own, f"{plate} in {lane}" if plate else lane))
    if sum(map(len, maps.values())) > 4:
        yield Choice("lane", maps)
    else:
        yield from (each for own in maps.values() for each in own)


def _plate(wells: pd.DataFrame, name: str) -> Block:
    cells = wells[["sample", "good_reads", "share_of_average"]].assign(
        row=wells["plate_row"],
        column=wells["plate_column"].astype(int),
        status=wells["status"].replace({status: mark[0] for status, mark in MARKS.items()}),
    )
    x = category("column", range(1, max(12, cells["column"].max()) + 1), labelAngle=0)
    y = category("row", map(chr, range(ord("A"), ord(max("H", cells["row"].max())) + 1)))
    words, inks, shapes = (list(part) for part in zip(*MARKS.values(), strict=True))
    below = {"legend": {"orient": "bottom"}}
    marks = Layer(
        cells[cells["status"].isin(words)],
        {"type": "point", "size": 90, "opacity": 1},
        {
            "x": x,
            "y": y,
            "stroke": colours("status", words, range=inks) | below,
            "shape": colours("status", words, range=shapes) | below,
        },
    )
    shade = charts.shading("share_of_average", 0, 2)
    caption = "As a multiple of the lane's average sample."
    return charts.heat_map(f"Good reads in each well of {name}", cells, x, y, shade, caption, over=[marks])


def _snps(tables: Tables, institute: str) -> Iterator[Block]:
    fates = tables.read("gbs_tags", "fate", institute=institute)["fate"].value_counts()
    if fates.empty:
        yield Text("No tag was seen often enough to look for SNPs.", caution=True)
        return
    pairs = tables.read("gbs_pairs", "base", "call_rate", "inbreeding", "left_out", institute=institute)
    by_reason = pairs["left_out"].fillna("").value_counts()
    counts = {
        label: 2 * by_reason.get(reason or "", 0) if fate == "paired" else fates.get(fate, 0)
        for (fate, reason), label in FATES.items()
    }
    yield Heading("From tags to SNPs")
    yield _fates(counts, f"Of the {fates.sum():,} tags that were seen often enough.")
    if len(pairs):
        yield from _histograms(pairs, tables.read("gbs_markers", "depth", institute=institute)["depth"])


def _fates(counts: dict[str, int], caption: str) -> Block:
    rows = pd.DataFrame({"fate": list(counts), "tags": list(counts.values())})
    rows["_text"] = rows["tags"].map("{:,}".format)
    rows["_colour"] = [BLUE] + [GREY] * (len(rows) - 1)
    x, y = number("tags", "tags"), category("fate", counts, labelExpr="datum.label")
    bars = Layer(rows, {"type": "bar"}, {"x": x, "y": y, "color": charts.literal("_colour")})
    numbers = charts.labels(rows, x, y, "_text", align="left", dx=4)
    return charts.layered("What became of the tags", [bars, numbers], caption, wide=True, height=24 * len(rows))


def _histograms(pairs: pd.DataFrame, depths: pd.Series) -> Iterator[Block]:
    if len(depths):
        top = depths.quantile(0.99)
        caption = "The deepest 1 % are counted in the last bar."
        edges = np.linspace(0, top, 26)
        yield charts.histogram("Depth of the SNPs", depths.clip(upper=top), edges, "reads per sample", "SNPs", caption)
    is_kept, shares = pairs["left_out"].isna(), np.linspace(0, 1, 26)
    late = "Many SNPs near the end of the tags suggest sequencing errors."
    for title, column, edges, label, caption in (
        ("Call rates", "call_rate", shares, "call rate", ""),
        ("Inbreeding", "inbreeding", 2 * shares - 1, "inbreeding (F)", ""),
        ("Where the two tags differ", "base", np.arange(0.5, 65, 4), "base of the tag", late),
    ):
        groups = {"SNPs": pairs.loc[is_kept, column], "left out": pairs.loc[~is_kept, column]}
        yield charts.histogram(title, groups, edges, label, "pairs of tags", caption, palette=(BLUE, GREY))


TABLES = ("gbs_lanes", "gbs_plates", "gbs_wells", "gbs_tags", "gbs_pairs", "gbs_samples", "gbs_markers", "gbs_map")
PAGE = Page("reads", "GBS reads", 72, TABLES, build, section="data")
