"""Resolvable incomplete blocks: a cyclic alpha design (Patterson and Williams 1976), improved by interchanges.

Both searches count their steps and round before they compare, so neither the clock nor rounding decides the result.
"""

import numpy as np

ARRAY_TRIES = 1000
MAX_INTERCHANGED = 400
"""With more entries the cyclic design stands: it is then close to the bound, and a step costs their cube."""
MAX_STEPS = 1000
ROUND = 50
SHAKEN = 6
"""Each round of the search ends with this many random swaps."""
TENURE = 4
"""The steps for which an entry that has moved stays put, so that the search can leave a local optimum."""


def alpha_blocks(n_entries: int, n_reps: int, n_blocks: int, rng: np.random.Generator) -> np.ndarray:
    """Each entry's block in each replicate, as replicates × entries. Block sizes differ by at most one."""
    array = _generating_array(-(-n_entries // n_blocks), n_reps, n_blocks, rng)
    entries = np.arange(n_entries)
    blocks = (array[entries // n_blocks].T + entries) % n_blocks
    return _interchanged(blocks, n_blocks, rng) if n_entries <= MAX_INTERCHANGED else blocks


def _generating_array(block_size: int, n_reps: int, n_blocks: int, rng: np.random.Generator) -> np.ndarray:
    """Block size × replicates shifts. The design is cyclic, so its efficiency factors come a frequency at a time."""
    frequencies = np.arange(1, n_blocks // 2 + 1)[:, None, None]
    roots = np.exp(2j * np.pi * np.arange(n_blocks) / n_blocks)

    def variance(array: np.ndarray) -> float:
        waves = roots[frequencies * array % n_blocks]
        losses = np.linalg.eigvalsh(waves.conj().swapaxes(1, 2) @ waves / array.size)
        return round(float(np.sum(1 / np.maximum(1 - losses, 1e-6))), 7)

    # The start, shift = row × replicate, connects all entries.
    best = np.outer(np.arange(block_size), np.arange(n_reps)) % n_blocks
    least = variance(best)
    for row, rep, shift in rng.integers([1, 1, 0], [block_size, n_reps, n_blocks], (ARRAY_TRIES, 3)):
        tried = best.copy()
        tried[row, rep] = shift
        if (found := variance(tried)) <= least:
            best = tried
            least = found
    return best


def _interchanged(blocks: np.ndarray, n_blocks: int, rng: np.random.Generator) -> np.ndarray:
    """Tabu search on the average variance of a difference. A step makes the best swap within one replicate."""
    n_reps, n_entries = blocks.shape
    blocks = blocks.copy()
    best = blocks.copy()
    least = np.inf
    moved = np.full(n_entries, -TENURE - 1)
    for step in range(min(MAX_STEPS, 3_000_000 // n_entries**2)):
        inverse = _inverse_information(blocks, n_blocks)
        if (variance := round(float(np.trace(inverse)), 9)) < least:
            best = blocks.copy()
            least = variance
        own = blocks[step % n_reps]
        change = _change_by_swap(inverse, own, n_blocks).round(9)
        if step % ROUND >= ROUND - SHAKEN:
            change = np.where(np.isfinite(change), rng.random(change.shape), np.inf)
        is_resting = step - moved <= min(TENURE, n_entries // 6)
        change[is_resting] = np.inf
        change[:, is_resting] = np.inf
        i, j = np.unravel_index(np.argmin(change), change.shape)
        if np.isfinite(change[i, j]):
            own[[i, j]] = own[[j, i]]
            moved[[i, j]] = step
    return best


def _inverse_information(blocks: np.ndarray, n_blocks: int) -> np.ndarray:
    """Ω = (rI − N K⁻¹ N′ + J / v)⁻¹, whose trace grows with the average variance of a difference."""
    n_reps, n_entries = blocks.shape
    incidence = np.hstack([np.eye(n_blocks)[own] for own in blocks])
    information = n_reps * np.eye(n_entries) - incidence / incidence.sum(axis=0) @ incidence.T
    return np.linalg.inv(information + 1 / n_entries)


def _change_by_swap(inverse: np.ndarray, block: np.ndarray, n_blocks: int) -> np.ndarray:
    """The change in the trace of Ω for every swap of two entries in a replicate; infinite where none is allowed.

    Swapping i in block p with j in block q takes ud′ + du′ from the information, where d = eⱼ − eᵢ and
    u = nₚ/kₚ − n_q/k_q + (1/kₚ + 1/k_q) d / 2. Woodbury's identity gives the new trace from the quadratic forms
    of u and d in Ω and Ω².
    """
    sizes = np.bincount(block, minlength=n_blocks)
    averaging = np.eye(n_blocks)[block] / sizes
    half = np.add.outer(0.5 / sizes[block], 0.5 / sizes[block])

    def contrasts(matrix: np.ndarray) -> np.ndarray:
        return np.add.outer(matrix.diagonal(), matrix.diagonal()) - matrix - matrix.T

    def forms(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        by_block = matrix @ averaging
        dd = contrasts(matrix)
        md = -contrasts(by_block[:, block])
        mm = contrasts(averaging.T @ by_block)[np.ix_(block, block)]
        return mm + 2 * half * md + half**2 * dd, md + half * dd, dd

    uu, ud, dd = forms(inverse)
    uu_squared, ud_squared, dd_squared = forms(inverse @ inverse)
    determinant_ratio = (1 - ud) ** 2 - uu * dd
    is_allowed = (block[:, None] != block) & (determinant_ratio > 1e-6)  # At 0 the design falls into two.
    change = dd * uu_squared + 2 * (1 - ud) * ud_squared + uu * dd_squared
    return np.divide(change, determinant_ratio, out=np.full(change.shape, np.inf), where=is_allowed)
