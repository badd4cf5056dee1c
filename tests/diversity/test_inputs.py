"""Genetic maps, passports and coordinates."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.diversity.groups import passport_labels, passport_of
from breedhouse.diversity.options import GroupOptions
from breedhouse.diversity.origins import degrees
from breedhouse.errors import InputError
from breedhouse.formats.genotypes.genetic_map import read_genetic_map
from tests.sites import write


def read(folder, text):
    return read_genetic_map(write(folder, "map.txt", text))


@pytest.mark.parametrize(
    "text",
    [
        "marker,linkage_group,cM\n007,1,0\nm2,1,12.5\n",
        "\ufeffConsensus map\r\n\r\nChr;SNP;Pos;Position (cM)\r\n1;007;100;0\r\n1;m2;900;12,5\r\n",
        "Locus\tLG\tPosition\n007\t1\t0\nLocus\tLG\tPosition\nm2\t1\t12.5\n",
    ],
)
def test_a_map_reads_however_it_is_saved(tmp_path, text):
    places, rows_read, doubts = read(tmp_path, text)
    places = places[["marker", "linkage_group", "cm"]]
    assert (places.to_numpy().tolist(), rows_read, doubts) == ([["007", "1", 0], ["m2", "1", 12.5]], 2, [])


@pytest.mark.parametrize(
    "text",
    [
        ">chr1 marker,lg,cm\nACGT\n",
        f"marker,lg,cm,sequence\nm1,1,0,{'ACGT' * 8}[A/G]{'ACGT' * 4}\n",
        "marker,chrom,pos\nm1,1,100\n",
        "chr1\t5000\t6\t60\t61\n",
    ],
)
def test_other_files_are_passed_over(tmp_path, text):
    assert read(tmp_path, text) is None


def test_a_table_of_positions_without_distances_is_passed_over(tmp_path):
    assert read(tmp_path, "1\tm1\t0\t100\n1\tm2\t0\t900\n") is None
    assert read(tmp_path, "chr1\t100\t200\t7\n") is None


@pytest.mark.parametrize(
    "text",
    [
        "S2_100;100;   -0.2\nS2_900;900;    12.5\n",
        "2\tS2_100\t-0.2\t100\n2\tS2_900\t12.5\t900\n0\tlost\t0\t0\n",
        "2 . -0.2 100\n2  .  12.5  900\n",
        "2 S2_100 -0.2 100 A G\n2 S2_900 12.5 900 C T\n",
        "chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n2 100 3.1 -0.2\n2 900 0.4 12.5\n",
        "marker,cM\nS2_100,-0.2\nS2_900,12.5\n",
        "chrom,bp,cM\n2,100,-0.2\n2,9e2,12.5\n",
    ],
)
def test_a_map_gives_the_place_in_the_genome_by_column_or_by_name(tmp_path, text):
    places, _, _ = read(tmp_path, text)
    assert places.to_numpy().tolist() == [["S2_100", "2", -0.2, "2", 100], ["S2_900", "2", 12.5, "2", 900]]


def test_a_map_in_morgans_is_doubted(tmp_path):
    assert "morgans" in read(tmp_path, "1 a 0.01 100\n1 b 1.2 30000000\n")[2][0]


def test_a_genome_s_index_is_passed_over_but_a_damaged_table_is_refused(tmp_path):
    assert read_genetic_map(write(tmp_path, "genome.fa.gz.bwt", bytes(range(256)))) is None
    with pytest.raises(InputError):
        read_genetic_map(write(tmp_path, "map.csv", bytes(range(256))))


def test_unplaced_and_contradictory_markers_are_counted(tmp_path):
    places, _, doubts = read(tmp_path, "marker,lg,cm\na,1,0\na,1,0\nb,1,NA\nc,1,2\nc,2,2\n")
    assert list(places["marker"]) == ["a"]
    assert [doubt.split(": ")[1] for doubt in doubts] == ["1.", "1, such as 'c'."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("marker,lg,cm\na,1,0\nb,1,far\n", "line 3, column 'cm': 'far' is not a position"),
        ("marker,lg,position\na,1,2500000\n", "line 2, column 'position': '2500000' is not a position"),
        ("marker,cm\na,0\n", "no column `linkage_group`"),
        ("marker,lg,cm\n", "no marker has exactly one position"),
    ],
)
def test_a_bad_map_is_refused_with_the_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text", ["-12.5", "−12,500", "12.5 s", "S12.5", "12°30'S", "-12° 30′ 00″", "123000S", "1230--S"]
)
def test_latitudes_in_the_usual_spellings(text):
    assert degrees(text, "NS", 90) == -12.5


@pytest.mark.parametrize("text", ["91", "12.5 W", "-12 N", "12°75'", "north", "", "1e1", "123000"])
def test_other_latitudes_are_not_guessed(text):
    assert np.isnan(degrees(text, "NS", 90))


def test_an_institute_s_own_passport_wins_and_others_fill_in():
    rows = [("a", "x", "Peru"), ("a", "y", "Peru"), ("a", "elsewhere", "Peru"), ("b", "x", "Togo")]
    passport = pd.DataFrame(rows, columns=["institute", "clone", "value"]).assign(attribute="country")
    found = passport_of(passport, np.array(["x", "y"]), "b")
    assert found["country"].to_dict() == {"x": "Togo", "y": "Peru"}
    chosen = dict(passport_labels(found, GroupOptions(columns=["Country", "absent"])))
    assert {name: len(labels) for name, labels in chosen.items()} == {"country": 2, "absent": 0}


def test_columns_about_flowering_and_stock_make_groups_only_if_they_are_named():
    columns = ["region", "flowers", "sex", "flowering_start", "days_to_flowering", "in_field", "latitude"]
    passport = pd.DataFrame("x", ["a", "b"], columns)
    assert list(dict(passport_labels(passport, GroupOptions()))) == ["region"]
    assert list(dict(passport_labels(passport, GroupOptions(columns=["sex"])))) == ["sex"]
