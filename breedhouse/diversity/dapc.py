"""Discriminant analysis of principal components (Jombart et al. 2010), on clusters found by k-means."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from breedhouse.diversity.options import ClusterOptions
from breedhouse.diversity.pca import Pca
from breedhouse.parallel import Mapper, light

CLONES_PER_CLUSTER = 5
"""BIC falls without end as k nears the number of clones, so k stops at a fifth of it."""
CLONES_PER_AXIS = 3
"""With more axes than a third of the clones, a discriminant analysis separates any groups at all."""
STARTS = 5


@dataclass(frozen=True)
class Dapc:
    bic: pd.DataFrame
    """k, bic, is_chosen."""
    clusters: np.ndarray
    """Per clone, from 0 for the largest."""
    memberships: np.ndarray
    """Clones × clusters."""
    scores: np.ndarray
    """Clones × discriminant axes, in standard deviations within clusters."""
    shares: np.ndarray


def dapc(pca: Pca, options: ClusterOptions, *, seed: int = 1, mapper: Mapper = map) -> Dapc:
    n, n_axes = len(pca.sample), pca.axes_holding(options.variance)
    points = pca.vectors[:, :n_axes] * np.sqrt(pca.values[:n_axes])
    wanted = min(options.k or 1, n - 1)
    ks = sorted({wanted, *range(1, min(options.max_k, n // CLONES_PER_CLUSTER) + 1)})
    starts = zip(ks, _ward_cuts(points, ks), strict=True)
    fits = list(mapper(light(partial(_k_means, points.astype(np.float32), seed)), starts))
    within = np.maximum([squares for _, squares in fits], 1e-6 * pca.values.sum())
    bic = n * np.log(within / n) + np.array(ks) * np.log(n)
    chosen = ks.index(wanted) if options.k else int(bic.argmin())
    labels = pd.Series(fits[chosen][0]).value_counts().index.get_indexer(fits[chosen][0])

    weights, shares = discriminants(pca.vectors[:, : min(n_axes, max(n // CLONES_PER_AXIS, labels.max()))], labels)
    scores = pca.combine(weights)
    memberships = _memberships(scores, pca.sample, labels)
    clusters = memberships.argmax(axis=1)
    clusters[pca.sample] = labels
    curve = pd.DataFrame({"k": ks, "bic": bic, "is_chosen": np.arange(len(ks)) == chosen})
    return Dapc(curve, clusters, memberships, scores, shares)


def discriminants(vectors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's axes as weights on orthonormal, centred `vectors`, and each axis's share of the separation."""
    sizes = np.bincount(labels)
    _, roots, axes = np.linalg.svd(_centroids(vectors, labels) * np.sqrt(sizes)[:, None], full_matrices=False)
    between = roots[: len(sizes) - 1] ** 2
    within = np.maximum(1 - between, 1e-6)
    ratios = between / within
    return axes[: len(between)].T * np.sqrt((len(labels) - len(sizes)) / within), ratios / ratios.sum()


def _memberships(scores: np.ndarray, sample: np.ndarray, labels: np.ndarray) -> np.ndarray:
    centres = _centroids(scores[sample], labels)
    log_odds = scores @ centres.T - (centres**2).sum(axis=1) / 2 + np.log(np.bincount(labels))
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _centroids(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    members = (labels == np.unique(labels)[:, None]).astype(points.dtype)
    return members @ points / members.sum(axis=1, keepdims=True)


def _ward_cuts(points: np.ndarray, ks: Sequence[int]) -> list[np.ndarray]:
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial.distance import squareform

    squares = (points**2).sum(axis=1)
    distances = squareform(squares[:, None] + squares - 2 * (points @ points.T), checks=False)
    tree = ward(np.sqrt(np.maximum(distances, 0)))
    return [fcluster(tree, k, "maxclust") for k in ks]


@cache
def _threads_of_k_means() -> ThreadpoolController:
    """They would wait busily for a core that another process has. scikit-learn must be imported by now."""
    return ThreadpoolController()


def _k_means(points: np.ndarray, seed: int, start: tuple[int, np.ndarray]) -> tuple[np.ndarray, float]:
    """Labels and their sum of squares. In hundreds of dimensions random starts stall, so there are two better ones:
    Ward's clusters, and k-means on the k − 1 leading axes, which span the best centres (Ding and He 2004).
    """
    from sklearn.cluster import KMeans  # Late: slow to import.
    from sklearn.exceptions import ConvergenceWarning

    k, ward_labels = start
    with _threads_of_k_means().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Duplicates may leave fewer distinct points than k.
        leading = KMeans(k, n_init=STARTS, random_state=seed).fit_predict(points[:, : max(1, k - 1)])
        centres = [_centroids(points, labels) for labels in (ward_labels, leading)]
        best = min((KMeans(len(c), init=c, tol=0).fit(points) for c in centres), key=lambda fit: fit.inertia_)
    residuals = points - best.cluster_centers_[best.labels_]
    return best.labels_, float(np.square(residuals).sum(dtype=float))
