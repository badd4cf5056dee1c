"""Markers' places on the genetic map."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.progeny.map_positions import linkage_order, map_notes, on_main_chromosome, place_markers


def markers(*rows):
    return pd.DataFrame(rows, columns=["marker", "chrom", "pos"])


def genetic_map(*rows, file="map.csv"):
    return pd.DataFrame(rows, columns=["marker", "linkage_group", "cm", "chrom", "pos"]).assign(file=file)


def test_by_name_then_by_position_then_by_rate():
    own = markers(("a", "1", 1e6), ("b", "1", 2e6), ("c", "1", 5e6), ("end", "1", 6e6), ("d", "2", 2e6))
    own = pd.concat([own, markers(("tag", None, None), ("lost", None, None))])
    listed = genetic_map(("a", "I", 10, None, None), ("c", "I", 30, None, None), ("tag", "I", 12, None, None))
    places = place_markers(own, listed, cm_per_mb=3)
    np.testing.assert_allclose(places["cm"], [10, 15, 30, 35, 6, 12, np.nan])
    assert places["placed_by"][:6].tolist() == ["name", "position", "name", "position", "rate", "name"]
    order, morgans = linkage_order(places)
    assert places["marker"][order].tolist() == ["a", "tag", "b", "c", "end", "d", "lost"]
    np.testing.assert_allclose(morgans, [np.inf, 0.02, 0.03, 0.15, 0.05, np.inf, np.inf])
    unplaced, by_rate = map_notes(places, 3)
    assert "1 (lost) of 7" in unplaced
    assert "3 cM per Mb for 1 of 7" in by_rate


@pytest.mark.parametrize("direction", [1, -1])
def test_a_misplaced_marker_does_not_bend_the_map(direction):
    listed = genetic_map(*((f"x{i}", "1", direction * (90 if i == 5 else i), "1", i * 1000) for i in range(1, 21)))
    places = place_markers(markers(("a", "1", 4500), ("b", "1", 15500)), listed)
    np.testing.assert_allclose(direction * places["cm"], [4.5, 15.5], atol=1)


def test_a_file_per_chromosome_may_reuse_the_name_of_a_linkage_group():
    files = [genetic_map((f"x{c}", "1", 0, c, 1), (f"y{c}", "1", 10, c, 101), file=f"{c}.map") for c in "12"]
    places = place_markers(markers(("a", "1", 51), ("b", "2", 11)), pd.concat(files))
    assert places["cm"].tolist() == [5, 1]
    assert np.isinf(linkage_order(places)[1]).all()


def test_two_maps_are_not_mixed_on_one_chromosome():
    own = markers(*((name, "1", 100 * i) for i, name in enumerate("abcd", 1)))
    fuller = genetic_map(("a", "1", 0, None, None), ("b", "1", 1, None, None), ("d", "1", 3, None, None))
    other = genetic_map(("c", "1", 70, None, None), file="other.csv")
    assert place_markers(own, pd.concat([fuller, other]))["cm"].tolist() == [0, 1, 2, 3]


def test_positions_on_another_genome_build_are_not_used():
    listed = genetic_map(("a", "1", 0, "1", 900), ("c", "1", 10, "1", 990), ("x", "1", 9, "1", 150))
    assert place_markers(markers(("a", "1", 100), ("b", "1", 150), ("c", "1", 200)), listed)["cm"][1] == 5


def test_markers_without_any_place_get_a_note():
    [note] = map_notes(place_markers(pd.DataFrame({"marker": ["a", "b"]})), 4)
    assert "means but no spread" in note


def test_a_scaffold_that_the_map_joins_to_a_chromosome_is_told_apart():
    listed = genetic_map(*((name, "1", cm, None, None) for cm, name in enumerate("abc")))
    places = place_markers(markers(("a", "1", 1), ("b", "scaffold", 5), ("c", "1", 9), ("d", "2", 1)), listed)
    assert on_main_chromosome(places, np.array([0, 1, 0, 2])).tolist() == [True, False, True, True]


@pytest.mark.parametrize(("mb", "cm"), [(0.1, 0.4), (30, 120), (200, 130), (700, 133)])
def test_without_a_map_a_long_chromosome_gets_the_usual_length_and_a_scaffold_does_not_count(mb, cm):
    own = markers(("a", "1", 1), ("b", "1", mb * 1e6), ("c", "2", 1), ("d", "2", mb * 1e6), ("e", "scaffold", 500))
    assert place_markers(own)["cm"][1] == pytest.approx(cm)
