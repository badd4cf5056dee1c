"""Sets of crosses that obey the rules: allowed pairs only, each once, and no parent too often."""

import numpy as np

from breedhouse.selection.crosses.integer_program import Problem, best_matching

SOLVER_PAIRS = 6000
"""HiGHS is offered about this many pairs at most."""
MAX_EXCHANGES = 4


def best_pairs(problem: Problem) -> np.ndarray:
    """The `n` pairs of greatest worth, whatever their coancestry; where `n` are impossible, as many as there can be."""
    start = most_pairs(problem)
    if len(start) < problem.n:
        return start
    return _solved(problem, start, _contenders(problem), problem.worth, np.full(len(problem.g), problem.max_uses))


def most_pairs(problem: Problem) -> np.ndarray:
    """`n` pairs, or as many as there can be. Taking the best first can use up the only mates of the rest."""
    order = _best_first(problem)
    uses = [0] * len(problem.g)
    taken: list[int] = []
    for number, (first, second) in zip(order.tolist(), problem.pairs[order].tolist(), strict=True):
        if uses[first] < problem.max_uses and uses[second] < problem.max_uses:
            uses[first] += 1
            uses[second] += 1
            taken.append(number)
            if len(taken) == problem.n:
                break
    start = np.array(taken, int)
    mates = np.bincount(problem.pairs.ravel(), minlength=len(uses))
    if len(start) >= min(problem.n, np.minimum(mates, problem.max_uses).sum() // 2):
        return start
    offered = _contenders(problem)
    return _solved(problem, start, offered, np.ones(len(order)), np.full(len(uses), problem.max_uses))


def remated(problem: Problem, chosen: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The same parents as often, with the mates that give the greatest total `score`."""
    uses = problem.uses(chosen)
    return _solved(problem, chosen, np.flatnonzero(uses[problem.pairs].all(axis=1)), score, uses)


def _solved(
    problem: Problem, start: np.ndarray, offered: np.ndarray, score: np.ndarray, uses: np.ndarray
) -> np.ndarray:
    """No fewer pairs than `start`, and no worse. Of too many on offer, a fixed sample is taken."""
    if len(offered) > SOLVER_PAIRS:
        offered = np.random.default_rng(0).choice(offered, SOLVER_PAIRS, replace=False)
    offered = np.union1d(offered, start)
    counts = (len(start), problem.n)
    found = best_matching(problem.pairs[offered], score[offered], problem.is_required[offered], uses, counts)
    return start if found is None or score[offered[found]].sum() < score[start].sum() else offered[found]


def _best_first(problem: Problem) -> np.ndarray:
    return np.lexsort((-problem.worth, ~problem.is_required))


def _contenders(problem: Problem) -> np.ndarray:
    """The pairs that a best plan can be made from.

    At most 2n / max_uses parents are used up. So a pair that is far enough down either parent's list, or down the list
    of all that then remain, could be exchanged for a better one.
    """
    order = _best_first(problem)
    used_up = 2 * problem.n // problem.max_uses
    depth = used_up + problem.max_uses + 1
    parents = problem.pairs[order].ravel()
    by_parent = np.argsort(parents, kind="stable")
    places = np.empty(len(parents), int)
    places[by_parent] = np.arange(len(parents)) - np.searchsorted(parents[by_parent], parents[by_parent])
    return order[(places.reshape(-1, 2) < depth).all(axis=1)][: used_up * depth + problem.n + 1]


def open_pairs(pairs: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Which pairs could still be added."""
    still = allowed.copy()
    still[pairs[:, 0], pairs[:, 1]] = still[pairs[:, 1], pairs[:, 0]] = False
    return still


def replaced(pairs: np.ndarray, still: np.ndarray, old: int, new: int) -> np.ndarray | None:
    """The crosses with one use of `old` given to `new`, if need be by changing the mates of a second cross."""
    places = np.argwhere(pairs == old)
    for cross, side in places[still[new, pairs[places[:, 0], 1 - places[:, 1]]]][:1]:
        changed = pairs.copy()
        changed[cross, side] = new
        return changed
    if not still[new, pairs].any():
        return None
    for cross, side in places[:MAX_EXCHANGES]:
        mate = pairs[cross, 1 - side]
        fits = still[new, pairs] & still[mate, pairs[:, ::-1]] & ((pairs != mate) | (pairs[:, ::-1] != new))
        fits[cross] = False
        for other, half in np.argwhere(fits)[:1]:
            changed = pairs.copy()
            changed[cross], changed[other] = (new, pairs[other, half]), (mate, pairs[other, 1 - half])
            return changed
    return None
