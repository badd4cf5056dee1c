"""Finds the plots that several files of a season hold."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from breedhouse.graphs import linked_groups

SAME_VALUES = 0.8
"""Cohen's kappa from which a sheet that names no trial, or another location, is taken for a copy."""
_PLACE = ("location", "treatment", "rep", "block", "plot", "row", "col")


def identify_plots(rows: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Add `copy`, a number per trial of each sheet, and `plot_id`, which the rows of one plot share in every file.

    `rows` is numbered from 0, and `values` refers to it by `at`. A sheet that names no trial, or no clones, takes
    them from the sheet that it turns out to repeat.
    """
    rows, sources = _completed(rows)
    site = rows["location"].mask(rows["is_trial_named"])  # Each may be a trial that another sheet names.
    rows["copy"] = rows.groupby(["file", "sheet", "twin", "trial", site], sort=False, dropna=False).ngroup()
    unit = rows.groupby(["file", "sheet", "first_line"], sort=False).ngroup().to_numpy()
    plots = rows.assign(unit=unit)[rows["problem"].isna() & (rows["line"] == rows["first_line"])]
    links = [unit[sources]]
    adopted: dict[int, str] = {}
    if len(pairs := _candidates(plots)):
        keys = pd.DataFrame({column: _codes(plots[column], column) for column in (*_PLACE, "plot_name", "clone")})
        keys["unit"] = plots["unit"].to_numpy()
        keys["is_long_name"] = plots["plot_name"].str.contains(r"\D.*\D.*\D.*\D.*\D").to_numpy(bool)
        copies = dict(list(keys.groupby(plots["copy"].to_numpy())))
        about = plots.drop_duplicates("copy").set_index("copy")
        measured = cache(lambda: _measured(values, unit))
        for first, second in pairs:
            is_named = about.loc[[first, second], "is_trial_named"].to_numpy()
            by_name = about.at[first, "file"] != about.at[second, "file"] and _share_names(
                copies[first], copies[second]
            )
            same = _same_plots(copies[first], copies[second], names_suffice=by_name)
            is_sure = is_named.all() or (by_name and is_named[0])
            if about.at[first, "twin"] != about.at[second, "twin"]:
                links.append(_twin_plots(copies[first], copies[second], same))
                continue
            found = [same] if len(same) and (is_sure or _values_agree(same, measured())) else []
            found += [m for m in _at_other_locations(copies[first], copies[second]) if _values_agree(m, measured())]
            if found and not is_named.all():
                adopted.setdefault(second, adopted.get(first, about.at[first, "trial"]))
            links += found
    plot_id = linked_groups(unit.max(initial=0) + 1, *np.concatenate(links).T)[unit]
    trial = rows["copy"].map(adopted).astype("str").fillna(rows["trial"])
    return rows.assign(plot_id=plot_id + 1, trial=trial)


def _codes(cells: pd.Series, column: str) -> np.ndarray:
    """A number per spelling, or −1. A spreadsheet turns plot `001` into `1`, but clone `007` is not clone `7`."""
    if column != "clone":
        cells = cells.str.replace(r"^0+([0-9]+)$", r"\1", regex=True)
    return cells.str.casefold().factorize()[0]


def _completed(rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """An upload sheet or an export may have only the plots' names or ids: all else comes from the row with the clone.

    Also returns the pairs of rows that were joined in this way.
    """
    rows, is_bare = rows.copy(), rows["name"].isna() & rows["problem"].isna()
    sources = [np.empty((0, 2), int)]
    if not is_bare.any():
        return rows, sources[0]
    known = rows[rows["name"].notna() & rows["problem"].isna()].sort_values("is_trial_named", kind="stable")
    known = known.assign(source=known.index, named_trial=known["trial"].where(known["is_trial_named"]))
    for id_column, within in product(("plot_name", "unit_id"), (["trial"], [])):
        if not is_bare.any():
            break
        key = [*within, id_column]
        own = known.dropna(subset=id_column)
        is_clear = own.groupby(key)[["clone", "named_trial", "location"]].transform("nunique").max(axis=1) == 1
        own = own[is_clear].drop_duplicates(key, keep="last")
        found = rows.loc[is_bare, key].reset_index(names="bare").merge(own, on=key).set_index("bare")
        for column in ("name", "clone", "trial", "is_trial_named", *_PLACE, "plot_width", "plot_length"):
            rows.loc[found.index, column] = found[column]
        is_bare[found.index] = False
        sources.append(np.column_stack([found.index, found["source"]]).astype(int))
    reason = "the row names no clone, and no other file of the season has its plot"
    is_ambiguous = rows["plot_name"].isin(known["plot_name"].dropna()) | rows["unit_id"].isin(known["unit_id"].dropna())
    rows.loc[is_bare, "problem"] = reason
    rows.loc[is_bare & is_ambiguous, "problem"] = (
        "the row names no clone, and several trials of the season have its plot"
    )
    return rows, np.concatenate(sources)


def _candidates(plots: pd.DataFrame) -> list[tuple[int, int]]:
    """Copies that may hold the same plots: those of one trial, and unnamed ones with most of another's clones.

    In each pair a named copy comes first, else the one with the shorter name.
    """
    about = plots.drop_duplicates("copy")
    if len(about) < 2:
        return []
    about = about.assign(key=about["trial"].str.casefold(), length=about["trial"].str.len())
    # Letter case counts only where one sheet has both spellings: Breedbase then holds two trials.
    spellings = about.groupby(["file", "sheet", "key"])["trial"].transform("nunique")
    about["key"] = about["key"].mask(spellings > 1, about["trial"])
    about = about.sort_values(["is_trial_named", "length", "trial", "copy"], ascending=[False, True, True, True])
    order = dict(zip(about["copy"], range(len(about)), strict=True))
    by_name = defaultdict(list)
    for copy, key in zip(about["copy"], about["key"], strict=True):
        by_name[key].append(copy)
    sheet = about.groupby(["file", "sheet", "twin"]).ngroup().set_axis(about["copy"]).to_dict()
    pairs = {pair for own in by_name.values() for pair in combinations(own, 2) if sheet[pair[0]] != sheet[pair[1]]}
    unnamed = about.loc[~about["is_trial_named"], "copy"]
    if len(unnamed):
        entries = plots[["copy", "clone"]].drop_duplicates()
        grown = coo_array((np.ones(len(entries)), (entries["copy"], entries["clone"].factorize()[0]))).tocsr()
        shared, sizes = (grown[unnamed.to_numpy()] @ grown.T).tocoo(), grown.sum(axis=1)
        for one, other, count in zip(unnamed.to_numpy()[shared.row], shared.col, shared.data, strict=True):
            if sheet[one] != sheet[other] and count >= min(sizes[one], sizes[other]) / 2:
                pairs.add((one, other) if order[one] < order[other] else (other, one))
    return sorted(pairs, key=lambda pair: (order[pair[0]], order[pair[1]]))


def _same_plots(first: pd.DataFrame, second: pd.DataFrame, *, names_suffice: bool = False) -> np.ndarray:
    """Pairs of units, by the surest key that both copies have. Cells are codes, with −1 for an empty one."""
    both = [column for column in ("plot_name", *_PLACE) if (first[column] >= 0).any() and (second[column] >= 0).any()]
    field = [column for column in ("location", "treatment") if column in both]
    site = [] if names_suffice else field
    keys = [[*site, "plot_name"]] * ("plot_name" in both)
    keys += [field + [column for column in ("rep", "plot") if column in both]] * ("plot" in both)
    found = [np.empty((0, 2), int)]
    for key in keys:
        sides = [side[side[key[-1]] >= 0].drop_duplicates(key, keep=False) for side in (first, second)]
        pairs = sides[0].merge(sides[1], on=key)
        # A few clones may have been corrected. If most differ, these are other plots with the same numbers.
        if (pairs["clone_x"] == pairs["clone_y"]).sum() * 2 > len(pairs):
            found.append(pairs[["unit_x", "unit_y"]].to_numpy())
            first, second = first[~first["unit"].isin(pairs["unit_x"])], second[~second["unit"].isin(pairs["unit_y"])]
    key = [column for column in both if column != "plot_name"] + ["clone"]
    sides = [side.assign(turn=side.groupby(key).cumcount()) for side in (first, second)]
    pairs = sides[0].merge(sides[1], on=[*key, "turn"])
    if len(pairs) * 2 > min(len(first), len(second)):  # Fewer are the checks that two sets of entries share.
        found.append(pairs[["unit_x", "unit_y"]].to_numpy())
    return np.concatenate(found)


def _twin_plots(first: pd.DataFrame, second: pd.DataFrame, same: np.ndarray) -> np.ndarray:
    """Twins have the same values on the same clones or on the same plots, though all else may be spelt otherwise."""
    found = [same]
    for key in ("clone", "plot"):
        sides = [side.assign(turn=side.groupby(key).cumcount())[side[key] >= 0] for side in (first, second)]
        found.append(sides[0].merge(sides[1], on=[key, "turn"])[["unit_x", "unit_y"]].to_numpy())
    return next((pairs for pairs in found if len(pairs) * 2 > min(len(first), len(second))), same)


def _at_other_locations(first: pd.DataFrame, second: pd.DataFrame) -> Iterator[np.ndarray]:
    """The pairs of units for each way in which a location of one copy may have been renamed in the other."""
    sites = [set(side["location"].unique()) - {-1} for side in (first, second)]
    for one, other in product(sorted(sites[0] - sites[1]), sorted(sites[1] - sites[0])):
        sides = first[first["location"] == one], second[second["location"] == other]
        if len(same := _same_plots(*(side.assign(location=-1) for side in sides))):
            yield same


def _share_names(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Whether the copies share plot names that are long enough to belong to one trial alone, as Breedbase's are."""
    shared = second[(second["plot_name"] >= 0) & second["plot_name"].isin(first["plot_name"])]
    return len(shared) > 0 and bool(shared["is_long_name"].all())


def _measured(values: pd.DataFrame, unit: np.ndarray) -> pd.DataFrame:
    """Each unit's first number for each trait, as Field Book's table export has it. Sorted by unit."""
    found = pd.DataFrame({"unit": unit[values["at"]], "trait": values["trait"].cat.codes, "value": values["value"]})
    return found.dropna().drop_duplicates(["unit", "trait"]).sort_values("unit")


def _values_agree(same: np.ndarray, measured: pd.DataFrame) -> bool:
    def of(units: np.ndarray) -> pd.DataFrame:
        start, stop = measured["unit"].searchsorted([units.min(), units.max() + 1])
        return measured.iloc[start:stop].merge(pd.DataFrame({"unit": units, "pair": np.arange(len(units))}))

    both = of(same[:, 0]).merge(of(same[:, 1]), on=["pair", "trait"])
    if both.empty:
        return False
    alike = both.groupby(["trait", "value_x"])["pair"].transform("size")
    chance = (alike / both.groupby("trait")["pair"].transform("size")).mean()
    return chance < 1 and (np.isclose(both["value_x"], both["value_y"]).mean() - chance) / (1 - chance) >= SAME_VALUES
