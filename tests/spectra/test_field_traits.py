"""Spectra predict the traits of trials, and help merit, only as far as other trials bear it out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse import api
from breedhouse.errors import NotEnoughDataError
from breedhouse.identity.duplicates import NO_DUPLICATES
from breedhouse.models.merit.analysis import Analysis
from breedhouse.models.merit.nirs import nirs_means
from breedhouse.models.merit.public import training_set
from breedhouse.prediction.records import trial_means_of
from breedhouse.simulate.families import simulate_families
from breedhouse.simulate.spectra import simulate_roots, simulate_scans
from breedhouse.spectra.field_traits import FieldSpectra
from breedhouse_resources.site import Site
from tests.sites import page_of, query, refreshed, write
from tests.spectra.labs import NM, as_csv, lab, scanned, with_sample
from tests.stored_pages import unpacked


def field(seed=0, n_trials=3, n_clones=50):
    """Plots, their spectra, and adjusted means of a trait that the spectra show."""
    plots, ids, spectra = lab(seed, n_clones=n_clones, n_trials=n_trials, n_scans=1)
    means = with_sample(plots).groupby(["institute", "season", "trial", "clone"], as_index=False)["dry_matter"].mean()
    return ids, spectra, means.rename(columns={"dry_matter": "mean"}).assign(location="")


def test_a_trait_that_the_spectra_show_is_predicted_in_a_trial_without_it():
    ids, spectra, means = field()
    spectra[ids["trial"] == "T2"] += 0.3 * np.sin(NM / 200).astype(np.float32)  # Another day.
    found = FieldSpectra(scanned(ids, spectra)).predict(means[means["trial"] != "T2"])
    new = found.plots.query("trial == 'T2'").groupby("clone", as_index=False)["predicted_value"].mean()
    new = new.merge(means.query("trial == 'T2'"))
    assert found.helps and found.n_trials == 2 and new["predicted_value"].corr(new["mean"]) > 0.7


def test_an_extreme_plot_is_predicted_and_a_scan_that_went_wrong_is_not():
    ids, spectra, means = field()
    starchy = np.zeros((2, 16))
    starchy[0, 0] = -40
    spectra[0], spectra[1] = simulate_scans(np.random.default_rng(0), starchy, NM)[0], spectra[1, ::-1].copy()
    found = scanned(ids, spectra)
    found.plots["is_outlier"] = (found.plots["trial"] == "T0") & found.plots["plot"].isin([1, 2])
    predicted = FieldSpectra(found).predict(means[means["trial"] != "T0"]).plots.query("trial == 'T0'")
    predicted = predicted.set_index("sample")["predicted_value"]
    assert predicted.idxmin() == "1" and predicted.min() > -4 and "2" not in predicted.index


@settings(max_examples=5, deadline=None)
@given(st.integers(0, 10_000))
def test_spectra_that_only_tell_the_clone_and_the_trial_do_not_help(seed):
    ids, spectra, means = field(seed)
    rng = np.random.default_rng(seed)
    of_clone, of_trial = (rng.normal(size=50)[pd.factorize(means[name])[0]] for name in ("clone", "trial"))
    assert not FieldSpectra(scanned(ids, spectra)).predict(means.assign(mean=of_clone + 10 * of_trial)).helps


def test_names_do_not_change_a_prediction_and_one_trial_shows_nothing():
    ids, spectra, means = field()
    names = {"clone": {f"C{n}": f"X{n * 7 % 50}" for n in range(50)}, "trial": {"T0": "Z"}}
    first = FieldSpectra(scanned(ids, spectra)).predict(means)
    second = FieldSpectra(scanned(ids.replace(names), spectra)).predict(means.replace(names))
    both = first.plots.replace(names).merge(second.plots, on=["trial", "sample"])
    np.testing.assert_allclose(both["predicted_value_x"], both["predicted_value_y"], atol=1e-6)
    with pytest.raises(NotEnoughDataError, match="two or more trials"):
        FieldSpectra(scanned(ids, spectra)).predict(means[means["trial"] == "T0"])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("n_locations", [1, 2])
def test_merit_of_clones_that_were_only_scanned_gains_from_their_spectra(n_locations):
    panel = api.prepare(simulate_families(1, n_founders=30, n_offspring=210, n_markers=300).genotypes)
    rng, n = np.random.default_rng(0), panel.n_clones
    additive = panel.dosages() @ rng.normal(size=panel.n_markers)
    truth = pd.Series(additive / additive.std() + 0.7 * rng.normal(size=n), panel.clones)
    groups = rng.permutation(n) % 4
    plots = pd.concat(
        pd.DataFrame({"clone": panel.clones, "trial": [f"T{g}-{at}" for g in groups], "is_new": groups == 0})
        for at in range(n_locations)
    ).reset_index(drop=True)
    plots["y"] = truth[plots["clone"]].to_numpy() + 0.6 * rng.normal(size=len(plots))
    roots = simulate_roots(rng, plots, truth[plots["clone"]].to_numpy(), np.full(len(plots), 33))
    training = training_set(panel, plots[~plots["is_new"]], ["y"], None, NO_DUPLICATES)[0]
    means = trial_means_of(training)
    place = means[["institute", "season"]].iloc[0].to_dict()
    found = scanned(plots.assign(plot=plots.index, rep=1), simulate_scans(rng, roots, NM))
    predicted = FieldSpectra(replace(found, plots=found.plots.assign(**place))).predict(means).plots
    of_spectra = nirs_means(predicted.assign(instrument="i", target="y"), means)

    def accuracy(trial_means):
        values = Analysis(replace(training, trial_means=trial_means)).values("y").rows.set_index("clone")
        return values["clone_value"].corr(truth[groups == 0])

    assert accuracy(pd.concat([means, of_spectra], ignore_index=True)) > max(0.75, accuracy(means) + 0.15)


@pytest.mark.slow
def test_a_site_uses_its_scans_with_no_setting(tmp_path):
    plots, ids, spectra = lab(n_clones=40, n_trials=3, n_scans=1)
    plots["plant_height"] = np.random.default_rng(1).normal(200, 20, len(plots)).round()
    write(tmp_path, "breedhouse.toml", "[validation]\nschemes = []\n")
    write(tmp_path, "landing/lab/trials/2021/plots.csv", plots.drop(columns="cooking_time").to_csv(index=False))
    write(tmp_path, "landing/lab/spectra/2021/scans.csv", as_csv(ids[["trial", "plot"]], spectra))
    site = refreshed(Site.at(tmp_path), "merit_estimates")
    assert query(site, "SELECT trait FROM nirs_traits WHERE helps")["trait"].tolist() == ["dry_matter"]
    assert "dry_matter (NIRS)" in query(site, "FROM trait_correlations")["trait_b"].tolist()
    assert "its spectra predict `dry_matter` better than chance" in unpacked(page_of(site, "nirs"))
