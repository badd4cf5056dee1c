"""The ways to solve a model, and the choice among them. All are exact, and differ only in cost.

| Solver | Suits |
|---|---|
| `dense` | Anything small, and errors that are correlated between records |
| `spectral` | One kernel and equal errors |
| `absorbed` | One factor with many levels: clone space with several kernels or traits, or thousands of trials |
| `moments` | A trial: independent terms, of which all but one have few levels |
| `sparse` | Sparse precisions and designs: pedigrees and fields |
| `batched` | One design and many responses; it has an entry of its own, `reml_of_columns` |
"""

from collections.abc import Callable

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.model import Model
from breedhouse.mixed.solvers import absorbed, dense, moments, sparse, spectral
from breedhouse.mixed.solvers.base import Offer, Solver

ChooseSolver = Callable[[Model], Solver]
USUAL_STEPS = 7


def offers(model: Model, n_steps: int = USUAL_STEPS) -> list[Offer]:
    """Every solver that can take the model."""
    return [offer for module in (moments, absorbed, spectral, sparse, dense) for offer in module.offers(model, n_steps)]


def cheapest_solver(model: Model, n_steps: int = USUAL_STEPS) -> Solver:
    if not (found := offers(model, n_steps)):
        raise NotEnoughDataError(f"A model of this shape is solved for up to {dense.MAX_RECORDS:,} records.")
    return min(found, key=lambda offer: offer.cost).build()
