"""A trait's values in a sentence, with their unit."""

import numpy as np

from breedhouse.reports.page import Tables


def trait_units(tables: Tables) -> dict[str, str]:
    """Of the traits whose unit is known."""
    return dict(tables.read("traits", "trait", "unit").dropna().to_numpy())


def quantity(value: float, unit: str | None = None) -> str:
    """Three digits or all whole ones, and never an exponent: `0.0421`, `4.10 t/ha`, `15,234 kg/ha`.

    A unit that is a scale, such as `1–5`, stands in brackets.
    """
    decimals = int(np.clip(2 - np.floor(np.log10(abs(value) or 1)), 0, 6))
    text = f"{value:,.{decimals}f}"
    if not unit:
        return text
    is_scale = "–" in unit or unit.startswith(("log", "ratio", "score"))
    return f"{text} ({unit})" if is_scale else f"{text}\N{NO-BREAK SPACE}{unit}"
