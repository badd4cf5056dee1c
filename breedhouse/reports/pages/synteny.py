"""Linkage groups against the chromosomes of related genomes."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from breedhouse.reports import charts
from breedhouse.reports.charts import GREY, Layer, colours, number
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles

MAX_DRAWN = 30
"""Chromosomes, and linkage groups: those with most hits."""
MAX_HITS = 8000


def build(tables: Tables) -> Iterator[Block]:
    hits = tables.read("synteny_hits")
    if hits.empty:
        return
    yield Text(
        "The mapped tags, searched with BLASTn in each related genome. A rising line is a shared stretch, a falling "
        "one runs the other way, and a linkage group that moves to another chromosome marks a translocation."
    )
    has_maps = hits["map"].nunique() > 1
    options = {}
    for (file, source), own in hits.groupby(["file", "map"]):
        label = file.removeprefix("reference/") + f" and {PurePosixPath(source).name}" * has_maps
        options[label] = list(_genome(tables, file, source, own))
    yield Choice("genome", options)


def _genome(tables: Tables, file: str, source: str, hits: pd.DataFrame) -> Iterator[Block]:
    tags = tables.read("mapped_tags", "linkage_group", "cm", file=source)
    blocks = tables.read("synteny_blocks", file=file, map=source).drop(columns=["file", "genome", "map"])
    n_hits = hits.loc[hits["rank"] == 1, "n_hits"]
    yield Tiles(
        {
            "mapped tags": len(tags),
            "with one hit": int((n_hits == 1).sum()),
            "with several": int((n_hits > 1).sum()),
            "with none": len(tags) - len(n_hits),
            "blocks": len(blocks),
        }
    )
    lengths = tables.read("genome_sequences", "chrom", "length", file=file).set_index("chrom")["length"]
    groups = tags.groupby("linkage_group")["cm"].agg(["min", "max"])
    groups = groups.loc[_drawn(hits["linkage_group"])]
    chromosomes = pd.DataFrame({"min": 0, "max": lengths[_drawn(hits["chrom"])]})
    caption = "Tags with one hit in colour, and tags with several in grey."
    if len(groups) < hits["linkage_group"].nunique() or len(chromosomes) < hits["chrom"].nunique():
        caption += f" Only the {MAX_DRAWN} sequences or groups with most hits are drawn."
    yield _dots(hits, groups, chromosomes, caption)
    yield Heading("Blocks")
    yield Listing(
        "synteny_blocks", blocks, caption="Runs of tags with one hit that keep their order.", title="Shared blocks"
    )
    yield Heading("Linkage group against chromosome")
    shown = tables.read("synteny", "linkage_group", "chrom", "unique_tags", "multiple_tags", file=file, map=source)
    shown = shown.sort_values("unique_tags", ascending=False, kind="stable")
    yield Listing("synteny", shown, title="Tags that each pair shares")


def _drawn(names: pd.Series) -> list[str]:
    most = names.value_counts().index[:MAX_DRAWN]
    return sorted(most, key=lambda name: re.sub(r"[0-9]+", lambda number: number[0].zfill(12), name))


def _dots(hits: pd.DataFrame, groups: pd.DataFrame, chromosomes: pd.DataFrame, caption: str) -> Block:
    across, up = _end_to_end(groups), _end_to_end(chromosomes)
    rows = hits[["linkage_group", "cm", "chrom", "start_bp", "identity"]].assign(
        hits=hits["n_hits"],
        _x=hits["linkage_group"].map(across["origin"]) + hits["cm"],
        _y=hits["chrom"].map(up["origin"]) + hits["start_bp"],
    )
    rows, note = charts.thinned(rows.dropna(subset=["_x", "_y"]), most=MAX_HITS)
    x = number("_x", "linkage group, by cM", axis={"ticks": False}, domain=[0, across["end"].max()], nice=False)
    y = number(
        "_y", f"{hits['genome'].iloc[0]}, by base", axis={"ticks": False}, domain=[0, up["end"].max()], nice=False
    )
    border = {"type": "rule", "color": "#cfd6d2"}
    shades = colours("linkage_group", groups.index) | {"legend": None}
    layers = [
        Layer(pd.DataFrame({"_x": across["end"]}), border, {"x": x}),
        Layer(pd.DataFrame({"_y": up["end"]}), border, {"y": y}),
        charts.points(rows[rows["hits"] > 1], x, y, GREY, filled=False, size=16, strokeWidth=0.8),
        charts.points(rows[rows["hits"] == 1], x, y, size=22, opacity=0.9).also(color=shades),
    ]
    return charts.layered(
        "Linkage groups against chromosomes",
        layers,
        caption + note,
        wide=True,
        height=560,
        x_labels=dict(zip(across["middle"], across.index, strict=True)),
        y_labels=dict(zip(up["middle"], up.index, strict=True)),
    )


def _end_to_end(extents: pd.DataFrame) -> pd.DataFrame:
    """Lay the extents along one axis. Gives each one's `middle` and `end` there, and its position 0 as `origin`."""
    lengths = extents["max"] - extents["min"]
    margin = lengths.sum() / 200 or 1
    ends = (lengths + 2 * margin).cumsum()
    return pd.DataFrame({"origin": ends - margin - extents["max"], "middle": ends - margin - lengths / 2, "end": ends})


TABLES = ("synteny", "synteny_hits", "synteny_blocks", "genome_sequences", "mapped_tags")
PAGE = Page("synteny", "Synteny", 74, TABLES, build)
