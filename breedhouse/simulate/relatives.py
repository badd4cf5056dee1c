"""Genomes of related species, in which a map's tags lie in a known, rearranged order."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from breedhouse.gbs.enzymes import reverse_complement
from breedhouse.simulate.reads import random_bases

Segment = tuple[str, float, float]
"""A linkage group from one cM position to another. It is inverted if the second is the lower."""
BP_PER_CM = 500
REPEATED = 0.05
"""The share of the tags that have a second copy."""


def simulate_relative(
    tags: pd.DataFrame,
    chromosomes: Mapping[str, Sequence[Segment]],
    *,
    divergence: float = 0.04,
    lost: float = 0.1,
) -> dict[str, str]:
    """Each chromosome's bases. Some `tags` (sequence, linkage_group, cm) are lost, and some have a second copy."""
    rng = np.random.default_rng(0)

    def diverged(sequence: str) -> str:
        return "".join(random_bases(rng, 1) if rng.random() < divergence * 4 / 3 else base for base in sequence)

    def stretch(group: str, start: float, end: float) -> list[str]:
        low, high = sorted((start, end))
        own = tags[(tags["linkage_group"] == group) & tags["cm"].between(low, high, "left")].sort_values("cm")
        parts = []
        for sequence, gap in zip(own["sequence"], np.diff(own["cm"], prepend=low), strict=True):
            parts += [random_bases(rng, 20 + int(gap * BP_PER_CM)), diverged(sequence) * (rng.random() >= lost)]
        return parts if start < end else [reverse_complement(part) for part in reversed(parts)]

    genome = {name: [part for segment in own for part in stretch(*segment)] for name, own in chromosomes.items()}
    for sequence in tags["sequence"][rng.random(len(tags)) < REPEATED]:
        parts = genome[rng.choice(list(genome))]
        parts.insert(rng.integers(len(parts) + 1), diverged(sequence))
    return {name: "".join(parts) for name, parts in genome.items()}
