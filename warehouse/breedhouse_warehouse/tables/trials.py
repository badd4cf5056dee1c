"""Plot data."""

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, FILE, INSTITUTE, SEASON, TRAIT, file_table

SOURCE = (
    FILE,
    text("sheet", "The worksheet; empty for a text file."),
    integer("line", "The line or row of the file."),
)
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
    text("planting_date", "As YYYY-MM-DD; as the sheet spells it if day and month are open.", nullable=True),
    text("harvest_date", "As YYYY-MM-DD; as the sheet spells it if day and month are open.", nullable=True),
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
    ),
)

PLOT_VALUES = Table(
    "plot_values",
    "One filled cell of a trait, as a trial sheet gives it.",
    key=("file", "sheet", "line", "column_number"),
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
        text("trait", "Its trait, before traits with one ontology id take one name."),
        text("ontology_id", "The id in the header, unless the settings decide or it cannot be trusted.", nullable=True),
        flag("has_id", "True if there is an `ontology_id`."),
    ),
)

TRIAL_SYNONYMS = Table(
    "trial_synonyms",
    "One other name that a Breedbase download gives for a clone.",
    key=("file", "name", "synonym"),
    columns=(INSTITUTE, FILE, text("name", "The clone's name in the file."), text("synonym", "The other name.")),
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
        real("least", "The least of them."),
        real("greatest", "The greatest of them."),
    ),
)

ODD_UNITS = Table(
    "odd_units",
    "One trait in one trial whose values look like another unit. They are still used.",
    key=("institute", "season", "trial", "trait"),
    columns=(
        *(INSTITUTE, SEASON, DESIGN[0], TRAIT),
        real("median", "The trial's median."),
        real("usual_median", "The median of all trials' medians."),
        real("ratio", "The one over the other."),
    ),
)
