"""What a variable of a Crop Ontology dictionary means. Its categories may show the better end."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from breedhouse.traits.headers import phrase_of
from breedhouse.traits.quantities import Quantity, quantity_of
from breedhouse.traits.scores import better_end

COLUMNS = ("ontology_id", "names", "trait_name", "trait_class", "scale_name", "scale_class", "low", "high")
CATEGORIES = ("first_category", "last_category")


def meaning_of_variable(variable: Mapping[Any, Any]) -> tuple[Quantity | None, str | None]:
    """Its quantity and unit, from a row of `COLUMNS` and `CATEGORIES`."""
    text = {name: value.casefold() if isinstance(value, str) else "" for name, value in variable.items()}
    words = phrase_of(text["trait_name"]).words
    quantity = quantity_of(words)
    if not text["scale_class"].startswith(("ordinal", "nominal")):
        return quantity, phrase_of(text["scale_name"]).unit
    has_limits = pd.notna(variable["low"]) and pd.notna(variable["high"])
    unit = f"{variable['low']:g}–{variable['high']:g}" if has_limits else None
    is_health = text["trait_class"].startswith("biotic")
    if text["scale_class"].startswith("ordinal"):
        if direction := better_end(text["first_category"], text["last_category"]):
            return Quantity("disease" if is_health else words, "goal", direction, "", is_health=is_health), unit
        if not text["trait_class"].startswith("morpholog"):
            is_clear = quantity and (not quantity.direction or re.search("severity|incidence|damage", words))
            return quantity if is_clear else None, unit
    return Quantity("appearance", "descriptor", None, ""), unit
