"""The scans along the genome, against a simulated sweep, vcftools, scikit-allel's own windows and naive twins."""

import subprocess
from dataclasses import replace
from itertools import combinations

import allel
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.diversity.counts import count_group
from breedhouse.diversity.genome_windows.contrasts import Group, between_cohorts, haplotype_sample
from breedhouse.diversity.genome_windows.frequencies import frequency_scan
from breedhouse.diversity.genome_windows.grid import Grid
from breedhouse.diversity.genome_windows.haplotypes import haplotypes_of, ihs, xpehh
from breedhouse.diversity.genome_windows.options import WindowOptions
from breedhouse.diversity.genome_windows.sweeps import rank_sweeps
from breedhouse.errors import NotEnoughDataError
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.genotypes.bits import marker_planes
from breedhouse.genotypes.matrix import Genotypes, hard_calls
from breedhouse.progeny.map_positions import place_markers
from breedhouse.simulate.sweep import simulate_sweep
from breedhouse_resources.site import Site
from tests.sites import page_of, program, query, refreshed, shared, value, write

pytestmark = pytest.mark.slow

WIDTH = 3_000_000


@pytest.fixture(scope="module")
def sweep():
    return simulate_sweep(seed=1, pos=16_500_000)


def scan(genotypes, width, *groups):
    planes = marker_planes(genotypes.calls, genotypes.ploidy)
    counts = [count_group(planes, members) for members in groups]
    return frequency_scan(Grid.over(genotypes.markers, width), genotypes.markers, counts)


def test_a_simulated_sweep_is_the_top_window_and_a_tetraploid_gets_what_is_defined(tmp_path, sweep):
    panel = sweep.genotypes
    cohorts = pd.DataFrame({"clone": panel.clones, "cohort": np.repeat([2005, 2021], panel.n_clones // 2)})
    write(tmp_path, "breedhouse.toml", f"[genome_windows]\nwindow_bp = {WIDTH}\n")
    write(tmp_path, "landing/lab/germplasm/cohorts.csv", cohorts.to_csv(index=False))
    write_vcf(write(tmp_path, "landing/lab/genotypes/calls.vcf", ""), panel)
    doubled = panel.dosages()[:20] + panel.dosages()[20:40]
    potato = Genotypes.from_dosages(doubled, [f"P{number}" for number in range(20)], panel.markers, ploidy=4)
    write_vcf(write(tmp_path, "landing/cip/genotypes/calls.vcf", ""), potato)
    site = refreshed(Site.at(tmp_path), "genome_windows")

    windows = query(site, "FROM genome_windows WHERE comparison = 'early vs late'")
    [top] = windows[windows["sweep_rank"] == 1].itertuples()
    assert (top.panel, top.chrom, top.swept_in) == ("lab", sweep.chrom, "from 2021")
    assert top.start_bp <= sweep.pos <= top.end_bp
    for column, best in {"fst": "max", "xpehh": "min", "pi_b": "min"}.items():
        assert getattr(top, column) == windows[column].agg(best), column
    sizes = "SELECT n_clones_a, n_clones_b, n_phased_a, n_phased_b FROM genome_comparisons WHERE group_b = 'from 2021'"
    assert query(site, sizes).to_numpy().tolist() == [[150, 150, 30, 30]]

    counts = "SELECT count(*), count(pi_a), count(tajima_d_a), count(ihs_a) FROM genome_windows WHERE panel = 'cip'"
    assert query(site, counts).to_numpy().tolist() == [[30, 30, 30, 0]]
    assert "tetraploid" in value(site, "SELECT message FROM notes WHERE subject = 'cip, iHS and XP-EHH'")
    assert "two years" in value(site, "SELECT message FROM notes WHERE subject = 'cip, early vs late'")
    assert page_of(site, "genome_windows")


def test_windowed_fst_on_the_real_site_is_that_of_vcftools(real_site, tmp_path):
    """vcftools reads the institutes' own files, as bcftools merges them."""
    vcftools, bcftools = program("vcftools"), program("bcftools")
    site = real_site("genome_windows")
    command = [vcftools, "--gzvcf", "both.vcf.gz", "--fst-window-size", "1000000", "--positions", "shared.txt"]
    for name in ("embrapa", "iita"):
        source = shared("cassava-site/landing", name, "genotypes/gbs.vcf.gz")
        samples = subprocess.run([bcftools, "query", "-l", source], check=True, capture_output=True).stdout
        listing = write(tmp_path, f"{name}.txt", samples.replace(b" ", b"_"))  # vcftools ends a name at a space.
        command += ["--weir-fst-pop", listing]
        subprocess.run([bcftools, "view", source, "-Oz1", "-o", "copy.gz"], cwd=tmp_path, check=True)
        subprocess.run([bcftools, "reheader", "-s", listing, "copy.gz", "-o", f"{name}.gz"], cwd=tmp_path, check=True)
        subprocess.run([bcftools, "index", f"{name}.gz"], cwd=tmp_path, check=True)
    subprocess.run([bcftools, "merge", "embrapa.gz", "iita.gz", "-Oz1", "-o", "both.vcf.gz"], cwd=tmp_path, check=True)
    places = query(site, "SELECT chrom, pos FROM markers WHERE panel = 'joint'")
    places.to_csv(tmp_path / "shared.txt", sep="\t", header=False, index=False)
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    theirs = pd.read_csv(tmp_path / "out.windowed.weir.fst", sep="\t", dtype={"CHROM": str})
    ours = query(site, "FROM genome_windows WHERE comparison = 'embrapa vs iita'")
    both = ours.merge(theirs, left_on=["chrom", "start_bp", "end_bp"], right_on=["CHROM", "BIN_START", "BIN_END"])
    assert len(both) == len(ours) == len(theirs) == 423
    assert (both["n_markers"] == both["N_VARIANTS"]).all()
    np.testing.assert_allclose(both["fst"], both["WEIGHTED_FST"], atol=1e-6)


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([2, 4]), st.sampled_from([0, 0.3]))
def test_windows_equal_those_of_scikit_allel_from_the_calls(seed, ploidy, missing):
    rng = np.random.default_rng(seed)
    dosages = rng.binomial(ploidy, rng.beta(0.5, 0.5, 60), (40, 60)).astype(float)
    dosages[rng.random(dosages.shape) < missing] = np.nan
    pos = np.sort([1000, 1001, *rng.integers(1, 5000, 58)])
    markers = pd.DataFrame({"marker": [f"m{number}" for number in range(60)], "chrom": "1", "pos": pos})
    panel = Genotypes.from_dosages(dosages, markers=markers, ploidy=ploidy)
    is_first = np.arange(40) < 15
    ours = scan(panel.take(markers=rng.permutation(60)), 1000, is_first, ~is_first)

    whole = hard_calls(panel.calls, ploidy)[:, :, None]
    calls = allel.GenotypeArray(np.where(whole < 0, -1, np.arange(ploidy) < whole).astype(np.int8))
    groups = [np.flatnonzero(is_first), np.flatnonzero(~is_first)]
    first, second = (calls.count_alleles(1, subpop=group) for group in groups)
    windows = {"windows": ours[["start_bp", "end_bp"]].to_numpy()}
    per_base, _, n_bases, n_markers = allel.windowed_diversity(pos, second, **windows)
    assert list(ours["n_markers"]) == list(n_markers)
    np.testing.assert_allclose(ours["pi_b"], per_base * n_bases / n_markers)
    np.testing.assert_allclose(ours["tajima_d_a"], allel.windowed_tajima_d(pos, first, **windows)[0])
    np.testing.assert_allclose(ours["fst_hudson"], allel.windowed_hudson_fst(pos, first, second, **windows)[0])
    if ploidy == 2:
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(ours["fst"], allel.windowed_weir_cockerham_fst(pos, calls, groups, **windows)[0])


def test_markers_without_a_place_are_in_no_window():
    markers = pd.DataFrame(
        {"marker": list("abcde"), "chrom": ["10", "2", None, "2", "2"], "pos": [5, 1001, 7, None, 0]}
    )
    grid = Grid.over(markers, 1000)
    assert grid.windows.to_numpy().tolist() == [["2", 1001, 2000], ["10", 1, 1000]]
    assert list(grid.locate(markers)) == [1, 0, -1, -1, -1]
    with pytest.raises(NotEnoughDataError, match="No marker has a chromosome"):
        Grid.over(markers[2:], 1000)


def integrated_homozygosity(haplotypes, cm, core):
    """From every pair of haplotypes, by trapezoids, up to the first marker at which EHH is 0.05 or less."""
    same = np.array([first == second for first, second in combinations(haplotypes.T, 2)])
    total = 0
    for side in (slice(core, None), slice(core, None, -1)):
        ehh = np.logical_and.accumulate(same[:, side], axis=1).mean(axis=0)
        end = np.append(np.flatnonzero(ehh <= 0.05), len(ehh))[0] + 1
        total += abs(np.trapezoid(ehh[:end], cm[side][:end]))
    return total


def test_xpehh_follows_a_naive_twin_on_the_genetic_map(sweep):
    panel = sweep.genotypes.take(markers=np.arange(100, 220))
    early, late = (haplotypes_of(panel.calls[:, own], sweep.phase[100:220, own]) for own in (np.r_[:15], np.r_[-15:0]))
    cm = np.cumsum(np.random.default_rng(0).exponential(size=panel.n_markers))
    places = place_markers(panel.markers).assign(cm=cm)
    naive = np.log([[integrated_homozygosity(own, cm, core) for own in (early, late)] for core in range(len(cm))])
    differences = naive[:, 0] - naive[:, 1]
    np.testing.assert_allclose(xpehh(early, late, places), (differences - differences.mean()) / differences.std())


def test_ihs_finds_a_sweep_under_way_whichever_allele_is_counted():
    young = simulate_sweep(seed=1, n_generations=5, pos=16_500_000)
    panel = young.genotypes
    haplotypes = haplotypes_of(panel.calls[:, -40:], young.phase[:, -40:])
    places = place_markers(panel.markers)
    scores = ihs(haplotypes, places)
    flipped = np.random.default_rng(0).integers(2, size=(panel.n_markers, 1), dtype=np.int8)
    np.testing.assert_array_equal(ihs(haplotypes ^ flipped, places), scores)
    grid = Grid.over(panel.markers, WIDTH)
    top = grid.windows.iloc[np.argmax(grid.means(grid.locate(panel.markers), np.abs(scores)))]
    assert top["chrom"] == young.chrom and top["start_bp"] - WIDTH <= young.pos <= top["end_bp"] + WIDTH
    assert np.isnan(ihs(haplotypes, places.assign(cm=0.0))).all(), "a map that stands still gives no score"


def test_cohorts_are_divided_evenly_or_as_set():
    cohorts = pd.Series(np.repeat(["2011", "2014/2015", "2019A", "untested", "C1"], [10, 12, 20, 50, 5])).rename(str)
    even = between_cohorts("lab", cohorts, WindowOptions()).groups
    assert [(group.name, len(group.clones)) for group in even] == [("before 2019", 22), ("from 2019", 20)]
    assert len(between_cohorts("lab", cohorts, WindowOptions(late_from=2012)).groups[0].clones) == 10
    with pytest.raises(NotEnoughDataError, match="42 genotyped clones are from before 2030, and 0 are later"):
        between_cohorts("lab", cohorts, WindowOptions(late_from=2030))


def test_a_haplotype_sample_has_no_duplicates_and_ignores_the_order_of_the_clones():
    group = Group("all", "lab", tuple("abcdefgh"))
    duplicates = pd.DataFrame({"clone_a": ["a", "b"], "clone_b": ["elsewhere", "elsewhere"]})
    sample = haplotype_sample(group, duplicates, 20, seed=1)
    assert len(sample) == 7 and len({"a", "b"} & set(sample)) == 1
    assert haplotype_sample(replace(group, clones=group.clones[::-1]), duplicates, 4, seed=1) == sample[:4]


def test_windows_with_few_markers_reach_the_top_no_more_often_than_others():
    rng, n_markers = np.random.default_rng(0), np.tile([5, 30], 1000)
    fst, pi_a, pi_b = rng.normal(size=(3, 2000)) * np.sqrt(0.001 + 0.02 / n_markers)
    windows = pd.DataFrame({"n_markers": n_markers, "fst": 0.1 + fst, "pi_a": 0.3 + pi_a, "pi_b": 0.3 + pi_b})
    is_top = rank_sweeps(windows, ("a", "b"), 5)["sweep_rank"] <= 100
    assert (n_markers[is_top] == 5).mean() == pytest.approx(0.5, abs=0.15)
