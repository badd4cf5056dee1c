"""Next season's trials."""

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, file_table

DESIGN = text("design", "The design: its name under `[designs]` in the settings, and its folder under `designs/`.")
PLAN_FILE = text("file", "The design's `plan.json`, as a path from the site.")

FIELD_PLANS = Table(
    "field_plans",
    "One plot of a planned trial.",
    key=("design", "trial", "plot"),
    columns=(
        DESIGN,
        text("trial", "The trial: the design's name and the location's."),
        integer("plot", "The plot's number in its trial, in walking order."),
        text("location", "Where the trial is to grow; NULL if the settings name no location.", nullable=True),
        integer("rep", "The complete replicate. It is always 1 in an augmented or partially replicated trial."),
        integer("block", "The block, numbered through the whole trial."),
        integer("row", "The plot's row in the field, from 1."),
        integer("col", "The plot's column in the field, from 1."),
        CLONE,
        flag("is_check", "True if the clone is one of the design's checks."),
        text("plot_name", "The plot's id in Field Book, in Breedbase and in its label's QR code."),
        text("accession", "The clone's name as its institute's field sheets spell it. This name is printed."),
    ),
)

FIELD_DESIGNS = Table(
    "field_designs",
    "One design that has a plan.",
    key=("design",),
    columns=(
        DESIGN,
        text("kind", "`rcbd`, `alpha`, `augmented` or `prep`."),
        text("season", "The season of planting.", nullable=True),
        text("program", "The breeding program's name in Breedbase.", nullable=True),
        text("entries_from", "The advancement rule, or the path of the table, that gave the entries."),
        integer("n_entries", "The clones that are not checks."),
        integer("n_checks", "The checks."),
        integer("n_trials", "The trials: one for each location."),
        integer("n_plots", "The plots of the largest trial."),
        integer("n_blocks", "The blocks of the largest trial."),
        integer("n_rows", "The rows of the longest field."),
        integer("n_cols", "The columns of the widest field."),
        real(
            "efficiency",
            "The average efficiency factor within blocks. It is 1 if the blocks cause no loss of information.",
        ),
        real(
            "efficiency_bound",
            "The upper bound of `efficiency` for these block sizes and replications. Often no design reaches it.",
        ),
        text("settings", "The settings that the plan was made with, as JSON, without those at their default."),
        flag("is_written", "True once `breedhouse design` has made the plan final. It then never changes."),
        text("material_from", "The path of the table that gave the planting material.", nullable=True),
    ),
)

DESIGN_FILES = file_table("design_files", "file under `designs/`")

WRITTEN_PLANS = Table(
    "written_plans",
    "One row of `field_plans`, as read from `designs/`.",
    FIELD_PLANS.key,
    (*FIELD_PLANS.columns, PLAN_FILE),
)
WRITTEN_DESIGNS = Table(
    "written_designs",
    "One row of `field_designs`, as read from `designs/`.",
    FIELD_DESIGNS.key,
    (*FIELD_DESIGNS.columns, PLAN_FILE),
)
