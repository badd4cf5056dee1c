"""Optimal contributions (Meuwissen 1997) in whole crosses, by local search.

It traces gain against diversity, and gives the integer program a good plan to start from.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from breedhouse.selection.crosses.pairing import open_pairs, replaced

SHORTLIST = 400
"""Single changes of parent that are also tried two at a time."""
LIKELIEST = 32
MAX_TRIES = 2000
MAX_FAILURES = 6
"""A candidate for whom no mate was found this often is passed over until the plan has changed."""
MAX_ROUNDS = 40
EPSILON = 1e-12


@dataclass(frozen=True)
class Plan:
    pairs: np.ndarray
    """A row of two candidates per cross."""
    worth: float
    """The crosses' mean worth."""
    coancestry: float
    """The group coancestry c′Gc / 2, where c is each parent's share of all uses."""


class Search:
    """Raises gain × mean merit − cost × coancestry. One change gives one use of a parent to another candidate.

    The `required` crosses count in every plan, but are not among its `pairs`.
    """

    def __init__(
        self, merit: np.ndarray, g: np.ndarray, allowed: np.ndarray, max_uses: int, required: np.ndarray
    ) -> None:
        self._merit = merit
        self._half = g / 2
        self._allowed = open_pairs(required, allowed)
        self._fixed = np.bincount(required.ravel(), minlength=len(merit))
        self._capacity = np.minimum(self._allowed.sum(axis=1) + self._fixed, max_uses)

    def plan(self, pairs: np.ndarray) -> Plan:
        uses = self._uses(pairs)
        share = uses / uses.sum()
        return Plan(pairs, float(share @ self._merit), float(share @ self._half @ share))

    def climb(self, plan: Plan, gain: float, cost: float) -> Plan:
        """Make one change at a time, until none helps. The likeliest parents and candidates are looked at first."""
        pairs = plan.pairs
        for width in (LIKELIEST, len(self._merit)):
            while True:
                old, new, means, coancestries = self._changes(pairs, gain, cost, width)
                better = _best_first((gain * means - cost * coancestries)[None])
                if (found := self._first_possible(pairs, ([(old[k], new[k])] for _, k in better))) is None:
                    break
                pairs = found
        return self.plan(pairs)

    def polish(self, plan: Plan, gain: float, cost: float, *, limit: float | None = None) -> Plan:
        """Make one or two changes at a time. With a `limit`, the worth picks the shortlist and the mean decides."""
        for _ in range(MAX_ROUNDS):
            changes = self._changes(plan.pairs, gain, cost, len(self._merit))
            if not len(loss := cost * changes[3] - gain * changes[2]):
                break
            short = np.sort(np.argpartition(loss, min(SHORTLIST, len(loss)) - 1)[:SHORTLIST])
            old, new, mean, coancestry = (values[short] for values in changes)
            shift, uses = self._half[new] - self._half[old], self._uses(plan.pairs)
            means = mean + mean[:, None]
            coancestries = coancestry + coancestry[:, None] + 2 * (shift[:, new] - shift[:, old]) / uses.sum() ** 2
            is_barred = (old == old[:, None]) & ((uses - self._fixed)[old] < 2)
            is_barred |= (new == new[:, None]) & (uses[new] + 2 > self._capacity[new])
            for square, alone in ((means, mean), (coancestries, coancestry), (is_barred, False)):
                np.fill_diagonal(square, alone)  # The diagonal stands for a change on its own.
            if limit is not None:
                is_barred |= plan.coancestry + coancestries > limit
            worth = np.where(is_barred, 0, gain * means - (cost * coancestries if limit is None else 0))
            tries = ([(old[k], new[k]) for k in dict.fromkeys(two)] for two in _best_first(worth))
            if (pairs := self._first_possible(plan.pairs, tries)) is None:
                break
            plan = self.plan(pairs)
        return plan

    def _uses(self, pairs: np.ndarray) -> np.ndarray:
        return np.bincount(pairs.ravel(), minlength=len(self._merit)) + self._fixed

    def _changes(self, pairs: np.ndarray, gain: float, cost: float, width: int) -> tuple[np.ndarray, ...]:
        """From the `width` weakest parents to the strongest candidates: both, and the change in mean and coancestry."""
        uses = self._uses(pairs)
        slots = uses.sum()
        own = self._half.diagonal()
        pull = 2.0 * uses @ self._half
        order = np.argsort(gain * self._merit - cost * pull / slots, kind="stable")
        parents = order[(uses > self._fixed)[order]][:width]
        free = order[(uses < self._capacity)[order]][-width:]
        rows, columns = np.nonzero(parents[:, None] != free)
        old, new = parents[rows], free[columns]
        coancestries = ((own + pull)[new] + (own - pull)[old] - 2 * self._half[old, new]) / slots**2
        return old, new, (self._merit[new] - self._merit[old]) / slots, coancestries

    def _first_possible(self, pairs: np.ndarray, tries: Iterable[list[tuple[int, int]]]) -> np.ndarray | None:
        """The crosses after the first of these lists of changes for which mates can be found."""
        still = open_pairs(pairs, self._allowed)
        failures: Counter[int] = Counter()
        for first, *rest in tries:
            if failures[first[1]] >= MAX_FAILURES:
                continue
            changed = replaced(pairs, still, *first)
            failures[first[1]] += changed is None
            if changed is not None and rest:
                changed = replaced(changed, open_pairs(changed, self._allowed), *rest[0])
            if changed is not None:
                return changed
        return None


def _best_first(worth: np.ndarray) -> Iterator[tuple[int, int]]:
    """The places of the gains. Mostly the first will do, so the rest are sorted only when they are asked for."""
    if worth.size and worth.max() > EPSILON:
        yield divmod(int(worth.argmax()), worth.shape[1])
        gains = np.flatnonzero(worth > EPSILON)
        for place in gains[np.argsort(-worth.ravel()[gains], kind="stable")[1:MAX_TRIES]]:
            yield divmod(int(place), worth.shape[1])
