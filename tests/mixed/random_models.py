"""Random models of every shape that the core takes, with values drawn from them."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from breedhouse.mixed import FactorAnalytic, Model, Residual, SparsePrecision, Term, Unstructured
from breedhouse.mixed.kernels import DenseKernel

N_RECORDS, N_LEVELS = 90, 24


class FactorKernel(DenseKernel):
    def __init__(self, factor):
        super().__init__(factor.T @ factor)
        self._factor = factor

    @property
    def rank(self):
        return len(self._factor)

    def factor(self, levels):
        return self._factor[:, levels]


def kernel(rng, rank):
    """Singular, since two levels are copies of each other."""
    factor = rng.normal(size=(rank, N_LEVELS)) / np.sqrt(rank)
    factor[:, 1] = factor[:, 0]
    return FactorKernel(factor)


def pedigree(rng, size=N_LEVELS):
    """The inverse of a relationship in which all but six founders have two earlier parents."""
    children = np.repeat(np.arange(6, size), 2)
    descent = sparse.eye_array(size) - sparse.csr_array(
        (np.full(len(children), 0.5), (children, rng.integers(children))), (size, size)
    )
    return SparsePrecision(descent.T @ sparse.diags_array(np.where(np.arange(size) < 6, 1.0, 2.0)) @ descent)


def _terms(rng, clone, block, trait):
    spline = sparse.random_array((N_RECORDS, 7), density=0.3, rng=rng)
    plot = np.arange(N_RECORDS) // 3
    return {
        "additive": Term("additive", clone, kernel(rng, 40)),
        "dominance": Term("dominance", clone, kernel(rng, 40).block(np.arange(N_LEVELS), np.arange(N_LEVELS))),
        "markers": Term("markers", clone, kernel(rng, 6)),
        "pedigree": Term("pedigree", clone, pedigree(rng)),
        "clone": Term("clone", clone),
        "block": Term("block", block),
        "spline": Term("spline", spline),
        "surface": Term("surface", np.cos(np.outer(np.arange(N_RECORDS), np.arange(1, 9)) / 30)),
        "block by trait": Term("block by trait", block, across=trait),
        "clone by trait": Term("clone by trait", clone, across=trait),
        "unstructured": Term("unstructured", clone, kernel(rng, 40), across=trait, covariance=Unstructured()),
        "factors": Term("factors", clone, across=trait, covariance=FactorAnalytic(1)),
        "plot": Term("plot", plot, across=trait, covariance=Unstructured()),
    }


SHAPES = {
    "no terms": [],
    "one kernel": ["additive"],
    "one kernel and blocks": ["additive", "block by trait"],
    "marker space": ["markers", "block"],
    "marker space and clones": ["markers", "clone"],
    "several kernels": ["additive", "dominance", "clone", "block"],
    "a field": ["block", "spline", "clone"],
    "a field with a surface": ["block", "surface", "clone"],
    "a pedigree": ["pedigree", "block"],
    "unstructured": ["unstructured", "clone by trait", "block"],
    "factor-analytic": ["factors", "block"],
}
ERRORS = ("equal", "known", "known only", "by trait")


def random_model(seed, names, errors="equal", *, with_covariate=False):
    """The model and its true covariances. Four levels have no records."""
    rng = np.random.default_rng(seed)
    trait = np.arange(N_RECORDS) % 3
    clone, block = rng.integers(N_LEVELS - 4, size=N_RECORDS), rng.integers(5, size=N_RECORDS)
    offered = _terms(rng, clone, block, trait)
    model = Model(
        np.zeros(N_RECORDS),
        fixed=trait,
        terms=[offered[name] for name in names],
        known=rng.uniform(0.2, 2, N_RECORDS) if errors.startswith("known") else None,
        covariates={"plants": rng.normal(size=N_RECORDS)} if with_covariate else {},
        residual=None if errors in ("known only", "none") else Residual(across=trait if errors == "by trait" else None),
    )
    truth = {}
    for term in model.components:
        root = rng.normal(size=(term.n_strata, 6)) / 2
        truth[term.name] = term.sigma((root @ root.T)[term.entries])
    y = 10 * trait + np.linalg.cholesky(covariance_of(model, truth)) @ rng.normal(size=N_RECORDS)
    return replace(model, y=y), truth


def covariance_of(model, covariances):
    """V, written out without any solver."""
    v = np.diag(np.zeros(len(model.y)) if model.known is None else model.known)
    for term in model.components:
        k = (
            np.equal.outer(term.levels, term.levels)
            if term.kernel is None
            else term.kernel.block(term.levels, term.levels)
        )
        z = term.z.toarray()
        v = v + z @ (covariances[term.name][np.ix_(term.strata, term.strata)] * k) @ z.T
    return v


def deviance_of(model, covariances):
    v, x = covariance_of(model, covariances), np.hstack([np.eye(3)[model.fixed], model.covariate_columns])
    vx = np.linalg.solve(v, x)
    left = model.y - x @ np.linalg.solve(x.T @ vx, vx.T @ model.y)
    constant = (len(x) - x.shape[1]) * np.log(2 * np.pi)
    return constant + np.linalg.slogdet(v)[1] + np.linalg.slogdet(x.T @ vx)[1] + left @ np.linalg.solve(v, left)
