"""The ways to solve a model, and the choice among them. All are exact, and differ only in cost.

| Solver | Suits |
|---|---|
| `dense` | Anything small, and errors that are correlated between records |
| `spectral` | One kernel and equal errors |
| `absorbed` | One factor with many levels: clone space with several kernels or traits, or thousands of trials |
| `markers` | Fewer markers than clones and equal errors, with any number of environments |
| `kronecker` | Several traits without gaps, and at most one kernel |
| `moments` | A trial: independent terms, of which all but one have some hundreds of effects at most |
| `sparse` | Sparse precisions and designs: pedigrees |
| `batched` | One design and many responses; it has an entry of its own, `reml_of_columns` |
"""

from collections.abc import Callable

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.model import Model
from breedhouse.mixed.solvers import absorbed, dense, kronecker, markers, moments, sparse, spectral
from breedhouse.mixed.solvers.base import Offer, Solver

ChooseSolver = Callable[[Model], Solver]
USUAL_STEPS = 7


def offers(model: Model, n_steps: int = USUAL_STEPS) -> list[Offer]:
    """Every solver that can take the model."""
    modules = (moments, absorbed, markers, spectral, kronecker, sparse, dense)
    return [offer for module in modules for offer in module.offers(model, n_steps)]


def cheapest_solver(model: Model, n_steps: int = USUAL_STEPS) -> Solver:
    if not (found := offers(model, n_steps)):
        raise NotEnoughDataError(f"A model of this shape is solved for up to {dense.MAX_RECORDS:,} records.")
    return min(found, key=lambda offer: offer.cost).build()
