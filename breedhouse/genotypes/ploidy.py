"""Ploidy, and how a dosage of each ploidy is kept in a byte."""

from breedhouse.errors import NotEnoughDataError

FULL = 200
"""No call is above this, at any ploidy. Anything that is, is a gap."""
MAX_PLOIDY = 12
_NAMES = {2: "diploid", 3: "triploid", 4: "tetraploid", 5: "pentaploid", 6: "hexaploid", 8: "octoploid"}


def unit_of(ploidy: int) -> int:
    """The call that stands for one copy: 100 in a diploid, 50 in a tetraploid. Whole dosages are thus exact."""
    return FULL // ploidy


def ploidy_name(ploidy: int) -> str:
    return _NAMES.get(ploidy, f"{ploidy}-ploid")


def require_diploid(ploidy: int, method: str) -> None:
    """`method` begins a sentence, and is in the singular."""
    if ploidy != 2:
        raise NotEnoughDataError(f"{method} is defined only for diploids, and these clones are {ploidy_name(ploidy)}.")
