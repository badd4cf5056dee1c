"""The compiled inner loop of `orient`: the forward–backward algorithm on a chain of markers."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
def posterior_odds(prior: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Each marker's log odds of not being flipped, given all the evidence along the chain.

    `prior` is each marker's own log odds. `links[i, k]` is the log odds that marker i and marker i − 1 − k are alike.
    A state holds the flips of the last markers, the newest in its lowest bit.
    """
    n, reach = links.shape
    size = 1 << reach
    half = size // 2
    forward, odds = np.empty((n + 1, size), np.float32), np.empty(n)
    kept, flipped, message, backward = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for state in range(size):
        forward[0, state] = backward[state] = 1
    for i in range(n):
        _weigh(prior[i], links[i], kept, flipped)
        before, after, total = forward[i], forward[i + 1], 0.0
        for state in range(half):
            other = np.uint64(state + half)
            same = before[state] * kept[state] + before[other] * kept[other]
            opposite = before[state] * flipped[state] + before[other] * flipped[other]
            message[2 * state], message[2 * state + 1] = same, opposite
            total += same + opposite
        for state in range(size):
            after[state] = message[state] * (1 / total) + 1e-30
    for i in range(n - 1, -1, -1):
        _weigh(prior[i], links[i], kept, flipped)
        after, for_kept, for_flipped, total = forward[i + 1], 0.0, 0.0, 0.0
        for state in range(half):
            other, same, opposite = np.uint64(state + half), backward[2 * state], backward[2 * state + 1]
            for_kept += after[2 * state] * same
            for_flipped += after[2 * state + 1] * opposite
            low, high = same * kept[state] + opposite * flipped[state], same * kept[other] + opposite * flipped[other]
            message[state], message[other] = low, high
            total += low + high
        odds[i] = np.log(for_kept / for_flipped)
        for state in range(size):
            backward[state] = message[state] * (1 / total) + 1e-30
    return odds


@njit(cache=True, nogil=True, error_model="numpy")
def _weigh(prior: float, links: np.ndarray, kept: np.ndarray, flipped: np.ndarray) -> None:
    """Per state of the earlier markers, the weights of "not flipped" and of "flipped"."""
    for link in links:
        prior += link
    kept[0] = np.exp(prior / 2)
    for k in range(len(links)):
        factor, shift = np.exp(-links[k]) if links[k] else 1.0, np.uint64(1 << k)
        for state in range(shift):
            kept[state + shift] = kept[state] * factor
    for state in range(len(kept)):
        flipped[state] = 1 / kept[state]
