"""The prediction of crosses, for a notebook or a script."""

import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.genotypes.matrix import FULL, Genotypes
from breedhouse.identity.names import name_key
from breedhouse.progeny.crosses import predict_crosses
from breedhouse.progeny.effects import Effects
from breedhouse.progeny.map_positions import map_notes, place_markers, usual_rate
from breedhouse.progeny.parents import parents_of
from breedhouse.selection.crosses.criteria import cross_values
from breedhouse.selection.options import MAX_CANDIDATES
from breedhouse.wording import counted


def crosses(
    genotypes: Genotypes,
    effects: pd.DataFrame,
    pairs: pd.DataFrame | Iterable[tuple[str, str]] | None = None,
    *,
    genetic_map: pd.DataFrame | None = None,
    cm_per_mb: float | None = None,
) -> pd.DataFrame:
    """The mean, SD and usefulness of the progeny of each pair, in the trait's unit and in the order of `pairs`.

    `effects` has a row per marker of one trait: `gblup`'s (marker, effect), or as in `merit_effects` (marker, additive,
    clone_additive, dominance). `pairs` names females and males; by default all clones are paired. `genetic_map` has
    marker, linkage_group and cm. Without it, positions are taken at `cm_per_mb`. All of `genotypes` inform phase.
    Polyploids get only the means.
    """
    if genotypes.calls.max(initial=0) > FULL:
        raise BreedhouseError("The genotypes have gaps. Pass them through `prepare` first.")
    if genetic_map is not None:
        _require_columns("genetic_map", genetic_map, ["marker", "linkage_group", "cm"])
    cm_per_mb = usual_rate(genotypes.markers) if cm_per_mb is None else cm_per_mb
    if not cm_per_mb > 0:
        raise BreedhouseError(f"`cm_per_mb` is {cm_per_mb}. Give a rate above 0.")
    places = _places_of(pairs, genotypes)
    by_marker = _as_effects(effects, genotypes)
    marker_places = place_markers(genotypes.markers, genetic_map, cm_per_mb)
    if genetic_map is not None or marker_places["cm"].isna().any():
        for note in map_notes(marker_places, cm_per_mb):
            warnings.warn(note.partition(" Put a genetic map")[0], stacklevel=2)
    found = predict_crosses(parents_of(genotypes, marker_places), by_marker, places)
    values = cross_values(found.mean[:, 0], found.sd[:, 0], found.clone_mean[:, 0], found.clone_sd[:, 0])
    return pd.DataFrame(genotypes.clones[places], columns=["female", "male"]).join(values)


def _places_of(pairs: pd.DataFrame | Iterable[tuple[str, str]] | None, genotypes: Genotypes) -> np.ndarray:
    if pairs is None:
        if genotypes.n_clones > MAX_CANDIDATES:
            raise BreedhouseError(f"All pairs of more than {MAX_CANDIDATES:,} clones are too many. Give `pairs`.")
        return np.column_stack(np.triu_indices(genotypes.n_clones, 1))
    if isinstance(pairs, pd.DataFrame):
        _require_columns("pairs", pairs, ["female", "male"])
        pairs = list(zip(pairs["female"], pairs["male"], strict=True))
    names: list[str] = []
    for pair in pairs:
        if isinstance(pair, str) or len(pair) != 2:
            raise BreedhouseError(f"`pairs` has {pair!r}. Give each cross as (female, male).")
        names += map(str, pair)
    known = {name_key(clone): place for place, clone in enumerate(genotypes.clones)}
    if unknown := [name for name in names if name_key(name) not in known]:
        raise BreedhouseError(f"`pairs` names clones that the genotypes lack: {counted(unknown)}.")
    return np.array([known[name_key(name)] for name in names], np.int64).reshape(-1, 2)


def _as_effects(effects: pd.DataFrame, genotypes: Genotypes) -> Effects:
    """A marker that is not listed has no effect. Values are deviations from the means in `effects`, or the panel's."""
    effects = effects if "additive" in effects else effects.rename(columns={"effect": "additive"})
    if "marker" not in effects or "additive" not in effects:
        raise BreedhouseError("`effects` needs the columns marker and effect, as `gblup` gives them.")
    if len(twice := effects.loc[effects["marker"].duplicated(), "marker"]):
        raise BreedhouseError(f"`effects` has markers twice: {counted(twice)}. Give one trait of one model.")
    rows = pd.Index(genotypes.markers["marker"]).get_indexer(effects["marker"])
    if (rows < 0).any():
        raise BreedhouseError(f"`effects` has markers that the genotypes lack: {counted(effects['marker'][rows < 0])}.")

    def column(name: str, default: np.ndarray) -> np.ndarray:
        values = default.astype(float)
        if name in effects:
            values[rows] = pd.to_numeric(effects[name], errors="coerce")
        if not np.isfinite(values).all():
            raise BreedhouseError(f"`effects` has cells under `{name}` that are not numbers. Write 0 for no effect.")
        return values

    none = np.zeros(genotypes.n_markers)
    additive = column("additive", none)
    dominance = column("dominance", none)
    centre = column("mean_dosage", genotypes.ploidy * genotypes.frequencies())
    p = centre / genotypes.ploidy
    heterozygosity = column("mean_heterozygosity", 2 * p * (1 - p))
    # Without `clone_additive`, `additive` is the substitution effect a + d(q − p), from which a follows.
    slope = column("clone_additive", additive - dominance * (1 - 2 * p) * 2 / genotypes.ploidy) - additive
    offset = -(dominance @ heterozygosity + slope @ centre)
    return Effects(
        additive[:, None], dominance[:, None], slope[:, None], np.array([additive @ centre]), np.array([offset])
    )


def _require_columns(name: str, table: pd.DataFrame, columns: list[str]) -> None:
    if lacking := [column for column in columns if column not in table]:
        raise BreedhouseError(f"`{name}` lacks the column {lacking[0]}. It needs {', '.join(columns)}.")
