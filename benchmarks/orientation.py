"""How often markers without named alleles are oriented wrongly, or left out. It needs ../shared.

python -m benchmarks.orientation
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.genotypes.match import match_markers
from breedhouse.genotypes.matrix import Genotypes, flip
from breedhouse.simulate.programme import simulate_programme
from tests.sites import shared


def pairs() -> Iterator[tuple[str, Genotypes, Genotypes]]:
    first, second = (
        read_genotypes(shared("raw", "nrcri", f"DCas20_{batch}_WA_REFimputedAndFiltered.{form}"))[0]
        for batch, form in ((5440, "vcf.gz"), (5510, "bed"))
    )
    yield "NRCRI cassava, two batches", first, second
    yield "The same, with 10 clones in the second", first, second.take(clones=np.arange(10))
    maize = read_genotypes(shared("maize", "mdp_genotype.hmp.txt"))[0]
    groups = pd.read_csv(shared("maize", "mdp_taxa_metadata.csv"))
    group = (
        pd.Series(maize.clones)
        .str.upper()
        .map(dict(zip(groups["Taxa"].str.upper(), groups["Subpopulation"], strict=True)))
    )
    for names in (("nss", "ts"), ("ss", "ts"), ("ss", "nss"), ("popcorn", "ts"), ("mixed", "nss")):
        one, other = (maize.take(clones=(group == name).to_numpy()) for name in names)
        yield f"Maize, {names[0]} against {names[1]}", one, other
    for seed in (1, 2):
        one, other = simulate_programme(seed=seed, n_markers=2400, seasons=["1"]).genotypes.values()
        yield f"Two simulated institutes, seed {seed}", one, other


def hidden(first: Genotypes, second: Genotypes) -> tuple[Genotypes, Genotypes, np.ndarray]:
    """Both at their shared markers. The second has other names, no alleles, and half of its markers flipped."""
    match = match_markers(first, second)
    first, calls = first.take(markers=match.in_a), match.oriented(second)
    is_flipped = np.random.default_rng(0).random(len(calls)) < 0.5
    flip(calls, is_flipped)
    markers = first.markers.assign(ref=None, alt=None)
    return first, replace(second, clones=second.clones + " again", markers=markers, calls=calls), is_flipped


def main() -> None:
    for name, *both in pairs():
        first, second, is_flipped = hidden(*both)
        match, n = match_markers(first, second), first.n_markers
        wrong = (match.flipped != is_flipped[match.in_b]).sum()
        print(f"| {name} | {n:,} | {1 - len(match.in_b) / n:.0%} | {wrong / n:.2%} |")


if __name__ == "__main__":
    main()
