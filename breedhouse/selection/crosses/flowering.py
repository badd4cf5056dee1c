"""What the tables under `germplasm/` say of flowering, and which clone can therefore be pollinated by which."""

import calendar
import re
from datetime import date

import numpy as np
import pandas as pd

from breedhouse.wording import NO, YES, counted

ATTRIBUTES = ("flowers", "sex", "flowering_start", "flowering_end")
SEXES = {
    **dict.fromkeys(["female", "f", "female only", "male sterile"], "female"),
    **dict.fromkeys(["male", "m", "male only", "female sterile"], "male"),
    **dict.fromkeys(["both", "monoecious", "hermaphrodite"], "both"),
}
MONTHS = {
    name.casefold(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
}
TIME = "a number (such as weeks after planting), a date as YYYY-MM-DD, or a month's English name"
EXPECTED = {"flowers": "yes or no", "sex": "female, male or both", "flowering_start": TIME, "flowering_end": TIME}
COLUMNS = ("flowers", "sex", "unit", "start", "end")


def read_flowering(records: pd.DataFrame) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """Per clone: flowers, sex, and the unit, start and end of its flowering. Also a warning for each file with faults.

    `records` has file, line, clone, attribute and value. Where they disagree, the last wins.
    """
    records = records[records["attribute"].isin(ATTRIBUTES)]
    meanings = [_meaning(attribute, value) for attribute, value in records[["attribute", "value"]].to_numpy()]
    records = records.assign(meaning=pd.Series(meanings, records.index, object))
    warnings = []
    for (file, attribute), odd in records[records["meaning"].isna()].groupby(["file", "attribute"]):
        line, clone, value = odd[["line", "clone", "value"]].iloc[0]
        place = f"Line {line}: `{attribute}` is {value[:60]!r} for {clone}. Write {EXPECTED[attribute]}."
        warnings.append((file, f"{place} Plans ignore such cells, for these clones: {counted(odd['clone'])}."))
    said: dict[str, dict] = {}
    files = {}
    for file, clone, attribute, meaning in records.dropna(subset="meaning")[
        ["file", "clone", "attribute", "meaning"]
    ].to_numpy():
        said.setdefault(clone, {})[attribute] = meaning
        if attribute.startswith("flowering"):
            files[clone] = file
    rows = {}
    faulty: dict[str, list[str]] = {}
    for clone, own in said.items():
        window = _window(own.get("flowering_start"), own.get("flowering_end"))
        if window is None:
            faulty.setdefault(files[clone], []).append(clone)
        rows[clone] = (own.get("flowers", True), own.get("sex", "both"), *(window or ("", np.nan, np.nan)))
    for file, clones in faulty.items():
        fault = "`flowering_end` is before `flowering_start`, or is in another unit, or only one of them has a month"
        warnings.append(
            (file, f"{fault}. Correct the two cells; until then plans ignore them, for: {counted(clones)}.")
        )
    flowering = pd.DataFrame(list(rows.values()), list(rows), COLUMNS)
    if len(units := sorted(set(flowering["unit"]) - {""})) > 1:
        mixed = f"Flowering times are given as {' and as '.join(units)}, which cannot be compared. Use one of them."
        warnings.append((", ".join(sorted(set(files.values()))), mixed))
    return flowering, warnings


def can_pollinate(flowering: pd.DataFrame, clones: pd.Index) -> np.ndarray:
    """A square with a row per female and a column per male. What the tables do not say is no obstacle."""
    own = flowering.reindex(clones)
    flowers = own["flowers"].ne(False).to_numpy()
    is_female = flowers & own["sex"].ne("male").to_numpy()
    is_male = flowers & own["sex"].ne("female").to_numpy()
    return np.outer(is_female, is_male) & _overlap(own)


def _overlap(flowering: pd.DataFrame) -> np.ndarray:
    """Two spans meet if one starts within the other. Months go round the year."""
    unit = flowering["unit"].fillna("").to_numpy(str)
    start = flowering["start"].to_numpy(float)
    end = flowering["end"].to_numpy(float)
    starts_within = (start >= start[:, None]) & (start <= end[:, None])
    if (months := np.flatnonzero(unit == "months")).size:
        first, last = start[months], end[months]
        starts_within[np.ix_(months, months)] = (first - first[:, None]) % 12 <= ((last - first) % 12)[:, None]
    are_comparable = (unit == unit[:, None]) & (unit != "")
    return starts_within | starts_within.T | ~are_comparable


def _meaning(attribute: str, value: str) -> object:
    """None if the cell cannot be read."""
    word = re.sub(r"[\s_]+|(?<=[a-z])-", " ", value.casefold()).strip()
    if attribute == "flowers":
        return (dict.fromkeys(YES, True) | dict.fromkeys(NO, False)).get(word)
    if attribute == "sex":
        return SEXES.get(word)
    if word in MONTHS:
        return "months", MONTHS[word]
    if re.fullmatch(r"\d{1,3}([.,]\d{1,2})?", word):
        return "numbers", float(word.replace(",", "."))
    try:
        return "dates", date.fromisoformat(word.removesuffix(" 00:00:00")).toordinal()
    except ValueError:
        return None


def _window(start: tuple[str, float] | None, end: tuple[str, float] | None) -> tuple[str, float, float] | None:
    """Unit, start and end; None if they contradict each other. A side that is not given is open."""
    units = {time[0] for time in (start, end) if time}
    if not units:
        return "", np.nan, np.nan
    unit = units.pop()
    first = start[1] if start else -np.inf
    last = end[1] if end else np.inf
    is_sound = bool(start and end) if unit == "months" else first <= last
    return (unit, first, last) if is_sound and not units else None
