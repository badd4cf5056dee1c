"""What one header means: by its ontology id, or else by its words."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from breedhouse.traits.dictionary import meaning_of_variable
from breedhouse.traits.headers import Phrase, phrase_of, scale_of, split_id
from breedhouse.traits.quantities import Quantity, quantity_of
from breedhouse.traits.scores import direction_in_legend, names_an_amount
from breedhouse.traits.synonyms import CASSAVA, CASSAVA_SCORES, common_words, spelt_out, word_spelt_out
from breedhouse.wording import slug

SOURCES = ("settings", "index", "ontology id", "dictionary", "header", "none")
"""The best first."""
DAYS = "days after planting"
_LOG = re.compile(r"^(?:log ?(?:10 |e )?|ln )|(?: log| ln)$")
_OF_GRAIN = re.compile(r"\b(?:grains?|kernels?|panicles?|spikes?|ears?|pods?|heading|silking|tillers?|gy|dtf|dth)\b")
_GREATEST = {"%": 100.0, "ratio": 1.0}
_MOST_DRY_MATTER = 60


@dataclass(frozen=True)
class Meaning:
    quantity: Quantity | None
    words: str
    """Equal for headers that say the same, whatever their language and unit."""
    source: str = "header"
    stated_unit: str | None = None
    """What the header itself says."""
    usual_unit: str | None = None
    """What its id or its abbreviation implies."""
    is_standard: bool = False
    """True if the header is the one that `usual_unit` belongs to, and no one's own wording beside an id."""
    is_abbreviated: bool = False
    is_log: bool = False
    is_bare_score: bool = False
    """True if the header names a fault, and does not say that higher values mean more of it."""

    @property
    def unit(self) -> str | None:
        unit = self.stated_unit or self.usual_unit
        if self.is_log:
            return f"log({unit})" if unit else "log"
        return DAYS if self.quantity and self.quantity.name == "date" else unit

    @property
    def range(self) -> tuple[float, float] | None:
        """The possible values, where the header's unit agrees with what is known of the quantity."""
        unit = self.stated_unit or (self.usual_unit if self.is_standard else None)
        if self.is_log or not self.quantity or self.quantity.role in ("bookkeeping", "unknown"):
            return None
        is_share = self.quantity.is_health or self.quantity.name in ("dry matter", "starch", "protein", "oil")
        is_share |= self.quantity.name in ("harvest index", "sprouting", "lodging")
        return (0.0, _GREATEST[unit]) if is_share and unit in _GREATEST else scale_of(unit)


class Vocabulary:
    """The built-in words and ids, and the variables of a site's Crop Ontology dictionaries."""

    def __init__(self, dictionary: pd.DataFrame | None = None, site_headers: Iterable[str] = ()) -> None:
        variables = [] if dictionary is None else dictionary.to_dict("records")
        self._by_id = {variable["ontology_id"]: variable for variable in variables}
        self._by_name: dict[str, list[Mapping[Any, Any]]] = {}
        for variable in self._by_id.values():
            for name in set(map(slug, variable["names"].split(","))):
                self._by_name.setdefault(name, []).append(variable)
        self._is_grain_crop = any(_OF_GRAIN.search(phrase_of(header).words) for header in site_headers)

    def meaning(self, header: str, ontology_id: str | None = None, median: float | None = None) -> Meaning:
        """An id wins over the words. If they name opposite directions, one of them is wrong, and nothing is known."""
        text = split_id(header)[0]
        own = _by_words(text)
        if known := self._of_id(ontology_id or ""):
            if are_opposed(own, known) and known.source != "dictionary":
                return Meaning(None, own.words, "none", own.stated_unit)
            is_standard = not own.words or own.words == known.words or known in self._of_name(text)
            return replace(known, stated_unit=own.stated_unit, is_standard=is_standard, is_log=own.is_log)
        if len({(one.quantity, one.usual_unit) for one in self._of_name(text)}) == 1:
            if are_opposed(own, self._of_name(text)[0]):
                return Meaning(None, own.words, "none", own.stated_unit)
            return replace(self._of_name(text)[0], stated_unit=own.stated_unit, is_standard=True, is_abbreviated=True)
        # In a grain crop, DM is days to maturity or downy mildew.
        if "dm" in phrase_of(text).words.split() and (
            self._is_grain_crop or (own.stated_unit is None and (median or 0) > _MOST_DRY_MATTER)
        ):
            return Meaning(None, slug(text), "none", own.stated_unit)
        return own

    def _of_name(self, text: str) -> list[Meaning]:
        return [_of_variable(variable) for variable in self._by_name.get(slug(text), ())] if slug(text) else []

    def _of_id(self, ontology_id: str) -> Meaning | None:
        number = int(ontology_id[-7:]) if ontology_id.startswith("CO_334:") else 0
        if number in CASSAVA_SCORES:
            return Meaning(CASSAVA_SCORES[number][0], ontology_id, "ontology id", None, CASSAVA_SCORES[number][1])
        if number in CASSAVA:
            known = _by_words(CASSAVA[number])
            return Meaning(known.quantity, known.words, "ontology id", None, known.stated_unit)
        return _of_variable(self._by_id[ontology_id]) if ontology_id in self._by_id else None


def are_opposed(*meanings: Meaning) -> bool:
    return {one.quantity.direction for one in meanings if one.quantity} >= {"higher", "lower"}


def _of_variable(variable: Mapping[Any, Any]) -> Meaning:
    quantity, unit = meaning_of_variable(variable)
    return Meaning(quantity, variable["ontology_id"], "dictionary" if quantity else "none", None, unit)


def _by_words(text: str) -> Meaning:
    phrase = phrase_of(text)
    bare = _LOG.sub("", phrase.words)
    is_log = bare != phrase.words and bool(spelt_out(bare) or quantity_of(bare))
    words = bare if is_log else phrase.words
    if long := spelt_out(words):
        spelt = phrase_of(long)
    else:
        parts = (phrase_of(long).words if (long := word_spelt_out(word)) else word for word in words.split())
        spelt = Phrase(" ".join(parts), None)
    quantity = quantity_of(spelt.words)
    # A score of something good may run either way. The colour chart of carotenoids is the same everywhere.
    if quantity and quantity.direction == "higher" and scale_of(phrase.unit) and quantity.name != "carotenoids":
        quantity = None
    is_fault = quantity is not None and (quantity.is_health or quantity.name == "lodging")
    is_amount = names_an_amount(spelt.words) or bool(phrase.unit and not scale_of(phrase.unit))
    if direction := direction_in_legend(text):
        quantity = replace(quantity or Quantity("score", "goal", None, ""), role="goal", direction=direction)
    return Meaning(
        quantity,
        common_words(spelt.words),
        "header" if quantity else "none",
        phrase.unit,
        spelt.unit,
        is_standard=True,
        is_abbreviated=spelt.words != words or "obs" in words.split(),
        is_log=is_log,
        is_bare_score=is_fault and not (is_amount or direction or is_log),
    )
