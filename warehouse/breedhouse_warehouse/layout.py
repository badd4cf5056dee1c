"""Where a client finds each table. Every table and view also answers to its bare name, in `main`."""

from breedhouse_warehouse.declare import Table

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
    "crossing_sheet",
    "cross_traits",
    "merit_changes",
    "merit_history",
    "moves_by_trait",
    "location_values",
    "trait_correlations",
    "genetic_gain",
    "trial_means",
    "trial_outliers",
    "observations",
    "clones",
    "pedigree",
    "duplicates",
    "files",
)
"""The schema `answers` shows these and nothing else."""
STAGING = (
    "clone_names",
    "file_notes",
    "file_samples",
    "gbs_barcodes",
    "gbs_fastq",
    "gbs_keys",
    "gbs_samples",
    "gebv_held_out",
    "gebv_variances",
    "germplasm_records",
    "index_pools",
    "index_rules",
    "joint_markers",
    "merit_estimates",
    "merit_held_out",
    "merit_variances",
    "model_intercepts",
    "plot_records",
    "plot_values",
    "pruned_markers",
    "scan_plots",
    "scan_records",
    "trait_headers",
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
SCHEMAS = ("answers", "bookkeeping", "staging")


def schema_of(table: Table) -> str:
    if table.name in BOOKKEEPING or table.name.endswith("_files"):
        return "bookkeeping"
    if table.name in STAGING or any(column.is_array for column in table.columns):
        return "staging"
    return "main"


def stored_name(table: Table) -> str:
    return f"{schema_of(table)}.{table.name}"
