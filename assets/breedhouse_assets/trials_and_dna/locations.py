"""Which clone suits which location."""

from collections import defaultdict

import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.parallel import attempts, light
from breedhouse.trials.analysis.locations import MAX_LOCATIONS, MIN_SHARED, Places, analyse_places
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.trials.options import SIGNS
from breedhouse.wording import counted
from breedhouse_assets.checked_data.traits import trait_options
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import per_institute
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.field import TRIAL_MEANS
from breedhouse_warehouse.tables.locations import LOCATION_CORRELATIONS, LOCATION_GROUPS, LOCATION_VALUES
from breedhouse_warehouse.tables.merit import MERIT_ESTIMATES
from breedhouse_warehouse.tables.traits import TRAITS

MAX_LIGHT_MEANS = 500_000


@table_asset(
    LOCATION_VALUES,
    LOCATION_CORRELATIONS,
    LOCATION_GROUPS,
    reads=[TRIAL_MEANS, TRAITS, MERIT_ESTIMATES],
    per=per_institute("trials"),
)
def compare_locations(work: Work) -> Rows:
    """Fits clone × location with a factor-analytic covariance, for each trait that was measured at several."""
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    every_mean = work.read(TRIAL_MEANS, *TRIAL, "trait", "clone", "mean", "variance", **work.part)
    by_trait = every_mean[every_mean["location"] != ""].groupby("trait")
    traits = {
        trait: (means, work.read(MERIT_ESTIMATES, "clone", "clone_value", "clone_pev", training=work.key, trait=trait))
        for trait, means in by_trait
        if means["location"].nunique() > 1
    }
    options = trait_options(work)
    analyse = light(_analyse, when=len(every_mean) <= MAX_LIGHT_MEANS)
    for trait, (_, found) in zip(traits, attempts(work.map, analyse, traits.values(), traits), strict=True):
        if isinstance(found, NotEnoughDataError):
            work.skip(f"{trait} (locations)", str(found))
            continue
        signed = found.values["value"] * SIGNS.get(options[trait].direction or "", float("nan"))
        rank = signed.groupby(found.values["location"]).rank(method="min", ascending=False)
        rows[LOCATION_VALUES].append(found.values.assign(trait=trait, rank=rank))
        rows[LOCATION_CORRELATIONS].append(found.correlations.assign(trait=trait))
        rows[LOCATION_GROUPS].append(found.locations.assign(trait=trait))
        if found.left_out:
            rule = f"Up to {MAX_LOCATIONS} locations are compared, if they share {MIN_SHARED} clones that differ."
            work.skip(f"{trait} (some locations)", f"{rule} Left out: {counted(found.left_out, 5)}.")
    return rows


def _analyse(given: tuple[pd.DataFrame, pd.DataFrame]) -> Places:
    means, merit = given
    return analyse_places(means.assign(number=means.groupby(TRIAL).ngroup()), merit.set_index("clone"))
