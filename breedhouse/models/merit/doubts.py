"""What a fit itself has against its values: a doubt for some clones, and notes on the whole."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.graphs import linked_groups
from breedhouse.models.merit.lists import ASSUMED, FEW_MARKERS, LACKS_LOCUS, NO_VARIANCE, UNINFORMED
from breedhouse.models.merit.model import TraitModel
from breedhouse.prediction.records import Records
from breedhouse.relationships.population import Population
from breedhouse.wording import first_few

APART = "Its trials share no clone with the others, so it is compared only with the clones beside it."


def doubts_of_clones(model: TraitModel, population: Population, is_informed: np.ndarray) -> pd.Series:
    """The gravest of each clone."""
    coverage = np.ones(population.size)
    lacks_locus = np.zeros(population.size, bool)
    if population.markers:
        coverage[population.typed] = population.markers.coverage
        if model.loci:
            lacks_locus[population.typed] = population.markers.lacks(model.loci.markers)
            lacks_locus[model.data.records.clone] = False
    reasons = {
        UNINFORMED: ~is_informed,
        NO_VARIANCE: not model.parameters.has_variance,
        ASSUMED: model.is_assumed,
        APART: _is_apart(model.data.records, population.size) & ~population.is_related,
        FEW_MARKERS: coverage < population.least_coverage,
        LACKS_LOCUS: lacks_locus,
    }
    conditions = [np.broadcast_to(holds, population.size) for holds in reasons.values()]
    return pd.Series(np.select(conditions, list(reasons), ""), dtype="str").replace("", None)


def notes_on(model: TraitModel, population: Population) -> Iterator[str]:
    records = model.data.records
    if not model.parameters.has_variance:
        yield "The genetic variance is estimated at 0, so the clones are not ranked."
    elif model.is_assumed:
        yield "Genetic and error variance cannot be separated, so there are no reliabilities. Replicate the clones."
    elif not model.is_split:
        yield (
            "Too few clones with values have DNA or a pedigree to tell what is passed on from the rest. "
            "The breeding value is the clone value, and may overstate it."
        )
    elif not records.is_replicated:
        yield (
            "With one value per clone, the error is poorly known, and so are the reliabilities. "
            "Add the plot data to `landing/`."
        )
    if (is_apart := _is_apart(records, population.size)).any():
        yield (
            f"The trials of {is_apart.sum():,} clones ({first_few(population.clones[is_apart], 3)}) share no clone "
            "with the others. Only DNA and pedigree compare them; without those, the two groups are assumed to be "
            "equally good. Grow the same checks in every trial."
        )


def _is_apart(records: Records, size: int) -> np.ndarray:
    """Per clone: True if no chain of shared clones joins its trials to the largest group of trials."""
    group = linked_groups(size + records.level.max() + 1, records.clone, size + records.level)[records.clone]
    return np.isin(np.arange(size), records.clone[group != np.bincount(group).argmax()])
