"""Slow, plain versions of the compiled code, and small helpers."""

import re
from collections import Counter

import numpy as np

from breedhouse.gbs.tags import unpack

PSTI_MSPI = (["TGCAG"], ["CTGCA(?=G|AGATCG)", "CCG(?=G|AGATCG)"])
APEKI = (["CAGC", "CTGC"], ["GC[AT]G(?=C|AGATCG)"])


def naive_counts(reads, barcodes, enzyme=PSTI_MSPI, length=64):
    """Reads per (well, tag), for reads that are long enough for a whole tag."""
    remnants, endings = enzyme
    counts = Counter()
    for read in reads:
        fitting = [b for b in barcodes if read.startswith(tuple(b + remnant for remnant in remnants))]
        if fitting:
            barcode = max(fitting, key=len)
            rest = read[len(barcode) :]
            found = (re.compile(ending).search(rest, len(remnants[0])) for ending in endings)
            tag = rest[: min([length, *(match.end() for match in found if match)])]
            if len(tag) >= 20 and "N" not in tag:
                counts[barcodes.index(barcode), tag] += 1
    return counts


def as_counter(counted):
    counts = Counter()
    for bucket in counted.buckets:
        tags = unpack(bucket.tags)
        for row, well, reads in zip(bucket.rows, bucket.wells.tolist(), bucket.reads.tolist(), strict=True):
            assert (well, tags[row]) not in counts
            counts[well, tags[row]] = reads
    return counts


def fastq(reads):
    return "".join(f"@r{n}\n{read}\n+\n{'@' * len(read)}\n" for n, read in enumerate(reads)).encode()


def pieces(reads):
    return [np.frombuffer(fastq(reads), np.uint8)]
