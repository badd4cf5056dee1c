"""PstI–MspI GBS reads of several populations, with sequencing errors, paralogues and uneven depth."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.gbs.enzymes import ADAPTER
from breedhouse.parallel import spans
from breedhouse.simulate.population import CHROMOSOME_BP, MORGANS, simulate_founders, simulate_genome

BASES = np.frombuffer(b"ACGT", np.uint8)
READ_LENGTH = 100
N_GROUPS = 7
STRAY_SHARE = 0.1
"""Of the reads: those without a barcode."""
REMNANT, END = "TGCAG", "CCG"
_ENDING = re.compile("CCGG|CTGCAG|CCGAGATCG|CTGCAAGATCG")
_PAST_THE_END = (ADAPTER + "GGTTCAGCAGGAATGCCGAGACCGATCTCGTATGCCGTCTTCTGCTTG").ljust(READ_LENGTH, "A")


@dataclass(frozen=True)
class Collection:
    """Accessions, and the restriction fragments that they carry."""

    accessions: pd.DataFrame
    """name and population."""
    loci: pd.DataFrame
    """kind, first_tag, second_tag, linkage_group and cm. The kinds: `snp`; `fixed`; `twin`, one of two fixed copies
    that differ at one base; `family`, one of three copies of which the first also has a SNP."""
    dosages: np.ndarray
    """Copies of the second tag: accessions × loci."""
    templates: np.ndarray
    """What a faultless read shows after its barcode, as bytes: loci × 2 × `READ_LENGTH`."""
    abundance: np.ndarray
    """Each locus's depth relative to the mean."""


def simulate_collection(
    *,
    seed: int = 0,
    populations: Sequence[str] = ("north", "south", "east"),
    n_each: int = 30,
    n_snps: int = 600,
    n_fixed: int = 300,
    n_paralogues: int = 40,
) -> Collection:
    """`n_paralogues` is the number of twins, and of families. A tag has at most one SNP."""
    rng = np.random.default_rng(seed)
    genome = simulate_genome(rng, n_snps, N_GROUPS)
    dosages = np.concatenate([simulate_founders(rng, genome, n_each).sum(axis=1) for _ in populations])
    cm = np.round(genome.markers["pos"] * 100 * MORGANS / CHROMOSOME_BP, 2)
    loci = [
        ("snp", *_variants(rng, 1), f"LG{chrom}", at) for chrom, at in zip(genome.markers["chrom"], cm, strict=True)
    ]
    loci += [("fixed", *_variants(rng, 0) * 2, None, np.nan) for _ in range(n_fixed)]
    for _ in range(n_paralogues):
        loci += [("twin", copy, copy, None, np.nan) for copy in _variants(rng, 1)]
        first, allele, *copies = _variants(rng, 3)
        loci += [("family", a, b, None, np.nan) for a, b in [(first, allele), *((copy, copy) for copy in copies)]]
    described = pd.DataFrame(loci, columns=["kind", "first_tag", "second_tag", "linkage_group", "cm"])
    fragments = described[["first_tag", "second_tag"]].to_numpy().ravel()
    templates = np.frombuffer("".join((f + _PAST_THE_END)[:READ_LENGTH] for f in fragments).encode(), np.uint8)
    names = [(f"{name[:3].upper()}-{i + 1:03}", name) for name in populations for i in range(n_each)]
    return Collection(
        pd.DataFrame(names, columns=["name", "population"]),
        described.assign(first_tag=described["first_tag"].str[:64], second_tag=described["second_tag"].str[:64]),
        np.hstack([dosages, rng.binomial(2, 0.4, (len(dosages), len(loci) - n_snps))]).astype(np.uint8),
        templates.reshape(len(loci), 2, READ_LENGTH),
        rng.gamma(5, 1 / 5, len(loci)),
    )


def simulate_barcodes(rng: np.random.Generator, n: int) -> list[str]:
    """Four to nine bases long. None starts another's read, and two of one length differ at two bases or more."""
    barcodes: list[str] = []
    while len(barcodes) < n:
        new = random_bases(rng, int(rng.integers(4, 10)))
        apart = (sum(a != b for a, b in zip(new + REMNANT, old + REMNANT, strict=False)) for old in barcodes)
        if min(apart, default=2) >= 2:
            barcodes.append(new)
    return barcodes


def simulate_reads(
    collection: Collection,
    wells: pd.DataFrame,
    *,
    seed: int = 0,
    depth: float = 10,
    error_rate: float = 0.003,
) -> Iterator[bytes]:
    """One lane as pieces of FASTQ. `wells` has barcode, accession (a row of the collection) and dna (1 is normal).

    `depth` is the mean number of reads of a locus in a normal well.
    """
    rng = np.random.default_rng(seed)
    amounts = wells["dna"].to_numpy() * rng.gamma(12, 1 / 12, len(wells))
    n_reads = int(depth * amounts.sum() * collection.abundance.sum() / (1 - STRAY_SHARE))
    lengths, accessions = wells["barcode"].str.len().to_numpy(), wells["accession"].to_numpy()
    barcodes = np.array(list(wells["barcode"]), "S").view(np.uint8).reshape(len(wells), -1)
    for span in spans(n_reads, 50_000):
        n = span.stop - span.start
        well = rng.choice(len(wells), n, p=amounts / amounts.sum())
        locus = rng.choice(len(collection.loci), n, p=collection.abundance / collection.abundance.sum())
        allele = (rng.random(n) < collection.dosages[accessions[well], locus] / 2).astype(int)
        reads = np.empty((n, READ_LENGTH), np.uint8)
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths[well] == length)
            reads[rows, :length] = barcodes[well[rows], :length]
            reads[rows, length:] = collection.templates[locus[rows], allele[rows], : READ_LENGTH - length]
        stray = np.flatnonzero(rng.random(n) < STRAY_SHARE)
        reads[stray] = BASES[rng.integers(4, size=(len(stray), READ_LENGTH))]
        _misread(rng, reads.reshape(-1), error_rate)
        yield _records(rng, reads, span.start)


def random_bases(rng: np.random.Generator, n: int) -> str:
    return BASES[rng.integers(4, size=n)].tobytes().decode()


def _variants(rng: np.random.Generator, n_changed: int) -> list[str]:
    """A fragment with no cut site inside, and some that differ from it at one base of the tag, each at another."""
    while True:
        fragment = REMNANT + random_bases(rng, min(int(rng.integers(30, 250)), READ_LENGTH)) + END
        variants = [fragment]
        for at in rng.permutation(np.arange(len(REMNANT), min(64, len(fragment) - len(END))))[:n_changed]:
            base = "ACGT"[("ACGT".index(fragment[at]) + (2, 2, 2, 2, 1, 3)[rng.integers(6)]) % 4]  # Mostly transitions.
            variants.append(fragment[:at] + base + fragment[at + 1 :])
        if not any(_ENDING.search(variant) for variant in variants):
            return variants


def _misread(rng: np.random.Generator, bases: np.ndarray, rate: float) -> None:
    """Substitutions, and a thirtieth as many Ns."""
    wrong = rng.integers(len(bases), size=rng.binomial(len(bases), rate))
    bases[wrong] = BASES[(np.searchsorted(BASES, bases[wrong]) + rng.integers(1, 4, len(wrong))) % 4]
    bases[wrong[: len(wrong) // 30]] = ord("N")


def _records(rng: np.random.Generator, reads: np.ndarray, first: int) -> bytes:
    """Headers and qualities are only there to be as bulky as real ones."""

    def repeated(text: bytes) -> np.ndarray:
        return np.broadcast_to(np.frombuffer(text, np.uint8), (len(reads), len(text)))

    numbers = (np.arange(first, first + len(reads))[:, None] // 10 ** np.arange(9, -1, -1) % 10 + 48).astype(np.uint8)
    qualities = np.frombuffer(b"JJJJJJJJJJIIIHGF", np.uint8)[rng.integers(16, size=reads.shape, dtype=np.uint8)]
    header = [repeated(b"@SIMULATED:1:FLOWCELL:1:1101:"), numbers, repeated(b" 1:N:0:\n")]
    return np.hstack([*header, reads, repeated(b"\n+\n"), qualities, repeated(b"\n")]).tobytes()
