"""A trait that was measured on one plot at several times. Each time gives a trait of its own."""

import pandas as pd

from breedhouse.formats.io.sheets import Sheet
from breedhouse.formats.trials.plot_columns import WHERE, Roles
from breedhouse.formats.trials.plots import PLACE, role_cells
from breedhouse.trials.cleaning.dates import days
from breedhouse.wording import slug

SAME_VISIT = pd.Timedelta(days=14)
"""Measures that follow each other within this time are repeats."""
_MEASURE = ["trial", "trait"]
_LIKE_A_DATE = r"\d+[-/.]\d+[-/.]\d+"


def visit_names(sheet: Sheet, roles: Roles, rows: pd.DataFrame, values: pd.DataFrame) -> pd.Series:
    """What to add to the trait's name, for those values that need it.

    `values` has `at`, `trait` and perhaps a `day` from the cell's own timestamp.
    """
    times = role_cells(sheet, roles, "time")
    if times.isna().all() and "day" not in values:
        return pd.Series(dtype="str")
    at = values["at"].to_numpy()
    dates = days(times)
    own = pd.DataFrame(
        {
            "trial": rows.groupby(WHERE, dropna=False).ngroup().to_numpy()[at],
            "plot": rows.groupby([*PLACE, "name"], dropna=False).ngroup().to_numpy()[at],
            "trait": values["trait"].cat.codes,
            "day": dates.to_numpy()[at],
            "age": pd.Categorical(times.where(dates.isna())).take(at),
        }
    )
    if "day" in values:
        own["day"] = values["day"].fillna(own["day"])
    own = own[rows["problem"].isna().to_numpy()[at]]
    header = " ".join(sheet.header[column] for column in roles.get("time", ()))
    undated = own[own["day"].isna()]
    is_date = undated["age"].isin(times[times.str.match(_LIKE_A_DATE, na=False)])
    names = [_by_age(undated[~is_date], header), _by_text(undated[is_date]), _by_day(own.dropna(subset="day"))]
    return pd.concat(names)


def _by_age(values: pd.DataFrame, header: str) -> pd.Series:
    """Ages mean the same in every trial, so each is named: `map_3`."""
    has_several = values["age"].cat.codes.groupby([values["plot"], values["trait"]]).transform("nunique") > 1
    ages = values.loc[values["trait"].isin(values.loc[has_several, "trait"]), "age"].dropna().astype("str")
    return ages.map({age: slug(f"{header} {age}") for age in ages.unique()}).astype("str")


def _by_day(values: pd.DataFrame) -> pd.Series:
    values = values.sort_values([*_MEASURE, "day"])
    gaps = values.groupby(_MEASURE)["day"].diff()
    values = values.assign(visit=(gaps.isna() | (gaps > SAME_VISIT)).cumsum())
    return _other_visits(values, values.groupby("visit")["day"].min().dt.strftime("%Y_%m_%d"))


def _by_text(values: pd.DataFrame) -> pd.Series:
    """05/03/2024 may be a day or a month before 06/03/2024, so each such date is a visit of its own."""
    values = values.assign(visit=values.groupby([*_MEASURE, "age"], observed=True).ngroup())
    return _other_visits(values, values.groupby("visit")["age"].first().astype("str").map(slug))


def _other_visits(values: pd.DataFrame, dates: pd.Series) -> pd.Series:
    """The visit with most plots, or the last of such, keeps the trait's name. Others to its plots take their date."""
    visits = values.groupby([*_MEASURE, "visit"], as_index=False).agg(n=("plot", "nunique"))
    main = visits.sort_values(["n", "visit"]).drop_duplicates(_MEASURE, keep="last")["visit"]
    is_main = values["visit"].isin(main)
    # A later visit that only fills the gaps belongs to the first.
    is_again = values.assign(is_main=is_main).groupby(["plot", "trait"])["is_main"].transform("any")
    is_apart = ~is_main & (is_again | (is_again.groupby(values["visit"]).transform("mean") >= 0.5))
    return values.loc[is_apart, "visit"].map(dates).astype("str")
