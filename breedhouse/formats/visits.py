"""A trait that was measured on one plot at several times. Each time gives a trait of its own."""

import pandas as pd

from breedhouse.formats.plot_columns import WHERE, Roles
from breedhouse.formats.plot_facts import days
from breedhouse.formats.plots import PLACE, role_cells
from breedhouse.formats.sheets import Sheet
from breedhouse.wording import slug

SAME_VISIT = pd.Timedelta(days=14)
"""Measures that follow each other within this time are repeats."""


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
    return pd.concat([_by_age(own[own["day"].isna()], header), _by_day(own.dropna(subset="day"))])


def _by_age(values: pd.DataFrame, header: str) -> pd.Series:
    """Ages mean the same in every trial, so each is named: `map_3`."""
    has_several = values["age"].cat.codes.groupby([values["plot"], values["trait"]]).transform("nunique") > 1
    ages = values.loc[values["trait"].isin(values.loc[has_several, "trait"]), "age"].dropna().astype("str")
    return ages.map({age: slug(f"{header} {age}") for age in ages.unique()}).astype("str")


def _by_day(values: pd.DataFrame) -> pd.Series:
    """The visit with most plots, or the last of such, keeps the trait's name. Others to its plots take their date."""
    measure = ["trial", "trait"]
    values = values.sort_values([*measure, "day"])
    gaps = values.groupby(measure)["day"].diff()
    values = values.assign(visit=(gaps.isna() | (gaps > SAME_VISIT)).cumsum())
    visits = values.groupby([*measure, "visit"], as_index=False).agg(n=("plot", "nunique"), start=("day", "min"))
    main = visits.sort_values(["n", "start"]).drop_duplicates(measure, keep="last")["visit"]
    is_main = values["visit"].isin(main)
    # A later visit that only fills the gaps belongs to the first.
    is_again = values.assign(is_main=is_main).groupby(["plot", "trait"])["is_main"].transform("any")
    is_apart = ~is_main & (is_again | (is_again.groupby(values["visit"]).transform("mean") >= 0.5))
    starts = visits.set_index("visit")["start"].dt.strftime("%Y_%m_%d")
    return values.loc[is_apart, "visit"].map(starts).astype("str")
