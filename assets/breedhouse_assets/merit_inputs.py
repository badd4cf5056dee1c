"""Reads what merit rests on: the trials' means, everyone's DNA, and the pedigree."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from breedhouse.merit.errors import ErrorCorrelations
from breedhouse.merit.markers import Markers, pool_markers
from breedhouse.merit.pedigree import sound_links
from breedhouse.merit.records import COLUMNS
from breedhouse.prediction.options import ModelOptions
from breedhouse.wording import JOINT
from breedhouse_assets.panels import IMPUTED_TABLES, imputed_panel
from breedhouse_assets.training import own_rows, panels_with_other_clones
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


def read_markers(work: Work, training: str, grown: pd.Series) -> tuple[str | None, Markers | None, list[str]]:
    """The panel whose markers are used, everyone's DNA at them, and why any is not used.

    The panel is the training set's own. If it has none, it is the one with most of the `grown` clones.
    """
    typed = work.read(PANEL_CLONES, "panel", "clone", left_out=None)
    counts = typed["clone"].isin(grown.unique()).groupby(typed["panel"]).sum()
    if not counts.any():
        return None, None, []
    name = training if training in counts else str(counts.drop(JOINT, errors="ignore").idxmax())
    panel = imputed_panel(work, name, common=True)
    if not panel.n_markers:
        return None, None, [f"No marker of {name} that varies passed quality control, so DNA is not used."]
    least = work.options(ModelOptions, "min_shared_markers").min_shared_markers
    return name, *pool_markers(panel, panels_with_other_clones(work, panel.clones), least)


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
        means = work.read(TRIAL_MEANS, *COLUMNS, trait=trait, **own_rows(training))
        sd = np.sqrt(pev.reindex(list(clones)).to_numpy(float))
        return np.outer(sd, sd) * self._correlations(training).among(list(clones), means, stored.to_dict())

    def _of_training(self, training: str) -> ErrorCorrelations:
        grown = self._work.read(TRIAL_MEANS, "clone", **own_rows(training))["clone"]
        markers = read_markers(self._work, training, grown)[1]
        return ErrorCorrelations(grown.value_counts(), markers, accepted_links(self._work)[0])
