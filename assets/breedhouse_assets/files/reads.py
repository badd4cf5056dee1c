"""From barcode keys and FASTQ files to tag counts. Each file is counted once, on its own."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from breedhouse.errors import InputError
from breedhouse.formats.sequences.barcode_key import read_barcode_key
from breedhouse.formats.sequences.fastq import is_fastq, read_fastq
from breedhouse.gbs.lanes import Lane, find_lane, is_second_read
from breedhouse.gbs.options import COUNTING_OPTIONS, GbsOptions
from breedhouse_assets.files.landing import FILE_CHECKS, Ignored, Landed, Reading, read_landed
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import per_institute
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.spill import DuckSpill
from breedhouse_warehouse.tables import gbs as t
from breedhouse_warehouse.tables.landing import LANDED_FILES

if TYPE_CHECKING:
    from breedhouse.gbs.tags import TagCounts

PER_READS = per_institute("reads")
COUNT_TABLES = (t.GBS_FASTQ, t.GBS_BARCODES, t.GBS_TAG_COUNTS)
SIDECARS = (".md5", ".sha256", "md5sum.txt", "md5sums.txt", "md5.txt", "md5sums", ".html", "_fastqc.zip")
NOT_DATA = Ignored("It is a checksum or a report that came with the reads.")


@table_asset(t.GBS_KEY_FILES, t.GBS_KEYS, per=PER_READS, checks=FILE_CHECKS)
def read_barcode_keys(work: Work) -> Rows:
    """Reads the keys that say which barcode is which sample."""

    def read(landed: Landed) -> Reading | Ignored:
        if landed.file.lower().endswith(SIDECARS):
            return NOT_DATA
        if is_fastq(landed.path):
            return Ignored("Its reads are not counted yet.")
        key, doubts = read_barcode_key(landed.path)
        return Reading({t.GBS_KEYS: key}, len(key), doubts)

    return read_landed(work, "reads", t.GBS_KEY_FILES, [t.GBS_KEYS], read)


@table_asset(t.GBS_READ_FILES, *COUNT_TABLES, reads=[t.GBS_KEYS], per=PER_READS, checks=FILE_CHECKS)
def count_lane_tags(work: Work) -> Rows:
    """Sorts each FASTQ file's reads by barcode and counts their tags. Only new or changed lanes are read."""
    options = work.options(GbsOptions, *COUNTING_OPTIONS, "memory_mib")
    keys = work.read(t.GBS_KEYS, **work.part)
    files = work.read(LANDED_FILES, "file", kind="reads", ignored=None, **work.part)["file"]
    fastq = [file for file in files if not file.lower().endswith(SIDECARS) and is_fastq(work.site.root / file)]
    first_reads = [file for file in fastq if not is_second_read(file)]

    @cache
    def plan(file: str) -> tuple[Lane, GbsOptions]:
        lane = find_lane(file, keys, first_reads)
        return lane, options.model_copy(update={"enzyme": lane.enzyme or options.enzyme})

    def own_part(landed: Landed) -> object:
        try:
            lane, own = plan(landed.file)
        except InputError as error:
            return landed.file in first_reads and str(error)
        return lane.name, lane.wells.to_csv(), [getattr(own, name) for name in COUNTING_OPTIONS]

    def read(landed: Landed) -> Reading | Ignored:
        if landed.file in first_reads:
            return _counted(work, landed, *plan(landed.file))
        return Ignored("A second or index read: tags come from the first.") if landed.file in fastq else NOT_DATA

    return read_landed(work, "reads", t.GBS_READ_FILES, COUNT_TABLES, read, depends_on=own_part)


def _counted(work: Work, landed: Landed, lane: Lane, options: GbsOptions) -> Reading:
    from breedhouse.gbs.count import count_tags  # Late: it loads the compiler.

    spill = DuckSpill(work.site.scratch())
    try:
        counted = count_tags(read_fastq(landed.path), list(lane.wells["barcode"]), options, spill=spill)
    except BaseException:
        spill.discard()
        raise
    whole = {"lane": lane.name, "enzyme": options.enzyme, "reads": counted.n_reads, "checksum": counted.checksum}
    rows = {
        t.GBS_FASTQ: pd.DataFrame([whole]),
        t.GBS_BARCODES: lane.wells.join(counted.wells).reset_index(names="position"),
        t.GBS_TAG_COUNTS: _packed(counted.buckets, at_once=max(1, 10**8 // counted.n_reads)),
    }
    return Reading(rows, counted.n_reads)


def _packed(buckets: Iterable["TagCounts"], at_once: int) -> Iterator[pd.DataFrame]:
    filled = ((number, counts) for number, counts in enumerate(buckets) if len(counts.reads))
    while some := dict(islice(filled, at_once)):
        names = [field.name for field in fields(next(iter(some.values())))]
        arrays = {name: pa.array([getattr(counts, name) for counts in some.values()]) for name in names}
        yield pd.DataFrame({"bucket": list(some)} | {n: pd.arrays.ArrowExtensionArray(a) for n, a in arrays.items()})
