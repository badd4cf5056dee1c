"""What solved equations say of a clone that has DNA and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class NewClone:
    """One kind of value. With K a term's kernel between the clone and the clones of Vm's rows, and F its inbreeding,

        k = Σ_terms `sigmas` ⊙ K        v = Σ_terms `variances` × K(clone, clone)        u = (1, F)

        value = k′`weights` + u′`effects`
        prior = v − 2·k′`reference` + `mean_variance`
        PEV = prior − x′Px − 2·x′`mixed`·u + u′`fixed`·u,    x = k − `mean_links`

    These are the equations of `equations.py`, with P = Vm⁻¹ − Vm⁻¹U·S⁻¹·U′Vm⁻¹.
    """

    sigmas: Mapping[str, np.ndarray]
    variances: Mapping[str, float]
    weights: np.ndarray
    effects: np.ndarray
    reference: np.ndarray
    mean_links: np.ndarray
    mean_variance: float
    mixed: np.ndarray
    fixed: np.ndarray
    of_covariates: float
    """The variance that the covariates explain. It joins the prior in a reliability."""
