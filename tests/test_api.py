"""The public library gives what the warehouse does."""

import allel
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from breedhouse import api
from breedhouse.simulate.programme import simulate_programme
from tests.sites import QUICK, SMALL, query, refreshed, simulated_site, write

pytestmark = pytest.mark.slow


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


@given(arrays(np.int8, st.tuples(st.integers(0, 5), st.integers(0, 4), st.integers(2, 6)), elements=st.integers(-1, 1)))
def test_genotype_arrays_come_and_go_at_any_ploidy(alleles):
    array = allel.GenotypeArray(alleles)
    genotypes = api.from_allel(array)
    assert genotypes.ploidy == array.ploidy
    dosages = np.where(array.is_called(), (alleles == 1).sum(axis=2), np.nan)
    np.testing.assert_array_equal(genotypes.dosages(), dosages.T)
    whole = np.where(array.is_called()[:, :, None], np.sort(alleles), -1)
    np.testing.assert_array_equal(api.to_allel(genotypes).values, whole)


def test_a_genotype_array_is_what_allel_reads_from_the_file(site):
    path = site.root / "landing/coast/genotypes/gbs.vcf.gz"
    read, genotypes = allel.read_vcf(str(path)), api.load_genotypes(path)
    np.testing.assert_array_equal(api.to_allel(genotypes).values, read["calldata/GT"])
    named = api.from_allel(read["calldata/GT"], read["samples"], read["variants/ID"])
    assert list(named.clones) == list(genotypes.clones)
    assert list(named.markers["marker"]) == list(genotypes.markers["marker"])


def test_an_array_that_would_be_misread_is_refused():
    with pytest.raises(api.BreedhouseError, match="allele above 1, first the one at index 1"):
        api.from_allel([[[0, 1]], [[0, 2]]])
    with pytest.raises(api.BreedhouseError, match="from_dosages"):
        api.from_allel([[0, 1]])
    with pytest.raises(api.BreedhouseError, match="`clones` names 2, and the array has 1"):
        api.from_allel([[[0, 1]]], ["a", "b"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_merit_agrees_with_the_warehouse_where_there_are_duplicates(tmp_path):
    sizes = SMALL | {"institutes": ["coast"], "n_clones": 80, "n_phenotyped": 75, "missing": 0}
    programme = simulate_programme(seed=2, **sizes)
    programme.genotypes["coast"].calls[:, 10:20] = programme.genotypes["coast"].calls[:, 20:30]
    site = refreshed(simulated_site(tmp_path, programme, QUICK), "merit")
    panel = api.prepare(api.load_genotypes(site.root / "landing/coast/genotypes/gbs.vcf.gz"))
    ours = api.merit(panel, programme.plots, ["dry_matter", "hcn", "root_yield"]).values.sort_values(["trait", "clone"])
    assert ours["same_as"].count() >= 3 * 20
    columns = ["trait", "clone", "breeding_value", "clone_value", "clone_pev", "predicted", "same_as"]
    same(ours[columns], query(site, "from merit order by trait, clone"))
