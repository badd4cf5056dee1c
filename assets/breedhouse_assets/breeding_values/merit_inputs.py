"""Reads what merit rests on: the trials' means, everyone's DNA, and the pedigree."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.models.merit.errors import ErrorCorrelations
from breedhouse.prediction.records import MEAN_COLUMNS
from breedhouse.prediction.training import NO_PANEL, TrainingSet
from breedhouse.relationships.markers import pool_markers
from breedhouse.relationships.pedigree import sound_links
from breedhouse.wording import JOINT
from breedhouse_assets.breeding_values.training import own_rows, with_other_panels
from breedhouse_assets.checked_data.panels import IMPUTED_TABLES, imputed_panel
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.field import TRIAL_MEANS
from breedhouse_warehouse.tables.genotypes import PANEL_CLONES
from breedhouse_warehouse.tables.identity import PEDIGREE_CHECKS
from breedhouse_warehouse.tables.merit import MERIT_ESTIMATES, MERIT_VARIANCES

INPUT_TABLES = (TRIAL_MEANS, PEDIGREE_CHECKS, *IMPUTED_TABLES)
ERROR_COVARIANCE_TABLES = (*INPUT_TABLES, MERIT_ESTIMATES, MERIT_VARIANCES)


def accepted_links(work: Work) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """`sound_links` of the parents that DNA has not rejected. It reads `pedigree_checks`."""
    return sound_links(work.read(PEDIGREE_CHECKS, "clone", "parent", status=["confirmed", "untested"]))


def read_panel(work: Work, training: str, grown: pd.Series) -> tuple[str | None, Genotypes]:
    """The training set's own panel. If it has none, the one with most of the `grown` clones."""
    typed = work.read(PANEL_CLONES, "panel", "clone", left_out=None)
    counts = typed["clone"].isin(grown.unique()).groupby(typed["panel"]).sum()
    if not counts.any():
        return None, NO_PANEL
    name = training if training in counts else str(counts.drop(JOINT, errors="ignore").idxmax())
    panel = imputed_panel(work, name, common=True)
    if not panel.n_markers:
        work.skip(training, f"No marker of {name} that varies passed quality control, so DNA is not used.")
        return None, NO_PANEL
    return name, panel


class CloneErrors:
    """The covariances of the errors of `clone_value`. It keeps the relationships of the last training set."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._correlations = lru_cache(maxsize=1)(self._of_training)

    def covariance(self, training: str, trait: str, clones: Sequence[str]) -> np.ndarray:
        """Its diagonal is `clone_pev`, or NaN without one."""
        work, where = self._work, {"training": training, "trait": trait}
        pev = work.read(MERIT_ESTIMATES, "clone", "clone_pev", **where).set_index("clone")["clone_pev"]
        stored = work.read(MERIT_VARIANCES, "term", "variance", **where).set_index("term")["variance"]
        means = work.read(TRIAL_MEANS, *MEAN_COLUMNS, trait=trait, **own_rows(training))
        return self._correlations(training).covariance(pev.reindex(list(clones)), means, stored.to_dict())

    def _of_training(self, training: str) -> ErrorCorrelations:
        grown = self._work.read(TRIAL_MEANS, "clone", **own_rows(training))["clone"]
        dna = with_other_panels(self._work, TrainingSet(read_panel(self._work, training, grown)[1], {}))
        markers = pool_markers(dna.panel, dna.external[0]) if dna.panel.n_markers else None
        return ErrorCorrelations(grown.value_counts(), markers, accepted_links(self._work)[0])
