"""Which rows form a trial: letter case splits none, and treatments do."""

import pandas as pd

from breedhouse.wording import first_few

Notes = list[tuple[str, str]]
"""Files, each with a sentence about it."""
_SPELT = ("trial", "location", "treatment", "rep")


def join_spellings(rows: pd.DataFrame) -> Notes:
    """In place: names that differ only in letter case take their commonest spelling.

    Two spellings stay apart if one sheet has the same plots under both, as Breedbase can hold two such trials.
    """
    notes = []
    for column in _SPELT:
        counts = rows.loc[rows["problem"].isna(), column].value_counts(sort=False)
        counts = counts.sort_values(ascending=False, kind="stable")
        folded = counts.index.str.casefold()
        for key in folded[folded.duplicated()].unique():
            spellings = list(counts.index[folded == key])
            own = rows[rows[column].isin(spellings) & rows["problem"].isna()]
            said = f"The {column}s {first_few(map(repr, spellings))} differ only in letter case"
            if _have_the_same_plots(own, column):
                notes += [
                    (file, f"{said}, but each has its own rows for the same plots, so they stay apart.")
                    for file in own["file"].unique()
                ]
            else:
                rows.loc[own.index, column] = spellings[0]
                changed = own.loc[own[column] != spellings[0], "file"].unique()
                notes += [(file, f"{said}, and are read as {spellings[0]!r}.") for file in changed]
    return notes


def _have_the_same_plots(rows: pd.DataFrame, column: str) -> bool:
    place = rows[["file", "sheet", "block", "plot", "row", "col", "trait"]].assign(
        clone=rows["clone"].where(rows["plot"].isna()), **{name: rows[name].str.casefold() for name in _SPELT}
    )
    spellings = rows[column].groupby(place.groupby(list(place), dropna=False).ngroup()).transform("nunique")
    return bool((spellings > 1).mean() > 0.25)


def split_by_treatment(rows: pd.DataFrame) -> Notes:
    """In place: where most of a trial's clones grew under several treatments, each treatment becomes a trial."""
    rows["whole_trial"] = rows["trial"]
    plots = rows[rows["problem"].isna() & rows["treatment"].notna()]
    notes = []
    for trial, own in plots.groupby("trial"):
        treatments = sorted(own["treatment"].unique())
        per_clone = own.groupby("clone")["treatment"].nunique()
        said = f"The trial {trial!r} has the treatments {first_few(treatments)}"
        if (per_clone > 1).mean() > 0.5:
            rows.loc[own.index, "trial"] = f"{trial}-" + own["treatment"]
            said += f", so each is analysed as a trial, such as '{trial}-{treatments[0]}'."
        elif 1 < len(treatments) < max(len(per_clone), 3):
            said += ", but most clones have only one, so treatment and clone effects cannot be separated."
        else:
            continue  # One treatment, or the entry's number under that header.
        notes += [(file, said) for file in own["file"].unique()]
    return notes


def complete_locations(rows: pd.DataFrame) -> None:
    """In place: a row without a location takes that of its plot in another sheet, or else its trial's only location.

    Rows that mostly repeat the plot numbers of that location, and yet are other plots, lie in another field.
    """
    if rows["location"].notna().all() or rows["location"].isna().all():
        return
    rows["location"] = rows["location"].fillna(rows.groupby("plot_id")["location"].transform("first"))
    plots = rows[rows["problem"].isna()]
    by_trial = plots.groupby("trial")["location"]
    is_placed = plots["location"].notna()
    label = [plots["trial"], plots["rep"], plots["plot"].fillna(plots["clone"])]
    is_taken = is_placed.groupby(label, dropna=False).transform("any")[~is_placed]
    is_elsewhere = (
        is_taken.groupby([plots["trial"], plots["file"], plots["sheet"]], dropna=False).transform("mean") > 0.5
    )
    only = by_trial.transform("first").where(by_trial.transform("nunique") == 1)
    rows["location"] = rows["location"].fillna(only[is_elsewhere.index[~is_elsewhere]])
