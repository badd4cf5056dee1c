"""The real cassava site against lme4, PLINK and the figures of the README."""

import numpy as np
import pandas as pd
import pytest

from tests.prediction.plink import as_set
from tests.sites import query, shared

pytestmark = pytest.mark.slow


@pytest.fixture
def real(real_site):
    return real_site("cv_summary", "associations", "exchange_list")


def test_ld_blocks_are_those_of_plink(real):
    for panel, rows in pd.read_csv(shared("reference", "ld_blocks.csv"), dtype={"chrom": str}).groupby("panel"):
        theirs, ours = as_set(rows), as_set(query(real, "from ld_blocks where panel = ?", panel))
        assert max(len(theirs - ours), len(ours - theirs)) <= 0.002 * len(theirs)


def test_embrapas_predictive_abilities(real):
    found = query(real, "from cv_summary where model = 'gblup' and training = 'embrapa'").set_index("trait")
    expected = {"hcn": 0.613, "dry_matter": 0.398, "root_yield": 0.241}
    assert found["predictive_ability"].to_dict() == pytest.approx(expected, abs=0.001)
    assert (found["accuracy"] < 1).all()


def test_hcn_has_its_peak_on_chromosome_16(real):
    [peak] = query(real, "from associations where trait = 'hcn' order by p_value limit 1").itertuples()
    assert (peak.chrom, round(peak.pos, -5), peak.is_significant) == ("16", 800_000, True)


def test_prediction_runs_both_ways_and_is_said_to_be_poor(real):
    offered = query(real, "from exchange_list where trait = 'root_yield'")
    assert offered.groupby(["model", "training", "institute"]).size().tolist() == [20] * 4
    assert offered["warning"].str.startswith("No better than chance").all()


def reference(name):
    return pd.read_csv(shared("reference", name), dtype={"clone": str})


def test_the_seven_models_match(real_site):
    ours = query(real_site("gebv"), "from models where model = 'gblup'").set_index(["trait", "training"]).sort_index()
    theirs = reference("models.csv").set_index(["trait", "training"]).sort_index()
    assert list(ours.index) == list(theirs.index)
    assert ours["converged"].all()
    for column in theirs:
        assert ours[column].to_numpy() == pytest.approx(theirs[column], rel=0 if column[:2] == "n_" else 1e-3), column


def test_breeding_values_and_their_errors_match(real_site):
    ours = query(real_site("gebv"), "from gebv where model = 'gblup'")
    both = reference("gebv.csv").merge(ours, on=["trait", "training", "clone"], how="left", suffixes=("_r", ""))
    assert both["gebv"].notna().all()
    sd = both.groupby(["trait", "training"])["gebv_r"].transform("std")
    assert ((both["gebv"] - both["gebv_r"]).abs() / sd).max() < 1e-3
    assert ((both["predicted"] - both["predicted_r"]).abs() / sd).max() < 1e-3
    known = both.dropna(subset="pev_r")
    assert np.allclose(known["pev"], known["pev_r"], rtol=1e-3)
    assert np.allclose(known["reliability"], known["reliability_r"], atol=1e-3)
    assert (ours["adjusted_reliability"] <= ours["reliability"] + 1e-9).all()


def test_marker_effects_match(real_site):
    ours = query(real_site("gebv"), "from marker_effects where trait = 'hcn' and model = 'gblup'")
    both = reference("marker_effects_hcn.csv").merge(ours, on=["training", "marker"], validate="1:1")
    assert len(both) == len(ours) == 7979
    assert (both["effect_x"] - both["effect_y"]).abs().max() < 1e-3 * both["effect_x"].std()


def test_every_model_scores_every_clone_and_the_sweetest_come_first(real_site):
    site = real_site("gebv")
    counts = query(site, "select count(*) n from gebv where model = 'gblup' group by trait, training")
    assert counts["n"].tolist() == [415 + 81] * 7
    refitted = query(site, "select distinct training, institute from gebv where model = 'gblup' and is_refitted")
    assert refitted.to_numpy().tolist() == [["iita", "embrapa"]]
    hcn = query(site, "from gebv where trait = 'hcn' and model = 'gblup' and training = 'embrapa' order by rank")
    assert hcn["gebv"].round(8).is_monotonic_increasing
    assert set(hcn["class"][:10]) == {"sweet"}
    assert hcn["class"].iloc[-1] == "bitter"


def test_every_row_is_accounted_for(real_site):
    counts = query(real_site("row_counts"), "from row_counts")
    assert (counts["rows_read"] == counts["rows_stored"] + counts["rows_set_aside"]).all()
    assert counts.groupby("institute")["rows_read"].sum().to_dict() == {"embrapa": 23904, "iita": 4575}
