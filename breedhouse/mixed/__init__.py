"""Linear mixed models. A model is a value; `reml` estimates its variances with whichever solver suits its shape.

model = Model(y, fixed=trial, terms=[Term("additive", clone, kernel=g), Term("clone", clone)], known=v)
fit = reml(model)
fit.variances["additive"], fit.blup("additive"), fit.pev("additive")
"""

from breedhouse.mixed.covariances import Diagonal, FactorAnalytic, Unstructured
from breedhouse.mixed.fit import Fit
from breedhouse.mixed.kernels import Kernel, SparsePrecision
from breedhouse.mixed.model import Model, Residual, Term
from breedhouse.mixed.reml import reml, solve

__all__ = [
    "Diagonal",
    "FactorAnalytic",
    "Fit",
    "Kernel",
    "Model",
    "Residual",
    "SparsePrecision",
    "Term",
    "Unstructured",
    "reml",
    "solve",
]
