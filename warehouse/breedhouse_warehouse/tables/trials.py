"""Plot data."""

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, FILE, INSTITUTE, LINE, SEASON, SHEET, TRAIT, file_table

SOURCE = (FILE, SHEET, LINE)
DESIGN = (
    text("trial", "The trial; the file's name where the file names none."),
    text("location", "Where the trial grew.", nullable=True),
    text("rep", "The replicate.", nullable=True),
    text("block", "The incomplete block.", nullable=True),
    text("plot", "The plot's number or name.", nullable=True),
    text("row", "The plot's row in the field.", nullable=True),
    text("col", "The plot's column in the field.", nullable=True),
    text("plot_name", "The plot's name in Breedbase or Field Book.", nullable=True),
)
DESCRIPTION = (
    flag("is_check", "True if the sheet marks the entry as a check; NULL if it marks none.", nullable=True),
    text("trial_type", "The trial's type or stage, as the sheet gives it.", nullable=True),
    text("treatment", "The plot's treatment. Each treatment of a trial is analysed as a trial.", nullable=True),
    text(
        "planting_date",
        "As YYYY-MM-DD. If it is unclear which number is the day and which the month, it stays as in the sheet.",
        nullable=True,
    ),
    text(
        "harvest_date",
        "As YYYY-MM-DD. If it is unclear which number is the day and which the month, it stays as in the sheet.",
        nullable=True,
    ),
)
VALUE = (
    real("value", "The value, if it is a number.", nullable=True),
    text("label", "The value, if it is text.", nullable=True),
)
MAYBE_TRAIT = text("trait", "The trait; NULL for a row that holds no value.", nullable=True)
NAME = text("name", "The clone's name as the file spells it.", nullable=True)

TRIAL_FILES = file_table("trial_files", "file under `trials/`")

PLOT_RECORDS = Table(
    "plot_records",
    "One row of a trial sheet, without its values.",
    key=("file", "sheet", "line"),
    columns=(
        *(INSTITUTE, SEASON, *DESIGN, NAME, *SOURCE),
        text("trait", "In a sheet with a row per value: the row's trait, as the sheet spells it.", nullable=True),
        real("plot_width", "The plot's width, where the sheet gives it.", nullable=True),
        real("plot_length", "The plot's length, where the sheet gives it.", nullable=True),
        integer("first_line", "The first line of the sheet that is about the same plot."),
        flag("is_trial_named", "False if `trial` comes from the file's name."),
        text("downloaded", "When Breedbase wrote the file, if it says so.", nullable=True),
        text("problem", "Why the row is not a plot.", nullable=True),
        *DESCRIPTION,
        text("unit_id", "The plot's id in the program that wrote the sheet.", nullable=True),
        text("level", "`subplot`, `plant` or the like, if the row is not about a whole plot.", nullable=True),
    ),
)

PLOT_VALUES = Table(
    "plot_values",
    "One filled cell of a trait, as a trial sheet gives it.",
    key=("file", "sheet", "line", "column_number", "trait"),
    columns=(INSTITUTE, SEASON, *SOURCE, integer("column_number", "The cell's column, from 1."), TRAIT, *VALUE),
)

TRAIT_HEADERS = Table(
    "trait_headers",
    "One header of one trial file that was read as a trait.",
    key=("file", "header"),
    columns=(
        INSTITUTE,
        FILE,
        text("header", "The header as the file spells it."),
        text("trait", "Its trait, before `trait_names` joins it to another."),
        text(
            "ontology_id",
            "The ontology id in the header. NULL if there is none, if the settings name the header, or if the id "
            "cannot be trusted.",
            nullable=True,
        ),
        flag("has_id", "True if there is an `ontology_id`."),
    ),
)

TRIAL_SYNONYMS = Table(
    "trial_synonyms",
    "One other name that a Breedbase download gives for a clone.",
    key=("file", "name", "synonym"),
    columns=(INSTITUTE, FILE, text("name", "The clone's name in the file."), text("synonym", "The other name.")),
)

TRIAL_PARENTS = Table(
    "trial_parents",
    "One parent that a trial sheet gives for a clone.",
    key=("file", "name", "attribute", "value"),
    columns=(
        INSTITUTE,
        FILE,
        text("name", "The clone's name in the file."),
        text("attribute", "Which parent it is.", values=("female_parent", "male_parent")),
        text("value", "The parent's name in the file."),
    ),
)

TRIAL_DIGESTS = Table(
    "trial_digests",
    "A summary of one numeric trait of one trial in one file. It is used to recognise the same trial "
    "under another name.",
    key=("file", "season", "trial", "location", "trait"),
    columns=(
        *(INSTITUTE, FILE, SEASON, *DESIGN[:2], TRAIT),
        flag("is_trial_named", "False if `trial` comes from the file's name."),
        text("downloaded", "When Breedbase wrote the file, if it says so.", nullable=True),
        integer("n_values", "Its values."),
        integer("by_clone", "A digest of the values with their clones.", nullable=True),
        integer("by_plot", "A digest of the values with their plot numbers.", nullable=True),
        integer("by_value", "A digest of the values alone; NULL if there are few distinct values.", nullable=True),
        flag("is_telling", "False if another trial could have the same values by chance or by design."),
        real("median", "The median of its values.", nullable=True),
        integer("n_distinct", "The number of distinct values.", nullable=True),
        real("upper", "The 95th percentile of its values.", nullable=True),
        real("with_yield", "The rank correlation of its plots with their yield.", nullable=True),
        integer(
            "by_rank", "A digest of the clones' ranks, which changes little when values are edited.", nullable=True
        ),
    ),
)

REPEATED_TRIALS = Table(
    "repeated_trials",
    "One trial that has the same values as another. Within one institute, the two count as one trial: the other one.",
    key=("institute", "season", "trial", "location"),
    columns=(
        *(INSTITUTE, SEASON, *DESIGN[:2]),
        text("same_institute", "The other trial's institute. If it differs, both trials are still used."),
        text("same_season", "The other trial's season."),
        text("same_trial", "The other trial."),
        text("same_location", "The other trial's location.", nullable=True),
        integer(
            "n_traits", "The traits whose values are the same in both, apart from the unit, rounding and corrections."
        ),
        flag(
            "has_same_plots",
            "False if the same values belong to different clones and plot numbers. The trial is then set aside.",
        ),
        flag("has_same_clones", "False if the clones differ. The copy that agrees best is kept.", nullable=True),
    ),
)

OBSERVATIONS = Table(
    "observations",
    "One value of one trait on one plot.",
    key=("institute", "season", "file", "sheet", "line", "trait"),
    columns=(
        *(INSTITUTE, SEASON, *DESIGN, CLONE, TRAIT, *VALUE, *SOURCE),
        integer("plot_id", "A number for the plot within its institute and season, whichever file has the value."),
        flag("is_derived", "True if the value comes from the trait's `formula`."),
        *DESCRIPTION,
    ),
)

SET_ASIDE = Table(
    "set_aside",
    "One value or row of a trial sheet that is not in `observations`, and why.",
    key=("institute", "season", "file", "sheet", "line", "column_number", "trait"),
    columns=(
        *(INSTITUTE, SEASON, DESIGN[0], NAME, MAYBE_TRAIT, *VALUE, *SOURCE),
        integer("column_number", "The cell's column, from 1; 0 for a derived value or a row without values."),
        text("reason", "Why it was set aside."),
        flag("is_whole_row", "True if no value of that row was stored."),
        DESIGN[4],
    ),
)

FILE_NOTES = Table(
    "file_notes",
    "What happened to one trial file's values in one season. `files.message` collects these notes.",
    key=("institute", "season", "file"),
    columns=(INSTITUTE, SEASON, FILE, text("message", "What was set aside, joined or split, and any warnings.")),
)

FORMULA_DISAGREEMENTS = Table(
    "formula_disagreements",
    "One trait in one trial whose recorded values differ from its `formula`. The recorded values are used.",
    key=("institute", "season", "trial", "trait"),
    columns=(
        *(INSTITUTE, SEASON, DESIGN[0], TRAIT, FILE),
        integer("n_plots", "The plots that have a recorded value and the formula's inputs."),
        integer("n_differing", "Those on which the two differ by more than 5 %."),
        real("ratio", "Among those, the median of the recorded value divided by the formula's.", nullable=True),
    ),
)

TRIAL_SUMMARY = Table(
    "trial_summary",
    "One numeric trait in one trial.",
    key=("institute", "season", "trial", "trait"),
    columns=(
        *(INSTITUTE, SEASON, DESIGN[0], TRAIT),
        integer("n_values", "Its observations."),
        real("mean", "Their mean."),
        real("median", "Their median."),
        real("least", "Their minimum."),
        real("greatest", "Their maximum."),
    ),
)

ODD_UNITS = Table(
    "odd_units",
    "One trait in one trial whose values seem to be in another unit. They are still used.",
    key=("institute", "season", "trial", "trait"),
    columns=(
        *(INSTITUTE, SEASON, DESIGN[0], TRAIT),
        real("median", "The trial's median."),
        real("usual_median", "The median of all trials' medians."),
        real("ratio", "`median` / `usual_median`."),
    ),
)
