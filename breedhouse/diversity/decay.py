"""The decay of r² with distance, and Hill and Weir's (1988) curve through it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.diversity.usable import MIN_CLONES
from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.bits import pack

FIRST_BIN = {"bp": 100, "cM": 0.05}
"""The first bin ends here; the others grow by a constant factor."""
N_BINS = 25
PAIRS_PER_BIN = 4000
"""A bin with more pairs is sampled, so that close pairs weigh as much in the curve as the far commoner distant ones."""
MIN_PAIRS_PER_BIN = 10
MIN_BINS = 3


@dataclass(frozen=True)
class Pairs:
    """Pairs of markers on one chromosome or linkage group."""

    unit: str
    rows: pd.DataFrame
    """a, b (the markers' rows), distance, bin."""


def draw_pairs(places: pd.DataFrame, unit: str, max_distance: float, seed: int) -> Pairs:
    """`places` has a `group` and a `position` for some markers, and is indexed by their rows."""
    if len(places) < 2:
        raise NotEnoughDataError(f"Fewer than two common markers have a position in {unit}.")
    places = places.sort_values(["group", "position"], kind="stable")
    position = places["position"].to_numpy(float)
    along = position + pd.factorize(places["group"])[0] * (np.ptp(position) + 2 * max_distance)
    rng, starts, drawn = np.random.default_rng(seed), np.arange(1, len(along) + 1), []
    for number, edge in enumerate(np.geomspace(FIRST_BIN[unit], max_distance, N_BINS)):
        stops = np.searchsorted(along, along + edge * (1 + 1e-9), side="right")
        ends = np.cumsum(stops - starts)
        picked = np.sort(rng.choice(ends[-1], min(ends[-1], PAIRS_PER_BIN), replace=False))
        a = np.searchsorted(ends, picked, side="right")
        b = stops[a] - (ends[a] - picked)
        found = {"a": places.index[a], "b": places.index[b], "distance": position[b] - position[a], "bin": number}
        drawn.append(pd.DataFrame(found))
        starts = stops
    pairs = pd.concat(drawn, ignore_index=True)
    if len(pairs) < MIN_BINS * MIN_PAIRS_PER_BIN:
        raise NotEnoughDataError(f"{len(pairs)} pairs of common markers lie within {max_distance:g} {unit}.")
    return Pairs(unit, pairs)


def best_map(maps: Iterable[pd.DataFrame], names: pd.Series) -> pd.DataFrame:
    """Places for `draw_pairs` from the one map that has most of the markers. One that it places twice is left out."""
    best = pd.DataFrame(columns=["group", "position"])
    for rows in maps:
        rows = rows.drop_duplicates(["marker", "linkage_group", "cm"]).drop_duplicates("marker", keep=False)
        places = rows.set_index("marker").reindex(names).set_axis(names.index)[["linkage_group", "cm"]].dropna()
        if len(places) > len(best):
            best = places.set_axis(best.columns, axis=1)
    return best


def ld_decay(
    planes: np.ndarray, pairs: Pairs, members: np.ndarray, is_common: np.ndarray
) -> tuple[pd.DataFrame, dict[str, float]]:
    """One group's mean r² per bin, and its curve, from the markers that are common within it."""
    from breedhouse.genotypes.bits_kernel import pair_r2  # Late: it loads the compiler.

    a, b, distance, bins = (pairs.rows[name].to_numpy() for name in ("a", "b", "distance", "bin"))
    r2, n = pair_r2(planes, a.astype(np.int64), b.astype(np.int64), pack(members))
    used = is_common[a] & is_common[b] & (n >= MIN_CLONES) & ~np.isnan(r2)
    sizes = np.bincount(bins[used])
    filled = sizes >= MIN_PAIRS_PER_BIN
    if filled.sum() < MIN_BINS:
        raise NotEnoughDataError(f"Too few pairs of markers are common in it and called in {MIN_CLONES} clones.")
    sizes = sizes[filled]
    distance, r2, chance = (np.bincount(bins[used], v)[filled] / sizes for v in (distance[used], r2[used], 1 / n[used]))
    size = 1 / np.average(chance, weights=sizes)
    rho = fit_hill_weir(distance, r2, size, sizes)
    curve = {"rho": rho, "sample_size": size, "n_pairs": int(sizes.sum())}
    curve |= {f"distance_r2_{round(10 * level):02}": _crossing(rho, size, level, distance[-1]) for level in (0.1, 0.2)}
    return pd.DataFrame({"distance": distance, "r2": r2, "n_pairs": sizes}), curve


def hill_weir(c: np.ndarray | float, n: float) -> np.ndarray | float:
    """The expected r² among n clones at the population recombination parameter C = ρ × distance."""
    spread = (2 + c) * (11 + c)
    return (10 + c) / spread * (1 + (3 + c) * (12 + 12 * c + c**2) / (n * spread))


def fit_hill_weir(distance: np.ndarray, r2: np.ndarray, n: float, weights: np.ndarray) -> float:
    """ρ by weighted least squares: a coarse search, since the loss may have several minima, and then a fine one."""
    low, high = 1e-3 / distance.max(), 1e3 / distance[distance > 0].min()
    for _ in range(3):
        grid = np.geomspace(low, high, 200)
        best = int(np.argmin((hill_weir(grid[:, None] * distance, n) - r2) ** 2 @ weights))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(grid[best])


def _crossing(rho: float, n: float, level: float, farthest: float) -> float:
    """Where the curve falls to a level; NaN if that is beyond the distances measured."""
    from scipy.optimize import brentq

    if hill_weir(rho * farthest, n) > level:
        return np.nan
    return brentq(lambda c: hill_weir(c, n) - level, 0, rho * farthest) / rho
