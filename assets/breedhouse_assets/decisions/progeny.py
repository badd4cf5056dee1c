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
    work: Work, sources: pd.DataFrame, markers: pd.Index, panel_name: str
) -> Iterator[tuple[str, TraitEffects]]:
    """Of each trait whose model has nearly all of its effects on these markers."""
    for (model, training), own in sources.groupby(["model", "model_training"]):
        source, where = (MERIT_EFFECTS, {}) if model == MERIT_MODEL else (MODEL_EFFECTS, {"model": model})
        names = places = pd.DataFrame()
        for trait in own.index:
            columns = ("panel", "marker", *TraitEffects._fields)
            stored = work.read(source, *columns, trait=trait, training=training, **where)
            if stored.empty:
                continue
            if not names.equals(stored[["panel", "marker"]]):
                places = _places(work, names := stored[["panel", "marker"]], markers, panel_name)
            if len(places) >= MIN_SHARED * len(stored):
                effects = np.zeros((len(TraitEffects._fields), len(markers)))
                effects[:, places["row"]] = stored[list(TraitEffects._fields)].to_numpy(float)[places["at"]].T
                effects[:2, places.loc[places["is_flipped"], "row"]] *= -1  # The additive ones.
                yield str(trait), TraitEffects(*effects)
            elif model == MERIT_MODEL:  # All of its traits have the same markers.
                break


def _places(work: Work, names: pd.DataFrame, markers: pd.Index, panel_name: str) -> pd.DataFrame:
    """For each of the `names` among a panel's `markers`: where it is `at`, its `row`, and if it `is_flipped`."""
    panel = names["panel"].iloc[0]
    places = names[["marker"]].assign(at=np.arange(len(names)), is_flipped=False)
    if panel_name == JOINT != panel:
        own = work.read(MARKERS, "marker", "position", panel=panel).rename(columns={"position": "source_position"})
        sources = work.read(JOINT_MARKERS, "position", "source_position", "is_flipped", institute=panel)
        places = places.merge(own).drop(columns=["marker", "is_flipped"]).merge(sources)
        places = places.merge(work.read(MARKERS, "marker", "position", panel=JOINT))
    places["row"] = markers.get_indexer(places["marker"]) if panel_name in (panel, JOINT) else -1
    return places[places["row"] >= 0]
