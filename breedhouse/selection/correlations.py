"""The correlations between traits that an index goes by."""

import pandas as pd

COLUMNS = ("training", "trait_a", "trait_b", "genetic", "residual", "n_clones")


def correlations_for(known: pd.DataFrame, training: str) -> pd.DataFrame:
    """Of `trait_correlations`: the training set's own, and for two traits that it lacks, those of most clones."""
    known = known.assign(is_own=known["training"] == training).sort_values(["is_own", "n_clones"], kind="stable")
    return known.drop_duplicates(["trait_a", "trait_b"], keep="last")
