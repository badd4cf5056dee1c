"""The replay of past seasons, with every method side by side."""

import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.prediction.records import MEAN_COLUMNS
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse.prediction.validation.replay import replay
from breedhouse.trials.options import SIGNS
from breedhouse_assets.breeding_values.training import PER_ANY_TRAINING, own_rows
from breedhouse_assets.checked_data.traits import trait_options
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.field import TRIAL_MEANS
from breedhouse_warehouse.tables.replay import GBLUP_REPLAYED, MERIT_REPLAYED, REPLAY
from breedhouse_warehouse.tables.traits import TRAITS


@table_asset(REPLAY, reads=[MERIT_REPLAYED, GBLUP_REPLAYED, TRIAL_MEANS, TRAITS], per=PER_ANY_TRAINING)
def replay_seasons(work: Work) -> Rows:
    """Compares each season's results with what `merit`, `gblup` and the clones' own means said before it."""
    tables = {MERIT_MODEL: MERIT_REPLAYED, "gblup": GBLUP_REPLAYED}
    values = pd.concat([work.read(table, **work.part).assign(method=method) for method, table in tables.items()])
    least = work.options(ValidationOptions, "min_test_clones").min_test_clones
    options, rows = trait_options(work), []
    for trait, own in values.groupby("trait"):
        means = work.read(TRIAL_MEANS, *MEAN_COLUMNS, trait=trait, **own_rows(work.key))
        sign = SIGNS.get(options[trait].direction or "", float("nan"))
        rows.append(replay(means, own, sign, least).assign(trait=trait))
    return {REPLAY: rows}
