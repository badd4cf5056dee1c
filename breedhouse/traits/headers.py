"""A trait's header, taken apart into its words, its unit and its ontology id."""

import re
from dataclasses import dataclass

from breedhouse.wording import slug

_ID = re.compile(r"(?:^|[|. \t_])(CO_[0-9]{3}|[A-Z]{2,12})[:._]([0-9]{7})(?![0-9])")
_PER = r" ?(?:per |por |par )?"
_UNITS = {
    "t/ha": rf"(?:t|tons?|tonnes?|ton[ea]ladas?|mg){_PER}(?:ha|hectares?)(?: 1)?",
    "kg/ha": rf"kg{_PER}(?:ha|hectares?)(?: 1)?",
    "q/ha": rf"(?:q|qq|dt){_PER}ha(?: 1)?",
    "bu/acre": rf"bu{_PER}(?:a|ac|acre)",
    "cwt/acre": rf"cwt{_PER}(?:a|ac|acre)",
    "µg/g": rf"[uμ]g{_PER}g|mg{_PER}kg|ppm",
    "mg/100 g": rf"mg{_PER}100 g",
    "mg/g": rf"mg{_PER}g",
    "g/kg": rf"g{_PER}kg",
    "%": rf"percent(?:age)?|pct|perc|po?u?rcenta[gj]em?|g{_PER}100 g",
    "ratio": "ratio|proportion|proporcao|proporcion",
    "kg": "kgs?",
    "lb": "lbs?",
    "cm": "cm",
    "mm": "mm",
    "inches": "inch(?:es)?",
    "g": r"(?<![0-9] )g(?= ?$| per | plot| plant)|grams?",
    "m": r"(?<![0-9] )m$|met(?:re|er)s?",
}
_TIME = r"(?:months?|weeks?|days?|map|wap|dap|mes|meses|mois|dias?|jours?)"
_SCALE = re.compile(
    rf"\b(?<!plants )(?<![^0-9] month )(?<![^0-9] week )([01]) (?:to |a )?([2-9]|10)\b(?! {_TIME}\b)(?! [0-9]+ [0-9])"
)


@dataclass(frozen=True)
class Phrase:
    words: str
    """In lower case, without accents and without the unit. Numbers stand apart."""
    unit: str | None
    """A scale of scores is a unit too, and is written as `1–5`."""


def split_id(header: str) -> tuple[str, str | None]:
    """A header's words and its last ontology id, as Breedbase writes them or as R saves them."""
    found = _ID.findall(header)
    return _ID.sub(" ", header), ":".join(found[-1]) if found else None


def phrase_of(text: str) -> Phrase:
    spaced = slug(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text).replace("%", " percent ")).replace("_", " ")
    words = re.sub(r"(?<=[0-9])(?=[a-z])|(?<=[a-z])(?=[0-9])", " ", spaced)
    for unit, pattern in _UNITS.items():
        if found := re.search(rf"\b(?:{pattern})\b", words):
            return Phrase(_without(words, found), unit)
    if scales := list(_SCALE.finditer(words)):
        return Phrase(_without(words, scales[-1]), f"{scales[-1][1]}–{scales[-1][2]}")
    return Phrase(words, None)


def scale_of(unit: str | None) -> tuple[float, float] | None:
    """The least and the greatest score, if the unit is a scale of scores."""
    found = re.fullmatch("([0-9]+)–([0-9]+)", unit or "")
    return (float(found[1]), float(found[2])) if found else None


def _without(words: str, found: re.Match[str]) -> str:
    return " ".join(f"{words[: found.start()]} {words[found.end() :]}".split())
