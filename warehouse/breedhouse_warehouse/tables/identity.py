"""Which names are which clones."""

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, FILE, INSTITUTE, LINE, SHEET, file_table

GERMPLASM_FILES = file_table("germplasm_files", "file under `germplasm/`")

GERMPLASM_RECORDS = Table(
    "germplasm_records",
    "One thing that a table under `germplasm/` says of one name.",
    key=("file", "sheet", "line", "attribute", "value"),
    columns=(
        INSTITUTE,
        FILE,
        SHEET,
        LINE,
        text("name", "The clone's name as the file spells it."),
        text("attribute", "The column's name in lower case, with underscores; `listed` for a name alone."),
        text("value", "The cell."),
    ),
)

CLONE_NAMES = Table(
    "clone_names",
    "One spelling found in one institute's files, and the clone that it means.",
    key=("institute", "source", "season", "name"),
    columns=(
        INSTITUTE,
        text("source", "The kind of file that holds the name; `parents` for a parent that a trial sheet gives."),
        text("season", "The season, for names in trials; else empty."),
        text("name", "The name as it is spelt there."),
        CLONE,
    ),
)

PASSPORT = Table(
    "passport",
    "One thing that an institute's `germplasm/` says of one clone, other than its parents and aliases.",
    key=("institute", "clone", "attribute"),
    columns=(
        INSTITUTE,
        CLONE,
        text("attribute", "The column's name in lower case, with underscores; `listed` for a name alone."),
        text("value", "The cell's content. If files disagree, the file whose name sorts last is used."),
    ),
)

PEDIGREE = Table(
    "pedigree",
    "One clone with at least one recorded parent.",
    key=("clone",),
    columns=(
        CLONE,
        text("female_parent", "The mother; NULL if unknown.", nullable=True),
        text("male_parent", "The father; NULL if unknown.", nullable=True),
    ),
)

CLONES = Table(
    "clones",
    "One clone that has genotypes or plots.",
    key=("clone",),
    columns=(
        CLONE,
        text("institute", "The institute with most of its plots; else the first that genotyped it."),
        flag("is_genotyped", "True if it has calls that passed quality control."),
        flag("is_phenotyped", "True if it has an observation."),
        integer("n_plots", "Its plots with at least one observation, in all institutes."),
    ),
)

CLONE_MATCHES = Table(
    "clone_matches",
    "One name that two institutes use, and whether their DNA agrees.",
    key=("clone", "institute_a", "institute_b"),
    columns=(
        CLONE,
        text("institute_a", "One institute."),
        text("institute_b", "The other."),
        text(
            "status",
            "`name_only` where there are too few calls in both to compare.",
            values=("confirmed", "conflict", "name_only"),
        ),
        integer("n_calls", "Markers called in both."),
        real("ibs", "Identity by state over those markers.", nullable=True),
    ),
)

UNMATCHED_NAMES = Table(
    "unmatched_names",
    "One clone that has plots but no DNA, or DNA but no plots.",
    key=("clone",),
    columns=(
        CLONE,
        text("institute", "The clone's institute."),
        text("lacks", "What the clone does not have.", values=("dna", "plots")),
        integer("n_plots", "Its plots."),
        text("suggestion", "A clone in the trials that may be the same clone under another name.", nullable=True),
        text("reason", "The evidence for the suggestion.", nullable=True),
        text(
            "likely_sample",
            "For a clone with plots but no DNA: the DNA sample that has this clone as its `suggestion`.",
            nullable=True,
        ),
    ),
)

PEDIGREE_CHECKS = Table(
    "pedigree_checks",
    "One recorded parent of one clone, and whether the genotypes confirm it.",
    key=("clone", "role"),
    columns=(
        CLONE,
        text("parent", "The recorded parent."),
        text("role", "Which parent it is.", values=("female_parent", "male_parent")),
        text(
            "status",
            "The result. It is `untested` if the calls are not enough to decide.",
            values=("confirmed", "rejected", "untested"),
        ),
        text("panel", "The panel in which they were compared.", nullable=True),
        integer("n_calls", "Markers called in both."),
        real("opposing", "The share of those at which they are opposing homozygotes.", nullable=True),
        real("opposing_unrelated", "That share between random clones of the panel.", nullable=True),
        text("likelier_parent", "For a rejected parent: a genotyped clone that fits.", nullable=True),
        real("likelier_opposing", "That clone's share of opposing homozygotes.", nullable=True),
    ),
)
