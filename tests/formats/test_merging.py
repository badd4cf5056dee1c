"""Matching markers, merging files, the joint panel and quality control."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.joint import join_panels
from breedhouse.genotypes.match import match_markers
from breedhouse.genotypes.matrix import FULL, MISSING, NOT_TYPED, Genotypes, flip
from breedhouse.genotypes.merge import merge_files
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.qc import quality_control
from breedhouse.simulate.programme import simulate_programme
from tests.formats.writers import panel

QC = QcOptions()


def random_panel(n_clones, n_markers, prefix="c", seed=0):
    rng = np.random.default_rng(seed)
    alleles = ["".join(rng.choice(list("ACGT"), 2, replace=False)) for _ in range(n_markers)]
    dosages = rng.binomial(2, rng.uniform(0.1, 0.9, n_markers), (n_clones, n_markers))
    return panel(dosages, [f"{prefix}{i:03}" for i in range(n_clones)], alleles=alleles)


def swapped(genotypes, rows, *, unnamed=False):
    calls, markers = genotypes.calls.copy(), genotypes.markers.copy()
    flip(calls, rows)
    markers.loc[rows, ["ref", "alt"]] = markers.loc[rows, ["alt", "ref"]].to_numpy()
    return Genotypes(genotypes.clones, markers.assign(ref=None, alt=None) if unnamed else markers, calls)


def described(genotypes, **columns):
    return replace(genotypes, markers=genotypes.markers.assign(**columns))


def every_third(genotypes):
    return np.arange(genotypes.n_markers) % 3 == 0


def test_alleles_decide_and_a_fixed_marker_may_name_only_one():
    a = panel([[0, 1, 2, 1, 1]], alleles=["AG"] * 5)
    b = panel([[0, 1, 2, 0, 0]], alleles=["AG", "GA", "AC", ("A", None), ("G", None)])
    match = match_markers(a, b)
    assert (match.in_b.tolist(), match.irreconcilable.tolist()) == ([0, 1, 3, 4], [2])
    assert match.oriented(b).ravel().tolist() == [0, 100, 0, 200]


def test_names_serve_without_positions_but_made_up_ones_do_not():
    a = described(random_panel(3, 3), marker=["x", "y", "unnamed_5"])
    assert match_markers(a, described(a, chrom=None, pos=None)).in_a.tolist() == [0, 1]


def test_another_genome_build_is_not_merged_by_position():
    a = random_panel(5, 200)
    by_chance = match_markers(a, random_panel(5, 200, seed=1))
    assert by_chance.is_other_build
    assert not len(by_chance.in_a)
    moved = match_markers(a, described(a, pos=a.markers["pos"] + 1000))
    assert moved.in_a.tolist() == moved.in_b.tolist() == list(range(200))


def test_on_the_other_strand_the_calls_decide_for_palindromes():
    a = random_panel(40, 200)
    other = {column: a.markers[column].str.translate(str.maketrans("ACGT", "TGCA")) for column in ("ref", "alt")}
    match = match_markers(a, described(a, **other))
    assert (len(match.in_a), match.flipped.any()) == (200, False)


def test_shared_clones_orient_a_file_without_alleles():
    a = random_panel(60, 300)
    b = swapped(a.take(clones=np.arange(20)), every_third(a), unnamed=True)
    match = match_markers(a, b)
    assert len(match.in_a) >= 295
    assert (match.oriented(b) == a.calls[match.in_a, :20]).all()


def test_frequency_and_ld_orient_it_without_shared_clones():
    a, b = simulate_programme(seed=3, n_markers=1200, n_chromosomes=3, swapped=0, seasons=["1"]).genotypes.values()
    match = match_markers(a, swapped(b, every_third(b), unnamed=True))
    assert len(match.in_a) + len(match.doubtful) == 1200
    assert len(match.in_a) > 300
    assert (match.flipped != every_third(b)[match.in_b]).mean() < 0.01


def test_markers_without_any_signal_are_left_out():
    rng = np.random.default_rng(0)
    a, b = (panel(rng.binomial(2, 0.5, (50, 100)), [f"{p}{i}" for i in range(50)]) for p in "ab")
    assert len(match_markers(a, described(b, ref=None, alt=None)).doubtful) >= 98


@settings(max_examples=10)
@given(st.integers(1, 11), st.integers(1, 79), st.permutations(range(4)))
def test_any_split_into_files_merges_back(clones, markers, order):
    whole = random_panel(12, 80)
    parts = [
        whole.take(markers=rows, clones=columns)
        for rows in np.split(np.arange(80), [markers])
        for columns in (np.arange(clones + 1), np.arange(clones, 12))
    ]
    parts[1] = swapped(parts[1], every_third(parts[1]))
    merged = merge_files({str(i): parts[i] for i in order}, QC)
    assert not merged.warnings
    match = match_markers(whole, merged.genotypes)
    assert (match.oriented(merged.genotypes) == whole.calls).all()


def test_repeated_samples_fill_gaps_or_are_reported():
    whole = random_panel(4, 120)
    first = Genotypes(np.array(["a", "a", "b"], object), whole.markers, whole.calls[:, [0, 0, 1]].copy())
    first.calls[:10, 0] = first.calls[10:15, 1] = first.calls[:5, 2] = MISSING
    merged = merge_files({"1": first, "2": Genotypes(np.array(["b"], object), whole.markers, whole.calls[:, [2]])}, QC)
    assert (merged.genotypes.calls == whole.calls[:, [0, 2]]).all()
    assert [(subject, "samples differ" in message) for subject, message in merged.warnings] == [("b", True)]


def test_a_low_density_batch_costs_neither_markers_nor_clones():
    whole = random_panel(50, 300)
    files = {
        "dense": whole.take(clones=np.arange(10)),
        "sparse": whole.take(markers=np.arange(20), clones=np.arange(10, 50)),
    }
    merged = merge_files(files, QC).genotypes
    clones, markers, _ = quality_control(merged, QC)
    assert (merged.calls[20:, 10:] == NOT_TYPED).all()
    assert clones["left_out"].isna().sum() == 50
    assert markers["left_out"].isna().sum() == 300


def test_a_shallow_file_does_not_cost_the_markers_of_a_deep_one():
    whole = random_panel(6, 60)
    shallow, deep = (
        described(whole.take(clones=np.arange(3)), depth=1.0),
        described(whole.take(clones=np.arange(3, 6)), depth=30.0),
    )
    merged = merge_files({"a": shallow, "b": deep}, QC).genotypes
    assert (merged.markers["depth"] == 30).all()
    assert (merged.calls <= FULL).all(axis=0).tolist() == [False] * 3 + [True] * 3


def test_quality_control_gives_each_its_first_reason():
    calls = described(random_panel(10, 110), depth=[5.0] + [9.0] * 109, score=[1, 0.79] + [0.8] * 108)
    calls.markers.loc[2, "alt"] = "AT"
    calls.markers.loc[55:, "chrom"] = "2"
    calls.calls[:, 0] = calls.calls[55:, 1] = calls.calls[3, 2:4] = calls.calls[4, 2] = MISSING
    clones, markers, steps = quality_control(calls, QC)
    assert clones["left_out"].dropna().str.endswith("chromosome").to_dict() == {0: False, 1: True}
    assert markers["left_out"].dropna().str.split().str[0].to_dict() == {
        0: "mean",
        1: "imputation",
        2: "not",
        3: "more",
    }
    assert sum(count for _, _, count in steps) == 6


def institutes(**markers):
    whole = described(random_panel(30, 400), left_out=None, position=np.arange(400))
    return whole, {
        name: whole.take(markers=rows, clones=np.arange(10) + 10 * i) for i, (name, rows) in enumerate(markers.items())
    }


def test_the_joint_panel_counts_one_allele():
    whole, panels = institutes(a=np.arange(400), b=np.arange(50, 400), c=np.arange(350))
    joint = join_panels(panels | {"b": swapped(panels["b"], every_third(panels["b"]))})
    assert (joint.genotypes.calls == whole.calls[50:350]).all()
    assert joint.origins.tolist() == [name for name in "abc" for _ in range(10)]


def test_an_institute_with_few_shared_markers_stays_out_of_the_joint_panel():
    _, panels = institutes(a=np.arange(30), b=np.arange(400), c=np.arange(400))
    joint = join_panels(panels)
    assert (joint.genotypes.n_markers, set(joint.origins)) == (400, {"b", "c"})
    assert [subject for subject, _ in joint.warnings] == ["a"]
    assert join_panels(panels, QcOptions(min_joint_markers=30)).genotypes.calls.shape == (30, 30)


def test_two_institutes_without_shared_markers_have_no_joint_panel():
    with pytest.raises(NotEnoughDataError, match="share only 5 markers"):
        join_panels(institutes(a=np.arange(200), b=np.arange(195, 400))[1])
