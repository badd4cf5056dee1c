"""The mating plan as an integer program, solved by HiGHS.

    maximise Σ worth·x   subject to   Σ x = n,   u = each parent's crosses ≤ max_uses,   u′Gu / 2(2n)² ≤ limit

with x = 1 for a pair that is crossed. HiGHS takes no quadratic constraint, so it is approached from outside (Duran and
Grossmann 1986). Write G = d·I + LL′, with d its smallest eigenvalue. As u is whole, d·Σu² is exactly piecewise linear.
Each (L′u)² is held above its tangents, and more tangents are added where a solution breaks the limit. Every such
program allows all true plans, so its optimum bounds theirs. All limits count rounds or nodes, never seconds: the same
inputs give the same plan on any machine.
"""

from dataclasses import dataclass, replace

import highspy
import numpy as np
from scipy import sparse

from breedhouse.errors import BreedhouseError

INFINITY = highspy.kHighsInf
SLACK = 1e-9
NODES = 400
"""The branch-and-bound nodes that one search may take."""
RELAXED_ROUNDS = 60
WHOLE_ROUNDS = 12
NEW_PAIRS = 200
"""The pairs that enter the relaxation in one round."""
MAX_PAIRS = 500
"""Branching is among at most this many pairs."""
MAX_STEPS = 20
TANGENTS = (0.2, 0.5, 0.9, 1.6)
"""Where the first tangents touch, in uses either side of the relaxation's optimum."""
LEAN = {
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_heuristic_run_feasibility_jump": False,
}
"""The start is good already, and the work that these would do is not counted in nodes."""


@dataclass(frozen=True)
class Problem:
    pairs: np.ndarray
    """A row of two parents for each cross that may be made."""
    worth: np.ndarray
    is_required: np.ndarray
    g: np.ndarray
    n: int
    max_uses: int

    def uses(self, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(self.pairs[chosen].ravel(), minlength=len(self.g))

    def coancestry(self, chosen: np.ndarray) -> float:
        shares = self.uses(chosen) / (2 * self.n)
        return float(shares @ self.g @ shares / 2)

    def among(self, kept: np.ndarray) -> "Problem":
        """With only some pairs, and only their parents."""
        parents, pairs = np.unique(self.pairs[kept], return_inverse=True)
        return replace(
            self,
            pairs=pairs.reshape(-1, 2),
            worth=self.worth[kept],
            is_required=self.is_required[kept],
            g=self.g[np.ix_(parents, parents)],
        )


@dataclass(frozen=True)
class Relaxation:
    """The optimum if crosses could be made in part."""

    bound: float
    """No plan has a greater total worth."""
    losses: np.ndarray
    """Per pair: a plan that has it falls at least this far below the bound."""
    uses: np.ndarray

    def contenders(self, worth: float) -> np.ndarray:
        """The pairs that a plan of more than this total worth could have, the likeliest first."""
        order = np.argsort(self.losses, kind="stable")
        return order[self.losses[order] <= self.bound - worth + 1e-7]


def _require(status: highspy.HighsStatus, what: str) -> None:
    """HiGHS raises nothing: it skips what it refuses, and would then solve another problem."""
    if status == highspy.HighsStatus.kError:
        raise BreedhouseError(
            f"The solver HiGHS {highspy.Highs().version()} refused {what}, so no mating plan was made. "
            "Install breedhouse again with its constraints.txt."
        )


class _Model:
    """HiGHS, told in matrices. Row i < parents sums parent i's crosses; the next row sums all crosses."""

    def __init__(
        self, n_parents: int, lower: np.ndarray | float, upper: np.ndarray | float, n: tuple[int, int]
    ) -> None:
        self.highs = highspy.Highs()
        self.set(output_flag=False, threads=1, mip_rel_gap=0.0, mip_abs_gap=1e-7)
        self.highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        self.n_parents = n_parents
        self.add_rows(sparse.csr_array((n_parents, 1)), lower, upper)
        self.add_rows(sparse.csr_array((1, 1)), *n)

    def set(self, **options: bool | int | float | str) -> None:
        for name, value in options.items():
            _require(self.highs.setOptionValue(name, value), f"the option {name}")

    def add_rows(self, matrix: object, lower: np.ndarray | float, upper: np.ndarray | float) -> None:
        rows = sparse.csr_array(matrix)
        lowest, highest = (np.full(rows.shape[0], side, float) for side in (lower, upper))
        status = self.highs.addRows(rows.shape[0], lowest, highest, rows.nnz, rows.indptr[:-1], rows.indices, rows.data)
        _require(status, "a constraint")

    def add_columns(
        self, matrix: object, worth: np.ndarray | float, lower: np.ndarray | float, upper: np.ndarray | float
    ) -> np.ndarray:
        """Returns their numbers."""
        columns, first = sparse.csc_array(matrix), self.highs.getNumCol()
        count = columns.shape[1]
        costs, lowest, highest = (np.full(count, given, float) for given in (worth, lower, upper))
        status = self.highs.addCols(
            count, costs, lowest, highest, columns.nnz, columns.indptr[:-1], columns.indices, columns.data
        )
        _require(status, "a variable")
        return first + np.arange(count)

    def add_pairs(self, pairs: np.ndarray, worth: np.ndarray, is_required: np.ndarray) -> np.ndarray:
        rows = np.column_stack([pairs, np.full(len(pairs), self.n_parents)]).ravel()
        shape = (self.n_parents + 1, len(pairs))
        matrix = sparse.csc_array((np.ones(len(rows)), rows, np.arange(0, len(rows) + 1, 3)), shape)
        return self.add_columns(matrix, worth, is_required, 1)

    def add_free(self, count: int, lower: float = -INFINITY, upper: float = INFINITY) -> np.ndarray:
        return self.add_columns(sparse.csc_array((1, count)), 0, lower, upper)

    def add_sums(
        self, columns: np.ndarray, factors: np.ndarray, lower: np.ndarray | float, upper: np.ndarray | float
    ) -> None:
        """A constraint for each row of `factors`, on the variables that `columns` names."""
        numbers = np.broadcast_to(columns, factors.shape).ravel()
        starts = np.arange(0, factors.size + 1, factors.shape[1])
        shape = (len(factors), self.highs.getNumCol())
        self.add_rows(sparse.csr_array((factors.ravel().astype(float), numbers, starts), shape), lower, upper)

    def make_whole(self, columns: np.ndarray) -> None:
        columns = np.unique(columns)  # HiGHS refuses them all if one stands twice.
        status = self.highs.changeColsIntegrality(len(columns), columns, np.ones(len(columns), np.uint8))
        _require(status, "an integer variable")

    def solve(self) -> np.ndarray | None:
        _require(self.highs.run(), "to solve the problem")
        is_found = self.highs.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible
        return np.array(self.highs.getSolution().col_value) if is_found else None


def best_matching(
    pairs: np.ndarray, worth: np.ndarray, is_required: np.ndarray, uses: np.ndarray, n: tuple[int, int]
) -> np.ndarray | None:
    """The pairs of greatest total worth, between `n` of them, with no parent in more than its `uses`."""
    model = _Model(len(uses), 0, uses, n)
    columns = model.add_pairs(pairs, worth, is_required)
    model.set(presolve="off", mip_max_nodes=NODES)
    found = model.solve()
    if found is not None and np.abs(found - found.round()).max() > 1e-6:  # Only odd cycles leave halves.
        model.make_whole(columns)
        found = model.solve()
    return None if found is None else np.flatnonzero(found > 0.5)


def relax(problem: Problem, limit: float, start: np.ndarray, tolerance: float) -> Relaxation:
    """Kelley's cutting planes for the limit, with pairs brought in as their reduced costs call for them.

    `start` is a plan within the limit. Whenever the rounds end, the bound holds for all pairs, in or out.
    """
    size, room = len(problem.g), 2 * limit * (2 * problem.n) ** 2
    model = _Model(size, 0, 0, (problem.n, problem.n))
    uses = model.add_columns(-sparse.eye_array(size), 0, 0, problem.max_uses)
    lowest = _own_part(np.linalg.eigvalsh(problem.g)[0], problem.max_uses)
    rest = problem.g - lowest * np.eye(size)
    steps, costs = _add_steps(model, uses, problem.max_uses, lowest)
    remainder = model.add_free(1, 0)
    model.add_sums(np.append(steps, remainder), np.append(costs, 1)[None], -INFINITY, room + SLACK)
    limit_row = model.highs.getNumRow() - 1
    is_in = np.zeros(len(problem.pairs), bool)
    entering, centre = start, problem.uses(start).astype(float)
    touching = [centre]
    best = Relaxation(np.inf, np.zeros(len(is_in)), centre)
    for _ in range(RELAXED_ROUNDS):
        model.add_pairs(problem.pairs[entering], problem.worth[entering], problem.is_required[entering])
        is_in[entering] = True
        points = np.array(touching)
        slopes = points @ rest
        factors = np.column_stack([2 * slopes, -np.ones(len(points))])
        model.add_sums(np.append(uses, remainder), factors, -INFINITY, (slopes * points).sum(axis=1))
        if (found := model.solve()) is None:
            break
        prices = np.array(model.highs.getSolution().row_dual)
        gains = problem.worth - prices[problem.pairs].sum(axis=1) - prices[size]
        outside = np.flatnonzero(~is_in & (gains > 1e-9))
        entering = outside[np.argsort(-gains[outside], kind="stable")[:NEW_PAIRS]]
        missed = np.sort(gains[outside])[-problem.n :].sum()
        bound = model.highs.getObjectiveValue() + missed
        if bound < best.bound:
            best = Relaxation(bound, np.where(problem.is_required, 0, np.maximum(-gains, 0)), found[uses])
        excess = found[uses] @ rest @ found[uses] - found[remainder[0]]
        if missed + excess * abs(prices[limit_row]) <= tolerance:
            break
        centre = 0.7 * centre + 0.3 * found[uses]  # Tangents near the middle of the iterates damp their zigzag.
        touching = [centre, found[uses]]
    return best


def branch(
    problem: Problem, limit: float, start: np.ndarray, relaxed: Relaxation, tolerance: float
) -> tuple[np.ndarray, float]:
    """A plan at least as good as `start`, and a bound on the total worth of any plan.

    Pairs whose loss rules them out are dropped first. It ends once the two are within `tolerance`.
    """
    order = relaxed.contenders(problem.worth[start].sum())
    kept = np.union1d(order[:MAX_PAIRS], start)
    beyond = relaxed.bound - relaxed.losses[order[MAX_PAIRS]] if len(order) > MAX_PAIRS else -np.inf
    small, best = problem.among(kept), np.searchsorted(kept, start)
    search = _Branching(small, limit, relaxed.uses[np.unique(problem.pairs[kept])])
    search.model.set(mip_abs_gap=tolerance)
    bound = relaxed.bound
    nodes = NODES
    for _ in range(WHOLE_ROUNDS):
        plans, proven, spent = search.run(best, nodes)
        bound = min(bound, max(proven, beyond))
        within = [plan for plan in plans if small.coancestry(plan) <= limit + 1e-12]
        best = max([best, *within], key=lambda plan: small.worth[plan].sum())
        nodes -= max(spent, 1)
        if nodes <= 0 or len(within) == len(plans) or proven <= small.worth[best].sum() + tolerance:
            break
        for plan in plans:
            search.touch(small.uses(plan))
    return kept[best], bound


class _Branching:
    def __init__(self, problem: Problem, limit: float, centre: np.ndarray) -> None:
        size = len(problem.g)
        self.problem = problem
        self.model = model = _Model(size, 0, 0, (problem.n, problem.n))
        self.crosses = model.add_pairs(problem.pairs, problem.worth, problem.is_required)
        self.uses = model.add_columns(-sparse.eye_array(size), 0, 0, problem.max_uses)
        values, vectors = np.linalg.eigh(problem.g)
        lowest = _own_part(values[0], problem.max_uses)
        self.loadings = (vectors * np.sqrt(values - lowest)).T
        self.steps, costs = _add_steps(model, self.uses, problem.max_uses, lowest)
        self.axes = model.add_free(size)
        self.squares = model.add_free(size, 0)
        model.add_sums(np.append(self.uses, self.axes), np.hstack([self.loadings, -np.eye(size)]), 0, 0)
        room = 2 * limit * (2 * problem.n) ** 2
        factors = np.append(costs, np.ones(size))[None]
        model.add_sums(np.append(self.steps, self.squares), factors, -INFINITY, room + SLACK)
        model.make_whole(np.concatenate([self.crosses, self.uses, self.steps.ravel()]))
        for distance in (0, *TANGENTS, *np.negative(TANGENTS)):
            self._add_tangents(self.loadings @ centre + distance * np.sqrt(values - lowest))
        model.set(mip_improving_solution_save=True, **LEAN)

    def touch(self, uses: np.ndarray) -> None:
        """Make the program exact at these uses."""
        self._add_tangents(self.loadings @ uses)

    def run(self, start: np.ndarray, nodes: int) -> tuple[list[np.ndarray], float, int]:
        """The plans met on the way, which may break the limit; the bound; and the nodes spent."""
        highs, uses = self.model.highs, self.problem.uses(start)
        values = np.zeros(highs.getNumCol())
        values[self.crosses[start]] = 1
        values[self.uses] = uses
        n_steps = self.steps.shape[1]
        values[self.steps] = uses[:, None] > np.arange(n_steps) if n_steps > 1 else uses[:, None]
        values[self.axes] = self.loadings @ uses
        values[self.squares] = values[self.axes] ** 2
        _require(highs.setSolution(len(values), np.arange(len(values)), values), "the starting plan")
        self.model.set(mip_max_nodes=nodes)
        if (last := self.model.solve()) is None:
            return [], np.inf, nodes
        met = [*(np.array(saved.col_value) for saved in highs.getSavedMipSolutions()), last]
        plans = [np.flatnonzero(found[self.crosses] > 0.5) for found in met]
        return plans, highs.getInfo().mip_dual_bound, highs.getInfo().mip_node_count

    def _add_tangents(self, points: np.ndarray) -> None:
        factors = np.column_stack([2 * points, -np.ones(len(points))])
        self.model.add_sums(np.column_stack([self.axes, self.squares]), factors, -INFINITY, points**2)


def _own_part(lowest: float, max_uses: int) -> float:
    """d, from the lowest eigenvalue of G. With too many uses for a step each, the tangents take all they can."""
    return lowest if max_uses <= MAX_STEPS else min(lowest, 0.0)


def _add_steps(model: _Model, uses: np.ndarray, max_uses: int, d: float) -> tuple[np.ndarray, np.ndarray]:
    """A variable for each parent's k-th use, and its cost in d·u²: the k-th adds d(2k − 1)."""
    if max_uses > MAX_STEPS:  # Here d ≤ 0, so d·u² ≥ d·max_uses·u.
        return uses[:, None], np.full(len(uses), d * max_uses)
    steps = model.add_free(len(uses) * max_uses, 0, 1).reshape(len(uses), max_uses)
    factors = np.tile(np.append(np.ones(max_uses), -1), (len(uses), 1))
    model.add_sums(np.column_stack([steps, uses]), factors, 0, 0)
    if d < 0 and max_uses > 1:  # A G from panels with different markers: later uses would otherwise be taken first.
        in_order = np.column_stack([steps[:, :-1].ravel(), steps[:, 1:].ravel()])
        model.add_sums(in_order, np.tile([1, -1], (len(in_order), 1)), 0, INFINITY)
    return steps, np.tile(d * (2 * np.arange(max_uses) + 1), len(uses))
