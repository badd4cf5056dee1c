"""The season and the location within the name of an environment, such as `IA_2012` or `Hancock15`."""

import re

import pandas as pd

from breedhouse.formats.io.cells import present
from breedhouse.formats.io.headers import ENVIRONMENT, header_key
from breedhouse.formats.io.sheets import Sheet
from breedhouse.formats.trials.plot_columns import Roles

_LONG_YEAR = re.compile(r"(?<![0-9])(19[5-9][0-9]|20[0-9]{2})(?![0-9])")
_SHORT_YEAR = re.compile(r"(?<![0-9])[0-9]{2}(?![0-9])")
_COUNTED = r"(?i)[a-z]?|env\w*|amb\w*|site|loc\w*|trial|field|exp\w*"
"""Beside these, two digits count environments."""
_PART_OF_YEAR = (
    r"(?i)[a-c1-3]|(wet|dry|rainy|main|off|early|late|spring|summer|autumn|fall|winter|kharif|rabi|safrinha|seca"
    r"|chuva|lluvias?|ver[aã]n?o|in?vi?erno|hiver|[eé]t[eé]).*"
)


def years_in(names: pd.Series) -> pd.DataFrame | None:
    """Per cell, the `year`, the `rest` of the name and whether the year `is_short`. None unless each has one year."""
    parts = {}
    for name in names.dropna().unique():
        found = list(_LONG_YEAR.finditer(name)) or list(_SHORT_YEAR.finditer(name))
        if len(found) != 1:
            return None
        digits, (start, end) = found[0][0], found[0].span()
        century = "" if len(digits) == 4 else "19" if digits >= "70" else "20"
        rest = "_".join(filter(None, (side.strip(" _.:/-") for side in (name[:start], name[end:]))))
        parts[name] = (century + digits, rest, bool(century))
    table = pd.DataFrame.from_dict(parts, orient="index", columns=["year", "rest", "is_short"])
    return table.reindex(names).set_axis(names.index) if parts else None


def take_seasons_from_names(sheet: Sheet, roles: Roles, rows: pd.DataFrame, folder: str | None) -> list[str]:
    """In place, in a sheet without seasons. Returns a doubt that says what was done.

    Four digits serve in any trial's or location's name where no folder gives the season. An environment is a location
    in a year, so in its name two digits serve too, and a folder gives way unless it can be the one season of the sheet.
    """
    if rows["season"].notna().any():
        return []
    for role in ("year_in", "trial", "location"):
        if role not in roles:
            continue
        column = roles[role][0]
        names = present(sheet.cells[column]).where(rows["problem"].isna())
        is_environment = header_key(sheet.header[column]) in ENVIRONMENT
        if not (role == "year_in" or is_environment or folder is None) or (found := years_in(names)) is None:
            continue
        if role != "year_in" and not _is_certain(found.dropna(), is_environment, folder):
            continue
        part = f"-{folder}" if folder and re.fullmatch(_PART_OF_YEAR, folder) else ""
        rows["season"] = found["year"].astype("str") + part
        if is_environment and roles.get("location", [column]) == [column]:
            rows["location"] = present(found["rest"].astype("str"))
        first = names.first_valid_index()
        return [f"The seasons were read from {sheet.header[column]!r}: {names[first]!r} is in {rows['season'][first]}."]
    return []


def _is_certain(found: pd.DataFrame, is_environment: bool, folder: str | None) -> bool:
    is_short = found["is_short"].astype(bool)
    if is_short.any() and (not is_environment or found["rest"][is_short].str.fullmatch(_COUNTED).any()):
        return False
    if (found["year"][is_short].between("2040", "2069")).any():
        return False
    return not re.search("[0-9]{2}", folder or "") or found["year"].nunique() > 1
