"""Reads marker effects and haplotypes, and predicts the progeny of candidate crosses from them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.selection.crosses.families import Families, TraitEffects, effects_from_values
from breedhouse.selection.index import by_trait
from breedhouse_assets.framework.step import Frames
from breedhouse_assets.trials_and_dna.phase import PARENT_TABLES, phased_parents
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.views.models import MODEL_EFFECTS

PROGENY_TABLES = (*PARENT_TABLES, MODEL_EFFECTS)


def read_families(
    work: Work,
    sources: pd.DataFrame,
    scores: pd.DataFrame,
    panel: Genotypes | None,
    panel_name: str | None,
    clones: Sequence[str],
) -> tuple[Families, Frames]:
    """Also the rows of the parents' phase."""
    if panel is None:
        return Families(scores), []
    values = by_trait(scores, "breeding_value").reindex(panel.clones)
    effects = {trait: _stored_effects(work, trait, source, panel, panel_name) for trait, source in sources.iterrows()}
    known = {trait: own for trait, own in effects.items() if own is not None}
    known |= effects_from_values(panel, values.drop(columns=list(known)))
    parents, rows = phased_parents(work, panel, clones, name=panel_name)
    return Families.with_markers(scores, panel, parents, known), rows


def _stored_effects(
    work: Work, trait: str, source: pd.Series, panel: Genotypes, panel_name: str | None
) -> TraitEffects | None:
    """None unless the model has effects for the markers of this very panel."""
    where = {"trait": trait, "model": source["model"], "training": source["model_training"], "panel": panel_name}
    stored = work.read(MODEL_EFFECTS, "marker", *TraitEffects._fields, **where)
    if stored.empty or not set(stored["marker"].tolist()) <= set(panel.markers["marker"].tolist()):
        return None
    aligned = stored.set_index("marker").reindex(panel.markers["marker"], fill_value=0.0)
    return TraitEffects(*(aligned[column].to_numpy(np.float64) for column in TraitEffects._fields))
