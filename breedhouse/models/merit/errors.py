"""How the errors of several clones' values go together, as those of sibs and of neighbours in a trial do.

No clones × clones matrix is formed, so the work grows only in proportion to the clones.
"""

import zlib
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import qdldl
from scipy import linalg, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import spsolve_triangular

from breedhouse.mixed.factored.errors import Errors
from breedhouse.mixed.linalg import dense, product
from breedhouse.models.merit.data import numbered_means, trait_data
from breedhouse.models.merit.model import TraitModel
from breedhouse.models.merit.parameters import Parameters
from breedhouse.models.merit.terms import ADDITIVE_TERMS, terms_of
from breedhouse.prediction.records import trial_means_of
from breedhouse.prediction.training import TrainingSet

N_DRAWS = 2000


class JointErrors(NamedTuple):
    """The prediction errors of some clones' values. Each array has a row per clone."""

    variances: np.ndarray
    with_checks: np.ndarray
    """The covariance with the error of the checks' mean."""
    draws: np.ndarray
    """Seeded draws from the errors' joint distribution, in single precision."""


class ErrorCorrelations:
    """Of one training set, from its stored variances and trial weights."""

    def __init__(self, training: TrainingSet) -> None:
        self._trials, self._means = numbered_means(trial_means_of(training))
        self._terms = terms_of(training, self._means)

    def of_trait(self, trait: str, variances: pd.Series, weights: pd.DataFrame) -> "TraitErrors":
        """`variances` and `weights` are the trait's rows of `variance_components`, by term, and of `trial_weights`.

        The correlations are those of the model of one trait, with the large loci as a part of the additive term.
        """
        terms, clones = self._terms, self._terms.population.clones
        square = variances.filter(ADDITIVE_TERMS).sum()
        if not square > 0:
            return TraitErrors(trait, clones, None)
        trials = self._trials.merge(weights, how="left")
        data = trait_data(self._means[self._means["trait"] == trait], self._trials, clones, has_true_extremes=False)
        data = data.where(trials["scale"].notna().to_numpy()[data.records.level])
        sizes = (variances.filter([*terms.quick.terms, *data.INTERACTIONS]) / square).to_dict() | {"additive": 1.0}
        loading, interaction = trials["scale"].to_numpy(float), trials["var_interaction"].to_numpy(float) / square
        parameters = Parameters(np.sqrt(square), sizes, loading, interaction, np.zeros(len(data.trial)))
        equations = TraitModel(data, parameters, parameters, is_split=True).equations(terms)
        return TraitErrors(trait, clones, ErrorSampler(equations, parameters.of(equations.structure.terms)))


class TraitErrors(NamedTuple):
    trait: str
    clones: pd.Index
    sampler: "ErrorSampler | None"
    """None where the clones share no genetic variance, so that their errors are independent."""

    def among(self, pev: pd.Series, shares: np.ndarray, n_draws: int = N_DRAWS) -> JointErrors:
        """Of the clones of `pev`, scaled to those variances. `shares` has each clone's share in the checks' mean."""
        seed = zlib.crc32(self.trait.encode())
        at, variances = self.clones.get_indexer(pev.index), pev.to_numpy(float)
        if self.sampler is None or (at < 0).any():
            draws = _normal(np.random.default_rng(seed), np.sqrt(variances), n_draws)
            return JointErrors(variances, variances * shares, draws)
        own = self.sampler.variances(at)
        scale = np.sqrt(np.divide(variances, own, out=np.zeros(len(at)), where=own > 0))
        with_checks, draws = self.sampler.sample(at, scale * shares, seed, n_draws)
        draws *= scale[:, None].astype(np.float32)
        return JointErrors(variances, scale * with_checks, draws)


class ErrorSampler(Errors):
    """A clone's error is h′θ + f·ε + its own part, less the mean of these over the clones with records.

    θ, ε and the own parts are independent of each other (see `mixed.factored.equations`), so each is drawn alone.
    """

    def sample(self, clones: np.ndarray, weights: np.ndarray, seed: int, n_draws: int) -> tuple[np.ndarray, np.ndarray]:
        """For some distinct clones: their errors' covariance times `weights`, and draws of the errors."""
        equations = self._equations
        rows = np.tile(-self.mean_row.astype(np.float32), (len(clones), 1))
        own, of_pedigree = np.zeros((2, len(clones)))
        order = np.argsort(clones)
        for errors in equations.error_rows(clones, self._terms):
            at = order[np.searchsorted(clones[order], errors.clones)]
            rows[at, : errors.rows.shape[1]] += dense(errors.rows)
            own[at], of_pedigree[at] = np.maximum(errors.own, 0), errors.of_pedigree

        sides = np.bincount(clones, of_pedigree * weights, equations.structure.size)[:, None]
        with_mean = self._of_own[clones] + of_pedigree * self._of_pedigree[clones]
        products = rows @ (equations.covariance @ (weights.astype(np.float32) @ rows)).astype(np.float32)
        products = products + own * weights + of_pedigree * equations.times_pedigree_errors(sides)[clones, 0]
        products += (self.of_own_mean - with_mean) * weights.sum() - with_mean @ weights
        if not n_draws:
            return products, np.empty((len(clones), 0), np.float32)

        rng = np.random.default_rng(seed)
        effects = _normal(rng, self._signs, n_draws)
        draws = product(product(rows, self._root), effects)
        own_draws = _normal(rng, np.sqrt(own), n_draws)
        shares = np.isin(clones, equations.layout.recorded) / len(equations.layout.recorded)
        mean, explained = shares.astype(np.float32) @ own_draws, shares**2 @ own
        if len(linked := np.flatnonzero(of_pedigree)):
            found, in_mean, variance = self._pedigree_draws(clones[linked], rng, n_draws)
            own_draws[linked] += of_pedigree[linked, None] * found
            mean, explained = mean + in_mean, explained + variance
        own_draws -= mean + np.sqrt(np.maximum(self.of_own_mean - explained, 0)) * rng.standard_normal(n_draws)
        return products, np.add(own_draws, draws, out=own_draws)

    def _pedigree_draws(
        self, clones: np.ndarray, rng: np.random.Generator, n_draws: int
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The ε of some clones, the part of the mean that is drawn with them, and the variance of that part.

        With the precision U′DU, ε = U⁻¹z/√D (Rue 2001). Only the rows of U that these clones reach are needed.
        """
        upper, pivots, members = self._pedigree_factor
        wanted = pd.Index(members).get_indexer(clones)
        reached = np.flatnonzero(np.isfinite(dijkstra(abs(upper), indices=wanted, unweighted=True, min_only=True)))
        noise = _normal(rng, pivots[reached] ** -0.5, n_draws)
        loads = (pivots * (upper @ self._of_pedigree[members]))[reached]
        found = spsolve_triangular(
            upper[reached][:, reached].astype(np.float32), noise, lower=False, unit_diagonal=True
        )
        in_mean = loads.astype(np.float32) @ noise
        return found[np.searchsorted(reached, wanted)], in_mean, float(loads**2 @ (1 / pivots[reached]))

    @cached_property
    def _pedigree_factor(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """U, D, and the clone of each of their rows."""
        equations, structure = self._equations, self._equations.structure
        assert structure.pedigree
        precision = structure.pedigree.precision / structure.pedigree_variance(equations.variances)
        precision = precision + sparse.diags_array(equations.clone_weights[structure.in_pedigree])
        lower, pivots, order = qdldl.Solver(sparse.csc_array(precision)).factors()
        return sparse.csr_array(lower.T + sparse.eye_array(len(pivots))), pivots, structure.in_pedigree[order]

    @cached_property
    def _root(self) -> np.ndarray:
        return linalg.cholesky(self._equations.covariance, lower=True, check_finite=False).astype(np.float32)

    @cached_property
    def _signs(self) -> np.ndarray:
        """A feature's sign is arbitrary and may differ between machines. The draws must not."""
        features = self._equations.layout.features
        sums = np.random.default_rng(0).standard_normal(len(features), np.float32) @ features
        return np.append(np.ones(self._equations.n_sparse), np.where(sums < 0, -1, 1))


def _normal(rng: np.random.Generator, sds: np.ndarray, n_draws: int) -> np.ndarray:
    draws = rng.standard_normal((len(sds), n_draws), np.float32)
    draws *= sds[:, None].astype(np.float32)
    return draws
