"""An index to start from, for a site that has known goals and no index of its own."""

from collections.abc import Collection

import pandas as pd

from breedhouse.selection.options import IndexOptions
from breedhouse.trials.options import SIGNS

PROPOSED = "proposed"
"""Its name in the tables."""
WEIGHTS = {"yield": 2.0, "dry matter": 1.0, "cyanide": 1.0, "protein": 0.5, "oil": 0.5}
STANDS_FOR_YIELD = ("dry yield", "harvest weight")
HEALTH_WEIGHTS = (1.0, 0.5)
"""Of the first two diseases or pests."""
LEAST_SHARE = 0.1
"""A trait counts if it has this share of the values that the first has."""


def starting_index(traits: pd.DataFrame, available: Collection[str]) -> IndexOptions | None:
    """Weighs one trait of each main quantity, in its direction. `traits` has the rows of that table.

    Only the `available` traits are used. If they lack the site's first goal, which is as a rule yield, there is none.
    """
    goals = traits[(traits["role"] == "goal") & traits["direction"].notna()].sort_values("position")
    if goals.empty:
        return None
    quantities = goals["quantity"].astype("str").fillna(goals["trait"])
    if "yield" not in set(quantities):
        quantities = quantities.mask(quantities.isin(STANDS_FOR_YIELD), "yield")
    goals = goals.assign(quantity=quantities)
    first = "yield" if "yield" in set(quantities) else quantities.iloc[0]
    own = goals[goals["trait"].isin(available)].drop_duplicates("quantity").set_index("quantity")
    own = own.loc[[name for name in quantities.unique() if name in own.index]]
    if first not in own.index:
        return None
    own = own[own["n_values"] >= LEAST_SHARE * own.at[first, "n_values"]]
    weights = {first: 1.0} | dict(zip(own.index[own["is_health"].astype(bool)], HEALTH_WEIGHTS, strict=False))
    weights |= {quantity: weight for quantity, weight in WEIGHTS.items() if quantity in own.index}
    # What the user has given a direction is a goal of this programme.
    weights = dict.fromkeys(own.index[own["source"] == "settings"], 1.0) | weights
    signs = own["direction"].map(SIGNS)
    return IndexOptions(
        weights={own.at[name, "trait"]: float(weights[name] * signs[name]) for name in own.index if name in weights}
    )


def written_out(index: IndexOptions) -> str:
    """Such as `2 × root_weight + 1 × dry_matter − 1 × mosaic`, with the largest weight first."""
    terms = sorted(index.weights.items(), key=lambda term: -abs(term[1]))
    return " ".join(f"{'+' if weight > 0 else '−'} {abs(weight):g} × {trait}" for trait, weight in terms).removeprefix(
        "+ "
    )
