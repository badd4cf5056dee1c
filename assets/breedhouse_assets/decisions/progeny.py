"""Reads marker effects and haplotypes, and predicts the progeny of candidate crosses from them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.selection.crosses.families import Families, TraitEffects, effects_from_values
from breedhouse.selection.index import by_trait
from breedhouse.wording import JOINT
from breedhouse_assets.decisions.parents import PARENT_TABLES, phased_parents
from breedhouse_assets.framework.step import Frames
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.genotypes import JOINT_MARKERS, MARKERS
from breedhouse_warehouse.tables.merit import MERIT_EFFECTS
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
    if panel is None or panel_name is None:
        return Families(scores), []
    values = by_trait(scores, "breeding_value").reindex(panel.clones)
    known = dict(_stored_effects(work, sources, pd.Index(panel.markers["marker"]), panel_name))
    known |= effects_from_values(panel, values.drop(columns=list(known)))
    parents, rows = phased_parents(work, panel_name, panel, clones)
    return Families.with_markers(scores, panel, parents, known), rows


def _stored_effects(
    work: Work, sources: pd.DataFrame, markers: pd.Index, panel_name: str | None
) -> Iterator[tuple[str, TraitEffects]]:
    """Of each trait whose model has nearly all of its effects on these markers."""
    for (model, training), own in sources.groupby(["model", "model_training"]):
        source, where = (MERIT_EFFECTS, {}) if model == MERIT_MODEL else (MODEL_EFFECTS, {"model": model})
        columns = ("trait", "panel", "marker", *TraitEffects._fields)
        stored = work.read(source, *columns, trait=own.index.tolist(), training=training, **where)
        n_effects = stored["trait"].value_counts()
        if len(stored) and panel_name == JOINT and stored["panel"].iloc[0] != JOINT:
            stored = _in_joint_panel(work, stored)
        numbers, names = stored["marker"].factorize()
        stored["row"] = markers.get_indexer(names)[numbers]
        for trait, there in stored[(stored["panel"] == panel_name) & (stored["row"] >= 0)].groupby("trait"):
            if len(there) >= MIN_SHARED * n_effects[trait]:
                effects = np.zeros((len(TraitEffects._fields), len(markers)))
                effects[:, there["row"]] = there[list(TraitEffects._fields)].to_numpy(float).T
                yield str(trait), TraitEffects(*effects)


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
