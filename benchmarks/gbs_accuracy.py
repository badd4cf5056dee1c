"""How well SNPs come back from simulated reads: `python -m benchmarks.gbs_accuracy`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from breedhouse.gbs.calls import call_pairs, marker_name, pair_tags
from breedhouse.gbs.count import count_tags
from breedhouse.gbs.options import GbsOptions
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.simulate.reads import Collection, simulate_barcodes, simulate_collection, simulate_reads
from breedhouse_orchestration.terminal.console import print_table


@dataclass(frozen=True)
class Score:
    found: float
    """Of the SNPs that vary among the accessions."""
    common_found: float
    """Of those with a minor allele frequency of 0.05 or more."""
    true: float
    concordance: float
    call_rate: float
    paralogues: int
    """Markers that are not SNPs of single-copy loci."""


def score(collection: Collection, called: Genotypes) -> Score:
    rows = pd.Index(collection.accessions["name"]).get_indexer(called.clones)
    loci, dosages = collection.loci, collection.dosages[rows]
    varies = (dosages.max(axis=0) > 0) & (dosages.min(axis=0) < 2)
    snps = loci[(loci["kind"] == "snp") & varies]
    names = pd.Index([marker_name(*sorted(pair)) for pair in zip(snps["first_tag"], snps["second_tag"], strict=True)])
    at = names.get_indexer(called.markers["marker"])
    matched = snps.iloc[at[at >= 0]]
    truth = dosages[:, matched.index]
    truth = np.where(matched["first_tag"] < matched["second_tag"], truth, 2 - truth)
    calls = called.dosages()[:, at >= 0]
    seen = ~np.isnan(calls)
    copies = sorted({*loci.loc[loci["kind"].isin(["twin", "family"]), ["first_tag", "second_tag"]].to_numpy().ravel()})
    false = {marker_name(a, b) for a in copies for b in copies if a < b}
    n_false = int(called.markers["marker"].isin(false).sum())
    is_found, is_common = names.isin(called.markers["marker"]), np.abs(dosages[:, snps.index].mean(axis=0) - 1) <= 0.9
    return Score(
        is_found.mean(),
        is_found[is_common].mean(),
        (at >= 0).mean(),
        (calls == truth)[seen].mean(),
        seen.mean(),
        n_false,
    )


def simulated(collection: Collection, depth: float, error_rate: float = 0.003, **settings: float) -> Score:
    n = len(collection.accessions)
    wells = pd.DataFrame({"barcode": simulate_barcodes(np.random.default_rng(0), n), "accession": range(n), "dna": 1})
    reads = simulate_reads(collection, wells, depth=depth, error_rate=error_rate)
    counted = count_tags((np.frombuffer(piece, np.uint8) for piece in reads), list(wells["barcode"]))
    piece = [(np.arange(n), bucket) for bucket in counted.buckets]
    samples = collection.accessions["name"].to_numpy(object)
    options = GbsOptions(**settings)
    return score(collection, call_pairs([piece], pair_tags([piece], options).pairs, samples, options).genotypes)


def with_neutral_spectrum(collection: Collection) -> Collection:
    """Allele counts in proportion to 1/i, so that many SNPs are rare."""
    rng, (n, n_loci) = np.random.default_rng(0), collection.dosages.shape
    weights = 1 / np.arange(1, 2 * n)
    counts = rng.choice(np.arange(1, 2 * n), n_loci, p=weights / weights.sum())
    carried = rng.permuted(np.arange(2 * n)[:, None] < counts, axis=0)
    return replace(collection, dosages=carried.reshape(n, 2, n_loci).sum(axis=1).astype(np.uint8))


def main() -> None:
    collection = simulate_collection(n_each=32, n_snps=2000, n_fixed=500, n_paralogues=100)
    neutral = with_neutral_spectrum(collection)
    scores = {
        "10 × depth": simulated(collection, 10),
        "10 ×, min_inbreeding = -1": simulated(collection, 10, min_inbreeding=-1),
        "10 ×, 1 % errors": simulated(collection, 10, error_rate=0.01),
        "5 ×": simulated(collection, 5),
        "2.5 ×": simulated(collection, 2.5),
        "2.5 ×, min_call_reads = 1": simulated(collection, 2.5, min_call_reads=1),
        "10 ×, neutral spectrum": simulated(neutral, 10),
        "the same, error_tolerance = 0.01": simulated(neutral, 10, error_tolerance=0.01),
    }
    print_table(
        ["reads", "found", "found at MAF ≥ 0.05", "true", "concordance", "call rate", "paralogues called, of 200"],
        [
            (
                name,
                *(f"{share:.1%}" for share in (s.found, s.common_found, s.true, s.concordance, s.call_rate)),
                s.paralogues,
            )
            for name, s in scores.items()
        ],
    )


if __name__ == "__main__":
    main()
