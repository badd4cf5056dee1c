"""Reads what merit rests on: the trials' means, everyone's DNA, and the pedigree."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache

import pandas as pd

from breedhouse.genotypes.options import QcOptions
from breedhouse.models.merit.errors import ErrorCorrelations, TraitErrors
from breedhouse.prediction.records import MEAN_COLUMNS
from breedhouse.prediction.training import NO_PANEL, TrainingSet
from breedhouse.relationships.panels import shared_by_all
from breedhouse.relationships.pedigree import families_of, sound_links
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.wording import JOINT
from breedhouse_assets.breeding_values.training import own_rows, with_other_panels
from breedhouse_assets.checked_data.panels import IMPUTED_TABLES, imputed_panel, stated_ploidy
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.field import TRIAL_MEANS
from breedhouse_warehouse.tables.genotypes import PANEL_CLONES
from breedhouse_warehouse.tables.identity import PEDIGREE_CHECKS
from breedhouse_warehouse.tables.merit import MERIT_VARIANCES, TRIAL_WEIGHTS

INPUT_TABLES = (TRIAL_MEANS, PEDIGREE_CHECKS, *IMPUTED_TABLES)
ERROR_COVARIANCE_TABLES = (*INPUT_TABLES, MERIT_VARIANCES, TRIAL_WEIGHTS)


def accepted_links(work: Work) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """`sound_links` of the parents that DNA has not rejected. It reads `pedigree_checks`."""
    return sound_links(work.read(PEDIGREE_CHECKS, "clone", "parent", status=["confirmed", "untested"]))


def with_relationships(
    work: Work, training: str, plots: Mapping[str, pd.DataFrame], means: pd.DataFrame
) -> tuple[str | None, TrainingSet]:
    """A training set with its pedigree and everyone's DNA, and the name of the panel whose markers it uses.

    That is the institute's own, or else the one with most of the grown clones and their relatives. For `joint` it is
    cut to the markers that every panel with such clones has. No other panel has any part in it.
    """
    links = accepted_links(work)[0]
    family = families_of(links, grown := means["clone"].unique())
    typed = work.read(PANEL_CLONES, "panel", "clone", left_out=None).query("panel != @JOINT")
    counts = typed.loc[typed["clone"].isin({*grown, *family["clone"], *family["parent"]}), "panel"].value_counts()
    counts = counts.sort_index()
    name = (training if training in counts else str(counts.idxmax())) if len(counts) else None
    if name:
        panel = imputed_panel(work, name, common=training != JOINT)
    else:
        panel = replace(NO_PANEL, ploidy=stated_ploidy(work, means["institute"].unique()))
    if name and not panel.n_markers:
        work.skip(training, f"No marker of {name} that varies passed quality control, so DNA is not used.")
    min_maf = work.options(QcOptions, "min_maf").min_maf
    found = with_other_panels(work, TrainingSet(panel, plots, trial_means=means, pedigree=links, min_maf=min_maf))
    if training == JOINT:
        others = [other for own, other in found.other_panels.items() if own in counts]
        found = replace(found, panel=shared_by_all(panel, others, found.options.min_shared_markers))
    return name, found


class CloneErrors:
    """The errors of `clone_value`. It keeps the relationships of the last training set, and a few traits' models."""

    def __init__(self, work: Work, clones: Mapping[str, Collection[str]] | None = None) -> None:
        """`clones` has those that are wanted of each training set. By default, all are."""
        self._work, self._clones = work, clones
        self._correlations = lru_cache(maxsize=1)(self._of_training)
        self.of_trait = lru_cache(maxsize=5)(self._of_trait)

    def _of_trait(self, training: str, trait: str) -> TraitErrors:
        work, where = self._work, {"training": training, "trait": trait}
        variances = work.read(MERIT_VARIANCES, "term", "variance", **where).set_index("term")["variance"]
        weights = work.read(TRIAL_WEIGHTS, *TRIAL, "scale", "var_interaction", **where)
        return self._correlations(training).of_trait(trait, variances, weights)

    def _of_training(self, training: str) -> ErrorCorrelations:
        traits = self._work.distinct(MERIT_VARIANCES, "trait", training=training)["trait"].tolist()
        means = self._work.read(TRIAL_MEANS, *MEAN_COLUMNS, trait=traits, **own_rows(training))
        found = with_relationships(self._work, training, {}, means)[1]
        if self._clones is None:
            return ErrorCorrelations(found)
        # The DNA of clones that are neither wanted, nor grown, nor related to these changes no error.
        family = families_of(found.pedigree, known := {*self._clones[training], *means["clone"].unique()})
        needed = {*known, *family["clone"], *family["parent"]}.difference(found.panel.clones)
        others = {name: panel for name, panel in found.other_panels.items() if not needed.isdisjoint(panel.clones)}
        return ErrorCorrelations(replace(found, other_panels=others))
