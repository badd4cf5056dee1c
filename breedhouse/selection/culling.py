"""Independent culling levels: the one rule by which an index's limits apply to parents and to varieties alike."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

PLOT_MEAN = "plot_mean"
"""In place of a model: a trait that none ranks can still cull, by each clone's mean over its plots."""
NO_GENE_CALLS = pd.DataFrame({"gene": [], "clone": [], "copies": []})


@dataclass(frozen=True)
class Culling:
    """Each is clones × the traits that have a limit. A clone passes unless it is too low, too high or unknown."""

    too_low: pd.DataFrame
    too_high: pd.DataFrame
    unknown: pd.DataFrame
    """The trait's model does not rank the clone. Its `predicted` is then only the mean, which proves nothing."""
    not_applied: pd.DataFrame
    """The trait has no model, so only the few clones that were measured can be judged, and this is not one of them."""


def cull(terms: pd.DataFrame, predicted: pd.DataFrame, is_ranked: pd.DataFrame) -> Culling:
    """`terms` has, by trait, `model`, `at_least` and `at_most`. The others are clones × traits."""
    limits = terms.dropna(subset=["at_least", "at_most"], how="all")
    values = predicted[limits.index].astype(float)
    has_model = limits["model"] != PLOT_MEAN
    unknown = ~is_ranked[limits.index] & has_model
    known = values.mask(unknown)
    return Culling(known < limits["at_least"], known > limits["at_most"], unknown, values.isna() & ~has_model)


def cull_by_genes(least: Mapping[str, int], calls: pd.DataFrame, clones: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Clones × genes: which have too few copies, and which have no call. `calls` is as `gene_calls`."""
    copies = calls.pivot(index="clone", columns="gene", values="copies")
    copies = copies.reindex(index=clones, columns=sorted(least)).astype(float)
    return copies < pd.Series(dict(least), dtype=float)[copies.columns], copies.isna()


def too_few_copies(gene: str, least: int) -> str:
    return f"no copy of {gene}" if least == 1 else f"fewer than {least} copies of {gene}"
