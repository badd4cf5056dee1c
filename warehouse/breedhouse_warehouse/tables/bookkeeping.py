"""What the warehouse knows about itself."""

from breedhouse_warehouse.declare import Table, integer, real, text

STEP = text("step", "The step: the Dagster op that writes one or more tables.")
PART = text("part", "The partition, as a JSON object of column and value; `{}` if the step has none.")
STATE = text("state", "Whether it is up to date with the files and settings.", values=("fresh", "stale", "failed"))

WAREHOUSE_FORMAT = Table(
    "warehouse_format",
    "The one row that says which format this file has.",
    key=(),
    columns=(
        integer("version", "The format version."),
        text("schema_digest", "Digest of the declarations that the tables were made from."),
    ),
)

STEPS = Table(
    "steps",
    "The latest run of one step on one partition, and what it read.",
    key=("step", "part"),
    columns=(
        STEP,
        PART,
        STATE,
        text("message", "Why the step failed, or why it is waiting.", nullable=True),
        text("run", "A token that is new at every run."),
        text("finished_at", "When it ended, in UTC."),
        real("seconds", "How long it took."),
        text("writes", "The tables that it writes, as JSON."),
        text("inputs", "The code, settings and rows that it read, each with a digest, as JSON."),
        text("outputs", "A digest of the rows that it wrote to each table, as JSON.", nullable=True),
    ),
)

TABLE_STATUS = Table(
    "table_status",
    "One table, and whether it was up to date when this snapshot was published.",
    key=("table_name",),
    columns=(
        text("table_name", "The table."),
        STATE,
        text("message", "Why the table is not up to date.", nullable=True),
    ),
)

NOTES = Table(
    "notes",
    "One result that was skipped, or one warning, with the reason.",
    key=("step", "part", "number"),
    columns=(
        STEP,
        PART,
        integer("number", "Its place among the notes of that run."),
        text(
            "level", "`skipped`: no result. `warning`: a result that you should check.", values=("skipped", "warning")
        ),
        text("check_name", "The asset check that a warning fails.", nullable=True),
        text("subject", "What it is about: a trait, a file, a panel."),
        text("message", "The reason."),
    ),
)

BOOKKEEPING = (WAREHOUSE_FORMAT, STEPS, TABLE_STATUS, NOTES)
