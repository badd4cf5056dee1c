"""From one file's reads to its tag counts."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from threading import Lock

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.gbs import tag_kernel as kernel
from breedhouse.gbs.demultiplex import Batch, Demultiplexer
from breedhouse.gbs.enzymes import SITES, digest_by
from breedhouse.gbs.options import GbsOptions
from breedhouse.gbs.tags import Spill, TagCounter, TagCounts
from breedhouse.parallel import cores

JUDGED_AFTER = 2_000_000
"""A file with almost no good reads among its first so many is refused without reading the rest."""
MAX_THREADS = 4
"""More would only wait for the one thread that decompresses."""


@dataclass(frozen=True)
class Counted:
    n_reads: int
    wells: pd.DataFrame
    """Per barcode, in the order given: reads, good_reads, reads_with_n and short_reads."""
    checksum: int
    """Of the good reads, in whatever order."""
    buckets: Iterator[TagCounts]
    n_spills: int


def count_tags(
    reads: Iterable[np.ndarray],
    barcodes: Sequence[str],
    options: GbsOptions | None = None,
    *,
    spill: Spill | None = None,
) -> Counted:
    """Count each tag in each well, from the pieces that `read_fastq` gives. Without a `spill`, all stays in memory."""
    options = options or GbsOptions()
    demultiplex = Demultiplexer(barcodes, options.enzyme, options.tag_length)
    counter, lock = TagCounter(spill, options.memory_mib << 20), Lock()

    def count(text: np.ndarray) -> Batch:
        batch = demultiplex(text)
        with lock:
            counter.add(batch.entries)
        return batch

    pieces = iter(reads)
    first = next(pieces)
    n_reads, checksum, tally = 0, 0, np.zeros((len(barcodes), 3), np.int64)
    for batch in _ahead(count, chain([first], pieces)):
        batch.check(n_reads)
        n_reads, tally = n_reads + batch.n_reads, tally + batch.tally
        checksum = (checksum + int(batch.entries.sum())) % 2**63
        if n_reads - batch.n_reads < JUDGED_AFTER <= n_reads:
            _require_good_reads(n_reads, tally, first, barcodes, options)
    _require_good_reads(n_reads, tally, first, barcodes, options)
    wells = pd.DataFrame(tally, columns=["good_reads", "reads_with_n", "short_reads"]).assign(reads=tally.sum(axis=1))
    return Counted(n_reads, wells, checksum, counter.finish(), counter.n_spills)


def survey_reads(reads: Iterable[np.ndarray]) -> int:
    """The number of reads, once every record has been found sound."""
    n_reads = 0
    for batch in _ahead(Demultiplexer([], GbsOptions().enzyme, 64), reads):
        batch.check(n_reads)
        n_reads += batch.n_reads
    return n_reads


def _ahead(function: Callable[[np.ndarray], Batch], pieces: Iterable[np.ndarray]) -> Iterator[Batch]:
    """Like `map`, on threads, while this one fetches a few pieces ahead."""
    n_threads = min(cores(), MAX_THREADS)
    with ThreadPoolExecutor(n_threads) as pool:
        pending: deque[Future[Batch]] = deque()
        for piece in pieces:
            pending.append(pool.submit(function, piece))
            if len(pending) > 2 * n_threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _require_good_reads(
    n_reads: int, tally: np.ndarray, sample: np.ndarray, barcodes: Sequence[str], options: GbsOptions
) -> None:
    shares = tally.sum(axis=0) / n_reads
    if shares[kernel.GOOD] >= options.min_good_share:
        return
    few = f"only {shares[kernel.GOOD]:.1%} of {n_reads:,} reads are good"
    if shares.sum() >= options.min_good_share and shares[kernel.WITH_N] > shares[kernel.TOO_SHORT]:
        cause = f"{few}: {shares[kernel.WITH_N]:.0%} have an N in the tag"
        raise InputError(cause, "If the last cycles failed, lower `tag_length` in [gbs]; else sequence the lane again")
    if shares.sum() >= options.min_good_share:
        cause = f"{few}: {shares[kernel.TOO_SHORT]:.0%} end within {options.tag_length} bases of the barcode"
        raise InputError(cause, "Use the untrimmed reads, or lower `tag_length` in [gbs]")
    remnants = " or ".join(digest_by(options.enzyme).remnants)
    cause = f"{few}: the others do not start with one of the lane's barcodes and {remnants} ({options.enzyme})"
    if fitting := _fitting_enzymes(sample, barcodes):
        raise InputError(cause, f"The cut sites look like those of {' or '.join(fitting)}: set `enzyme` in [gbs]")
    raise InputError(
        cause, "Check `enzyme` in [gbs], that the key is this lane's, and that the reads still have their barcodes"
    )


def _fitting_enzymes(sample: np.ndarray, barcodes: Sequence[str]) -> list[str]:
    """The known enzymes whose remnant follows the barcode in the most reads, if that is a fifth of them or more."""
    batches = {name: Demultiplexer(barcodes, name, 64)(sample) for name in SITES}
    shares = {name: batch.tally.sum() / max(1, batch.n_reads) for name, batch in batches.items()}
    return [name for name, share in shares.items() if share >= max(0.2, 0.9 * max(shares.values()))]
