"""How well a demo's results match the true values of its simulation."""

import pandas as pd

from breedhouse_orchestration.demo.site import TRUTH
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import Published


def accuracies(site: Site, warehouse: Published) -> list[tuple[str, str, str]]:
    """Per trait, the correlation with the truth among clones with plots and among those without."""
    truth = pd.read_csv(site.root / TRUTH).melt("clone", var_name="trait", value_name="truth")
    query = "SELECT trait, clone, breeding_value, n_plots > 0 AS is_phenotyped FROM merit WHERE is_recommended"
    both = pd.DataFrame(warehouse.records(query)).merge(truth)
    r = both.groupby(["trait", "is_phenotyped"]).apply(lambda rows: rows["breeding_value"].corr(rows["truth"]))
    return [(trait, f"r = {r[trait, True]:.2f}", f"r = {r[trait, False]:.2f}") for trait in both["trait"].unique()]
