"""GBS calls with their depths, and synteny by chromosome."""

from breedhouse_warehouse.declare import View, integer, real, text
from breedhouse_warehouse.tables.common import FILE, INSTITUTE, MARKER
from breedhouse_warehouse.tables.gbs import GBS_DEPTHS, GBS_MARKERS, GBS_SAMPLES
from breedhouse_warehouse.tables.synteny import CHROM, GENOME, LINKAGE_GROUP, MAP, SYNTENY_HITS
from breedhouse_warehouse.views.genotypes import dosage_at, with_bits

GBS_CALLS = View(
    "gbs_calls",
    "One sample's call at one marker from GBS reads, with the reads behind it.",
    sources=(GBS_MARKERS, GBS_DEPTHS, GBS_SAMPLES),
    columns=(
        *(INSTITUTE, text("sample", "The sample's name in the key."), MARKER),
        real("dosage", "Copies of the ALT allele; NULL if there are too few reads.", nullable=True),
        *(integer("ref_reads", "Reads of the REF tag."), integer("alt_reads", "Reads of the ALT tag.")),
    ),
    sql=f"""
        SELECT institute, name AS sample, marker, {dosage_at("s.position")} AS dosage,
            d.ref_reads[s.position + 1]::BIGINT AS ref_reads, d.alt_reads[s.position + 1]::BIGINT AS alt_reads
        FROM {with_bits(GBS_MARKERS)} JOIN gbs_depths d USING (institute, position)
            JOIN gbs_samples s USING (institute)
    """,
)

SYNTENY = View(
    "synteny",
    "One linkage group against one chromosome of one related genome.",
    sources=(SYNTENY_HITS,),
    columns=(
        *(FILE, GENOME, MAP, LINKAGE_GROUP, CHROM),
        integer("unique_tags", "The group's tags whose only hit is there."),
        integer(
            "multiple_tags", "The group's tags that have several hits, with one of the ten best on this chromosome."
        ),
    ),
    sql="""
        SELECT file, genome, map, linkage_group, chrom, count(*) FILTER (n_hits = 1) AS unique_tags,
            count(DISTINCT position) FILTER (n_hits > 1) AS multiple_tags
        FROM synteny_hits GROUP BY file, genome, map, linkage_group, chrom
    """,
)
