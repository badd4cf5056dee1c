"""What each trait means."""

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import FILE, TRAIT, file_table

TRAITS = Table(
    "traits",
    "One trait, and what is known of it.",
    key=("trait",),
    columns=(
        TRAIT,
        text(
            "role",
            "How the trait is used. A `goal` or `unknown` trait is modelled. A `descriptor` or `bookkeeping` "
            "trait is only stored.",
            values=("goal", "descriptor", "bookkeeping", "unknown"),
        ),
        text(
            "direction",
            "Whether a higher or a lower value is better. Without a direction, clones are not ranked.",
            nullable=True,
            values=("higher", "lower"),
        ),
        text("unit", "The unit, or a scale of scores such as `1–5`.", nullable=True),
        real("low", "The minimum possible value. Values outside are set aside.", nullable=True),
        real("high", "The maximum possible value.", nullable=True),
        text(
            "source",
            "What gave `role` and `direction`.",
            values=("settings", "index", "ontology id", "dictionary", "header", "values", "none"),
        ),
        text("quantity", "What it measures, in plain words.", nullable=True),
        flag("is_health", "True for a disease or a pest."),
        flag("can_be_zero", 'False if a value of 0 can only mean "not measured", as for dry matter.'),
        integer("n_values", "The number of its numeric values in the files, before any check."),
        integer("position", "Its place in the report's lists. Goals come first."),
    ),
)

TRAIT_NAMES = Table(
    "trait_names",
    "One name in the files that an ontology id or a known synonym joins to another trait.",
    key=("name",),
    columns=(text("name", "The name that its header gives."), TRAIT),
)

TRAIT_MERGERS = Table(
    "trait_mergers",
    "One pair of traits that may measure the same quantity. They stay separate until the settings join them.",
    key=("trait", "other"),
    columns=(
        TRAIT,
        text("other", "The trait that could fill its gaps."),
        text("setting", "The key to write under `[traits.<trait>]`."),
        text("value", "Its value, as TOML."),
        text("evidence", "The evidence that the two are one quantity."),
    ),
)

DICTIONARY_FILES = file_table("dictionary_files", "file under `reference/`, read as a trait dictionary")

TRAIT_DICTIONARY = Table(
    "trait_dictionary",
    "One variable of a Crop Ontology dictionary under `reference/`.",
    key=("file", "line"),
    columns=(
        FILE,
        integer("line", "The line of the file."),
        text("ontology_id", "The variable's id."),
        text("names", "Its name and synonyms, with commas between."),
        text("trait_name", "Its trait."),
        text("trait_class", "Such as `Agronomic` or `Biotic stress`."),
        text("scale_name", "Its unit or scale."),
        text("scale_class", "`Numerical`, `Ordinal` or `Nominal`."),
        real("low", "The minimum possible value.", nullable=True),
        real("high", "The maximum possible value.", nullable=True),
        text("first_category", "What the lowest score means."),
        text("last_category", "What the highest score means."),
    ),
)
