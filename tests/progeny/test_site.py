"""From a phased VCF and a map to the SD in `crosses`."""

import shutil

import numpy as np
import pandas as pd
import pytest

from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.progeny.crosses import predict_crosses
from breedhouse.progeny.effects import Effects
from breedhouse.progeny.parents import parents_of
from breedhouse.simulate.phased import simulate_phased
from breedhouse_assets.decisions.crosses import plan_crosses
from breedhouse_assets.decisions.parents import phase_panel
from breedhouse_orchestration.demo.site import landing
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.engine.session import open_session
from breedhouse_resources.site import Site
from tests.sites import GBLUP_ONLY, query, refreshed, run_steps, value, write

pytestmark = pytest.mark.slow

SETTINGS = f"""{GBLUP_ONLY}
[selection]
model = "gblup"
[indices.heavy]
weights = {{ weight = 1 }}
[crosses]
n = 2
[phasing]
cm_per_mb = 1
"""
MADE = simulate_phased(seed=8, n_founders=10, n_families=5, n_markers=240, n_chromosomes=2)
IS_PHASED = np.arange(60) >= 45
"""The clones of the institute `phased`. Only `plain` has trials."""


def phased_vcf():
    """With REF and ALT swapped at every third marker."""
    lines = ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(MADE.genotypes.clones[IS_PHASED])]
    for row, marker in enumerate(MADE.genotypes.markers.itertuples()):
        dosages = MADE.genotypes.calls[row, IS_PHASED] // 100
        haplotypes = (dosages + np.outer([1, -1], MADE.phase[row, IS_PHASED])) // 2
        alleles = f"{marker.ref} {marker.alt}"
        if row % 3 == 0:
            alleles = f"{marker.alt} {marker.ref}"
            haplotypes = 1 - haplotypes
        calls = " ".join(f"{first}|{second}" for first, second in haplotypes.T)
        lines.append(f"{marker.chrom} {marker.pos} {marker.marker} {alleles} . . . GT {calls}")
    return "\n".join(["##fileformat=VCFv4.2", *lines, ""]).replace(" ", "\t")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("progeny")
    plain = MADE.genotypes.take(clones=~IS_PHASED)
    write_vcf(landing(folder, "plain", "genotypes", "calls.vcf.gz"), plain)
    write(folder, "landing/phased/genotypes/calls.vcf", phased_vcf())
    rng = np.random.default_rng(0)
    truth = plain.dosages() @ rng.normal(0, 0.1, 240)
    plots = pd.DataFrame({"trial": "t", "rep": np.repeat([1, 2], 45), "clone": np.tile(plain.clones, 2)})
    plots["weight"] = 20 + np.tile(truth, 2) + rng.normal(0, 0.3, 90)
    write(folder, "landing/plain/trials/2024/plots.csv", plots.to_csv(index=False))
    pedigree = MADE.parentage.pivot(index="clone", columns="role", values="parent")
    write(folder, "landing/plain/germplasm/pedigree.csv", pedigree.to_csv())
    write(folder, "reference/map.csv", MADE.places[["marker", "linkage_group", "cm"]][::4].to_csv(index=False))
    write(folder, "breedhouse.toml", SETTINGS)
    return refreshed(Site.at(folder), "crosses")


@pytest.fixture
def copy(site, tmp_path):
    return Site.at(shutil.copytree(site.root, tmp_path / "site", symlinks=True))


def test_the_sd_is_that_of_the_true_haplotypes(site):
    crosses = query(site, "select female, male, sd from crosses where training = 'plain'")
    effects = query(site, "select marker, effect from marker_effects where training = 'plain'").set_index("marker")
    additive = effects["effect"].reindex(MADE.places["marker"], fill_value=0).to_numpy()
    additive = additive / value(site, "select sd_genetic from index_terms where training = 'plain'")
    pairs = np.column_stack([MADE.genotypes.index.get_indexer(crosses[role]) for role in ("female", "male")])
    parents = parents_of(MADE.genotypes, MADE.places, MADE.phase)
    expected = predict_crosses(parents, Effects.of(additive, np.ones(240)), pairs).sd[:, 0]
    from_file = IS_PHASED[pairs].all(axis=1)
    assert from_file.sum() == 105
    np.testing.assert_allclose(crosses["sd"][from_file], expected[from_file], rtol=1e-4)
    assert np.median(np.abs(crosses["sd"] / expected - 1)[~from_file]) < 0.05


def test_the_tables_say_where_phase_and_places_come_from(site):
    phase = query(site, "from parent_phase where training = 'plain'").groupby("panel").sum(numeric_only=True)
    assert phase.loc["phased", "n_from_file"] == phase.loc["phased", "n_heterozygous"] > 0
    assert phase.loc["plain", "n_from_file"] == 0
    assert phase.loc["plain", "n_from_parents"] > phase.loc["plain", "n_heterozygous"] / 3
    counts = query(site, "select placed_by, count(*) from marker_places where panel = 'plain' group by 1")
    assert dict(counts.to_numpy()) == {"name": 60, "position": 180}


def test_an_index_on_merit_waits_for_no_other_model_and_an_edit_phases_nothing(copy):
    on_merit = SETTINGS.replace('model = "gblup"', "").replace("weight = 1", "weight = -1")
    write(copy, "breedhouse.toml", on_merit.replace("[model]", "[model]\nmin_clones = 20"))
    steps = {line.split()[0] for line in run_steps(copy, "crosses")}
    assert {"rank_by_index", "plan_crosses"} <= steps
    assert not steps & {"phase_panel", "fit_models", "score_clones"}
    states = query(copy, "select table_name, state from table_status").set_index("table_name")["state"]
    assert states[["crosses", "gebv"]].tolist() == ["fresh", "stale"]


def test_candidates_without_a_stored_phase_are_phased_and_get_the_same_spreads(site, copy):
    sql = "select sd from crosses order by training, female, male"
    with open_session(copy) as session:
        assert session.database.query("select count(*) from clone_phase") == [(60,)]
        for part in phase_panel.parts(session)[0]:
            phase_panel.drop(session, part)
        plan_crosses.run(session, {"training": "plain"})
        np.testing.assert_allclose(np.ravel(session.database.query(sql)), query(site, sql)["sd"])


def test_without_a_map_the_set_rate_is_used_and_a_note_says_so(copy):
    (copy.root / "reference/map.csv").unlink()
    assert not [step for step in run_steps(copy, "marker_places") if step.startswith("read_file_phase")]
    assert "assumes 1 cM per Mb" in value(copy, "select message from notes where subject = 'plain, genetic map'")
    assert value(copy, "select max(cm) from marker_places") == pytest.approx(MADE.genotypes.markers["pos"].max() / 1e6)


def test_beagle_that_is_not_there_is_named(copy, monkeypatch):
    monkeypatch.setenv("PATH", "")
    write(copy, "breedhouse.toml", SETTINGS + 'method = "beagle"\n')
    assert "no `beagle` is on the PATH" in refresh(copy, None, select=["crosses"]).failed[0]
