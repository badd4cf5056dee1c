"""The genetic gain that each model's breeding values show."""

import pandas as pd

from breedhouse.trials.analysis.gain import genetic_gain
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.gain import GENETIC_GAIN
from breedhouse_warehouse.views.gain import COHORT_VALUES


@table_asset(GENETIC_GAIN, reads=[COHORT_VALUES])
def regress_on_cohorts(work: Work) -> Rows:
    """Regresses each institute's breeding values on the years of its cohorts."""
    rows = []
    for key, clones in work.read(COHORT_VALUES, *GENETIC_GAIN.key, "cohort", "gebv").groupby(list(GENETIC_GAIN.key)):
        if gain := genetic_gain(clones):
            rows.append(dict(zip(GENETIC_GAIN.key, key, strict=True)) | gain)
    return {GENETIC_GAIN: pd.DataFrame(rows)}
