"""Whole sites, from real files as they come."""

import re

import allel
import numpy as np
import pandas as pd
import pytest

from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.genotypes.match import match_markers
from breedhouse_resources.settings import load_settings
from breedhouse_resources.site import Site
from tests.formats import writers
from tests.sites import ROOT, query, refreshed, run_steps, shared, value, write

pytestmark = pytest.mark.slow


def landed(folder, files, settings=""):
    for name, content in files.items():
        write(folder, f"landing/{name}", content)
    write(folder, "breedhouse.toml", settings)
    return Site.at(folder)


def raw(name):
    return shared("raw", name).read_bytes()


def test_the_worked_example_gives_the_observations_of_the_prepared_site(tmp_path):
    page = (ROOT / "docs" / "formats.md").read_text().split("## A worked example")[1]
    files = {
        "embrapa/trials/a.csv": raw("embrapa/DadosBAG2022.csv"),
        "iita/trials/b.csv": raw("iita/combined_trial.csv"),
    }
    files["embrapa/germplasm/key.csv"] = raw("embrapa/sample_key.csv")
    site = refreshed(landed(tmp_path, files, re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]), "observations")
    keys, traits = ["institute", "season", "trial", "location", "rep", "clone"], ["hcn", "dry_matter", "root_yield"]
    prepared = pd.concat(
        pd.read_csv(path, dtype=str).assign(institute=path.parts[-4], season=path.parts[-2])
        for path in shared("cassava-site").rglob("plots.csv")
    )
    theirs = prepared.melt(keys, traits, "trait").dropna().astype({"value": float})
    ours = query(
        site, f"select {', '.join(keys)}, trait, value from observations where list_contains(?, trait)", traits
    )
    ours, theirs = (rows.sort_values([*keys, "trait", "value"]) for rows in (ours, theirs))
    assert ours[[*keys, "trait"]].to_numpy().tolist() == theirs[[*keys, "trait"]].to_numpy().tolist()
    assert np.allclose(ours["value"], theirs["value"], atol=5e-5, rtol=0)
    assert value(site, "select count(*) from observations where trait like 'cook__'") == 5 * 988
    assert value(site, "select clone from clone_names where name = 'Alagoana363.250437472'") == "BGM-2125"


def test_raw_dosage_tables_give_the_reference_fst():
    a, b = (
        read_genotypes(shared("raw", f"{name}.dosage.tsv.gz"))[0] for name in ("embrapa/SNPs", "iita/snpsMarkerData")
    )
    match = match_markers(a, b)
    calls = np.hstack([a.calls[match.in_a], match.oriented(b)])
    groups = np.split(np.arange(calls.shape[1]), [a.n_clones])
    parts = allel.weir_cockerham_fst(np.stack([calls > 0, calls > 100], axis=2).astype(np.int8), groups)
    assert np.nansum(parts[0]) / np.nansum(parts) == pytest.approx(
        pd.read_csv(shared("reference", "fst.csv"))["fst"][0], abs=0.02
    )


def test_a_breedbase_download_needs_no_settings_and_may_land_twice(tmp_path):
    site = refreshed(
        landed(tmp_path, {"iita/trials/phenotype.csv": raw("breedbase-iita/phenotype.csv")}), "observations"
    )
    everything = "select * exclude (file) from observations order by all"
    once = query(site, everything)
    assert (value(site, "select count(*) from plot_records"), once["trial"].nunique()) == (2533, 9)
    dry_matter = once.loc[once["trait"] == "dry_matter_content_percentage", "value"]
    assert (len(dry_matter), round(dry_matter.mean(), 4)) == (1448, 35.9909)
    write(site, "landing/iita/trials/2021/again.csv", raw("breedbase-iita/phenotype.csv"))
    pd.testing.assert_frame_equal(query(refreshed(site, "observations"), everything), once)
    assert value(site, "select bool_and(rows_read = rows_stored + rows_set_aside) from row_counts")


def test_odd_names_stay_text_and_a_new_season_leaves_the_genotypes_alone(tmp_path):
    names = ["=1+1", "<script>", "'; drop", "007", "dna:1"]
    calls = writers.panel(np.random.default_rng(0).integers(0, 3, (5, 60)), names)
    plots = "clone,dm\n" + "".join(f"{name},{30 + i}\n" for i, name in enumerate([*names[:4], "field"]))
    files = {
        "a/genotypes/x": writers.hapmap(calls),
        "a/trials/2020/p.csv": plots,
        "a/germplasm/k.csv": "alias,clone\ndna:1,field\n",
    }
    site = refreshed(landed(tmp_path, files), "unmatched_names", "pedigree_checks", "odd_units")
    assert set(query(site, "from clones where is_genotyped and is_phenotyped")["clone"]) == {*names[:4], "field"}
    write(site, "landing/b/trials/2021/p.csv", "clone,synonyms,dm\n007,,31000\nFIELD,,32000\nnew,=1+1,33000\n")
    ran = run_steps(site, "unmatched_names", "odd_units")
    assert "check_plots b 2021" in ran
    assert "build_panel a" not in ran
    assert query(site, "select clone, lacks from unmatched_names").to_numpy().tolist() == [["007 (b)", "dna"]]
    assert value(site, "select count(*) from notes where check_name = 'units_agree'") == 2


def test_a_changed_fam_reads_the_bed_again(tmp_path):
    site = landed(tmp_path, {"a/genotypes/calls.log": "PLINK"})
    bed = writers.plink(writers.panel([[0, 1], [2, 1]], ["x", "y"]), tmp_path / "landing/a/genotypes/calls.bed")
    refreshed(site, "file_samples")
    assert query(site, "select status from files order by path")["status"].tolist() == ["loaded"] * 3 + ["ignored"]
    bed.with_suffix(".fam").write_text(bed.with_suffix(".fam").read_text().replace("y", "z"))
    assert query(refreshed(site, "file_samples"), "select name from file_samples")["name"].tolist() == ["x", "z"]


def test_the_example_settings_are_valid(tmp_path):
    example = (ROOT / "orchestration/breedhouse_orchestration/manual" / "example_settings.toml").read_text()
    settings = load_settings(write(tmp_path, "breedhouse.toml", re.sub(r"(?m)^# ", "", example)))
    assert "root_weight" in settings.plain("traits", "root_yield")["formula"]
