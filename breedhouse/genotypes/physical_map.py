"""Positions from physical maps, for the markers that their own file does not place."""

import pandas as pd


def placed_by_maps(markers: pd.DataFrame, maps: pd.DataFrame) -> pd.DataFrame:
    """`maps` has file, marker, chrom and pos. The map with most of the markers comes first.

    A map that mostly disagrees with the positions so far is of another genome build, and is not used.
    """
    maps = maps[maps["marker"].isin(markers["marker"])]
    markers = markers.astype({"chrom": "str", "pos": "Int64"})
    for _, own in sorted(maps.groupby("file"), key=lambda found: -len(found[1])):
        given = own.set_index("marker").reindex(markers["marker"]).set_axis(markers.index)
        both = markers["pos"].notna() & given["pos"].notna()
        if 2 * (markers["pos"][both] != given["pos"][both]).sum() <= both.sum():
            is_open = markers["pos"].isna() & given["pos"].notna()
            is_open &= markers["chrom"].isna() | (markers["chrom"] == given["chrom"])
            markers.loc[is_open, ["chrom", "pos"]] = given.loc[is_open, ["chrom", "pos"]].astype({"pos": "Int64"})
    return markers
