"""Diversity as a curator meets it: files in, tables and a page out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from breedhouse.diversity.tocher import adjusted_clone_means
from breedhouse.formats.genotypes.hapmap_writer import write_hapmap
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.simulate.admixed import simulate_admixed
from breedhouse_orchestration.cli import main
from breedhouse_orchestration.demo.site import landing
from breedhouse_resources.site import Site
from tests.sites import page_of, query, refreshed, run_steps, simulated_site, value, write
from tests.stored_pages import unpacked

pytestmark = pytest.mark.slow

TABLES = ("fst", "ancestry", "trees", "duplicates", "tocher_groups")
QUICK = "[clusters]\nmax_k = 5\n[ancestry]\nmax_k = 4\n"


def genebank(folder, panel, passport=None, settings=QUICK):
    write_hapmap(landing(folder, "bank", "genotypes", "calls.hmp.txt"), panel)
    if passport is not None:
        passport.to_csv(landing(folder, "bank", "germplasm", "passport.csv"), index=False)
    write(folder, "breedhouse.toml", settings)
    return Site.at(folder)


def notes(site):
    return "\n".join(query(site, "SELECT subject || ': ' || message FROM notes").iloc[:, 0])


@pytest.fixture(scope="module")
def raw_gbs(tmp_path_factory):
    """Half of the calls missing, no positions, no trials, and a passport with every kind of trouble."""
    panel, truth = simulate_admixed(seed=4, k=3, n_clones=120, n_markers=3000, fst=0.25, missing=0.5)
    countries = np.array(["Senegal", "NER", "India"], object)[truth.argmax(axis=1)]
    panel.calls[:25, countries == "India"] = 255
    countries[0], countries[-1] = "SENEGAL", "Atlantis"
    passport = pd.DataFrame({"clone": panel.clones, "country": countries, "remarks": "about " + panel.clones})
    passport["cluster"] = np.where(np.arange(120) % 2, "<b>$odd$</b>", "it's even")
    passport.loc[:2, ["latitude", "longitude"]] = [["14°30'N", "16,5 W"], ["95", "2"], ["0", "0"]]
    passport.loc[len(passport)] = {"clone": "never typed", "country": "Mali"}
    site = genebank(tmp_path_factory.mktemp("gbs"), panel, passport, QUICK + "second_pass = true\n")
    places = panel.markers[["marker"]].assign(LG=np.arange(3000) % 7, cM=np.arange(3000) / 20)
    write(site, "reference/map.csv", places.to_csv(index=False))
    return refreshed(site, *TABLES)


def test_raw_gbs_gives_its_structure(raw_gbs):
    assert value(raw_gbs, "SELECT k FROM ancestry_fits WHERE is_chosen") == 3
    assert value(raw_gbs, "SELECT max(cluster) FROM clusters") == 3
    sums = query(raw_gbs, "SELECT sum(proportion) AS total FROM ancestry GROUP BY k, clone")["total"]
    assert list(sums) == pytest.approx([1] * 4 * 120)
    assert list(query(raw_gbs, "SELECT k FROM subgroup_ancestry_fits WHERE is_chosen")["k"]) == [1, 1, 1]
    assert list(query(raw_gbs, "SELECT DISTINCT unit FROM ld_decay_curves")["unit"]) == ["cM"]
    assert value(raw_gbs, "SELECT count(*) FROM kinship") == 0
    assert "bank, kinship: 0 common markers passed" in notes(raw_gbs)


def test_trouble_in_a_passport_is_skipped_and_counted(raw_gbs):
    groupings = query(raw_gbs, "FROM groupings").set_index("grouped_by")
    assert set(groupings.index) == {"cluster", "country", "passport_cluster", "remarks"}
    assert list(groupings.loc["country", ["n_groups", "n_clones", "n_too_small", "n_not_genotyped"]]) == [3, 119, 1, 1]
    assert "120 values are taken for free text" in groupings.loc["remarks", "skipped"]
    assert abs(groupings.loc["passport_cluster", "fst"]) < 0.005
    pairs = query(raw_gbs, "FROM fst WHERE grouped_by = 'country' ORDER BY ALL")
    assert list(pairs["group_a"] + " " + pairs["group_b"]) == ["India NER", "India Senegal", "NER Senegal"]
    assert pairs["fst"].between(0.15, 0.25).all()
    assert value(raw_gbs, "SELECT n_markers_missing FROM group_diversity WHERE group_name = 'India'") >= 24
    assert "Names without genotypes in this panel: 1 (never typed)" in notes(raw_gbs)
    assert "Groups of fewer than 2 clones: 1 (Atlantis)" in notes(raw_gbs)


def test_origins_come_from_coordinates_or_else_the_country(raw_gbs):
    origins = query(raw_gbs, "SELECT latitude, longitude, placed_by FROM origins ORDER BY clone")
    assert list(origins.iloc[0]) == [14.5, -16.5, "coordinates"]
    assert list(origins["placed_by"][1:]) == ["country"] * 118
    assert "not understood: 3 (0 / 0, 95 / 2, Atlantis)" in notes(raw_gbs)


def test_the_page_shows_it_all_and_keeps_text_as_text(raw_gbs):
    stored = page_of(raw_gbs, "diversity")
    html = unpacked(stored)
    for heading in ("Clusters", "Ancestry", "Relationships", "Groups", "Origins", "Core collection"):
        assert f'"Heading","text":"{heading}"' in html
    assert "<b>$odd$" in html and "<b>$odd$" not in stored


def test_newick_prints_the_tree(raw_gbs):
    printed = CliRunner().invoke(main, ["newick", "bank", "--site", str(raw_gbs.root)]).output
    assert printed.count("SIM-") == 120
    assert printed.endswith(");\n")
    wrong = CliRunner().invoke(main, ["newick", "joint", "--site", str(raw_gbs.root)])
    assert wrong.exit_code == 2
    assert "These have one: bank" in wrong.output


def test_a_new_season_recomputes_only_the_tocher_groups(tmp_path, programme):
    site = refreshed(
        simulated_site(tmp_path, programme, "[clusters]\nk = 4\nmax_k = 1\n[ancestry]\nmax_k = 1\n"), *TABLES
    )
    before = query(site, "FROM tocher_groups")
    plots = pd.read_csv(site.root / "landing/coast/trials/2022/plots.csv")
    plots.loc[0, "clone"] = "a newcomer"
    write(site, "landing/coast/trials/2023/plots.csv", plots.assign(hcn=9, trial="new").to_csv(index=False))
    ran = {step.split()[0] for step in run_steps(site, *TABLES)}
    ours = {"find_duplicates", "find_clusters", "fit_ancestry", "relate_clones", "compare_groups", "read_genetic_maps"}
    assert ran & (ours | {"group_clusters"}) == {"group_clusters"}
    means = query(site, "FROM trial_means WHERE institute = 'coast'")
    members = query(site, "SELECT clone FROM clusters WHERE panel = 'coast' AND cluster = 1")
    wanted = adjusted_clone_means(means).query("trait == 'hcn'").merge(members)["value"].mean()
    found = "SELECT mean FROM tocher_groups WHERE panel = 'coast' AND cluster = 1 AND trait = 'hcn'"
    assert not query(site, "FROM tocher_groups").equals(before)
    assert value(site, found) == pytest.approx(wanted)
    assert value(site, "SELECT sum(kinship) FROM kinship WHERE panel = 'joint'") == pytest.approx(0, abs=1e-3)
    assert value(site, "SELECT avg(kinship) FROM kinship WHERE clone_a = clone_b") == pytest.approx(1, abs=0.1)


def test_a_large_panel_is_sampled_but_every_clone_is_placed(tmp_path):
    panel, _ = simulate_admixed(seed=1, k=2, n_clones=90, n_markers=300)
    site = refreshed(genebank(tmp_path, panel, settings=QUICK + "[diversity]\nmax_clones = 40\n"), *TABLES)
    assert list(query(site, "SELECT count(*), count_if(is_projected) FROM clusters").iloc[0]) == [90, 50]
    assert value(site, "SELECT count(DISTINCT clone) FROM ancestry") == 90
    assert value(site, "SELECT n_clones FROM trees") == 40
    assert value(site, "SELECT count(*) FROM kinship") == 40 * 40


@pytest.mark.parametrize(("n_clones", "n_genotypes"), [(1, 1), (3, 3), (22, 1), (22, 2)])
def test_tiny_and_uniform_panels_do_not_fail(tmp_path, programme, n_clones, n_genotypes):
    panel = programme.genotypes["coast"].take(clones=np.arange(n_clones))
    panel = replace(panel, calls=panel.calls[:, np.arange(n_clones) % n_genotypes])
    write_vcf(landing(tmp_path, "bank", "genotypes", "calls.vcf"), panel)
    write(tmp_path, "breedhouse.toml", QUICK)
    site = refreshed(Site.at(tmp_path), *TABLES)
    assert ("Likely duplicates" in unpacked(page_of(site, "diversity"))) == (n_genotypes < n_clones)
    copies = np.bincount(np.arange(n_clones) % n_genotypes)
    assert value(site, "SELECT count(*) FROM duplicates") == sum(copies * (copies - 1) // 2)
