from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2

from breedhouse.association.scan import association_scan
from breedhouse.prediction.training import TrainingSet
from tests.prediction.data import centred, indicators, panel_of, trials


def scanned(panel, plots):
    return association_scan(TrainingSet(panel, {"y": plots}), "y")


@pytest.mark.usefixtures("each_solver")
@pytest.mark.parametrize(("n_markers", "sd_genetic"), [(300, 1), (40, 1), (300, 0), (40, 0)])
def test_each_test_is_generalised_least_squares(n_markers, sd_genetic):
    panel = panel_of(4, n_markers=n_markers)
    plots, _ = trials(panel, 2, sd_genetic=sd_genetic, gap=3)
    plots["value"] += sd_genetic * np.random.default_rng(0).normal(size=panel.n_clones)[plots["clone_index"]]
    scan = scanned(panel, plots)
    found, model, z = scan.markers, scan.summary, indicators(plots["clone"])
    assert model["var_clone"] == pytest.approx(sd_genetic, abs=0.5)
    m, w = centred(panel)[plots["clone_index"]], indicators(plots["trial"] + plots["rep"])
    v = model["var_genetic"] * m @ m.T + model["var_environment"] * w @ w.T + model["var_residual"] * np.eye(len(m))
    inverse = np.linalg.inv(v + model["var_clone"] * z @ z.T)
    for row in found.index[::7]:
        x = np.c_[indicators(plots["institute"]), panel.calls[row, plots["clone_index"]] / 100]
        covariance = np.linalg.inv(x.T @ inverse @ x)
        effect, error = (covariance @ x.T @ inverse @ plots["value"])[-1], np.sqrt(covariance[-1, -1])
        expected = [effect, error, chi2.sf((effect / error) ** 2, 1)]
        assert found.loc[row, ["effect", "standard_error", "p_value"]].tolist() == pytest.approx(expected, rel=1e-5)


def test_a_large_locus_is_found_without_inflation_and_a_marker_of_the_country_is_not_tested():
    panel = panel_of(5, n_clones=120, n_markers=1500)
    calls, locus = panel.calls.copy(), int(np.argmax(panel.calls[1:].std(axis=1) * (panel.maf()[1:] > 0.4))) + 1
    calls[0] = np.repeat([0, 200], 120)
    plots, _ = trials(panel, 0, gap=5)
    plots["value"] += 1.2 * calls[locus, plots["clone_index"]] / 100
    scan = scanned(replace(panel, calls=calls), plots)
    assert 0 not in scan.markers.index
    assert scan.markers.loc[locus, "p_value"] == scan.markers["p_value"].min() < scan.summary["threshold"]
    assert scan.summary["threshold"] == 0.05 / (panel.n_markers - 1)
    assert 0.75 < scan.summary["inflation"] < 1.15


def test_a_miscall_between_duplicates_is_no_association():
    panel = panel_of(6, n_clones=40, n_markers=1500)
    calls = panel.calls.copy()
    calls[:, 1] = calls[:, 0]
    calls[7, :2] = 0, 200
    panel = replace(panel, calls=calls)
    plots, _ = trials(panel, 0, seasons=[str(year) for year in range(2000, 2015)], share=1)
    own = np.r_[-1, 1, np.random.default_rng(0).normal(0, 0.7, panel.n_clones - 2)]
    assert not scanned(panel, plots.assign(value=plots["value"] + own[plots["clone_index"]])).summary["n_significant"]
