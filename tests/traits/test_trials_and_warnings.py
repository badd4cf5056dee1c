"""Stages, the verdict on a whole trial, the causes of warnings, and a site without settings."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from breedhouse.reports.attention import grouped_notes
from breedhouse.reports.causes import CAUSES, MOST_CAUSES, by_cause
from breedhouse.reports.pages.trials import worst_first
from breedhouse.trials.analysis.stage_one import analyse_trials
from breedhouse.trials.analysis.stages import stage_in, trial_stages
from breedhouse_resources.site import Site
from tests.sites import page_of, query, refreshed, value, write


@pytest.mark.parametrize(
    ("stage", "names"),
    [
        ("seedling nursery", ["Seedling Nursery", "21.SN.IB"]),
        ("CET", ["17C2CETkano", "19.GS.CE.800.IB", "Clonal Evaluation", "202101DVF1C_ciat"]),
        ("PYT", ["pyt_2020", "Preliminary Yield Trial", "202044BCEPR_ciat", "ensaio preliminar"]),
        ("AYT", ["18C9bAYTGSumu", "19ayt20ib", "ensayo avanzado", "202044BCEAR_ciat"]),
        ("UYT", ["20UYT36setA", "prueba regional", "Uniform Yield Trial", "18NCRPIB"]),
        (None, ["Clayton 2019", "DAYTON", "YEAR_2019", "Lancet", "field 7", ""]),
    ],
)
def test_a_name_gives_its_stage(stage, names):
    assert [stage_in(name) for name in names] == [stage] * len(names)


def test_the_type_comes_before_the_name_and_the_name_before_the_size():
    trials = [
        ("AYT-1", "PYT", 8, 3),
        ("AYT-2", None, 200, 1),
        ("a", None, 200, 1),
        ("b", "C1", 90, 2),
        ("c", None, 8, 3),
    ]
    frames = [
        pd.DataFrame({"trial": name, "trial_type": kind, "clone": [*range(n)] * reps, "trait": "y"})
        for name, kind, n, reps in trials
    ]
    assert trial_stages(pd.concat(frames)).tolist() == ["PYT", "AYT", "CET", "PYT", "UYT"]


def test_a_score_that_agrees_between_replicates_is_not_called_copied():
    plots = pd.DataFrame({"clone": [*range(20)] * 2, "rep": np.repeat([1, 2], 20)})
    verdicts = [analyse_trials(plots.assign(value=plots["clone"] % n + 1.0)).trials["verdict"][0] for n in (3, 20)]
    assert verdicts == ["sound", "suspect"]


def test_a_trial_is_judged_by_its_main_goals():
    verdicts = {
        "good": ["sound", "sound", "no signal", "no signal"],
        "flat": ["not judged", "sound", "not judged", "sound"],
        "poor": ["weak", "sound", "sound", "sound"],
        "odd": ["sound", "sound", "suspect", "sound"],
        "screen": ["not judged", "not judged", "no signal", "not judged"],
    }
    order = ["yield", "dm", "mosaic", "height"]
    rows = pd.DataFrame(verdicts, pd.Index(order, name="trait")).reset_index().melt("trait", None, "trial", "verdict")
    rows = rows.assign(institute="a", season="1", location="", stage="AYT", h2=0.5, n_plots=9, n_outliers=0, message="")
    found = worst_first(rows, order, {"mosaic"}).set_index("trial")["verdict"]
    assert found.to_dict() == {
        "odd": "suspect",
        "screen": "no signal",
        "poor": "weak",
        "good": "sound",
        "flat": "sound",
    }
    assert found.index[:3].tolist() == ["odd", "screen", "poor"]


def test_warnings_are_one_line_for_each_cause_and_never_too_many():
    def causes(checks):
        notes = [("warning", "s", check, "{}", f"t{n}", "Odd.") for check in checks for n in range(40)]
        return by_cause(grouped_notes([*notes, ("skipped", "s", None, "{}", "x", "Too few.")]))

    found = causes(["trials_are_sound", "units_agree", "dna_has_plots"])
    assert found["cause"].tolist() == [CAUSES[c].title for c in ("dna_has_plots", "units_agree", "trials_are_sound")]
    assert found["warnings"].tolist() == [40] * 3
    assert (len(causes(CAUSES)), causes(CAUSES)["warnings"].sum()) == (MOST_CAUSES, 40 * len(CAUSES))


@pytest.mark.slow
def test_a_site_without_settings_ranks_what_it_knows_and_asks_for_the_rest(tmp_path):
    rng = np.random.default_rng(5)
    plots = pd.DataFrame({"clone": [f"c{i}" for i in range(60)] * 2, "rep": np.repeat([1, 2], 60)})
    for header in ("Altura", "Severidade mosaico", "Matéria seca", "Produtividade", "Cor da folha", "Estande"):
        plots[header] = (20 + np.tile(rng.normal(0, 2, 60), 2) + rng.normal(size=120)).round(2)
    write(tmp_path, "landing/a/trials/2021/pyt.csv", plots.to_csv(index=False))
    calls = pd.DataFrame(rng.integers(0, 3, (60, 30)), pd.Index([f"s{i}" for i in range(60)], name="clone"))
    write(tmp_path, "landing/a/genotypes/calls.csv", calls.add_prefix("m").to_csv())
    write(tmp_path, "breedhouse.toml", '[model]\nkinds = ["gblup"]\n[validation]\nschemes = []\n')
    site = refreshed(Site.at(tmp_path), "advancement", "trait_mergers", "unmatched_names")

    sql = "select trait, corr(variety_rank, clone_value) as r from merit where n_plots > 0 group by 1"
    signs = np.sign(query(site, sql).set_index("trait")["r"].astype(float)).fillna(0).to_dict()
    assert signs == {"produtividade": -1, "materia_seca": -1, "severidade_mosaico": 1, "altura": 0}
    assert query(site, "select distinct stage from trial_analysis")["stage"].tolist() == ["PYT"]
    assert query(site, "from advancement_rules")["index_name"].tolist() == ["proposed"]
    blocks = json.loads(re.search(r">([^<]*)<", page_of(site, "overview"))[1])
    goals, attention, asked, varieties, *_ = blocks[1]["cards"]
    assert goals["rows"]["columns"][0] == ["produtividade", "materia_seca", "severidade_mosaico"]
    assert "60 genotyped samples and 60 tested clones, with 0 in common" in attention["rows"]["columns"][2][0]
    assert "altura" in asked["text"]
    assert (
        "only a proposal, with the weights produtividade +2, materia_seca +1, severidade_mosaico -1"
        in varieties["text"]
    )

    index = "[indices.mine]\nweights = { produtividade = 1 }\nat_most = { altura = 21 }\nat_least = { altura = 19 }\n"
    site.settings_file.write_text(site.settings_file.read_text() + index)
    refreshed(site, "selection_index")
    within = "select count(*) from merit where trait = 'altura' and n_plots > 0 and predicted between 19 and 21"
    assert value(site, "select count(rank) from selection_index") == value(site, within) > 5
