"""One value for each clone, from its rows of `merit`: a trait's clone value, or an index of several."""

from collections.abc import Iterable

import pandas as pd


def criterion_values(terms: pd.DataFrame, merit: pd.DataFrame, clones: pd.Index) -> pd.DataFrame:
    """By clone: value, has_dna, and as text the traits that it `lacks`, the limits that it `fails`, and `remarks`.

    `terms` has a row per trait: `coefficient`, by which its clone value is multiplied, `at_least` and `at_most`.
    A clone of which the data say nothing for any weighted trait has no value.
    """
    by_trait = terms.set_index("trait")
    coefficients = by_trait["coefficient"][by_trait["coefficient"] != 0]

    def wide(column: str) -> pd.DataFrame:
        return merit.pivot(index="clone", columns="trait", values=column).reindex(index=clones, columns=by_trait.index)

    is_informed = wide("variety_rank")[coefficients.index].notna().any(axis=1)
    values = wide("clone_value")[coefficients.index].astype(float).where(is_informed, axis=0)
    predicted = wide("predicted").astype(float)
    fails: dict[str, list[str]] = {clone: [] for clone in clones}
    remarks: dict[str, list[str]] = {clone: [] for clone in clones}
    for trait, term in by_trait.dropna(subset=["at_least", "at_most"], how="all").iterrows():
        for clone, value in predicted[trait].items():
            if value < term["at_least"]:
                fails[clone].append(f"{trait} is {value:.4g}, below the limit of {term['at_least']:g}")
            elif value > term["at_most"]:
                fails[clone].append(f"{trait} is {value:.4g}, above the limit of {term['at_most']:g}")
            elif pd.isna(value) and trait not in coefficients:
                remarks[clone].append(f"It has no value for {trait}, so that limit was not applied.")
    for row in merit.dropna(subset="caution").itertuples():
        remarks[row.clone].append(f"Caution for {row.trait}: {row.caution.rstrip('.')}.")
    for row in merit.dropna(subset="same_as").drop_duplicates("clone").itertuples():
        remarks[row.clone].append(f"It is likely the same as {row.same_as}.")
    columns = {
        "value": values @ coefficients,
        "has_dna": clones.isin(merit.loc[merit["has_dna"].eq(True), "clone"]),
        "lacks": _joined(", ", (values.columns[missing] for missing in values.isna().to_numpy())),
        "fails": _joined("; ", fails.values()),
        "remarks": _joined(" ", remarks.values()),
    }
    return pd.DataFrame(columns, index=clones)


def _joined(separator: str, lists: Iterable[Iterable[str]]) -> list[str]:
    return [separator.join(parts) for parts in lists]
