"""Reads marker effects and haplotypes, and predicts the progeny of candidate crosses from them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.selection.crosses.families import Families, TraitEffects, effects_from_values
from breedhouse.selection.index import by_trait
from breedhouse.wording import JOINT
from breedhouse_assets.framework.step import Frames
from breedhouse_assets.trials_and_dna.phase import PARENT_TABLES, phased_parents
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.genotypes import JOINT_MARKERS, MARKERS
from breedhouse_warehouse.views.models import MODEL_EFFECTS

PROGENY_TABLES = (*PARENT_TABLES, MODEL_EFFECTS, JOINT_MARKERS)
MIN_SHARED = 0.85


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
    """None unless nearly all of the model's effects are of this panel's markers."""
    where = {"trait": trait, "model": source["model"], "training": source["model_training"]}
    stored = work.read(MODEL_EFFECTS, "panel", "marker", *TraitEffects._fields, **where)
    n_effects = len(stored)
    if n_effects and panel_name == JOINT and stored["panel"].iloc[0] != JOINT:
        stored = _in_joint_panel(work, stored)
    is_there = (stored["panel"] == panel_name) & (pd.Index(panel.markers["marker"]).get_indexer(stored["marker"]) >= 0)
    if not is_there.any() or is_there.sum() < MIN_SHARED * n_effects:
        return None
    aligned = stored.set_index("marker")[list(TraitEffects._fields)].reindex(panel.markers["marker"], fill_value=0.0)
    return TraitEffects(*(aligned[column].to_numpy(np.float64) for column in TraitEffects._fields))


def _in_joint_panel(work: Work, effects: pd.DataFrame) -> pd.DataFrame:
    """From an institute's names and counted alleles to those of `joint`."""
    institute = effects["panel"].iloc[0]
    own = work.read(MARKERS, "marker", "position", panel=institute).rename(columns={"position": "source_position"})
    sources = work.read(JOINT_MARKERS, "position", "source_position", "is_flipped", institute=institute)
    rows = (
        effects.merge(own)
        .drop(columns="marker")
        .merge(sources)
        .merge(work.read(MARKERS, "marker", "position", panel=JOINT))
    )
    sign = np.where(rows["is_flipped"], -1, 1)
    return rows.assign(panel=JOINT, additive=sign * rows["additive"], clone_additive=sign * rows["clone_additive"])
