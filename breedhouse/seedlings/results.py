"""The stored results that seedlings are scored against, wherever they are kept."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import pandas as pd
import pyarrow as pa

from breedhouse.errors import BreedhouseError
from breedhouse.formats.frozen.release import parquet_bytes
from breedhouse.genotypes.matrix import MARKER_COLUMNS, Genotypes
from breedhouse.models.merit.format_1 import reference as format_1
from breedhouse.models.merit.stored_format import AnyFit, AnyReference, read_fit, read_reference
from breedhouse.options import Options
from breedhouse.selection.correlations import COLUMNS as CORRELATIONS

OptionsT = TypeVar("OptionsT", bound=Options)
COLUMNS = {
    "merit_references": ("training", "panel", "content"),
    "merit_fits": ("training", "trait", "content"),
    "merit": ("trait", "training", "breeding_value", "clone_value", "parent_rank", "is_recommended"),
    "merit_held_out": (
        *("trait", "training", "scheme", "fold", "institute", "clone"),
        *("gebv", "phenotype", "genotype", "h2_mean"),
    ),
    "merit_replay": ("trait", "training", "season", "clones", "n_clones", "ability", "slope", "gain_of_best_fifth"),
    "trait_correlations": CORRELATIONS,
    "index_terms": (
        *("index_name", "training", "trait", "weight", "at_least", "at_most"),
        *("model", "model_training", "sd_genetic"),
    ),
    "selection_index": ("index_name", "training", "value", "rank", "clone_value"),
}
"""What is read of each table."""
PANEL_COLUMNS = (*MARKER_COLUMNS, "is_tag_place")
PANELS = "merit_panel"
"""A release with fits of format 1 has `merit_panel_<n>.parquet` for the nth row of `merit_references`."""


class Store(Protocol):
    @property
    def name(self) -> str:
        """As the subject of a sentence."""

    @property
    def is_validated(self) -> bool:
        """False if its values come without the cautions of validation."""

    @property
    def settings(self) -> Mapping[str, Any]:
        """By section. Defaults may be absent."""

    def table(self, name: str) -> pd.DataFrame:
        """The `COLUMNS` of a table; no rows if there is no such table."""

    def panel(self, number: int, name: str, reference: format_1.Reference) -> Genotypes | None:
        """The clones `of_panel` of the nth reference; None if they are no longer there."""


@dataclass
class Results:
    store: Store
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def table(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables[name] = self.store.table(name)
        return self._tables[name]

    def options(self, kind: type[OptionsT], name: str | None = None) -> OptionsT:
        """A release may have settings that are gone."""
        section = self.store.settings.get(kind.section, {})
        values = section if name is None else section.get(name, {})
        return kind.model_construct(**{key: value for key, value in values.items() if key in kind.model_fields})

    def references(self) -> dict[str, AnyReference]:
        """By training set."""
        rows = self.table("merit_references")
        return {row.training: read_reference(row.content) for row in rows.itertuples()}

    def known(self, training: str, reference: AnyReference) -> Genotypes:
        """The DNA of the reference's clones. A fit of format 1 does not hold it, but names the clones in a panel."""
        if not isinstance(reference, format_1.Reference):
            return reference.genotypes
        rows = self.table("merit_references")
        number = list(rows["training"]).index(training)
        own = self.store.panel(number, rows["panel"].iloc[number], reference)
        if own is None or not reference.rests_on(own):
            raise BreedhouseError(
                f"The genotypes of {training} have changed since `merit` was fitted on them. Wait until the refresh "
                "has published `merit`, or score against a release. `breedhouse status` says if a step has failed."
            )
        return reference.completed(own)

    def fits(self, training: str) -> Iterator[tuple[str, AnyFit]]:
        rows = self.table("merit_fits")
        for row in rows[rows["training"] == training].itertuples():
            yield row.trait, read_fit(row.content)

    def files(self) -> Iterator[tuple[str, bytes]]:
        """What a release needs for scoring, beyond the tables that it freezes anyway."""
        for name in ("merit_references", "merit_fits", "merit_held_out", "merit_replay", "trait_correlations"):
            yield f"{name}.parquet", _parquet(self.table(name))


def _parquet(rows: pd.DataFrame) -> bytes:
    return parquet_bytes(pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata())
