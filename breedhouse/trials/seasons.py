"""The order of seasons in time, from their labels."""

import re
from collections.abc import Iterable


def season_order(season: str) -> tuple[list[int], list[int], str]:
    """By the year wherever it stands, then by other numbers, then by the letters: `wet 2019` is before `dry 2020`."""
    numbers = [int(digits) for digits in re.findall(r"[0-9]{1,9}", season)]
    return [number for number in numbers if 1000 <= number < 3000][:1], numbers, season


def latest_first(seasons: Iterable[str]) -> list[str]:
    return sorted(set(seasons), key=season_order, reverse=True)
