"""From all of an institute's tag counts to SNPs and their calls."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.gbs.network import filter_networks
from breedhouse.gbs.options import GbsOptions
from breedhouse.gbs.tags import TagCounts, TagIndex, counts_of, pack, summed, unpack, with_counts
from breedhouse.genotypes.matrix import FULL, MARKER_COLUMNS, MISSING, Genotypes, row_blocks
from breedhouse.parallel import spans

BYTES_PER_CALL = 20
"""Two depths and a call take five. The rest is for their copies on the way to storage, and for the counts."""
BYTES_PER_READ = 150
"""What a piece takes at most, which is when every read is of a tag of its own."""
BYTES_PER_PAIR = 3000
"""While its two tags are packed."""
TAGS_AT_ONCE = 50_000
MAX_DEPTH = 65_535
MIN_CALLS_FOR_F = 10
"""Fewer samples can all be heterozygous by chance."""

Piece = Sequence[tuple[np.ndarray, TagCounts]]
"""Some whole buckets of every file, each with the sample of each of its file's wells (-1 for none)."""


@dataclass(frozen=True)
class Discovery:
    tags: pd.DataFrame
    """sequence, reads, fate and network_size."""
    pairs: pd.DataFrame
    """marker, ref_tag, alt_tag, base and reads, in the order of the markers' names."""


@dataclass(frozen=True)
class Called:
    """Some of the pairs."""

    pairs: pd.DataFrame
    """With call_rate, heterozygosity, inbreeding and left_out."""
    genotypes: Genotypes
    """The pairs that are not left out."""
    depths: np.ndarray
    """Reads of (REF, ALT) × markers × samples."""


def pair_tags(pieces: Iterable[Piece], options: GbsOptions) -> Discovery:
    """UNEAK's tags and pairs, in one pass over the counts."""
    tags, reads = _frequent_tags(pieces, options.min_tag_reads)
    networks = filter_networks(tags, reads, error_tolerance=options.error_tolerance)
    blocks = spans(len(tags), TAGS_AT_ONCE)
    sequences = pd.concat([pd.Series(unpack(tags[rows]), dtype="str") for rows in blocks], ignore_index=True)
    fate = np.select([networks.is_error, networks.size == 1, networks.size == 2], [0, 1, 2], 3)
    fates = pd.array(["error", "single", "paired", "network"], "str").take(fate)
    size = pd.Series(networks.size, dtype="Int64").mask(networks.is_error)
    ref, alt, offset = networks.pairs.T
    pairs = pd.DataFrame({"ref_tag": sequences.array[ref], "alt_tag": sequences.array[alt], "base": offset + 1})
    pairs["marker"] = pd.array([*map(marker_name, pairs["ref_tag"], pairs["alt_tag"])], "str")
    return Discovery(
        pd.DataFrame({"sequence": sequences, "reads": reads, "fate": fates, "network_size": size}),
        pairs.assign(reads=reads[ref] + reads[alt]).sort_values("marker", ignore_index=True),
    )


def pair_blocks(n_pairs: int, n_samples: int, memory_mib: int) -> list[slice]:
    """As many pairs at a time as `call_pairs` can take within the memory."""
    return spans(n_pairs, max(1, (memory_mib << 20) // (BYTES_PER_CALL * n_samples + BYTES_PER_PAIR)))


def call_pairs(pieces: Iterable[Piece], pairs: pd.DataFrame, samples: np.ndarray, options: GbsOptions) -> Called:
    """Calls and judges some pairs in another pass over the counts. No pair's result depends on the others."""
    pairs = pairs.reset_index(drop=True)
    depths = _depths(pieces, pack([*pairs["ref_tag"], *pairs["alt_tag"]]), len(samples))
    calls = call_genotypes(depths[0], depths[1], min_reads=options.min_call_reads, error=options.read_error)
    pairs = pairs.assign(**_judged(calls, inbreeding_of_reads(*depths), options))
    kept = pairs[pairs["left_out"].isna()]
    alleles = {a: [tag[at - 1] for tag, at in zip(kept[f"{a}_tag"], kept["base"], strict=True)] for a in ("ref", "alt")}
    markers = kept[["marker"]].assign(**alleles).reindex(columns=MARKER_COLUMNS).reset_index(drop=True)
    markers = markers.astype({"chrom": "str", "pos": "Int64"}).assign(depth=kept["reads"].to_numpy() / len(samples))
    depths = _compacted(depths.reshape(-1, len(samples)), [*kept.index, *kept.index + len(pairs)])
    genotypes = Genotypes(samples, markers, _compacted(calls, kept.index))
    return Called(pairs, genotypes, depths.reshape(2, len(kept), len(samples)))


def marker_name(ref_tag: str, alt_tag: str) -> str:
    """From the two sequences alone, so that it is the same whatever other lanes or institutes there are."""
    return "TP" + hashlib.sha256(f"{ref_tag}/{alt_tag}".encode()).hexdigest()[:14]


def call_genotypes(ref: np.ndarray, alt: np.ndarray, *, min_reads: int, error: float) -> np.ndarray:
    """The likeliest genotype for each two counts of reads, as the codes of `Genotypes.calls`."""
    # A heterozygote is likelier than the nearer homozygote once the rarer allele has more than this share of the reads.
    share = np.log(2 * (1 - error)) / np.log((1 - error) / error)
    calls = np.empty(ref.shape, np.uint8)
    for rows in row_blocks(ref):
        total = ref[rows].astype(np.int32) + alt[rows]
        is_mixed = np.minimum(ref[rows], alt[rows]) > share * total
        calls[rows] = np.select([total < min_reads, is_mixed, alt[rows] > ref[rows]], [MISSING, FULL // 2, FULL], 0)
    return calls


def inbreeding_of_reads(ref: np.ndarray, alt: np.ndarray) -> np.ndarray:
    """Each marker's F from its reads, without calling genotypes, so that shallow depth does not inflate it.

    Two reads of one diploid differ with the chance pq(1 − F), and two reads of different ones with the chance 2pq.
    For two paralogues the chances are equal, whatever the depth of each, and F is −1.
    """
    inbreeding = np.empty(len(ref))
    for rows in row_blocks(ref):
        r, a = ref[rows].astype(float), alt[rows].astype(float)
        n = r + a
        with np.errstate(invalid="ignore", divide="ignore"):
            within = (2 * r * a / np.maximum(n, 1)).sum(axis=1) / np.maximum(n - 1, 0).sum(axis=1)
            unlike = r.sum(axis=1) * a.sum(axis=1) - (r * a).sum(axis=1)
            between = 2 * unlike / (n.sum(axis=1) ** 2 - (n * n).sum(axis=1))
            inbreeding[rows] = np.clip(1 - 2 * within / between, -1, 1)
    return inbreeding


def _frequent_tags(pieces: Iterable[Piece], min_reads: int) -> tuple[np.ndarray, np.ndarray]:
    """In the order of their sequences. Only the reads of samples count: not those of blanks or failed wells."""
    kept = [np.empty((0, 3), np.uint64)]
    for piece in filter(None, pieces):
        entries = [
            with_counts(counts.tags, np.bincount(counts.rows, counts.reads * (columns >= 0)[counts.wells]))
            for columns, counts in piece
        ]
        totals = summed(np.concatenate(entries))
        kept.append(totals[counts_of(totals) >= min_reads])
    tags = np.concatenate(kept)
    if not len(tags):
        raise NotEnoughDataError(f"No tag was seen {min_reads} times, so there are no SNPs.")
    tags = tags[np.lexsort(tags.T[::-1])]
    return with_counts(tags, np.zeros(len(tags))), counts_of(tags)


def _depths(pieces: Iterable[Piece], alleles: np.ndarray, n_samples: int) -> np.ndarray:
    index, depths = TagIndex(alleles), np.zeros(len(alleles) * n_samples, np.uint16)
    for piece in pieces:
        for columns, counts in piece:
            rows, samples = np.repeat(index.rows_of(counts.tags), counts.n_wells), columns[counts.wells]
            wanted = (rows >= 0) & (samples >= 0)
            cells, cell_of = np.unique(rows[wanted] * n_samples + samples[wanted], return_inverse=True)
            depths[cells] = np.minimum(depths[cells] + np.bincount(cell_of, counts.reads[wanted]), MAX_DEPTH)
    return depths.reshape(2, len(alleles) // 2, n_samples)


def _judged(calls: np.ndarray, inbreeding: np.ndarray, options: GbsOptions) -> dict[str, np.ndarray]:
    n_ref, n_mixed, n_alt = tallies = np.zeros((3, len(calls)), np.int64)
    for rows in row_blocks(calls):
        tallies[:, rows] = [(calls[rows] == code).sum(axis=1) for code in (0, FULL // 2, FULL)]
    called = tallies.sum(axis=0)
    call_rate, heterozygosity = called / calls.shape[1], n_mixed / np.where(called, called, np.nan)
    failing = {
        "too_few_calls": (call_rate < options.min_call_rate) | (called == 0),
        "one_allele": (n_ref == called) | (n_alt == called),
        "paralogues": (inbreeding < options.min_inbreeding) & (called >= MIN_CALLS_FOR_F),
    }
    left_out = np.select(list(failing.values()), np.array(list(failing), object), np.array(None))
    return {"call_rate": call_rate, "heterozygosity": heterozygosity, "inbreeding": inbreeding, "left_out": left_out}


def _compacted(matrix: np.ndarray, rows: Sequence[int]) -> np.ndarray:
    """`matrix[rows]` for ascending rows, in the matrix's own memory."""
    kept = matrix[: len(rows)]
    for block in row_blocks(kept):
        kept[block] = matrix[np.asarray(rows[block])]
    return kept
