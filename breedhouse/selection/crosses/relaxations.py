"""Where the rules allow too few crosses: which limit binds, and the nearest value of it that would work."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from breedhouse.selection.crosses.block import Block
from breedhouse.selection.crosses.mating import as_problem
from breedhouse.selection.crosses.pairing import most_pairs
from breedhouse.selection.options import MAX_CANDIDATES, CrossOptions

KINSHIPS = np.arange(-100, 201) / 100


def relaxations(block: Block, options: CrossOptions) -> str:
    """Each change that alone would give a plan. `block` may have more clones than `options.candidates`."""
    most = _most_crosses(block, options)
    changes = list(_changes(block, options))
    fewer = f"`n = {most}`" if most else ""
    if not changes:
        advice = f"Under [crosses], {fewer} would work." if most else "No single setting under [crosses] would help."
        return f"There are too few candidates: relax the index's limits. {advice}"
    return f"Any one of these would work: {'; '.join(filter(None, [*changes, fewer]))}."


def _changes(block: Block, options: CrossOptions) -> Iterator[str]:
    def works(changed: Block = block, **settings: Any) -> bool:
        return _most_crosses(changed, options.model_copy(update=settings)) == options.n

    settings: dict[str, Sequence[float]] = {
        "max_uses": range(options.max_uses + 1, options.n + 1),
        "candidates": range(options.candidates + 1, min(len(block.clones), MAX_CANDIDATES) + 1),
        "close_kin": KINSHIPS[options.close_kin < KINSHIPS].tolist(),
    }
    for name, values in settings.items():
        if (nearest := _first(values, lambda value, name=name: works(**{name: value}))) is not None:  # type: ignore[misc]
            yield f"`{name} = {nearest:g}` under [crosses] in place of {getattr(options, name):g}"
    none = np.zeros(block.g.shape, bool)
    rules = {
        "fewer `forbidden` crosses": replace(block, is_forbidden=none),
        "fewer `avoid_releases`": replace(block, is_released=none),
        "more clones that flower together and can be of opposite sex": replace(block, can_pollinate=~none),
    }
    yield from (change for change, eased in rules.items() if works(eased))


def _first(values: Sequence[float], works: Callable[[float], bool]) -> float | None:
    """Later values are easier."""
    if not values or not works(values[-1]):
        return None
    return values[bisect_left(values, True, key=works)]


def _most_crosses(block: Block, options: CrossOptions) -> int:
    is_candidate = np.arange(len(block.clones)) < options.candidates
    is_candidate[block.required.ravel()] = True
    allowed = block.allowed(options) & np.outer(is_candidate, is_candidate)
    return len(most_pairs(as_problem(np.zeros(allowed.shape), block.g, options, allowed, block.required)))
