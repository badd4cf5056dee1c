"""A linkage map's tags, and where they lie in related genomes."""

import tempfile
from pathlib import Path

import pandas as pd

from breedhouse.errors import BreedhouseError, InputError
from breedhouse.formats.sequences.fasta import genome_name, is_fasta
from breedhouse.formats.sequences.mapped_tags import read_mapped_tags
from breedhouse.gbs.options import SyntenyOptions
from breedhouse.gbs.synteny import find_blocks, rank_hits, without_padding
from breedhouse_assets.files.landing import FILE_CHECKS, Ignored, Landed, Reading, read_landed
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import Partitions
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.blast import INSTALL_HINT, PROGRAMS, blast_genome
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables import synteny as t
from breedhouse_warehouse.tables.landing import LANDED_FILES

WITH_REFERENCE = Partitions(
    (), (), (LANDED_FILES,), lambda work: [()] * len(work.distinct(LANDED_FILES, "kind", kind="reference"))
)
"""One partition, or none for a site with nothing in `reference/`."""
GENOME_TABLES = (t.GENOME_SEQUENCES, t.SYNTENY_HITS, t.SYNTENY_BLOCKS)
# The view `files` shows the reason that sorts first, so this one gives way to any that says more.
OTHER = Ignored("Of the files in reference/, only genetic maps, mapped tags and FASTA genomes are read.")


@table_asset(t.MAPPED_TAG_FILES, t.MAPPED_TAGS, per=WITH_REFERENCE, checks=FILE_CHECKS)
def read_mapped_tag_files(work: Work) -> Rows:
    """Reads the linkage maps in `reference/` whose markers come with their sequences."""

    def read(landed: Landed) -> Reading | Ignored:
        if is_fasta(landed.path) or not (found := read_mapped_tags(landed.path)):
            return OTHER
        tags, doubts = found
        return Reading({t.MAPPED_TAGS: tags.reset_index(names="position")}, len(tags), doubts)

    return read_landed(work, "reference", t.MAPPED_TAG_FILES, [t.MAPPED_TAGS], read)


@table_asset(t.GENOME_FILES, *GENOME_TABLES, reads=[t.MAPPED_TAGS], per=WITH_REFERENCE, checks=FILE_CHECKS)
def find_synteny(work: Work) -> Rows:
    """Searches each genome in `reference/` for the mapped tags with BLASTn, and joins the unique hits into blocks."""
    options, tags = work.options(SyntenyOptions), work.read(t.MAPPED_TAGS).rename(columns={"file": "map"})
    programs = [path for name in PROGRAMS if (path := work.program(name))]
    lacking = "A genome is used for synteny with mapped tags, and reference/ has none." if tags.empty else None
    lacking = lacking or (INSTALL_HINT if len(programs) < len(PROGRAMS) else None)

    def read(landed: Landed) -> Reading | Ignored:
        if not is_fasta(landed.path):
            return OTHER
        return Ignored(lacking) if lacking else _searched(work, landed, tags, programs, options)

    files = work.read(LANDED_FILES, "file", kind="reference", ignored=None)["file"]
    if lacking and any(is_fasta(work.site.root / file) for file in files):
        work.skip("synteny", lacking)
    basis = digest_of([tags.to_csv(), programs, options])
    return read_landed(work, "reference", t.GENOME_FILES, GENOME_TABLES, read, depends_on=lambda _: basis)


def _searched(work: Work, landed: Landed, tags: pd.DataFrame, programs: list[str], options: SyntenyOptions) -> Reading:
    queries = [without_padding(sequence) for sequence in tags["sequence"]]
    try:
        with tempfile.TemporaryDirectory(dir=work.site.scratch()) as folder:
            sequences, hits = blast_genome(programs, landed.path, queries, Path(folder), max_evalue=options.max_evalue)
    except BreedhouseError as error:
        raise error if isinstance(error, InputError) else InputError(str(error), "Check BLAST+ and the disk") from error
    hits = rank_hits(hits)
    hits = tags.drop(columns="sequence").iloc[hits.pop("position")].reset_index(drop=True).join(hits)
    blocks = [find_blocks(own, options).assign(map=name) for name, own in hits.groupby("map")]
    genome = genome_name(landed.file)
    rows = {
        t.GENOME_SEQUENCES: [sequences.reset_index(names="position").assign(genome=genome)],
        t.SYNTENY_HITS: [hits.assign(genome=genome)],
        t.SYNTENY_BLOCKS: [own.assign(genome=genome) for own in blocks],
    }
    return Reading(rows, len(sequences), ["No mapped tag has a hit in it."] * hits.empty)
