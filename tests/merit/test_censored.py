"""Values that are only a bound, such as roots that never cooked."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from breedhouse.models.merit.public import merit
from breedhouse.trials.analysis.censoring import expected_beyond
from breedhouse_resources.site import Site
from tests.sites import query, refreshed, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def cooked(seed, n_clones=200):
    """The clones' true values, and their plots' true times, a third of which are over 40 minutes."""
    random = np.random.default_rng(seed)
    truth = pd.Series(random.normal(0, 8, n_clones)).add_prefix("C")
    plots = pd.concat(
        pd.DataFrame({"trial": trial, "rep": rep, "cooking_time": level + own + random.normal(0, 5, n_clones)})
        for trial, level in (("a", 33), ("b", 38))
        for own in [truth + random.normal(0, 2, n_clones)]
        for rep in (1, 2)
    )
    return truth - truth.mean(), plots.rename_axis("clone").reset_index()


def ended_at_40(plots, label="uncooked"):
    return plots.assign(cooking_time=plots["cooking_time"].astype(object).mask(plots["cooking_time"] > 40, label))


@pytest.mark.parametrize("side", [1, -1])
def test_without_replicates_a_bound_gets_the_mean_and_variance_of_the_normal_tail(side):
    y = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    found = expected_beyond(side * np.minimum(y, 0.5), side * (y > 0.5), np.zeros(2000, int), np.arange(2000))
    tail = stats.truncnorm(0.5, np.inf)
    assert (side * found[0][-1], found[1][-1]) == pytest.approx((tail.mean(), tail.var()), rel=0.02)
    assert (found[0][0], found[1][0]) == (side * y[0], 0)


def test_with_a_third_uncooked_the_ranking_holds_and_the_errors_are_honest():
    losses, errors, pevs = [], [], []
    for seed in range(3):
        truth, plots = cooked(seed)
        whole, ended = (
            merit(None, own, "cooking_time").values.set_index("clone") for own in (plots, ended_at_40(plots))
        )
        losses.append(truth.corr(whole["clone_value"]) - truth.corr(ended["clone_value"]))
        errors.append(((ended["clone_value"] - truth) ** 2).mean())
        pevs.append(ended["clone_pev"].mean())
    assert np.mean(losses) < 0.03
    assert 0.8 < np.mean(errors) / np.mean(pevs) < 1.25


@pytest.mark.slow
def test_a_site_needs_no_settings_for_it_and_a_label_may_mean_a_bound(tmp_path):
    plots = cooked(0, 30)[1].round(1)
    plots.loc[plots["clone"] == "C0", "cooking_time"] = [18, 50, 50, 50]
    sheet = ended_at_40(plots).assign(sugar=ended_at_40(plots, "much")["cooking_time"])
    (tmp_path / "breedhouse.toml").write_text('[traits.sugar]\nlabels = { much = ">40" }\n')
    site = Site.at(tmp_path)
    write(site, "landing/one/trials/2023/plots.csv", sheet.to_csv(index=False))
    refreshed(site, "merit")
    slow = query(site, "from merit where clone = 'C0' order by trait")
    assert list(slow["trait"]) == ["cooking_time", "sugar"]
    assert (slow["predicted"] > 34).all()
    bounds = query(site, "from plot_residuals where clone = 'C0' and bound is not null")
    assert bounds["bound"].value_counts().to_dict() == {"uncooked": 3, ">40": 3}
    assert (bounds["value"] > 40).all()
