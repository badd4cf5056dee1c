"""The mapped tags and the related genomes in `reference/`, and how they line up."""

from breedhouse_warehouse.declare import Table, integer, real, text
from breedhouse_warehouse.tables.common import FILE, file_table

GENOME = text("genome", "The genome: its FASTA file's name without the ending.")
MAP = text("map", "The file of mapped tags.")
TAG = text("tag", "The tag's name, or its sequence if it has none.")
LINKAGE_GROUP = text("linkage_group", "The linkage group.")
CM = real("cm", "The position in centimorgans.")
CHROM = text("chrom", "The genome's sequence: the first word of its header.")
SPAN = (integer("start_bp", "The first base in the genome, from 1."), integer("end_bp", "The last."))

MAPPED_TAG_FILES = file_table("mapped_tag_files", "file under `reference/`, offered as mapped tags")
GENOME_FILES = file_table("genome_files", "file under `reference/`, offered as a genome")

MAPPED_TAGS = Table(
    "mapped_tags",
    "One tag of one linkage map.",
    key=("file", "position"),
    columns=(
        *(FILE, integer("position", "Its place in the file, from 0."), TAG),
        *(text("sequence", "Its bases, with IUPAC codes for SNPs."), LINKAGE_GROUP, CM),
    ),
)

GENOME_SEQUENCES = Table(
    "genome_sequences",
    "One chromosome or scaffold of one related genome.",
    key=("file", "position"),
    columns=(
        FILE,
        GENOME,
        integer("position", "Its place in the file, from 0."),
        CHROM,
        integer("length", "Its length in bases."),
    ),
)

SYNTENY_HITS = Table(
    "synteny_hits",
    "One of the ten best BLAST hits of one mapped tag in one genome.",
    key=("file", "map", "position", "rank"),
    columns=(
        *(FILE, GENOME, MAP, integer("position", "The tag's `position` in `mapped_tags`."), TAG, LINKAGE_GROUP, CM),
        integer(
            "n_hits",
            "The number of the tag's hits in this genome, with at most 50 per sequence. 1 means that the hit is "
            "unique.",
        ),
        integer("rank", "1 for the tag's best hit."),
        *(CHROM, *SPAN, text("strand", "The genome's strand.", values=("plus", "minus"))),
        real("identity", "The share of the aligned bases that are the same."),
        *(real("evalue", "BLAST's E-value."), real("bit_score", "BLAST's bit score.")),
    ),
)

SYNTENY_BLOCKS = Table(
    "synteny_blocks",
    "One stretch of a linkage group whose uniquely placed tags lie in order on one chromosome.",
    key=("file", "map", "block"),
    columns=(
        *(FILE, GENOME, MAP, integer("block", "Its number, along the map, from 1."), LINKAGE_GROUP),
        *(real("start_cm", "Its first tag on the map."), real("end_cm", "Its last."), CHROM, *SPAN),
        text(
            "orientation",
            "Whether the tags are in the same order in the genome as on the map; NULL if they have fewer than "
            "three map positions.",
            nullable=True,
            values=("same", "reversed"),
        ),
        integer("n_tags", "The uniquely placed tags in it."),
    ),
)
