"""Raw GBS reads: keys, tag counts, the library's quality, and the SNPs found without a reference."""

from breedhouse_warehouse.declare import Table, array, integer, real, text
from breedhouse_warehouse.tables.common import FILE, INSTITUTE, LINE, MARKER, SHEET, file_table
from breedhouse_warehouse.tables.genotypes import call_tables
from breedhouse_warehouse.tables.maps import map_table

LANE = text("lane", "Flowcell and lane, as in `C0A1X_3`; the FASTQ file's name where the key has no lanes.")
WELL = (
    text("barcode", "The barcode as the key gives it."),
    text("sample", "The sample's name; NULL for a blank without one.", nullable=True),
    text("plate", "The plate.", nullable=True),
    text("plate_row", "The well's row, a letter.", nullable=True),
    integer("plate_column", "The well's column, from 1.", nullable=True),
)
BARCODED = "Reads that start with a barcode and the cut site's remnant."
GOOD_READS = integer("good_reads", "Barcoded reads that gave a tag.")
BAD_READS = (
    integer("reads_with_n", "Barcoded reads with an N in the tag."),
    integer("short_reads", "Barcoded reads that end before a whole tag, or whose fragment is under 20 bases."),
)
SAMPLES = (integer("n_samples", "Wells that are not blanks."), integer("n_failed", "Those that are set aside."))

GBS_KEY_FILES = file_table("gbs_key_files", "file under `reads/`, offered as a barcode key")
GBS_READ_FILES = file_table("gbs_read_files", "file under `reads/`, offered as FASTQ")

GBS_KEYS = Table(
    "gbs_keys",
    "One row of one barcode key.",
    key=("file", "sheet", "line"),
    columns=(
        *(INSTITUTE, FILE, SHEET, LINE),
        text("flowcell", "The flowcell; NULL in a key for one file.", nullable=True),
        integer("lane", "The lane's number; NULL in a key for one file.", nullable=True),
        *WELL,
        text("enzyme", "The enzyme, where the key names it.", nullable=True),
    ),
)

GBS_FASTQ = Table(
    "gbs_fastq",
    "One FASTQ file whose tags were counted.",
    key=("file",),
    columns=(
        *(INSTITUTE, FILE, LANE, text("enzyme", "The enzyme that it was read with."), integer("reads", "All reads.")),
        integer("checksum", "A checksum of its good reads, which shows whether it is a copy of another file."),
    ),
)

GBS_BARCODES = Table(
    "gbs_barcodes",
    "One barcode in one FASTQ file.",
    key=("file", "position"),
    columns=(
        *(INSTITUTE, FILE, integer("position", "Its number in `gbs_tag_counts.wells`, from 0."), *WELL),
        *(integer("reads", BARCODED), GOOD_READS, *BAD_READS),
    ),
)

GBS_TAG_COUNTS = Table(
    "gbs_tag_counts",
    "One bucket of one FASTQ file's tags, with the reads of every tag in every well. It is packed: query "
    "`gbs_tags` instead.",
    key=("file", "bucket"),
    columns=(
        *(INSTITUTE, FILE, integer("bucket", "A hash of the tag, from 0 to 63.")),
        array("bases", "UBIGINT", "Two numbers per tag, at two bits a base."),
        array("lengths", "USMALLINT", "Each tag's length."),
        array("n_wells", "UINTEGER", "Per tag, how many elements of `wells` and `reads` are its own."),
        array("wells", "USMALLINT", "The `position` in `gbs_barcodes`."),
        array("reads", "UINTEGER", "The tag's reads in that well."),
    ),
)

GBS_LANES = Table(
    "gbs_lanes",
    "One lane, over all of its FASTQ files.",
    key=("institute", "lane"),
    columns=(
        *(INSTITUTE, LANE, integer("reads", "All reads."), integer("barcoded_reads", BARCODED), GOOD_READS, *BAD_READS),
        *(real("good_share", "Good reads over all reads."), *SAMPLES),
    ),
)

GBS_PLATES = Table(
    "gbs_plates",
    "One plate in one lane.",
    key=("institute", "lane", "plate"),
    columns=(
        *(INSTITUTE, LANE, text("plate", "The plate."), integer("reads", BARCODED), GOOD_READS, *SAMPLES),
        real(
            "share_of_average",
            "The mean number of good reads per sample on this plate, divided by the mean of the lane.",
            nullable=True,
        ),
    ),
)

GBS_WELLS = Table(
    "gbs_wells",
    "One sample or blank in one lane.",
    key=("institute", "lane", "barcode"),
    columns=(
        *(INSTITUTE, LANE, *WELL, integer("reads", BARCODED), GOOD_READS, *BAD_READS),
        real(
            "share_of_average",
            "Its good reads, divided by the mean number of good reads per sample in the lane.",
            nullable=True,
        ),
        text("status", "Only wells that passed are used.", values=("passed", "failed", "blank", "blank_with_reads")),
    ),
)

GBS_TAGS = Table(
    "gbs_tags",
    "One tag that has at least `min_tag_reads` reads in an institute's samples.",
    key=("institute", "sequence"),
    columns=(
        *(
            INSTITUTE,
            text("sequence", "The bases, from the cut site on."),
            integer("reads", "Its reads in all samples."),
        ),
        text(
            "fate",
            "A sequencing `error`; `single`, with no other allele; `paired`; or in a `network` of paralogues.",
            values=("error", "single", "paired", "network"),
        ),
        integer("network_size", "The tags linked to it by single changes, itself included.", nullable=True),
    ),
)

GBS_PAIRS = Table(
    "gbs_pairs",
    "Two tags that differ at one base and have no other neighbour. Unless it is left out, it is a marker.",
    key=("institute", "marker"),
    columns=(
        *(INSTITUTE, MARKER, text("ref_tag", "The tag that sorts first."), text("alt_tag", "The other.")),
        integer("base", "Where they differ, from 1."),
        integer("reads", "The reads of both tags in all samples."),
        real("call_rate", "The share of the samples with a call."),
        real("heterozygosity", "The share of the calls that are heterozygous.", nullable=True),
        real("inbreeding", "F from the reads: 0 under random mating, -1 if all samples are alike.", nullable=True),
        text(
            "left_out",
            "Why the pair is not used as a marker; NULL if it is used.",
            nullable=True,
            values=("too_few_calls", "one_allele", "paralogues"),
        ),
    ),
)

GBS_SAMPLES, GBS_MARKERS = call_tables("gbs", "an institute's GBS reads")

GBS_DEPTHS = Table(
    "gbs_depths",
    "The read counts of one marker's calls. `gbs_calls` shows them with one row for each call.",
    key=("institute", "position"),
    columns=(
        *(INSTITUTE, integer("position", "The marker's `position` in `gbs_markers`.")),
        array("ref_reads", "USMALLINT", "Per row of `gbs_samples`, up to 65,535."),
        array("alt_reads", "USMALLINT", "Per row of `gbs_samples`, up to 65,535."),
    ),
)

GBS_MAP = map_table("gbs_map", "One marker from GBS reads, at the place of the mapped tag that it matches.")
