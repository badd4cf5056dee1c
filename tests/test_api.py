"""The public library gives what the warehouse does."""

import numpy as np
import pandas as pd
import pytest

from breedhouse import api
from tests.sites import query, refreshed, write


def same(ours, theirs):
    pd.testing.assert_frame_equal(ours.reset_index(drop=True), theirs[ours.columns], check_dtype=False, atol=1e-5)


def test_it_agrees_with_the_warehouse(site, programme):
    regions = programme.clones.query("institute == 'coast'").set_index("clone")["region"]
    write(site, "landing/coast/germplasm/passport.csv", regions.to_csv())
    refreshed(site, "gebv", "ld_blocks", "fst")
    observed = api.load_genotypes(site.root / "landing/coast/genotypes/gbs.vcf.gz")
    plots = programme.plots.query("institute == 'coast'").assign(clone=lambda rows: rows["clone"].str.lower())
    fit = api.gblup(api.prepare(observed), plots, "hcn", environment=["trial", "rep"], direction="lower")
    own = "from gebv where trait = 'hcn' and training = 'coast' and institute = 'coast' order by rank"
    same(fit.gebv.drop(columns="rank"), query(site, own))
    same(api.ld_blocks(api.prepare(observed)), query(site, "from ld_blocks where panel = 'coast' order by block"))
    same(api.fst(observed, regions), query(site, "from fst where panel = 'coast' and grouped_by = 'region'"))


def test_duplicates_from_an_array(programme):
    dosages = programme.genotypes["coast"].dosages()[[*range(30), 4]]
    assert api.duplicates(api.Genotypes.from_dosages(dosages))[
        ["clone_a", "clone_b"]
    ].stack().sort_values().tolist() == ["c30", "c4"]


def test_mistakes_are_named(programme, tmp_path):
    genotypes = programme.genotypes["coast"]
    with pytest.raises(api.BreedhouseError, match="prepare"):
        api.gblup(genotypes, programme.plots, "hcn")
    with pytest.raises(api.BreedhouseError, match="Only 0 genotyped clones"):
        api.gblup(api.prepare(genotypes), programme.plots.query("institute == 'highland'"), "hcn")
    with pytest.raises(api.BreedhouseError, match=r"odd\.vcf"):
        api.load_genotypes(write(tmp_path, "odd.vcf", "##fileformat=VCFv4.2\nhello\n"))


def test_markers_may_be_given_by_name():
    genotypes = api.Genotypes.from_dosages(np.eye(2), ["a", "b"], ["snp1", "snp2"])
    assert genotypes.markers["marker"].tolist() == ["snp1", "snp2"]
