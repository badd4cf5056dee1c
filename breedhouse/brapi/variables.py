"""Variables: their headers in a download, and the table of their scales."""

import math
from collections.abc import Iterable

from breedhouse.brapi.folder import as_csv
from breedhouse.brapi.records import Scale, Variable
from breedhouse.formats.trials.scales import SCALE_HEADER
from breedhouse.traits.headers import split_id


def header_of(name: str, variable_id: str) -> str:
    """`name|CO_334:0000092`. Breedbase's names are so already; other servers have the ontology's id as their own."""
    is_ontology_id = split_id(variable_id)[1] == variable_id
    if name and is_ontology_id and split_id(name)[1] is None:
        return f"{name}|{variable_id}"
    return name or variable_id


def scale_table(variables: Iterable[Variable]) -> bytes:
    rows = [
        [header_of(variable.observation_variable_name, variable.id), variable.id, *_described(variable.scale)]
        for variable in variables
    ]
    return as_csv([SCALE_HEADER, *sorted(rows)])


def _described(scale: Scale) -> list[str]:
    """The type, units, least and greatest value, and categories. An ordinal scale's categories bound it too."""
    valid = scale.valid_values
    categories = [category if isinstance(category, str) else category.value for category in valid.categories]
    limits = [valid.minimum_value or valid.min, valid.maximum_value or valid.max]
    if scale.data_type == "Ordinal" and not any(limits) and categories and all(map(_is_number, categories)):
        limits = [min(categories, key=float), max(categories, key=float)]
    limits = [limit if _is_number(limit) and scale.data_type != "Date" else "" for limit in limits]
    if all(limits) and float(limits[0]) >= float(limits[1]):  # Zeros for both mean that none were entered.
        limits = ["", ""]
    return [scale.data_type, scale.units, *limits, "/".join(categories)]


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
