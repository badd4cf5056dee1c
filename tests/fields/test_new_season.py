"""A new season's trials are the only ones that are analysed."""

import shutil

import pandas as pd
import pytest

from breedhouse.trials.analysis import stage_one
from tests.sites import add_a_season, query, refreshed, simulated_site, write

pytestmark = pytest.mark.slow

TABLES = ("trial_analysis", "trial_means", "trial_plots", "stability")


def test_only_new_trials_are_fitted_and_the_tables_equal_a_rebuild(tmp_path, programme, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # No helper process, whose fits could not be counted.
    site = simulated_site(tmp_path / "grown", programme)
    unreplicated = "clone,root_yield\n" + "".join(f"new {number},{20 + number % 7}\n" for number in range(12))
    write(site, "landing/coast/trials/2020/nursery.csv", unreplicated)
    n_before = len(query(refreshed(site, "trial_means"), "from trial_analysis"))

    fit_trial, fitted = stage_one.fit_trial, []

    def counted(plots, options):
        fitted.append(plots)
        return fit_trial(plots, options)

    monkeypatch.setattr(stage_one, "fit_trial", counted)
    add_a_season(site)
    assert len(query(refreshed(site, "trial_means"), "from trial_analysis")) - n_before == len(fitted) == 3

    rebuilt = simulated_site(tmp_path / "rebuilt", programme)
    shutil.copytree(site.root / "landing", rebuilt.root / "landing", dirs_exist_ok=True)
    refreshed(rebuilt, "trial_means")
    for table in TABLES:
        sql = f"from {table} order by all"
        pd.testing.assert_frame_equal(query(site, sql), query(rebuilt, sql), check_exact=True)

    fitted.clear()
    write(site, "breedhouse.toml", site.settings_file.read_text() + "[trial_analysis]\noutlier_limit = 2.5\n")
    assert len(query(refreshed(site, "trial_means"), "from trial_analysis")) == len(fitted)
