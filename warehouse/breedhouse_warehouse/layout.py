"""Where a client finds each table."""

from breedhouse_warehouse.connect import Connection, identifier, literal
from breedhouse_warehouse.declare import Table, View
from breedhouse_warehouse.unpacking_sql import unpacking_sql

QUESTIONS = {
    "merit": "How good is each clone, as a parent and as a variety?",
    "cv_summary": "How far can I trust that?",
    "trial_analysis": "Which trials were sound?",
    "advancement": "Which clones advance?",
    "crosses": "What do I cross?",
    "field_plans": "What do I plant where?",
}
ANSWERS = (
    *QUESTIONS,
    "selection_index",
    "profile_scores",
    "dossiers",
    "gene_calls",
    "crossing_sheet",
    "cross_traits",
    "decision_changes",
    "merit_changes",
    "merit_history",
    "moves_by_trait",
    "location_values",
    "traits",
    "trait_correlations",
    "realised_gain",
    "genetic_gain",
    "trial_means",
    "trial_outliers",
    "trial_weights",
    "replay",
    "observations",
    "clones",
    "pedigree",
    "duplicates",
    "files",
)
"""The schema `answers` shows these and nothing else."""
STAGING = (
    "candidate_values",
    "clone_names",
    "cohort_values",
    "criterion_terms",
    "file_notes",
    "file_samples",
    "gblup_replayed",
    "gbs_barcodes",
    "gbs_fastq",
    "gbs_keys",
    "gbs_samples",
    "gebv_held_out",
    "gebv_variances",
    "germplasm_records",
    "held_out",
    "index_pools",
    "index_rules",
    "joint_markers",
    "merit_estimates",
    "merit_held_out",
    "merit_replay",
    "merit_replayed",
    "merit_variances",
    "model_effects",
    "model_intercepts",
    "physical_map",
    "plot_mean_history",
    "plot_means",
    "plot_records",
    "plot_values",
    "pruned_markers",
    "scan_plots",
    "scan_records",
    "trait_dictionary",
    "trait_headers",
    "trait_names",
    "trait_sources",
    "trial_digests",
    "trial_fits",
    "trial_parents",
    "trial_synonyms",
    "written_designs",
    "written_plans",
)
"""What files said before it was checked, and what one step hands to the next. Every table of arrays is staging too."""
BOOKKEEPING = ("notes", "report_pages", "steps", "table_status", "warehouse_format")
"""So is every list of files."""
BARE_NAMES = (
    *("clone_names", "joint_markers", "nirs_model_parts", "nirs_models"),
    *("notes", "pruned_markers", "spectra", "table_status"),
)
"""The manual asks for these without a schema, so each has a view in `main`."""
SCHEMAS = ("answers", "bookkeeping", "staging")


def schema_of(table: Table | View) -> str:
    if table.name in BOOKKEEPING or table.name.endswith("_files"):
        return "bookkeeping"
    if table.name in STAGING or any(column.is_array for column in table.columns):
        return "staging"
    return "main"


def stored_name(table: Table | View) -> str:
    return f"{schema_of(table)}.{table.name}"


def is_for_users(source: Table | View) -> bool:
    return schema_of(source) == "main" or source.name in BARE_NAMES


def rows_sql(source: Table | View) -> str:
    """What to write after FROM. Packed bytes are unpacked."""
    if isinstance(source, View) or not any(column.type == "BLOB" for column in source.columns):
        return stored_name(source)
    shown = [
        f"{unpacking_sql(column)} AS {identifier(column.name)}" if column.type == "BLOB" else identifier(column.name)
        for column in source.shown_columns
    ]
    return f"(SELECT {', '.join(shown)} FROM {stored_name(source)})"


def find_internal_tables(connection: Connection) -> None:
    """Let this connection's queries name a table without its schema, whichever format the warehouse has."""
    present = {name for (name,) in connection.execute("SELECT schema_name FROM duckdb_schemas()").fetchall()}
    path = ",".join(name for name in ("main", "staging", "bookkeeping") if name in present)
    connection.execute(f"SET search_path = {literal(path)}")
