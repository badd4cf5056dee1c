"""A trial that has landed twice counts once, and two real trials never count as one."""

import numpy as np
import pandas as pd
import pytest


def field(seed, name, *, error=1.0):
    """30 clones in two replicates. Only the errors depend on the seed."""
    effects = np.tile(np.random.default_rng(0).normal(0, 3, (30, 2)), (2, 1))
    values = effects + np.array([25, 35]) + np.random.default_rng(seed).normal(0, error, (60, 2))
    plots = {"trial": name, "plot": range(60), "clone": [f"c{n % 30}" for n in range(60)]}
    return pd.DataFrame(plots | {"kg": values[:, 0].round(2), "cm": values[:, 1].round(2)})


def corrected(values):
    return values.mask(values.index.isin([3, 17, 41]), values * 10)


@pytest.mark.parametrize(
    "edit",
    [lambda v: v * 1000, lambda v: v.round(), corrected, lambda v: corrected((v * 2.2046).round(1)).drop([5, 6])],
    ids=["rescaled", "rounded", "corrected", "all of these"],
)
def test_a_renamed_copy_with_every_trait_edited_counts_once(land, edit):
    first = field(1, "A")
    again = first.assign(trial="B", kg=edit(first["kg"]), cm=edit(first["cm"])).sample(frac=1, random_state=0)
    found = land({"a": first.to_csv(index=False), "b": again.to_csv(index=False)})
    assert (len(found.observations), found.observations["trial"].nunique()) == (120, 1)


@pytest.mark.parametrize(("error", "digits"), [(0.05, 2), (0.4, 0), (0.1, 1)])
def test_real_trials_of_a_very_heritable_trait_stay_apart(land, error, digits):
    plots = pd.concat(field(seed, f"T{seed}", error=error) for seed in range(1, 7)).round(digits)
    assert land(plots.to_csv(index=False)).observations["trial"].nunique() == 6
