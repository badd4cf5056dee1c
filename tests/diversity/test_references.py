"""Against hierfstat and vcftools on real cassava and maize."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.diversity.comparison import Comparison
from breedhouse.diversity.groups import group_clones
from breedhouse.diversity.options import DiversityOptions, GroupOptions
from breedhouse.genotypes.matrix import Genotypes
from breedhouse_resources.site import Site
from tests.sites import query, refreshed, shared, value, write

pytestmark = pytest.mark.slow


def reference(name):
    return pd.read_csv(shared("reference", name))


def test_fst_between_institutes_matches_hierfstat(real_site):
    site, wanted = real_site("fst"), reference("fst.csv").iloc[0]
    [found] = query(site, "FROM fst WHERE panel = 'joint' AND grouped_by = 'institute'").to_dict("records")
    assert (found["group_a"], found["group_b"], found["n_markers"]) == tuple(wanted[:3])
    assert found["fst"] == pytest.approx(wanted["fst"], abs=1e-6)
    assert found["ci_low"] < found["fst"] < found["ci_high"]


@pytest.mark.parametrize(
    ("file", "sql"),
    [
        ("fst_markers.csv", "SELECT marker, fst FROM fst_markers WHERE panel = 'joint' AND grouped_by = 'institute'"),
        ("pi_embrapa.csv", "SELECT marker, pi FROM marker_diversity WHERE panel = 'embrapa'"),
        ("inbreeding_embrapa.csv", "SELECT clone, inbreeding FROM clone_diversity WHERE panel = 'embrapa'"),
    ],
)
def test_every_marker_and_clone_matches(real_site, file, sql):
    wanted, found = dict(reference(file).to_numpy()), dict(query(real_site("fst"), sql).to_numpy())
    assert found == pytest.approx(wanted, abs=1e-5)


def test_the_germplasm_bank_has_its_known_duplicates(real_site):
    assert value(real_site("duplicates"), "SELECT count(*) FROM duplicates WHERE panel = 'embrapa'") == 492


@pytest.fixture(scope="module")
def maize(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maize")
    for kind, name in (("genotypes", "mdp_genotype.hmp.txt"), ("germplasm", "mdp_taxa_metadata.csv")):
        write(folder, f"landing/tassel/{kind}/{name}", shared("maize", name).read_bytes())
    write(folder, "breedhouse.toml", "[ancestry]\nmax_k = 3\n")
    return refreshed(Site.at(folder), "fst", "ancestry")


def test_maize_fst_matches_hierfstat_on_the_same_dosages():
    """The reference counts the second of a marker's listed alleles, even at the 48 markers where the list is wrong."""
    hapmap = pd.read_csv(shared("maize", "mdp_genotype.hmp.txt"), sep="\t", dtype=str)
    dosages = [[np.nan if call == "NN" else call.count(row[1][2]) for call in row[11:]] for row in hapmap.to_numpy()]
    panel = Genotypes.from_dosages(np.array(dosages).T, hapmap.columns[11:].str.upper())
    labels = pd.read_csv(shared("maize", "mdp_taxa_metadata.csv")).drop_duplicates()
    labels = labels.set_index(labels["Taxa"].str.upper())["Subpopulation"]
    comparison = Comparison(panel, DiversityOptions(), GroupOptions())
    found = comparison.differentiation(comparison.counts(group_clones("", labels, panel.clones, GroupOptions()))).pairs
    pd.testing.assert_frame_equal(found[["group_a", "group_b", "fst"]], reference("fst_maize.csv"), atol=1e-6)


def test_the_maize_site_matches_but_for_those_markers(maize):
    found = query(maize, "SELECT group_a, group_b, fst FROM fst WHERE grouped_by = 'subpopulation' ORDER BY ALL")
    pd.testing.assert_frame_equal(found, reference("fst_maize.csv"), atol=1e-3)


def test_three_components_separate_the_heterotic_groups(maize):
    largest = query(
        maize,
        """SELECT value AS label, arg_max(component, proportion) AS component FROM ancestry JOIN passport USING (clone)
        WHERE k = 3 AND value IN ('ss', 'nss', 'ts') GROUP BY clone, value""",
    )
    shares = pd.crosstab(largest["label"], largest["component"], normalize="index")
    assert shares.idxmax(axis=1).nunique() == 3
    assert list(shares.max(axis=1)) == [1, 1, 1]
