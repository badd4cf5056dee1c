"""All that is said about the groups of one panel, from one packing of its calls."""

from dataclasses import dataclass
from math import comb

import numpy as np
import pandas as pd

from breedhouse.diversity import summaries
from breedhouse.diversity.counts import Counts, count_group
from breedhouse.diversity.fst import BlockBootstrap, network_edges, pairwise_fst, weir_cockerham
from breedhouse.diversity.groups import Grouping
from breedhouse.diversity.options import DiversityOptions, GroupOptions
from breedhouse.genotypes.bits import marker_planes
from breedhouse.genotypes.matrix import Genotypes, ratio


@dataclass(frozen=True)
class Differentiation:
    overall: dict[str, float]
    """fst, ci_low, ci_high and n_markers over all groups; empty if too few markers are informative."""
    pairs: pd.DataFrame
    markers: pd.DataFrame
    n_pairs_skipped: int


class Comparison:
    def __init__(self, genotypes: Genotypes, general: DiversityOptions, options: GroupOptions) -> None:
        self.genotypes, self._general, self._options = genotypes, general, options
        self.planes = marker_planes(genotypes.calls, genotypes.ploidy)
        self.everyone = np.ones(genotypes.n_clones, bool)
        self.whole = count_group(self.planes, self.everyone)

    def counts(self, grouping: Grouping) -> dict[str, Counts]:
        return {name: count_group(self.planes, members) for name, members in grouping.members.items()}

    def differentiation(self, counts: dict[str, Counts]) -> Differentiation:
        """F_ST over all groups, for each pair, and at each informative marker."""
        least = self._general.min_markers
        bootstrap = BlockBootstrap(self.genotypes.n_markers, self._options.bootstrap_blocks, self._general.seed)
        between, total = weir_cockerham(list(counts.values()))
        overall = bootstrap.estimate(between, total)
        pairs = pairwise_fst(counts, bootstrap, min_markers=least)
        pairs["is_network_edge"] = network_edges(pairs, self._options)
        markers = self.genotypes.markers.filter(["position", "marker"]).assign(fst=ratio(between, total))[total > 0]
        skipped = comb(len(counts), 2) - len(pairs)
        return Differentiation(overall if overall["n_markers"] >= least else {}, pairs, markers, skipped)

    def diversity(self, grouping: Grouping, counts: dict[str, Counts], clones: pd.DataFrame) -> pd.DataFrame:
        kinds = summaries.substitutions(self.genotypes.markers)
        return pd.DataFrame(
            {"group_name": name, **summaries.group_diversity(counts[name], clones[members], kinds)}
            for name, members in grouping.members.items()
        )


def maf_spectra(counts: dict[str, Counts]) -> pd.DataFrame:
    return pd.concat(summaries.folded_spectrum(own).assign(group_name=name) for name, own in counts.items())
