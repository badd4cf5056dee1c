"""Records what the indices are made from, for the report's sliders."""

import json

import pandas as pd

from breedhouse.selection.options import IndexOptions
from breedhouse_assets.checked_data.traits import trait_options
from breedhouse_resources.engine.work import Work


def source_rows(work: Work, sources: dict[str, pd.DataFrame]) -> list[pd.DataFrame]:
    """`sources` is from `sources_by_training`."""
    traits = trait_options(work)
    return [
        own.reset_index().assign(training=training, direction=[traits[trait].direction for trait in own.index])
        for training, own in sources.items()
    ]


def rule_row(name: str, index: IndexOptions, *, is_proposal: bool = False) -> pd.DataFrame:
    settings = {key: json.dumps(getattr(index, key)) for key in ("desired_gains", "in_field", "institutes", "genes")}
    row = {"index_name": name, "min_reliability": float(index.min_reliability), "is_proposal": is_proposal}
    return pd.DataFrame([row | settings | {"active_only": index.active_only}])


def pool_rows(name: str, members: set[str], in_field: set[str] | None) -> pd.DataFrame:
    rows = [(name, "institutes", clone) for clone in sorted(members)]
    rows += [(name, "in_field", clone) for clone in sorted(in_field or ())]
    return pd.DataFrame(rows, columns=["index_name", "setting", "clone"])
