"""How much of a trial's information survives its blocks."""

import numpy as np


def efficiency(entry: np.ndarray, block: np.ndarray, *, n_reps: int = 1) -> tuple[float, float]:
    """The average efficiency factor and its upper bound. `entry` and `block` number each plot's from 0.

    With N the entries × blocks counts and R and K their totals, the canonical efficiency factors are 1 − λ for the
    eigenvalues λ of R^-½ N K⁻¹ N′ R^-½, less the one for the mean. Their harmonic mean E is 1 for complete blocks, and
    with r replicates a difference has an average variance of 2σ² / (rE).

    If the blocks form `n_reps` complete replicates, at most m = blocks − `n_reps` of the λ are above 0, and E is
    highest where those are equal. For v entries in r replicates of s blocks that is the bound of Patterson and
    Williams (1976), (v − 1)(r − 1) / ((v − 1)(r − 1) + r(s − 1)).
    """
    counts = np.zeros((entry.max() + 1, block.max() + 1))
    np.add.at(counts, (entry, block), 1)
    n_entries, n_blocks = counts.shape
    scaled = counts / np.sqrt(np.outer(counts.sum(axis=1), counts.sum(axis=0)))
    n_contrasts = n_entries - 1
    n_confounded = min(n_blocks - n_reps, n_contrasts)
    if n_confounded == 0:
        return 1.0, 1.0
    losses = np.linalg.eigvalsh(scaled.T @ scaled)[-1 - n_confounded : -1]

    def harmonic_mean(lost: np.ndarray) -> float:
        if lost.max() > 1 - 1e-9:  # Some entries cannot be compared at all.
            return 0.0
        return float(n_contrasts / (n_contrasts - n_confounded + np.sum(1 / (1 - lost))))

    return harmonic_mean(losses), harmonic_mean(np.full(n_confounded, losses.mean()))
