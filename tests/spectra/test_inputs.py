"""Reading scans, screening them, finding their plots and making targets."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.errors import InputError, NotEnoughDataError
from breedhouse.formats.spectra.reader import read_spectra
from breedhouse.spectra.grid import resample
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.placing import DESIGN, ROW, Field, place_scans
from breedhouse.spectra.readings import odd_readings
from breedhouse.spectra.references import checked_values, reference_values
from breedhouse.spectra.screen import outlying_scans, scan_faults
from breedhouse.spectra.targets import class_order, to_targets
from breedhouse.trials.options import TraitOptions
from tests.sites import shared, write
from tests.spectra.labs import NM, as_csv, lab

GRID = np.array([625.0, 800, 1000, 1250, 1600, 2000, 2200, 2500])
SCANS = np.arange(16, dtype=np.float32).reshape(2, 8) / 8


def read(tmp_path, text, **options):
    return read_spectra(write(tmp_path, "scans.csv", text), **options).tables[0]


@pytest.mark.parametrize(
    "header",
    [
        "{nm:g}",
        "X{nm:g}",
        "{nm:,.0f} nm",
        "nm_{nm:g}",
        "{nm:.1f}",
        "{wn:.3f}",
        "X{wn:.3f}",
        "{wn:.2f} cm⁻¹",
        "{nm:.3e}",
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_every_spelling_and_order_of_bands_reads_alike(tmp_path, header, order):
    headers = [header.format(nm=nm, wn=1e7 / nm) for nm in GRID[::order]]
    table = read(tmp_path, "Scans of 2021\n" + as_csv({"Sample ID": ["007", "1E5"]}, SCANS[:, ::order], headers))
    np.testing.assert_allclose(table.nm, GRID, atol=0.01)
    np.testing.assert_array_equal(table.spectra, SCANS)
    assert table.scans["sample"].tolist() == ["007", "1E5"] and set(table.scans["instrument"]) == {
        "625-2500 nm, 8 bands"
    }


def test_semicolons_and_decimal_commas(tmp_path):
    text = as_csv({"parcela": [1, 2], "MS": [31.5, 33.25]}, SCANS, GRID + 0.5).replace(",", ";").replace(".", ",")
    table = read(tmp_path, text, traits={"dry_matter": ["MS"]})
    np.testing.assert_array_equal(table.spectra, SCANS)
    assert table.nm[0] == 625.5 and table.values[["trait", "value"]].to_numpy().tolist()[1] == ["dry_matter", 33.25]


def test_an_id_is_neither_a_band_nor_a_trait(tmp_path):
    ids = {"plot": [350, 351], "device_id": ["a", None], "device_name": "b", "created_at": "2021", "X15": 1}
    table = read(tmp_path, as_csv(ids, SCANS, GRID), season="2020")
    assert table.spectra.shape == (2, 8) and set(table.values["trait"]) == {"x15"}
    assert table.scans[["instrument", "season"]].to_numpy().tolist() == [["a", "2020"], ["b", "2020"]]


def test_a_row_of_means_is_no_scan(tmp_path):
    found = read_spectra(write(tmp_path, "scans.csv", as_csv({"trial": ["CV1", ""], "plot": [1, "Mean"]}, SCANS, GRID)))
    assert found.rows_read == 1 and "line 3" in found.doubts[0]


def test_a_scan_with_a_hole_is_set_aside(tmp_path):
    table = read(tmp_path, as_csv({"plot": [1, 2]}, SCANS, GRID).replace("1.25", "ERR"))
    assert table.scans["problem"].isna()[0] and "1000 holds 'ERR'" in table.scans["problem"][1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("800,", "625,", "column '625': two columns have this band"),
        ("1250,", "125O,", "column '125O': this column is between the bands"),
        (
            "2500\n",
            "2500\n,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,7\n",
            "no header",
        ),
    ],
)
def test_a_doubtful_header_is_refused(tmp_path, old, new, message):
    text = as_csv({"plot": [1, 2]}, np.hstack([SCANS, SCANS[:, :4]]), [400, 450, 500, 550, *GRID])
    with pytest.raises(InputError, match=message):
        read(tmp_path, text.replace(old, new, 1))


def test_bands_in_rows_and_counts_without_a_header_are_refused(tmp_path):
    for rows in (np.column_stack([NM, np.ones((len(NM), 12))]), np.random.default_rng(0).uniform(200, 900, (5, 60))):
        with pytest.raises(InputError, match="Give each scan a row"):
            read(tmp_path, pd.DataFrame(rows).to_csv(header=False, index=False))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("raw/breedbase-fixtures/C16Mval_spectra.csv", (30, 1020)),
        ("raw/breedbase-fixtures/nirs_data_matrix.csv", (2, 212)),
        ("spectra/cassava-nir/U15I.csv.gz", (113, 2151)),
    ],
)
def test_real_files_load_and_their_rounding_is_no_saturation(name, shape):
    [table] = read_spectra(shared(name)).tables
    assert table.spectra.shape == shape and not scan_faults(table.spectra, max_saturated=0.05).any()


def test_flat_saturated_and_outlying_scans_are_found():
    _, ids, spectra = lab(n_clones=15, n_scans=3)
    spectra[0], spectra[1], spectra[2] = 0, 0.7, np.minimum(spectra[2], 1.1)
    faults = scan_faults(spectra, max_saturated=0.05)
    assert [fault[:10] for fault in faults if fault] == ["it is flat", "it is flat", "it is satu"]
    spectra, plots, files = spectra[3:], ids.index[3:].to_numpy() // 3, np.zeros(len(ids) - 3)
    spectra[4], spectra[10] = spectra[4, ::-1], spectra[10] + 0.1 * np.sin(NM / 90)
    files[-12:], spectra[-12:] = 1, 10 ** -spectra[-12:]  # Another kind of sample, in a file of its own.
    assert np.flatnonzero(outlying_scans(spectra, files, plots, limit=6)).tolist() == [4, 10]


def test_another_grid_is_interpolated_only_where_it_covers():
    fine = np.arange(390.0, 2511, 4)
    np.testing.assert_allclose(resample(fine[None] / 100, fine, NM)[0], NM / 100)
    for kept in (fine < 2400, (fine < 1300) | (fine > 1500)):
        with pytest.raises(NotEnoughDataError, match="does not cover"):
            resample(fine[None, kept], fine[kept], NM)


def frame(rows, columns):
    return pd.DataFrame(rows).reindex(columns=columns).astype("str")


PLOTS = frame(
    [
        {"season": "2021", "trial": "A", "rep": "1", "plot": "1", "clone": "X"},
        {"season": "2021", "trial": "A", "plot": "1", "clone": "X"},
        {"season": "2021", "trial": "A", "rep": "2", "plot": "2", "clone": "X"},
        {"season": "2021", "trial": "B", "rep": "1", "plot": "1", "clone": "Y"},
        {"season": "2022", "trial": "A", "rep": "1", "plot": "7", "plot_name": "A_p7", "clone": "Z"},
        {"season": "2022", "trial": "C", "rep": "1", "clone": "Z"},
    ],
    [*DESIGN, "plot_name"],
)


def placed(**scan):
    scans = frame([scan], [*DESIGN, "sample", "problem"]).assign(file="a/scans.csv", sheet="", line=2)
    return place_scans(scans, Field(PLOTS[:4], PLOTS), set())


@pytest.mark.parametrize(
    ("scan", "expected"),
    [
        ({"season": "2021", "trial": "a", "plot": "1", "rep": "4"}, ("2021", "A", "1", "X", True)),
        ({"plot": "2"}, ("2021", "A", "2", "X", True)),
        ({"plot": "1", "clone": "Y"}, ("2021", "B", "1", "Y", True)),
        ({"sample": "A_p7_plant_2_root1"}, ("2022", "A", "7", "Z", True)),
        ({"plot": "a_p7"}, ("2022", "A", "7", "Z", True)),
        ({"trial": "A", "clone": "X", "rep": "2"}, ("2021", "A", "2", "X", True)),
        ({"trial": "A", "clone": "X"}, ("2021", "A", "X", "X", True)),
        ({"trial": "C", "clone": "Z", "plot": "9"}, ("2022", "C", "9", "Z", True)),
        ({"season": "2023", "trial": "A", "plot": "1", "clone": "W"}, ("2023", "A", "1", "W", False)),
        ({"sample": "2"}, ("unknown", "scans", "2", None, False)),
    ],
)
def test_a_scan_finds_its_plot(scan, expected):
    found = placed(**scan)[["season", "trial", "sample", "clone", "is_matched", "problem"]]
    assert tuple(found.to_numpy(object, na_value=None)[0]) == (*expected, None)


@pytest.mark.parametrize(
    ("scan", "cause"),
    [
        ({"season": "2021", "plot": "1"}, "2 plots are called '1'"),
        ({"season": "2022", "plot": "2"}, "no trial sheet has plot '2' of season '2022'"),
        ({"trial": "B", "plot": "1", "clone": "X"}, "have 'Y' on plot '1', not 'X'"),
        ({}, "names no plot"),
    ],
)
def test_a_scan_without_one_plot_is_set_aside(scan, cause):
    assert cause in placed(**scan)["problem"][0]


def test_reference_values_come_from_the_scan_or_its_plot_or_its_clone():
    observed = frame(
        [{"plot": "1", "trait": "a"}, {"plot": "2", "trait": "a"}, {"trait": "a"}, {"trait": "b"}, {"trait": "c"}],
        ["plot", "rep", "trait", "label"],
    ).assign(season="2021", trial="A", clone="X", value=[1.0, 2, 3, 4, 5])
    scan = placed(plot="2")
    found = reference_values(scan, scan[ROW].assign(trait="c", value=6.0, label=None), observed)
    assert sorted(zip(found["trait"], found["value"], strict=True)) == [("a", 2), ("b", 4), ("c", 6)]


def targets_of(*cells, **options):
    traits, given = zip(*cells, strict=True)
    rows = pd.DataFrame({"season": "2021", "trial": "T", "sample": "1", "trait": traits})
    rows["value"] = [np.nan if isinstance(cell, str) else cell for cell in given]
    rows["label"] = pd.Series([cell if isinstance(cell, str) else None for cell in given], dtype="str")
    found, doubts = to_targets(rows, NirsOptions(**options))
    found = found[found["target"] != "cooking_time"]
    return dict(zip(found["target"], found["class"].fillna(found["value"].astype(object)), strict=True)), doubts


@pytest.mark.parametrize(
    ("time", "checks", "four", "six"),
    [
        (15, "11111", "by 20 min", "by 15 min"),
        (20, "01111", "by 20 min", "by 20 min"),
        (22.5, "00111", "by 30 min", "by 25 min"),
        (40, "00001", "by 40 min", "by 40 min"),
        (45, "00000", "uncooked", "uncooked"),
        ("Uncooked", "00000", "uncooked", "uncooked"),
        (">40", "00000", "uncooked", "uncooked"),
    ],
)
def test_minutes_and_embrapas_columns_give_the_same_seven_targets(time, checks, four, six):
    answers = dict(zip((15, 20, 25, 30, 40), map(int, checks), strict=True))
    expected = {f"cooked_{t}": "cooked" if yes else "uncooked" for t, yes in answers.items()}
    expected |= {"cooking_4_classes": four, "cooking_6_classes": six}
    assert targets_of(("cooking_time", time)) == (expected, [])
    assert targets_of(*((f"cook{t}", yes) for t, yes in answers.items())) == (expected, [])


def test_what_is_not_known_gets_no_class():
    found, _ = targets_of(("cook20", 0), ("cook30", 1))
    assert set(found) == {"cooked_15", "cooked_20", "cooked_30", "cooked_40", "cooking_4_classes"}
    for cells in ([("cook15", 1), ("cook30", 0)], [("cook15", 2)], [("cooking_time", 0)], [("cooking_time", "rotten")]):
        found, doubts = targets_of(*cells)
        assert not found and len(doubts) == 1


def test_settings_make_other_traits_targets():
    cells = [("dm", 30), ("dm", 34), ("dm", "lost"), ("colour", 2), ("taste", "Sweet"), ("yield", 20)]
    found, [(trait, doubt)] = targets_of(*cells, targets=["dm", "colour", "taste"], categorical=["colour"])
    assert found == {"dm": 32, "colour": "2", "taste": "Sweet"} and trait == "dm" and "'lost'" in doubt
    assert class_order(["uncooked", "by 15 min", "by 5 min"]) == ["by 5 min", "by 15 min", "uncooked"]


def test_labels_that_reverse_a_scale_are_each_applied_once():
    values = pd.DataFrame({"trait": "texture", "value": [1.0, 2, 3, -9], "label": pd.Series(dtype="str")}, range(4))
    reversed_scale = TraitOptions(labels={"1": 3, "3": 1, "-9": "missing"})
    assert checked_values(values, {"texture": reversed_scale})[0]["value"].tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    ("convert", "cause"),
    [
        (lambda r: -np.log10(r), "run opposite"),
        (lambda r: 100 * r, "another scale"),
        (lambda r: 0.5 * r + 0.1, None),
    ],
    ids=["absorbance", "percent", "darker samples"],
)
def test_a_file_in_another_unit_is_not_pooled(convert, cause):
    spectra = 0.4 + 0.3 * np.sin(np.arange(50) / 5) + np.random.default_rng(0).normal(0, 0.01, (30, 50))
    files = pd.Series(["a.csv"] * 12 + ["b.csv"] * 9 + ["c.csv"] * 9)
    spectra[:12] = convert(spectra[:12])
    odd = odd_readings(files, spectra, np.zeros(30, bool))
    assert {file: cause in reason for file, reason in odd.items()} == ({"a.csv": True} if cause else {})
    trained_on_first = odd_readings(files, spectra, np.arange(30) < 5)
    assert list(trained_on_first) == (["b.csv", "c.csv"] if cause else [])
