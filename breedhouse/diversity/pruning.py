"""LD pruning: one pass along the genome that keeps a marker unless a kept neighbour predicts it."""

import numpy as np
import pandas as pd

from breedhouse.diversity.options import ClusterOptions
from breedhouse.diversity.usable import MIN_CLONES, is_placed
from breedhouse.genotypes.bits import marker_planes, pack
from breedhouse.genotypes.matrix import Genotypes


def ld_prune(genotypes: Genotypes, options: ClusterOptions) -> Genotypes:
    """Markers must be in genome order. Unplaced ones are compared with their neighbours in the file."""
    from breedhouse.genotypes.bits_kernel import prune  # Late: it loads the compiler.

    if options.prune_r == 1:
        return genotypes
    markers = genotypes.markers
    pos = markers["pos"].where(is_placed(genotypes), 0).to_numpy(np.int64)
    chrom = pd.factorize(markers["chrom"].where(is_placed(genotypes)), use_na_sentinel=False)[0]
    reach = min(options.prune_bp, int(np.ptp(pos)))
    along = pos + chrom * (np.ptp(pos) + reach + 1)
    earliest = np.searchsorted(along, along - reach)
    everyone = pack(np.ones(genotypes.n_clones, bool))
    planes = marker_planes(genotypes.calls, genotypes.ploidy)
    return genotypes.take(
        markers=prune(planes, everyone, earliest, options.prune_markers, options.prune_r**2, MIN_CLONES)
    )
