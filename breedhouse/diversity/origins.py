"""Where clones come from: their coordinates, or else the centre of their country."""

import re
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd

LATITUDE = ("latitude", "declatitude", "decimal_latitude", "lat", "latitud")
LONGITUDE = ("longitude", "declongitude", "decimal_longitude", "lon", "long", "lng", "longitud")
COUNTRY = ("country", "country_of_origin", "origcty", "country_code", "origin", "pais", "pays")
_NUMBER = r"\d{1,3}(?:\.\d+)?"
_DEGREES = re.compile(
    rf"(?P<sign>[-+NSEW]?)\s*(?P<d>{_NUMBER})(?:\s*[°º:\s]\s*(?:(?P<m>{_NUMBER})"
    rf"(?:\s*['′’:\s]\s*(?:(?P<s>{_NUMBER})\s*(?:[\"″”]|'')?)?)?)?)?\s*(?P<side>[NSEW]?)"
)
_GENEBANK = re.compile(r"(?P<sign>)(?P<d>\d{2,3})(?P<m>\d\d|--)(?P<s>\d\d|--)(?P<side>[NSEW])")


def locate(passport: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """clone, latitude, longitude and placed_by for each row that can be placed; and the cells that made no sense."""
    texts = [_first_of(passport, names) for names in (LATITUDE, LONGITUDE, COUNTRY)]
    places, unread, centres = [], [], {name: _centre(name) for name in texts[2].dropna().unique()}
    for clone, latitude, longitude, country in zip(passport.index, *texts, strict=True):
        if pd.notna(latitude) or pd.notna(longitude):
            point = degrees(str(latitude), "NS", 90), degrees(str(longitude), "EW", 180)
            if not np.isnan(point).any() and any(point):  # 0, 0 is how databases spell "unknown".
                places.append((clone, *point, "coordinates"))
                continue
            unread.append(f"{latitude} / {longitude}")
        if centre := centres.get(country):
            places.append((clone, centre[0], centre[1], "country"))
        elif pd.notna(country):
            unread.append(country)
    return pd.DataFrame(places, columns=["clone", "latitude", "longitude", "placed_by"]), unread


def degrees(text: str, sides: str, limit: int) -> float:
    """From `-12.5`, `12,5 S`, `12°30'S` or the genebanks' `123000S`. NaN for anything else."""
    text = text.strip().upper().replace(",", ".").replace("\u2212", "-")
    if not (found := _GENEBANK.fullmatch(text) or _DEGREES.fullmatch(text)):
        return np.nan
    whole, minutes, seconds = (float((found[part] or "0").replace("-", "0")) for part in "dms")
    value, marks = whole + minutes / 60 + seconds / 3600, set(found["sign"] + found["side"])
    if value > limit or max(minutes, seconds) >= 60 or not (marks <= {"+", sides[0]} or marks <= {"-", sides[1]}):
        return np.nan
    return -value if marks & {"-", sides[1]} else value


def _first_of(passport: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    columns = passport.reindex(columns=list(names)).astype("str")
    return reduce(pd.Series.fillna, (columns[name] for name in names))


def _centre(country: str) -> list[float] | None:
    from countryinfo import CountryInfo, CountryNotFoundError

    try:
        return None if country.isdigit() else CountryInfo(country).latlng()
    except CountryNotFoundError:
        return None
