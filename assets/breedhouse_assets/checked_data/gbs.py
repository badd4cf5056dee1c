"""From tag counts to a library report, SNPs and their places on a map."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.gbs.library import copies_among, findings, judge_library, sample_columns
from breedhouse.gbs.options import CALLING_OPTIONS, LIBRARY_OPTIONS, GbsOptions
from breedhouse.gbs.placement import place_markers
from breedhouse.genotypes.ploidy import require_diploid
from breedhouse.parallel import spans
from breedhouse.trials.options import InstituteOptions
from breedhouse_assets.checked_data.genotypes import call_rows
from breedhouse_assets.files.reads import COUNT_TABLES, PER_READS
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables import gbs as t
from breedhouse_warehouse.tables.synteny import MAPPED_TAGS
from breedhouse_warehouse.validate import matrix_column

if TYPE_CHECKING:
    from breedhouse.gbs.calls import Called

MIN_DATABASE_MIB = 128
ARRAYS = [column.name for column in t.GBS_TAG_COUNTS.columns if column.is_array]


@table_asset(
    *(t.GBS_LANES, t.GBS_PLATES, t.GBS_WELLS),
    reads=[t.GBS_FASTQ, t.GBS_BARCODES],
    per=PER_READS,
    checks={
        "blanks_are_empty": "Wells without DNA have almost no reads.",
        "samples_have_reads": "Every sample has enough reads to be used.",
        "lanes_land_once": "No FASTQ file is a copy of another.",
    },
)
def check_library(work: Work) -> Rows:
    """Counts reads per lane, plate and well; reports blanks that hold reads, and sets failed samples aside."""
    files = work.read(t.GBS_FASTQ, **work.part)
    if files.empty:
        raise NotEnoughDataError("No FASTQ file has been read.")
    for file, original in (copies := copies_among(files)).items():
        work.warn("lanes_land_once", str(file), f"It has the same reads as {original}, and is not used. Remove one.")
    barcodes = work.read(t.GBS_BARCODES, **work.part)
    library = judge_library(
        files[~files["file"].isin(copies.index)], barcodes, work.options(GbsOptions, *LIBRARY_OPTIONS)
    )
    for finding in findings(library):
        work.warn(*finding)
    return {t.GBS_LANES: library.lanes, t.GBS_PLATES: library.plates, t.GBS_WELLS: library.wells}


@table_asset(
    *(t.GBS_TAGS, t.GBS_PAIRS, t.GBS_SAMPLES, t.GBS_MARKERS, t.GBS_DEPTHS),
    reads=[*COUNT_TABLES, t.GBS_WELLS],
    per=PER_READS,
)
def call_snps(work: Work) -> Rows:
    """Pairs tags that are one base apart, rejects larger networks, and calls genotypes (UNEAK)."""
    from breedhouse.gbs.calls import BYTES_PER_READ, Piece, call_pairs, pair_blocks, pair_tags  # Late: compiled.
    from breedhouse.gbs.tags import N_BUCKETS, TagCounts

    require_diploid(work.options_for(InstituteOptions, work.key, "ploidy").ploidy or 2, "Calling SNPs from reads")
    files = work.read(t.GBS_FASTQ, **work.part)
    files = files[~files["file"].isin(copies_among(files).index)]
    barcodes = work.read(t.GBS_BARCODES, "file", "barcode", **work.part).merge(files[["file", "lane"]])
    samples, columns = sample_columns(
        barcodes, work.read(t.GBS_WELLS, "lane", "barcode", "sample", "status", **work.part)
    )
    if not len(samples):
        raise NotEnoughDataError("No sample has reads.")

    options = work.options(GbsOptions, *CALLING_OPTIONS, "memory_mib")
    n_reads = int(files["reads"].sum())
    # However little memory is set, the database must hold one bucket of counts.
    work.limit_database(max(MIN_DATABASE_MIB, options.memory_mib // 2, BYTES_PER_READ * n_reads // N_BUCKETS >> 20))

    def pieces() -> Iterator[Piece]:
        for span in spans(N_BUCKETS, max(1, N_BUCKETS * (options.memory_mib << 20) // (BYTES_PER_READ * n_reads))):
            rows = work.read(t.GBS_TAG_COUNTS, "file", *ARRAYS, bucket=list(range(N_BUCKETS)[span]), **work.part)
            yield [(columns[file], TagCounts(*arrays)) for file, *arrays in rows.to_numpy() if file in columns]

    found = pair_tags(pieces(), options)
    pairs = []
    waiting: dict[Table, list[Path]] = {t.GBS_MARKERS: [], t.GBS_DEPTHS: []}
    source = f"landing/{work.key}/reads"
    n_markers = 0
    for block in pair_blocks(len(found.pairs), len(samples), options.memory_mib):
        called = call_pairs(pieces(), found.pairs[block], samples, options)
        pairs.append(called.pairs)
        for table, paths in waiting.items():
            paths.append(work.site.scratch() / f"{table.name}-{uuid4().hex}.pickle")
            _marker_rows(called, n_markers, source)[table].to_pickle(paths[-1])
        n_markers += called.genotypes.n_markers
        del called  # Before the next block takes as much again.
    rows = {t.GBS_TAGS: found.tags, t.GBS_PAIRS: pairs, **{table: _taken(paths) for table, paths in waiting.items()}}
    if not n_markers:
        work.skip(work.key, f"The {len(found.tags):,} tags that were seen often enough give no SNP that can be called.")
        return rows
    return rows | {t.GBS_SAMPLES: pd.DataFrame({"file": source, "position": range(len(samples)), "name": samples})}


def _marker_rows(called: "Called", first: int, source: str) -> dict[Table, pd.DataFrame]:
    """One block's markers, numbered from `first`."""
    markers = call_rows(called.genotypes, t.GBS_SAMPLES, t.GBS_MARKERS)[t.GBS_MARKERS]
    markers = markers.assign(file=source, position=first + markers["position"])
    ref_reads, alt_reads = map(matrix_column, called.depths)
    return {
        t.GBS_MARKERS: markers,
        t.GBS_DEPTHS: markers[["position"]].assign(ref_reads=ref_reads, alt_reads=alt_reads),
    }


def _taken(paths: list[Path]) -> Iterator[pd.DataFrame]:
    """The blocks that wait on disk, one at a time."""
    for path in paths:
        yield pd.read_pickle(path)
        path.unlink()


@table_asset(t.GBS_MAP, reads=[t.GBS_PAIRS, MAPPED_TAGS], per=PER_READS)
def place_snps(work: Work) -> Rows:
    """Gives markers the positions of the mapped tags in `reference/` that they match. LD decay in cM uses them."""
    pairs = work.read(t.GBS_PAIRS, "marker", "ref_tag", "alt_tag", left_out=None, **work.part)
    placed = []
    for file, mapped in work.read(MAPPED_TAGS).groupby("file"):
        placed.append(place_markers(pairs, mapped).assign(file=file))
        if len(pairs) and placed[-1].empty:
            work.skip(file, "None of its tags matches a marker. Was the map made with the same enzymes?")
    return {t.GBS_MAP: placed}
