"""Genotypes: as each file gives them, merged into panels, and imputed."""

from breedhouse_warehouse.declare import Table, array, flag, integer, real, text
from breedhouse_warehouse.tables.common import ALT, CHROM, CLONE, FILE, INSTITUTE, MARKER, PANEL, POS, REF, file_table

SCALE = "A dosage times ⌊200 / ploidy⌋, which is 100 in a diploid"
CODES = f"{SCALE}; 255 is missing and 254 not typed."
PLOIDY = integer("ploidy", "The ploidy, which is also the highest dosage. NULL means 2.", nullable=True)
POSITION = integer("position", "Its place in the matrix, from 0.")
QUALITY = (
    real("depth", "Mean read depth per sample, where the file gives depths.", nullable=True),
    real("score", "The imputation score (AR2, DR2, R2 or INFO), where the file gives one.", nullable=True),
    text(
        "filter", "The variant caller's filters that the marker failed, from the FILTER column of a VCF.", nullable=True
    ),
    flag(
        "is_tag_place",
        "True if `pos` is approximate, because it was calculated from the position of the SNP's tag.",
        nullable=True,
    ),
)

GENOTYPE_FILES = file_table("genotype_files", "file under `genotypes/`")


def call_tables(prefix: str, origin: str) -> tuple[Table, Table]:
    """The samples and markers of one origin of calls. Every pair of tables of this shape feeds the panels."""
    samples = (INSTITUTE, FILE, POSITION, text("name", "The sample's name as the file spells it."), PLOIDY)
    calls = array("calls", "UTINYINT", f"A call per sample, in the order of their `position`. {CODES}")
    markers = (INSTITUTE, FILE, POSITION, MARKER, CHROM, POS, REF, ALT, *QUALITY, calls)
    return (
        Table(f"{prefix}_samples", f"One sample of {origin}.", ("file", "position"), samples),
        Table(
            f"{prefix}_markers", f"One marker of {origin}, with its calls as observed.", ("file", "position"), markers
        ),
    )


FILE_SAMPLES, FILE_MARKERS = call_tables("file", "one genotype file")

PANELS = Table(
    "panels",
    "One panel, which is also a training set.",
    key=("panel",),
    columns=(PANEL,),
)

PANEL_CLONES = Table(
    "panel_clones",
    "One clone of one panel.",
    key=("panel", "position"),
    columns=(
        PANEL,
        POSITION,
        CLONE,
        text("institute", "The institute whose calls these are."),
        real("call_rate", "The share of its files' markers at which it has a call.", nullable=True),
        text("left_out", "Why quality control dropped it; NULL if it is kept.", nullable=True),
        PLOIDY,
    ),
)

MARKERS = Table(
    "markers",
    "One marker of one panel, whether or not it passed quality control.",
    key=("panel", "position"),
    columns=(
        *(PANEL, MARKER, CHROM, POS, REF, ALT),
        real("maf", "Minor allele frequency of the observed calls of the kept clones.", nullable=True),
        real(
            "call_rate",
            "The share of clones with a call, among the kept clones that were genotyped for this marker.",
            nullable=True,
        ),
        *QUALITY,
        flag("is_snp", "True for a biallelic SNP."),
        text("left_out", "Why quality control dropped it before imputation; NULL if it is kept.", nullable=True),
        POSITION,
    ),
)

OBSERVED_CALLS = Table(
    "observed_calls",
    "One marker's calls in one panel, as observed. `genotype_calls` shows them with one row for each call.",
    key=("panel", "position"),
    columns=(PANEL, POSITION, array("calls", "UTINYINT", f"A call per row of `panel_clones`. {CODES}")),
)

JOINT_MARKERS = Table(
    "joint_markers",
    "Where one marker of the joint panel comes from in one institute.",
    key=("institute", "position"),
    columns=(
        PANEL,
        POSITION,
        INSTITUTE,
        integer("source_position", "The marker's `position` in that institute's panel."),
        flag("is_flipped", "True if that institute counts the other allele."),
    ),
)

IMPUTED_CALLS = Table(
    "imputed_calls",
    "One marker that passed quality control in one panel, with its gaps filled.",
    key=("panel", "position"),
    columns=(
        PANEL,
        integer("position", "The marker's `position` in `markers`."),
        real("maf", "Minor allele frequency after imputation."),
        flag("is_common", "True if it is frequent enough for models, kinship and LD blocks."),
        array("calls", "UTINYINT", f"A call per kept row of `panel_clones`. {SCALE}."),
    ),
)

IMPUTATION = Table(
    "imputation",
    "How the gaps of one institute's panel were filled, and how well.",
    key=("panel",),
    columns=(
        PANEL,
        text("method", "The method.", values=("ld_knn", "mean", "beagle")),
        integer("n_imputed", "Calls that were filled in."),
        integer("n_masked", "Observed calls that were hidden to measure accuracy."),
        real(
            "concordance", "The share of the masked calls that were imputed correctly, after rounding.", nullable=True
        ),
        real(
            "concordance_of_mean",
            "The same share if each gap is filled with the marker's mean. A useful method does better than this.",
            nullable=True,
        ),
        real("r2", "Squared correlation of imputed and masked dosages.", nullable=True),
    ),
)

QC_STEPS = Table(
    "qc_steps",
    "What one step of merging or quality control left out of one panel.",
    key=("panel", "number"),
    columns=(
        PANEL,
        integer("number", "The order of the steps."),
        text("unit", "What is counted.", values=("markers", "clones")),
        text("reason", "Why they were left out."),
        integer("n_left_out", "How many."),
    ),
)
