"""The embedded phaser.

Each haplotype is taken for a mosaic of the other clones' (Li and Stephens 2003). The few that it may copy are its
neighbours in the positional Burrows-Wheeler transform (Durbin 2014), whose votes also give the first guess.

Each round weighs, for every two successive heterozygous markers of a clone, whether their phase should stay or turn.
The surest links are joined into runs, which inform the doubtful ones in the next round: the progressive phasing of
Browning et al. (2021). Phase that is known from a parent or a file is then laid over the result, by the path that
breaks the least sure links.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import hard_calls
from breedhouse.parallel import in_threads
from breedhouse.progeny.map_positions import linkage_order

FROM_PARENT = 1
FROM_FILE = 2
"""Known phase is a sign times one of these."""
STRENGTHS = np.array([0, 4, 1000], np.float32)
"""The log odds that known phase is right. A parent's call may be wrong; a file's phase is kept."""
OTHER_PROGRAM_ODDS = 4
"""One call of a parent may be wrong, so it takes several to overrule another program."""
JOINED_SHARES = (0, 0.3, 0.55, 0.72, 0.85, 0.93, 0.97, 1)
"""The share of a clone's links that each round joins."""
SKIP_BELOW = 0.8
"""A round with a smaller share is skipped if that share is settled already."""
SETTLED_ODDS = 6
"""A link with these log odds is joined, and is not weighed again. Most links of a dense panel soon are."""
_MIRRORED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")
"""Each byte with its bits in the opposite order."""

Phaser = Callable[[np.ndarray, pd.DataFrame, np.ndarray], np.ndarray]
"""Takes and gives what `phase_clones` does."""


def phase_clones(calls: np.ndarray, positions: pd.DataFrame, known: np.ndarray | None = None) -> np.ndarray:
    """The first haplotype less the second, as int8 markers × clones. Markers without a place get a random phase."""
    genotypes = hard_calls(calls)
    known = np.zeros_like(genotypes) if known is None else known * (genotypes == 1)
    phase = random_phase(calls)
    phase *= known == 0
    phase += np.sign(known)
    in_threads(partial(_phase_group, genotypes, known, phase), linked_groups(positions))
    return phase


def random_phase(calls: np.ndarray) -> np.ndarray:
    """The same for the same calls."""
    signs = 2 * np.random.default_rng(0).integers(2, size=calls.shape, dtype=np.int8) - 1
    return signs * (hard_calls(calls) == 1)


def linked_groups(positions: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each linkage group of two markers or more: its rows in map order, and their Morgans from the first."""
    order, morgans = linkage_order(positions)
    starts = np.flatnonzero(np.isinf(morgans))[1:]
    groups = zip(np.split(order, starts), np.split(morgans, starts), strict=True)
    return [(rows, np.cumsum(np.append(0, gaps[1:]))) for rows, gaps in groups if len(rows) > 1]


def follow_known(phase: np.ndarray, positions: pd.DataFrame, known: np.ndarray) -> np.ndarray:
    """Another program's phase, turned where needed to agree with the known phase. Its links are all equally sure."""
    from breedhouse.progeny.phasing_kernel import best_path  # Late: it loads the compiler.

    order, morgans = linkage_order(positions)
    turned = phase.copy()
    for clone in np.flatnonzero(known.any(axis=0)):
        is_het = phase[order, clone] != 0
        rows = order[is_het]
        is_first = np.diff(np.cumsum(np.isinf(morgans))[is_het], prepend=0) > 0
        odds = np.where(is_first, 0, OTHER_PROGRAM_ODDS).astype(np.float32)
        signs = phase[rows, clone]
        best_path(signs, odds, _evidence(known[rows, clone]), np.empty_like(odds))
        turned[rows, clone] = signs
    return turned


def _evidence(known: np.ndarray) -> np.ndarray:
    return np.sign(known) * STRENGTHS.take(np.abs(known))


def _phase_group(
    genotypes: np.ndarray, known: np.ndarray, phase: np.ndarray, group: tuple[np.ndarray, np.ndarray]
) -> None:
    """Phase one linkage group, in place."""
    from breedhouse.progeny import phasing_kernel as kernel  # Late: it loads the compiler.

    rows, morgans = group
    genotypes = genotypes[rows]
    varies = (genotypes != genotypes[:, :1]).any(axis=1) | (genotypes[:, 0] == 1)
    rows, morgans, genotypes = rows[varies], morgans[varies], genotypes[varies]
    known = known[rows]
    dosages = np.ascontiguousarray(genotypes.T)
    is_het = dosages == 1
    open_clones = np.flatnonzero(((genotypes == 1) & (np.abs(known) != FROM_FILE)).any(axis=0))
    if not len(open_clones) or len(dosages) < 2:
        return
    first_guess = phase[rows]
    kernel.sweep(genotypes, known, first_guess)
    signs = np.ascontiguousarray(first_guess.T)
    het_words = _words(is_het)
    homozygous_words = _words(dosages == 2)
    margins = (0, 0), (kernel.TWIN_WORDS, kernel.TWIN_WORDS)
    padded = np.pad(het_words, margins), np.pad(homozygous_words, margins)
    # A row per open clone, whose first `n_hets` cells are about its heterozygous markers.
    n_hets = is_het[open_clones].sum(axis=1)
    hets = np.argsort(~is_het[open_clones], axis=1, kind="stable")[:, : n_hets.max()].copy()
    evidence = _evidence(known.take(hets * len(dosages) + open_clones[:, None]))
    sureness = np.where(np.arange(hets.shape[1]) < n_hets[:, None], np.float32(0), np.float32("inf"))
    sureness[:, 1:] += SETTLED_ODDS * (np.minimum(abs(evidence[:, 1:]), abs(evidence[:, :-1])) == STRENGTHS[FROM_FILE])
    backwards = False
    for share in JOINED_SHARES:
        if 0 < share < SKIP_BELOW and np.count_nonzero(sureness < SETTLED_ODDS) < (1 - share) * n_hets.sum():
            continue
        on_first = _words(signs > 0)
        words = np.hstack([homozygous_words | on_first, homozygous_words | het_words & ~on_first])
        words = words.reshape(2 * len(dosages), -1)
        blocks = np.ascontiguousarray(words.view(np.uint8)[:, : -(-len(rows) // 8)].T)
        neighbours = kernel.neighbours_of(_MIRRORED.take(blocks) if backwards else blocks, backwards)
        backwards = not backwards
        last_open = ((1 - share) * (n_hets[:, None] - 1)).astype(int)
        is_joined = sureness > np.take_along_axis(np.sort(sureness, axis=1), last_open, axis=1)
        settled = np.where(sureness >= SETTLED_ODDS, sureness, np.float32(0))
        links = is_joined, settled, evidence
        panel = neighbours, words, *padded
        kernel.phase_round(open_clones, n_hets, hets, *links, *panel, morgans, signs, sureness)
    phase[rows] = signs.T


def _words(bits: np.ndarray) -> np.ndarray:
    """Each row's markers, 32 to a word."""
    packed = np.packbits(bits, axis=1, bitorder="little")
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 4))).view("<u4")
