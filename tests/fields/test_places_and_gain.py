"""Locations, checks and gain: in the library against the truth, and then through a site."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.errors import NotEnoughDataError
from breedhouse.simulate.fields import simulate_locations
from breedhouse.trials.analysis.checks import find_checks
from breedhouse.trials.analysis.locations import analyse_places
from breedhouse_resources.site import Site
from tests.sites import page_of, query, refreshed, shared, value, write
from tests.stored_pages import unpacked

pytestmark = pytest.mark.slow

TWO_GROUPS = 0.1 + 0.8 * np.kron(np.eye(2), np.ones((3, 3))) + 0.1 * np.eye(6)


@pytest.mark.parametrize("max_records", [10**6, 3000], ids=["all clones", "a sample"])
def test_groups_of_locations_are_found_and_reliabilities_are_honest(monkeypatch, max_records):
    monkeypatch.setattr("breedhouse.trials.analysis.locations.MAX_RECORDS", max_records)
    means, truth = simulate_locations(0, TWO_GROUPS, n_clones=800)
    found = analyse_places(means)
    assert found.locations["location_group"].tolist() == [1, 1, 1, 2, 2, 2]
    assert found.locations["var_season"][0] == pytest.approx(0.25, abs=0.07)
    np.testing.assert_allclose(found.correlations["correlation"], TWO_GROUPS[~np.eye(6, dtype=bool)], atol=0.22)
    values = found.values.join(truth.stack().rename("truth"), on=["clone", "location"])
    for _, own in values.groupby(values["n_trials"] > 0):
        assert ((own["value"] - own["truth"]) ** 2).mean() / own["pev"].mean() == pytest.approx(1, abs=0.2)


def test_the_errors_are_honest_at_a_location_with_few_clones():
    parts = []
    for seed in range(10):
        means, truth = simulate_locations(seed, 0.5 + 0.5 * np.eye(4), n_clones=100)
        is_small = means["location"] == "L00"
        values = analyse_places(means[~is_small | means["clone"].isin(means["clone"][is_small].unique()[:14])]).values
        parts.append(values.join(truth.stack().rename("truth"), on=["clone", "location"]).query("location == 'L00'"))
    values = pd.concat(parts)
    assert ((values["value"] - values["truth"]) ** 2).mean() / values["pev"].mean() == pytest.approx(1, abs=0.2)


def test_one_season_and_two_locations_suffice_and_an_island_is_named():
    means, _ = simulate_locations(0, np.array([[1, -0.6], [-0.6, 1]]), n_seasons=1, share_grown=1)
    island = means[means["number"] == 0].assign(clone=lambda m: "x" + m["clone"], location="island", number=2)
    found = analyse_places(pd.concat([means, island]))
    assert found.left_out == ["island"]
    assert found.correlations["correlation"].iloc[0] == pytest.approx(-0.6 / 1.25, abs=0.15)
    with pytest.raises(NotEnoughDataError, match="No two locations share"):
        analyse_places(pd.concat([means[means["number"] == 0], island]))


def test_sets_of_locations_without_a_shared_clone_are_fitted_apart():
    means, _ = simulate_locations(0, TWO_GROUPS[:2, :2])
    others = means.assign(clone="x" + means["clone"], location="x" + means["location"], number=means["number"] + 9)
    found, alone = analyse_places(pd.concat([means, others])), analyse_places(means)
    assert found.locations["location_group"].tolist() == [1, 1, 2, 2]
    np.testing.assert_allclose(found.values["value"], np.tile(alone.values["value"], 2))


def test_two_trials_of_one_season_count_as_one_environment():
    means, _ = simulate_locations(0, TWO_GROUPS[:3, :3])
    again = means.assign(number=means["number"] + 100, mean=means["mean"] + 30)
    twice = analyse_places(pd.concat([means, again]).assign(variance=0.5))
    np.testing.assert_allclose(twice.values["value"], analyse_places(means).values["value"], atol=0.02)


def programme(n_years=5, gain=0.5):
    """The best three of each year's 30 clones are grown again. Seasons improve, and the checks change, by the year."""
    rng, parts, kept = np.random.default_rng(0), [], {}
    for year in range(n_years):
        new = {f"N{year}-{i}": gain * year + rng.normal() for i in range(30)}
        clones = new | kept | {f"CHECK{k}": -2.0 * k for k in range(year // 2, year // 2 + 3)}
        for location, rep in np.ndindex(2, 3):
            values = 30 + 3 * year + location + np.array(list(clones.values())) + rng.normal(0, 0.5, len(clones))
            place = {"season": str(2015 + year), "trial": f"T{year}", "location": f"L{location}", "rep": rep}
            parts.append(pd.DataFrame({"clone": list(clones), "value": values, **place}))
        kept = dict(sorted(new.items(), key=lambda item: item[1])[-3:])
    return pd.concat(parts, ignore_index=True)


def test_the_layout_shows_the_real_checks_unless_some_are_named():
    files = shared("cassava-site/landing/iita/trials").glob("*/plots.csv")
    plots = pd.concat(pd.read_csv(file).assign(season=file.parent.name) for file in files)
    plots = plots.assign(institute="iita", block=None, is_check=None)
    expected = [*(f"IITA-TMS-IBA{number}" for number in ("000070", "30572", "980581", "982101")), "TMEB419"]
    assert find_checks(plots)["clone"].tolist() == expected
    assert find_checks(plots, ["TMEB419", "elsewhere"]).to_numpy().tolist() == [["TMEB419", "settings"]]


SETTINGS = """
[traits.rot]
direction = "lower"

[trial_analysis]
covariates = { root_yield = "plants", rot = "plnts" }
drop_outliers = { nothing = true }
keep.root_yield = { T0 = ["N0-1", "N9"], T99 = "N0-1" }

[gain]
checks = ["CHECK0", "CHECK1", "CHECK2", "CHECK3", "CHEK4"]
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, plots = tmp_path_factory.mktemp("fields"), programme(4)
    plots["plants"] = np.random.default_rng(0).integers(15, 21, len(plots))
    plots = plots.assign(root_yield=plots["value"] + plots["plants"], rot=plots["value"]).drop(columns="value")
    plots.loc[[1, 2], "root_yield"] += 25
    write(folder, "landing/a/trials/2015/plots.csv", plots.to_csv(index=False))
    late = plots[plots["season"] == "2018"].assign(season="2010", trial="B", root_yield=lambda p: p["rot"] * 2)
    write(folder, "landing/b/trials/2010/plots.csv", late.head(40).to_csv(index=False))
    write(folder, "breedhouse.toml", SETTINGS)
    return refreshed(Site.at(folder), "location_values", "realised_gain", "genetic_trend")


def test_settings_reach_the_tables_and_misspelt_ones_are_named(site):
    trials = query(site, "from trial_analysis where institute = 'a' and trait = 'root_yield' and season > '2015'")
    assert set(trials["covariate"]) == {"plants"}
    np.testing.assert_allclose(trials["covariate_slope"], 1, atol=0.12)
    outliers = query(site, "select clone from trial_outliers where trait = 'root_yield' and trial = 'T0'")
    assert outliers["clone"].tolist() == ["N0-2"]
    notes = " ".join(query(site, "select subject || ' ' || message as said from notes")["said"])
    assert all(name in notes for name in ("plnts", "nothing", "N9", "T99", "CHEK4"))


def test_each_location_ranks_clones_in_the_traits_direction(site):
    best = "select arg_min(value, rank) from location_values where trait = ? and institute = 'a'"
    assert value(site, best, "rot") < 0 < value(site, best, "root_yield")
    assert "L0 and L1 rank clones alike" in unpacked(page_of(site, "places"))


def test_gain_leaves_checks_out_and_dates_clones_by_their_own_institute(site):
    assert value(site, "select cohort from cohorts where clone = 'N3-0'") == "2018"
    gain = query(site, "from realised_gain where institute = 'a' and trait = 'rot'").iloc[0]
    assert (gain["n_clones"], gain["gain_per_year"]) == (120, pytest.approx(0.5, abs=0.2))
    trend = "from genetic_trend where trait = 'rot' and model = 'merit' and training = 'a' and institute = 'a'"
    assert query(site, f"{trend} order by cohort")["n_clones"].tolist() == [30] * 4
    older_form = query(site, trend.replace("trend", "gain")).iloc[0]
    assert older_form[["gain_per_year", "standard_error"]].equals(gain[["gain_per_year", "standard_error"]])
    assert "Years with enough new clones: 1" in value(site, "select message from realised_gain where institute = 'b'")
    assert all(part in unpacked(page_of(site, "gain")) for part in ("worse", "Where the data cannot tell"))
