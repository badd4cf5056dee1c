"""Pedigrees written as one string (Purdy et al. 1968), or with `x` between the parents.

`A/B//C/3/D` is ((A × B) × C) × D: the highest separator is the last cross. `A*2/B` is the backcross A × (A × B).
An intermediate cross is a parent like any other, named by its own string.
"""

import re
from collections.abc import Container

Parents = dict[str, tuple[str, str]]
MAX_LENGTH = 400
"""A longer string is not read."""
_TIMES = r"\s+[xX*]\s+|\s*×\s*|(?<=[)\]])\s*[xX]\s*|\s*[xX]\s*(?=[(\[])"
_DOSE = re.compile(r"(?P<before>[2-9])\*(?P<late>.+)|(?P<early>.+)\*(?P<after>[2-9])")


class _UnclearError(Exception):
    """The string can be read in several ways, or in none."""


def parse_pedigree(text: str, known: Container[str] = ()) -> tuple[tuple[str, str], Parents] | None:
    """The two parents, and the parents of each intermediate cross. None if the string shows no certain cross.

    `known` has the names of clones, in lower case. They tell a slash within a name from one between two names.
    """
    crosses: Parents = {}
    try:
        parents = _last_cross(_unwrapped(text), known, crosses) if len(text) <= MAX_LENGTH else None
    except _UnclearError:
        return None
    return parents and (parents, crosses)


def _last_cross(text: str, known: Container[str], crosses: Parents) -> tuple[str, str] | None:
    """None for a plain name. Adds the earlier crosses to `crosses`."""
    if not (separator := _last_separator(text, known)):
        return None
    sides = [text[: separator.start()].strip(), text[separator.end() :].strip()]
    if not all(sides):
        raise _UnclearError
    for at, side in enumerate(sides):
        if (dose := _DOSE.fullmatch(side)) and not _separators(side):
            recurrent, times = dose["late"] or dose["early"], int(dose["before"] or dose["after"])
            fewer = recurrent if times == 2 else f"{times - 1}*{recurrent}" if at else f"{recurrent}*{times - 1}"
            earlier = separator[0].join([sides[0], fewer] if at else [fewer, sides[1]])
            sides = [earlier, recurrent] if at else [recurrent, earlier]
            break
    female, male = map(_unwrapped, sides)
    for parent in (female, male):
        if parent.lower() not in known and (own := _last_cross(parent, known, crosses)):
            crosses[parent] = own
    return female, male


def _last_separator(text: str, known: Container[str]) -> re.Match[str] | None:
    found = _separators(text)
    if found and found[0][0] == "/":
        in_names = [slash for slash in found if re.fullmatch("[0-9]/[0-9]", text[slash.start() - 1 : slash.end() + 1])]
        n_known = [sum(s.strip().lower() in known for s in (text[: at.start()], text[at.end() :])) for at in found]
        if max(n_known):
            found = [slash for slash, count in zip(found, n_known, strict=True) if count == max(n_known)]
        elif len(in_names) < len(found) or len(found) == 1:  # As in TMS98/0505.
            found = [slash for slash in found if slash not in in_names]
    if len(found) > 1:
        raise _UnclearError
    return found[0] if found else None


def _separators(text: str) -> list[re.Match[str]]:
    """Those of the highest order outside brackets."""
    orders = sorted(set(re.findall("/([3-9]|1[0-9])(?=/)", text)), key=int, reverse=True) if "//" in text else []
    for pattern in (_TIMES, *(f"/{order}/" for order in orders), "///", "//", "/"):
        if found := [match for match in re.finditer(pattern, text) if not _depth(text[: match.start()])]:
            return found
    return []


def _depth(text: str) -> int:
    return sum(map(text.count, "([")) - sum(map(text.count, ")]"))


def _unwrapped(text: str) -> str:
    text = text.strip()
    is_wrapped = text.startswith(("(", "[")) and text.endswith((")", "]"))
    if is_wrapped and all(_depth(text[:end]) for end in range(1, len(text))):
        return _unwrapped(text[1:-1])
    return text
