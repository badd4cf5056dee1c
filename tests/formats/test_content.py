"""What a file's content proves needs no setting, and what it does not prove is not guessed."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.call_rows import place_in_name
from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.formats.trials.reader import read_trials
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.genotypes.merge import merge_files
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.physical_map import placed_by_maps
from breedhouse.genotypes.qc import quality_control
from tests.sites import write


def test_a_vague_header_is_the_clone_only_without_a_rival(land):
    rows = [f"{rep},P{rep}{at},m{at},{at + rep}" for rep in (1, 2) for at in range(4)]
    with pytest.raises(InputError, match="column for the clone"):
        land("\n".join(["rep,id,material,kg", *rows]))
    assert set(land("\n".join(["rep,notes,id,kg", *rows])).observations["clone"]) == {"m0", "m1", "m2", "m3"}


def test_a_field_book_has_checks_and_no_fillers(land):
    rows = ["1,T,11,1,1,Old,3", "2,T,12,0,3,New,4", "3,T,13,0,0,FILLER 2,9", "4,T,14,2,2,Older,5"]
    found = land("\n".join(["ID,EXPT,PLOT,CHECKS,ENTRY,TREATMENT,KG", *rows]))
    assert found.seen("trial", "clone", "is_check") == [("T", "New", False), ("T", "Old", True), ("T", "Older", True)]
    assert found.set_aside["reason"].tolist() == ["the plot is a filler or a border"]


@pytest.mark.parametrize(
    ("header", "names", "folder", "expected"),
    [
        ("env", ["Ubiaja19", "Ubiaja20"], None, [["2019", "Ubiaja"], ["2020", "Ubiaja"]]),
        ("environ", ["2011.KS", "2012.NE"], "2012", [["2011", "KS"], ["2012", "NE"]]),
        ("env", ["KS_2011", "NE_2011"], "wet", [["2011-wet", "KS"], ["2011-wet", "NE"]]),
        ("env", ["KS_2011", "NE_2011"], "2012", [["2012", ""], ["2012", ""]]),
        ("trial", ["PYT-2021", "AYT-2022"], None, [["2021", ""], ["2022", ""]]),
        ("env", ["E11", "E12"], None, None),
        ("trial", ["Yield11", "Yield12"], None, None),
    ],
)
def test_the_season_may_stand_in_a_name(tmp_path, header, names, folder, expected):
    path = write(tmp_path, "plots.csv", f"{header},clone,kg\n{names[0]},a,1\n{names[1]},a,2\n")
    if expected is None:
        with pytest.raises(InputError, match="no season"):
            read_trials(path)
    else:
        assert read_trials(path, season=folder).rows[["season", "location"]].fillna("").to_numpy().tolist() == expected


def two_fields(n_reps):
    """Each has its own entries and the same two checks."""
    rng = np.random.default_rng(3)
    rows = [
        (side, rep, rep * 100 + at, clone, round(rng.normal(20, 2), 2))
        for side in ("east", "west")
        for rep in range(1, n_reps + 1)
        for at, clone in enumerate(rng.permutation(["c1", "c2", *(f"{side}{entry}" for entry in range(8))]))
    ]
    return pd.DataFrame(rows, columns=["side", "rep", "plot", "clone", "kg"]).assign(trial="T")


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p,
        lambda p: p.rename(columns={"side": "expt"}),
        lambda p: p.assign(plot=range(len(p))),
        lambda p: p.drop(columns="side"),
        lambda p: p.drop(columns="side").assign(plot_name="T_" + p["side"] + "_" + p["plot"].astype(str)),
    ],
)
def test_two_fields_in_one_trial_are_kept_apart(land, change):
    plots = two_fields(n_reps=2)
    found = land(change(plots).to_csv(index=False)).observations.sort_values("line")
    assert found["trait"].unique().tolist() == ["kg"]
    assert found["trial"].factorize()[0].tolist() == plots["side"].factorize()[0].tolist()


def test_fields_without_replicates_are_blocks_and_a_colour_is_no_field(land):
    found = land(two_fields(n_reps=1).to_csv(index=False))
    assert set(found.seen("trial", "block")) == {("T", "east"), ("T", "west")}
    plots = two_fields(n_reps=2).assign(plot=range(40)).drop(columns="side")
    plots["flesh"] = np.where(plots["clone"].str.startswith("east"), "white", "cream")
    assert set(land(plots.sort_values("flesh").to_csv(index=False)).observations["trial"]) == {"T"}


def test_a_plant_that_names_no_plot_is_no_plot(land):
    header = "observationLevel,observationUnitName,rep,clone,kg\n"
    found = land(header + "plot,A1,1,a,10\nplot,A2,1,b,12\nplant,tag77,1,a,1\nplant,tag78,1,a,2\n")
    assert found.seen("value") == [(10,), (12,)]
    assert found.set_aside["reason"].tolist() == ["the row is not at the level of a plot"] * 2
    numbered = "observationLevel,observationUnitName,plot,clone,kg\nplant,tag77,1,a,1\nplant,tag78,1,a,2\n"
    assert land(numbered).seen("plot", "value") == [("1", 1.5)]


def drawn(ploidy, n_clones=12):
    return np.random.default_rng(ploidy).binomial(ploidy, np.linspace(0.15, 0.85, 120)[:, None], (120, n_clones))


def read_table(folder, calls, names=None, **options):
    order = np.random.default_rng(0).permutation(len(calls))
    table = pd.DataFrame(calls, columns=names or [f"k{at}" for at in range(calls.shape[1])]).take(order)
    found, doubts = read_genotypes(write(folder, "calls.csv", table.to_csv(index_label="marker")), **options)
    return found.take(markers=np.argsort(order)), " ".join(doubts)


@pytest.mark.parametrize("ploidy", [2, 4, 6])
def test_the_ploidy_shows_in_the_dosages(tmp_path, ploidy):
    found, _ = read_table(tmp_path, drawn(ploidy))
    assert found.ploidy == ploidy
    np.testing.assert_array_equal(found.dosages().T, drawn(ploidy))


def test_codes_for_missing_calls_and_for_bases_are_no_ploidy(tmp_path):
    calls = drawn(2)
    bases = np.where(calls == 1, 0, np.where(calls, 1, 3) + np.arange(120)[:, None] % 2)
    for coded in (*(np.where(drawn(4) == 4, code, calls) for code in (3, 4, 9)), bases):
        with pytest.raises(InputError, match="is not a dosage from 0 to 2"):
            read_table(tmp_path, coded)


def test_diploids_and_blanks_among_tetraploids_are_named_and_left_out(tmp_path):
    calls = np.hstack([drawn(4), drawn(2, 2), np.zeros((120, 2), int)])
    found, doubts = read_table(tmp_path, calls, [*"abcdefghijkl", "d1", "d2", "reference", "Blank_1"], ploidy=4)
    assert list(found.clones) == [*"abcdefghijkl", "reference"]
    assert "like diploids were left out: 2 (d1, d2)" in doubts


@pytest.mark.parametrize("ploidy", [2, 4])
def test_a_dose_report_has_its_names_above_the_header_and_counts_the_reference(tmp_path, ploidy):
    doses, names = drawn(ploidy)[::3], [f"k{at}" for at in range(12)]
    rows = [["*", "*", *["plate"] * 12], ["*", "*", *names], ["MarkerID", "AvgCountRef", *range(9000, 9012)]]
    rows += [[f"m{at}", 50, *own] for at, own in enumerate(doses)]
    found, _ = read_genotypes(write(tmp_path, "doses.csv", "\n".join(",".join(map(str, row)) for row in rows)))
    assert list(found.clones) == names
    np.testing.assert_array_equal(found.dosages().T, ploidy - doses)


def test_positions_in_names_and_in_maps():
    names = ["Gm07_123456_T_C", "ST4.03ch05_900", "At03_77", "solcap_snp_c2_36608", "PZA00_12"]
    assert list(map(place_in_name, names)) == [("7", 123456), ("5", 900), ("At03", 77), (None, None), (None, None)]
    markers = Genotypes.from_dosages(np.zeros((1, 4)), markers=list("abcd")).markers
    rows = [("new", "a", 1), ("new", "b", 2), ("new", "c", 3), ("old", "a", 7), ("old", "d", 9)]
    maps = pd.DataFrame(rows, columns=["file", "marker", "pos"]).assign(chrom="1")
    assert placed_by_maps(markers, maps)["pos"].fillna(0).tolist() == [1, 2, 3, 0]


def test_a_second_assay_of_one_position_is_kept_when_arrays_merge():
    markers = pd.DataFrame({"marker": [f"m{at}" for at in range(120)], "chrom": "1", "pos": [*range(1, 120), 119]})
    both = Genotypes.from_dosages(drawn(2, 60).T, markers=markers)
    merged = merge_files({"a": both.take(markers=np.arange(119)), "b": both}, QcOptions())
    assert (merged.genotypes.n_markers, merged.warnings) == (120, [])


def test_a_chromosome_that_a_whole_family_lacks_costs_it_no_clone():
    dosages = drawn(2, 60).T.astype(float)
    dosages[:25, :60] = dosages[59, 60:] = np.nan
    markers = pd.DataFrame({"marker": range(120), "chrom": np.repeat(["1", "2"], 60)})
    clones, _, _ = quality_control(Genotypes.from_dosages(dosages, markers=markers), QcOptions())
    assert clones["left_out"].dropna().index.tolist() == [59]
