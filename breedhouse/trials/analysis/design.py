"""Tells a trial's design, and the terms that it can support, from its plots."""

from dataclasses import dataclass

import numpy as np

from breedhouse.mixed.model import renumbered

FACTORS = ("clone", "rep", "block", "row", "col")
TERMS = FACTORS[1:]
MAX_LEVELS = 1000
"""A term with more levels than this is not fitted."""
COMPLETE = 0.8
"""Complete blocks may have lost some plots, but hold at least this share of the clones."""


@dataclass(frozen=True)
class Design:
    name: str
    terms: dict[str, np.ndarray]
    """Each fitted term's level per plot, from 0 without gaps."""
    for_entries: tuple[str, ...] = ()
    """The terms that the repeated plots are too few to pay for. The entries' plots help to estimate their variances."""

    def for_checks(self) -> "Design":
        return Design(self.name, {name: levels for name, levels in self.terms.items() if name not in self.for_entries})


def detect_design(codes: np.ndarray, *, min_residual_df: int) -> Design:
    """`codes` has a row for each of `FACTORS` and a column per plot, with −1 where the sheet is blank."""
    clone, rep = renumbered(codes[0]), renumbered(codes[1])
    plots_of_clone = np.bincount(clone)
    freedom = len(clone) - len(plots_of_clone)
    block = _crossed(rep, codes[2])
    if freedom < min_residual_df:
        has_check = np.bincount(block, plots_of_clone[clone] > 1) > 0
        is_linked = freedom >= 2 and has_check.all() and _count(_crossed(clone, block)) > len(plots_of_clone)
        return Design("unreplicated", {"block" if codes[2].max() >= 0 else "rep": block} if is_linked else {})
    design = _name(clone, block, plots_of_clone)
    offered = {"rep": rep, "block": block}
    if codes[3:].min() >= 0 and _count(_crossed(codes[3], codes[4])) == len(clone):
        lines = {"row": renumbered(codes[3]), "col": renumbered(codes[4])}
        offered |= sorted(lines.items(), key=lambda item: _count(item[1]))
    terms: dict[str, np.ndarray] = {}
    for_entries = []
    for name, levels in offered.items():
        cost = _count(levels) - (_count(rep) if name == "block" and "rep" in terms else 1)
        is_affordable = freedom - cost >= min_residual_df
        is_needed = design == "augmented" and name in ("rep", "block")
        if cost <= 0 or _count(levels) > MAX_LEVELS or not (is_affordable or is_needed):
            continue
        # Unless some clone lies in two of its levels, a term cannot be told from the clones.
        is_linked = _count(_crossed(clone, levels)) > len(plots_of_clone)
        if is_linked and not any(_is_same(levels, other) for other in terms.values()):
            terms[name] = levels
            freedom -= cost
            if not is_affordable:
                for_entries.append(name)
    return Design(design, {name: terms[name] for name in TERMS if name in terms}, tuple(for_entries))


def rep_may_be_a_count(codes: np.ndarray) -> bool:
    """Whether `rep` may only count each clone's plots, so that it cuts across the blocks.

    Where the blocks' numbers start again in each true replicate, every replicate has them all, and in like sizes.
    """
    rep, block = renumbered(codes[1]), renumbered(codes[2])
    cell = _crossed(rep, block)
    if min(_count(rep), _count(block)) < 2 or _count(cell) == _count(block) or codes[2].min() < 0:
        return False
    if _count(_crossed(renumbered(codes[0]), rep)) < 0.95 * len(rep):  # A count never gives a clone one number twice.
        return False
    sizes = np.bincount(rep)
    return bool(_count(cell) < COMPLETE * _count(rep) * _count(block) or sizes.min() < sizes.max() / 2)


def _name(clone: np.ndarray, block: np.ndarray, plots_of_clone: np.ndarray) -> str:
    if np.mean(plots_of_clone == 1) > 0.5:
        return "augmented"
    if _count(block) == 1:
        return "no blocks"
    filled = _count(_crossed(clone, block)) / (len(plots_of_clone) * _count(block))
    return "complete blocks" if filled >= COMPLETE else "incomplete blocks"


def _count(levels: np.ndarray) -> int:
    return int(levels.max()) + 1


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return renumbered(first.astype(np.int64) * (int(second.max()) + 2) + second + 1)


def _is_same(first: np.ndarray, second: np.ndarray) -> bool:
    return _count(first) == _count(second) == _count(_crossed(first, second))
