"""Checks the settings that name columns against the files."""

import pandas as pd

from breedhouse.formats.unused_columns import unused_columns, unused_trait_columns
from breedhouse.trials.options import InstituteOptions, TraitOptions
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_resources.site import TABLE_KINDS
from breedhouse_warehouse.tables.landing import LANDED_FILES, UNUSED_COLUMNS
from breedhouse_warehouse.tables.trials import TRAIT_HEADERS


@table_asset(
    UNUSED_COLUMNS,
    reads=[LANDED_FILES, TRAIT_HEADERS],
    checks={"settings_name_columns": "Each column that a setting names is in some file."},
)
def check_column_settings(work: Work) -> Rows:
    """Lists the settings that name a column which no file has."""
    files = work.read(LANDED_FILES, "institute", "kind", "file", "sha256", kind=list(TABLE_KINDS), ignored=None)
    paths = files["file"].map(work.site.root.joinpath)
    found = unused_trait_columns(
        {name: trait.columns for name, trait in work.named_options(TraitOptions, "columns").items()},
        work.distinct(TRAIT_HEADERS, "header")["header"],
        paths[files["kind"] == "spectra"],
    )
    for name, options in work.named_options(InstituteOptions, "columns", "encoding").items():
        found += unused_columns(name, options, paths[files["institute"] == name])
    rows = [(".".join(unused.keys), unused.column, unused.nearest) for unused in found]
    for (setting, *_), unused in zip(rows, found, strict=True):
        work.warn("settings_name_columns", setting, unused.message)
    return {UNUSED_COLUMNS: pd.DataFrame(rows, columns=["setting", "header", "nearest"]).drop_duplicates()}
