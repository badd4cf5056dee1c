"""The mating plan: the crosses of greatest worth under a limit on the parents' group coancestry."""

from dataclasses import dataclass, replace

import numpy as np

from breedhouse.selection.crosses.contributions import Plan, Search
from breedhouse.selection.crosses.integer_program import Problem, branch, relax
from breedhouse.selection.crosses.pairing import best_pairs, remated
from breedhouse.selection.index import SelectionError
from breedhouse.selection.options import CrossOptions

SAME_CLONE = 0.9
"""Two names whose G, scaled to a correlation, is above this are one clone: their cross would be a self."""
COSTS = np.geomspace(1 / 40, 40, 24)
"""The prices of coancestry that trace the frontier, relative to the slope between its ends."""
BISECTIONS = 8
FEW_PAIRS = 70
"""With no more pairs than this in contention the best plan is cheap to prove, whatever gap would do."""
ROUNDING = 1e-12
NO_PAIRS = np.empty((0, 2), int)


class TooFewCrossesError(SelectionError):
    """The rules allow fewer crosses than are wanted."""


@dataclass(frozen=True)
class MatingPlan:
    chosen: Plan
    gap: float
    """No plan within the limit has a worth more than this above the chosen one's."""
    best: Plan
    """Simply crossing the best, under the same rules but for the limit."""
    most_diverse: Plan
    limit: float
    frontier: list[Plan]
    """Plans that no other found beats in both worth and coancestry, by rising coancestry."""


def is_same_clone(g: np.ndarray) -> np.ndarray:
    return g >= SAME_CLONE * np.sqrt(np.outer(g.diagonal(), g.diagonal()))


def as_problem(
    worth: np.ndarray, g: np.ndarray, options: CrossOptions, allowed: np.ndarray, required: np.ndarray
) -> Problem:
    """From squares with a cell per pair. A required pair need not be allowed."""
    is_required = np.zeros(g.shape, bool)
    is_required[required.min(axis=1), required.max(axis=1)] = True
    is_open = np.triu(allowed, 1) | is_required
    max_uses = min(options.max_uses, options.n)
    return Problem(np.argwhere(is_open), worth[is_open], is_required[is_open], g, options.n, max_uses)


def plan_matings(
    worth: np.ndarray,
    g: np.ndarray,
    options: CrossOptions | None = None,
    *,
    allowed: np.ndarray | None = None,
    required: np.ndarray = NO_PAIRS,
) -> MatingPlan:
    """Raises `SelectionError` if there is no plan.

    `worth` has a value per candidate, and a cross is worth its parents' mean; or it is a square with a value per pair.
    `g` is the candidates' relationship. By default all pairs but close kin are `allowed`.
    """
    options = options or CrossOptions()
    if allowed is None:
        allowed = (g < options.close_kin) & ~is_same_clone(g)
    if (most := np.bincount(required.ravel()).max(initial=0)) > options.max_uses:
        raise SelectionError(
            f"`required` has one parent in {most} crosses, and `max_uses` is {options.max_uses}. "
            f"Under [crosses], `max_uses = {most}` would allow that."
        )
    planner = _Planner(worth, g, options, allowed, required)
    path = planner.trace()
    known = _undominated([planner.completed(plan) for _, plan in path] + [planner.best])
    diverse, best = known[0], known[-1]
    limit = _limit(diverse, best, options)
    starts = [plan for plan in known if plan.coancestry <= limit + ROUNDING]
    if best.coancestry > limit + ROUNDING:
        starts += planner.near(path, limit + ROUNDING)
    start = max(starts, key=lambda plan: plan.worth)
    chosen, gap = planner.proven(start, limit, options.max_gap * (best.worth - diverse.worth))
    chosen = planner.least_inbred(chosen)
    return MatingPlan(chosen, gap, best, diverse, limit, _undominated([chosen, *known]))


class _Planner:
    """The local search moves parents, each with one merit. HiGHS pairs them, and then improves or proves the plan."""

    def __init__(
        self, worth: np.ndarray, g: np.ndarray, options: CrossOptions, allowed: np.ndarray, required: np.ndarray
    ) -> None:
        self._is_additive = worth.ndim == 1
        self._worth = (worth + worth[:, None]) / 2 if self._is_additive else worth
        problem = as_problem(self._worth, g, options, allowed, required)
        self._scale = float(np.ptp(problem.worth)) if len(problem.worth) else 0.0
        self._scale = self._scale or 1.0
        # Weights may be of any size, and the solver's tolerances are absolute.
        self._problem = replace(problem, worth=(problem.worth - problem.worth.max(initial=-np.inf)) / self._scale)
        self._numbers = np.full(g.shape, -1)
        self._numbers[tuple(problem.pairs.T)] = np.arange(len(problem.pairs))
        self._numbers = np.maximum(self._numbers, self._numbers.T)
        best = best_pairs(self._problem)
        if len(best) < options.n:
            raise TooFewCrossesError(f"No plan has {options.n} crosses: the {len(g)} candidates allow {len(best)}.")
        self.best = self._plan(best)
        mates = np.unique(self.best.pairs)
        merit = worth if self._is_additive else 2 * worth[:, mates].mean(axis=1)
        self._search = Search(merit / self._scale, g, self._numbers >= 0, options.max_uses, required)
        self._free = problem.pairs[best[~problem.is_required[best]]]

    def trace(self) -> list[tuple[float, Plan]]:
        """The search's plans at rising prices of coancestry, from crossing the best to the most diverse."""
        search = self._search
        best = search.plan(self._free)
        diverse = search.climb(best, 0, 1)
        slope = max(best.worth - diverse.worth, 0) / max(best.coancestry - diverse.coancestry, 1e-9) or 1
        path = [(0.0, best)]
        for cost in slope * COSTS:
            path.append((cost, search.climb(path[-1][1], 1, cost)))
        ends = (search.polish(search.climb(plan, 0, 1), 0, 1) for plan in (diverse, path[-1][1]))
        return [*path, (2 * path[-1][0], min(ends, key=lambda plan: plan.coancestry))]

    def near(self, path: list[tuple[float, Plan]], limit: float) -> list[Plan]:
        """Find the price at which the limit binds, then spend what room is left."""
        within = [(cost, plan) for cost, plan in path if plan.coancestry <= limit]
        high, plan = within[0]
        low = max((cost for cost, _ in path if cost < high), default=high)
        for _ in range(BISECTIONS if low < high else 0):
            cost = (low + high) / 2
            plan = self._search.climb(plan, 1, cost)
            if plan.coancestry <= limit:
                high = cost
                within.append((cost, plan))
            else:
                low = cost
        starts = {(plan.worth, plan.coancestry): plan for _, plan in within}
        return [self.completed(self._search.polish(starts[key], 1, high, limit=limit)) for key in sorted(starts)[-3:]]

    def completed(self, found: Plan) -> Plan:
        """One of the search's plans with the required crosses, its best mates and its true worth."""
        chosen = np.union1d(self._chosen(found), np.flatnonzero(self._problem.is_required))
        return self._plan(chosen if self._is_additive else remated(self._problem, chosen, self._problem.worth))

    def proven(self, start: Plan, limit: float, max_gap: float) -> tuple[Plan, float]:
        """The best plan that HiGHS finds from `start`, and its gap."""
        problem, chosen = self._problem, self._chosen(start)
        tolerance = max(max_gap / self._scale * problem.n, 1e-6)
        relaxed = relax(problem, limit, chosen, max(tolerance / 10, 1e-4))
        bound = relaxed.bound
        total = problem.worth[chosen].sum()
        if len(relaxed.contenders(total)) <= FEW_PAIRS:
            tolerance = 1e-6
        if bound - total > tolerance:
            chosen, bound = branch(problem, limit, chosen, relaxed, tolerance)
        gap = bound - problem.worth[chosen].sum()
        return self._plan(chosen), gap * self._scale / problem.n if gap > 2e-6 else 0.0

    def least_inbred(self, plan: Plan) -> Plan:
        """Where mates make no difference to the worth, they are chosen for the progeny's lowest inbreeding."""
        if not self._is_additive:
            return plan
        problem = self._problem
        chosen = remated(problem, self._chosen(plan), -problem.g[tuple(problem.pairs.T)])
        return replace(plan, pairs=problem.pairs[chosen])

    def _chosen(self, plan: Plan) -> np.ndarray:
        return np.sort(self._numbers[tuple(plan.pairs.T)])

    def _plan(self, chosen: np.ndarray) -> Plan:
        pairs = self._problem.pairs[chosen]
        return Plan(pairs, float(self._worth[tuple(pairs.T)].mean()), self._problem.coancestry(chosen))


def _limit(diverse: Plan, best: Plan, options: CrossOptions) -> float:
    if options.max_coancestry is None:
        return diverse.coancestry + options.coancestry_share * (best.coancestry - diverse.coancestry)
    if options.max_coancestry < diverse.coancestry:
        lowest = np.ceil(diverse.coancestry * 1e4) / 1e4
        raise SelectionError(
            f"No plan was found with a group coancestry of at most {options.max_coancestry:g}: the lowest is "
            f"{lowest:g}. Under [crosses], `max_coancestry = {lowest:g}` would work; a larger `n` or more "
            "`candidates` may allow less."
        )
    return options.max_coancestry


def _undominated(plans: list[Plan]) -> list[Plan]:
    kept: list[Plan] = []
    for plan in sorted(plans, key=lambda plan: (round(plan.coancestry, 13), -plan.worth)):
        if not kept or plan.worth > kept[-1].worth + 1e-12 * abs(kept[-1].worth):
            kept.append(plan)
    return kept
