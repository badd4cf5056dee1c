"""Maximum likelihood for the admixture model: a clone's dosage is binomial, with frequency Σ_k q_k f_k.

The EM update gives the direction. Steps are taken in log odds, where the slow creep towards 0 and 1 is a straight line,
are lengthened, and carry Nesterov's momentum. Whenever the likelihood falls, the solver goes back and shortens them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from breedhouse.diversity.pca import centred_blocks
from breedhouse.genotypes.matrix import FULL, Genotypes, hard_calls, row_blocks
from breedhouse.parallel import in_threads, spans

BOUND = 1e-5
"""Frequencies and proportions stay this far from 0 and 1."""
MAX_LOG_ODDS = np.float32(np.log((1 - BOUND) / BOUND))
STRIDES = (1.2, 6.0)
"""EM steps at a time, for frequencies and for proportions. One call says far less about the latter."""
CHECK_EVERY = 5
MAX_STEPS = 2000
TIGHT, LOOSE = 3e-6, 1e-4
"""A fit ends when ten steps gain less than this share of the log-likelihood. LOOSE is for comparing starts."""
CELLS_PER_THREAD = 1 << 21
PROJECTED_AT_ONCE = 512


@dataclass(frozen=True)
class Admixture:
    proportions: np.ndarray
    """Clones × components."""
    frequencies: np.ndarray
    """Markers × components."""
    log_likelihood: float = -np.inf
    converged: bool = False

    def reordered(self, order: np.ndarray) -> "Admixture":
        return replace(self, proportions=self.proportions[:, order], frequencies=self.frequencies[:, order])


class Likelihood:
    """The likelihood of one panel's rounded calls. Gaps are left out."""

    def __init__(self, genotypes: Genotypes) -> None:
        from breedhouse.diversity.admixture_kernel import GAP  # Late: it loads the compiler.

        self.n_clones = genotypes.n_clones
        # Padded with clones that have no calls, so that the kernels' vector loops have no remainder.
        self.calls = np.full((genotypes.n_markers, -(-self.n_clones // 32) * 32), GAP, np.uint8)
        self.blocks = row_blocks(self.calls, CELLS_PER_THREAD)
        for rows in self.blocks:
            self.calls[rows, : self.n_clones] = np.minimum(hard_calls(genotypes.calls[rows]).view(np.uint8), GAP)

    def at(self, fit: Admixture) -> float:
        from breedhouse.diversity.admixture_kernel import log_likelihood

        f = np.ascontiguousarray(fit.frequencies, np.float32)
        q = self._padded(fit.proportions.T)
        return self._summed(lambda rows: log_likelihood(self.calls[rows], f[rows], q))

    def start_from(self, proportions: np.ndarray) -> Admixture:
        """Frequencies to go with some proportions."""
        f = np.full((len(self.calls), proportions.shape[1]), 0.5, np.float32)
        for _ in range(2):
            f = np.clip(self._em(f, proportions.T)[0], 0.01, 0.99)
        return Admixture(proportions, f)

    def maximise(self, start: Admixture, *, tolerance: float = TIGHT, fixed_frequencies: bool = False) -> Admixture:
        best = replace(start, log_likelihood=self.at(start), converged=False)
        stride_f, stride_q = STRIDES
        history, age = [best.log_likelihood], 0
        for _ in range(MAX_STEPS // CHECK_EVERY):
            if age == 0:
                f, q = _bounded(best.frequencies, best.proportions.T)
                last_f = log_odds = _logit(f)
                last_q = np.log(q)
            for _ in range(CHECK_EVERY):
                em_f, em_q = self._em(f, q)
                momentum = age / (age + 3)
                next_q = _towards(np.log(q), np.log(em_q), stride_q)
                q = _proportions(_towards(last_q, next_q, 1 + momentum))
                last_q = next_q
                if not fixed_frequencies:
                    next_f = _towards(log_odds, _logit(em_f), stride_f)
                    log_odds = np.clip(_towards(last_f, next_f, 1 + momentum), -MAX_LOG_ODDS, MAX_LOG_ODDS)
                    f = 1 / (1 + np.exp(-log_odds))
                    last_f = next_f
                age += 1
            reached = Admixture(em_q.T, start.frequencies if fixed_frequencies else em_f)
            value = self.at(reached)
            if value >= best.log_likelihood:
                best = replace(reached, log_likelihood=value)
                history.append(value)
                if len(history) > 2 and value - history[-3] <= tolerance * abs(value):
                    return replace(best, converged=True)
            elif age == CHECK_EVERY and stride_q == 1:  # Even plain steps gain nothing: only rounding is left.
                return replace(best, converged=True)
            else:
                stride_f, stride_q, age = 1.0, max(1.0, 0.6 * stride_q), 0
        return best

    def _padded(self, q: np.ndarray) -> np.ndarray:
        wide = np.full((len(q), self.calls.shape[1]), 1 / len(q), np.float32)
        wide[:, : self.n_clones] = q
        return wide

    def _em(self, f: np.ndarray, q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from breedhouse.diversity.admixture_kernel import em_pass

        f = np.ascontiguousarray(f, np.float32)
        wide_q = self._padded(q)
        new_f = np.empty_like(f)
        gradient = self._summed(lambda rows: em_pass(self.calls[rows], f[rows], wide_q, new_f[rows]))
        # The small count gives equal shares to a clone without calls.
        alleles = q * np.maximum(gradient[:, : self.n_clones], 0) + 1e-9
        return _bounded(new_f, alleles / alleles.sum(axis=0))

    def _summed(self, of_rows: Callable[[slice], Any]) -> Any:
        """The blocks depend on the panel alone, so the sum is the same on any number of cores."""
        return sum(in_threads(of_rows, self.blocks))


def project(genotypes: Genotypes, frequencies: np.ndarray) -> np.ndarray:
    """The proportions of clones at given frequencies. Least squares start them near the only maximum."""
    k = frequencies.shape[1]
    mean = frequencies.mean(axis=1, keepdims=True)
    inverse = np.linalg.pinv((frequencies - mean).astype(float), rcond=1e-4).astype(np.float32)
    blocks = [np.empty((0, k), np.float32)]
    for columns in spans(genotypes.n_clones, PROJECTED_AT_ONCE):
        some = genotypes.take(clones=np.arange(columns.start, columns.stop))
        deviations = (some.calls * np.float32(1 / FULL) - mean) * (some.calls <= FULL)
        guess = np.maximum(1 / k + inverse @ deviations, 0.01)
        start = Admixture((guess / guess.sum(axis=0)).T, frequencies)
        blocks.append(Likelihood(some).maximise(start, fixed_frequencies=True).proportions)
    return np.concatenate(blocks)


def thinned(genotypes: Genotypes, n_markers: int) -> Genotypes:
    """At most so many markers, evenly spread."""
    n_markers = min(n_markers, genotypes.n_markers)
    return genotypes.take(markers=np.arange(n_markers) * genotypes.n_markers // n_markers)


def leading_axes(genotypes: Genotypes, n_axes: int, seed: int) -> np.ndarray:
    """Rough principal components by subspace iteration, clones × axes."""
    centre = np.nan_to_num(2 * genotypes.frequencies()).astype(np.float32)
    centred = np.concatenate(list(centred_blocks(genotypes.calls, centre)))
    basis = np.random.default_rng(seed).standard_normal((genotypes.n_clones, n_axes + 10), np.float32)
    for _ in range(5):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    _, lengths, turn = np.linalg.svd(centred @ basis, full_matrices=False)
    return (basis @ turn.T * lengths)[:, : max(1, n_axes)].astype(float)


def guess_proportions(axes: np.ndarray, k: int, seed: list[int]) -> np.ndarray:
    """Soft k-means clusters on the first k − 1 axes."""
    from scipy.cluster.vq import kmeans, vq

    rng, points = np.random.default_rng(seed), axes[:, : max(1, k - 1)]
    centres = kmeans(points, min(k, len(points)), iter=5, thresh=1e-2, rng=rng)[0]
    shares = np.full((len(points), k), 0.2 / k) * rng.uniform(0.5, 1.5, (len(points), k))
    shares[np.arange(len(points)), vq(points, centres)[0]] += 0.8
    return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)


def _logit(f: np.ndarray) -> np.ndarray:
    return np.log(f / (1 - f))


def _towards(start: np.ndarray, end: np.ndarray, stride: float) -> np.ndarray:
    return start + stride * (end - start)


def _proportions(logs: np.ndarray) -> np.ndarray:
    q = np.exp(logs - logs.max(axis=0))
    q = np.maximum(q / q.sum(axis=0), BOUND)
    return q / q.sum(axis=0)


def _bounded(f: np.ndarray, q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    q = np.maximum(q, BOUND)
    return np.clip(f, BOUND, 1 - BOUND), q / q.sum(axis=0)
