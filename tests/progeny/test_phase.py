"""Phase: from LD, from parents, from files and from Beagle."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.formats.genotypes.vcf_phase import read_phase
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.progeny import cohort
from breedhouse.progeny.cohort import add_file_phase, cohort_of, phase_from_parents, with_file_phase
from breedhouse.progeny.packing import pack_phase, unpack_phase
from breedhouse.progeny.phasing import FROM_FILE, phase_clones
from breedhouse.simulate.phased import simulate_phased, switch_error
from breedhouse_resources.beagle_phase import beagle_phaser
from tests.sites import program, write

pytestmark = pytest.mark.slow

HEADER = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a|1 b|2\n"


@pytest.fixture(scope="module")
def made():
    return simulate_phased(seed=6, n_founders=16, n_families=8, n_markers=500, n_chromosomes=1, error=0.005)


def test_ld_gives_the_phase_and_parents_improve_it(made):
    calls = made.genotypes.calls
    by_ld = phase_clones(calls, made.places)
    with_parents = phase_clones(calls, made.places, phase_from_parents(made.genotypes, np.arange(96), made.parentage))
    assert switch_error(with_parents, made.phase, made.places) < switch_error(by_ld, made.phase, made.places) < 0.02
    agreement = (with_parents * made.phase)[:, 16:]
    assert (agreement > 0).sum() > 0.99 * np.count_nonzero(agreement), "the mother's haplotype comes first"
    np.testing.assert_array_equal(by_ld, phase_clones(calls, made.places))


def test_duplicates_do_not_confirm_each_others_errors(made):
    once = switch_error(phase_clones(made.genotypes.calls, made.places), made.phase, made.places)
    twice = phase_clones(np.tile(made.genotypes.calls, 2), made.places)
    assert switch_error(twice, np.tile(made.phase, 2), made.places) < 2 * once


@pytest.mark.slow
def test_the_embedded_phaser_is_about_as_good_as_beagle(made, tmp_path):
    known = np.zeros_like(made.phase)
    theirs = beagle_phaser(program("beagle"), tmp_path)(made.genotypes.calls, made.places, known)
    their_error = switch_error(theirs, made.phase, made.places)
    assert their_error < 0.03
    assert switch_error(phase_clones(made.genotypes.calls, made.places), made.phase, made.places) < 1.5 * their_error


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 100), st.integers(1, 9))
def test_any_calls_are_phased_and_a_files_phase_is_kept(seed, n_markers, n_clones):
    rng = np.random.default_rng(seed)
    calls = rng.choice(np.array([0, 20, 100, 100, 130, 200], np.uint8), (n_markers, n_clones))
    is_het = (calls == 100) | (calls == 130)
    known = rng.integers(-2, 3, calls.shape, dtype=np.int8)
    places = pd.DataFrame({"file": None, "linkage_group": rng.choice(["1", "2"], n_markers)})
    places["cm"] = rng.choice([0, 0.1, 5, 900, np.nan], n_markers)
    phase = phase_clones(calls, places, known)
    np.testing.assert_array_equal(np.abs(phase), is_het)
    is_given = is_het & (np.abs(known) == FROM_FILE)
    np.testing.assert_array_equal(phase[is_given], np.sign(known[is_given]))
    np.testing.assert_array_equal(unpack_phase(pack_phase(phase), np.arange(n_clones)), phase)


def test_a_large_panel_is_cut_to_the_candidates_and_their_kin(made, monkeypatch):
    monkeypatch.setattr(cohort, "MIN_COHORT", 24)
    monkeypatch.setattr(cohort, "MIN_RELATIVES", 5)
    chosen = set(made.genotypes.clones[cohort_of(made.genotypes, ["c16"], made.parentage)])
    assert len(chosen) == 24
    assert {f"c{i}" for i in range(16, 26)} | set(made.parentage.query("clone == 'c16'")["parent"]) <= chosen


def test_parents_that_contradict_each_other_say_nothing():
    trio = Genotypes.from_dosages(np.array([[1, 1, 1, 1], [2, 1, 1, 0], [0, 2, 1, 0]]), ["child", "f", "m"])
    parentage = pd.DataFrame({"clone": "child", "role": ["female_parent", "male_parent"], "parent": ["f", "m"]})
    assert phase_from_parents(trio, np.array([0]), parentage)[:, 0].tolist() == [1, -1, 0, 0]


def test_a_chromosome_takes_its_phase_from_one_sample_that_fits():
    calls = np.array([100, 100, 100, 100, 100, 0, 0], np.uint8)
    chromosomes = np.array([0, 0, 0, 1, 1, 1, 1])
    known = np.zeros(7, np.int8)
    for signs in ([1, -1, 0, 1, 0, 0, 0], [0, 0, 1, -1, 1, 0, 0], [1, 1, 1, 1, 1, 1, 1]):
        add_file_phase(known, calls, chromosomes, np.array(signs, np.int8))
    assert known.tolist() == [2, -2, 0, -2, 2, 0, 0]
    from_parents = np.array([-1, 1, 1, -1, 0, 0, 0], np.int8)
    assert with_file_phase(from_parents[:, None], known[:, None], chromosomes)[:, 0].tolist() == [-2, 2, 1, -2, 2, 0, 0]


def phase_in(folder, *lines):
    body = "".join(f"{line[0]} {pos} . A C . . x=0|1 {line[2:]}\r\n" for pos, line in enumerate(lines, 1))
    rows, packed, doubts = read_phase(write(folder, "calls.vcf", (HEADER + body).replace(" ", "\t")))
    return rows.tolist(), unpack_phase(packed, np.arange(2)).tolist() if len(rows) else [], doubts


def test_only_phased_heterozygous_calls_are_read(tmp_path):
    lines = "1 GT 0|1 1|0", "1 GT 0/1 1|1", "1 DS:GT 1:1|0 .:.|.", "1 GT:PGT 0/1:0|1 0/1:1|0", "1 GT |0|1 0/1"
    assert phase_in(tmp_path, *lines) == ([0, 2, 4], [[-1, 1], [1, 0], [-1, 0]], [])


def test_only_the_largest_phase_set_of_a_chromosome_is_kept(tmp_path):
    lines = "1 GT:PS 0|1:1 1|0:1", "1 GT:PS 0|1:2 1|0:1", "1 GT:PS 1|0:2 1|0:3", "2 GT:PS 1|0:9 0|1:."
    _, signs, [doubt] = phase_in(tmp_path, *lines)
    assert signs == [[0, 1], [-1, 1], [1, 0], [1, -1]]
    assert doubt.startswith("2 of 8 phased calls")


def test_bars_that_a_converter_wrote_are_not_phase(tmp_path):
    rows, _, [doubt] = phase_in(tmp_path, *["1 GT 0|1 0|1"] * 100)
    assert not rows
    assert "same order" in doubt
