"""One value for each clone, from its rows of `merit`: a trait's clone value, or an index of several."""

from collections.abc import Iterable

import pandas as pd

from breedhouse.models.merit.lists import is_informed
from breedhouse.selection.culling import cull


def criterion_values(terms: pd.DataFrame, merit: pd.DataFrame, clones: pd.Index) -> pd.DataFrame:
    """By clone: value, has_dna, and as text the traits that it `lacks`, the limits that it `fails`, and `remarks`.

    `terms` has a row per trait: `coefficient`, by which its clone value is multiplied, and what `cull` needs.
    A clone of which the data say nothing for any weighted trait has no value.
    """
    merit = merit.assign(is_informed=is_informed(merit, "variety_rank"))
    by_trait = terms.set_index("trait")
    coefficients = by_trait["coefficient"][by_trait["coefficient"] != 0]

    def wide(column: str) -> pd.DataFrame:
        return merit.pivot(index="clone", columns="trait", values=column).reindex(index=clones, columns=by_trait.index)

    is_known = wide("is_informed").eq(True)
    values = (
        wide("clone_value")[coefficients.index].astype(float).where(is_known[coefficients.index].any(axis=1), axis=0)
    )
    predicted = wide("predicted").astype(float)
    fails: dict[str, list[str]] = {clone: [] for clone in clones}
    remarks: dict[str, list[str]] = {clone: [] for clone in clones}
    culled = cull(by_trait, predicted, is_known)
    for trait in culled.unknown:
        for side, is_outside, limit in (("below", culled.too_low, "at_least"), ("above", culled.too_high, "at_most")):
            for clone, value in predicted.loc[is_outside[trait], trait].items():
                fails[clone].append(f"{trait} is {value:.4g}, {side} the limit of {by_trait.at[trait, limit]:g}")
        for clone in clones[culled.not_applied[trait]]:
            remarks[clone].append(f"It has no value for {trait}, so that limit was not applied.")
    lacks = values.isna().reindex(columns=by_trait.index, fill_value=False)
    lacks |= culled.unknown.reindex(columns=by_trait.index, fill_value=False)
    for row in merit.dropna(subset="caution").itertuples():
        remarks[row.clone].append(f"Caution for {row.trait}: {row.caution.rstrip('.')}.")
    for row in merit.dropna(subset="same_as").drop_duplicates("clone").itertuples():
        remarks[row.clone].append(f"It is likely the same as {row.same_as}.")
    columns = {
        "value": values @ coefficients,
        "has_dna": clones.isin(merit.loc[merit["has_dna"].eq(True), "clone"]),
        "lacks": _joined(", ", (lacks.columns[missing] for missing in lacks.to_numpy(bool))),
        "fails": _joined("; ", fails.values()),
        "remarks": _joined(" ", remarks.values()),
    }
    return pd.DataFrame(columns, index=clones)


def _joined(separator: str, lists: Iterable[Iterable[str]]) -> list[str]:
    return [separator.join(parts) for parts in lists]
