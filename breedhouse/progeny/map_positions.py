"""Gives markers their places in centimorgans: from a map by name, between a map's markers, or at a set rate."""

import numpy as np
import pandas as pd

from breedhouse.wording import counted

GROUP = ["file", "linkage_group"]
"""Two files may use one name for different linkage groups."""
PLACE_TYPES = {"file": "str", "linkage_group": "str", "cm": "float", "placed_by": "str"}
MAP_TYPES = {"file": "str", "marker": "str", "linkage_group": "str", "cm": "float", "chrom": "str", "pos": "float"}
USUAL_CM = 130
"""The length of a chromosome in most crops, whatever its length in base pairs."""
MAX_RATE = 4.0
"""In cM per Mb. A file may cover only a short part of each chromosome."""


def usual_rate(markers: pd.DataFrame) -> float:
    """The cM per Mb that gives the usual length to the chromosome of a typical marker."""
    ends = markers.reindex(columns=["chrom", "pos"]).dropna().groupby("chrom")["pos"].transform("max")
    length = float(ends.median()) / 1e6 if len(ends) else 0
    return round(USUAL_CM / length, 2) if length > USUAL_CM / MAX_RATE else MAX_RATE


def place_markers(
    markers: pd.DataFrame, maps: pd.DataFrame | None = None, cm_per_mb: float | None = None
) -> pd.DataFrame:
    """A row per marker: marker, file, linkage_group, cm, and `placed_by` (name, position or rate), or NaN in each.

    `maps` has marker, linkage_group and cm, and perhaps file, chrom and pos. Each chromosome follows the linkage group
    that has most of it, so a map may come as a file per chromosome.
    """
    own = markers.reindex(columns=["marker", "chrom", "pos"]).reset_index(drop=True)
    own = own.astype({column: MAP_TYPES[column] for column in own})
    listed = (pd.DataFrame() if maps is None else maps).reindex(columns=list(MAP_TYPES)).astype(MAP_TYPES)
    listed = listed.fillna({"file": ""})
    named = own.reset_index(names="row").merge(listed, on="marker", suffixes=("", "_in_map"))
    positions = own[["marker"]].reindex(columns=["marker", *PLACE_TYPES]).astype(PLACE_TYPES)
    cm_per_mb = cm_per_mb or usual_rate(own)
    anchors = dict(iter(_anchors(listed, named).groupby("chrom")))
    for chrom, on_it in own.dropna().groupby("chrom"):
        best = _largest_group(anchors[chrom]) if chrom in anchors else None
        if best is not None and best["pos"].nunique() > 1:
            positions.loc[on_it.index, GROUP] = best[GROUP].iloc[0].to_numpy()
            positions.loc[on_it.index, "cm"] = _interpolated(on_it["pos"].to_numpy(), best)
            positions.loc[on_it.index, "placed_by"] = "position"
        else:
            positions.loc[on_it.index, "linkage_group"] = chrom
            positions.loc[on_it.index, "cm"] = on_it["pos"] * cm_per_mb / 1e6
            positions.loc[on_it.index, "placed_by"] = "rate"
    chosen = _by_name(named, positions)
    for column in (*GROUP, "cm"):
        positions.loc[chosen.index, column] = chosen[column]
    positions.loc[chosen.index, "placed_by"] = "name"
    return positions


def is_mostly_placed(positions: pd.DataFrame) -> bool:
    """Whether enough is known of linkage to predict a family's spread."""
    return bool(positions["cm"].notna().mean() >= 0.5)


def linkage_order(positions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The rows in map order, and each one's distance in Morgans from the last: infinite where they are not linked."""
    group = positions.groupby(GROUP, dropna=False, sort=False).ngroup().to_numpy()
    cm = positions["cm"].to_numpy(float)
    order = np.lexsort((cm, group))
    morgans = np.diff(cm[order], prepend=np.nan) / 100
    morgans[np.isnan(morgans) | (np.diff(group[order], prepend=-1) != 0)] = np.inf
    return order, morgans


def on_main_chromosome(positions: pd.DataFrame, chromosomes: np.ndarray) -> np.ndarray:
    """Whether each marker lies on the commonest chromosome of its linkage group. A file's phase holds only there."""
    groups = pd.Series(chromosomes).groupby([positions[column].to_numpy() for column in GROUP], dropna=False)
    return chromosomes == groups.transform(lambda own: own.mode()[0]).to_numpy()


def map_notes(positions: pd.DataFrame, cm_per_mb: float) -> list[str]:
    """What a reader of the crosses' SDs should know about the map."""
    notes = []
    unplaced = positions.loc[positions["cm"].isna(), "marker"]
    remedy = "Put a genetic map under `reference/`"
    if len(unplaced):
        cause = f"Markers with no place on a chromosome or a map: {counted(unplaced, 3)} of {len(positions):,}"
        if is_mostly_placed(positions):
            notes.append(f"{cause}. They count in full towards a cross's mean, and as unlinked towards its spread.")
        else:
            notes.append(f"{cause}. So crosses have means but no spread. {remedy} that names these markers.")
    by_rate = positions.loc[positions["placed_by"] == "rate", "linkage_group"]
    if len(by_rate) and is_mostly_placed(positions):
        notes.append(
            f"The spread of crosses assumes {cm_per_mb:g} cM per Mb "
            f"for {len(by_rate):,} of {len(positions):,} markers, "
            f"on chromosomes that no map covers: {counted(by_rate, 3)}. {remedy}, or set `cm_per_mb` under [phasing]."
        )
    return notes


def _anchors(listed: pd.DataFrame, named: pd.DataFrame) -> pd.DataFrame:
    """Points with both bp and cM. A map whose markers mostly lie elsewhere in the panel is on another genome build."""
    compared = named.dropna(subset=["pos", "pos_in_map"])
    moved = (compared["pos"] != compared["pos_in_map"]).groupby(compared["file"]).mean()
    same_build = listed[~listed["file"].isin(moved.index[moved > 0.5])]
    points = pd.concat([named[list(MAP_TYPES)], same_build]).dropna(subset=["chrom", "pos"])
    return points.drop_duplicates(["file", "marker"])


def _largest_group(anchors: pd.DataFrame) -> pd.DataFrame:
    return max((rows for _, rows in anchors.groupby(GROUP)), key=len)


def _interpolated(positions: np.ndarray, anchors: pd.DataFrame) -> np.ndarray:
    """A running median removes misplaced markers, and the rest is made monotone. The ends go on at the mean rate."""
    from scipy.ndimage import median_filter  # Late: both are slow to import.
    from scipy.optimize import isotonic_regression

    points = anchors.groupby("pos")["cm"].median()
    bp = points.index.to_numpy()
    cm = median_filter(points.to_numpy(), size=5, mode="nearest")
    half = len(cm) // 2
    cm = isotonic_regression(cm, increasing=bool(np.median(cm[:half]) <= np.median(cm[half:]))).x
    beyond = positions - positions.clip(bp[0], bp[-1])
    return np.interp(positions, bp, cm) + beyond * (cm[-1] - cm[0]) / (bp[-1] - bp[0])


def _by_name(named: pd.DataFrame, positions: pd.DataFrame) -> pd.DataFrame:
    """By row: a marker's entry in the map that its chromosome follows, or else in the map that names most markers."""
    if named.empty:
        return named.set_index("row")
    followed = positions["file"].fillna(named["file"].value_counts().sort_index().idxmax())
    # A map that comes as a file per linkage group names each marker once.
    is_alone = ~named.duplicated("row", keep=False).groupby(named["file"]).transform("any")
    is_free = positions["file"].isna().to_numpy()[named["row"]]
    is_followed = named["file"].to_numpy() == followed.to_numpy()[named["row"]]
    return named[is_followed | (is_alone & is_free)].drop_duplicates("row").set_index("row")
