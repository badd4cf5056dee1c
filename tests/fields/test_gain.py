"""Genetic gain and its error, against the truth."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.errors import NotEnoughDataError
from breedhouse.trials.analysis.checks import serves_as_check
from breedhouse.trials.analysis.gain import crossing_years, realised_gain

UNDATED = pd.Series(dtype=float)


def programme(n_years=6, gain=0.5, seed=0, error=0.3):
    """A CET of 30 new clones, and a UYT of last year's luckiest 6. Seasons improve, and a check changes each year."""
    rng, parts, kept = np.random.default_rng(seed), [], {}
    for year in range(n_years):
        new = {f"N{year}-{i}": gain * year + rng.normal() for i in range(30)}
        checks = {f"CHECK{k}": -2.0 * k + rng.normal(0, error) for k in (year, year + 1)}
        for stage, clones in {"UYT": kept | checks, "CET": new | checks}.items():
            means = 30 + 3 * year + np.array(list(clones.values())) + rng.normal(0, error, len(clones))
            parts.append(
                pd.DataFrame({"clone": list(clones), "mean": means, "season": str(2015 + year), "stage": stage})
            )
        kept = {clone: new[clone] for clone in parts[-1][:30].nlargest(6, "mean")["clone"]}
    means = pd.concat(parts, ignore_index=True)
    means = means.assign(institute="a", location="", trial=means["stage"], variance=error**2, verdict="sound")
    return means.assign(is_check=means["clone"].str.startswith("CHECK"))


@pytest.mark.parametrize("gain", [0, 0.5])
def test_gain_is_not_fooled_by_better_seasons_changing_checks_or_selection(gain):
    means = programme(12, gain, error=0.05)
    found = realised_gain(means, UNDATED).summary
    assert found["gain_per_year"] == pytest.approx(gain, abs=0.06)
    assert (found["stage"], found["n_clones"], found["dated_by"]) == ("CET", 360, "entry")
    mean = means.query("stage == 'CET' and not is_check")["mean"].mean()
    assert found["percent_per_year"] == pytest.approx(100 * found["gain_per_year"] / mean)


def test_the_stated_error_is_the_real_one_when_errors_of_links_add_up_over_the_years():
    found = [realised_gain(programme(8, seed=seed, error=1), UNDATED) for seed in range(40)]
    slopes = pd.DataFrame([own.summary for own in found])
    real = np.sqrt(np.mean((slopes["gain_per_year"] - 0.5) ** 2))
    assert slopes["standard_error"].mean() == pytest.approx(real, rel=0.3)
    by_scatter = [np.polyfit(own.years["year"], own.years["over_checks"], 1, cov=True)[1][0, 0] for own in found]
    assert np.sqrt(by_scatter).mean() < 0.6 * real


def test_there_is_no_figure_from_two_years_across_a_break_or_from_mixed_stages():
    means = programme(4)
    is_late = means["season"] > "2016"
    cases = {
        "Years with enough new clones: 2": means[~is_late],
        "link only 2 such years": means.assign(clone=means["clone"].mask(is_late, means["clone"] + "b")),
        "new clones: 0": means[means["is_check"]],
        "link only 0 such years": means[~means["is_check"]],
        "different stages.*30 in 2016 at AYT; 30 in 2017 at CET": means.query("stage == 'CET'").assign(
            stage=lambda own: own["stage"].where(own["season"] > "2016", "AYT")
        ),
    }
    for said, own in cases.items():
        with pytest.raises(NotEnoughDataError, match=said):
            realised_gain(own, UNDATED)


def test_years_of_crossing_replace_those_of_entry_and_are_never_mixed_with_them():
    means = programme(error=0.05)
    clones = means.loc[~means["is_check"], "clone"].drop_duplicates()
    passport = pd.DataFrame({"clone": clones, "attribute": "year", "value": 2000 + 2 * clones.str[1].astype(int)})
    found = realised_gain(means, crossing_years(passport[10:])).summary
    assert (found["dated_by"], found["n_clones"], found["last_year"]) == ("crossing", 170, 2010)
    assert found["gain_per_year"] == pytest.approx(0.25, abs=0.06)
    for unfit in (passport[:40], passport.assign(value=passport["value"] + 30)):
        assert realised_gain(means, crossing_years(unfit)).summary["dated_by"] == "entry"


def test_a_clone_that_became_a_check_was_an_entry_before_but_an_unmarked_check_was_not():
    rows = [("old", "2019"), ("old", "2020"), ("old", "2021"), ("new", "2020"), ("new", "2021"), ("other", "2021")]
    means = pd.DataFrame(rows, columns=["clone", "season"]).assign(institute="a", trial="t", location="")
    checks = pd.DataFrame({"clone": ["old", "new"], "reason": "marked"})
    serves = serves_as_check(means, checks, pd.Series("2021", ["old", "new"]))
    assert serves.tolist() == [True, True, True, False, True, False]


def test_a_lost_decimal_point_hardly_moves_the_gain_or_its_error_but_a_disease_counts_in_full():
    means = programme()
    slipped = means.assign(mean=means["mean"] * np.where(means["clone"] == "N5-0", 10, 1))
    sound, found = (realised_gain(own, UNDATED).summary for own in (means, slipped))
    assert found["gain_per_year"] == pytest.approx(sound["gain_per_year"], abs=0.04)
    assert found["standard_error"] == pytest.approx(sound["standard_error"], rel=0.1)
    assert realised_gain(slipped.assign(drops_outliers=False), UNDATED).summary["gain_per_year"] > 2
